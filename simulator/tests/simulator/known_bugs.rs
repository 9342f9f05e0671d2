//! The bugs of SQLite that the checks know by name.

use std::path::Path;

use simulator::case::{Action, JournalMode, Pace, Step, Synchronous, Timing};
use simulator::target::{Capabilities, Engine};
use simulator::{Allowance, Case, Check, ErrorClass, Recipe, Simulator, SqlError, Value};

use crate::allowances::{Example, one_case, one_target, with};
use crate::checks::{CREATE, FILL, INSERT, INTEGRITY_CHECK, assert_quiet};
use crate::flawed::{
    Request, answering, answering_as, case, claiming, ending_in, failing, flawed, honest, instead,
    saying,
};
use crate::program::Sandbox;

/// The bugs that the bundled release has, each with its case.
const BUNDLED: [(Allowance, &str); 31] = [
    (Allowance::LeastReal, "least-real-damages-index.json"),
    (Allowance::SharedExpression, "any-column-takes-other-type.json"),
    (Allowance::CountedView, "dropped-view-is-counted.json"),
    (Allowance::ShadowedTable, "prepared-statement-misses-new-table.json"),
    (Allowance::IndexLosesReal, "index-case-loses-real.json"),
    (Allowance::WindowSum, "window-sum-stays-real.json"),
    (Allowance::QuotedText, "added-column-damages-index.json"),
    (Allowance::KeyCheck, "key-check-feigns-corruption.json"),
    (Allowance::ReplacedParent, "replace-action-feigns-corruption.json"),
    (Allowance::JsonSubtype, "json-subtype-damages-index.json"),
    (Allowance::NegativeZero, "partial-index-negative-zero.sql"),
    (Allowance::LeastInteger, "update-changes-least-integer.json"),
    (Allowance::Utf16Blob, "utf-16-blob-changes-value.json"),
    (Allowance::ReturningLosesReal, "returning-case-loses-real.sql"),
    (Allowance::PlannerError, "planner-error.json"),
    (Allowance::FailedAlter, "failed-alter-stays-in-memory.sql"),
    (Allowance::FailedRollback, "failed-rollback-shows-header.json"),
    (Allowance::FailedLoad, "failed-load-feigns-corruption.json"),
    (Allowance::FaultInVirtualTable, "fault-in-virtual-table.json"),
    (Allowance::SkippedTimeout, "timeout-skipped-after-timeout.json"),
    (Allowance::FailedRelease, "failed-release-hides-rollback.json"),
    (Allowance::LostCommitReturns, "lost-commit-returns.json"),
    (Allowance::HalfPlayedJournal, "failed-rollback-to-damages-file.json"),
    (Allowance::UnreadStatistics, "unread-statistics-lose-commit.json"),
    (Allowance::OvertakenAlter, "failed-alter-outlives-transaction.json"),
    (Allowance::StaleDeferral, "stale-deferral-keeps-row.json"),
    (Allowance::UnopenedJournal, "unopened-journal-keeps-rows.json"),
    (Allowance::TornHeader, "torn-header-sets-vacuum-flag.json"),
    (Allowance::ShrinkingCommit, "shrinking-commit.json"),
    (Allowance::ReusedJournal, "reused-journal-undoes-half.json"),
    (Allowance::TornJournal, "torn-journal-sets-size.json"),
];

fn corpus(name: &str) -> Case {
    Case::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/sqlite").join(name))
        .unwrap()
        .case
}

fn bundled() -> impl Iterator<Item = (Allowance, Case)> {
    let padded = (Allowance::PaddedCommit, "padded-commit-is-torn.json");
    BUNDLED.into_iter().chain([padded]).map(|(bug, name)| (bug, corpus(name)))
}

fn old(capabilities: &mut Capabilities) {
    capabilities.sql_version = 3_040_001;
}

pub fn example(bug: Allowance) -> Option<Example> {
    let Some((_, shown)) = bundled().find(|(it, _)| *it == bug) else { return mended(bug) };
    let same = |buggy| (buggy, shown.clone());
    let changed = |change: fn(&mut Case)| with(shown.clone(), change);
    let damaged = || answering(INTEGRITY_CHECK, |_| saying("Page 2: never used"));
    let beside = match bug {
        Allowance::ReturningLosesReal => {
            const PLAIN: &str = "INSERT INTO t VALUES (1) RETURNING b";
            let flaw = instead(&["INSERT INTO t VALUES (1) RETURNING CAST(b AS INTEGER) AS b"]);
            (answering(PLAIN, flaw), case(&["CREATE TABLE t(b REAL)", PLAIN]))
        }
        Allowance::NegativeZero | Allowance::LeastInteger | Allowance::IndexLosesReal => {
            let halving = |request: &Request| match request.sql.contains("INDEXED BY") {
                true => request.obey().map(|mut answer| {
                    answer.rows.iter_mut().flatten().for_each(|it| {
                        if matches!(it, Value::Real(_) | Value::Integer(0)) {
                            *it = Value::Real(0.5);
                        }
                    });
                    answer
                }),
                false => request.obey(),
            };
            same(flawed(halving))
        }
        Allowance::JsonSubtype => {
            (damaged(), changed(|it| it.steps[0] = Step::sql(0, "CREATE TABLE t(a, b AS (a))")))
        }
        Allowance::WindowSum => {
            const TOTAL: &str = "SELECT sum(a) OVER () FROM t WHERE a = 0";
            let case = changed(|it| it.steps[2].action = Step::sql(0, TOTAL).action);
            (answering(TOTAL, instead(&["SELECT 0.5 AS \"sum(a) OVER ()\""])), case)
        }
        Allowance::QuotedText => {
            (damaged(), changed(|it| it.steps[3] = Step::sql(0, "ALTER TABLE t ADD c")))
        }
        Allowance::SharedExpression => {
            const UNSHARED: &str =
                "CREATE TABLE t(c INT, a ANY AS (c * c), b REAL AS (c + c)) STRICT";
            let inventing = |request: &Request| match request.sql.contains("INDEXED BY") {
                true => request.run(&["SELECT 1, 2, 3"]),
                false => request.obey(),
            };
            (flawed(inventing), changed(|it| it.steps[0] = Step::sql(0, UNSHARED)))
        }
        Allowance::CountedView => (
            answering("SELECT * FROM v", instead(&["VALUES (0), (0)"])),
            changed(|it| it.steps[2] = Step::sql(0, "SELECT * FROM v")),
        ),
        Allowance::ShadowedTable => (
            answering("SELECT b FROM u", instead(&["SELECT 1 AS b"])),
            changed(|it| it.steps[3] = Step::sql(0, "CREATE TABLE t(a)")),
        ),
        Allowance::LeastReal => {
            (damaged(), changed(|it| it.steps[1] = Step::sql(0, "INSERT INTO t VALUES ('-9')")))
        }
        Allowance::Utf16Blob => (damaged(), changed(|it| it.settings.pragmas.clear())),
        Allowance::PlannerError => {
            same(answering("SELECT b FROM t WHERE b", failing(ErrorClass::Other, "internal error")))
        }
        Allowance::FailedAlter => (
            answering("UPDATE t SET b = 0", failing(ErrorClass::Sql, "no such column: a")),
            changed(|it| it.steps.insert(4, Step::sql(0, "ROLLBACK"))),
        ),
        Allowance::FailedRollback => (
            answering("PRAGMA user_version", instead(&["SELECT 46 AS user_version"])),
            changed(|it| drop(it.steps.remove(4))),
        ),
        Allowance::KeyCheck => (
            answering(
                "UPDATE t SET b = 1, a = 0",
                failing(ErrorClass::Corrupt, "database disk image is malformed"),
            ),
            changed(|it| it.steps[1] = Step::sql(0, "CREATE INDEX i ON t(0 || a)")),
        ),
        Allowance::ReplacedParent => (
            answering(
                "UPDATE t SET c = 0",
                failing(ErrorClass::Corrupt, "database disk image is malformed"),
            ),
            changed(|it| it.steps[2] = Step::sql(0, "UPDATE t SET c = 0")),
        ),
        Allowance::FailedLoad => same(answering(
            "UPDATE t SET a = 0",
            failing(ErrorClass::Corrupt, "database disk image is malformed"),
        )),
        Allowance::FaultInVirtualTable => (
            answering(
                "ALTER TABLE t DROP b",
                failing(ErrorClass::Sql, "vtable constructor failed: words"),
            ),
            changed(|it| it.steps[5].faults.clear()),
        ),
        Allowance::SkippedTimeout => (
            answering(FILL, instead(&["PRAGMA busy_timeout = 0", FILL])),
            with(case(&[CREATE, "1: BEGIN IMMEDIATE", INSERT, FILL]), |it| {
                it.settings.busy_timeout_ms = 2
            }),
        ),
        Allowance::FailedRelease => (
            answering("RELEASE s", instead(&["ROLLBACK", "BEGIN"])),
            changed(|it| it.steps[3].faults.clear()),
        ),
        Allowance::LostCommitReturns => (
            answering(
                "CREATE TABLE w(a)",
                instead(&["BEGIN", "CREATE TABLE w(a)", "INSERT INTO t VALUES (0)", "COMMIT"]),
            ),
            changed(|it| it.steps[6] = Step::sql(0, "CREATE TABLE w(a)")),
        ),
        Allowance::UnreadStatistics => (
            answering("ALTER TABLE t ADD a", |request| request.obey().or(Ok(Default::default()))),
            changed(|it| {
                it.settings.pragmas.clear();
                it.steps[1] = Step::sql(1, "INSERT INTO t VALUES (1)");
            }),
        ),
        Allowance::OvertakenAlter => (
            answering("INSERT INTO t VALUES (1)", instead(&["INSERT INTO t VALUES (1, 1)"])),
            changed(|it| it.steps[3] = Step::sql(0, "SELECT 1")),
        ),
        Allowance::StaleDeferral => (
            answering(
                "INSERT INTO t VALUES (0, 0)",
                failing(ErrorClass::Constraint, "UNIQUE constraint failed: t.b"),
            ),
            changed(|it| it.steps[2] = Step::sql(0, "SELECT 1")),
        ),
        Allowance::UnopenedJournal => (
            answering("UPDATE t SET n = 1", instead(&["UPDATE t SET n = rowid < 9"])),
            changed(|it| it.steps[4].faults.clear()),
        ),
        Allowance::TornHeader | Allowance::TornJournal => same(damaged()),
        Allowance::ShrinkingCommit => (
            answering("PRAGMA synchronous = extra", instead(&["PRAGMA synchronous = full"])),
            changed(|it| it.settings.synchronous = Synchronous::Extra),
        ),
        Allowance::ReusedJournal => (damaged(), changed(|it| it.steps[2].faults.clear())),
        Allowance::HalfPlayedJournal => (damaged(), changed(|it| it.steps[6].faults.clear())),
        Allowance::PaddedCommit => (damaged(), changed(|it| drop(it.steps.remove(1)))),
        _ => unreachable!("{bug} has no bug beside it"),
    };
    Some(Example { needed: (honest(), shown), beside })
}

/// The bundled release has none of these, so a flaw stands in for each. `libraries.rs` has the real ones.
fn mended(bug: Allowance) -> Option<Example> {
    // It commits a row, and takes it out again once its own connection has been audited.
    let forgetting = || {
        answering_as(
            old,
            "PRAGMA user_version = -1",
            instead(&["BEGIN", "DELETE FROM t", "PRAGMA user_version = -1", "COMMIT"]),
        )
    };
    Some(match bug {
        Allowance::WalResetRace => {
            let calm = case(&[CREATE, "PRAGMA wal_checkpoint", "1: PRAGMA wal_checkpoint", FILL]);
            let racing = with(calm.clone(), |it| {
                it.steps[2].timing = Some(Timing::new(2, Pace::Pause(400), 0))
            });
            let open = |it: &mut Case| it.steps.insert(0, Step::sql(1, "SELECT 1"));
            one_target(forgetting(), with(racing, open), with(calm, open))
        }
        Allowance::KeptRows => {
            const HALF: &str = "INSERT INTO t VALUES (1, 1), ('x', 2)";
            let keeping = |class, message| {
                answering_as(old, HALF, move |request: &Request| {
                    request
                        .run(&["INSERT INTO t VALUES (1, 1)"])
                        .and(Err(SqlError::new(class, message)))
                })
            };
            let case = case(&[CREATE, "BEGIN", HALF, "COMMIT"]);
            one_case(
                case,
                keeping(ErrorClass::Mismatch, "datatype mismatch"),
                keeping(ErrorClass::Sql, "no"),
            )
        }
        Allowance::SpilledSavepoint => {
            let spill = "INSERT INTO t VALUES (9, zeroblob(99000))";
            let lines = [CREATE, "BEGIN", FILL, "SAVEPOINT s", spill, "ROLLBACK TO s", "COMMIT"];
            let roomy = ending_in(Action::Heal, &lines);
            one_target(forgetting(), with(roomy.clone(), |it| it.settings.cache_pages = 2), roomy)
        }
        _ => return None,
    })
}

#[test]
fn none_excuses_another_target() {
    for (bug, case) in bundled() {
        let verdict = claiming(|it| it.shares_sqlite_bugs = false).allow(bug).replay(&case);
        assert!(verdict.failure.is_some_and(|it| it.known_bug.is_none()), "{bug}");
    }
}

#[test]
fn none_excuses_a_release_that_lacks_it() {
    let verdict = claiming(old).replay(&corpus("failed-load-feigns-corruption.json"));
    assert!(verdict.failure.is_some_and(|it| it.known_bug.is_none()));
}

#[test]
fn the_reference_gives_the_documented_answer_where_its_release_has_a_bug() {
    let returning = "INSERT INTO t VALUES (0, 1) RETURNING CASE WHEN a = 0 THEN b END, *, +b x, coalesce(b, 0) AS y";
    let verdict = assert_quiet(
        &Simulator::new(Engine::default()),
        &case(&["CREATE TABLE t(a, b REAL)", returning]),
    );
    assert!(verdict.allowed.is_empty());
    let planning =
        answering("SELECT b FROM t WHERE b", instead(&["SELECT b FROM t NOT INDEXED WHERE b"]));
    assert_eq!(
        assert_quiet(&planning, &corpus("planner-error.json")).allowed,
        [(Allowance::PlannerError, 1)].into()
    );
}

#[test]
fn a_run_in_which_the_reference_reports_damage_is_inconclusive() {
    let verdict =
        Simulator::new(Engine::default()).replay(&corpus("key-check-feigns-corruption.json"));
    assert_eq!(verdict.failure, None);
    assert!(verdict.inconclusive.unwrap().contains("a bug of the reference"));
}

#[test]
fn a_run_that_switches_like_beside_an_open_query_leaves_later_runs_alone() {
    let mut switching = case(&[CREATE, FILL, "PRAGMA case_sensitive_like = 1"]);
    let open = [
        Action::Prepare { slot: 0, sql: "SELECT * FROM t".into() },
        Action::Fetch { slot: 0, rows: 1, params: Vec::new() },
    ];
    switching.steps.splice(2..2, open.map(|it| Step::new(0, it)));
    assert_quiet(&honest(), &switching);
    let later = [
        "CREATE TABLE t(b TEXT UNIQUE)",
        "INSERT INTO t VALUES ('A')",
        "SELECT * FROM t WHERE b LIKE 'a%'",
    ];
    assert_quiet(&Simulator::new(Engine::default()), &case(&later));
}

#[test]
fn one_that_harms_data_fails_by_name_unless_the_case_was_generated() {
    for (bug, mut case) in bundled() {
        case.settings.allow_known_bugs = false;
        let harms_data = bug >= Allowance::FailedRelease;
        let named = honest().replay(&case).failure.map(|it| it.known_bug.expect("a name"));
        assert_eq!(
            named.map(|it| (it.name, it.cure.is_some())),
            harms_data.then(|| (bug.to_string(), true))
        );
    }
    assert!(honest().generate(0, &Recipe::default()).settings.allow_known_bugs);
}

#[test]
fn a_sound_statement_that_only_the_reference_refuses_is_inconclusive() {
    const KEYS: &str = "CREATE TABLE t(a, b COLLATE NOCASE UNIQUE ON CONFLICT IGNORE, \
        UNIQUE (b COLLATE BINARY) ON CONFLICT ABORT)";
    const FOLDED: &str = "CREATE TRIGGER g DELETE ON t BEGIN \
        SELECT (WITH c AS (SELECT * FROM t) SELECT *) IN (); END";
    const UNREAD: &str = "CREATE TRIGGER g INSERT ON t BEGIN \
        VALUES ((WITH c0 AS (SELECT *), c1 AS (SELECT t.a FROM t) SELECT * FROM c1)); END";
    for lines in [
        &["CREATE TABLE t(a)", UNREAD, "ALTER TABLE t RENAME TO f"][..],
        &[KEYS, "ALTER TABLE t DROP a"],
        &["CREATE TABLE t(b)", FOLDED, "ALTER TABLE t RENAME TO u"],
        &["SELECT 0 AS z, max(0) OVER () GROUP BY z"],
        &[
            "CREATE TABLE t(a)",
            r"CREATE INDEX i ON t(CASE WHEN 0 THEN '' AND unistr('\') COLLATE BINARY = 0 END)",
        ],
        &[
            "PRAGMA foreign_keys = 1",
            "CREATE TABLE t(a INTEGER PRIMARY KEY, b INTEGER REFERENCES t)",
            "CREATE INDEX i ON t(b, b < 0)",
            "INSERT INTO t VALUES (1, 1), (2, 1)",
            "UPDATE t SET a = a",
        ],
        &["CREATE TABLE t(a, b AS (json_insert(jsonb_array_insert(0, '$', 0) COLLATE BINARY, a)))"],
    ] {
        let verdict = Simulator::new(Engine::default()).replay(&case(lines));
        assert_eq!(verdict.failure, None);
        assert!(verdict.inconclusive.unwrap().contains("refuse step"), "{lines:?}");
    }
}

#[test]
fn a_write_that_the_reference_rightly_refuses_for_its_key_is_still_owed_an_error() {
    for (action, write) in
        [("", "UPDATE t SET b = 7"), ("ON UPDATE RESTRICT", "UPDATE t SET a = a + 2, b = b + 2")]
    {
        let table = format!("CREATE TABLE t(a INTEGER PRIMARY KEY, b REFERENCES t {action})");
        let lines =
            ["PRAGMA foreign_keys = 1", &table, "INSERT INTO t VALUES (1, NULL), (2, 1)", write];
        let careless = answering(write, |request| request.obey().or(Ok(Default::default())));
        let verdict = careless.replay(&case(&lines));
        assert_eq!(verdict.failure.map(|it| it.check), Some(Check::Error), "{write}");
    }
}

#[test]
fn an_index_that_only_the_reference_damages_is_inconclusive() {
    let least_real = [
        "CREATE TABLE t(a INTEGER, b TEXT AS (a) UNIQUE)",
        "INSERT INTO t VALUES ('-9223372036854775809')",
        "PRAGMA integrity_check",
    ];
    let cached_edit = [
        r#"CREATE TABLE t(a, b AS (json_set('{"a":-0xa,"a":[9223372036854775807,""]}', '$.c', a)))"#,
        "CREATE INDEX i ON t(jsonb_patch(b, b))",
        "INSERT INTO t VALUES (0)",
    ];
    for (lines, place) in [(least_real, "step 3"), (cached_edit, "the run")] {
        let verdict = Simulator::new(Engine::default()).replay(&case(&lines));
        assert_eq!(verdict.failure, None);
        let reason = verdict.inconclusive.unwrap();
        assert!(reason.contains(&format!("report damage in {place}")), "{reason}");
    }
}

#[test]
fn the_cures_work() {
    const TRUNCATE: &str = "PRAGMA wal_checkpoint(TRUNCATE)";
    type Cure = fn(&mut Case);
    let cures: [(&str, Cure); 12] = [
        ("failed-rollback-to-damages-file", |it| it.steps.insert(7, Step::sql(0, "ROLLBACK"))),
        ("failed-release-hides-rollback", |it| it.steps[4] = Step::sql(0, "ROLLBACK")),
        ("lost-commit-returns", |it| it.steps.insert(6, Step::sql(0, TRUNCATE))),
        ("unread-statistics-lose-commit", |it| {
            it.steps
                .splice(2..2, [1, 4].map(|n| Step::sql(0, format!("DROP TABLE sqlite_stat{n}"))))
                .for_each(drop)
        }),
        ("failed-alter-outlives-transaction", |it| it.steps[4] = Step::sql(0, "ROLLBACK")),
        ("stale-deferral-keeps-row", |it| it.steps.insert(5, it.steps[3].clone())),
        ("unopened-journal-keeps-rows", |it| it.settings.pragmas.push("temp_store=memory".into())),
        ("torn-header-sets-reserved-bytes", |it| {
            it.steps
                .splice(1..1, [Step::sql(0, "PRAGMA schema_version"), Step::new(0, Action::Reopen)])
                .for_each(drop)
        }),
        ("shrinking-commit", |it| it.settings.synchronous = Synchronous::Extra),
        ("reused-journal-undoes-half", |it| it.settings.journal_mode = JournalMode::Delete),
        ("torn-journal-sets-size", |it| it.settings.journal_mode = JournalMode::Truncate),
        ("padded-commit-is-torn", |it| it.steps.insert(2, Step::sql(0, TRUNCATE))),
    ];
    for (name, cure) in cures {
        let mut case = with(corpus(&format!("{name}.json")), cure);
        case.settings.allow_known_bugs = false;
        assert_eq!(honest().replay(&case).failure, None, "{name}");
    }
}

#[test]
fn the_reports_give_the_cause_and_the_cure() {
    let sandbox = Sandbox::new();
    sandbox.write("case.json", include_str!("../../../corpus/sqlite/shrinking-commit.json"));
    for (options, status) in [("", 0), ("--deny shrinking-commit", 1)] {
        let line = format!("replay case.json --target sqlite {options}");
        let summary = sandbox.json(&line, status);
        assert_eq!(summary["allowed"]["shrinking-commit"].is_u64(), status == 0);
        assert_eq!(summary["failures"][0]["known_bug"]["name"] == "shrinking-commit", status == 1);
        let text = sandbox.run(&line).stdout;
        assert!(
            ["known bug", "cuts the file short", "synchronous=EXTRA"]
                .iter()
                .all(|it| text.contains(it)),
            "{text}"
        );
    }
}
