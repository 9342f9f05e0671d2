//! Each allowance has a run that needs it, and one in which a bug just beside it is still caught.

use simulator::case::{Action, Fault, FaultKind, JournalMode, Step, Synchronous};
use simulator::target::{Capabilities, Engine};
use simulator::{Allowance, Case, ErrorClass, Simulator, Value};

use crate::checks::{CREATE, FILL, INSERT, SELECT};
use crate::flawed::{
    Answer, Request, answering, answering_as, case, claiming, ending_in, failing, flawed, honest,
    instead,
};
use crate::program::Sandbox;
use crate::{known_bugs, migrations, programs, replica};

/// A target, and a case for it.
pub type Run = (Simulator, Case);

pub struct Example {
    pub needed: Run,
    pub beside: Run,
}

/// One case, on a target that is within its rights and on one that isn't.
pub fn one_case(case: Case, fair: Simulator, buggy: Simulator) -> Example {
    Example { needed: (fair, case.clone()), beside: (buggy, case) }
}

/// One target, in a case that excuses it and in one that doesn't.
pub fn one_target(target: Simulator, excusing: Case, other: Case) -> Example {
    Example { needed: (target.clone(), excusing), beside: (target, other) }
}

pub fn with(mut case: Case, change: impl FnOnce(&mut Case)) -> Case {
    change(&mut case);
    case
}

#[test]
fn each_is_needed_and_a_bug_beside_it_is_still_caught() {
    let mut faults = Vec::new();
    for &allowance in Allowance::ALL.iter().filter(|it| !programs::ALLOWANCES.contains(it)) {
        let Example { needed: (target, case), beside: (buggy, other) } = example(allowance);
        let verdict = target.clone().allow(allowance).replay(&case);
        if verdict.failure.is_some() || !verdict.allowed.contains_key(&allowance) {
            faults.push(format!(
                "{allowance} isn't used: {:?}, {:?}",
                verdict.failure, verdict.allowed
            ));
        }
        if verdict.inconclusive.is_some() != (allowance == Allowance::OpenTable) {
            faults.push(format!("{allowance} leaves the run with {:?}", verdict.inconclusive));
        }
        if target.deny(allowance).replay(&case).failure.is_none() {
            faults.push(format!("{allowance} isn't needed"));
        }
        let verdict = buggy.allow(allowance).replay(&other);
        if verdict.failure.as_ref().is_none_or(|failure| failure.known_bug.is_some()) {
            faults.push(format!(
                "{allowance} hides a bug: {:?}, {:?}",
                verdict.failure, verdict.allowed
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_rarer_forms_of_an_allowance_hide_no_bug_beside_them() {
    const OVERFLOW: &str = "integer overflow";
    const ABORTS: &str = "UPDATE f SET c = 0 WHERE a NOT NULL";
    let refusing = |sql, message| {
        let flaw = failing(ErrorClass::Sql, message);
        (answering_as(|it| it.shares_sqlite_bugs = false, sql, flaw), case(&[CREATE, FILL, sql]))
    };
    let keeping = answering(ABORTS, |request: &Request| {
        request.run(&["UPDATE f SET c = 0 WHERE a = 1"]).and_then(|_| request.obey())
    });
    let keys = "CREATE TABLE f(a UNIQUE, b UNIQUE ON CONFLICT FAIL, c UNIQUE)";
    for (buggy, case) in [
        refusing("SELECT max(1, abs(u)) = 1 FROM t", OVERFLOW),
        refusing("UPDATE t SET (id, u) = (id, abs(u))", OVERFLOW),
        refusing("SELECT u FROM t INDEXED BY gone", "no such column: u"),
        (keeping, case(&[keys, "INSERT INTO f(a) VALUES (1), (0)", ABORTS, "SELECT * FROM f"])),
    ] {
        assert!(buggy.replay(&case).failure.is_some(), "{:?}", case.steps[2]);
    }
}

fn example(allowance: Allowance) -> Example {
    let examples = [
        open_sql,
        faults_and_rivals,
        unclaimed,
        replication,
        known_bugs::example,
        migrations::example,
    ];
    let example = examples.iter().find_map(|example| example(allowance));
    example.unwrap_or_else(|| panic!("{allowance} has no example"))
}

const SEVEN_ROWS: &str =
    "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7)";
const OTHER_TABLE: &str = "CREATE TABLE o (a)";

/// A query that has given one row, then these statements, and then the query's other rows.
fn around_open_query(lines: &[&str]) -> Case {
    let fetch = |rows| Step::new(0, Action::Fetch { slot: 0, rows, params: Vec::new() });
    let mut whole = ending_in(
        Action::Prepare { slot: 0, sql: SELECT.to_owned() },
        &[CREATE, FILL, OTHER_TABLE],
    );
    whole.steps.extend([fetch(1)].into_iter().chain(case(lines).steps).chain([fetch(9)]));
    whole
}

fn open_sql(allowance: Allowance) -> Option<Example> {
    Some(match allowance {
        Allowance::RowOrder => {
            const ALL: &str = "SELECT u FROM t";
            one_case(
                case(&[CREATE, FILL, ALL]),
                answering(ALL, instead(&["SELECT u FROM t ORDER BY u DESC"])),
                answering(ALL, instead(&["SELECT u FROM t ORDER BY u DESC LIMIT 2"])),
            )
        }
        Allowance::OpenResult => {
            const TWO: &str = "SELECT u FROM t LIMIT 2";
            one_case(
                case(&[CREATE, SEVEN_ROWS, TWO]),
                answering(TWO, instead(&["SELECT u FROM t WHERE u IN (3, 6)"])),
                answering(TWO, instead(&["SELECT u FROM t WHERE u = 3"])),
            )
        }
        Allowance::Chance => {
            const RARE: &str = "SELECT u FROM t WHERE random() % 100000 = 7";
            one_case(
                case(&[CREATE, FILL, "BEGIN", RARE, SELECT]),
                answering(RARE, instead(&["SELECT u FROM t WHERE u = 2"])),
                answering(SELECT, instead(&["SELECT u FROM t WHERE u = 2"])),
            )
        }
        Allowance::OpenColumn => {
            const COPY: &str = "INSERT INTO o SELECT u FROM t";
            one_case(
                case(&[CREATE, SEVEN_ROWS, OTHER_TABLE, COPY]),
                answering(COPY, instead(&["INSERT INTO o SELECT u FROM t ORDER BY u % 3, u"])),
                answering(
                    COPY,
                    instead(&["INSERT INTO o SELECT min(u, 6) FROM t ORDER BY u % 3, u"]),
                ),
            )
        }
        Allowance::OpenTable => {
            const SOME: &str = "INSERT INTO o SELECT u FROM t WHERE random() % 100000 = 7";
            const ONE: &str = "INSERT INTO o VALUES (2)";
            one_case(
                case(&[CREATE, FILL, OTHER_TABLE, SOME]),
                answering(SOME, instead(&[ONE])),
                answering(SOME, instead(&["BEGIN", "DELETE FROM t WHERE u = 1", ONE, "COMMIT"])),
            )
        }
        Allowance::NoiseColumn => {
            const NOISY: &str = "INSERT INTO n VALUES (1, 1)";
            one_case(
                case(&["CREATE TABLE n (a, shakedown_noise)", NOISY, "SELECT * FROM n"]),
                answering(NOISY, instead(&["INSERT INTO n VALUES (1, 2)"])),
                answering(NOISY, instead(&["INSERT INTO n VALUES (2, 2)"])),
            )
        }
        Allowance::OtherMistake => {
            const TWO_MISTAKES: &str = "SELECT lost, u FROM t JOIN gone";
            one_case(
                case(&[CREATE, TWO_MISTAKES]),
                answering(TWO_MISTAKES, failing(ErrorClass::Sql, "no such column: lost")),
                answering(TWO_MISTAKES, failing(ErrorClass::Sql, "no such column: u")),
            )
        }
        Allowance::SkippedExpression => {
            const NEVER: &str =
                "SELECT u FROM t WHERE abs(-9223372036854775807 - u) AND id > 3 + u";
            const ALWAYS: &str = "SELECT abs(-9223372036854775807 - u) FROM t";
            let skipping = |sql| {
                answering_as(
                    |it| it.shares_sqlite_bugs = false,
                    sql,
                    |request: &Request| {
                        let (columns, _) = request.sql.split_once(" FROM").unwrap();
                        request.run(&[&format!("{columns} FROM t WHERE 0")])
                    },
                )
            };
            Example {
                needed: (skipping(NEVER), case(&[CREATE, FILL, NEVER])),
                beside: (skipping(ALWAYS), case(&[CREATE, FILL, ALWAYS])),
            }
        }
        Allowance::MalformedJsonb => {
            const MALFORMED: &str = "SELECT json_array(x'63636363636363')";
            const SOUND: &str = "SELECT json_array(x'1331')";
            let refusing = |sql| {
                let flaw = failing(ErrorClass::Sql, "malformed JSON");
                (answering_as(|it| it.shares_sqlite_bugs = false, sql, flaw), case(&[sql]))
            };
            Example { needed: refusing(MALFORMED), beside: refusing(SOUND) }
        }
        Allowance::InvalidUtf16 => {
            const HALF: &str = "SELECT CAST(x'00d86100' AS TEXT)";
            let giving = |text| {
                let flaw = move |request: &Request| {
                    let mut answer = request.obey()?;
                    answer.rows[0][0] = Value::Text(Vec::from(text));
                    Ok(answer)
                };
                answering_as(|it| it.shares_sqlite_bugs = false, HALF, flaw)
            };
            let case =
                with(case(&[HALF]), |it| it.settings.pragmas.push("encoding=UTF16le".into()));
            one_case(case, giving(b"\xED\xA0\x80a"), giving(b"\xED\xA0\x80b"))
        }
        Allowance::EqualValue => {
            const UNPLANNED: &str = "SELECT DISTINCT a FROM o WHERE CASE WHEN a THEN 1 END";
            let lines =
                [OTHER_TABLE, "INSERT INTO o VALUES (1)", "SELECT DISTINCT a FROM o WHERE a"];
            one_case(
                with(case(&lines), |it| it.steps[2].cross_check = true),
                answering(UNPLANNED, instead(&["SELECT 1.0"])),
                answering(UNPLANNED, instead(&["SELECT 1.5"])),
            )
        }
        Allowance::NumberedColumns => {
            const TWICE: &str = "SELECT * FROM (SELECT 1 AS a, 2 AS a)";
            one_case(
                case(&[TWICE]),
                answering(TWICE, instead(&["SELECT 1 AS a, 2 AS `a:7`"])),
                answering(TWICE, instead(&["SELECT 1 AS a, 2 AS `b:1`"])),
            )
        }
        Allowance::HalfReadQuery => one_target(
            answering(SELECT, instead(&["SELECT u FROM t WHERE u < 3 ORDER BY id"])),
            around_open_query(&["DELETE FROM t WHERE u = 3"]),
            around_open_query(&["SELECT 1"]),
        ),
        Allowance::EarlyDeferral => {
            const DEFER: &str = "PRAGMA defer_foreign_keys = 1";
            let [table, orphan] =
                ["CREATE TABLE c (a PRIMARY KEY, b REFERENCES c)", "INSERT INTO c VALUES (0, 1)"];
            let keyed = |lines| with(case(lines), |it| it.settings.foreign_keys = true);
            let (early, inside) =
                ([table, DEFER, "BEGIN", orphan], [table, "BEGIN", DEFER, orphan]);
            one_target(answering(DEFER, instead(&[])), keyed(&early), keyed(&inside))
        }
        Allowance::UnusedIndex => {
            const DELETE: &str = "DELETE FROM t INDEXED BY i";
            let case = case(&[CREATE, FILL, "CREATE INDEX i ON t (u) WHERE u > 1", DELETE, SELECT]);
            one_case(case, honest(), answering(DELETE, instead(&["DELETE FROM t WHERE u > 1"])))
        }
        Allowance::FullTable => {
            const NEXT: &str = "INSERT INTO t(u) VALUES (0), (0)";
            let table = "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, u UNIQUE)";
            let last = "INSERT INTO t VALUES (9223372036854775807, 1)";
            let ending = |request: &Request| {
                let outcome = request.obey();
                request.run(&["ROLLBACK"]).and(outcome)
            };
            one_target(
                answering(NEXT, ending),
                case(&[table, last, "BEGIN", NEXT]),
                case(&[table, "BEGIN", NEXT]),
            )
        }
        Allowance::UnspecifiedCounter => {
            const MOVE: &str = "UPDATE t SET u = 1 WHERE id = 2";
            let counting = |request: &Request| {
                request.run(&[
                    "SAVEPOINT s",
                    "INSERT INTO t VALUES (9, 9)",
                    "ROLLBACK TO s",
                    "RELEASE s",
                ])?;
                request.obey()
            };
            one_target(
                answering(MOVE, counting),
                case(&[CREATE, FILL, MOVE]),
                case(&[CREATE, MOVE]),
            )
        }
        Allowance::UnusedColumns => {
            let naming =
                |request: &Request| Ok(Answer { columns: vec!["x".to_owned()], ..request.obey()? });
            one_case(case(&[CREATE, SELECT]), answering(CREATE, naming), answering(SELECT, naming))
        }
        Allowance::PhysicalAnswer => {
            let [count, size] = ["PRAGMA page_count", "PRAGMA page_size"];
            let other = || instead(&["SELECT 512"]);
            one_case(
                case(&[CREATE, count, size]),
                answering(count, other()),
                answering(size, other()),
            )
        }
        Allowance::RefusedPragma => {
            let [map, cache] = ["PRAGMA mmap_size = 9", "PRAGMA cache_size = 9"];
            let refusing = |sql| answering(sql, failing(ErrorClass::Sql, "not supported"));
            one_case(case(&[map, cache]), refusing(map), refusing(cache))
        }
        Allowance::PartialIndexRefused => one_target(
            flawed(|request| match request.sql.contains("INDEXED BY") {
                true => failing(ErrorClass::Sql, "no query solution")(request),
                false => request.obey(),
            }),
            case(&[OTHER_TABLE, "CREATE INDEX i ON o (a) WHERE a > 0"]),
            case(&[OTHER_TABLE, "CREATE INDEX i ON o (a)"]),
        ),
        _ => return None,
    })
}

/// The first power loss after these statements at which the target loses a commit.
fn losing(target: &Simulator, mode: JournalMode, synchronous: Synchronous) -> Case {
    let lose = |seed| {
        with(ending_in(Action::PowerLoss { seed, torn: false }, &[CREATE, FILL]), |case| {
            (case.settings.journal_mode, case.settings.synchronous) = (mode, synchronous);
        })
    };
    let has_lost =
        |case: &Case| target.replay(case).coverage.iter().any(|it| it == ("commits_lost", 1));
    (0..40).map(lose).find(has_lost).expect("some power loss takes what wasn't synced")
}

fn faults_and_rivals(allowance: Allowance) -> Option<Example> {
    const RIVAL: &str = "1: BEGIN IMMEDIATE";
    let waiting = |ms, lines: &[&str]| with(case(lines), |it| it.settings.busy_timeout_ms = ms);
    let impatient = || instead(&["PRAGMA busy_timeout = 0", FILL]);
    let hit = |kind, case: Case| with(case, |it| it.steps[1].faults.push(Fault::new(kind, 1)));
    Some(match allowance {
        Allowance::BusyError => {
            let in_memory = |it: &mut Capabilities| it.locks_through_host = false;
            let busy_reader =
                answering_as(in_memory, SELECT, failing(ErrorClass::Busy, "database is locked"));
            one_case(case(&[CREATE, RIVAL, FILL, SELECT]), honest(), busy_reader)
        }
        Allowance::BusyAtOnce => one_target(
            answering(FILL, impatient()),
            waiting(50, &[CREATE, "BEGIN", SELECT, RIVAL, FILL]),
            waiting(50, &[CREATE, "BEGIN", RIVAL, FILL]),
        ),
        Allowance::CoarseSleep => one_target(
            answering_as(|it| it.sql_version = 3_040_001, FILL, impatient()),
            waiting(900, &[CREATE, RIVAL, FILL]),
            waiting(1100, &[CREATE, RIVAL, FILL]),
        ),
        Allowance::LockedError => Example {
            needed: (honest(), around_open_query(&["DROP TABLE o", "VACUUM"])),
            beside: (
                answering(FILL, failing(ErrorClass::Locked, "database table is locked")),
                case(&[CREATE, FILL]),
            ),
        },
        Allowance::IoError => {
            let wrong_class =
                |request: &Request| request.obey().or(failing(ErrorClass::Sql, "no")(request));
            one_case(
                hit(FaultKind::WriteError, case(&[CREATE, FILL])),
                honest(),
                answering(FILL, wrong_class),
            )
        }
        Allowance::CommitInDoubt => one_case(
            hit(FaultKind::SyncError, ending_in(Action::ProcessKill, &[CREATE, FILL])),
            honest(),
            answering(FILL, instead(&["INSERT INTO t VALUES (1, 1)"])),
        ),
        Allowance::LostCommits => {
            let lax =
                answering("PRAGMA synchronous = full", instead(&["PRAGMA synchronous = normal"]));
            let case = losing(&honest(), JournalMode::Wal, Synchronous::Normal);
            one_target(
                lax,
                case.clone(),
                with(case, |it| it.settings.synchronous = Synchronous::Full),
            )
        }
        Allowance::JournalReturns => {
            let lax =
                answering("PRAGMA synchronous = extra", instead(&["PRAGMA synchronous = full"]));
            let case = losing(&honest(), JournalMode::Delete, Synchronous::Full);
            one_target(
                lax,
                case.clone(),
                with(case, |it| it.settings.synchronous = Synchronous::Extra),
            )
        }
        _ => return None,
    })
}

fn unclaimed(allowance: Allowance) -> Option<Example> {
    let inexact = |it: &mut Capabilities| (it.exact_texts, it.exact_schema) = (false, false);
    Some(match allowance {
        Allowance::StaleSchema => {
            let case = case(&[OTHER_TABLE, "1: ALTER TABLE o RENAME TO r", "REINDEX o"]);
            one_case(case, honest(), claiming(|it| it.fresh_schema = true))
        }
        Allowance::OwnWording => one_case(
            case(&[CREATE, INSERT, "INSERT INTO t VALUES (5, 4)"]),
            answering_as(
                inexact,
                "INSERT INTO t VALUES (5, 4)",
                failing(ErrorClass::Constraint, "twice"),
            ),
            answering_as(
                inexact,
                "INSERT INTO t VALUES (5, 4)",
                failing(ErrorClass::Mismatch, "twice"),
            ),
        ),
        Allowance::IgnoredPragma => one_case(
            case(&["PRAGMA cache_size"]),
            answering_as(inexact, "PRAGMA cache_size", instead(&[])),
            answering_as(inexact, "PRAGMA cache_size", instead(&["SELECT 9"])),
        ),
        Allowance::SchemaText => one_case(
            case(&[OTHER_TABLE]),
            answering_as(inexact, OTHER_TABLE, instead(&["CREATE TABLE o(a)"])),
            answering_as(inexact, OTHER_TABLE, instead(&["CREATE TABLE o(b)"])),
        ),
        _ => return None,
    })
}

fn replication(allowance: Allowance) -> Option<Example> {
    use replica::{AS_TEXT, SAFE, UNSAFE, case, mistaking, planted};
    const PURGE: &str = "PRAGMA binlog_purge = 1";
    Some(match allowance {
        Allowance::UnsafeStatement => one_case(
            case(&[AS_TEXT, UNSAFE, "INSERT INTO t SELECT 7, noise FROM dice"]),
            Simulator::new(Engine::default()),
            planted("unsafety-not-inherited-through-view"),
        ),
        Allowance::LogGone => one_target(
            mistaking(PURGE, "PRAGMA binlog_purge = 'all'"),
            case(&[SAFE, SAFE, PURGE]),
            case(&[SAFE, ".replicate", SAFE, PURGE]),
        ),
        _ => return None,
    })
}

#[test]
fn the_program_lists_counts_and_withdraws_them() {
    let sandbox = Sandbox::new();
    let listing = sandbox.run("allowances").stdout;
    let names = Vec::from_iter(listing.lines().filter_map(|line| line.split(' ').next()));
    assert_eq!(names, Vec::from_iter(Allowance::ALL.iter().map(|it| it.name())));

    sandbox.write("a.sql", "CREATE TABLE t(a); PRAGMA page_count; PRAGMA page_count;");
    assert_eq!(
        sandbox.json("replay a.sql", 0)["allowed"],
        serde_json::json!({"physical-answer": 2})
    );
    assert!(sandbox.run("replay a.sql").stdout.contains("2 physical-answer"));
    let denied = sandbox.json("replay a.sql --deny physical-answer", 1);
    assert_eq!(denied["options"], serde_json::json!(["--deny", "physical-answer"]));
    sandbox.refuses("replay a.sql --deny all", "no allowance is named `all`");
    sandbox.refuses("replay a.sql --deny chance --allow chance", "both name `chance`");
}

#[test]
fn each_ground_names_a_case_or_a_page_of_the_manual_that_is_there() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for allowance in Sandbox::new().json("allowances", 0)["allowances"].as_array().unwrap() {
        let place = allowance["ground"].as_str().unwrap().rsplit(' ').next().unwrap();
        assert!(place.starts_with("sqlite.org/") || root.join(place).is_file(), "{allowance}");
    }
}
