//! The command lines that repeat what a summary tells of.

use crate::campaign::{Ending, Finding, Plan, SeedRange, Shard, Summary, outside};

/// What runs all of it again.
pub(super) fn repeat(summary: &Summary) -> String {
    if let Some(sweep) = &summary.sweep {
        let words = ["sweep".to_owned(), sweep.file.clone()].into_iter();
        return command(summary, words.chain(sweep.words.iter().cloned()));
    }
    let Some(plan) = &summary.plan else {
        let cases = summary.replayed.iter().map(|it| it.case.clone());
        return command(summary, ["replay".to_owned()].into_iter().chain(cases));
    };
    let SeedRange { start, end } = plan.range;
    if end == start.checked_add(1) && plan.shard == Shard::WHOLE {
        return seed(summary, start);
    }
    // A campaign that was stopped is repeated as far as it got.
    let reached = start.saturating_add(summary.tally.seeds.max(1).saturating_mul(plan.shard.count));
    let end = if summary.ending == Ending::TimeUp {
        Some(reached.min(end.unwrap_or(reached)))
    } else {
        end
    };
    let mut words = vec!["--seeds".to_owned(), SeedRange { start, end }.to_string()];
    if plan.shard != Shard::WHOLE {
        words.extend(["--shard".to_owned(), plan.shard.to_string()]);
    }
    words.extend((summary.ending == Ending::FirstFailure).then(|| "--fail-fast".to_owned()));
    command(summary, words.into_iter().chain(recipe(plan)))
}

/// What runs one seed again.
pub(super) fn seed(summary: &Summary, seed: u64) -> String {
    let recipe = summary.plan.iter().flat_map(recipe);
    command(summary, ["--seed".to_owned(), seed.to_string()].into_iter().chain(recipe))
}

/// What runs a finding's saved case.
pub(super) fn replay(summary: &Summary, finding: &Finding) -> String {
    command(summary, ["replay".to_owned(), finding.case.clone()].into_iter())
}

fn recipe(plan: &Plan) -> Vec<String> {
    let steps = plan.recipe.steps.map(|steps| ["--steps".to_owned(), steps.to_string()]);
    let pragmas = plan.recipe.pragmas.iter().map(|pragma| ["--pragma".to_owned(), pragma.clone()]);
    let inputs = plan.recipe.inputs.iter().flat_map(|inputs| inputs.words.clone());
    let names = Vec::from_iter(plan.recipe.without.iter().map(|feature| feature.name()));
    let without = (!names.is_empty()).then(|| ["--without".to_owned(), names.join(",")]);
    steps.into_iter().chain(without).chain(pragmas).flatten().chain(inputs).collect()
}

fn command(summary: &Summary, words: impl Iterator<Item = String>) -> String {
    let program = own_name(summary.options.windows(2).any(|it| it == ["--target", "turso"]));
    let words = words.chain(summary.options.iter().cloned());
    words.fold(program, |line, word| format!("{line} {}", quote(&word)))
}

/// The words that start this program, as the user did.
pub(super) fn own_name(has_turso: bool) -> String {
    // Cargo sets this for the programs that it runs.
    let by_cargo =
        std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == env!("CARGO_PKG_NAME"));
    let program = match (by_cargo, cfg!(debug_assertions), has_turso) {
        (false, ..) => "shakedown",
        (true, true, false) => "cargo sim",
        (true, false, false) => "cargo run --release -p simulator --",
        // An alias takes no options of cargo's own.
        (true, true, true) => "cargo run -p simulator --features turso --",
        (true, false, true) => "cargo run --release -p simulator --features turso --",
    };
    let own = std::env::args_os().next().filter(|_| outside::is_adopted());
    own.map_or(program.to_owned(), |path| quote(&path.to_string_lossy()))
}

pub(super) fn quote(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=:,+@".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
