//! Walks a history in time order, and keeps the versions that can explain it.
//!
//! `heads` are the versions that may be the newest. There is one, except after a commit in doubt or
//! a statement with several right outcomes. A transaction must fit on the branch of at least one
//! head, and the heads on whose branch it doesn't are dropped.

mod inspection;
mod stale;

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Finding;
use super::cdc::{FirstRecords, Sightings};
use super::compare;
use super::noise;
use super::reference::{Image, Reference};
use super::replay::{Fit, Manner, Mismatch, Replay};
use super::schema_text::comparable;
use super::script::{LineId, Script, Transaction, View};
use super::versions::{Promise, VersionId, Versions};
use crate::case::ConnectionId;
use crate::content::Content;
use crate::coverage::{Counter, Coverage};
use crate::history::{Inspection, Operation, Outcome};
use crate::promise::Check;
use crate::sql::Kind;
use crate::value::ErrorClass;
use crate::verdict::Failure;
use crate::world::Moment;

/// Beyond this many candidates for the newest version, the judge gives up.
const MAX_HEADS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Care {
    /// Accept only what the reference does by itself.
    Quick,
    /// Also try the other manners.
    Thorough,
}

pub(super) enum Stop {
    Failed(Box<Finding>),
    Inconclusive(String),
}

enum Event<'a> {
    Transaction(&'a Transaction),
    Inspection(&'a Inspection),
    Opened,
    Closing,
}

pub(super) fn judge(script: &Script, care: Care) -> Result<Coverage, Stop> {
    let start = script.history.observations.as_ref().and_then(|it| it.start.as_ref().ok());
    let mut reference = Reference::new(start.map_or(&[], |start| &start.image));
    if script.capabilities.replication {
        reference.learn_unsafe_functions();
    }
    let mut judge = Judge {
        script,
        sightings: Sightings::of(script),
        care,
        versions: Versions::new(reference.settle()),
        reference,
        heads: vec![Versions::ROOT],
        limbo: Vec::new(),
        open_connections: 0,
        own_schemas: BTreeMap::new(),
        waived: Vec::new(),
        unpredictable: None,
        coverage: Coverage::default(),
    };
    for (_, event) in events(script) {
        match event {
            Event::Transaction(transaction) => judge.transaction(transaction)?,
            Event::Inspection(inspection) => judge.inspection(inspection)?,
            Event::Opened => judge.open_connections += 1,
            Event::Closing => judge.closing(),
        }
        if judge.heads.len() > MAX_HEADS {
            return Err(Stop::Inconclusive(format!(
                "more than {MAX_HEADS} states of the database fit the run"
            )));
        }
    }
    Ok(judge.coverage)
}

fn events<'a>(script: &'a Script) -> Vec<(Moment, Event<'a>)> {
    let transactions = script.transactions.iter().map(|it| (it.at, Event::Transaction(it)));
    let inspections = script.history.inspections.iter().map(|it| (it.at, Event::Inspection(it)));
    let connections = script.history.records.iter().filter_map(|record| match record.operation {
        Operation::Connect if record.rows().is_some() => Some((record.end, Event::Opened)),
        Operation::Close => Some((record.start, Event::Closing)),
        _ => None,
    });
    let mut events: Vec<_> = transactions.chain(inspections).chain(connections).collect();
    events.sort_by_key(|(at, _)| *at);
    events
}

struct Judge<'a> {
    script: &'a Script<'a>,
    sightings: Sightings<'a>,
    care: Care,
    reference: Reference,
    versions: Versions,
    heads: Vec<VersionId>,
    /// Commits in doubt since the last inspection. One that isn't visible now may be after a recovery.
    limbo: Vec<VersionId>,
    open_connections: usize,
    /// The version that each connection's last schema change made. It can't be left with an older schema.
    own_schemas: BTreeMap<ConnectionId, VersionId>,
    /// Lines that a stale schema explains.
    waived: Vec<LineId>,
    /// The first committed statement whose outcome was seen to depend on row order or chance.
    unpredictable: Option<LineId>,
    coverage: Coverage,
}

/// Why a transaction fits none of the versions tried so far.
#[derive(Default)]
struct Misfit {
    /// The mismatch that came latest in the transaction.
    furthest: Option<Box<Mismatch>>,
    versions_tried: usize,
    /// The manners disagreed among themselves.
    is_unpredictable: bool,
}

impl Judge<'_> {
    fn transaction(&mut self, transaction: &Transaction) -> Result<(), Stop> {
        let mut misfit = Misfit::default();
        let mut heads = Vec::new();
        for head in self.heads.clone() {
            let window = match transaction.view {
                View::Since(moment) => self.versions.current_since(head, moment),
                _ => vec![head],
            };
            // The oldest version that fits asks the least of later readers.
            let fitting = window
                .into_iter()
                .map(|id| (id, self.fits(transaction, id, &mut misfit)))
                .find(|(_, fits)| !fits.is_empty());
            match fitting {
                Some((version, fits)) => {
                    if heads.is_empty() && transaction.view != View::InDoubt {
                        self.coverage += &fits[0].coverage;
                    }
                    self.accept(transaction, head, version, fits, &mut heads);
                }
                // Its statements are also judged as a transaction that didn't commit.
                None if transaction.view == View::InDoubt => heads.push(head),
                None => {}
            }
        }
        if heads.is_empty() {
            return Err(self.explain(misfit));
        }
        self.heads = heads;
        Ok(())
    }

    /// Adds the heads that follow when a transaction fits `version`, on the branch of `head`.
    fn accept(
        &mut self,
        transaction: &Transaction,
        head: VersionId,
        version: VersionId,
        fits: Vec<Fit>,
        heads: &mut Vec<VersionId>,
    ) {
        let Some(last) = transaction.lines.last().map(|&id| &self.script.lines[id]) else {
            return heads.push(head);
        };
        if fits.len() > 1 {
            self.unpredictable = self.unpredictable.or(transaction.lines.first().copied());
        }
        if transaction.view != View::InDoubt && self.heads.len() == 1 {
            self.versions.note_seen(
                version,
                transaction.at.max(self.script.lines[transaction.lines[0]].record.end),
            );
        }
        if transaction.view != View::Writer || fits.iter().any(|fit| !fit.committed) {
            heads.push(head);
        }
        let base = self.versions[head].image.clone();
        for fit in fits.into_iter().filter(|fit| fit.committed) {
            if transaction.view == View::Writer {
                let is_durable = self
                    .script
                    .history
                    .settings
                    .journal_mode
                    .promises_durability(last.session.synchronous);
                if !fit.image.has_schema_of(&base) && heads.is_empty() {
                    self.own_schemas.insert(last.record.conn, self.versions.next_id());
                }
                self.coverage.mark(Counter::Commits, true);
                self.coverage.mark(Counter::DdlCommitted, !fit.image.has_schema_of(&base));
                heads.push(self.versions.add(
                    head,
                    fit.image,
                    last.record.end,
                    if is_durable { Promise::Power } else { Promise::Acknowledged },
                ));
            } else if transaction.view == View::InDoubt && !self.hold_the_same(&fit.image, &base) {
                let child = self.versions.add(head, fit.image, last.record.end, Promise::None);
                self.coverage.mark(Counter::CommitsInDoubt, true);
                self.limbo.push(child);
                heads.push(child);
            }
        }
    }

    /// The ways in which a transaction fits a version, one for each state that they leave.
    fn fits(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
        misfit: &mut Misfit,
    ) -> Vec<Fit> {
        let manners = match self.care {
            Care::Quick => &[Manner::Natural][..],
            Care::Thorough => &[Manner::Natural, Manner::Rising, Manner::Falling],
        };
        let (mut fits, mut mismatches): (Vec<Fit>, Vec<Box<Mismatch>>) = (Vec::new(), Vec::new());
        for &manner in manners {
            match self.replay(transaction, version, manner) {
                Ok(fit)
                    if fits.iter().any(|other| self.hold_the_same(&fit.image, &other.image)) => {}
                Ok(fit) => fits.push(fit),
                Err(mismatch) => mismatches.push(mismatch),
            }
        }
        if fits.is_empty() {
            let same = |pair: &[Box<Mismatch>]| {
                pair[0].line == pair[1].line && pair[0].failure == pair[1].failure
            };
            misfit.is_unpredictable |= !mismatches.windows(2).all(same);
            misfit.versions_tried += 1;
            let candidates =
                misfit.furthest.take().into_iter().chain(mismatches.into_iter().take(1));
            misfit.furthest = candidates.max_by_key(|mismatch| mismatch.line);
        }
        fits
    }

    fn replay(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
        manner: Manner,
    ) -> Result<Fit, Box<Mismatch>> {
        let base = self.versions[version].image.clone();
        let fit = loop {
            let (script, sightings, waived) = (self.script, &self.sightings, &self.waived);
            let (reference, first_records) = (&mut self.reference, FirstRecords::default());
            match (Replay { script, sightings, reference, manner, waived, first_records })
                .run(transaction, &base)
            {
                Err(mismatch) if self.is_from_stale_schema(mismatch.line) => {
                    self.waived.push(mismatch.line)
                }
                other => break other?,
            }
        };
        let is_writer = matches!(transaction.view, View::Writer | View::InDoubt);
        match transaction.lines.last() {
            Some(&line) if !is_writer && !self.hold_the_same(&fit.image, &base) => {
                let failure = Failure::new(
                    Check::Result,
                    "the transaction changes the database, but the target wrote nothing",
                );
                Err(Box::new(Mismatch { line, failure }))
            }
            _ => Ok(fit),
        }
    }

    fn content_of(&mut self, image: &Image) -> Content {
        self.reference.load(image);
        let content = self.reference.content().expect("the reference can read its own tables");
        noise::blanked(Cow::Owned(content)).into_owned()
    }

    fn hold_the_same(&mut self, one: &Image, other: &Image) -> bool {
        let target = self.script.capabilities;
        one.is(other)
            || comparable(&self.content_of(one), target)
                == comparable(&self.content_of(other), target)
    }

    fn explain(&self, misfit: Misfit) -> Stop {
        let Mismatch { line, mut failure } =
            *misfit.furthest.expect("a transaction that fits nowhere has a mismatch");
        if misfit.versions_tried > 1 {
            failure.summary += &format!(
                ", for each of the {} versions that it may have seen",
                misfit.versions_tried
            );
        }
        let record = self.script.lines[line].record;
        let is_bad_definition = record.error_class() == Some(ErrorClass::Sql)
            && record.sql().is_some_and(|sql| sql.kind == Kind::Define);
        let depends_on_rows = failure.check != Check::Schema
            && !matches!(record.outcome, Outcome::Rejected(_))
            && !is_bad_definition;
        let finding = Finding::in_record(record, failure);
        self.stop(finding, misfit.is_unpredictable.then_some(line), depends_on_rows)
    }

    /// A failure is no proof if SQL with an open outcome could be behind it. Such SQL changes rows,
    /// so it has no bearing on a failure that follows from the schema alone.
    fn stop(&self, finding: Finding, unpredictable: Option<LineId>, depends_on_rows: bool) -> Stop {
        let Some(line) = unpredictable.or(self.unpredictable.filter(|_| depends_on_rows)) else {
            return Stop::Failed(Box::new(finding));
        };
        let step = self.script.lines[line].record.step;
        let place = step.map_or("the end".to_owned(), |step| format!("step {}", step + 1));
        let difference =
            finding.failure.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        Stop::Inconclusive(format!(
            "the transaction at {place} depends on row order or chance, which may explain {}",
            compare::abridge(&difference, 400)
        ))
    }
}
