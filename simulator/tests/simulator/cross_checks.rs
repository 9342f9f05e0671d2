//! The checks that compare a target with itself, and so need no reference.

use simulator::case::{Action, Step};
use simulator::{Case, Check};

use crate::allowances::with;
use crate::checks::{CREATE, FILL, INTEGRITY_CHECK, assert_fires, assert_quiet};
use crate::flawed::{Request, case, flawed, honest, instead, saying};

fn cross_checked(sql: &str) -> Case {
    with(case(&[CREATE, FILL, sql]), |it| it.steps[2].cross_check = true)
}

const QUERY: &str = "SELECT u FROM t WHERE u > 1";

#[test]
fn a_query_must_give_the_same_rows_without_its_plan() {
    let unplanned = "SELECT u FROM t WHERE CASE WHEN u > 1 THEN 1 END";
    let flaw = instead(&["SELECT u FROM t"]);
    assert_fires(Check::Equivalence, Some(2), &cross_checked(QUERY), unplanned, flaw);
}

#[test]
fn the_true_false_and_null_parts_must_add_up() {
    for part in ["SELECT u FROM t WHERE NOT (u > 1)", "SELECT u FROM t WHERE (u > 1) IS NULL"] {
        let flaw = instead(&["SELECT u FROM t WHERE u = 2"]);
        assert_fires(Check::Equivalence, Some(2), &cross_checked(QUERY), part, flaw);
    }
}

#[test]
fn a_write_must_change_the_rows_that_its_condition_selects() {
    let selection = "SELECT 1 FROM t WHERE CASE WHEN u > 1 THEN 1 END";
    for write in ["DELETE FROM t WHERE u > 1", "UPDATE t SET u = u + 9 WHERE u > 1"] {
        let flaw = instead(&["SELECT 1 FROM t"]);
        assert_fires(Check::Equivalence, Some(2), &cross_checked(write), selection, flaw);
    }
}

#[test]
fn a_difference_that_the_order_of_rows_explains_is_no_finding() {
    let backwards = flawed(|request: &Request| match request.sql.contains("CASE WHEN u") {
        true => request.run(&["SELECT u FROM t WHERE u > 1 ORDER BY u DESC LIMIT 1"]),
        false => request.obey(),
    });
    assert_quiet(&backwards, &cross_checked("SELECT u FROM t WHERE u > 1 LIMIT 1"));
}

#[test]
fn an_audit_sees_damage_that_a_later_step_would_cover_up() {
    let lines = [CREATE, FILL, "DROP TABLE t"];
    let damaged = flawed(|request: &Request| {
        let is_hit = request.sql == INTEGRITY_CHECK && request.run(&["SELECT * FROM t"]).is_ok();
        if is_hit { saying("Page 2: never used") } else { request.obey() }
    });
    assert_quiet(&damaged, &case(&lines));
    let audited = with(case(&lines), |it| it.steps.insert(2, Step::new(0, Action::Audit)));
    assert_quiet(&honest(), &audited);
    assert_eq!(damaged.replay(&audited).failure.map(|it| it.check), Some(Check::Integrity));
}
