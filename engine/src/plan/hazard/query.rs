//! The shape of a query's rows, and where a query depends on the order of its input.

use super::agreement::{Agreement, Compared, affinity_of};
use super::{Exits, KeyColumn, RowOrder, Shape, Survey, TableRead, slot_bit};
use crate::catalog::{BINLOG_TABLE, REPLICA_TABLE, SCHEMA_TABLE};
use crate::function::Aggregate;
use crate::plan::node::{AggregateCall, SortKey};
use crate::plan::optimize::{Grouping, Join, Joining, Query, SourceKind};
use crate::plan::register::RegisterSet;
use crate::plan::window::{Window, WindowCall, WindowFunction};
use crate::plan::{Expr, OutputColumn};
use crate::sql::ast::{FrameBound, FrameUnit};
use crate::unsafety::UnsafeReason;
use crate::value::{Affinity, Collation};

/// Tables whose rows aren't the same on a replica.
const LOCAL_TABLES: [&str; 3] = [SCHEMA_TABLE, BINLOG_TABLE, REPLICA_TABLE];
/// Keys are sought among so many of a query's columns, as the search is quadratic.
const MAX_KEY_CANDIDATES: usize = 32;

/// How much of a query is read.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Cut {
    /// Whether a LIMIT or OFFSET may leave rows out.
    pub has_limit: bool,
    pub takes_one_row: bool,
    /// Whether it only matters that there is a row.
    pub ignores_values: bool,
}

fn compared(keys: &[SortKey]) -> impl Iterator<Item = Compared<'_>> + Clone {
    keys.iter().map(|key| (&key.expr, key.collation))
}

impl Survey {
    /// One SELECT, without its LIMIT. Keys are sought among the `columns` that are given.
    pub(in crate::plan) fn query(&mut self, query: &Query, columns: &[OutputColumn]) -> Shape {
        if !self.is_on {
            return Shape::default();
        }
        self.note_reads(query);
        let any_two = Agreement::of(&query.join, []);
        let input = any_two.order();
        let mut order = input;
        if input == RowOrder::Any {
            query.grouping.iter().for_each(|grouping| self.grouping(query, grouping));
            query.windows.iter().for_each(|window| self.window(query, window));
            if self.is_sorted_uniquely(query) {
                order = RowOrder::Fixed;
            }
        }
        if are_one_result(query, &any_two) {
            return Shape::listed(1);
        }
        let are_same = |agreement: &Agreement<'_>| {
            is_row_by_row(query) && query.columns.iter().all(|column| agreement.shares(column))
        };
        let candidates = key_candidates(query, columns);
        let are_alike = are_same(&any_two);
        Shape {
            order,
            are_alike,
            follow_first_column: candidates
                .get(..1)
                .map_or(are_alike, |first| are_same(&agreeing_in(query, first))),
            keys: keys(query, candidates),
            exits: Exits::default(),
        }
    }

    /// A compound of terms in these orders. It `compares` rows by these collations, if any operator
    /// does; `is_distinct` if the last does.
    pub(in crate::plan) fn compound(
        &mut self,
        terms: RowOrder,
        compares: Option<&[Collation]>,
        is_distinct: bool,
        sorts_by_all_columns: bool,
    ) -> Shape {
        let collations = compares.unwrap_or_default().iter().copied();
        if terms == RowOrder::Any {
            collations.clone().for_each(|collation| self.keeps_one_of_equals(collation));
        }
        let order = match is_distinct && sorts_by_all_columns {
            true => terms.min(RowOrder::Fixed),
            false => terms,
        };
        let column =
            |(position, collation)| KeyColumn { position, collation, affinity: Affinity::Blob };
        let key = is_distinct.then(|| collations.enumerate().map(column).collect());
        Shape { order, keys: Vec::from_iter(key), ..Shape::default() }
    }

    /// Completes the shape of a whole query. `before` is the count of exits before it was bound.
    pub(in crate::plan) fn cut(&mut self, shape: &mut Shape, cut: Cut, before: Exits) {
        shape.exits = Exits {
            all: self.exits.all - before.all,
            keeping_rows: self.exits.keeping_rows - before.keeping_rows,
        };
        // In another order, a row that was never reached might make the statement fail.
        let any_rows_will_do = (shape.are_alike || cut.ignores_values) && shape.exits.all == 0;
        if shape.order == RowOrder::Any && !any_rows_will_do {
            if cut.has_limit {
                self.flag(UnsafeReason::Limit);
            } else if cut.takes_one_row {
                self.flag(UnsafeReason::ScalarSubquery);
            }
        }
        if cut.takes_one_row {
            shape.order = RowOrder::AtMostOne;
        }
    }

    /// Under BINARY, only numbers can be equal and yet differ, and the run watches for those.
    fn keeps_one_of_equals(&mut self, collation: Collation) {
        match collation {
            _ if collation.is_binary() => self.suspect(UnsafeReason::EqualValues),
            _ => self.flag(UnsafeReason::EqualValues),
        }
    }

    /// Whether ORDER BY gives one order, through DISTINCT if there is one.
    fn is_sorted_uniquely(&mut self, query: &Query) -> bool {
        if let Some(collations) = &query.distinct {
            let columns = query.columns.iter().zip(collations.iter().copied());
            if !are_one_group(query, &Agreement::of(&query.join, columns)) {
                collations.iter().for_each(|&collation| self.keeps_one_of_equals(collation));
                // Any other key would come from whichever row was kept.
                if query.order.iter().any(|(_, column)| column.is_none()) {
                    return false;
                }
            }
        }
        let keys = query.order.iter().map(|(key, _)| (&key.expr, key.collation));
        !query.order.is_empty() && are_one_result(query, &Agreement::of(&query.join, keys))
    }

    fn grouping(&mut self, query: &Query, grouping: &Grouping) {
        let in_group = Agreement::of(&query.join, compared(&grouping.keys));
        if in_group.order() != RowOrder::Any {
            return;
        }
        for call in &grouping.calls {
            self.aggregate(call, query, grouping, &in_group);
        }
        let is_key = |term: &Compared<'_>| compared(&grouping.keys).any(|key| key == *term);
        let sorted_by = query.order.iter().map(|(key, _)| (&key.expr, key.collation));
        let sorted_by = sorted_by.filter(|term| !is_key(term)).map(|(expr, _)| expr);
        let others = sorted_by.chain(query.windows.iter().flat_map(Window::exprs));
        for expr in query.columns.iter().chain(&grouping.having).chain(others) {
            self.beside_aggregates(expr, grouping, &in_group);
        }
    }

    /// An expression that is evaluated for one row of each group.
    fn beside_aggregates(&mut self, expr: &Expr, grouping: &Grouping, in_group: &Agreement<'_>) {
        if in_group.shares(expr) {
            return;
        }
        if let Some(key) = grouping.keys.iter().find(|key| key.expr == *expr) {
            return self.keeps_one_of_equals(key.collation);
        }
        let Expr::Apply(operator, operands) = expr else {
            return self.flag(UnsafeReason::BareColumn);
        };
        let outer = operator.subquery().into_iter().flat_map(|subquery| &subquery.outer);
        let outer: Vec<_> = outer.copied().map(Expr::Register).collect();
        for part in operands.iter().chain(&outer) {
            self.beside_aggregates(part, grouping, in_group);
        }
    }

    fn aggregate(
        &mut self,
        call: &AggregateCall,
        query: &Query,
        grouping: &Grouping,
        in_group: &Agreement<'_>,
    ) {
        let Some((value, others)) = call.arguments.split_first() else { return };
        let is_unique_by = |more: Vec<Compared<'_>>| {
            Agreement::of(&query.join, compared(&grouping.keys).chain(more)).is_total()
        };
        let is_sorted_uniquely = || !call.distinct && is_unique_by(compared(&call.order).collect());
        match &call.function {
            Aggregate::Count | Aggregate::SubtypeOfExtreme(_) => {}
            _ if call.arguments.iter().all(|argument| in_group.shares(argument)) => {}
            Aggregate::Min | Aggregate::Max => {
                if !is_unique_by(vec![(value, call.collation)]) {
                    self.keeps_one_of_equals(call.collation);
                }
            }
            _ if is_sorted_uniquely() => {}
            Aggregate::Sum(_) if affinity_of(&query.join, value) == Affinity::Real => {
                self.flag(UnsafeReason::RealSum);
            }
            Aggregate::Sum(_) => self.suspect(UnsafeReason::RealSum),
            Aggregate::Other(_) | Aggregate::Json(..) | Aggregate::Registered(_) => {
                match &call.order[..] {
                    // Rows that tie then add equal values.
                    [key] if key.expr == *value && others.iter().all(|it| in_group.shares(it)) => {
                        self.keeps_one_of_equals(key.collation);
                        if call.distinct {
                            self.keeps_one_of_equals(call.collation);
                        }
                    }
                    _ => self.flag(UnsafeReason::AggregateOrder),
                }
            }
        }
    }

    /// Peers come in any order, which shows unless a function treats them all alike.
    fn window(&mut self, query: &Query, window: &Window) {
        let keys = window.keys().map(|key| (&key.expr, key.collation));
        if are_one_group(query, &Agreement::of(&query.join, keys)) {
            return;
        }
        for WindowCall { function, frame, .. } in &window.calls {
            let is_whole =
                frame.start == FrameBound::Unbounded && frame.end == FrameBound::Unbounded;
            match function {
                WindowFunction::Positional(function, _) if function.is_ranking() => {}
                WindowFunction::Aggregate(call) if frame.unit != FrameUnit::Rows || is_whole => {
                    match call.function {
                        Aggregate::Count => {}
                        Aggregate::Sum(_) => self.suspect(UnsafeReason::RealSum),
                        Aggregate::Min | Aggregate::Max => self.keeps_one_of_equals(call.collation),
                        _ => self.flag(UnsafeReason::AggregateOrder),
                    }
                }
                _ => self.flag(UnsafeReason::AggregateOrder),
            }
        }
    }

    fn note_reads(&mut self, query: &Query) {
        let mut read = RegisterSet::default();
        read.add_reads(query.columns.iter().chain(query.order.iter().map(|(key, _)| &key.expr)));
        if let Some(grouping) = &query.grouping {
            read.add_reads(grouping.keys.iter().map(|key| &key.expr).chain(&grouping.having));
            read.add_reads(grouping.calls.iter().flat_map(AggregateCall::exprs));
        }
        read.add_reads(query.windows.iter().flat_map(Window::exprs));
        add_conditions(&query.join, &mut read);
        query.join.for_each_source(&mut |source| {
            if let SourceKind::Function(function) = &source.kind {
                self.table_function(function);
            }
            let SourceKind::Table(source) = &source.kind else { return };
            let slots = read.within(source.registers);
            let slots = slots.fold(0, |all, register| all | slot_bit(source.slot_of(register)));
            self.reads.push(TableRead { tree: source.table.tree(), slots });
            if LOCAL_TABLES.iter().any(|name| source.table.name.eq_ignore_ascii_case(name)) {
                self.flag(UnsafeReason::Machine);
            }
        });
    }
}

fn add_conditions(join: &Join, read: &mut RegisterSet) {
    read.add_reads(&join.terms);
    join.for_each_source(&mut |source| {
        if let Joining::Left(conditions) = &source.joining {
            read.add_reads(conditions);
        }
        match &source.kind {
            SourceKind::Table(_) | SourceKind::Derived(_) => {}
            SourceKind::Function(function) => read.add_reads(function.given()),
            SourceKind::Group(inner) => read.add_reads(&inner.terms),
            SourceKind::RightJoin(both) => {
                read.add_reads(both.conditions.iter().chain(&both.left.terms));
                read.add_reads(&both.right.terms);
            }
        }
    });
}

/// Whether two rows that agree in this way are one after GROUP BY.
fn are_one_group(query: &Query, agreement: &Agreement<'_>) -> bool {
    let has_keys = |grouping: &Grouping| compared(&grouping.keys).all(|key| agreement.equates(key));
    agreement.is_total() || query.grouping.as_ref().is_some_and(has_keys)
}

/// The result of an aggregate or a window belongs to no table of the join, and so would pass for shared.
fn is_row_by_row(query: &Query) -> bool {
    query.grouping.is_none() && query.windows.is_empty()
}

/// Whether two rows that agree in this way are one after GROUP BY and DISTINCT.
fn are_one_result(query: &Query, agreement: &Agreement<'_>) -> bool {
    let has_columns = |collations: &Vec<Collation>| {
        is_row_by_row(query)
            && query.columns.iter().zip(collations.iter().copied()).all(|it| agreement.equates(it))
    };
    are_one_group(query, agreement) || query.distinct.as_ref().is_some_and(has_columns)
}

fn key_candidates(query: &Query, columns: &[OutputColumn]) -> Vec<KeyColumn> {
    let pairs = query.columns.iter().zip(columns).take(MAX_KEY_CANDIDATES).enumerate();
    let candidate = |(position, (expr, column)): (usize, (&Expr, &OutputColumn))| KeyColumn {
        position,
        collation: column.collation.unwrap_or_default(),
        affinity: affinity_of(&query.join, expr),
    };
    pairs.map(candidate).collect()
}

fn agreeing_in<'q>(query: &'q Query, columns: &[KeyColumn]) -> Agreement<'q> {
    let given = columns.iter().map(|column| (&query.columns[column.position], column.collation));
    Agreement::of(&query.join, given)
}

/// Each column that is a key by itself, and the key of several that stands furthest to the left.
fn keys(query: &Query, mut candidates: Vec<KeyColumn>) -> Vec<Vec<KeyColumn>> {
    let is_key = |columns: &[KeyColumn]| are_one_result(query, &agreeing_in(query, columns));
    if candidates.is_empty() || !is_key(&candidates) {
        return Vec::new();
    }
    let mut keys: Vec<_> = candidates.chunks(1).filter(|it| is_key(it)).map(Vec::from).collect();
    for position in (0..candidates.len()).rev() {
        let column = candidates.remove(position);
        if !is_key(&candidates) {
            candidates.insert(position, column);
        }
    }
    keys.extend((candidates.len() > 1).then_some(candidates));
    keys
}
