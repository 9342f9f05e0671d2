//! The uses of names in a FROM clause, and the sources that it offers.

use super::checks::has;
use super::query::result_names;
use super::scope::{Scope, Source};
use super::{Finder, Use};
use crate::catalog::{Relation, View, is_table_function};
use crate::plan::Binder;
use crate::sql::ast::{FromTerm, IndexHint, JoinKind, QualifiedName, ResultColumn, TableSource};
use crate::{Error, Result};

impl Finder<'_> {
    pub(super) fn join_conditions(&mut self, from: &[FromTerm]) -> Result<()> {
        from.iter().try_for_each(|term| {
            match &term.source {
                TableSource::Join(terms) if term.alias.is_none() => self.join_conditions(terms)?,
                TableSource::Function { arguments, .. } => self.expressions(arguments)?,
                _ => {}
            }
            self.expressions(&term.on)
        })
    }

    pub(super) fn sources(&mut self, from: &[FromTerm]) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        let has_right_join =
            from.iter().any(|term| matches!(term.join, JoinKind::Right | JoinKind::Full));
        for term in from {
            let mut right = self.term_sources(term)?;
            self.merge_columns(term, &sources, &mut right, has_right_join)?;
            sources.append(&mut right);
        }
        Ok(sources)
    }

    fn term_sources(&mut self, term: &FromTerm) -> Result<Vec<Source>> {
        let source = match &term.source {
            TableSource::Table { name, hint } => self.named_source(name, hint)?,
            TableSource::Function { name, .. } => {
                if let Some(Relation::Table(table)) = self.catalog.find_relation(name)
                    && !table.is_virtual()
                {
                    return Err(Error::sql(format!("'{}' is not a function", name.name)));
                }
                Source::of_function(&name.name)
            }
            TableSource::Subquery(select) => {
                Source { columns: self.select(select)?, ..Source::default() }
            }
            TableSource::Join(terms) => {
                let sources = self.sources(terms)?;
                if term.alias.is_none() {
                    return Ok(sources);
                }
                let columns = result_names(&ResultColumn::All, &sources)?;
                self.within(Scope::of(sources), |finder| finder.join_conditions(terms))?;
                Source { columns, ..Source::default() }
            }
        };
        self.object.has_opaque_source |= source.is_opaque;
        Ok(vec![source.with_alias(term.alias.as_ref())])
    }

    /// Applies USING or NATURAL.
    fn merge_columns(
        &mut self,
        term: &FromTerm,
        left: &[Source],
        right: &mut [Source],
        has_right_join: bool,
    ) -> Result<()> {
        let owner = |sources: &[Source], column: &str| {
            sources.iter().position(|source| has(&source.columns, column))
        };
        let mut columns: Vec<String> =
            term.using.iter().map(|name| name.text.to_string()).collect();
        if term.natural {
            if term.on.is_some() || !columns.is_empty() {
                return Err(Error::sql("a NATURAL join may not have an ON or USING clause"));
            }
            let candidates = right.iter().flat_map(|source| &source.columns);
            columns.extend(candidates.filter(|column| owner(left, column).is_some()).cloned());
        }
        for column in columns {
            let Some((earlier, later)) = owner(left, &column).zip(owner(right, &column)) else {
                if left.iter().chain(&*right).any(|it| it.is_opaque || has(&it.hidden, &column)) {
                    continue;
                }
                return Err(Error::sql(format!(
                    "cannot join using column {column} - column not present in both tables"
                )));
            };
            let is_apart = |it: &Source| has(&it.columns, &column) && !has(&it.merged, &column);
            if has_right_join && left[earlier + 1..].iter().any(is_apart) {
                return Err(Error::sql(format!("ambiguous reference to {column} in USING()")));
            }
            for table in left[earlier].table.iter().chain(&right[later].table).cloned() {
                self.object.found.push(Use::Joined {
                    table,
                    column: column.clone(),
                    natural: term.natural,
                });
            }
            right[later].merged.push(column);
        }
        Ok(())
    }

    fn named_source(&mut self, name: &QualifiedName, hint: &IndexHint) -> Result<Source> {
        let bare = &name.name;
        let mut levels = self.object.common_tables.iter().enumerate().rev();
        let common = levels.find_map(|(level, tables)| {
            Some((level, tables.iter().position(|(table, _)| table.name.is(&bare.text))?))
        });
        if let Some((level, position)) = common.filter(|_| name.schema.is_none()) {
            let columns = self.common_table(level, position)?;
            return Ok(Source { name: bare.text.to_string(), columns, ..Source::default() });
        }
        if self.catalog.find_relation(name).is_none() && is_table_function(&bare.text) {
            return Ok(Source::of_function(bare));
        }
        let source = self.stored_source(name)?;
        if let IndexHint::IndexedBy(index) = hint
            && let Some(relation) = self.catalog.find_relation(name)
            && !self
                .catalog
                .schema(relation.database())
                .index(&index.text)
                .is_some_and(|index| bare.is(&index.table))
        {
            return Err(Error::sql(format!("no such index: {index}")));
        }
        Ok(source)
    }

    /// A table or view of the schema.
    pub(super) fn stored_source(&mut self, name: &QualifiedName) -> Result<Source> {
        let relation =
            self.catalog.find_relation(name).ok_or_else(|| self.catalog.missing(name))?;
        let database = self.catalog.name(relation.database()).to_owned();
        let source = Source { name: name.name.text.to_string(), database, ..Source::default() };
        Ok(match relation {
            Relation::View(view) => Source { columns: self.view_columns(view)?, ..source },
            Relation::Table(table) => {
                let is_altered = table.database == self.altered;
                self.object.found.extend(is_altered.then(|| Use::Table(name.name.clone())));
                Source {
                    table: is_altered.then(|| table.name.clone()),
                    columns: table.columns.iter().map(|column| column.name.to_string()).collect(),
                    is_opaque: table.is_virtual(),
                    has_rowid: !table.without_rowid,
                    ..source
                }
            }
        })
    }

    fn view_columns(&mut self, view: &View) -> Result<Vec<String>> {
        let key = (view.database.0, view.name.clone());
        if let Some(known) = self.views.get(&key) {
            let circular = || Error::sql(format!("view {} is circularly defined", view.name));
            return known.clone().ok_or_else(circular);
        }
        self.views.insert(key.clone(), None);
        let user = std::mem::take(&mut self.object);
        let outside = self.catalog;
        self.catalog = outside.seen_from(view.database);
        let columns = self.select(&view.select);
        (self.object, self.catalog) = (user, outside);
        self.views.remove(&key);
        let columns = if view.columns.is_empty() {
            columns?
        } else {
            columns.map(|_| view.columns.clone())?
        };
        // A view that something else uses must compile, as far as the engine can tell.
        if let Err(error) = Binder::new(self.environment).view_columns(view)
            && !error.is_unsupported()
            // SQLite counts a view's columns only when it runs.
            && !error.message().starts_with("expected ")
        {
            return Err(error);
        }
        self.views.insert(key, Some(columns.clone()));
        Ok(columns)
    }
}
