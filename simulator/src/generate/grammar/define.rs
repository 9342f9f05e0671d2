//! Which change of the schema comes next, and the small ones: views, DROP and REINDEX.

use std::rc::Rc;

use super::query::{Shape, Usage};
use super::table::MOST_TABLES;
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Home, Table};
use crate::generate::tree::{Group, Name};

pub(super) const VIEW_NAMES: &[Name] = &["v0", "v1", "v2"];

impl Grammar<'_> {
    pub fn define(&mut self) -> String {
        let has_room = self.schema.tables.len() < MOST_TABLES;
        // Once its names are used up, a kind of object is only tried now and then.
        let while_free = |pool: &[Name], weight: usize| {
            if pool.iter().all(|name| self.schema.has(name)) { weight.min(1) } else { weight }
        };
        self.rule(
            "definition",
            &[
                (1 + self.share(Feature::Index, 6), Self::create_index),
                (when(has_room, 5), Self::create_table),
                (when(has_room, self.share(Feature::CreateAs, 2)), Self::create_table_as),
                (while_free(VIEW_NAMES, self.share(Feature::View, 3)), Self::create_view),
                (
                    while_free(self.trigger_names(), self.share(Feature::Trigger, 4)),
                    Self::create_trigger,
                ),
                (self.share(Feature::Alter, 8), Self::alter),
                (
                    usize::from(self.profile.allows(Feature::Drop)) + self.share(Feature::Drop, 6),
                    Self::drop_object,
                ),
            ],
        )
    }

    /// A name from the pool: nearly always a free one, so that a name is reused as soon as it is given up.
    pub(super) fn fresh(&mut self, pool: &[Name]) -> Name {
        let free = pool.iter().copied().find(|name| !self.schema.has(name));
        let is_free = self.schema.tables.is_empty() || self.choices.percent(96);
        free.filter(|_| is_free).unwrap_or_else(|| self.choices.one_of(pool))
    }

    /// The database for a new table or view. The first table is in the main one.
    pub(super) fn new_home(&mut self) -> Home {
        let temp = when(!self.schema.tables.is_empty(), self.share(Feature::Temp, 4));
        let attached = when(self.schema.has_attached && !self.schema.tables.is_empty(), 6);
        self.choices.weighted(&[(12, Home::Main), (temp, Home::Temp), (attached, Home::Attached)])
    }

    /// The words that begin a CREATE, up to the new name.
    pub(super) fn creating(&mut self, kind: &str, home: Home, name: Name) -> String {
        let guard = self.maybe(6, "IF NOT EXISTS ");
        match home {
            Home::Main => format!("CREATE {kind} {guard}{name}"),
            Home::Temp if self.choices.percent(80) => format!("CREATE TEMP {kind} {guard}{name}"),
            _ => format!("CREATE {kind} {guard}{}.{name}", home.name()),
        }
    }

    pub fn create_view(&mut self) -> String {
        let (name, home) = (self.fresh(VIEW_NAMES), self.new_home());
        (self.place, self.home) = (Place::View, Some(home));
        self.is_settled = !self.choices.percent(self.profile.open_percent / 2);
        self.is_portable |= self.choices.percent(25);
        let (query, mut view) = self.inner_query(Shape { usage: Usage::Table, width: None });
        let columns = self.renamed_columns(&query, &mut view, false);
        let view = Table {
            name,
            home,
            rows: self.cost.passes,
            loops: self.cost.loops.max(self.peak.loops),
            is_open: !self.is_settled,
            is_particular: !self.is_portable,
            is_altered: query.first.width().is_none(),
            uses: std::mem::take(&mut self.named),
            ..view
        };
        if !self.schema.has(name) {
            self.schema.views.push(Rc::new(view));
        }
        format!("{}{} AS {query}", self.creating("VIEW", home, name), Group(&columns))
    }

    fn drop_object(&mut self) -> String {
        let (schema, breaks_others) =
            (&*self.schema, self.choices.percent(if self.profile.is_solo { 5 } else { 25 }));
        let may_go = |table: &&Rc<Table>| breaks_others || !schema.is_used(table.name);
        let is_spare = |table: &&Rc<Table>| {
            schema.tables.iter().any(|it| it.home == Home::Main && it.name != table.name)
        };
        let objects =
            (schema.tables.iter().filter(may_go).filter(is_spare).map(|it| ("TABLE", it.name)))
                .chain(schema.views.iter().filter(may_go).map(|view| ("VIEW", view.name)))
                .chain(schema.index_names().map(|name| ("INDEX", name)))
                .chain(schema.triggers.iter().map(|trigger| ("TRIGGER", trigger.name)));
        let Some((kind, name)) = self.choices.any_of(objects).filter(|_| self.choices.percent(90))
        else {
            return self.reindex();
        };
        self.schema.remove(name);
        format!("DROP {kind} {}{name}", self.maybe(15, "IF EXISTS "))
    }

    fn reindex(&mut self) -> String {
        let (table, index) =
            (self.any_table().name, self.choices.any_of(self.schema.index_names()));
        let expressions = self.since(53, self.share(Feature::AlterConstraint, 1));
        let scopes = [
            (6, table),
            (1, index.unwrap_or("")),
            (1, ""),
            (1, "NOCASE"),
            (expressions, "EXPRESSIONS"),
        ];
        format!("REINDEX {}", self.choices.weighted(&scopes)).trim_end().to_owned()
    }
}
