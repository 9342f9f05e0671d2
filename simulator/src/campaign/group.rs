//! Tells which failures are one bug.
//!
//! As seeds fail, they are sorted by *symptom*: the check, and its message without names and
//! values. Only a few seeds of each symptom are shrunk.
//!
//! One bug has many symptoms: a stale index entry is a wrong result, a false UNIQUE error, or a
//! failed integrity check, depending on what looks first. But a shrunk case, and still more its
//! [cores](crate::shrink::cores), holds only what the bug needs, its *ingredients*. So:
//!
//! 1. Cases that come down to the same ingredients are one bug.
//! 2. So is a case that is near another: it fails alike, shares several ingredients, or is a rare
//!    variant with more. It may be near a third too, which says nothing of those two, so it never
//!    joins two bugs.
//!
//! That is a guess, so a finding lists every symptom that it stands for, each with a seed.

use std::collections::BTreeSet;

use super::finding::{Core, Finding};
use crate::case::Action;
use crate::shrink::OVERLAP;
use crate::verdict::Failure;

/// Cases with this many ingredients in common are one bug, whatever else each has.
const TELLING_INGREDIENTS: usize = 3;

/// A case with more ingredients than another is its variant if it is this many times rarer, by how
/// many ingredients the other has. The fewer those are, the less it means to have them all.
const RARITY: [u64; TELLING_INGREDIENTS] = [10, 2, 0];

/// The failure's summary and the error that it is about, without names and values.
pub(super) fn symptom(failure: &Failure) -> String {
    // A panic's place says more than its message, which may quote anything.
    if let Some((_, place)) = failure.summary.rsplit_once("(at ") {
        return format!("panicked at {}", place.trim_end_matches(')'));
    }
    let is_occasion = |(start, _): &(&str, &str)| start.starts_with("after ");
    let summary =
        failure.summary.split_once(", ").filter(is_occasion).map_or(&*failure.summary, |it| it.1);
    let sides = [&failure.actual, &failure.expected];
    match sides.iter().find_map(|lines| lines.first()?.strip_prefix("error: ")) {
        Some(error) => {
            format!("{}: {}", gist(summary), gist(error.split(": ").next().unwrap_or(error)))
        }
        None => gist(summary),
    }
}

/// The first clause of a message, with `_` for each run of names and values.
fn gist(message: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    for word in message.split(", ").take(1).flat_map(str::split_whitespace) {
        let bare = word.trim_end_matches([':', ';']).trim_matches(['(', ')']);
        let is_prose = bare.starts_with(char::is_alphabetic)
            && bare.chars().all(|letter| letter.is_ascii_alphabetic() || "'-/_".contains(letter));
        let is_name =
            matches!(words.last(), Some(&("in" | "table" | "view" | "trigger" | "named")));
        words.push(if is_prose && !is_name { word } else { "_" });
    }
    words.dedup();
    words.join(" ")
}

/// One finding for each bug, with its smallest case. The most frequent comes first.
pub(super) fn group(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings
        .sort_by_key(|it| (it.shrink_seconds.is_none(), it.steps, it.ingredients.len(), it.seed));
    let mut bugs: Vec<Finding> = Vec::new();
    for finding in join_equals(findings) {
        let nearest = bugs.iter().enumerate().filter(|(_, bug)| stands_for(bug, &finding));
        match nearest.min_by_key(|(_, bug)| !share_symptom(bug, &finding)) {
            Some((index, _)) => bugs[index].absorb(finding),
            None => bugs.push(finding),
        }
    }
    bugs.sort_by_key(|bug| std::cmp::Reverse(bug.count));
    bugs
}

/// Joins the findings that share a core, directly or through others. The first of them stays.
fn join_equals(findings: Vec<Finding>) -> Vec<Finding> {
    let mut joined: Vec<Finding> = Vec::new();
    for finding in findings {
        let is_equal =
            |other: &Finding| transactions(other).is_empty() && any_cores(other, &finding, is_same);
        let Some(first) = joined.iter().position(is_equal) else {
            joined.push(finding);
            continue;
        };
        let later: Vec<_> = joined.extract_if(first + 1.., |other| is_equal(other)).collect();
        for mut equal in later.into_iter().chain([finding]) {
            joined[first].cores.append(&mut equal.cores);
            joined[first].absorb(equal);
        }
    }
    joined
}

fn any_cores(one: &Finding, other: &Finding, test: impl Fn(&Core, &Core) -> bool) -> bool {
    one.cores.iter().any(|it| other.cores.iter().any(|its| test(it, its)))
}

fn share_symptom(one: &Finding, other: &Finding) -> bool {
    one.symptoms.iter().any(|it| other.symptoms.iter().any(|its| it.is_like(its)))
}

fn transactions(finding: &Finding) -> BTreeSet<&str> {
    let steps = finding.evidence.saved.case.steps.iter();
    let names = steps.filter_map(|step| match &step.action {
        Action::Transaction { name, .. } => Some(name.as_str()),
        _ => None,
    });
    names.collect()
}

/// Whether `other`, which is no smaller, is taken for `bug`.
fn stands_for(bug: &Finding, other: &Finding) -> bool {
    // Whatever fault exposes a flaw in an application's transactions, it is the same flaw.
    let (names, other_names) = (transactions(bug), transactions(other));
    if !names.is_empty() && !other_names.is_empty() {
        return bug.failure.check == other.failure.check && names.is_subset(&other_names);
    }
    let is_alike = share_symptom(bug, other);
    if other.cores.is_empty() {
        let is_in = |core: &Core| {
            !core.ingredients.is_empty() && core.ingredients.is_subset(&other.ingredients)
        };
        return is_alike || bug.cores.iter().any(is_in);
    }
    any_cores(bug, other, |it, its| {
        let shared = it.ingredients.intersection(&its.ingredients).count();
        let is_variant = |plain: &Core, common: &Finding, rare: &Finding| {
            shared == plain.ingredients.len()
                && (it.pattern == its.pattern
                    || rare.count.saturating_mul(RARITY[shared]) <= common.count)
        };
        // A race is a bug of its own, whatever SQL it shares with one that shows without any.
        it.ingredients.contains(OVERLAP) == its.ingredients.contains(OVERLAP)
            && (shared >= TELLING_INGREDIENTS
                || shared > 0 && (is_alike || it.pattern == its.pattern)
                || is_variant(it, bug, other)
                || is_variant(its, other, bug))
    })
}

/// Of a case without ingredients, all that is known is how it fails.
fn is_same(one: &Core, other: &Core) -> bool {
    one.ingredients == other.ingredients
        && (!one.ingredients.is_empty() || one.pattern == other.pattern)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::Effort;
    use crate::case::{Case, SavedCase, Settings, Step};
    use crate::promise::Check;

    fn shrunk(check: Check, summary: &str, script: &str) -> Finding {
        let steps = script.split(';').map(|sql| Step::sql(0, sql)).collect();
        let saved = SavedCase::new(Case::new(Settings::default(), steps));
        let failure = Failure::new(check, summary);
        let cores = [Core::of(&saved.case, &failure)].into();
        let finding = Finding::new(saved, failure, Effort::default());
        Finding { shrink_seconds: Some(0.0), cores, ..finding }
    }

    #[test]
    fn a_symptom_ignores_names_values_and_occasions() {
        let of = |summary, error: &str| {
            symptom(&Failure::new(Check::Result, summary).showing(vec![], vec![error.to_owned()]))
        };
        assert_eq!(
            of("wrong rows in t1", "1"),
            of("after the kill, wrong rows in log, and 3 more", "'x'")
        );
        assert_eq!(
            of("failed", "error: no such table: a"),
            of("failed", "error: no such table: b")
        );
        assert_ne!(
            of("failed", "error: no such table: a"),
            of("failed", "error: no such column: a")
        );
        assert_ne!(of("panicked: 1 (at a.rs:1)", ""), of("panicked: 1 (at a.rs:2)", ""));
    }

    #[test]
    fn a_race_is_not_put_down_to_a_bug_that_needs_none() {
        let plain = shrunk(Check::Error, "it should have failed", "UPDATE t SET a = 1");
        let mut race = shrunk(Check::Result, "the wrong rows", "UPDATE t SET a = 1");
        assert_eq!(group(vec![plain.clone(), race.clone()]).len(), 1);
        let mut core = race.cores.pop_first().unwrap();
        core.ingredients.insert(OVERLAP.to_owned());
        race.cores.insert(core);
        assert_eq!(group(vec![plain, race]).len(), 2);
    }

    #[test]
    fn a_shared_core_joins_two_bugs_and_a_case_that_needs_both_does_not() {
        let of = |script| shrunk(Check::Result, script, script);
        let [one, other] =
            ["DROP TABLE t", "DELETE FROM t"].map(|it| Finding { count: 9, ..of(it) });
        let mut both = of("DELETE FROM t; DROP TABLE t");
        assert_eq!(group(vec![one.clone(), other.clone(), both.clone()]).len(), 2);
        both.cores.extend(one.cores.union(&other.cores).cloned());
        assert_eq!(group(vec![one, other, both]).len(), 1);
    }

    #[test]
    fn a_case_that_needs_one_thing_more_is_the_same_bug_only_if_it_is_rare() {
        let plain = shrunk(Check::Error, "one way", "CREATE TABLE t(a REFERENCES t)");
        let other = shrunk(Check::Error, "another", "CREATE TABLE t(a REFERENCES t) STRICT");
        assert_eq!(group(vec![plain.clone(), other.clone()]).len(), 2);
        assert_eq!(group(vec![Finding { count: 9, ..plain }, other]).len(), 1);
    }

    #[test]
    fn cases_with_the_same_needs_are_one_bug_and_others_are_not() {
        let indexed = "CREATE TABLE t(a); CREATE INDEX i ON t(a); INSERT INTO t VALUES (1); UPDATE t SET rowid = 2";
        let bugs = group(vec![
            shrunk(Check::Error, "it should have succeeded", &format!("{indexed}; DELETE FROM t")),
            shrunk(Check::Index, "an index disagrees", indexed),
            shrunk(Check::Schema, "the wrong schema", "BEGIN; CREATE TABLE t(a); ROLLBACK"),
            shrunk(Check::Result, "the wrong rows", "SELECT abs(-1)"),
        ]);
        let seen = Vec::from_iter(bugs.iter().map(|bug| (bug.failure.check, bug.count)));
        assert_eq!(seen, [(Check::Index, 2), (Check::Result, 1), (Check::Schema, 1)]);
    }
}
