//! Each check finds its kind of fault, and leaves a sound program alone.

use super::App;
use crate::program::{assert_says, number, text};

const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, note)";

const THREE_ORDERS: &str = "for id in 1, 2, 3:
        run('INSERT OR IGNORE INTO t VALUES (?, 0)', [id])
        print('saved', id)";

fn three_orders(pragmas: &str) -> App {
    App::python(TABLE, &format!("\n    db.executescript('{pragmas}')\n    {THREE_ORDERS}"))
}

#[test]
fn a_step_that_commits_before_its_record_cannot_be_resumed() {
    let script = |begin, commit| {
        format!(
            "if run('PRAGMA user_version').fetchone() == (0,):
                db.executescript('{begin} CREATE TABLE u(a); CREATE TABLE v(a); PRAGMA user_version = 1; {commit}')"
        )
        .replace("\n                ", " ")
    };
    let app = App::python(TABLE, &script("", ""));
    let words = [
        "after commit 1 of 3 to app.db",
        "creates table u",
        "table u already exists",
        "one transaction",
    ];
    let failure = app.fails(&["--out", "results"], "resume", &words);
    assert_eq!(failure["commits"], serde_json::json!([1, 2]));
    assert_eq!(failure["case"], "results/state-1");
    assert!(app.sandbox.list("results/state-1").contains(&"main.py".to_owned()));
    app.sandbox.execute("results/state-1/app.db", "SELECT * FROM u; CREATE TABLE v(a)");
    assert_says(&app.sandbox.read("results/junit.xml"), &["failures=\"1\"", "already exists"]);
    assert_says(&app.sandbox.read("results/report.html"), &["FAILED", "creates table u"]);
    app.passes(&["--no-resume"]);
    App::python(TABLE, &script("BEGIN;", "COMMIT")).passes(&[]);
}

#[test]
fn a_program_that_is_not_meant_to_be_repeated_is_told_so() {
    let app = App::python(TABLE, "run('INSERT INTO t(note) VALUES (7)')");
    app.fails(&[], "resume", &["t has 2 rows, not 1", "--no-resume"]);
}

#[test]
fn an_acknowledged_commit_must_have_been_synced() {
    let ack = ["--ack", "^saved"];
    let lax = three_orders("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    lax.fails(&ack, "durability", &["power loss", "had printed `saved 1`", "synchronous = FULL"]);
    lax.passes(&[&ack[..], &["--allow", "lost-commits"]].concat());
    lax.passes(&[]);
    lax.is_incomplete(&["--ack", "^stored"], "nothing_acknowledged");
    for mode in ["WAL", "TRUNCATE", "PERSIST"] {
        let summary = three_orders(&format!("PRAGMA journal_mode = {mode}")).passes(&ack);
        assert_eq!(
            number(&summary["databases"]["app.db"]["commits"]),
            3 + u64::from(mode == "WAL")
        );
        assert_eq!(summary["allowed"], serde_json::json!({}), "{mode}");
    }
}

#[test]
fn a_journal_that_power_loss_brings_back_is_a_note() {
    let app = three_orders("");
    assert_says(text(&app.passes(&["--ack", "^saved"])["notes"][0]), &["EXTRA"]);
    app.fails(&["--ack", "^saved", "--deny", "journal-returns"], "durability", &[]);
    three_orders("PRAGMA synchronous = EXTRA").passes(&[
        "--ack",
        "^saved",
        "--deny",
        "journal-returns",
    ]);
}

#[test]
fn without_a_journal_a_kill_leaves_half_a_transaction() {
    let script = "db.executescript('PRAGMA journal_mode = OFF; BEGIN; UPDATE t SET note = 1; UPDATE u SET a = 1; COMMIT')";
    let app = App::python(
        &format!(
            "{TABLE}; CREATE TABLE u(a); INSERT INTO t VALUES (1, 0); INSERT INTO u VALUES (0)"
        ),
        script,
    );
    app.fails(&[], "durability", &["after a kill", "holds what no commit left", "Keep a journal"]);
}

#[test]
fn without_syncs_power_loss_damages_the_file() {
    let app = App::python(
        TABLE,
        "db.executescript('PRAGMA synchronous = OFF; INSERT OR IGNORE INTO t VALUES (1, zeroblob(9000))')",
    );
    app.fails(&[], "integrity", &["after power loss", "app.db is damaged", "synchronous = FULL"]);
}

#[test]
fn a_commit_that_shrinks_the_file_is_named_as_a_known_bug() {
    let schema =
        format!("{TABLE}; INSERT INTO t VALUES (1, randomblob(30000)); UPDATE t SET note = 0");
    App::python(&schema, "run('VACUUM')").fails(&[], "integrity", &["shrinking-commit", "EXTRA"]);
    App::python(&schema, "db.executescript('PRAGMA synchronous = EXTRA; VACUUM')").passes(&[]);
}

#[test]
fn an_ignored_error_is_found_also_in_a_read() {
    let writing = "
        try: run('INSERT OR IGNORE INTO t VALUES (1, 0)')
        except sqlite3.Error: pass";
    App::python(TABLE, writing).fails(&[], "error", &["exits with 0", "t has 0 rows, not 1"]);
    let reading = "
        try: count, = run('SELECT count(*) FROM u').fetchone()
        except sqlite3.Error: count = 0
        run('REPLACE INTO t VALUES (1, ?)', [count])";
    let app =
        App::python(&format!("{TABLE}; CREATE TABLE u(a); INSERT INTO u VALUES (1)"), reading);
    app.fails(&["--runs", "100"], "error", &["a read of app.db", "(1, 0)"]);
}

#[test]
fn a_line_that_promises_a_failed_commit_is_found() {
    let script = "
        status = 0
        for id in 1, 2:
            try: run('INSERT OR IGNORE INTO t VALUES (?, 0)', [id])
            except sqlite3.Error: status = 1
            print('saved', id)
        sys.exit(status)";
    App::python(TABLE, script).fails(
        &["--ack", "^saved"],
        "error",
        &["though the commit before it has failed"],
    );
}

#[test]
fn a_check_is_run_in_each_state() {
    let schema = format!("{TABLE}; INSERT INTO t VALUES (1, 5), (2, 5)");
    let check = "python3 -BS -c \"import sqlite3; db = sqlite3.connect('file:app.db?mode=ro', uri=True); \
        assert db.execute('SELECT sum(note) FROM t').fetchone() == (10,), 'off balance'\"";
    let script = |begin, commit| {
        format!(
            "db.executescript('{begin} UPDATE t SET note = 4 WHERE id = 1; UPDATE t SET note = 6 WHERE id = 2; {commit}')"
        )
    };
    let app = App::python(&schema, &script("", ""));
    app.fails(&["--check", check], "invariant", &["after commit 1 of 2", "off balance"]);
    app.is_refused(&["--check", "false"], &["before the program has run"]);
    App::python(&schema, &script("BEGIN;", "COMMIT")).passes(&["--check", check]);
}

#[test]
fn times_and_random_values_are_left_out_and_no_others() {
    let script = |second| {
        format!(
            "
            db.executescript('''BEGIN; REPLACE INTO settings VALUES ('time', datetime()), ('path', '%s');
                INSERT OR IGNORE INTO t VALUES (1, randomblob(16)); COMMIT;''' % os.getcwd())
            run(\"{second}\")"
        )
    };
    let schema = format!(
        "{TABLE}; CREATE TABLE settings(name PRIMARY KEY, value); INSERT INTO settings VALUES ('level', 1)"
    );
    let sound = App::python(&schema, &script("UPDATE settings SET value = 2 WHERE name = 'level'"));
    assert_eq!(sound.passes(&[])["varying"], serde_json::json!(["settings.value", "t.note"]));
    sound.json(&["--deny", "varying-value"], 1);
    let counting =
        App::python(&schema, &script("UPDATE settings SET value = value + 1 WHERE name = 'level'"));
    counting.fails(&[], "resume", &["('level', 3)"]);
}

#[test]
fn keys_that_an_ignored_insert_uses_up_are_left_out_and_no_others() {
    let schema = "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, name UNIQUE)";
    let script = "for name in 'abc': run('INSERT OR IGNORE INTO t(name) VALUES (?)', [name])";
    let app = App::python(schema, script);
    assert!(app.passes(&[])["allowed"]["renumbered-rows"].is_u64());
    app.fails(&["--deny", "renumbered-rows"], "resume", &[]);
    App::python(
        &schema.replace(" AUTOINCREMENT", ""),
        &script.replace("INSERT OR IGNORE", "REPLACE"),
    )
    .fails(&[], "resume", &[]);
}

#[test]
fn what_only_the_program_can_compute_is_no_damage() {
    let script = "
        db.create_collation('backwards', lambda a, b: (a < b) - (a > b))
        db.create_function('twice', 1, lambda a: a * 2, deterministic=True)
        db.executescript('''BEGIN;
            CREATE TABLE IF NOT EXISTS u(a COLLATE backwards PRIMARY KEY, b AS (twice(a)), c CHECK (twice(c))) WITHOUT ROWID;
            CREATE INDEX IF NOT EXISTS i ON u(twice(c));
            CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text); COMMIT''')
        for id, word in enumerate(['a', 'b', 'c'], 1):
            run('INSERT OR IGNORE INTO u VALUES (?, 1)', [word])
            run('REPLACE INTO words(rowid, text) VALUES (?, ?)', [id, word])";
    App::python(TABLE, script).passes(&[]);
}

#[test]
fn attached_databases_commit_as_one() {
    let script = "db.executescript('''ATTACH 'other.db' AS other; CREATE TABLE IF NOT EXISTS other.u(a UNIQUE);
        BEGIN; INSERT OR IGNORE INTO t VALUES (1, 0); INSERT INTO u SELECT 1 WHERE changes(); COMMIT''')";
    let summary = App::python(TABLE, script).passes(&[]);
    assert_eq!(
        summary["databases"],
        serde_json::json!({"app.db": {"commits": 1}, "other.db": {"commits": 2}})
    );
    let logged = App::python(&format!("PRAGMA journal_mode = WAL; {TABLE}"), script);
    logged.fails(&[], "resume", &["other.db", "u has 0 rows"]);
}

#[test]
fn threads_and_child_processes_are_followed() {
    let script = "
        import threading
        def add(id):
            sqlite3.connect('app.db', isolation_level=None, timeout=30).execute('INSERT OR IGNORE INTO t VALUES (?, 0)', [id])
        def add_or_exit(id):
            try: add(id)
            except sqlite3.Error: os._exit(1)
        db.close()
        if not os.fork():
            add_or_exit(0)
            os._exit(0)
        if os.wait()[1]: sys.exit(1)
        threads = [threading.Thread(target=add_or_exit, args=[id]) for id in (1, 2, 3)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()";
    assert_eq!(App::python(TABLE, script).passes(&[])["databases"]["app.db"]["commits"], 4);
}

#[test]
fn a_line_does_not_promise_what_another_thread_is_still_committing() {
    let script = "
        import threading
        def talk():
            while is_busy: print('saved nothing new')
        is_busy = True
        print('saved nothing yet'); print('saved nothing yet')
        threading.Thread(target=talk, daemon=True).start()
        for id in range(5): run('INSERT OR IGNORE INTO t VALUES (?, 0)', [id])
        is_busy = False; os._exit(0)";
    let app = App::python(&format!("PRAGMA journal_mode = WAL; {TABLE}"), script);
    app.passes(&["--ack", "^saved", "--runs", "1"]);
}
