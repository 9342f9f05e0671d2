//! What a campaign runs, and on what.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shakedown_engine::plant::Plant;

use super::outside;
use crate::allowance::Policy;
use crate::generate::Recipe;
use crate::simulator::Simulator;
use crate::target::{Engine, Mixed, Sqlite};

/// The seeds of a campaign, and how they become cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub range: SeedRange,
    pub shard: Shard,
    pub recipe: Recipe,
}

impl Plan {
    /// The seed at a position of this shard. Shards take the range's seeds in turn.
    pub fn seed(&self, position: u64) -> u64 {
        self.range.start + self.shard.index + position * self.shard.count
    }

    /// Where a seed of this shard stands.
    pub fn position(&self, seed: u64) -> u64 {
        (seed - self.range.start) / self.shard.count
    }

    /// How many seeds this shard has.
    pub fn length(&self) -> u64 {
        let all = self.range.end.unwrap_or(u64::MAX) - self.range.start;
        all.saturating_sub(self.shard.index).div_ceil(self.shard.count)
    }
}

/// `A..B` or `A..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SeedRange {
    pub start: u64,
    pub end: Option<u64>,
}

impl FromStr for SeedRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (start, end) = text.split_once("..").ok_or("expected A..B or A.., such as 0..1000")?;
        let (start, end) = (number(start)?, (!end.is_empty()).then(|| number(end)).transpose()?);
        if end.unwrap_or(u64::MAX) <= start {
            return Err("the range holds no seed: it runs up to, not including, its end".into());
        }
        Ok(Self { start, end })
    }
}

impl Display for SeedRange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}..", self.start)?;
        self.end.map_or(Ok(()), |end| write!(out, "{end}"))
    }
}

/// One of several equal parts of a range, as `K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (index, count) = text.split_once('/').ok_or("expected K/N, such as 0/4")?;
        let (index, count) = (number(index)?, number(count)?);
        if index >= count {
            return Err("shards are counted from 0, so K must be less than N".into());
        }
        Ok(Self { index, count })
    }
}

impl Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

fn number(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("`{text}` is not a whole number from 0 to {}", u64::MAX))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub(crate) enum TargetKind {
    /// Shakedown's own engine, or the one that this program was built for
    Engine,
    /// The bundled SQLite, or the build that --library names
    Sqlite,
    /// Both on one file: the engine in a case's even processes, and SQLite in its odd ones
    #[value(name = "engine+sqlite")]
    Mixed,
    /// Turso, in a build with `--features turso`
    Turso,
}

/// A target, described so that another process can set it up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TargetSpec {
    pub kind: TargetKind,
    pub library: Option<PathBuf>,
    pub plant: Option<String>,
    pub policy: Policy,
    pub extensions: Vec<PathBuf>,
    /// The files of large databases, which its process reads for itself.
    pub readable: BTreeSet<PathBuf>,
}

impl TargetSpec {
    pub(super) fn simulator(&self) -> Result<Simulator, String> {
        let simulator = match self.kind {
            TargetKind::Engine => match outside::simulator() {
                Some(simulator) => simulator,
                None => Simulator::new(self.engine()?),
            },
            TargetKind::Sqlite => Simulator::new(self.sqlite()?),
            TargetKind::Mixed => Simulator::new(Mixed::new(self.engine()?, self.sqlite()?)),
            #[cfg(feature = "turso")]
            TargetKind::Turso => Simulator::new(crate::target::Turso::new()),
            #[cfg(not(feature = "turso"))]
            TargetKind::Turso => {
                return Err("this build has no Turso in it: give cargo `--features turso`".into());
            }
        };
        Ok(simulator.with_policy(self.policy.clone()))
    }

    fn engine(&self) -> Result<Engine, String> {
        let Some(names) = &self.plant else { return Ok(Engine::default()) };
        Ok(match names.split_once(',') {
            Some((one, other)) => Engine::with_both(plant(one)?, plant(other)?),
            None => Engine::with_plant(plant(names)?),
        })
    }

    fn sqlite(&self) -> Result<Sqlite, String> {
        let sqlite = self.library.as_deref().map_or(Ok(Sqlite::bundled()), Sqlite::load);
        let sqlite = sqlite.map_err(|error| error.to_string())?;
        self.extensions.iter().try_for_each(|path| sqlite.load_extension(path))?;
        Ok(sqlite)
    }
}

fn plant(name: &str) -> Result<Plant, String> {
    Plant::named(name)
        .ok_or_else(|| format!("no bug is named `{name}`: `shakedown bugs` lists them"))
}
