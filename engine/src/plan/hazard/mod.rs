//! Finding out, while a write is compiled, whether its text is safe to replay on a replica.
//!
//! The binder sees every call and every query of a statement, wherever it stands: in a view, a
//! common table, a DEFAULT or a CHECK. It tells them to a [`Survey`], which is all that inheritance
//! takes. Each trigger and foreign-key action has a survey of its own, and `write` adds them up.
//!
//! A table's rows are taken to come in any order, whatever the planner goes on to choose. So a
//! verdict follows from the SQL and the schema's keys, and a new index that isn't unique never
//! changes it. `agreement` proves when an order is unique, `query` gives each query its [`Shape`],
//! and a reason is flagged wherever something depends on an order that has no such proof.

mod agreement;
mod query;
mod write;

use super::optimize::FunctionSource;
use super::{Binder, Environment, Expr};
use crate::catalog::{Schema, TreeId};
use crate::function::{Dependency, TableKind};
use crate::sql::ast::{self, RaiseKind};
use crate::unsafety::{Hazards, UnsafeReason};
use crate::value::{Affinity, Collation};
use crate::{Result, Value};

pub(super) use query::Cut;
pub(super) use write::of_write;

/// The hazards of CREATE TABLE AS, which numbers the rows as they come.
pub(crate) fn hazards_of_table_from(
    environment: Environment<'_>,
    select: &ast::Select,
) -> Result<Hazards> {
    let mut binder = Binder::of_write(environment);
    if binder.select(select)?.shape.order == RowOrder::Any {
        binder.survey.flag(UnsafeReason::GeneratedKeys);
    }
    Ok(binder.survey.hazards)
}

/// What is known of the order of some rows. A later variant knows less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RowOrder {
    AtMostOne,
    Fixed,
    #[default]
    Any,
}

/// What has been proved of a query's rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub order: RowOrder,
    /// Sets of columns in which no two rows agree, not even by both being NULL.
    keys: Vec<Vec<KeyColumn>>,
    /// Whether all rows are the same.
    are_alike: bool,
    /// Whether rows that agree in their first column are the same.
    follow_first_column: bool,
    exits: Exits,
}

#[derive(Clone, Copy, Debug)]
struct KeyColumn {
    position: usize,
    collation: Collation,
    /// One that would change none of its values.
    affinity: Affinity,
}

/// A count of the expressions that may end a statement early for some rows and not for others.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exits {
    all: usize,
    /// Those that keep what has been written so far.
    keeping_rows: usize,
}

/// One use of a table by a query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableRead {
    tree: TreeId,
    /// See [`slot_bit`].
    slots: u64,
}

/// The bit for a column or the rowid. The last one stands for all beyond it too.
fn slot_bit(slot: usize) -> u64 {
    1 << slot.min(63)
}

/// What one binder has met.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// What is never replayed is spared the proofs: a query, and any write while there is no log.
    is_on: bool,
    pub hazards: Hazards,
    pub reads: Vec<TableRead>,
    pub exits: Exits,
    reads_last_rowid: bool,
    raises_fail: bool,
}

impl Shape {
    /// That of rows which are written out in the statement.
    pub(super) fn listed(count: usize) -> Self {
        let order = if count <= 1 { RowOrder::AtMostOne } else { RowOrder::Fixed };
        Self { order, ..Self::default() }
    }
}

impl Survey {
    pub(super) fn of_write(schema: &Schema) -> Self {
        Self { is_on: schema.has_replication_log(), ..Self::default() }
    }

    pub(super) fn flag(&mut self, reason: UnsafeReason) {
        self.hazards.certain |= reason;
    }

    fn suspect(&mut self, reason: UnsafeReason) {
        self.hazards.possible |= reason;
    }

    /// Takes note of a call of any function.
    pub(super) fn call<'e>(
        &mut self,
        name: &ast::Name,
        dependency: Dependency,
        arguments: impl Iterator<Item = &'e Expr> + Clone,
    ) {
        match dependency {
            _ if !self.is_on => {}
            Dependency::Pure if can_fail(name, arguments.clone()) => self.exits.all += 1,
            Dependency::Pure | Dependency::StatementTime => {}
            Dependency::TimeOnRequest => arguments.skip(1).for_each(|it| self.date_modifier(it)),
            Dependency::Clock => self.flag(UnsafeReason::Sysdate),
            Dependency::Randomness if name.is("uuid") => self.flag(UnsafeReason::Uuid),
            Dependency::Randomness => self.flag(UnsafeReason::Random),
            Dependency::Connection if name.is("last_insert_rowid") => self.reads_last_rowid = true,
            Dependency::Connection => self.flag(UnsafeReason::Connection),
            Dependency::Machine => self.flag(UnsafeReason::Machine),
            Dependency::Undeclared => self.flag(UnsafeReason::RegisteredFunction),
        }
    }

    fn table_function(&mut self, source: &FunctionSource) {
        match source.function.kind {
            TableKind::Json { .. } => self.exits.all += usize::from(!source.given().all(is_fixed)),
            TableKind::Series => {}
            TableKind::Pragma { reads_file: true, .. } => self.flag(UnsafeReason::Machine),
            TableKind::Pragma { reads_file: false, .. } => self.flag(UnsafeReason::Connection),
        }
    }

    fn date_modifier(&mut self, modifier: &Expr) {
        let is_zone = |word: &[u8]| {
            word.eq_ignore_ascii_case(b"localtime") || word.eq_ignore_ascii_case(b"utc")
        };
        match modifier {
            Expr::Constant(Value::Text(word)) if is_zone(word) => self.flag(UnsafeReason::Machine),
            _ => self.suspect(UnsafeReason::Machine),
        }
    }

    pub(super) fn raise(&mut self, kind: RaiseKind) {
        self.exits.all += 1;
        self.exits.keeping_rows += usize::from(matches!(kind, RaiseKind::Fail | RaiseKind::Ignore));
        self.raises_fail |= kind == RaiseKind::Fail;
    }

    /// Takes note of another use of a query that has been bound before.
    pub(super) fn reuse(&mut self, shape: &Shape) {
        self.exits.all += shape.exits.all;
        self.exits.keeping_rows += shape.exits.keeping_rows;
    }
}

/// Whether a built-in function may fail for one row and not for the next.
fn can_fail<'e>(name: &ast::Name, mut arguments: impl Iterator<Item = &'e Expr>) -> bool {
    /// Each with the position of the argument that decides.
    const FALLIBLE: [(&str, usize); 7] = [
        ("abs", 0),
        ("sum", 0),
        ("ntile", 0),
        ("nth_value", 1),
        ("zeroblob", 0),
        ("unistr", 0),
        ("like", 2),
    ];
    let is_json = name.text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("json"));
    if name.is("json_valid") || name.is("json_error_position") {
        return !arguments.skip(1).all(is_fixed);
    } else if is_json || name.text.starts_with("->") {
        return !arguments.all(is_fixed);
    }
    let found = FALLIBLE.iter().find(|(fallible, _)| name.is(fallible));
    let deciding = found.and_then(|&(_, position)| arguments.nth(position));
    deciding.is_some_and(|argument| !is_fixed(argument))
}

fn is_fixed(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(_) | Expr::Parameter(_))
}
