//! The shards of a campaign, as one result.

use std::collections::BTreeMap;

use super::group::group;
use super::{Ending, Error, Folder, Gap, Plan, Result, Shard, Summary};

/// How many missing shards an error names.
const NAMED_SHARDS: usize = 20;

/// Fails unless the folders hold shards of one campaign, once each. Those that are missing are a gap
/// in the result. Also returns the shards that a signal or an error cut short.
pub(crate) fn merge(folders: &[Folder]) -> Result<(Summary, Vec<Shard>)> {
    let parts = folders.iter().map(|folder| Ok(Part { folder, summary: folder.load()? }));
    let mut parts = parts.collect::<Result<Vec<Part>>>()?;
    check_one_campaign(&parts)?;
    let missing = missing_shards(&parts)?;
    parts.sort_by_key(|part| part.shard().index);
    let cut_short = parts.iter().filter(|part| part.summary.ending >= Ending::Interrupted);
    let cut_short = cut_short.map(Part::shard).collect();
    let merged = parts.into_iter().map(|part| part.summary).reduce(add);
    let mut merged = merged.ok_or_else(|| Error::Input("there is nothing to merge".into()))?;
    merged.plan = merged.plan.map(|plan| Plan { shard: Shard::WHOLE, ..plan });
    merged.left_out.extend(missing.map(|shards| Gap::MissingShards { shards }));
    merged.failures = group(merged.failures);
    Ok((merged, cut_short))
}

struct Part<'a> {
    folder: &'a Folder,
    summary: Summary,
}

impl Part<'_> {
    fn shard(&self) -> Shard {
        self.summary.plan.as_ref().map_or(Shard::WHOLE, |plan| plan.shard)
    }

    fn name(&self) -> String {
        self.folder.path().display().to_string()
    }

    /// What all shards of one campaign have in common.
    fn identity(&self) -> [(&str, String); 5] {
        let plan = self.summary.plan.as_ref();
        [
            ("Shakedown's version", self.summary.version.clone()),
            ("the target", self.summary.target.clone()),
            ("the range of seeds", plan.map(|it| it.range.to_string()).unwrap_or_default()),
            ("the recipe", serde_json::json!(plan.map(|it| &it.recipe)).to_string()),
            ("the number of shards", self.shard().count.to_string()),
        ]
    }
}

fn check_one_campaign(parts: &[Part]) -> Result<()> {
    for pair in parts.windows(2) {
        let mut sides = pair[0].identity().into_iter().zip(pair[1].identity());
        if let Some(((what, one), (_, other))) = sides.find(|(one, other)| one != other) {
            return Err(Error::Input(format!(
                "these are shards of different campaigns: {what} is {one} in {}, and {other} in {}",
                pair[0].name(),
                pair[1].name()
            )));
        }
    }
    Ok(())
}

/// Names them, and fails at one that is repeated.
fn missing_shards(parts: &[Part]) -> Result<Option<String>> {
    let count = parts.first().map_or(0, |part| part.shard().count);
    let mut seen = BTreeMap::new();
    for part in parts {
        if let Some(earlier) = seen.insert(part.shard().index, part.name()) {
            let (shard, name) = (part.shard(), part.name());
            return Err(Error::Input(format!(
                "shard {shard} is repeated, in {earlier} and {name}"
            )));
        }
    }
    let missing = (0..count).filter(|index| !seen.contains_key(index)).take(NAMED_SHARDS);
    let mut names =
        Vec::from_iter(missing.map(|index| format!("shard {} is missing", Shard { index, count })));
    if let more @ 1.. = (count - seen.len() as u64).saturating_sub(NAMED_SHARDS as u64) {
        names.push(format!("so are {more} more"));
    }
    Ok((!names.is_empty()).then(|| names.join("; ")))
}

fn add(mut sum: Summary, part: Summary) -> Summary {
    sum.tally += part.tally;
    sum.ending = Ending::max(sum.ending, part.ending);
    sum.time_limit = sum.time_limit.or(part.time_limit);
    sum.seconds = sum.seconds.max(part.seconds);
    sum.cpu_seconds += part.cpu_seconds;
    sum.failures.extend(part.failures);
    sum
}
