//! What ANALYZE has left in `sqlite_stat1`, for the planner.
//!
//! As in SQLite, it is read with the schema and after each ANALYZE. Anyone may write that table,
//! so a row that makes no sense is passed over, and no number is trusted for more than a guess.

use std::sync::Arc;

use super::{Index, Schema};
use crate::storage::record::Fields;
use crate::storage::{Pager, TableCursor};
use crate::{ErrorCode, Result, ValueRef};

/// Its columns are the table, the index and the numbers.
pub(crate) const STATISTICS_TABLE: &str = "sqlite_stat1";

impl Index {
    /// Whether so many leading columns repeat so often that a seek for each of their values beats a scan.
    pub(crate) fn is_worth_skipping(&self, columns: usize) -> bool {
        const LEAST_ROWS_PER_VALUE: f64 = 18.0;
        self.statistics.get(columns).is_some_and(|&rows| rows >= LEAST_ROWS_PER_VALUE)
    }
}

impl Schema {
    pub(crate) fn load_statistics(&mut self, pager: &mut Pager) -> Result<()> {
        let table = self.table(STATISTICS_TABLE).filter(|it| !it.is_virtual() && !it.without_rowid);
        let Some(mut rows) = table.map(|table| TableCursor::new(table.root)) else { return Ok(()) };
        self.forget_statistics();
        let mut read_all = || -> Result<()> {
            let mut has_row = rows.first(pager)?;
            while has_row {
                let fields = Fields::new(rows.record(pager)?)?;
                let fields: Vec<_> = fields.collect::<Result<_>>()?;
                if let [table, index, numbers] = fields[..] {
                    self.add_statistics(table, index, numbers);
                }
                has_row = rows.next(pager)?;
            }
            Ok(())
        };
        // Damage there must not keep the other tables from being read.
        read_all()
            .or_else(|error| if error.code() == ErrorCode::Corrupt { Ok(()) } else { Err(error) })
    }

    fn forget_statistics(&mut self) {
        let known = self.tables().filter(|table| {
            table.row_count.is_some() || table.indexes.iter().any(|it| !it.statistics.is_empty())
        });
        for name in Vec::from_iter(known.map(|table| table.name.clone())) {
            let table = self.tables.get_mut(&name).expect("it has just been listed");
            table.row_count = None;
            table.indexes.iter_mut().for_each(|index| Arc::make_mut(index).statistics.clear());
        }
    }

    fn add_statistics(&mut self, table: ValueRef<'_>, index: ValueRef<'_>, numbers: ValueRef<'_>) {
        let text = |value: ValueRef<'_>| String::from_utf8_lossy(&value.to_text()).into_owned();
        let (name, numbers) = (text(index), text(numbers));
        let numbers = numbers.split(' ').map_while(|word| word.parse::<u64>().ok());
        let numbers = Vec::from_iter(numbers.map(|number| number.max(1) as f64));
        let (Some(table), Some(&count)) = (self.tables.get_mut(&text(table)), numbers.first())
        else {
            return;
        };
        let is_of_table = name.eq_ignore_ascii_case(&table.name);
        let mut indexes = table.indexes.iter_mut();
        match indexes
            .find(|it| if is_of_table { it.is_table } else { it.name.eq_ignore_ascii_case(&name) })
        {
            Some(index) => {
                table.row_count = index.filter.is_none().then_some(count).or(table.row_count);
                Arc::make_mut(index).statistics = numbers;
            }
            None => table.row_count = table.row_count.or(Some(count)),
        }
    }
}
