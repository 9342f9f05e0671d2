//! The reasons for which the judge accepts a difference from the reference, or doesn't look.
//!
//! All of them stand in one [table](table), and the judge has no other way to let something go.
//! A [`Policy`] says which of them a run may use, and its verdict counts each use.

mod policy;
mod table;

use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use policy::{Permits, Policy};
pub use table::Allowance;

use crate::target::Capabilities;

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub ground: Ground,
    pub targets: Targets,
    pub scope: Scope,
    pub effect: Effect,
}

/// Why a difference is no fault of the target's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ground {
    /// This page of SQLite's documentation leaves it open.
    Sqlite(&'static str),
    /// This page of the manual does, for what SQLite lacks.
    Manual(&'static str),
    /// A finding in a user's own SQL that may be meant, as this page of the manual says. Nobody
    /// puts up with it unasked.
    OnRequest(&'static str),
    /// A bug that gives a wrong answer and harms no data, with its case in `corpus/sqlite`.
    Bug(&'static str),
    /// A bug that loses or damages data. It is a finding, which only generated cases put up with.
    Loss { case: &'static str, cure: &'static str },
    /// The same, but a later release is the cure, so no case puts up with it unasked.
    Mended { case: &'static str, cure: &'static str },
}

/// To whom an allowance applies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Targets {
    Every,
    /// The programs that `run` tests.
    Programs,
    /// Those that don't claim this.
    Without(Claim),
    /// Builds of SQLite whose `SQLITE_VERSION_NUMBER` is in one of these ranges.
    Sqlite(&'static [Range<u32>]),
}

/// A promise among the [`Capabilities`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    ExactTexts,
    ExactSchema,
    FreshSchema,
    SamePlans,
}

/// How much one use covers.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    Value,
    Statement,
    Index,
    Table,
    Transaction,
    /// What follows it in the run, as any finding ends a run.
    Run,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    /// The target's way is taken for right, and all that follows from it is checked.
    Accept,
    /// The scope isn't judged.
    Skip,
}

/// The end of the releases of a bug that no release is known to mend.
const UNMENDED: u32 = u32::MAX;

/// A bug of SQLite's that a failure has the marks of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KnownBug {
    /// As `--allow` takes it.
    pub name: String,
    /// What goes wrong in SQLite.
    pub cause: String,
    /// How to stay clear of it. Only a bug that harms data has one.
    pub cure: Option<String>,
}

impl Allowance {
    /// The bug that is its ground, if one is.
    pub(crate) fn known_bug(self) -> Option<KnownBug> {
        let cure = match self.terms().ground {
            Ground::Sqlite(_) | Ground::Manual(_) | Ground::OnRequest(_) => return None,
            Ground::Bug(_) => None,
            Ground::Loss { cure, .. } | Ground::Mended { cure, .. } => Some(cure.to_owned()),
        };
        Some(KnownBug { name: self.name().to_owned(), cause: self.description().to_owned(), cure })
    }
}

impl Targets {
    fn include(self, target: &Capabilities) -> bool {
        match self {
            Self::Every => true,
            Self::Programs => false,
            Self::Without(Claim::ExactTexts) => !target.exact_texts,
            Self::Without(Claim::ExactSchema) => !target.exact_schema,
            Self::Without(Claim::FreshSchema) => !target.fresh_schema,
            Self::Without(Claim::SamePlans) => !target.plans_as_reference(),
            Self::Sqlite(releases) => {
                target.shares_sqlite_bugs
                    && releases.iter().any(|range| range.contains(&target.sql_version))
            }
        }
    }
}

impl Display for Allowance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let spelled = name.trim().replace('_', "-");
        let found = Self::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(&spelled));
        let unknown =
            || format!("no allowance is named `{name}`: `shakedown allowances` lists them");
        found.copied().ok_or_else(unknown)
    }
}

impl Display for Ground {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(page) => write!(out, "left open by sqlite.org/{page}"),
            Self::Manual(page) => write!(out, "left open by docs/{page}"),
            Self::OnRequest(page) => write!(out, "only with --allow, see docs/{page}"),
            Self::Bug(case) => write!(out, "a known bug, corpus/sqlite/{case}"),
            Self::Loss { case, .. } | Self::Mended { case, .. } => {
                write!(out, "a known bug that harms data, corpus/sqlite/{case}")
            }
        }
    }
}

impl Display for Targets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let release = |it: u32| format!("{}.{}.{}", it / 1_000_000, it / 1000 % 1000, it % 1000);
        let span = |range: &Range<u32>| match range.end {
            UNMENDED => format!("from {}", release(range.start)),
            end => format!("from {} and before {}", release(range.start), release(end)),
        };
        match self {
            Self::Every => out.write_str("every target"),
            Self::Programs => out.write_str("programs"),
            Self::Without(Claim::ExactTexts) => out.write_str("targets without exact_texts"),
            Self::Without(Claim::ExactSchema) => out.write_str("targets without exact_schema"),
            Self::Without(Claim::FreshSchema) => out.write_str("targets without fresh_schema"),
            Self::Without(Claim::SamePlans) => {
                out.write_str("targets but the bundled release of SQLite")
            }
            Self::Sqlite(releases) => {
                write!(out, "SQLite {}", Vec::from_iter(releases.iter().map(span)).join(", "))
            }
        }
    }
}

impl Display for Terms {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = match self.effect {
            Effect::Accept => "accepts",
            Effect::Skip => "skips",
        };
        let scope = match self.scope {
            Scope::Value => "a value",
            Scope::Statement => "a statement",
            Scope::Index => "an index",
            Scope::Table => "a table",
            Scope::Transaction => "a transaction",
            Scope::Run => "the rest of the run",
        };
        write!(out, "{effect} {scope}; {}; {}", self.targets, self.ground)
    }
}
