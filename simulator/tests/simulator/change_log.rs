//! The `cdc` check fires on an engine whose change log is wrong.

use std::cell::Cell;

use simulator::{Check, Value};

use crate::checks::assert_quiet;
use crate::flawed::{case, flawed_engine};

const CAPTURE: &str = "PRAGMA unstable_capture_data_changes_conn('full')";
const CREATE: &str = "CREATE TABLE t (id INTEGER PRIMARY KEY, r REAL NOT NULL)";

#[test]
fn a_wrong_transaction_id_image_or_statement_is_seen() {
    const STEPS: [&str; 8] = [
        CAPTURE,
        CREATE,
        "SAVEPOINT outer",
        "INSERT INTO t VALUES (1, 1)",
        "ROLLBACK TO outer",
        "INSERT INTO t VALUES (1, 2), (2, 9e999)",
        "UPDATE t SET r = x'00' WHERE id = 1",
        "RELEASE outer",
    ];
    assert_quiet(&flawed_engine(|request| request.obey()), &case(&STEPS));
    for (step, column, wrong) in [
        (1, 7, Value::text(r#"{"sql":"CREATE TABLE t (id)"}"#)),
        (6, 5, Value::Integer(4)),
        (6, 6, Value::text(r#"{"id":1,"r":2}"#)),
        (6, 7, Value::Null),
    ] {
        // The harness reads the newest records right after each write.
        let follows_step = Cell::new(false);
        let misreading = flawed_engine(move |request| {
            let mut answer = request.obey()?;
            if follows_step.replace(request.sql == STEPS[step]) {
                answer.rows[0][column] = wrong.clone();
            }
            Ok(answer)
        });
        let failure = misreading.replay(&case(&STEPS)).failure.expect("a check fires");
        assert_eq!((failure.check, failure.step), (Check::Cdc, Some(step)), "{failure}");
    }
}

/// No reference can say what this stores, so only the rebuild holds the log to it.
const RANDOM_INSERT: &str = "INSERT INTO t VALUES (1, random())";

/// The failure of an engine that also runs `change`, without logging it.
fn failure_with_unlogged(change: &'static str) -> String {
    let case = case(&[CAPTURE, CREATE, RANDOM_INSERT]);
    assert_quiet(&flawed_engine(|request| request.obey()), &case);
    let secretive = flawed_engine(move |request| {
        let answer = request.obey()?;
        if request.sql == RANDOM_INSERT {
            request.run(&["PRAGMA unstable_capture_data_changes_conn('off')", change, CAPTURE])?;
        }
        Ok(answer)
    });
    let failure = secretive.replay(&case).failure.expect("a check fires");
    assert_eq!(failure.check, Check::Cdc, "{failure}");
    failure.to_string()
}

#[test]
fn a_complete_log_must_rebuild_the_database() {
    let failure = failure_with_unlogged("UPDATE t SET r = 5");
    assert!(failure.contains("has the wrong rows in t"), "{failure}");
    let failure = failure_with_unlogged(
        "UPDATE turso_cdc SET row_after = json_set(row_after, '$.r', NULL) WHERE operation_id = 2",
    );
    assert!(failure.contains("the log doesn't rebuild the database"), "{failure}");
}

#[test]
fn a_purged_log_need_not_rebuild_the_database() {
    let steps = [CAPTURE, CREATE, RANDOM_INSERT, "DELETE FROM turso_cdc WHERE operation_id = 1"];
    assert_quiet(&flawed_engine(|request| request.obey()), &case(&steps));
}
