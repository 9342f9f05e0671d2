//! ALTER TABLE.

use std::rc::Rc;

use super::column::CONSTRAINT_NAMES;
use super::query::COLUMN_NAMES;
use super::{Grammar, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Table};
use crate::generate::tree::{Expr, Name};

const ODD_COLUMN_NAMES: &[Name] = &["\"a b\"", "\"select\"", "[x\"y]", "é"];

impl Grammar<'_> {
    pub(super) fn alter(&mut self) -> String {
        let old = self.any_table();
        let mut table = Table { is_altered: true, ..Table::clone(&old) };
        let constraints = self
            .since(53, self.share(Feature::AlterConstraint, 1 + usize::from(self.profile.is_solo)));
        let changes: [(usize, super::Edit<Table, String>); 7] = [
            (6, |it, table| {
                let name = it.free_column_name(table);
                format!("ADD{} {}", it.maybe(70, " COLUMN"), it.add_column(table, name, false))
            }),
            (5, Self::rename_column),
            (3, Self::drop_column),
            (4, |it, table| {
                let new = it.fresh_table_name();
                table.name = if it.schema.has(new) { table.name } else { new };
                format!("RENAME TO {new}")
            }),
            (constraints, |it, table| {
                let column = it.choices.one_of(&table.columns);
                let change = if column.is_required || it.choices.percent(30) {
                    "DROP NOT NULL".to_owned()
                } else {
                    format!("SET NOT NULL{}", it.conflict_clause(table))
                };
                format!("ALTER{} {} {change}", it.maybe(70, " COLUMN"), column.name)
            }),
            (when(self.profile.allows(Feature::Check), constraints), |it, table| {
                let column = it.choices.one_of(&table.columns);
                format!("ADD {}", it.check(table, column))
            }),
            (constraints, |it, _| {
                format!("DROP CONSTRAINT {}", it.choices.one_of(&CONSTRAINT_NAMES))
            }),
        ];
        let name = self.naming(&old, old.name, 0);
        let change = self.pick("ALTER TABLE", &changes)(self, &mut table);
        let new_name = std::mem::replace(&mut table.name, old.name);
        if let Some(known) = self.schema.table_mut(old.name) {
            *known = table;
        }
        self.schema.rename_table(old.name, new_name);
        format!("ALTER TABLE {name} {change}")
    }

    fn free_column_name(&mut self, table: &Table) -> Name {
        let odd = self.choices.one_of(ODD_COLUMN_NAMES);
        let plain = COLUMN_NAMES.into_iter().find(|name| !table.has_column(name));
        plain.filter(|_| !self.wants(Feature::OddName, 35)).unwrap_or(odd)
    }

    fn rename_column(&mut self, table: &mut Table) -> String {
        let (old, new) = (self.choices.one_of(&table.columns).name, self.free_column_name(table));
        if !table.has_column(new) {
            let rename = |name: &mut Name| *name = if *name == old { new } else { name };
            let terms = table
                .indexes
                .iter_mut()
                .flat_map(|it| &mut it.terms)
                .map(|it| &mut it.field.column);
            table.columns.iter_mut().chain(terms).for_each(|it| rename(&mut it.name));
            for expr in table.expressions_mut() {
                expr.visit(&mut |part| {
                    if let Expr::Column(_, name) = part {
                        rename(name);
                    }
                });
            }
            // A view that shows the column under its own name shows it under the new one.
            let shown = self
                .schema
                .views
                .iter_mut()
                .filter(|it| it.uses.contains(&table.name) && it.is_altered);
            shown
                .flat_map(|view| &mut Rc::make_mut(view).columns)
                .for_each(|it| rename(&mut it.name));
        }
        format!("RENAME{} {old} TO {new}", self.maybe(70, " COLUMN"))
    }

    fn drop_column(&mut self, table: &mut Table) -> String {
        let expressions = Vec::from_iter(table.expressions_mut().map(|it| it.clone()));
        let is_named = |column: &Column| {
            expressions.iter().any(|it| {
                it.has(|part| matches!(part, Expr::Column(_, name) if *name == column.name))
            })
        };
        let is_used = self.schema.is_used(table.name) || self.schema.has_triggers(table.name);
        let free =
            Vec::from_iter(table.columns.iter().copied().filter(|it| !it.is_key && !is_named(it)));
        let column = self.choices.any_of(free).filter(|_| self.choices.percent(85));
        let leaves_one =
            |gone: &Column| table.columns.iter().any(|it| !it.is_generated && it.name != gone.name);
        // If a view or a trigger names the column, it stays. Either way it is best not named again.
        if let Some(column) =
            column.filter(|it| leaves_one(it) && (!is_used || self.choices.percent(50)))
        {
            table.columns.retain(|it| it.is_key || it.name != column.name);
        }
        let name = column.unwrap_or_else(|| self.choices.one_of(&table.columns)).name;
        format!("DROP{} {name}", self.maybe(70, " COLUMN"))
    }
}
