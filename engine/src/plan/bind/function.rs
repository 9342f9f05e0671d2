//! Binding a table-valued function in FROM. Its columns are known at once. Its arguments are bound
//! with the join's conditions, as they may name any table of the join.

use std::sync::Arc;

use compact_str::CompactString;

use super::table::{Columns, ListedColumn, ScopeTable};
use super::{Binder, Place, Typed};
use crate::catalog::DatabaseId;
use crate::function::{TableFunction, TableKind};
use crate::plan::Expr;
use crate::plan::optimize::{FunctionSource, Join, Source, SourceKind};
use crate::sql::ast;
use crate::storage::TransactionState;
use crate::value::{Affinity, Collation};
use crate::{Error, Result};

impl Binder<'_> {
    /// The function of that name, if there is one. A table or view of that name hides it.
    #[inline(never)]
    pub(super) fn function_source(
        &mut self,
        name: &ast::QualifiedName,
        alias: Option<&ast::Name>,
    ) -> Result<Option<(Join, ScopeTable)>> {
        if self.environment.catalog.find_relation(name).is_some() {
            return Ok(None);
        }
        let Some(function) = TableFunction::find(&name.name.text, self.environment.pragmas)? else {
            return Ok(None);
        };
        // Only the schema tells that no table has the name.
        self.environment.need(DatabaseId::MAIN, TransactionState::Read);
        let registers = self.allocate(function.subtype_position() + 1);
        match function.kind {
            TableKind::Series => {}
            TableKind::Json { .. } => {
                let flag = Expr::Register(registers.get(function.subtype_position()));
                self.subtypes
                    .flags
                    .extend(function.position("value").map(|it| (registers.get(it), flag)));
            }
            TableKind::Pragma { .. } => {
                self.environment.need_all_snapshots();
                let is_in_schema = self.place != Place::Statement || !self.views.is_empty();
                if is_in_schema && !self.environment.settings.trusted_schema {
                    return Err(Error::sql(format!(
                        "unsafe use of virtual table \"{}\"",
                        function.name
                    )));
                }
            }
        }
        let column = |position, name, declared_type, affinity, collation| ListedColumn {
            name: CompactString::const_new(name),
            declared_type: CompactString::const_new(declared_type),
            value: Typed {
                affinity: Some(affinity),
                collation,
                ..Expr::Register(registers.get(position)).into()
            },
        };
        let named = function.columns.iter().enumerate();
        let columns = Columns::Function {
            all: named
                .map(|(at, name)| column(at, name, "", Affinity::Blob, Some(Collation::Binary)))
                .collect(),
            shown: function.shown,
            rowid: Box::new(column(
                function.rowid_position(),
                "rowid",
                "INTEGER",
                Affinity::Integer,
                None,
            )),
        };
        let names = ScopeTable::new(&alias.unwrap_or(&name.name).text, columns);
        let source = FunctionSource {
            label: names.name.clone(),
            arguments: vec![None; function.parameters().len()],
            function: Arc::new(function),
            registers,
        };
        let sources = vec![Source::new(SourceKind::Function(Box::new(source)))];
        Ok(Some((Join { sources, terms: Vec::new() }, names)))
    }

    /// The error for arguments after a name that is no function's.
    pub(super) fn no_function(&mut self, name: &ast::QualifiedName) -> Error {
        let found = self.named_source(name, None, &ast::IndexHint::None, 0);
        found.err().unwrap_or_else(|| Error::sql(format!("'{}' is not a function", name.name)))
    }

    pub(super) fn function_arguments(
        &mut self,
        source: &mut FunctionSource,
        written: &[ast::Expr],
    ) -> Result<()> {
        let (name, most) = (&source.function.name, source.arguments.len());
        if written.len() > most {
            return Err(Error::sql(format!("too many arguments on {name}() - max {most}")));
        }
        for (argument, expr) in source.arguments.iter_mut().zip(written) {
            let mut bound = self.typed(expr)?;
            if !matches!(source.function.kind, TableKind::Json { .. }) {
                self.read_as_text(&mut bound);
            }
            *argument = Some(bound.expr);
        }
        Ok(())
    }
}
