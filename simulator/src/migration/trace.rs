//! Runs a migration's statements, and notes what can't be seen in the result.

use std::collections::BTreeSet;

use super::cascade::{Cascade, Watch};
use super::lineage::Lineage;
use super::sql::{Ddl, fold};
use super::{Result, Warning, slips};
use crate::target::{Connection, drain};
use crate::value::{Rows, Value};

#[derive(Default)]
pub(crate) struct Trace {
    pub(super) lineage: Lineage,
    /// What a DROP statement named, by kind and folded name.
    pub(super) dropped: BTreeSet<(String, String)>,
    pub(super) cascades: Vec<Cascade>,
    pub(super) warnings: Vec<Warning>,
}

impl Trace {
    /// Runs the next statement. `at` is its place, for messages.
    pub fn run(
        &mut self,
        database: &dyn Connection,
        sql: &str,
        params: &[Value],
        at: &str,
    ) -> Result<Rows> {
        let slips = slips::in_statement(database, sql)?.into_iter();
        self.warnings.extend(slips.map(|slip| Warning { at: Some(at.to_owned()), slip }));
        let ddl = Ddl::parse(sql);
        let dropped = ddl.as_ref().filter(|it| it.verb.is("DROP"));
        let table = dropped.filter(|it| it.kind == "table");
        let watch = table.map(|table| Watch::before_drop(database, &table.name)).transpose()?;

        let rows = drain(database.prepare(sql)?.as_mut(), params)?;

        self.cascades.iter_mut().for_each(|cascade| cascade.follow(sql, &self.lineage));
        if let Some(watch) = watch {
            self.cascades.extend(watch.after_drop(database, at, &mut self.lineage)?);
        }
        self.dropped.extend(dropped.map(|it| (it.kind.clone(), fold(&it.name))));
        ddl.iter().for_each(|ddl| self.lineage.follow(ddl));
        Ok(rows)
    }
}
