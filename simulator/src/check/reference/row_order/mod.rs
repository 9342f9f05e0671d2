//! Makes the reference meet rows in a given order, to learn whether a statement's outcome depends on it.
//!
//! `UPDATE t SET u = u - 1` passes if it meets the rows in rising order of `u`, and breaks UNIQUE
//! otherwise. SQL allows both. So it is with the row that a LIMIT keeps, and with which of two equal
//! values a DISTINCT, a GROUP BY or an EXCEPT keeps.
//!
//! To order the rows that a statement reads, each of its tables is hidden behind a [stand-in](stand_in)
//! of the same name. That takes the indexes away too, and reaches into any subquery.
//!
//! Between them, the orders put each of a table's first ten rows first, nest its joins' loops in
//! other ways, shuffle the rows that reach each window and those of a table-valued function in a
//! join, and move the rows of the compounds and groups that it reads as tables. Two are without
//! optimisations. None changes which arm of a compound comes first, so of two equal values in
//! different arms, a target must keep the one that SQLite keeps.

mod generated;
mod json;
mod side;
mod stand_in;
mod subqueries;
mod update;
mod windows;

use super::{Answer, Footprint, Reference};
use crate::content::Object;
use crate::diagnosis::Diagnosis;
use crate::history::Sql;
use crate::sql::{Kind, is_ordered, quote_name, tokens};
use crate::value::{Rows, Value};
use subqueries::{
    is_sorted_union_all, sorted_query, sorted_view, sorted_within, sorted_write,
    with_joined_functions_sorted,
};
use update::update_each_row;

const SHUFFLES: u8 = 10;

const NESTINGS: u8 = 4;

/// The optimisation that merges a subquery into the query around it.
const FLATTENING: u64 = 1;

/// A row's place among those that a query meets.
const PLACE: &str = "row_number() OVER ()";

/// One of the orders in which an engine may meet a statement's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Order {
    /// By the reference's own plan.
    Natural,
    /// By that plan, with its scans run backwards.
    Reversed,
    /// By rising rowid, with no index and no optimisation.
    Rising,
    Falling,
    /// Likewise with no optimisation, some of which choose rows whatever their order.
    PlainFalling,
    /// By rising rowid, and rows that an ORDER BY finds equal stay in that order.
    Stored,
    /// Likewise, and the number decides how loops are nested.
    Nested(u8),
    /// Every other row first. Where the first and the last rows agree, those between may not.
    EvenFirst,
    OddFirst,
    /// The row at this place first, and the others mixed. The number also decides how loops are nested.
    Shuffled(u8),
}

impl Order {
    /// Between them, these put every pair of rows in both orders.
    pub const MAIN: [Self; 4] = [Self::Natural, Self::Reversed, Self::Rising, Self::Falling];

    pub fn others() -> impl Iterator<Item = Self> {
        use Order::{
            EvenFirst, Falling, Nested, OddFirst, PlainFalling, Reversed, Rising, Shuffled, Stored,
        };
        let regular = [Reversed, Rising, Falling, EvenFirst, OddFirst, PlainFalling, Stored];
        regular.into_iter().chain((1..=SHUFFLES).map(Shuffled)).chain((1..=NESTINGS).map(Nested))
    }

    fn is_backwards(self) -> bool {
        matches!(self, Self::Reversed | Self::Falling | Self::PlainFalling | Self::OddFirst)
            || self.salt() % 2 == 1
    }

    /// Sorting by the columns finds the two ends of a run of ties, and a LIMIT may keep any mix of it.
    fn breaks_ties(self) -> bool {
        !matches!(self, Self::Stored | Self::Nested(_)) && self.salt() <= SHUFFLES / 2
    }

    /// The same order twice over may be none at all.
    fn of_subqueries(self) -> Self {
        if let Self::Shuffled(salt) = self { Self::Shuffled(salt / 2 + 1) } else { self }
    }

    /// The SQL in a form that means the same, and keeps the reference from its own ways.
    fn freed(self, sql: &str) -> String {
        let sql = json::without_shortcuts(sql);
        if matches!(self, Self::Natural | Self::Reversed) {
            return sql;
        }
        let sql = windows::with_sums_made_anew(&windows::with_constant_groups_spelled(&sql));
        match self {
            Self::Stored | Self::Nested(_) => windows::with_windows_between(&sql, "NULL"),
            Self::Shuffled(_) => windows::with_windows_between(&sql, "random()"),
            _ => sql,
        }
    }

    fn salt(self) -> u8 {
        if let Self::Shuffled(salt) = self { salt } else { 0 }
    }

    fn nesting(self) -> u8 {
        if let Self::Nested(salt) = self { salt } else { self.salt() }
    }

    /// The terms that sort rows in this order, given their places in rising order.
    fn terms(self, place: &str) -> Option<String> {
        Some(match self {
            Self::Natural | Self::Reversed => return None,
            Self::Rising | Self::Stored | Self::Nested(_) => place.to_owned(),
            Self::Falling | Self::PlainFalling => format!("{place} DESC"),
            Self::EvenFirst => format!("{place} % 2, {place}"),
            Self::Shuffled(salt) => format!(
                "{place} <> {salt} % count(*) OVER () + 1, ({place} + {salt}) * ({place} + 7) * 7919 * {salt} % 1009"
            ),
            Self::OddFirst => format!("{place} % 2 DESC, {place}"),
        })
    }
}

impl Reference {
    /// Runs a statement with its rows in the given order. Gives its answer and its change count.
    pub fn answer_in(&self, order: Order, sql: &Sql) -> (Answer, u64) {
        let outcome = self.try_order(order, sql);
        match outcome.0.error.as_ref().map(Diagnosis::of) {
            // Its planner fails on some indexes, and this order does without them.
            Some(Diagnosis::PlannerFailure) => self.try_order(Order::Rising, sql),
            _ => outcome,
        }
    }

    /// Whether a query gives other rows as it meets them in other orders. Only answers that have
    /// the same indexes and optimisations are compared, so a bug of the planner doesn't pass for this.
    pub fn depends_on_order(&self, sql: &Sql) -> bool {
        let rows = |order: &Order| {
            let Answer { result: Rows { mut rows, .. }, error, .. } = self.try_order(*order, sql).0;
            rows.sort_unstable();
            (rows, error)
        };
        let alike: [&[Order]; 3] = [
            &[Order::Natural, Order::Reversed],
            &[Order::Falling, Order::EvenFirst, Order::OddFirst],
            &[Order::Rising, Order::PlainFalling],
        ];
        let differ = |orders: &[Order]| {
            Vec::from_iter(orders.iter().map(rows)).windows(2).any(|it| it[0] != it[1])
        };
        // Some optimisations keep a scan from being reversed.
        alike.into_iter().any(differ) || self.unoptimised(|| differ(alike[0]))
    }

    fn try_order(&self, order: Order, sql: &Sql) -> (Answer, u64) {
        let run = |text: &str| match sql.kind {
            Kind::Write => self.answer_with_reals(text, &sql.params),
            _ => self.answer(text, &sql.params),
        };
        // A stand-in has no index, and would hide that the statement names one that is missing.
        let lacks_name =
            || self.refusal(&sql.text).is_some_and(|it| Diagnosis::of(&it).is_about_schema());
        if order == Order::Natural || !may_choose_order(sql) || lacks_name() {
            return (run(&sql.text), self.connection().changes());
        }
        let backwards = order.is_backwards();
        if order != Order::Stored
            && let Some(outcome) = update_each_row(self, sql, backwards)
        {
            return outcome;
        }
        let untied = (order.breaks_ties() && is_ordered(&sql.text))
            .then(|| with_ties_broken(self, &sql.text, backwards));
        let text = untied.flatten().unwrap_or_else(|| sql.text.to_string());
        // CREATE TABLE AS would name its columns after the changed text.
        let freed =
            if sql.kind == Kind::Define { Order::Falling.freed(&text) } else { order.freed(&text) };
        let text = if freed != text && self.refusal(&freed).is_none() { freed } else { text };
        // Read as a table, a compound has only its first arm's collations to be sorted by.
        let stays_whole = order.salt() == 0 && is_sorted_union_all(&text);
        let sort = match sql.kind {
            Kind::Query if !stays_whole => sorted_query,
            Kind::Write => sorted_write,
            _ => sorted_within,
        };
        let sorted = order.of_subqueries().terms(PLACE).map(|terms| sort(&text, &terms));
        let text = sorted.filter(|it| self.refusal(it).is_none()).unwrap_or(text);
        let terms = order.terms(PLACE).filter(|_| order.salt() > 0 && sql.kind != Kind::Define);
        let sorted = terms.map(|terms| with_joined_functions_sorted(&text, &terms));
        let text = sorted.filter(|it| *it != text && self.refusal(it).is_none()).unwrap_or(text);
        let text = self.with_side_tables_sorted(order, sql, &text).unwrap_or(text);
        let plain = without_placing(&text);
        let mut undoing = self.hide_tables(order, &plain);
        let text = if undoing.is_empty() { text } else { plain };
        let was_reversed = self.must("PRAGMA reverse_unordered_selects").concat().remove(0);
        let reverses = match order {
            Order::Reversed => was_reversed == Value::Integer(0),
            // A reversed scan of a sorted subquery would undo the sort.
            _ => backwards && undoing.is_empty(),
        };
        self.must(&format!("PRAGMA reverse_unordered_selects = {}", u8::from(reverses)));
        if order == Order::Stored && sql.kind == Kind::Write {
            undoing.append(&mut self.read_generated_columns());
        }
        let mut answer = match order {
            Order::Rising | Order::PlainFalling => {
                self.unoptimised(|| self.without_automatic_index(|| run(&text)))
            }
            Order::Shuffled(_) if self.may_have_inner_limit(&text) => {
                self.without(FLATTENING, || run(&text))
            }
            _ => run(&text),
        };
        let changes = self.connection().changes();
        self.must(&format!("PRAGMA reverse_unordered_selects = {was_reversed}"));
        // A column may be named after the text that was changed. The planner may fail on real indexes.
        let names = |sql: &str| self.connection().prepare(sql).map(|it| it.column_names());
        // A name keeps the comments in its expression, so the words can be put back.
        let (open, close) = ("/*\u{1}", "\u{1}*/");
        let restored = |name: &String| name.replace(open, "").replace(close, "");
        let unplaced = names(&with_placing_as(&sql.text, |words| format!("{open}{words}{close}")));
        let unplaced = unplaced.map(|names| names.iter().map(restored).collect());
        undoing.iter().for_each(|it| _ = self.aside(it));
        if let (Ok(names), None) = (
            names(&sql.text).or_else(|_| self.unoptimised(|| names(&sql.text))).or(unplaced),
            &answer.error,
        ) {
            answer.result.columns = names;
        }
        (answer, changes)
    }

    /// Flattening would let the ORDER BY around such a subquery choose its rows.
    fn may_have_inner_limit(&self, sql: &str) -> bool {
        tokens(sql).any(|it| it.depth > 0 && it.is("LIMIT"))
            || !self.objects("1", "type = 'view' AND sql LIKE '%LIMIT%'").is_empty()
    }

    /// Hides the tables that a statement only reads. Gives the statements that undo that.
    fn hide_tables(&self, order: Order, sql: &str) -> Vec<String> {
        let Some(terms) = order.terms(PLACE) else { return Vec::new() };
        let Footprint { reads, writes, .. } = self.footprint(sql);
        let objects = "SELECT name, rootpage, sql FROM main.sqlite_schema \
            WHERE (type = 'view' OR type = 'table' AND rootpage > 0) AND name NOT LIKE 'sqlite%'";
        let objects = if reads.is_empty() { Vec::new() } else { self.must(objects) };
        let mut undoing = Vec::new();
        for object in &objects {
            let (name, sql) = (object[0].as_str().unwrap_or_default(), object[2].as_str());
            let table = Object { kind: "table", name, table: name, sql: sql.unwrap_or_default() };
            let key = name.to_ascii_lowercase();
            // A view in the file reads the file's own tables, so it needs a TEMP copy.
            let (kind, creation) = match table.sql.strip_prefix("CREATE VIEW") {
                _ if writes.contains(&key) => continue,
                Some(view) => {
                    let view = without_placing(&sorted_view(
                        &order.freed(view),
                        &order.of_subqueries().terms(PLACE).unwrap_or_default(),
                    ));
                    ("VIEW", Some(format!("CREATE TEMP VIEW {view}")))
                }
                None if !reads.contains_key(&key) => continue,
                None => ("TABLE", self.stand_in(&table, &terms, order.nesting())),
            };
            if creation.is_some_and(|it| self.aside(&it)) {
                undoing.push(format!("DROP {kind} IF EXISTS temp.{}", quote_name(name)));
            }
        }
        if !undoing.is_empty() && self.refusal(sql).is_some() {
            undoing.drain(..).for_each(|it| _ = self.aside(&it));
        }
        undoing
    }

    /// Such an index would sort the rows, whatever order they came in.
    fn without_automatic_index<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.must("PRAGMA automatic_index").concat().remove(0);
        self.must("PRAGMA automatic_index = 0");
        let result = work();
        self.must(&format!("PRAGMA automatic_index = {before}"));
        result
    }

    /// Runs a statement whose commit is none of the replay's. Returns whether it succeeded.
    fn aside(&self, sql: &str) -> bool {
        let committed = self.hooks.committed.get();
        let has_succeeded = self.ask(sql, &[]).is_ok();
        self.hooks.committed.set(committed);
        has_succeeded
    }
}

/// The SQL without the words that name a table's database or its index, which a stand-in has neither of.
pub(super) fn without_placing(sql: &str) -> String {
    with_placing_as(sql, |_| String::new())
}

fn with_placing_as(sql: &str, replacement: impl Fn(&str) -> String) -> String {
    let (words, mut text) = (Vec::from_iter(tokens(sql)), sql.to_owned());
    for place in (0..words.len()).rev() {
        let count = match &words[place..] {
            [indexed, by, _, ..] if indexed.is("INDEXED") && by.is("BY") => 3,
            [not, indexed, ..] if not.is("NOT") && indexed.is("INDEXED") => 2,
            [main, dot, ..] if main.is("main") && dot.is(".") => 2,
            _ => continue,
        };
        let span = words[place].start..words[place + count - 1].span().end;
        text.replace_range(span.clone(), &replacement(&sql[span]));
    }
    text
}

/// Other schema changes than CREATE TABLE AS scan with SQL of their own, in an order of their own.
/// But dropping a table deletes its rows, with all that follows from that.
fn may_choose_order(sql: &Sql) -> bool {
    let mut words = tokens(&sql.text);
    match sql.kind {
        Kind::Query | Kind::Write => true,
        Kind::Define if sql.begins_with("DROP") => words.take(2).any(|it| it.is("TABLE")),
        Kind::Define => {
            words.by_ref().take(3).any(|it| it.is("TABLE")) && words.any(|it| it.is("SELECT"))
        }
        _ => false,
    }
}

/// The query with its columns added to its ORDER BY, which settles the ties that SQL leaves open.
fn with_ties_broken(reference: &Reference, sql: &str, falling: bool) -> Option<String> {
    let column_count = reference.connection().prepare(sql).ok()?.column_names().len();
    let clause = tokens(sql).skip_while(|word| word.depth > 0 || !word.is("ORDER"));
    let end = clause
        .take_while(|word| word.depth > 0 || !word.is("LIMIT") && word.text != ";")
        .last()?
        .span()
        .end;
    let order = if falling { "DESC" } else { "ASC" };
    let terms = (1..=column_count).map(|column| format!(", {column} COLLATE BINARY {order}"));
    Some(format!("{}{}{}", &sql[..end], String::from_iter(terms), &sql[end..]))
}
