//! CREATE TRIGGER.

use std::rc::Rc;

use super::query::{Shape, Usage};
use super::scope::{Level, Relation};
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Event, Home, Key, Table, Trigger};
use crate::generate::tree::{Clause, Expr, List, Name, Select};

pub(super) const TRIGGER_NAMES: &[Name] = &["g0", "g1", "g2", "g3"];

impl Grammar<'_> {
    pub(super) fn trigger_names(&self) -> &'static [Name] {
        if self.profile.may_recurse() { &TRIGGER_NAMES[..1] } else { TRIGGER_NAMES }
    }

    pub fn create_trigger(&mut self) -> String {
        let may_recurse = self.profile.may_recurse();
        let name = self.fresh(self.trigger_names());
        let view = self.choices.any_of(self.schema.views.iter().cloned());
        let view =
            view.filter(|_| self.choices.percent(40) && self.profile.allows(Feature::InsteadOf));
        let timings = [(6, " AFTER"), (4, " BEFORE"), (1, "")];
        let timing =
            if view.is_some() { " INSTEAD OF" } else { self.pick("time of a trigger", &timings) };
        let table = view.unwrap_or_else(|| self.any_table());
        let event =
            self.pick("event", &[(3, Event::Insert), (3, Event::Update), (2, Event::Delete)]);
        let is_early = matches!(timing, " BEFORE" | "");
        let home = if table.home == Home::Main && self.wants(Feature::Temp, 12) {
            Home::Temp
        } else {
            table.home
        };
        (self.place, self.home) = (Place::Trigger, Some(home));
        self.is_settled = !self.choices.percent(self.profile.open_write_percent);
        self.queries_left = self.queries_left.min(2);
        self.add_loop(8, 1);
        // What becomes of a row that its own BEFORE trigger changes is left open. And a cascade
        // would fire the trigger again for each row that it adds, without end.
        let may_be_own =
            (!is_early || !self.is_settled) && (!table.refers_to_itself || event == Event::Insert);
        let (condition, body) = self.within(self.trigger_rows(&table, event, is_early), |it| {
            let condition = it.chance("WHEN", 35).then(|| it.condition());
            let count = it.choices.weighted(&[
                (6, 1),
                (when(!may_recurse, 2), 2),
                (when(!may_recurse, 1), 3),
            ]);
            (
                condition,
                it.repeat(count, |it| it.trigger_step(&table, may_be_own, may_recurse) + "; "),
            )
        });
        let named = std::mem::take(&mut self.named);
        if let Some(owner) = self.schema.table_mut(table.name) {
            owner.uses.extend(named);
        }
        if !self.schema.has(name) {
            let loops = self.peak.loops.saturating_sub(1);
            self.schema.triggers.push(Trigger { name, table: table.name, event, loops });
        }
        let columns = self.choices.some_of(table.columns.iter().map(|it| it.name), 2);
        let event = match event {
            Event::Insert => "INSERT".to_owned(),
            Event::Update if self.choices.percent(35) => {
                format!("UPDATE OF {}", List(&columns[self.choices.below(columns.len())..]))
            }
            Event::Update => "UPDATE".to_owned(),
            Event::Delete => "DELETE".to_owned(),
        };
        let (head, each) = (self.creating("TRIGGER", home, name), self.maybe(10, " FOR EACH ROW"));
        let condition = Clause(" WHEN ", condition.as_slice());
        // SQLite may move a trigger on a bare name to a TEMP table that is given that name later.
        let may_move = home != table.home && self.profile.has(Feature::Alter);
        let schema = if may_move { "main." } else { "" };
        format!(
            "{head}{timing} {event} ON {schema}{}{each}{condition} BEGIN {}END",
            table.name,
            body.concat()
        )
    }

    fn trigger_rows(&self, table: &Rc<Table>, event: Event, is_early: bool) -> Level {
        let mut row = Table::clone(table);
        // Before an insert, a key that is yet to be made has no defined value.
        if is_early && event == Event::Insert && self.is_settled {
            row.columns.retain(|it| !it.is_key && !it.is_generated || table.key == Key::Declared);
            row = Table::new(
                table.name,
                if row.columns.is_empty() { table.columns.clone() } else { row.columns },
                Key::None,
            );
        }
        let aliases: &[Name] = match event {
            Event::Insert => &["new"],
            Event::Update => &["old", "new"],
            Event::Delete => &["old"],
        };
        let table = Rc::new(row);
        let relations = aliases.iter().map(|&alias| Relation { alias, table: table.clone() });
        Level { relations: relations.collect(), ..Level::default() }
    }

    fn trigger_step(&mut self, own: &Table, may_be_own: bool, may_recurse: bool) -> String {
        let targets = Vec::from_iter(
            self.tables()
                .filter(|it| !own.is_swept && (may_be_own || it.name != own.name))
                .cloned(),
        );
        match (self.choices.any_of(targets), self.choices.below(20)) {
            (Some(_), 0) => {
                self.subquery(Shape { usage: Usage::Existence, width: None }).0.to_string()
            }
            (Some(_), 1) if may_be_own && !may_recurse => self.write_to_any().to_string(),
            (Some(table), 2..16) if may_recurse => self.write_to_one(&table).to_string(),
            (Some(table), 2..16) => self.write_to(&table).to_string(),
            _ => self.raise(),
        }
    }

    fn raise(&mut self) -> String {
        let message = if self.profile.knows(47) && self.choices.percent(20) {
            self.expr()
        } else {
            Expr::text("no")
        };
        let action =
            self.choices.weighted(&[(3, "IGNORE"), (3, "ABORT"), (2, "FAIL"), (1, "ROLLBACK")]);
        let arguments =
            [Expr::word(action)].into_iter().chain((action != "IGNORE").then_some(message));
        let is_hit = match self.choices.percent(50) {
            true => self.condition(),
            false => self.field().expr.with("%", Expr::integer(4)).with("=", self.count(0, 3)),
        };
        Select::of(vec![Expr::call("RAISE", Vec::from_iter(arguments))], None, Some(is_hit))
            .to_string()
    }
}
