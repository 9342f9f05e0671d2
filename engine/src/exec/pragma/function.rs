//! Pragmas as table-valued functions, such as `pragma_table_info('t')`. None of them sets anything.

use compact_str::format_compact;

use super::definitions::DEFINITIONS;
use super::{Connection, Definition, Needs, Options, Rows, refused};
use crate::catalog::{DatabaseId, Schema};
use crate::exec::Focus;
use crate::exec::context::{Context, PragmaRows};
use crate::function::{PragmaFunctions, TableFunction, TableKind};
use crate::{Error, Result};

const WITHOUT_FUNCTION: &str = "binlog_purge case_sensitive_like incremental_vacuum mmap_size \
    shrink_memory temp_store_directory wal_autocheckpoint wal_checkpoint";

/// The parameters of these pragmas' functions. Any other has none.
const PARAMETERS: [(&[&str], &str); 3] = [
    (
        &["arg", "schema"],
        "foreign_key_check foreign_key_list index_info index_list index_xinfo integrity_check \
         quick_check table_info table_xinfo",
    ),
    (&["arg"], "optimize table_list"),
    (
        &["schema"],
        "auto_vacuum cache_size cache_spill journal_mode journal_size_limit locking_mode \
         max_page_count page_count page_size synchronous",
    ),
];

fn definition(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|definition| definition.name == name)
}

impl PragmaFunctions for Options {
    fn find(&self, pragma: &str) -> Result<Option<TableFunction>> {
        let Some(&Definition { name, columns, needs, .. }) = definition(pragma) else {
            return refused::refusal(pragma, None).map_or(Ok(None), Err);
        };
        if refused::is_listed(WITHOUT_FUNCTION, name) {
            return Ok(None);
        }
        let mut columns: Vec<_> =
            if columns.is_empty() { name } else { columns }.split(' ').collect();
        let shown = columns.len();
        let parameters = PARAMETERS.iter().find(|(_, list)| refused::is_listed(list, name));
        columns.extend(parameters.into_iter().flat_map(|(parameters, _)| *parameters));
        let reads_file = !matches!(needs, Needs::Nothing | Needs::ChangeLog);
        let kind = TableKind::Pragma { name, reads_file };
        Ok(Some(TableFunction { name: format_compact!("pragma_{name}"), kind, columns, shown }))
    }
}

impl PragmaRows for Options {
    fn rows(
        &self,
        context: &mut Context<'_>,
        pragma: &str,
        argument: Option<&str>,
        schema: Option<&str>,
    ) -> Result<Rows> {
        let definition = definition(pragma).expect("the function was found by that name");
        let catalog = context.environment(context.schema).catalog;
        let named = |name| {
            catalog
                .find(name)
                .map(Schema::database)
                .ok_or_else(|| Error::sql(format!("unknown database '{name}'")))
        };
        let database = schema.map(named).transpose()?;
        let mut connection = Connection {
            context: context.reborrow(),
            options: &mut { *self },
            in_transaction: true,
            has_open_readers: true,
            is_writing: false,
        };
        connection.within(DatabaseId::MAIN, |it| definition.run_in(it, database, argument))
    }
}
