//! What rebuilding from a change log needs of a connection.

use std::cell::Cell;
use std::sync::Arc;

use super::Session;
use crate::catalog::{Catalog, Relation};
use crate::change::Image;
use crate::exec::write::Restorer;
use crate::sql::ast::{Name, QualifiedName};
use crate::storage::TransactionState;
use crate::{Error, Result, Value};

impl Session {
    /// Runs [`Restorer::change`] in the open write transaction, which an error must end.
    /// `restorer` is that of the last call.
    pub(in crate::api) fn restore_row(
        &mut self,
        restorer: &mut Option<Restorer>,
        (table, id): (&str, &Value),
        before: Option<&Image>,
        after: Option<&Image>,
    ) -> Result<()> {
        assert_eq!(self.main.pager.state(), TransactionState::Write);
        let (schema, now_ms) = (Arc::clone(&self.main.schema), Cell::new(None));
        let name = QualifiedName { schema: None, name: Name::new(table) };
        let Ok(Relation::Table(table)) = Catalog::new(&schema, &[]).relation(&name) else {
            return Err(Error::sql(format!("no earlier record creates the table {table}")));
        };
        let mut context = self.context(&[], &now_ms);
        let current = match restorer.take().filter(|it| it.is_for(table)) {
            Some(current) => current,
            None => Restorer::new(&context, table)?,
        };
        restorer.insert(current).change(&mut context, id, before, after)
    }
}
