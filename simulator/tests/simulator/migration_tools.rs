//! Migrations as tools keep them: up and down sections, and folders of numbered files.

use crate::program::{Sandbox, only_failure, text};

const TWO_STATEMENTS: &str = "ALTER TABLE t ADD b;\nALTER TABLE t ADD c;\n";

fn with_table(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.execute("app.db", &format!("CREATE TABLE t (a); INSERT INTO t VALUES (1); {more}"));
    sandbox
}

fn with_files(more: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = with_table(more);
    files.iter().for_each(|(name, sql)| sandbox.write(&format!("db/{name}"), sql));
    sandbox
}

const SWEEP: &str = "sweep db --from app.db --runs 5 --fail-fast -j1";

#[test]
fn an_up_section_gets_its_tools_transaction_and_a_down_section_never_runs() {
    let (sandbox, down) = (with_table(""), "DROP TABLE t; this isn't even ' SQL\n");
    for (before, after, status) in [
        ("-- migrate:up\n", "-- migrate:down\n", 0),
        ("-- migrate:up transaction:false\n", "-- migrate:down\n", 1),
        ("-- +goose Up\n-- +goose StatementBegin\n", "-- +goose StatementEnd\n-- +goose Down\n", 0),
        ("-- +goose NO TRANSACTION\n-- +goose up\n", "-- +goose DOWN\n", 1),
        ("-- +migrate Up\n", "-- +migrate Down\n", 0),
        ("-- @author Ada\n-- Up\n", "-- Down\n", 0),
        ("-- migrate:up\nBEGIN;\n", "COMMIT;\n-- migrate:down\n", 0),
    ] {
        sandbox.write(
            "up.sql",
            &format!("{before}{TWO_STATEMENTS}{after}{down}").replace('\n', "\r\n"),
        );
        let line = "sweep up.sql --from app.db --runs 5 --fail-fast -j1";
        let printed = sandbox.says(line, status, &["t gains `c`"]);
        assert!(!printed.contains("is gone"), "{printed}");
    }
    sandbox.write("up.sql", "-- migrate:down\nDROP TABLE u;\n-- migrate:up\nCREATE TABLE u (a);");
    sandbox.says("replay up.sql", 0, &["table u is new"]);
    sandbox.write("up.sql", "-- +goose Up\n-- +goose ENVSUB ON\nINSERT INTO t VALUES ('${NAME}');");
    sandbox.refuses("sweep up.sql --from app.db", "up.sql:2: goose would fill in variables");
}

#[test]
fn each_file_of_a_folder_is_a_step_in_the_order_of_their_numbers() {
    let files = [
        ("2_add.sql", "ALTER TABLE t ADD b;"),
        ("10_fill.SQL", "UPDATE t SET b = 2;"),
        ("10_fill.down.sql", "DROP TABLE t;"),
        ("11_empty.sql", "-- nothing\n"),
        ("schema.sql", "DROP TABLE t;"),
    ];
    let sandbox = with_files("", &files);
    sandbox.says(SWEEP, 0, &["t.b is new", "3 files to run", "lack of a number: schema.sql"]);
    sandbox.says("replay db --from app.db", 0, &["t.b is new"]);

    sandbox.write("db/12_more.sql", "ALTER TABLE t ADD c;\nALTER TABLE t ADD d;");
    let summary = sandbox.json(SWEEP, 1);
    let failure = only_failure(&summary);
    assert!(
        text(&failure["summary"]).ends_with("more than once (db/12_more.sql:1)"),
        "{failure:#}"
    );
    sandbox.says(&format!("{SWEEP} --file-transactions on"), 0, &[]);
    std::fs::remove_dir_all(sandbox.path("db")).unwrap();
    let again = sandbox.json(&format!("replay {}", text(&failure["case"])), 1);
    assert_eq!(only_failure(&again)["message"], failure["message"]);
}

#[test]
fn files_that_are_named_as_a_tool_does_get_its_transactions() {
    for name in ["1_x.up.sql", "V1__x.sql", "20240131120000_x.sql", "2024-01-31-120000_x/up.sql"] {
        let sandbox = with_files("", &[(name, TWO_STATEMENTS)]);
        sandbox.says(SWEEP, 0, &["each file gets a transaction"]);
        sandbox.says(&format!("{SWEEP} --file-transactions off"), 1, &["half done"]);
    }
    with_files("", &[("20240131120000_x/migration.sql", TWO_STATEMENTS)]).says(SWEEP, 1, &[]);
    with_files("", &[("1_x.py", ""), ("2_x.sql", "")])
        .refuses(SWEEP, "1_x.py: this migration isn't SQL");
    with_files("", &[("notes.txt", "")]).refuses(SWEEP, "holds no numbered .sql file");
}

#[test]
fn what_the_database_has_had_is_not_run_again() {
    let files = [("001_t.sql", "CREATE TABLE t (a);"), ("002_b.sql", "ALTER TABLE t ADD b;")];
    for note in [
        "CREATE TABLE schema_migrations (version); INSERT INTO schema_migrations VALUES ('001')",
        "CREATE TABLE schema_migrations (version, dirty); INSERT INTO schema_migrations VALUES (1, 0)",
        "CREATE TABLE goose_db_version (id, version_id, is_applied);
         INSERT INTO goose_db_version VALUES (1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 2, 0)",
        "CREATE TABLE d1_migrations (name); INSERT INTO d1_migrations VALUES ('001_t.sql')",
        "PRAGMA user_version = 1",
    ] {
        with_files(note, &files).says(SWEEP, 0, &["t gains `b`", "has had the other 1"]);
    }
    with_files("", &files).refuses(SWEEP, "001_t.sql:1: table t already exists");
    with_files("PRAGMA user_version = 2", &files).refuses(SWEEP, "has had all of these");
    with_files("", &files).says("sweep db --runs 5", 0, &["table t is new"]);
}
