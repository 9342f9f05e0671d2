//! Following a root page that an auto-vacuum file has moved.

use std::sync::Arc;

use super::{Entry, Schema};
use crate::storage::PageNumber;

impl Schema {
    /// The object of `entry` had its tree at `former`.
    pub(crate) fn move_root(&mut self, entry: &Entry, former: PageNumber) {
        let owner = self.index(&entry.name).map_or(&entry.name, |index| &index.table).clone();
        let Some(table) = self.tables.get_mut(&owner) else { return };
        if table.root == former {
            table.root = entry.root;
        }
        let indexes = table.indexes.iter_mut().chain(&mut table.unusable_indexes);
        for index in indexes.filter(|index| index.root == former) {
            Arc::make_mut(index).root = entry.root;
            self.indexes.insert(Arc::clone(index));
        }
    }
}
