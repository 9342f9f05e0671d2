//! The node that reads a table in the chosen way, decoding each column as late as possible.

use std::sync::Arc;

use smallvec::SmallVec;

use super::access::Access;
use super::constraint::{Constraint, Sides, Test};
use super::search::Search;
use super::{TableSource, Tree};
use crate::plan::node::{ChainKind, Distinct, Field, Node, Scan, Stage};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};
use crate::value::{Affinity, Collation};

impl TableSource {
    /// Yields the rows that meet `terms`, with those of its registers that are `needed` filled.
    pub(super) fn node(
        &self,
        access: &Access<'_>,
        terms: &[&Expr],
        needed: &RegisterSet,
        may_reverse: bool,
    ) -> Node {
        let mut filters = Vec::new();
        for (done, &term) in terms.iter().enumerate().filter(|(_, term)| !access.ensures(term)) {
            if filters.is_empty() {
                filters = Vec::with_capacity(terms.len() - done);
            }
            filters.push(term.clone());
        }
        if access.more.is_empty() {
            return self.scan(&access.search, filters, needed, may_reverse);
        }
        self.union(access, filters, needed, may_reverse)
    }

    /// The rows of several searches, each once.
    #[inline(never)]
    fn union(
        &self,
        access: &Access<'_>,
        filters: Vec<Expr>,
        needed: &RegisterSet,
        may_reverse: bool,
    ) -> Node {
        let key = self.key_registers();
        let mut needed = needed.clone();
        needed.add_reads(&filters);
        key.iter().for_each(|(register, _)| needed.insert(*register));
        let scans = std::iter::once(&access.search)
            .chain(&access.more)
            .map(|search| self.scan(search, Vec::new(), &needed, may_reverse));
        let input = Node::Chain(ChainKind::Searches, scans.collect());
        Node::Distinct(Arc::new(Distinct { input, key })).filtered(filters)
    }

    fn key_registers(&self) -> Vec<(Register, Collation)> {
        let mut registers = Vec::new();
        for key in &self.trees.own.keys {
            let collation = key.collation.unwrap_or_default();
            key.expr.for_each_register(&mut |register| registers.push((register, collation)));
        }
        registers
    }

    fn scan(
        &self,
        search: &Search<'_>,
        filters: Vec<Expr>,
        needed: &RegisterSet,
        may_reverse: bool,
    ) -> Node {
        let tree = search.tree;
        let is_secondary = tree.index.as_ref().is_some_and(|index| !index.is_table);
        let is_missing = |register| {
            is_secondary
                && self.registers.contains(register)
                && self.field_of(tree, register).is_none()
        };
        let (keys, sides) = (&tree.keys[search.equal.len()..], Sides::Table(self.registers));
        let lower = search.lower.as_ref().and_then(|it| it.as_bound(keys, &filters, sides));
        let upper = search.upper.as_ref().and_then(|it| it.as_bound(keys, &filters, sides));
        let mut late = needed.clone();
        late.add_reads(&filters);
        let fetches = is_secondary && late.within(self.registers).any(is_missing);

        // As in SQLite, conditions with subqueries are tested last.
        let mut early_filters = filters;
        if early_filters.len() > 1 && early_filters.iter().any(Expr::has_subquery) {
            let mut last = take_where(&mut early_filters, &Expr::has_subquery);
            early_filters.append(&mut last);
        }
        let late_filters = match fetches && !early_filters.is_empty() {
            true => {
                take_where(&mut early_filters, &|it| it.reads_any(is_missing) || it.has_subquery())
            }
            false => Vec::new(),
        };
        let mut early = RegisterSet::default();
        early.add_reads(&early_filters);
        let mut row_key = SmallVec::<[Register; 2]>::new();
        for key in self.trees.own.keys.iter().filter(|_| fetches) {
            key.expr.for_each_register(&mut |register| row_key.push(register));
        }
        row_key.iter().for_each(|&register| early.insert(register));
        late.remove_all(&early);

        Node::Scan(Arc::new(Scan {
            label: self.label.clone(),
            table: self.table.clone(),
            index: tree.index.clone(),
            equal: search.equal.iter().map(Constraint::as_probe).collect(),
            lower,
            upper,
            skips_nulls: search.lower.is_some_and(|it| matches!(it.test, Test::NotNull)),
            distinct_keys: None,
            backwards: search.backwards.or((!may_reverse).then_some(false)),
            early: self.stage(tree, &early, early_filters),
            late: self.stage(if fetches { &self.trees.own } else { tree }, &late, late_filters),
            row_key,
        }))
    }

    #[inline(always)]
    fn stage(&self, tree: &Tree, needed: &RegisterSet, filters: Vec<Expr>) -> Stage {
        let mut stage = Stage { filters, rowid: None, fields: Vec::new(), computed: Vec::new() };
        if !needed.is_empty() {
            self.add_columns(&mut stage, tree, needed);
        }
        stage
    }

    /// Returns what is needed with the inputs of those columns.
    #[inline(never)]
    fn add_computed(&self, stage: &mut Stage, tree: &Tree, needed: &RegisterSet) -> RegisterSet {
        let mut needed = needed.clone();
        for column in self.virtual_columns.iter().rev() {
            let is_needed = needed.within(self.registers).any(|it| it == column.register);
            if is_needed && self.field_of(tree, column.register).is_none() {
                needed.add_reads([&column.expr]);
                stage.computed.insert(0, column.clone());
            }
        }
        needed
    }

    fn add_columns(&self, stage: &mut Stage, tree: &Tree, needed: &RegisterSet) {
        let with_inputs =
            (!self.virtual_columns.is_empty()).then(|| self.add_computed(stage, tree, needed));
        let mut registers = with_inputs.as_ref().unwrap_or(needed).within(self.registers);
        while let Some(register) = registers.next() {
            let Some(position) = self.field_of(tree, register) else {
                if stage.computed.iter().all(|column| column.register != register) {
                    stage.rowid = Some(register);
                }
                continue;
            };
            let column = self.table.columns.get(self.slot_of(register));
            if stage.fields.is_empty() {
                stage.fields = Vec::with_capacity(1 + registers.size_hint().0);
            }
            stage.fields.push(Field {
                position,
                register,
                is_real: column.is_some_and(|column| column.affinity == Affinity::Real),
                missing_value: column
                    .map(|column| column.missing_value.clone())
                    .unwrap_or_default(),
            });
        }
        if !stage.fields.is_sorted_by_key(|field| field.position) {
            stage.fields.sort_unstable_by_key(|field| field.position);
        }
    }
}

/// Removes the conditions for which `test` holds, and returns them.
#[inline(never)]
fn take_where(conditions: &mut Vec<Expr>, test: &dyn Fn(&Expr) -> bool) -> Vec<Expr> {
    if conditions.iter().all(test) {
        return std::mem::take(conditions);
    }
    conditions.extract_if(.., |condition| test(condition)).collect()
}
