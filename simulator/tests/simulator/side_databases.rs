//! TEMP and attached databases.

use simulator::Check;

use crate::checks::{CREATE, assert_fires};
use crate::flawed::{case, honest, instead};

#[test]
fn their_rows_are_judged_through_a_rollback() {
    const SUM: &str = "SELECT sum(a) FROM s";
    for make in
        [["SELECT 1", "CREATE TEMP TABLE s(a)"], ["ATTACH 'o.db' AS o", "CREATE TABLE o.s(a)"]]
    {
        let work =
            ["INSERT INTO s VALUES (1)", "BEGIN", "INSERT INTO s VALUES (2)", "ROLLBACK", SUM];
        let lines = [&make[..], &work].concat();
        assert_fires(
            Check::Result,
            Some(6),
            &case(&lines),
            SUM,
            instead(&["SELECT 3 AS `sum(a)`"]),
        );
    }
}

#[test]
fn a_copy_is_judged_once_it_is_attached() {
    const COPY: &str = "VACUUM INTO 'copy.db'";
    let lines =
        [CREATE, "INSERT INTO t VALUES (1, 1)", COPY, "ATTACH 'copy.db' AS c", "SELECT u FROM c.t"];
    let flaw = instead(&["DELETE FROM t", COPY, "INSERT INTO t VALUES (1, 1)"]);
    assert_fires(Check::Result, Some(4), &case(&lines), COPY, flaw);
}

#[test]
fn beside_another_connection_they_make_a_run_inconclusive() {
    let verdict = honest().replay(&case(&["CREATE TEMP TABLE s(a)", "1: SELECT 1"]));
    assert!(verdict.failure.is_none() && verdict.inconclusive.is_some());
}
