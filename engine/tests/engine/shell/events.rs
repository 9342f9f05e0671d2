//! What `.cdc` prints, and the file that it appends to.

use super::Folder;
use super::capture::capture;
use serde_json::{Value, json};

pub fn parse(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One field of each event, by its JSON pointer.
pub fn fields(events: &[Value], pointer: &str) -> Value {
    events.iter().map(|event| event.pointer(pointer).cloned().unwrap_or_default()).collect()
}

impl Folder {
    fn events(&self, command: &str) -> Vec<Value> {
        parse(&self.output(&["a.db", command], ""))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }
}

fn captured(mode: &str, script: &str) -> Folder {
    let folder = Folder::new();
    folder.output(&["a.db", &capture(mode), script], "");
    folder
}

#[test]
fn values_are_spelled_as_debezium_does_and_none_is_lost() {
    let folder = captured(
        "full",
        "CREATE TABLE t(k PRIMARY KEY, r, s, n) WITHOUT ROWID;
         INSERT INTO t VALUES (x'fbff', -9e999, CAST(x'61ff' AS TEXT), 2.0)",
    );
    for command in [".cdc", ".cdc --snapshot"] {
        let [event] = &folder.events(command)[..] else { panic!("{command}") };
        assert_eq!(
            event["after"],
            json!({"k": "+/8=", "r": "-Infinity", "s": "a\u{fffd}", "n": 2.0})
        );
        assert_eq!(
            event["types"],
            json!({"after": {"k": "blob", "r": "real", "s": {"text": "61FF"}}})
        );
        assert_eq!(
            (&event["key"], &event["source"]["key"]),
            (&json!({"k": "+/8="}), &json!("+/8="))
        );
    }
}

#[test]
fn every_kind_of_table_has_a_key_which_stands_in_for_a_missing_old_row() {
    for (table, option, key) in [
        ("(a INTEGER PRIMARY KEY, b, v)", "--rowid", json!({"a": 5})),
        ("(a, b PRIMARY KEY, v) WITHOUT ROWID", "", json!({"b": "it's,"})),
        ("(a, b, v, PRIMARY KEY (b, a)) WITHOUT ROWID", "", json!({"a": 5, "b": "it's,"})),
        ("(a, b, v)", "", json!({"rowid": 1})),
        ("(a, ROWID, v)", "", json!({"_rowid_": 1})),
        ("(a, b PRIMARY KEY, v)", "--rowid", json!({"rowid": 1})),
    ] {
        let changes = "INSERT INTO t VALUES (5, 'it''s,', 0); UPDATE t SET v = 1; DELETE FROM t";
        let folder = captured("after", &format!("CREATE TABLE t{table}; {changes}"));
        let events = folder.events(&format!(".cdc {option}"));
        assert_eq!(fields(&events, "/key"), json!([key, key, key]), "{table}");
        assert_eq!(fields(&events, "/before"), json!([null, key, key]), "{table}");
        let is_in_row = |(name, value)| &events[0]["after"][name] == value;
        assert!(key.as_object().unwrap().iter().all(is_in_row), "{table}");
    }
}

#[test]
fn a_key_that_the_log_does_not_hold_is_never_made_up() {
    let script = "CREATE TABLE t(k PRIMARY KEY); INSERT INTO t VALUES ('x'); DELETE FROM t";
    assert_eq!(fields(&captured("full", script).events(".cdc"), "/key/k"), json!(["x", "x"]));

    let folder = captured("after", script);
    let run = folder.run(&["a.db", ".cdc"], "");
    assert_eq!(fields(&parse(&run.out), "/key"), json!([{"k": "x"}, null]));
    assert!(run.errors.contains("record 2") && run.errors.contains("--rowid"), "{run:?}");
    folder.output(&["a.db", "DROP TABLE t"], "");
    assert_eq!(fields(&folder.events(".cdc"), "/key"), json!([null, null]));
}

#[test]
fn events_are_chosen_by_kind_and_table_and_the_last_of_a_transaction_is_marked() {
    let folder = captured(
        "full",
        "BEGIN; CREATE TABLE a(x); INSERT INTO a VALUES (1), (2); CREATE TABLE b(x);
         INSERT INTO b VALUES (1); COMMIT; DROP TABLE IF EXISTS c; CREATE INDEX i ON b(x)",
    );
    for (options, ids, commits) in [
        ("", json!([2, 3, 5]), json!([false, false, true])),
        ("--table A", json!([2, 3]), json!([false, true])),
        ("2 --table a --table b", json!([3, 5]), json!([false, true])),
        ("--events schema", json!([1, 4, 6]), json!([false, true, true])),
        ("--events all 3", json!([4, 5, 6]), json!([false, true, true])),
    ] {
        let events = folder.events(&format!(".cdc {options}"));
        assert_eq!(
            [fields(&events, "/source/lsn"), fields(&events, "/source/commit")],
            [ids, commits]
        );
    }
    let snapshot = folder.events(".cdc --snapshot --events all --table b");
    assert_eq!(fields(&snapshot, "/op"), json!([null, null, null, "r"]));
    assert_eq!(fields(&snapshot, "/source/snapshot"), json!(["first", "true", "true", "last"]));
    assert_eq!(fields(&snapshot, "/source/lsn"), json!([6, 6, 6, 6]));

    assert!(folder.run(&["a.db", ".cdc --table c"], "").errors.contains("no table c"));
    for command in ["--snapshot 1", "1 2", "--events some", "--table", "--fast"] {
        folder.refuses(&["a.db", &format!(".cdc {command}")], "usage");
    }
    folder.refuses(&["a.db", "BEGIN", ".cdc --follow"], "a transaction is open");
}

#[test]
fn a_snapshot_with_a_table_that_cannot_be_read_prints_nothing() {
    let folder = captured("full", "CREATE TABLE a(x); INSERT INTO a VALUES (1), (2)");
    folder.sqlite("a.db", "CREATE VIRTUAL TABLE g USING fts5(x)");
    let run = folder.run(&["a.db", ".cdc --snapshot"], "");
    assert!(run.out.is_empty() && run.errors.contains("a snapshot of g"), "{run:?}");
    assert_eq!(folder.events(".cdc --snapshot --table a").len(), 2);
}

#[test]
fn a_long_log_comes_whole_in_many_batches() {
    let insert = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
        INSERT INTO t SELECT printf('%0200d', i) FROM n;";
    let folder = captured("after", &format!("CREATE TABLE t(a); {}", insert.repeat(3)));
    let printed = folder.output(&["a.db", ".cdc", ".cdc --append events"], "");
    assert_eq!(fields(&parse(&printed), "/source/lsn"), (1..=9000).collect::<Value>());
    assert!(printed == folder.read("events"));
}

#[test]
fn a_file_is_completed_wherever_a_crash_has_cut_it() {
    let folder =
        captured("full", "CREATE TABLE t(a); INSERT INTO t VALUES (1), ('é'), (3); DELETE FROM t");
    let whole = folder.output(&["a.db", ".cdc --events all"], "");
    let ends = whole.match_indices('\n').flat_map(|(end, _)| [end - 1, end, end + 1]);
    let cuts: Vec<_> = (0..whole.len()).step_by(37).chain(ends).chain(1..8).collect();
    let mut script = String::new();
    for cut in &cuts {
        let (kept, lost) = whole.as_bytes().split_at(*cut);
        folder.write(&format!("{cut}.killed"), kept);
        // After a power loss, a later block may be there while an earlier one reads as zeros.
        let later = if *cut > 0 { lost } else { &[] };
        folder.write(&format!("{cut}.unsynced"), [kept, &[0; 9], later].concat());
        script += &format!(".cdc --events all --append {cut}.killed\n");
        script += &format!(".cdc --events all --append {cut}.unsynced\n");
    }
    assert_eq!(folder.output(&["a.db"], script), "");
    for name in cuts.iter().flat_map(|cut| [format!("{cut}.killed"), format!("{cut}.unsynced")]) {
        assert_eq!(folder.read(&name), whole, "{name}");
    }
}

#[test]
fn a_file_that_an_editor_has_saved_is_gone_on_from() {
    let folder = captured("after", "CREATE TABLE t(a); INSERT INTO t VALUES (1), (2)");
    let whole = folder.output(&["a.db", ".cdc"], "");
    let (first, second) = whole.split_once('\n').unwrap();
    for saved in [format!("\u{feff}{first}\r\n"), format!("{first}\n\n \n"), first.to_owned()] {
        folder.write("events", &saved);
        folder.output(&["a.db", ".cdc --append events"], "");
        let now = folder.read("events");
        assert_eq!(
            now.trim_start_matches('\u{feff}').replace('\r', ""),
            format!("{first}\n{second}")
        );
    }
}

#[test]
fn a_snapshot_is_taken_again_only_if_it_was_cut_short() {
    let folder = captured("full", "CREATE TABLE t(a); INSERT INTO t VALUES (1), (2), (3)");
    let command = ".cdc --snapshot --append events";
    folder.output(&["a.db", command], "");
    let snapshot = folder.read("events");
    folder.output(&["a.db", &capture("full"), "DELETE FROM t WHERE a = 1", command, command], "");
    assert_eq!(fields(&parse(&folder.read("events")), "/op"), json!(["r", "r", "r", "d"]));

    let cut = &snapshot[..snapshot.len() - 9];
    folder.write("events", cut);
    folder.refuses(&["a.db", ".cdc --append events"], "cut short");
    folder.output(&["a.db", command], "");
    assert_eq!(fields(&parse(&folder.read("events")), "/after/a"), json!([2, 3]));

    folder.write("events", format!("{snapshot}{cut}"));
    folder.refuses(&["a.db", command], "after other lines");
}

#[test]
fn a_file_of_anything_else_is_left_alone() {
    let folder = captured("after", "CREATE TABLE t(a); INSERT INTO t VALUES (1)");
    let event = folder.output(&["a.db", ".cdc"], "");
    for content in [
        "notes".to_owned(),
        "{\"op\":\"c\"}".to_owned(),
        "\0\0\0 ftyp".to_owned(),
        format!("{event}notes\n"),
        event.replace("turso_cdc", "audit"),
        event.replace('"', "\"\0"),
    ] {
        folder.write("events", &content);
        folder.refuses(&["a.db", ".cdc --append events"], "cannot open \"events\"");
        assert_eq!(folder.read("events"), content);
    }
    folder.refuses(&["a.db", ".cdc --append a.db-wal"], "a file of the open database");
    folder.refuses(&["a.db", ".cdc --append /dev/null"], "not a regular file");
}

#[test]
fn a_file_is_not_continued_across_a_purge_or_from_another_history() {
    let folder = captured("after", "CREATE TABLE t(a); INSERT INTO t VALUES (1)");
    let (on, append) = (capture("after"), ".cdc --append events");
    let add = "INSERT INTO t VALUES (0), (0)";
    folder.output(&["a.db", append, "DELETE FROM turso_cdc", &on, add, append], "");
    folder.output(&["a.db", &on, add, "DELETE FROM turso_cdc WHERE operation_id <= 4"], "");
    folder.refuses(&["a.db", append], "records 4 to 4 of turso_cdc have been purged");
    folder.output(&["a.db", &format!("{append} 4"), &format!("{append} 4")], "");
    assert_eq!(fields(&parse(&folder.read("events")), "/source/lsn"), json!([1, 2, 3, 5]));

    folder.output(&["a.db", "DROP TABLE turso_cdc", &on, add, add, add], "");
    folder.refuses(&["a.db", append], "fork in turso_cdc: record 5");
}

#[test]
fn a_log_of_the_first_release_is_printed_whole() {
    let folder = Folder::of_first_release();
    let ids = folder.output(&["source.db", "SELECT operation_id FROM turso_cdc"], "");
    let events = parse(&folder.output(&["source.db", ".cdc --events all"], ""));
    assert!(!events.is_empty());
    assert_eq!(fields(&events, "/source/lsn"), Value::from(parse(&ids)));
}
