//! SQL with several right outcomes raises no alarm, and excuses nothing that it doesn't reach.

use simulator::target::Engine;
use simulator::{Check, ErrorClass, Simulator, Value};

use crate::checks::{CREATE, FILL, SELECT, assert_fires, assert_quiet};
use crate::flawed::{Request, answering, answering_as, case, failing, flawed, honest, instead};

const WORDS: [&str; 4] = [
    "CREATE TABLE w (id INTEGER PRIMARY KEY, word COLLATE NOCASE, n)",
    "CREATE INDEX by_word ON w (word)",
    "CREATE VIEW v AS SELECT word, n FROM w",
    "INSERT INTO w VALUES (1, 'ab', 1), (2, 'AB', 1.0), (3, 'ab', 1), (4, 'z', 5)",
];

/// SQLite updates these rows first to last. A target may as well begin with the last.
#[test]
fn an_update_may_meet_its_rows_in_any_order() {
    const LOWER: &str = "UPDATE t SET u = u - 1";
    const RAISE: &str = "UPDATE t SET u = u + 1";
    let colliding = answering(LOWER, instead(&["UPDATE t SET u = u - 1 WHERE id = 3"]));
    let sliding = answering(
        RAISE,
        instead(&["BEGIN", "UPDATE t SET u = -u", "UPDATE t SET u = 1 - u", "COMMIT"]),
    );
    for (backwards, update) in [(colliding, LOWER), (sliding, RAISE)] {
        let case = case(&[CREATE, FILL, update, SELECT]);
        assert_quiet(&honest(), &case);
        assert_quiet(&backwards, &case);
    }
    let flaw = instead(&["UPDATE t SET u = u - 7"]);
    assert_fires(Check::Result, Some(3), &case(&[CREATE, FILL, LOWER, SELECT]), LOWER, flaw);
}

/// In a long run the judge looks first at the stretch before a mismatch, where the cause may not lie.
#[test]
fn the_length_of_a_run_changes_no_verdict() {
    const PICK: &str = "UPDATE t SET u = -1 WHERE id = (SELECT id FROM t LIMIT 1)";
    let idle = ["SELECT 1"; 150];
    for between in [&[][..], &idle] {
        let lines = [&[CREATE, FILL], &idle[..], &idle, &[PICK], between, &[SELECT]].concat();
        let case = case(&lines);
        assert_quiet(&answering(PICK, instead(&["UPDATE t SET u = -1 WHERE id = 3"])), &case);
        let flawed = answering(PICK, instead(&["UPDATE t SET u = -id WHERE id < 3"]));
        assert_eq!(flawed.replay(&case).failure.map(|it| it.check), Some(Check::Result));
    }
}

/// The row that differs is neither the first nor the last, and an index settles the order.
#[test]
fn any_of_equal_rows_may_be_the_one_that_is_kept() {
    const WORD: &[&str] = &["SELECT word FROM w WHERE id IN (2, 4) ORDER BY id"];
    for (query, other) in [
        ("SELECT DISTINCT word FROM w", WORD),
        ("SELECT word FROM v GROUP BY word", WORD),
        ("SELECT word FROM v EXCEPT SELECT 'q'", WORD),
        ("SELECT word FROM (SELECT word FROM w UNION SELECT word FROM v) ORDER BY 1", WORD),
        ("SELECT min(n) AS n FROM v", &["SELECT 1.0 AS n"]),
    ] {
        let case = case(&[&WORDS[..], &[query]].concat());
        assert_quiet(&answering(query, instead(other)), &case);
        assert_fires(Check::Result, Some(4), &case, query, |request| {
            let mut answer = request.obey()?;
            answer.rows.pop();
            Ok(answer)
        });
    }
}

#[test]
fn ties_may_come_in_any_order_but_only_among_themselves() {
    const TIED: &str = "SELECT id FROM w ORDER BY word";
    let case =
        case(&[&WORDS[..], &["INSERT INTO w VALUES (5, 'ab', 0), (6, 'ab', 0)", TIED]].concat());
    assert_quiet(&answering(TIED, instead(&["SELECT id FROM w ORDER BY word, id % 3, id"])), &case);
    assert_fires(
        Check::Result,
        Some(5),
        &case,
        TIED,
        instead(&["SELECT id FROM w ORDER BY id % 3, id"]),
    );
}

/// Each query has a right answer that isn't SQLite's, and a wrong one that is much like it.
#[test]
fn arms_groups_and_loops_may_come_in_any_order_which_excuses_nothing_else() {
    let rows: [(&str, &[&str], &[&str]); 6] = [
        (
            "SELECT a FROM (SELECT 1 AS a FROM w UNION ALL SELECT 2) LIMIT 1",
            &["SELECT 2 AS a"],
            &["SELECT 2 AS a WHERE 0"],
        ),
        (
            "SELECT *, rowid AS r FROM w WHERE n = 1 LIMIT 1",
            &["SELECT *, rowid AS r FROM w WHERE id = 2"],
            &["SELECT *, rowid AS r FROM w WHERE id < 3"],
        ),
        (
            "SELECT DISTINCT n - n AS d FROM w WHERE id < 3 GROUP BY id",
            &["SELECT 0.0 AS d"],
            &["SELECT 0.5 AS d"],
        ),
        (
            "SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 1.0 UNION ALL SELECT 2) ORDER BY n",
            &["SELECT 1.0 AS n UNION ALL VALUES (1), (2)"],
            &["SELECT 1 AS n UNION ALL VALUES (2), (1.0)"],
        ),
        (
            "SELECT total(w.n) AS s FROM w, v",
            &["SELECT 32.00000000000001 AS s"],
            &["SELECT 32.000001 AS s"],
        ),
        ("SELECT total(n) AS s FROM w", &["SELECT 8.0 AS s"], &["SELECT 8.000000000000002 AS s"]),
    ];
    for (query, right, wrong) in rows {
        let case = case(&[&WORDS[..], &[query]].concat());
        assert_quiet(&answering(query, instead(right)), &case);
        assert_fires(Check::Result, Some(4), &case, query, instead(wrong));
    }
}

#[test]
fn two_statements_of_one_transaction_may_each_have_an_order_of_their_own() {
    let [first, last] = ["SELECT u FROM t LIMIT 1", "SELECT id FROM t LIMIT 1"];
    let mixed = answering(last, instead(&["SELECT 3 AS id"]));
    assert_eq!(assert_quiet(&mixed, &case(&[CREATE, FILL, "BEGIN", first, last])).statements, 5);
}

#[test]
fn an_open_outcome_in_one_table_excuses_nothing_in_another() {
    const WRONG: &[&str] = &["SELECT u FROM t WHERE id > 1"];
    for open in [
        "INSERT INTO o SELECT u FROM t",
        "INSERT INTO o VALUES (random())",
        "INSERT INTO o SELECT u FROM t WHERE random() > 0",
        "CREATE TABLE p AS SELECT u FROM t LIMIT 2",
    ] {
        for begin in ["BEGIN", "SELECT 1"] {
            let case =
                case(&[CREATE, FILL, "CREATE TABLE o (a)", begin, open, "SELECT * FROM o", SELECT]);
            let failure = answering(SELECT, instead(WRONG)).replay(&case).failure;
            assert_eq!(
                failure.map(|it| (it.check, it.step)),
                Some((Check::Result, Some(6))),
                "{open}, {begin}"
            );
        }
    }
}

#[test]
fn an_open_table_excuses_no_error_that_rows_cannot_cause() {
    const WRITE: &str = "UPDATE o SET a = 1";
    let lines = ["CREATE TABLE o (a)", "BEGIN", "INSERT INTO o VALUES (random())", WRITE, "COMMIT"];
    assert_fires(
        Check::Error,
        Some(3),
        &case(&lines),
        WRITE,
        failing(ErrorClass::Corrupt, "malformed"),
    );
    assert_fires(Check::Error, Some(4), &case(&lines), "COMMIT", failing(ErrorClass::Sql, "no"));
}

#[test]
fn what_is_open_spreads_through_views_triggers_and_new_names() {
    let lines = [
        "CREATE TABLE a (n)",
        "CREATE TABLE b (n)",
        "CREATE TABLE c (n)",
        "CREATE TRIGGER copy AFTER INSERT ON b BEGIN INSERT INTO c VALUES (new.n); END",
        "INSERT INTO a VALUES (random())",
        "ALTER TABLE a RENAME TO z",
        "CREATE VIEW v AS SELECT n FROM z",
        "INSERT INTO b SELECT n FROM v",
        "SELECT * FROM c",
    ];
    let verdict = Simulator::new(Engine::default()).replay(&case(&lines));
    assert_eq!(verdict.failure, None);
    assert!(
        verdict.inconclusive.is_some_and(|it| it.contains("rows of c aren't judged, as step 8"))
    );
}

#[test]
fn the_other_columns_of_a_table_with_random_values_are_still_compared() {
    let table = "CREATE TABLE r (id INTEGER PRIMARY KEY, token DEFAULT (hex(randomblob(8))), name)";
    let case = case(&[
        table,
        "INSERT INTO r (name) VALUES ('a'), ('b')",
        "SELECT name FROM r ORDER BY id",
    ]);
    assert_eq!(assert_quiet(&Simulator::new(Engine::default()), &case).statements, 3);
}

#[test]
fn a_table_that_is_dropped_takes_what_was_open_with_it() {
    let lines = [
        "CREATE TABLE t (u)",
        "INSERT INTO t VALUES (random())",
        "DROP TABLE t",
        CREATE,
        FILL,
        SELECT,
    ];
    assert_fires(Check::Result, Some(5), &case(&lines), SELECT, instead(&["SELECT 1 AS u"]));
}

#[test]
fn a_schema_change_or_a_commit_may_rest_on_what_is_open() {
    let lucky = flawed(|request| match request.sql {
        "INSERT INTO c VALUES (random()), (random())" => {
            request.run(&["INSERT INTO c VALUES (1), (2)"])
        }
        "INSERT INTO c VALUES (random() % 100000 = 7), (0)" => {
            request.run(&["INSERT INTO c VALUES (1), (0)"])
        }
        _ => request.obey(),
    });
    let child = "CREATE TABLE c (a REFERENCES t DEFERRABLE INITIALLY DEFERRED)";
    for lines in [
        &[
            "PRAGMA foreign_keys = 1",
            "BEGIN",
            "INSERT INTO c VALUES (random()), (random())",
            "COMMIT",
        ][..],
        &["INSERT INTO c VALUES (random() % 100000 = 7), (0)", "CREATE UNIQUE INDEX i ON c (a)"],
    ] {
        let verdict = lucky.replay(&case(&[&[CREATE, FILL, child], lines, &[SELECT]].concat()));
        assert_eq!(verdict.failure, None, "{lines:?}");
    }
}

#[test]
fn chance_is_no_alarm() {
    for lines in [
        &["SELECT random()", "SELECT randomblob(8)"][..],
        &[CREATE, "INSERT INTO t VALUES (1, random())", SELECT],
        &[CREATE, "INSERT INTO t VALUES (1, randomblob(8))"],
        &[CREATE, FILL, "DELETE FROM t WHERE random() > 0", "1: SELECT count(*) FROM t"],
        &[CREATE, "INSERT INTO t VALUES (9223372036854775807, 0)", "INSERT INTO t (u) VALUES (1)"],
    ] {
        for simulator in [honest(), Simulator::new(Engine::default())] {
            assert_eq!(simulator.replay(&case(lines)).failure, None, "{lines:?}");
        }
    }
}

#[test]
fn foreign_keys_may_be_deferred_before_the_transaction() {
    let table = "CREATE TABLE t (a PRIMARY KEY, b REFERENCES t)";
    let lines = [
        table,
        "PRAGMA defer_foreign_keys = 1",
        "BEGIN",
        "INSERT INTO t VALUES (0, 1)",
        "COMMIT",
        "ROLLBACK",
    ];
    let mut case = case(&[&lines[..], &lines[2..]].concat());
    case.settings.foreign_keys = true;
    for simulator in [honest(), Simulator::new(Engine::default())] {
        assert_eq!(assert_quiet(&simulator, &case).statements, 10);
    }
}

#[test]
fn a_table_that_its_own_definition_makes_unreadable_is_not_damaged() {
    let simulator = Simulator::new(simulator::target::Sqlite::bundled());
    let verdict = simulator.replay(&case(&["CREATE TABLE t(a)", "ALTER TABLE t ADD b AS (b)"]));
    assert_eq!(verdict.failure, None);
    assert!(verdict.inconclusive.unwrap().contains("computed from itself"));
}

#[test]
fn an_open_table_is_read_also_where_only_a_natural_join_looks_at_it() {
    let simulator = Simulator::new(simulator::target::Sqlite::bundled());
    let verdict = simulator.replay(&case(&[
        "CREATE TABLE t(a, b)",
        "INSERT INTO t(rowid) VALUES (9223372036854775807)",
        "INSERT INTO t VALUES (0, 0)",
        "INSERT INTO t SELECT * FROM t",
        "SELECT 1 FROM (t NATURAL LEFT JOIN t x)",
    ]));
    assert_eq!((verdict.failure, verdict.inconclusive.is_some()), (None, true));
}

#[test]
fn a_temp_table_is_left_open_as_any_other_and_leaves_its_neighbour_judged() {
    const NEIGHBOUR: &str = "SELECT * FROM u";
    let lines = [
        "CREATE TEMP TABLE t(a INTEGER PRIMARY KEY, b)",
        "CREATE TEMP TABLE u(c)",
        "INSERT INTO t VALUES (9223372036854775807, 0)",
        "INSERT INTO t(b) VALUES (0)",
        NEIGHBOUR,
        "SELECT * FROM t",
    ];
    let verdict = honest().replay(&case(&lines));
    assert_eq!((verdict.failure, verdict.inconclusive.is_some()), (None, true));
    assert_fires(
        Check::Result,
        Some(4),
        &case(&lines[..5]),
        NEIGHBOUR,
        instead(&["SELECT 1 AS c"]),
    );
}

#[test]
fn a_sum_over_a_join_may_be_rounded_otherwise_but_must_keep_its_place() {
    const SUMS: &str = "SELECT a.id, total(a.id * 0.1) FROM t a JOIN t b GROUP BY 1 ORDER BY 1";
    let case = case(&[CREATE, FILL, SUMS]);
    let rounding = |is_reversed: bool| {
        move |request: &Request| {
            let mut answer = request.obey()?;
            let Value::Real(sum) = &mut answer.rows[0][1] else { panic!("a total is a real") };
            *sum = sum.next_up();
            if is_reversed {
                answer.rows.reverse();
            }
            Ok(answer)
        }
    };
    assert_quiet(&answering(SUMS, rounding(false)), &case);
    assert_fires(Check::Result, Some(2), &case, SUMS, rounding(true));
}

#[test]
fn a_trigger_that_may_fail_excuses_only_the_statements_that_can_fire_it() {
    const TWICE: &str = "INSERT INTO t VALUES (1, 1)";
    let overflow = || failing(ErrorClass::Sql, "integer overflow");
    let other_planner = || answering_as(|it| it.shares_sqlite_bugs = false, TWICE, overflow());
    let with = |lines: &[&str]| {
        let failing = "CREATE TRIGGER g BEFORE INSERT ON o BEGIN SELECT abs(new.a); END";
        case(&[&[CREATE, FILL, "CREATE TABLE o (a)", failing], lines, &[TWICE]].concat())
    };
    assert_eq!(other_planner().replay(&with(&[])).failure.map(|it| it.check), Some(Check::Error));
    let link = "CREATE TRIGGER h BEFORE INSERT ON t BEGIN INSERT INTO p VALUES (1); END";
    let linked = with(&["ALTER TABLE o RENAME TO p", link]);
    assert_eq!(other_planner().replay(&linked).failure, None);
}

#[test]
fn an_orphan_that_the_reference_overlooks_is_inconclusive_only_where_none_may_be() {
    let table = "CREATE TABLE t(d INTEGER PRIMARY KEY, a REFERENCES t, b AS (d - d + a) UNIQUE, \
        c REFERENCES t(b))";
    let upsert = "INSERT INTO t(a) VALUES (0), (0), (0) ON CONFLICT DO UPDATE SET c = 0, a = 0";
    let verdict = |first| {
        let mut case = case(&[first, table, "CREATE INDEX i ON t(c, b)", upsert]);
        case.settings.foreign_keys = true;
        Simulator::new(Engine::default()).replay(&case)
    };
    assert!(
        verdict("PRAGMA foreign_keys = 1").inconclusive.unwrap().contains("break a foreign key")
    );
    assert!(
        verdict("CREATE TABLE o(a UNIQUE REFERENCES o(a) DEFERRABLE INITIALLY DEFERRED)")
            .failure
            .is_some()
    );
}

#[test]
fn a_failing_constant_may_go_unnoticed_only_by_a_query_without_rows() {
    const QUERY: &str = "SELECT json_array_insert(u, json_pretty(x'') COLLATE NOCASE) FROM t";
    let no_rows = instead(&["SELECT u FROM t WHERE 0"]);
    let silent = answering_as(|it| it.shares_sqlite_bugs = false, QUERY, no_rows);
    assert_quiet(&silent, &case(&[CREATE, QUERY]));
    let failure = silent.replay(&case(&[CREATE, FILL, QUERY])).failure;
    assert_eq!(failure.map(|it| it.check), Some(Check::Error));
}

#[test]
fn any_view_of_a_circle_may_be_blamed_for_it_and_no_other() {
    const QUERY: &str = "SELECT * FROM reader";
    let case = case(&[
        "CREATE VIEW one AS SELECT * FROM other",
        "CREATE VIEW other AS SELECT * FROM one",
        "CREATE VIEW apart AS SELECT * FROM apart",
        "CREATE VIEW reader AS SELECT * FROM one",
        QUERY,
    ]);
    let blaming = |message| failing(ErrorClass::Sql, message);
    assert_quiet(&answering(QUERY, blaming("view other is circularly defined")), &case);
    for message in ["view reader is circularly defined", "view apart is circularly defined"] {
        assert_fires(Check::Error, Some(4), &case, QUERY, blaming(message));
    }
}

#[test]
fn the_records_of_a_new_table_are_as_open_as_its_rows() {
    let verdict = Simulator::new(Engine::default()).replay(&case(&[
        "PRAGMA unstable_capture_data_changes_conn('full')",
        "CREATE TABLE t AS SELECT 0",
        "CREATE TABLE u AS SELECT * FROM json_tree('') JOIN t ON 0 RIGHT JOIN jsonb_tree(0)",
    ]));
    assert_eq!(verdict.failure, None);
    assert!(verdict.inconclusive.is_some_and(|it| it.contains("turso_cdc")));
}
