//! The parts of a database whose content SQL leaves open, and how that spreads.
//!
//! A copy without ORDER BY leaves the new rowids open, and `random()` the column that it fills.
//! A statement that reads those may write anything, so its tables become open too. Every other
//! table is judged as before.

use std::collections::{BTreeMap, BTreeSet};

use super::reference::Footprint;
use crate::allowance::Allowance;
use crate::value::{Row, Value};

/// By the table's name in lower case.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct OpenTables(BTreeMap<String, OpenTable>);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct OpenTable {
    /// The columns that were seen to vary, by their place in an audit's rows.
    pub columns: BTreeMap<usize, String>,
    /// Anything else in it may vary too.
    pub is_whole: bool,
    /// The step that it goes back to.
    pub step: Option<usize>,
}

/// Why a statement's outcome is open.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Openness {
    /// It changes with the order of rows, or rests on an open column.
    Result,
    Chance,
    /// The reference has failed on an expression that it needn't have evaluated.
    Evaluation,
    /// It rests on a table in which anything may vary.
    Table {
        name: String,
        step: Option<usize>,
    },
}

impl Openness {
    /// The one that lets such a statement go unjudged.
    pub fn allowance(&self) -> Allowance {
        match self {
            Self::Result => Allowance::OpenResult,
            Self::Evaluation => Allowance::SkippedExpression,
            Self::Chance => Allowance::Chance,
            Self::Table { .. } => Allowance::OpenTable,
        }
    }
}

impl OpenTables {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, table: &str) -> Option<&OpenTable> {
        self.0.get(&table.to_ascii_lowercase())
    }

    /// How the open tables bear on a statement, if they do. Constraints make a write read all of its table.
    pub fn bearing_on(&self, footprint: &Footprint) -> Option<Openness> {
        let reads_column = self.0.iter().any(|(name, open)| {
            let read = footprint.reads.get(name);
            read.is_some_and(|read| open.columns.values().any(|it| read.contains(it)))
        });
        if reads_column || footprint.writes.iter().any(|name| self.0.contains_key(name)) {
            return Some(Openness::Result);
        }
        let reads = |name: &str| footprint.reads.contains_key(name);
        let mut whole = self.0.iter().filter(|(_, open)| open.is_whole);
        let (name, open) = whole.find(|(name, _)| reads(name) || reads("sqlite_sequence"))?;
        Some(Openness::Table { name: name.clone(), step: open.step })
    }

    /// A statement with an open outcome has written to these tables.
    pub fn spread(&mut self, tables: impl IntoIterator<Item = String>, step: Option<usize>) {
        for table in tables {
            self.0.entry(table).or_insert(OpenTable { step, ..OpenTable::default() }).is_whole =
                true;
        }
    }

    /// The table is known by one more name. It keeps the old one, which a rollback may bring back.
    pub fn rename(&mut self, old: &str, new: &str) {
        if let Some(open) = self.0.get(old).cloned() {
            self.0.insert(new.to_owned(), open);
        }
    }

    pub fn forget_dropped(&mut self, existing: &BTreeSet<String>) {
        self.0.retain(|name, _| existing.contains(name));
    }

    /// Two right replays have left other rows in a table. `names` are those of the rows' columns.
    pub fn note_difference(
        &mut self,
        (table, names): (&str, &[String]),
        (one, other): (&[Row], &[Row]),
        step: Option<usize>,
    ) {
        let has_rowid = names.first().is_some_and(|name| name == "rowid");
        let is_rowid =
            |column: usize| has_rowid && one.iter().chain(other).all(|it| it[column] == it[0]);
        // Rowids are tried last, so that they take the blame for rows that have changed places.
        let mut columns = Vec::from_iter(0..names.len());
        columns.sort_by_key(|&column| is_rowid(column));
        let (mut agreeing, mut varying) = (Vec::new(), Vec::new());
        for column in columns {
            agreeing.push(column);
            if project(one, &agreeing) != project(other, &agreeing) {
                varying.extend(agreeing.pop());
            }
        }
        let open = self.0.entry(table.to_ascii_lowercase());
        let open = open.or_insert(OpenTable { step, ..OpenTable::default() });
        open.is_whole |=
            !varying.iter().all(|&column| is_rowid(column)) || one.len() != other.len();
        if one.len() == other.len() {
            open.columns.extend(varying.into_iter().map(|it| (it, names[it].to_ascii_lowercase())));
        }
    }

    /// Takes in what another replay of the same transaction has found.
    pub fn merge(&mut self, other: &Self) {
        for (name, theirs) in &other.0 {
            let ours = self.0.entry(name.clone()).or_insert_with(|| theirs.clone());
            ours.is_whole |= theirs.is_whole;
            ours.columns.extend(theirs.columns.clone());
        }
    }
}

fn project<'a>(rows: &'a [Row], columns: &[usize]) -> Vec<Vec<&'a Value>> {
    let mut rows =
        Vec::from_iter(rows.iter().map(|row| Vec::from_iter(columns.iter().map(|&at| &row[at]))));
    rows.sort_unstable();
    rows
}
