//! A view or trigger that is stored in a file may name no table of another.

use crate::catalog::kind_name;
use crate::sql::ast::{ObjectKind, Part, tables_in};
use crate::{Error, Result};

/// Fails if one of the parts names another database than `own`. `name` is the object's, as written.
pub(super) fn confine(own: &str, kind: ObjectKind, name: &str, parts: Vec<Part<'_>>) -> Result<()> {
    let mut named = tables_in(parts).filter_map(|table| table.schema.as_ref());
    named.find(|database| own != "temp" && !database.is(own)).map_or(Ok(()), |database| {
        let kind = kind_name(kind);
        Err(Error::sql(format!("{kind} {name} cannot reference objects in database {database}")))
    })
}
