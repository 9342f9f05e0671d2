//! `--extension`: SQL and databases that need the application's own code.

use std::process::Command;

use crate::program::Sandbox;

/// It has no header at hand, so it takes the routines that it needs by their places in the table.
const SOURCE: &str = r#"
#include <string.h>
static void **api;
static void twice(void *context, int count, void **values) {
    ((void (*)(void *, int))api[RESULT_INT])(context, 2 * ((int (*)(void *))api[VALUE_INT])(values[0]));
}
static int backwards(void *nothing, int length, const void *one, int other_length, const void *other) {
    int order = memcmp(other, one, length < other_length ? length : other_length);
    return order ? order : other_length - length;
}
int sqlite3_own_init(void *db, char **message, void **routines) {
    api = routines;
    ((int (*)(void *, const char *, int, void *, void *))api[CREATE_COLLATION])(db, "backwards", 1, 0, backwards);
    return ((int (*)(void *, const char *, int, int, void *, void *, void *, void *))api[CREATE_FUNCTION])(
        db, "twice", 1, 0x801, 0, twice, 0, 0);
}"#;

/// As `sqlite3ext.h` has them. The table only ever grows at its end.
const PLACES: [&str; 4] =
    ["-DCREATE_COLLATION=43", "-DCREATE_FUNCTION=45", "-DRESULT_INT=82", "-DVALUE_INT=106"];

/// The database has an index in an order that SQLite doesn't know.
fn with_extension() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("own.c", SOURCE);
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "own.c", "-o", "libown.so"]).args(PLACES);
    assert!(compiler.current_dir(sandbox.path("")).status().unwrap().success());
    sandbox.execute(
        "app.db",
        "CREATE TABLE t (name TEXT, n); CREATE INDEX i ON t (name DESC); INSERT INTO t VALUES ('a', 1), ('b', 2);
         PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, 'DESC', 'COLLATE backwards')",
    );
    sandbox
}

#[test]
fn own_functions_and_collations_work_with_it_and_are_named_without_it() {
    let sandbox = with_extension();
    sandbox.write("up.sql", "UPDATE t SET n = twice(n), name = name || 'x';");
    sandbox.write(
        "app.sql",
        "-- @transaction go\n-- @param s text 3\nINSERT INTO t VALUES (:s, twice(2));",
    );
    sandbox
        .write("alone.sql", "CREATE TABLE u (a);\n-- @migration\nINSERT INTO u VALUES (twice(1));");
    for (line, lack) in [
        ("sweep up.sql --from app.db --runs 9", "no such collation sequence: backwards"),
        ("--workload app.sql --from app.db --seeds 0..3", "no such collation sequence: backwards"),
        ("sweep alone.sql --runs 9", "alone.sql:3: no such function: twice"),
    ] {
        sandbox.says(&format!("{line} --extension libown"), 0, &["--extension libown"]);
        for words in [lack, "--extension PATH", "`shakedown run`"] {
            sandbox.refuses(line, words);
        }
    }
    sandbox.refuses("sweep alone.sql --extension own.c", "can't load the extension own.c");
    sandbox.refuses("sweep alone.sql --extension libown.so:start", "it has no function start");
    sandbox.refuses("sweep alone.sql --extension libown.so --target engine", "for --target sqlite");
}
