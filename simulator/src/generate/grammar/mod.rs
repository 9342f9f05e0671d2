//! SQL's grammar, as rules that grow [trees](super::tree). Anything nests wherever SQL lets it.
//!
//! A blind walk of the grammar would give statements that find no rows and offer a planner nothing.
//! Three things steer it:
//!
//! - **Pools.** A term is mostly one that the statement or the schema has used already, perhaps
//!   changed a little ([`scope`]), and a constant one of the run's few values ([`values`]).
//! - **Types.** An operand mostly has the [`Domain`](super::schema::Domain) that its place expects.
//! - **Biases.** Every choice has a name, and each run reweights each name's options.
//!
//! A statement may be *settled*: it then gets a total order wherever the order of rows could show.
//! That is only thrift. Whether an outcome is open is for the judge to find out.
//!
//! A statement may also be *portable*: it then stays clear of what SQLite's documentation calls
//! indeterminate and no order of rows explains, such as the affinity of a compound's column. Only
//! SQLite's own release is given any other.
//!
//! Nothing is aimed at one bug. Each of these is there because a whole kind of bug needs it:
//!
//! - In half of the runs about queries: up to three columns, two or three values, and conditions of
//!   one comparison. Most planner bugs show on so little, and the less there is, the likelier do
//!   the same few things meet.
//! - A few values for each run, with their neighbours and their spellings in other types.
//!   Conditions find rows, keys collide, and values are equal under only one collation or affinity.
//! - Queries in which every loop has an index, with their columns, groups and order taken from
//!   those. A planner skips sorts and rows only where it can prove an order.
//! - Tests that a row of NULLs passes, after an outer join; an equality beside a test that tells
//!   equal values apart. A planner may put one term for another only where nothing can tell.
//! - Writes whose WHERE reads their own table, and the column that they set. The loop must not meet
//!   its own changes.
//! - Twin indexes; several versions of one row in one INSERT; stored values that come out of a CASE
//!   or a subquery. A write carries state from one index, row or expression to the next.
//! - Children that refer to their parent's first row; keys that are used again; tables that begin
//!   with rows. Cascades, REPLACE and upserts do nothing until rows meet.
//! - Definitions with one mistake; misspelt statements; rows of over 126 columns; the last rowids.
//!   No ordinary schema leads to these branches.

mod aggregate;
mod alter;
mod call;
mod column;
mod condition;
mod cte;
mod define;
mod expr;
mod from;
mod functions;
mod index;
mod insert;
mod introspect;
mod json;
mod lookup;
mod ordering;
mod palette;
mod patterns;
mod query;
mod scope;
mod select;
mod table;
mod time;
mod trigger;
mod values;
mod variant;
mod window;
mod write;
mod written_rows;

use std::rc::Rc;

pub(super) use cte::counter;
pub(super) use palette::draw_palette;
use scope::Level;

use super::choices::Choices;
use super::profile::Profile;
use super::schema::{Column, Home, Schema, Table};
use super::tree::Name;
use crate::feature::Feature;
use crate::value::Value;

/// One way to make a `T`.
type Rule<'a, T> = fn(&mut Grammar<'a>) -> T;

/// One way to make a `T` of something.
type RuleFor<'a, Of, T> = fn(&mut Grammar<'a>, &Of) -> T;

/// One way to change something, which gives a `T`.
type Edit<'a, Of, T> = fn(&mut Grammar<'a>, &mut Of) -> T;

/// The context in which one statement is grown.
pub(super) struct Grammar<'a> {
    pub choices: &'a mut Choices,
    pub profile: &'a Profile,
    /// As the statement's connection is thought to see it. Making a statement applies its effect.
    pub schema: &'a mut Schema,
    /// The values bound so far, each with the column that it is for, if the statement takes any.
    pub params: Option<Vec<(Value, Column)>>,
    place: Place,
    /// The database of the view or trigger that is being made, whose objects alone it may name.
    home: Option<Home>,
    is_settled: bool,
    /// What is open in each form that is not portable:
    ///
    /// - A compound, a VALUES or a list of rows after IN whose arms differ in affinity: which arm's
    ///   affinity the column takes.
    /// - A subquery in FROM that gives a column of an outer query's subquery: whether it keeps its
    ///   affinity and collation.
    /// - `group_concat` and its like without ORDER BY; LIMIT on a compound without ORDER BY;
    ///   DISTINCT sorted by what it doesn't select: how a planner nests its loops, and what it
    ///   sorts.
    /// - A bare column of a group, or LIMIT without a total order, over a subquery, or a RIGHT or
    ///   FULL JOIN: which arm's rows come first, and whether those without a match come last.
    /// - A subquery in an upsert without a target, over several rows and keys: how often it is
    ///   evaluated.
    /// - A subquery that reads the table of its upsert, over several rows: whether it sees the rows
    ///   that were just written.
    /// - A VALUES of several rows, among a compound's arms or with CAST: whether it gives the
    ///   column a collation or an affinity.
    /// - The real -2^63, or text that reads as it; the bare name of a column that a RIGHT or FULL
    ///   JOIN merges from two types: nothing, but the reference has bugs there.
    /// - HAVING without GROUP BY beside a window: nothing, but the reference refuses some of those
    ///   as having no aggregate.
    /// - In an index or a generated column, JSONB made straight from the text that `json_set` or
    ///   its like returns: its bytes, which SQLite may take from a cache.
    /// - Years before 0000; `'localtime'` of an invalid time; `weekday` on a time with a zone and
    ///   no date: the result.
    /// - Joins in parentheses, or a second WITH, in a view or a trigger; `(t AS y)`: which names
    ///   stay in sight, and whether ALTER TABLE can follow them.
    /// - INDEXED BY on the right of a RIGHT or FULL JOIN; a VALUES of several rows as a row value;
    ///   `(a, b) IN ()`: whether the statement is refused.
    is_portable: bool,
    may_return: bool,
    /// The table that the statement changes.
    written: Option<Name>,
    /// That table is changing under the part that is being grown, which therefore doesn't read it.
    avoids_written: bool,
    /// How much deeper expressions may nest.
    depth: usize,
    /// How many more queries may begin.
    queries_left: usize,
    /// The queries around the part that is being grown, the innermost last.
    levels: Vec<Level>,
    ctes: Vec<Rc<Table>>,
    cost: Cost,
    /// The most that any finished part has cost.
    peak: Cost,
    alias_count: usize,
    cte_count: usize,
    /// The tables and views that the statement has named.
    named: Vec<Name>,
}

/// Where SQL will stand, which limits what it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Statement,
    View,
    Trigger,
    /// In a table's or an index's definition, where a value may depend on its row alone.
    Definition,
}

/// The loops around the part that is being grown.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    /// About how often that part is evaluated.
    passes: usize,
    loops: u32,
}

impl<'a> Grammar<'a> {
    pub fn new(choices: &'a mut Choices, profile: &'a Profile, schema: &'a mut Schema) -> Self {
        let depths = match profile.is_terse {
            true => [(5, 0), (5, 1), (0, 2)],
            false => [(5, 1), (4, 2), (usize::from(profile.is_solo), 3)],
        };
        let queries = if profile.is_solo {
            [(4, 0), (10, 1), (7, 2), (3, 3), (1, 5)]
        } else {
            [(5, 0), (5, 1), (2, 2), (0, 3), (0, 5)]
        };
        Self {
            params: None,
            place: Place::Statement,
            home: None,
            is_settled: true,
            may_return: true,
            written: None,
            avoids_written: false,
            is_portable: !profile.capabilities.plans_as_reference(),
            depth: choices.weighted(&depths),
            queries_left: choices.weighted(&queries),
            levels: Vec::new(),
            ctes: Vec::new(),
            cost: Cost { passes: 1, loops: 0 },
            peak: Cost::default(),
            alias_count: 0,
            cte_count: 0,
            named: Vec::new(),
            choices,
            profile,
            schema,
        }
    }

    pub fn portable(&mut self) -> &mut Self {
        self.is_portable = true;
        self
    }

    /// An option, as likely as its weight and the run's biases say. The first is never ruled out.
    fn pick<T: Clone>(&mut self, name: &str, options: &[(usize, T)]) -> T {
        let biases = self.profile.biases(name);
        let weight =
            |index: usize| options[index].0 * biases.of(index).max(usize::from(index == 0));
        options[self.choices.index_by(options.len(), weight)].1.clone()
    }

    /// One of some options that are as likely as each other, but for the run's biases.
    fn any<T: Clone>(&mut self, name: &str, options: &[T]) -> T {
        let biases = self.profile.biases(name);
        options[self.choices.index_by(options.len(), |index| 1 + 4 * biases.of(index))].clone()
    }

    fn rule<T>(&mut self, name: &str, rules: &[(usize, Rule<'a, T>)]) -> T {
        self.pick(name, rules)(self)
    }

    /// True about this many times in a hundred, over many runs.
    fn chance(&mut self, name: &str, percent: usize) -> bool {
        let (odds, usual) = self.profile.biases(name).odds();
        self.choices
            .weighted(&[(100usize.saturating_sub(percent) * usual, false), (percent * odds, true)])
    }

    /// Whether to use a feature here, which a usual run does this many times in a hundred.
    pub fn wants(&mut self, feature: Feature, percent: usize) -> bool {
        // A run with few statements of each kind needs them without the feature too.
        let most = if self.profile.is_solo { 90 } else { 60 };
        self.profile.has(feature) && self.choices.percent(self.share(feature, percent).min(most))
    }

    /// `text` about this many times in a hundred, or else nothing.
    fn maybe(&mut self, percent: usize, text: &'static str) -> &'static str {
        if self.chance(text, percent) { text } else { "" }
    }

    fn share(&self, feature: Feature, usual: usize) -> usize {
        self.profile.share(feature, usual)
    }

    /// The first in a [terse](Profile::is_terse) run, and else the second.
    fn terse<T>(&self, terse: T, usual: T) -> T {
        if self.profile.is_terse { terse } else { usual }
    }

    /// What `draw` gives, after a few tries at something for which `is_dull` is false.
    fn other_than<T>(
        &mut self,
        is_dull: impl Fn(&T) -> bool,
        mut draw: impl FnMut(&mut Self) -> T,
    ) -> T {
        let mut drawn = draw(self);
        for _ in 0..3 {
            if is_dull(&drawn) && self.choices.percent(90) {
                drawn = draw(self);
            }
        }
        drawn
    }

    /// A weight for what came with SQLite 3.`minor`.
    fn since(&self, minor: u32, weight: usize) -> usize {
        when(self.profile.knows(minor), weight)
    }

    /// A weight for what releases answer differently, none of them wrongly.
    fn if_current(&self, weight: usize) -> usize {
        when(self.profile.is_current(), weight)
    }

    /// A count from 1 to `most`, the lower the likelier.
    fn few(&mut self, name: &str, most: usize) -> usize {
        self.pick(name, &[(12, 1), (7, 2), (3, 3), (1, 4), (1, 5)][..most.min(5)])
    }

    fn repeat<T>(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..count).map(|_| item(self)).collect()
    }

    /// Grows a part that is one level deeper.
    fn nested<T>(&mut self, grow: impl FnOnce(&mut Self) -> T) -> T {
        self.at_depth(self.depth.saturating_sub(1), grow)
    }

    fn at_depth<T>(&mut self, depth: usize, grow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.depth, depth);
        let part = grow(self);
        self.depth = outer;
        part
    }

    /// The tables that the statement may name.
    fn tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        self.schema.tables.iter().filter(|table| self.can_name(table))
    }

    fn can_name(&self, table: &Table) -> bool {
        self.home.is_none_or(|home| home == Home::Temp || home == table.home)
    }

    pub fn any_table(&mut self) -> Rc<Table> {
        let tables = Vec::from_iter(self.tables().cloned());
        let table = self.choices.any_of(tables);
        table.unwrap_or_else(|| self.choices.one_of(&self.schema.tables))
    }
}

fn when(condition: bool, weight: usize) -> usize {
    if condition { weight } else { 0 }
}
