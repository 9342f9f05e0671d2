//! Flaws that no other engine can be given, and that are made by editing the history of a sound run.

use crate::allowance::{Allowance, Policy};
use crate::case::{Case, Settings, Step};
use crate::check::notes::Notes;
use crate::check::schedule::Schedule;
use crate::history::{History, Origin, Outcome};
use crate::promise::Check;
use crate::run::Detail;
use crate::target::{Engine, Mixed, Sqlite, Target, take_turn};
use crate::value::Value;
use crate::{Simulator, check};

const STEPS: [&str; 8] = [
    "PRAGMA unstable_capture_data_changes_conn('full')",
    "CREATE TABLE t (id INTEGER PRIMARY KEY, r REAL)",
    "SAVEPOINT outer",
    "INSERT INTO t VALUES (1, 1)",
    "ROLLBACK TO outer",
    "INSERT INTO t VALUES (1, 2), (2, 9e999)",
    "UPDATE t SET r = x'00' WHERE id = 1",
    "RELEASE outer",
];

fn history(more: &[&str]) -> History {
    let steps = STEPS.iter().chain(more).map(|sql| Step::sql(0, *sql)).collect();
    let case = Case::new(Settings::default(), steps);
    Simulator::new(Engine::default()).history(&case, Detail::Results)
}

fn failure(history: &History) -> Option<(Check, Option<usize>)> {
    let _turn = take_turn();
    check::check(history, &Engine::default().capabilities(), &Default::default())
        .failure
        .map(|it| (it.check, it.step))
}

#[test]
fn a_wrong_transaction_id_image_or_statement_is_seen() {
    assert_eq!(failure(&history(&[])), None);
    for (step, column, wrong) in [
        (1, 7, Value::text(r#"{"sql":"CREATE TABLE t (id)"}"#)),
        (6, 5, Value::Integer(4)),
        (6, 6, Value::text(r#"{"id":1,"r":2}"#)),
        (6, 7, Value::Null),
    ] {
        let mut history = history(&[]);
        let mut records = history.records.iter_mut();
        let probe = records.find(|it| it.origin == Origin::LogProbe && it.step == Some(step));
        let Outcome::Done(newest_first) = &mut probe.unwrap().outcome else { panic!("no records") };
        newest_first.rows[0][column] = wrong;
        assert_eq!(failure(&history), Some((Check::Cdc, Some(step))), "column {column}");
    }
}

#[test]
fn a_complete_log_must_rebuild_the_database() {
    let rebuild_failure = |more, cut_table: &str| {
        let mut history = history(more);
        let inspections = history.inspections.iter_mut();
        for audit in inspections.flat_map(|it| it.by_target.iter_mut().chain(&mut it.by_sqlite)) {
            let tables = audit.content.as_mut().unwrap().tables.iter_mut();
            tables.filter(|(name, _)| name == cut_table).for_each(|(_, rows)| drop(rows.remove(0)));
        }
        let capabilities = Engine::default().capabilities();
        let mut notes = Notes::new(&Policy::default(), &capabilities, &history.settings);
        let violation = check::rebuild::check(&Schedule::of(&history, &capabilities), &mut notes);
        violation.map(|it| it.problem.line())
    };
    assert_eq!(rebuild_failure(&[], ""), None);
    assert!(rebuild_failure(&[], "t").unwrap().ends_with("has the wrong rows in t"));
    assert!(rebuild_failure(&[], "turso_cdc").unwrap().ends_with("record 1 has been purged"));
    assert_eq!(rebuild_failure(&["DELETE FROM turso_cdc WHERE operation_id = 1"], ""), None);
}

#[test]
fn what_sqlite_is_allowed_does_not_excuse_the_engine_beside_it() {
    let mixed = Mixed::new(Engine::default(), Sqlite::bundled());
    let lines = [(0, "CREATE TABLE o (a)"), (1, "ALTER TABLE o RENAME TO r"), (0, "REINDEX o")];
    let settings = Settings { processes: vec![1, 3].into(), ..Settings::default() };
    let case = Case::new(settings, lines.map(|(conn, sql)| Step::sql(conn, sql)).into());
    let mut history = Simulator::new(mixed).history(&case, Detail::Results);
    let _turn = take_turn();
    let verdict = |it: &History| check::check(it, &mixed.capabilities(), &Policy::default());
    let of_sqlite = verdict(&history);
    assert!(of_sqlite.failure.is_none() && of_sqlite.allowed.contains_key(&Allowance::StaleSchema));

    history.settings.processes = vec![0, 3].into();
    assert_eq!(verdict(&history).failure.unwrap().step, Some(2));
}
