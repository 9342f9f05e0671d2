//! What a migration did: its report, its warnings, and the damage for which it fails.

use serde_json::json;
use simulator::case::{Call, Fault, FaultKind};
use simulator::{Allowance, Case};

use crate::allowances::{Example, one_target, with};
use crate::flawed::honest;
use crate::program::{Sandbox, assert_says, number, only_failure, text};

const SHOP: &str = "CREATE TABLE owner (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE pet (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES owner ON DELETE CASCADE, kind TEXT);
    INSERT INTO owner VALUES (1, 'Ada'), (2, 'Bo');
    INSERT INTO pet VALUES (1, 1, 'cat'), (2, 1, 'dog'), (3, 2, 'eel');";

const REBUILD_OWNER: &str = "CREATE TABLE next (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    INSERT INTO next SELECT * FROM owner; DROP TABLE owner; ALTER TABLE next RENAME TO owner;";

const REPLAY: &str = "replay up.sql --from app.db";

/// The database `app.db` and the script `up.sql`.
fn migrating(database: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.execute("app.db", &format!("PRAGMA foreign_keys = OFF; {database}"));
    sandbox.write("up.sql", script);
    sandbox
}

/// Replaces `table` by one with these columns, and copies these terms into it.
fn rebuild(table: &str, columns: &str, terms: &str) -> String {
    format!(
        "CREATE TABLE next ({columns}); INSERT INTO next SELECT {terms} FROM {table};
        DROP TABLE {table}; ALTER TABLE next RENAME TO {table};"
    )
}

#[test]
fn each_report_shows_what_a_rebuild_lost_and_changed() {
    let database = "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, zip TEXT, town TEXT UNIQUE, name, old);
        CREATE INDEX by_zip ON t (zip); CREATE INDEX kept ON t (name);
        CREATE TRIGGER guard BEFORE DELETE ON t WHEN old.id = 1 BEGIN SELECT RAISE(ABORT, 'no'); END;
        CREATE TABLE calm (a); INSERT INTO calm VALUES (1);
        INSERT INTO t VALUES (1, '12', 'Lund', 'Ola', 5), (2, '007', 'Pau', 'Ivy', NULL), (9, '', '', '', 0);";
    let columns = "id INTEGER PRIMARY KEY AUTOINCREMENT, zip INTEGER, name, town TEXT, added";
    let script = rebuild("t", columns, "id, zip, town, name, 'x'")
        .replace("FROM t;", "FROM t WHERE id < 9;");
    let script = format!(
        "BEGIN; {script} create index \"kept\" on t(name); PRAGMA user_version = 4; COMMIT;"
    );
    let sandbox = migrating(database, &script);
    let lines = [
        "index by_zip is gone",
        "trigger guard is gone",
        "table t has `town TEXT` for `town TEXT UNIQUE`",
        "table t loses `old`",
        "table t has its columns in the order (id, zip, name, town, added)",
        "user_version: 0 → 4",
        "the AUTOINCREMENT counter of t: 9 → 2",
        "t has 2 rows, and had 3",
        "t loses 1 row, such as (9, ",
        "t.old is gone with its 2 values",
        "t.zip changes its type in 2 rows",
        "t.town changes its value in 2 rows",
        "the trigger guard went with the old t",
        "t.name now holds what town held",
        "ids of deleted rows will be given out again",
    ];
    let printed = sandbox.says(&format!("{REPLAY} --out out"), 0, &lines);
    assert_says(
        &printed,
        &["'007' → 7 where id = 2", "t.added is new, and is 'x' in every row", "calm (1 row)"],
    );
    assert!(!printed.contains("kept"), "{printed}");
    assert_says(&sandbox.read("out/report.html"), &lines);
    assert_says(&sandbox.read("out/junit.xml"), &lines);
    let summary = sandbox.json(REPLAY, 0);
    let tables = &summary["migrations"][0]["tables"];
    assert_eq!((text(&tables[1]["name"]), number(&tables[1]["gone"]["count"])), ("t", 1));
    assert_eq!(summary["warnings"].as_array().unwrap().len(), 5, "{summary:#}");
}

#[test]
fn rows_are_matched_across_renames_and_without_keys() {
    let keyless =
        "CREATE TABLE k (a TEXT, b); INSERT INTO k VALUES ('0', 0), ('1', 2), ('3', 4), ('3', 4);
        DELETE FROM k WHERE rowid = 1;";
    let renames =
        "ALTER TABLE k RENAME TO m; ALTER TABLE m RENAME a TO c; UPDATE m SET c = 'x' WHERE b = 2;";
    for (script, lines, absent) in [
        (renames.to_owned(), &["m was named k", "m.c changes its value in 1 row"][..], "is gone"),
        (rebuild("k", "a TEXT, b", "*"), &["k has other rowids"], "changes its"),
        (rebuild("k", "a INTEGER, b", "*"), &["k.a changes its type in 3 rows"], "k.b"),
        (rebuild("k", "a TEXT, b", "DISTINCT *"), &["k loses 1 row, such as ('3', 4)"], "gains"),
        (
            rebuild("k", "c TEXT, b", "a || '', b + 1"),
            &["k.c is new, and holds what a held"],
            "k gains 1",
        ),
    ] {
        let printed = migrating(keyless, &script).says(REPLAY, 0, lines);
        assert!(!printed.contains(absent), "{printed}");
    }
}

#[test]
fn what_else_the_file_remembers_is_shown() {
    let script = "PRAGMA journal_mode = WAL; PRAGMA page_size = 512;
        BEGIN; PRAGMA application_id = 7; ANALYZE pet; COMMIT;";
    let lines = [
        "journal_mode: delete → wal",
        "application_id: 0 → 7",
        "statistics of pet: none → 3",
        "page_size has no effect",
    ];
    migrating(SHOP, script).says(REPLAY, 0, &lines);
}

#[test]
fn sql_that_nobody_means_is_warned_of_and_its_sound_twin_is_not() {
    for (slip, twin, words) in [
        (
            r#"UPDATE pet SET kind = "knid""#,
            r#"UPDATE pet SET "kind" = "kind" || 's'"#,
            "\"knid\" names no column",
        ),
        (
            r#"CREATE INDEX i ON pet ("knid")"#,
            r#"CREATE INDEX "i" ON "pet" ("kind")"#,
            "\"knid\" names no column",
        ),
        (
            r#"CREATE VIEW v AS SELECT "knid" FROM pet"#,
            r#"CREATE VIEW v AS SELECT "kind" AS "k" FROM pet"#,
            "in the view v",
        ),
        (
            "DELETE FROM pet WHERE kind = NULL",
            "UPDATE pet SET owner = NULL, kind = NULL WHERE id = 1",
            "comparison with NULL",
        ),
        (
            "UPDATE pet SET kind = 'a' AND owner = 1",
            "UPDATE pet SET kind = id = 1 AND owner = 1",
            "sets no column",
        ),
        ("UPDATE pet SET kind = kind + 's'", "UPDATE pet SET kind = id + '1'", "use ||"),
        (
            "DELETE FROM pet WHERE kind IN (SELECT kind FROM owner)",
            "DELETE FROM pet WHERE owner IN (SELECT id FROM owner)",
            "owner has no column kind",
        ),
        (
            "CREATE TABLE IF NOT EXISTS pet (a)",
            "CREATE TABLE IF NOT EXISTS t (a)",
            "exists with another definition",
        ),
        ("ALTER TABLE pet ADD a STRING", "ALTER TABLE pet ADD a VARCHAR(9)", "has the type STRING"),
        (
            "CREATE TABLE t (a TEXT b TEXT)",
            "CREATE TABLE t (a DOUBLE PRECISION)",
            "`TEXT b TEXT` for the type",
        ),
        (
            "CREATE TABLE t (a DEFAULT 'now')",
            "CREATE TABLE t (a DEFAULT CURRENT_DATE, b DEFAULT NULL)",
            "is the text 'now'",
        ),
        (
            &rebuild("pet", "id INT PRIMARY KEY", "id"),
            &rebuild("pet", "id integer PRIMARY KEY", "id"),
            "no longer the rowid",
        ),
        (
            "BEGIN; PRAGMA foreign_keys = OFF; DELETE FROM pet; COMMIT",
            "PRAGMA foreign_keys = OFF; BEGIN; DELETE FROM pet; COMMIT",
            "no effect inside a transaction",
        ),
    ] {
        let sandbox = migrating(SHOP, slip);
        sandbox.says(REPLAY, 0, &[words]);
        sandbox.write("up.sql", twin);
        assert_eq!(sandbox.json(REPLAY, 0)["warnings"], json!([]), "{twin}");
    }
}

#[test]
fn damage_fails_the_migration() {
    let logged =
        "CREATE TABLE log (a); CREATE TRIGGER calm AFTER DELETE ON pet BEGIN SELECT 1; END;
        CREATE TRIGGER logs AFTER DELETE ON pet BEGIN INSERT INTO log VALUES (old.id); END;";
    let coded = "CREATE UNIQUE INDEX names ON owner (name); CREATE TABLE bill (payer REFERENCES owner (name));";
    let keyed = "CREATE TABLE tag (pet REFERENCES pet, n, PRIMARY KEY (pet, n)) WITHOUT ROWID;
        INSERT INTO tag VALUES (3, 1);";
    let nulled = "CREATE TABLE bill (payer REFERENCES owner ON DELETE SET NULL); INSERT INTO bill VALUES (1);";
    let off =
        |sql: &str| format!("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON; {sql}");
    let on = |sql: &str| format!("PRAGMA foreign_keys = ON; {sql}");
    let without_kind = off(&rebuild("pet", "id INTEGER PRIMARY KEY, owner", "id, owner"));
    for (more, script, words) in [
        ("", off("DELETE FROM owner WHERE id = 1"), "pet has 2 rows without a parent in owner"),
        (keyed, off("DELETE FROM pet WHERE id = 3"), "tag has 1 row without a parent in pet"),
        (
            "INSERT INTO pet VALUES (8, 80, '');",
            off("DELETE FROM pet WHERE id = 8; UPDATE pet SET owner = 7 WHERE id = 1"),
            "such as owner = 7",
        ),
        ("", on(REBUILD_OWNER), "dropping owner deletes 3 rows of pet"),
        (
            nulled,
            on(&format!("DELETE FROM pet; {REBUILD_OWNER}")),
            "dropping owner overwrites keys in bill",
        ),
        (
            "",
            on(&format!("{REBUILD_OWNER} {}", rebuild("pet", "id, owner, kind", "*"))),
            "deletes 3 rows of pet",
        ),
        (
            "",
            "DELETE FROM pet; ALTER TABLE owner RENAME TO old; DROP TABLE old".into(),
            "refers to old, which is no table",
        ),
        (
            coded,
            "DROP INDEX names".into(),
            "a foreign key of bill refers to columns that are gone or not unique",
        ),
        (
            "CREATE VIEW v AS SELECT kind FROM pet;",
            without_kind.clone(),
            "the view v fails with `no such column: kind`",
        ),
        (
            r#"CREATE VIEW v AS SELECT "kind" FROM pet;"#,
            without_kind,
            "the view v has lost the column \"kind\"",
        ),
        (logged, "DROP TABLE log".into(), "the trigger logs fails"),
        (
            "",
            "CREATE TRIGGER t AFTER UPDATE OF knid ON pet BEGIN SELECT 1; END".into(),
            "waits for an update of knid",
        ),
    ] {
        let summary = migrating(&format!("{SHOP} {more}"), &script).json(REPLAY, 1);
        let failure = only_failure(&summary);
        assert_says(text(&failure["summary"]), &[words]);
        assert_eq!(failure["actual"].as_array().unwrap().len(), 1, "{failure:#}");
    }
}

#[test]
fn what_was_broken_before_or_is_put_right_is_no_damage() {
    let through_view = "CREATE VIEW v AS SELECT * FROM pet; CREATE VIEW broken AS SELECT * FROM nowhere;
        CREATE TRIGGER into_v INSTEAD OF INSERT ON v BEGIN INSERT INTO pet (kind) VALUES (new.kind); END;";
    let pet = rebuild("pet", "id INTEGER PRIMARY KEY, owner TEXT REFERENCES owner, kind", "*");
    let restored = format!(
        "CREATE TABLE kept AS SELECT * FROM pet; {REBUILD_OWNER} INSERT INTO pet SELECT * FROM kept;"
    );
    for (more, script) in [
        ("INSERT INTO pet VALUES (8, 80, '');", format!("PRAGMA foreign_keys = OFF; {pet}")),
        (
            "CREATE TABLE stray (a REFERENCES nowhere); INSERT INTO stray VALUES (1);",
            "ALTER TABLE stray ADD b".into(),
        ),
        (
            through_view,
            "CREATE TRIGGER t AFTER INSERT ON owner BEGIN INSERT INTO v (kind) VALUES (1); END"
                .into(),
        ),
        ("", format!("PRAGMA foreign_keys = ON; {restored}")),
        ("", "PRAGMA foreign_keys = ON; DROP TABLE owner; DROP TABLE pet".into()),
        ("", "PRAGMA foreign_keys = ON; DELETE FROM owner".into()),
        (
            "CREATE VIRTUAL TABLE f USING fts5(a); INSERT INTO f VALUES ('a');",
            "INSERT INTO f VALUES ('b')".into(),
        ),
    ] {
        migrating(&format!("{SHOP} {more}"), &script).says(REPLAY, 0, &["PASSED"]);
    }
}

#[test]
fn unstated_foreign_keys_are_tried_both_ways() {
    let sweep = "sweep up.sql --from app.db -j1 --fail-fast";
    let sandbox =
        migrating(SHOP, &format!("BEGIN; PRAGMA foreign_keys = OFF; {REBUILD_OWNER} COMMIT;"));
    let summary = sandbox.json(sweep, 1);
    let failure = only_failure(&summary);
    assert_says(
        text(&failure["summary"]),
        &["with foreign_keys=on, dropping owner deletes 3 rows of pet"],
    );
    sandbox.says(
        &format!("replay {}", text(&failure["case"])),
        1,
        &["on SQLite", "pet loses 3 rows"],
    );
    sandbox.says(&format!("{REPLAY} --pragma foreign_keys=off"), 0, &[]);

    sandbox.write("up.sql", &format!("BEGIN; {REBUILD_OWNER} COMMIT;"));
    sandbox.says(
        REPLAY,
        0,
        &["IF YOUR APPLICATION HAS foreign_keys ON", "pet loses 3 rows", "unstated-cascade"],
    );
    sandbox.says(&format!("{REPLAY} --pragma foreign_keys=on"), 1, &[]);

    sandbox.write("up.sql", "DELETE FROM owner WHERE id = 2;");
    sandbox.says(sweep, 1, &["new foreign key violations", "foreign_keys=off and on"]);

    let refusing = migrating(&SHOP.replace("ON DELETE CASCADE", ""), REBUILD_OWNER);
    refusing.says(REPLAY, 4, &["with foreign_keys=on, the SQL can't run: up.sql:2: FOREIGN KEY"]);
}

#[test]
fn statistics_are_no_second_step_but_an_application_id_or_a_counter_is() {
    let sweep = "sweep up.sql --from app.db -j1 --fail-fast --no-shrink";
    let database =
        "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (1);";
    let sandbox = migrating(database, "CREATE INDEX i ON t (id); ANALYZE;");
    assert!(number(&sandbox.json(sweep, 0)["allowed"]["upkeep"]) > 0);
    for (second, words) in [
        ("PRAGMA application_id = 7", "application_id is 7, and was 0"),
        (
            "UPDATE sqlite_sequence SET seq = 50",
            "sqlite_sequence has new counts, such as ('t', 50)",
        ),
    ] {
        sandbox.write("up.sql", &format!("CREATE INDEX i ON t (id); {second};"));
        sandbox.says(sweep, 1, &["half done", words]);
    }
}

/// A case that runs the migration once, after the shop's setup.
fn case(migration: &str, settings: serde_json::Value) -> Case {
    let (sandbox, lines) = (Sandbox::new(), [SHOP, "-- @migration", migration]);
    let application = json!({"script": {"name": "up.sql", "lines": lines}});
    let steps = [json!({"transaction": "migration"})];
    let case =
        json!({"format": 1, "settings": settings, "steps": steps, "application": application});
    sandbox.write("case.json", &case.to_string());
    Case::load(sandbox.path("case.json")).unwrap().case
}

pub fn example(allowance: Allowance) -> Option<Example> {
    let plain = |sql: &str| case(sql, json!({}));
    let strict = |sql: &str| case(sql, json!({"foreign_keys": true}));
    // The WAL is new, so its second sync ends the first statement.
    let killed = |sql: &str| {
        let mut fault = Fault::new(FaultKind::ProcessKill, 2);
        fault.call = Some(Call::Sync);
        with(plain(sql), |case| case.steps[0].faults.push(fault))
    };
    let (dangling, orphaning) = ("CREATE VIEW v AS SELECT * FROM nowhere;", "DELETE FROM owner;");
    let (needed, beside) = match allowance {
        Allowance::Upkeep => {
            (killed("CREATE TABLE t (a); ANALYZE;"), killed("CREATE TABLE t (a); DELETE FROM pet;"))
        }
        Allowance::OwnFunction => {
            (plain("CREATE VIEW v AS SELECT own(1);"), plain("CREATE VIEW v AS SELECT abs();"))
        }
        Allowance::UnstatedCascade => {
            let guess = json!({"foreign_keys": true, "guesses_foreign_keys": true});
            (case(REBUILD_OWNER, guess), strict(REBUILD_OWNER))
        }
        Allowance::DropCascade => (strict(REBUILD_OWNER), strict("DROP TABLE owner;")),
        Allowance::DanglingNames => (plain(dangling), plain(&format!("{dangling} {orphaning}"))),
        Allowance::Orphans => (plain(orphaning), plain(&format!("{orphaning} {dangling}"))),
        Allowance::SearchDrift => {
            let index = "CREATE VIRTUAL TABLE f USING fts5(name, content=owner, content_rowid=id);";
            (plain(index), plain(&format!("{index} {dangling}")))
        }
        _ => return None,
    };
    Some(one_target(honest(), needed, beside))
}
