//! Case files: what is saved loads the same, and what is wrong is named with its place.

use std::fs;

use simulator::case::{
    Action, Call, Fault, FaultKind, FileRole, JournalMode, Pace, SavedCase, Step, Synchronous,
    Timing,
};
use simulator::target::Sqlite;
use simulator::{Case, Check, Recipe, Simulator, Value};

use crate::flawed::case;

/// Loads `content` from a file called `name`. An error is given without the file's folder.
fn load(name: &str, content: impl AsRef<[u8]>) -> Result<SavedCase, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    let prefix = folder.path().join("").display().to_string();
    Case::load(folder.path().join(name)).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn labelled(case: Case) -> SavedCase {
    let mut saved = SavedCase::new(case);
    saved.plant = Some("ddl-commits".into());
    saved.check = Some(Check::Schema);
    saved.seed = Some(u64::MAX);
    saved.note = Some("two \"lines\"\nof text".into());
    saved
}

fn with_params(sql: &str, params: Vec<Value>) -> Step {
    Step::new(0, Action::Sql { sql: sql.into(), params })
}

#[test]
fn json_has_one_step_a_line_and_no_defaults() {
    let mut saved = SavedCase::new(case(&["BEGIN", "1: SELECT 1"]));
    saved.case.settings.page_size = 512;
    saved.case.steps[1].faults.push(Fault::new(FaultKind::ReadError, 2));
    let text = r#"{
  "format": 1,
  "settings": {"page_size": 512},
  "steps": [
    {"conn": 0, "sql": "BEGIN"},
    {"conn": 1, "sql": "SELECT 1", "faults": [{"kind": "read_error", "at": 2}]}
  ]
}
"#;
    assert_eq!(saved.to_json(), text);
    assert_eq!(load("a.json", text), Ok(saved));
}

#[test]
fn every_kind_of_step_and_value_survives_saving() {
    let mut params = vec![Value::Null, Value::Integer(i64::MIN), Value::text("é\0'")];
    params.extend([1.0, 0.1, 1e300, f64::NEG_INFINITY].map(Value::Real));
    params.extend([Value::Blob(vec![0, 255]), Value::Text(vec![0xff])]);
    let actions = [
        Action::Prepare { slot: 1, sql: "SELECT ?".into() },
        Action::Fetch { slot: 1, rows: 2, params },
        Action::Reset { slot: 1 },
        Action::Close,
        Action::Reopen,
        Action::Heal,
        Action::OddFiles { seed: 4 },
        Action::ProcessKill,
        Action::KillOne { process: 2 },
        Action::Handover { journal_mode: JournalMode::Persist },
        Action::PowerLoss { seed: 7, torn: true },
    ];
    let mut saved = labelled(Case::default());
    saved.case.steps.extend(actions.map(|action| Step::new(0, action)));
    let mut fault = Fault::new(FaultKind::ShortWrite, 3);
    (fault.call, fault.file) = (Some(Call::Write), Some(FileRole::Wal));
    (fault.until_healed, fault.seed) = (true, 5);
    saved.case.steps[1].faults.push(fault);
    saved.case.steps[1].timing = Some(Timing::new(4, Pace::Pause(90), 0));
    saved.case.settings.pragmas.push("secure_delete=1".into());
    saved.case.settings.processes = vec![2, 0, 1].into();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.json");
    saved.save(&path).unwrap();
    assert_eq!(Case::load(&path).unwrap(), saved);
    assert!(saved.save(folder.path().join("a.sql")).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_generated_case_runs_the_same_after_saving() {
    let simulator = Simulator::new(Sqlite::bundled());
    for seed in 0..10 {
        let (case, verdict) = simulator.run_seed(seed, &Recipe::default());
        let loaded = load("a.json", SavedCase::new(case).to_json()).unwrap();
        assert_eq!(simulator.replay(&loaded.case), verdict);
    }
}

#[test]
fn a_script_keeps_settings_connections_and_labels() {
    let trigger = "CREATE TRIGGER r AFTER INSERT ON t BEGIN SELECT ';'; END";
    let mut saved = labelled(case(&["1: CREATE TABLE t (a)", trigger, "1: SELECT 1"]));
    let settings = &mut saved.case.settings;
    (settings.page_size, settings.cache_pages, settings.foreign_keys) = (512, 3, true);
    (settings.journal_mode, settings.synchronous) = (JournalMode::Delete, Synchronous::Extra);
    assert_eq!(load("a.sql", saved.to_script().unwrap()), Ok(saved));
}

#[test]
fn a_script_has_its_parameters_inlined() {
    let values = vec![Value::Integer(-1), Value::text("it's"), Value::Blob(vec![1]), Value::Null];
    let step = with_params("SELECT 1-?, :a, ?1, '?', ?, :a, ?9 -- why;", values);
    let script = SavedCase::new(Case::new(Default::default(), vec![step])).to_script().unwrap();
    assert_eq!(
        script.lines().last(),
        Some("SELECT 1- -1, 'it''s', -1, '?', x'01', 'it''s', NULL;")
    );
}

#[test]
fn a_pragma_of_one_connection_stays_a_step() {
    let script = "PRAGMA page_size = 512;\nPRAGMA foreign_keys = ON;\n.connection 1\nSELECT 1;";
    let mut expected = case(&["PRAGMA foreign_keys = ON", "1: SELECT 1"]);
    expected.settings.page_size = 512;
    assert_eq!(load("a.sql", script).unwrap().case, expected);
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let mut saved = labelled(case(&["SELECT 'é\n€'", "1: SELECT\n2"]));
    saved.case.settings.page_size = 1024;
    for (name, text) in [("a.json", saved.to_json()), ("a.sql", saved.to_script().unwrap())] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let unended = text.trim_end().trim_end_matches(';').into();
        let narrow = [marked.clone(), text.replace('\n', "\r"), unended].map(String::into_bytes);
        for form in narrow.into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
            assert_eq!(load(name, form).as_ref(), Ok(&saved));
        }
    }
}

#[track_caller]
fn assert_refused(name: &str, content: impl AsRef<[u8]>, start: &str) {
    let message = load(name, content).expect_err("a file that is no case");
    assert!(message.starts_with(&format!("{name}:{start}")), "{message}");
}

#[test]
fn a_bad_case_is_refused_with_its_place() {
    for (text, start) in [
        ("", "1:1: the file ends in the middle"),
        ("[1]", "1:1: invalid type: sequence"),
        (r#"{"steps": []}"#, "1:13: missing field `format`"),
        (
            r#"{"new": 1, "format": 2}"#,
            "1:12: the case has format 2, and this build reads format 1",
        ),
        (r#"{"format": 1, "note": "é", "step": []}"#, "1:33: unknown field `step`"),
        (r#"{"format": 1, "steps": []} {"#, "1:28: trailing characters"),
        (
            r#"{"format": 1, "settings": {"page_size": 1000}, "steps": []}"#,
            "1:28: page_size is 1000",
        ),
        (
            r#"{"format": 1, "settings": {"pragmas": ["a;b"]}, "steps": []}"#,
            "1:28: the pragma `a;b`",
        ),
    ] {
        assert_refused("a.json", text, start);
    }
    for (step, start) in [
        (r#"{"conn": 0}"#, "2:11: a step needs exactly one of"),
        (r#"{"conn": 256, "sql": "END"}"#, "2:12: invalid value: integer `256`"),
        (r#"{"sql": "BEGIN; END"}"#, "2:21: a step must hold exactly one SQL statement"),
        (r#"{"sql": "END", "faults": [{"kind": "fire"}]}"#, "2:41: unknown variant `fire`"),
        (r#"{"sql": "END", "faults": [{"kind": "disk_full", "at": 0}]}"#, "2:58: a fault's `at`"),
    ] {
        let text = format!("{{\"format\": 1, \"steps\": [\n{step},\n{{\"sql\": \"END\"}}]}}");
        assert_refused("a.json", text, start);
    }
}

#[test]
fn a_case_cut_short_anywhere_is_refused() {
    let text = labelled(case(&["SELECT 'é'", "1: END"])).to_json();
    for length in 0..text.trim_end().len() {
        assert_refused("a.json", &text.as_bytes()[..length], "");
    }
}

#[test]
fn a_bad_script_is_refused_with_its_place() {
    for (text, start) in [
        ("-- nothing\n", "1:1: the script holds no statement"),
        ("SELECT 1;\nSELECT 'é', 'cut", "2:13: this quote is never closed"),
        ("INSERT INTO t VALUES (1), (2, abs(3)", "1:27: this parenthesis is never closed"),
        ("SELECT 1\n.connection 1\nSELECT 2;", "2:1: the statement before this line has no semi"),
        ("SELECT 1;\n.connection two\n", "2:1: `two` is not a connection's number"),
        ("SELECT 1;\n.import a.csv t\n", "2:1: the shell command `.import a.csv t` can't be"),
        ("\nPRAGMA page_size = 100;", "2:1: page_size must be a power of two"),
    ] {
        assert_refused("a.sql", text, start);
    }
    assert_refused("a.sql", b"SELECT\n'caf\xe9';", "2:5: this is not text in UTF-8");
}
