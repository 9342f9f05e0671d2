//! The checks on a new or changed row, as a list in the order that they run.
//!
//! NOT NULL comes first, then CHECK, then the keys. Among the keys, those that an upsert names
//! come first, and those whose own clause says REPLACE come last, so that no row is displaced for
//! the sake of one that is then refused.

use std::sync::Arc;

use smallvec::SmallVec;

use super::planner::Planner;
use super::table::{UniqueKey, bind_for_row};
use super::upsert::Clause;
use super::{Constraints, Upkeep};
use crate::Result;
use crate::catalog::Table;
use crate::plan::{Expr, Place, Register, Registers};
use crate::sql::ast::Conflict;
use crate::value::Affinity;

#[derive(Debug)]
pub(crate) enum Check {
    /// NOT NULL under REPLACE: a NULL gives way to the default.
    Default {
        register: Register,
        value: Expr,
    },
    NotNull {
        column: usize,
        conflict: Conflict,
    },
    /// Applies the affinities, and works out [`Constraints::generated`].
    Generated,
    /// Applies the affinities, and checks STRICT types.
    Types,
    /// One of the table's CHECK constraints, by its position.
    Condition {
        position: usize,
        expr: Expr,
        conflict: Conflict,
    },
    /// Works out the row's entry for an index.
    Entry(usize),
    Unique {
        key: UniqueKey,
        resolution: Resolution,
    },
}

/// What is done about another row with the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resolution {
    /// The row is skipped or the statement fails. Never `Replace`.
    Refuse(Conflict),
    Displace,
    /// By its position in [`Constraints::upserts`].
    Update(usize),
}

/// The row that is checked.
pub(super) struct Writing<'w> {
    pub table: &'w Arc<Table>,
    pub slots: Registers,
    pub conflict: Option<Conflict>,
    /// Whether the statement gives the rowid, or changes a WITHOUT ROWID table's primary key.
    pub sets_key: bool,
    /// For an UPDATE: which slots it assigns to, and what that means for each index.
    pub update: Option<(&'w [bool], &'w [Upkeep])>,
}

impl Writing<'_> {
    fn assigns(&self, slot: usize) -> bool {
        self.update.is_none_or(|(assigned, _)| assigned[slot])
    }

    /// The columns that are given a value, without the INTEGER PRIMARY KEY.
    fn assigned_columns(&self) -> impl Iterator<Item = usize> {
        let columns = 0..self.table.columns.len();
        columns.filter(|&column| self.assigns(column) && self.table.rowid_alias != Some(column))
    }

    fn is_input_assigned(&self, expr: &Expr) -> bool {
        let Some((assigned, _)) = self.update else { return true };
        let mut found = false;
        expr.for_each_register(&mut |input| found |= is_assigned(self.slots, assigned, input));
        found
    }

    fn declared_conflict(&self, key: UniqueKey) -> Option<Conflict> {
        match key {
            UniqueKey::Rowid => self.table.rowid_conflict,
            UniqueKey::Index(index) => self.table.indexes[index].conflict,
        }
    }
}

/// Whether `register` is one of the `slots` that `assigned` marks.
pub(super) fn is_assigned(slots: Registers, assigned: &[bool], register: Register) -> bool {
    slots.iter().zip(assigned).any(|(slot, &assigned)| assigned && slot == register)
}

/// For constraints that have no other row to replace.
fn without_replace(conflict: Conflict) -> Conflict {
    if conflict == Conflict::Replace { Conflict::Abort } else { conflict }
}

impl Planner<'_> {
    pub(super) fn constraints(
        &mut self,
        writing: &Writing<'_>,
        clauses: &[Clause<'_>],
    ) -> Result<Constraints> {
        let table = writing.table;
        // Also those that an UPDATE keeps: text can become the real -2⁶³, and that an integer.
        let is_typed = |&column: &usize| {
            table.rowid_alias != Some(column)
                && !table.columns[column].is_virtual()
                && (table.strict || table.columns[column].affinity != Affinity::Blob)
        };
        let mut constraints = Constraints {
            typed_columns: Vec::with_capacity(table.columns.len()),
            checks: Vec::with_capacity(2 + table.checks.len() + 2 * table.indexes.len()),
            ..Constraints::default()
        };
        constraints.typed_columns.extend((0..table.columns.len()).filter(is_typed));
        constraints.generated = self.binder.generated_columns(table, writing.slots, true)?;
        self.not_null_checks(writing, &mut constraints.checks)?;
        self.conditions(writing, &mut constraints.checks)?;
        self.key_checks(writing, clauses, &mut constraints)?;

        // Types are settled as late as they can be, which decides whether STRICT or a key fails first.
        let needs_types = |check: &Check| match check {
            Check::Condition { .. } | Check::Entry(_) => true,
            Check::Unique { resolution, .. } => matches!(resolution, Resolution::Update(_)),
            _ => false,
        };
        let checks = &mut constraints.checks;
        checks.insert(checks.iter().position(needs_types).unwrap_or(checks.len()), Check::Types);
        Ok(constraints)
    }

    fn not_null_checks(&mut self, writing: &Writing<'_>, checks: &mut Vec<Check>) -> Result<()> {
        let mut defaulted = Vec::new();
        let generates = writing.table.has_generated_column();
        checks.extend(generates.then_some(Check::Generated));
        for column in writing.assigned_columns() {
            let definition = &writing.table.columns[column];
            let Some(declared) = definition.not_null else { continue };
            let conflict = writing.conflict.unwrap_or(declared);
            if conflict == Conflict::Replace && definition.default.is_some() {
                let value = self.default_value(writing.table, column)?;
                checks.push(Check::Default { register: writing.slots.get(column), value });
                defaulted.push(Check::NotNull { column, conflict: Conflict::Abort });
            } else {
                let pass =
                    if definition.generated.is_some() { &mut defaulted } else { &mut *checks };
                pass.push(Check::NotNull { column, conflict: without_replace(conflict) });
            }
        }
        if generates && checks.iter().any(|check| matches!(check, Check::Default { .. })) {
            checks.push(Check::Generated);
        }
        checks.append(&mut defaulted);
        Ok(())
    }

    fn conditions(&mut self, writing: &Writing<'_>, checks: &mut Vec<Check>) -> Result<()> {
        let Writing { table, slots, .. } = *writing;
        let conflict = writing.conflict.map_or(Conflict::Abort, without_replace);
        for (position, check) in table.checks.iter().enumerate() {
            let hazards = self.binder.survey.hazards;
            let expr = bind_for_row(&mut self.binder, table, slots, Place::Check, &check.expr)?;
            if writing.is_input_assigned(&expr) {
                checks.push(Check::Condition { position, expr, conflict });
            } else {
                self.binder.survey.hazards = hazards;
            }
        }
        Ok(())
    }

    fn key_checks(
        &mut self,
        writing: &Writing<'_>,
        clauses: &[Clause<'_>],
        constraints: &mut Constraints,
    ) -> Result<()> {
        for key in key_order(writing, clauses) {
            if let UniqueKey::Index(position) = key {
                constraints.checks.push(Check::Entry(position));
                let index = &writing.table.indexes[position];
                let stays = index.is_table && writing.update.is_some() && !writing.sets_key;
                if !index.unique || stays {
                    continue;
                }
            }
            let resolution = match clause_for(clauses, key) {
                Some(clause) if clauses[clause].upsert.assignments.is_empty() => {
                    Resolution::Refuse(Conflict::Ignore)
                }
                // As in SQLite, each key has a copy, whose subqueries are worked out by themselves.
                Some(clause) => {
                    let update = self.do_update(&clauses[clause], writing.table, writing.slots)?;
                    constraints.upserts.push(update);
                    Resolution::Update(constraints.upserts.len() - 1)
                }
                None => self.declared_resolution(writing, key, constraints)?,
            };
            constraints.checks.push(Check::Unique { key, resolution });
        }
        Ok(())
    }

    fn declared_resolution(
        &mut self,
        writing: &Writing<'_>,
        key: UniqueKey,
        constraints: &mut Constraints,
    ) -> Result<Resolution> {
        let conflict =
            writing.conflict.or(writing.declared_conflict(key)).unwrap_or(Conflict::Abort);
        if conflict != Conflict::Replace {
            return Ok(Resolution::Refuse(conflict));
        }
        if constraints.displace.is_none() {
            constraints.displace = Some(Box::new(self.displacement(writing.table)?));
        }
        Ok(Resolution::Displace)
    }
}

/// The position of the upsert clause that handles a conflict on `key`.
fn clause_for(clauses: &[Clause<'_>], key: UniqueKey) -> Option<usize> {
    clauses.iter().position(|clause| clause.key.is_none_or(|named| named == key))
}

/// The rowid and the indexes that the row must be checked against or entered in.
fn key_order(writing: &Writing<'_>, clauses: &[Clause<'_>]) -> SmallVec<[UniqueKey; 8]> {
    let table = writing.table;
    let mut order = SmallVec::new();
    let mut rowid_position = None;
    for key in clauses.iter().filter_map(|clause| clause.key) {
        if key == UniqueKey::Rowid {
            rowid_position.get_or_insert(order.len());
        } else if !order.contains(&key) {
            order.push(key);
        }
    }
    let mut rowid_position = rowid_position.unwrap_or(order.len());
    for index in 0..table.indexes.len() {
        let is_touched =
            writing.update.is_none_or(|(_, upkeep)| upkeep[index] != Upkeep::Untouched);
        if is_touched && !order.contains(&UniqueKey::Index(index)) {
            order.push(UniqueKey::Index(index));
        }
    }
    if writing.conflict.is_none()
        && table.rowid_conflict == Some(Conflict::Replace)
        && clause_for(clauses, UniqueKey::Rowid).is_none()
    {
        rowid_position = order.len();
    }
    if writing.sets_key && !table.without_rowid {
        order.insert(rowid_position, UniqueKey::Rowid);
    }
    order
}
