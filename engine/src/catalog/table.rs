//! From the definition in CREATE TABLE to a [`Table`].

use std::sync::Arc;

use super::default::{is_constant, literal_value};
use super::index::{automatic_index_name, no_such_collation};
use super::{
    Check, Column, ForeignKey, Generated, Index, IndexColumn, IndexOrigin, Schema, StrictType,
    Table,
};
use crate::limits::MAX_COLUMNS;
use crate::sql::ast::{
    ColumnConstraint, ColumnConstraintKind, ColumnDefinition, Conflict, ExprKind, Name,
    OrderingTerm, Quote, References, TableConstraint, TableConstraintKind, TableDefinition,
    WrittenExpr,
};
use crate::storage::PageNumber;
use crate::value::{Affinity, Collation};
use crate::{Error, Result, Value};

impl Table {
    /// A table without columns or a tree.
    pub(super) fn named(name: &str, schema: &Schema) -> Self {
        Self {
            database: schema.database,
            name: name.to_owned(),
            root: PageNumber(0),
            entry: 0,
            columns: Vec::new(),
            rowid_alias: None,
            rowid_conflict: None,
            autoincrement: false,
            without_rowid: false,
            strict: false,
            checks: Vec::new(),
            foreign_keys: Vec::new(),
            indexes: Vec::new(),
            triggers: Vec::new(),
            unusable_indexes: Vec::new(),
            unsupported: None,
            row_count: None,
        }
    }

    /// Checks a definition by SQLite's rules, all but the names in its CHECKs. The table and its
    /// indexes have no roots yet. What SQLite allows and this engine lacks is no error here, so
    /// that a file which holds it still opens: it is noted in [`Table::unsupported`].
    pub(crate) fn define(
        name: &str,
        definition: &TableDefinition,
        schema: &Schema,
    ) -> Result<Self> {
        let mut builder = Builder {
            table: Self::named(name, schema),
            ignores_descending: schema.ignores_descending,
            has_primary_key: false,
            rowid_descending: false,
        };
        for column in &definition.columns {
            builder.add_column(column)?;
        }
        for constraint in &definition.constraints {
            builder.add_constraint(constraint)?;
        }
        builder.require_ordinary_columns()?;
        if definition.strict {
            builder.make_strict()?;
        }
        if definition.without_rowid {
            builder.drop_rowid()?;
        }
        Ok(builder.finish(schema))
    }

    /// Fails if a column or an index has a collation that the connection lacks.
    pub(crate) fn require_collations(&self) -> Result<()> {
        let column = self.columns.iter().find(|column| column.collation.is_unknown());
        let of_column = column.and_then(|it| it.collation_name.as_deref()).map(no_such_collation);
        let of_index = || self.unusable_indexes.iter().find_map(|index| index.unsupported.clone());
        of_column.or_else(of_index).map_or(Ok(()), |reason| Err(Error::sql(reason)))
    }
}

struct Builder {
    table: Table,
    ignores_descending: bool,
    has_primary_key: bool,
    /// `PRIMARY KEY (id DESC)` on an INTEGER, which matters only if the rowid is then dropped.
    rowid_descending: bool,
}

impl Builder {
    fn add_column(&mut self, definition: &ColumnDefinition) -> Result<()> {
        let position = self.table.columns.len();
        if position == MAX_COLUMNS {
            return Err(Error::sql(format!("too many columns on {}", self.table.name)));
        }
        if self.table.column_position(&definition.name.text).is_some() {
            return Err(Error::sql(format!("duplicate column name: {}", definition.name)));
        }
        // A key takes the column's collation even if that is written after it.
        let mut constraints = definition.constraints.iter().rev();
        let collation_name = constraints.find_map(|constraint| match &constraint.kind {
            ColumnConstraintKind::Collate(name) => Some(name.text.to_string()),
            _ => None,
        });
        let written = &definition.type_name;
        let type_name = standard_type(written).map_or(written.as_str(), |known| known.name());
        let record_position = match self.table.columns.last() {
            Some(last) => last.record_position + usize::from(!last.is_virtual()),
            None => 0,
        };
        self.table.columns.push(Column {
            name: definition.name.text.clone(),
            type_name: type_name.into(),
            affinity: Affinity::of_type(type_name),
            collation: Collation::Binary,
            collation_name,
            not_null: None,
            default: None,
            missing_value: Value::Null,
            primary_key_position: 0,
            declared_unique: false,
            strict_type: None,
            record_position,
            generated: None,
        });
        let mut constraints = definition.constraints.iter();
        constraints.try_for_each(|constraint| self.constrain_column(position, constraint))
    }

    fn constrain_column(&mut self, position: usize, constraint: &ColumnConstraint) -> Result<()> {
        let column = &mut self.table.columns[position];
        match &constraint.kind {
            &ColumnConstraintKind::PrimaryKey { descending, conflict, autoincrement } => {
                self.claim_primary_key()?;
                // By an accident that SQLite keeps, `INTEGER PRIMARY KEY DESC` is no rowid.
                let alias = Some(position).filter(|_| !descending);
                if !self.try_rowid_alias(alias, conflict, autoincrement)? {
                    let key = vec![IndexColumn::of(&self.table, position, descending)];
                    self.add_key(key, conflict, IndexOrigin::PrimaryKey)?;
                }
            }
            ColumnConstraintKind::NotNull(conflict) => {
                column.not_null = Some(conflict.unwrap_or(Conflict::Abort));
            }
            ColumnConstraintKind::Unique(conflict) => {
                column.declared_unique = true;
                let key = vec![IndexColumn::of(&self.table, position, false)];
                self.add_key(key, *conflict, IndexOrigin::Unique)?;
            }
            ColumnConstraintKind::Check(check) => self.add_check(constraint.name.as_ref(), check),
            ColumnConstraintKind::Default(default) => {
                if !is_constant(&default.expr) {
                    let message =
                        format!("default value of column [{}] is not constant", column.name);
                    return Err(Error::sql(message));
                }
                if column.generated.is_some() {
                    return Err(Error::sql("cannot use DEFAULT on a generated column"));
                }
                column.default = Some(default.clone());
            }
            ColumnConstraintKind::Collate(_) => {}
            ColumnConstraintKind::References(references) => {
                if references.columns.len() > 1 {
                    return Err(Error::sql(format!(
                        "foreign key on {} should reference only one column of table {}",
                        column.name,
                        references.table.as_written()
                    )));
                }
                self.add_foreign_key(vec![position], references);
            }
            ColumnConstraintKind::Generated { expr, kind } => {
                let is_stored = kind.as_ref().is_some_and(|kind| kind.is("stored"));
                let is_known = is_stored || kind.as_ref().is_none_or(|kind| kind.is("virtual"));
                if !is_known || column.default.is_some() || column.generated.is_some() {
                    return Err(Error::sql(format!(
                        "error in generated column \"{}\"",
                        column.name
                    )));
                }
                column.generated = Some(Generated { expr: expr.clone(), is_stored });
            }
        }
        Ok(())
    }

    fn add_constraint(&mut self, constraint: &TableConstraint) -> Result<()> {
        match &constraint.kind {
            TableConstraintKind::PrimaryKey { columns, conflict, autoincrement } => {
                self.claim_primary_key()?;
                let alias = match columns.as_slice() {
                    [only] => self.table.column_of_term(only),
                    _ => None,
                };
                if self.try_rowid_alias(alias, *conflict, *autoincrement)? {
                    self.rowid_descending = columns[0].descending;
                } else {
                    self.add_key(self.key_of(columns)?, *conflict, IndexOrigin::PrimaryKey)?;
                }
            }
            TableConstraintKind::Unique { columns, conflict } => {
                self.add_key(self.key_of(columns)?, *conflict, IndexOrigin::Unique)?;
            }
            TableConstraintKind::Check(check) => self.add_check(constraint.name.as_ref(), check),
            TableConstraintKind::ForeignKey { columns, references } => {
                if !references.columns.is_empty() && references.columns.len() != columns.len() {
                    return Err(Error::sql(
                        "number of columns in foreign key does not match the number of columns in \
                         the referenced table",
                    ));
                }
                let positions = columns.iter().map(|name| {
                    self.table.column_position(&name.text).ok_or_else(|| {
                        Error::sql(format!("unknown column \"{name}\" in foreign key definition"))
                    })
                });
                self.add_foreign_key(positions.collect::<Result<_>>()?, references);
            }
        }
        Ok(())
    }

    fn claim_primary_key(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_primary_key, true) {
            let name = &self.table.name;
            return Err(Error::sql(format!("table \"{name}\" has more than one primary key")));
        }
        Ok(())
    }

    /// Makes the key's only column stand for the rowid, if it is an INTEGER.
    fn try_rowid_alias(
        &mut self,
        column: Option<usize>,
        conflict: Option<Conflict>,
        autoincrement: bool,
    ) -> Result<bool> {
        let table = &mut self.table;
        let Some(alias) = column.filter(|&column| table.columns[column].type_name == "INTEGER")
        else {
            if autoincrement {
                return Err(Error::sql("AUTOINCREMENT is only allowed on an INTEGER PRIMARY KEY"));
            }
            return Ok(false);
        };
        (table.rowid_alias, table.rowid_conflict) = (Some(alias), conflict);
        table.autoincrement = autoincrement;
        table.columns[alias].primary_key_position = 1;
        Ok(true)
    }

    fn key_of(&self, terms: &[OrderingTerm]) -> Result<Vec<IndexColumn>> {
        let key = IndexColumn::from_terms(&self.table, terms)?;
        match terms.iter().zip(&key).find(|(_, field)| field.column().is_none()) {
            Some((term, _)) => Err(self.no_key_column(term)),
            None => Ok(key),
        }
    }

    /// The error for a term of a key that is not a column of the table.
    fn no_key_column(&self, term: &OrderingTerm) -> Error {
        for node in term.expr.descendants() {
            let ExprKind::Column(reference) = &node.kind else { continue };
            let name = &reference.column;
            if reference.table.is_some() {
                return Error::sql("the \".\" operator prohibited in index expressions");
            }
            let is_value = name.quote == Quote::Double || is_constant(node);
            if !is_value && self.table.column_position(&name.text).is_none() {
                return Error::sql(format!("no such column: {name}"));
            }
        }
        Error::sql("expressions prohibited in PRIMARY KEY and UNIQUE constraints")
    }

    /// Adds the index of a constraint, unless one with the same columns and collations can serve.
    fn add_key(
        &mut self,
        mut key: Vec<IndexColumn>,
        conflict: Option<Conflict>,
        origin: IndexOrigin,
    ) -> Result<()> {
        key.iter_mut().for_each(|field| field.descending &= !self.ignores_descending);
        let table = &mut self.table;
        let twin = table.indexes.iter_mut().find(|index| {
            let mut pairs = index.columns.iter().zip(&key);
            index.key_length == key.len() && pairs.all(|(known, new)| known.repeats(new))
        });
        if let Some(twin) = twin.map(Arc::make_mut) {
            if twin.conflict.zip(conflict).is_some_and(|(known, new)| known != new) {
                return Err(Error::sql("conflicting ON CONFLICT clauses specified"));
            }
            twin.conflict = twin.conflict.or(conflict);
            if origin == IndexOrigin::PrimaryKey {
                twin.origin = origin;
            }
            table.sort_indexes();
        } else {
            let name = automatic_index_name(&table.name, table.indexes.len() + 1);
            let index = Index { unique: true, conflict, origin, ..Index::on(name, table, key) };
            table.attach(Arc::new(index));
        }
        Ok(())
    }

    fn add_check(&mut self, name: Option<&Name>, check: &WrittenExpr) {
        let label = name.map_or_else(|| check.text.clone(), |name| name.text.to_string());
        self.table.checks.push(Check { label, expr: check.expr.clone() });
    }

    fn add_foreign_key(&mut self, columns: Vec<usize>, references: &References) {
        self.table.foreign_keys.push(ForeignKey {
            columns,
            parent: references.table.text.to_string(),
            parent_columns: references.columns.iter().map(|name| name.text.to_string()).collect(),
            on_delete: references.on_delete,
            on_update: references.on_update,
            deferred: references.deferred,
        });
    }

    fn require_ordinary_columns(&self) -> Result<()> {
        let Table { columns, rowid_alias, .. } = &self.table;
        let key = self.table.primary_key().into_iter().flat_map(|key| key.key());
        let mut key = key.filter_map(IndexColumn::column).chain(*rowid_alias);
        if key.any(|column| columns[column].generated.is_some()) {
            return Err(Error::sql("generated columns cannot be part of the PRIMARY KEY"));
        }
        if columns.iter().all(|column| column.generated.is_some()) {
            return Err(Error::sql("must have at least one non-generated column"));
        }
        Ok(())
    }

    fn make_strict(&mut self) -> Result<()> {
        self.table.strict = true;
        for column in &mut self.table.columns {
            column.strict_type = standard_type(&column.type_name);
            let (table, name) = (&self.table.name, &column.name);
            match (column.strict_type, column.type_name.as_str()) {
                (None, "") => {
                    return Err(Error::sql(format!("missing datatype for {table}.{name}")));
                }
                (None, other) => {
                    return Err(Error::sql(format!(
                        "unknown datatype for {table}.{name}: \"{other}\""
                    )));
                }
                (Some(StrictType::Any), _) => column.affinity = Affinity::Blob,
                (Some(_), _) => {}
            }
        }
        Ok(())
    }

    /// Makes the primary key's index the table: its key comes first in each record.
    fn drop_rowid(&mut self) -> Result<()> {
        if self.table.autoincrement {
            return Err(Error::sql("AUTOINCREMENT not allowed on WITHOUT ROWID tables"));
        }
        if !self.has_primary_key {
            return Err(Error::sql(format!("PRIMARY KEY missing on table {}", self.table.name)));
        }
        self.table.without_rowid = true;
        if let Some(alias) = self.table.rowid_alias.take() {
            let key = vec![IndexColumn::of(&self.table, alias, self.rowid_descending)];
            let conflict = self.table.rowid_conflict.take();
            self.add_key(key, conflict, IndexOrigin::PrimaryKey)?;
        }
        let mut indexes = std::mem::take(&mut self.table.indexes);
        let key = indexes.iter_mut().find(|index| index.origin == IndexOrigin::PrimaryKey);
        if let Some(key) = key.map(Arc::make_mut) {
            key.become_table(&self.table);
            for (position, column) in self.table.columns.iter_mut().enumerate() {
                column.record_position = key.field_of(position).unwrap_or(position);
            }
        }
        self.table.indexes = indexes;
        Ok(())
    }

    fn finish(self, schema: &Schema) -> Table {
        let mut table = self.table;
        let key = table.primary_key().cloned();
        let key_fields = key.as_ref().map_or(&[][..], |key| key.key());
        for (place, field) in key_fields.iter().enumerate().rev() {
            let Some(position) = field.column() else { continue };
            let column = &mut table.columns[position];
            column.primary_key_position = place + 1;
            if table.strict || table.without_rowid {
                column.not_null.get_or_insert(Conflict::Abort);
            }
        }
        for index in &mut table.indexes {
            Arc::make_mut(index).complete(key.as_deref().filter(|_| table.without_rowid), schema);
        }
        table.unsupported =
            table.primary_key().filter(|key| key.is_table).and_then(|key| key.unsupported.clone());
        let is_unusable = |index: &mut Arc<Index>| index.unsupported.is_some() && !index.is_table;
        table.unusable_indexes = table.indexes.extract_if(.., is_unusable).collect();
        for column in &mut table.columns {
            if let Some(name) = &column.collation_name {
                column.collation = schema.collations.find(name);
            }
            let default = column.default.as_ref();
            let value = default.and_then(|default| {
                literal_value(&default.expr, column.affinity, schema.encoding())
            });
            column.missing_value = value.unwrap_or_default();
        }
        table
    }
}

fn standard_type(written: &str) -> Option<StrictType> {
    StrictType::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(written))
}
