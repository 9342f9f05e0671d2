//! Tells which failures are one bug.
//!
//! That two seeds fail alike is no evidence: most bugs can give wrong rows. Nor is it evidence that
//! they are two bugs if they fail in different ways: a stale index entry is a wrong result, a false
//! UNIQUE error or a failed integrity check, depending on what looks first.
//!
//! But a shrunk case, and still more its [cores](crate::shrink::cores), holds only what the bug
//! needs, its *ingredients*. So there is one rule: failures are one bug if they come down to the same
//! [`Core`], that is, to cases that need the same ingredients and fail in the same way. A case that
//! needs more, or less, or that is merely rare, stays a finding of its own. If it resembles a
//! more frequent one, the report says so.

use std::cmp::Reverse;

use super::cores::Core;
use super::finding::Finding;

/// One finding for each bug, with its smallest case. The most frequent comes first.
pub(super) fn group(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|it| (it.cores.is_empty(), it.steps, it.ingredients.len(), it.seed));
    let (shrunk, others): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| !finding.cores.is_empty());
    let mut bugs = join(shrunk, |one, other| !one.cores.is_disjoint(&other.cores));
    bugs.sort_by_key(|bug| Reverse(bug.count));
    // Of the seeds that weren't shrunk, all that is known is how they fail.
    let fail_alike = |one: &Finding, other: &Finding| {
        one.recurs == other.recurs
            && one.failure.known_bug == other.failure.known_bug
            && one.symptoms.iter().any(|it| other.symptoms.iter().any(|its| it.is_like(its)))
    };
    let mut rest = Vec::new();
    for other in join(others, fail_alike) {
        match bugs.iter_mut().find(|bug| other.symptoms.len() == 1 && fail_alike(bug, &other)) {
            Some(bug) => {
                let alike = bug.symptoms.iter_mut().filter(|it| it.is_like(&other.symptoms[0]));
                alike.for_each(|symptom| symptom.unexamined += other.count);
            }
            None => rest.push(other),
        }
    }
    bugs.extend(rest);
    bugs.sort_by_key(|bug| Reverse(bug.count));
    for index in 0..bugs.len() {
        let is_like = |core: &Core| bugs[index].cores.iter().any(|own| own.resembles(core));
        let model = bugs[..index].iter().find(|bug| bug.cores.iter().any(is_like));
        bugs[index].resembles = model.and_then(|model| model.resembles.or(model.seed));
    }
    bugs
}

/// Joins the findings that are the same, directly or through others. The first of them stays.
fn join(findings: Vec<Finding>, is_same: impl Fn(&Finding, &Finding) -> bool) -> Vec<Finding> {
    let mut joined: Vec<Finding> = Vec::new();
    for finding in findings {
        let Some(first) = joined.iter().position(|other| is_same(other, &finding)) else {
            joined.push(finding);
            continue;
        };
        let later = Vec::from_iter(joined.extract_if(first + 1.., |it| is_same(it, &finding)));
        later.into_iter().chain([finding]).for_each(|same| joined[first].absorb(same));
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::Effort;
    use crate::case::{Case, SavedCase, Settings, Step};
    use crate::promise::Check;
    use crate::verdict::Failure;

    fn found(symptom: &str, script: &str, count: u64) -> Finding {
        let steps = script.split(';').map(|sql| Step::sql(0, sql)).collect();
        let saved = SavedCase::new(Case::new(Settings::default(), steps));
        let failure = Failure::new(Check::Result, symptom);
        let mut finding = Finding::new(saved, failure, Effort::default());
        finding.set_count(count);
        finding
    }

    fn shrunk(symptom: &str, script: &str, count: u64) -> Finding {
        let finding = found(symptom, script, count);
        let cores = [Core::of(&finding.evidence.saved.case, &finding.failure)].into();
        Finding { cores, ..finding }
    }

    fn counts(findings: Vec<Finding>) -> Vec<u64> {
        group(findings).iter().map(|bug| bug.count).collect()
    }

    #[test]
    fn a_rare_case_is_not_taken_for_a_common_one_that_it_resembles() {
        let script = "CREATE INDEX i ON t(a); UPDATE t SET a = 1; DELETE FROM t";
        let common = shrunk("wrong rows", script, 1000);
        for rare in [
            shrunk("wrong rows", &format!("{script}; DROP TABLE t"), 1),
            shrunk("wrong rows", &script.replace("(a)", "(a) WHERE b"), 1),
            shrunk("wrong rows", "UPDATE t SET a = 1", 1),
            shrunk("wrong names", script, 1),
        ] {
            assert_eq!(counts(vec![common.clone(), rare]), [1000, 1]);
        }
        let same = shrunk("wrong rows", &script.replace(" t", " u"), 1);
        assert_eq!(counts(vec![common, same]), [1001]);
    }

    #[test]
    fn a_case_that_comes_down_to_both_joins_two_findings() {
        let [one, other] = ["DROP TABLE t", "DELETE FROM t"].map(|it| shrunk("wrong", it, 9));
        let mut both = shrunk("wrong", "DELETE FROM t; DROP TABLE t", 1);
        assert_eq!(counts(vec![one.clone(), other.clone(), both.clone()]), [9, 9, 1]);
        both.cores.extend(one.cores.union(&other.cores).cloned());
        assert_eq!(counts(vec![one, other, both]), [19]);
    }

    #[test]
    fn a_known_bug_is_ruled_out_by_its_rarest_ingredient_and_never_by_a_table() {
        let script = "CREATE TABLE t(a) STRICT;UPDATE t SET a = 1;DELETE FROM t;UPDATE t SET a = 2";
        let suspect = found("wrong", script, 1);
        let left = |bug| {
            let known = shrunk("wrong", bug, 1).cores;
            let case = Core::rule_out(&known, &suspect.evidence.saved.case, &suspect.failure);
            case.map(|case| case.steps.len())
        };
        assert_eq!(left("UPDATE t SET a = 1; DELETE FROM t"), Some(3));
        assert_eq!(left("CREATE TABLE t(a) STRICT; UPDATE t SET a = 1"), Some(2));
        assert_eq!(left("DROP TABLE t"), Some(4));
        assert_eq!(left("CREATE TABLE t(a) STRICT"), None);
    }

    #[test]
    fn seeds_that_were_not_shrunk_count_for_no_bug() {
        let bugs = group(vec![
            shrunk("wrong rows", "DELETE FROM t", 3),
            found("wrong rows", "DELETE FROM t", 50),
            found("wrong names", "DELETE FROM t", 2),
        ]);
        let seen = Vec::from_iter(bugs.iter().map(|bug| (bug.count, bug.symptoms[0].unexamined)));
        assert_eq!(seen, [(3, 50), (2, 0)]);
    }
}
