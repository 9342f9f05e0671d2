//! The table of allowances, and the known bugs that a summary has met.

use serde_json::json;

use super::words::counted;
use crate::allowance::Allowance;
use crate::campaign::Summary;

/// A line for each allowance, name first, or one JSON object.
pub(crate) fn allowances(as_json: bool) -> String {
    if as_json {
        let rows = Allowance::ALL.iter().map(|allowance| {
            let terms = allowance.terms();
            json!({
                "name": allowance.name(),
                "description": allowance.description(),
                "ground": terms.ground.to_string(),
                "applies_to": terms.targets.to_string(),
                "scope": terms.scope,
                "effect": terms.effect,
                "cure": allowance.known_bug().and_then(|bug| bug.cure),
            })
        });
        return format!("{:#}\n", json!({"allowances": Vec::from_iter(rows)}));
    }
    let width = Allowance::ALL.iter().map(|it| it.name().len()).max().unwrap_or(0);
    let line =
        |it: &Allowance| format!("{:width$}  {} ({})\n", it.name(), it.description(), it.terms());
    Allowance::ALL.iter().map(line).collect()
}

/// A line for each known bug that harmed data in a run that passed.
pub(super) fn harmful_bugs(summary: &Summary) -> impl Iterator<Item = String> {
    summary.tally.allowed.iter().filter_map(|(name, &count)| {
        let bug = name.parse::<Allowance>().ok()?.known_bug()?;
        Some(format!("{name}, {}: {}. {}", counted(count, "time"), bug.cause, bug.cure?))
    })
}
