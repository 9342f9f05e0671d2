//! The generator's guess at what the schema holds.

use std::rc::Rc;

use super::author::Field;
use super::hazard::Fixtures;

/// A name as it is written in SQL. All come from small pools, so that they get reused.
pub(super) type Name = &'static str;

#[derive(Clone, Debug, Default)]
pub(super) struct Schema {
    pub tables: Vec<Rc<Table>>,
    /// A view is read like a table, and has no key.
    pub views: Vec<Rc<Table>>,
    pub indexes: Vec<Attachment>,
    pub triggers: Vec<Attachment>,
    pub fixtures: Fixtures,
    pub has_ballast: bool,
}

/// An index or a trigger.
#[derive(Clone, Debug, Default)]
pub(super) struct Attachment {
    pub name: Name,
    pub table: Name,
    /// The columns that an index names. A partial or expression index lists none.
    pub columns: Vec<Name>,
    /// What an index is ordered by, without collations and directions.
    pub terms: Vec<Field>,
    /// The condition of a partial index.
    pub filter: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub name: Name,
    pub columns: Vec<Column>,
    pub key: Key,
    /// Roughly how many rows it has.
    pub rows: usize,
    /// Its rows affect one another or those of other tables, through foreign keys or conflict clauses.
    pub is_entangled: bool,
    /// What follows the name in a statement that makes it as it first was.
    pub definition: String,
    /// Its columns are no longer those of `definition`.
    pub is_altered: bool,
    /// Other objects that its views or triggers name.
    pub uses: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    /// A rowid that no column stands for.
    Hidden,
    /// The first column is an INTEGER PRIMARY KEY.
    Alias,
    /// This many first columns are the primary key, and the rowid, if there is one, is never named.
    Clustered(usize),
    /// A view's.
    None,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub name: Name,
    pub domain: Domain,
    pub collation: Collation,
    /// An INSERT must give it a value that isn't NULL.
    pub is_required: bool,
    pub is_unique: bool,
    /// It is computed from another column, and takes no values.
    pub is_generated: bool,
    /// What it refers to, unless that is a rowid, whose values can be guessed.
    pub parent: Option<ParentColumn>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ParentColumn {
    pub table: Name,
    pub name: Name,
}

/// The values that a column mostly gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Integer,
    /// Integers that are likely to be keys of another table.
    Reference,
    Real,
    Text,
    Blob,
    /// Text or blobs around and beyond the size of a page.
    Long,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collation {
    Binary,
    NoCase,
    RightTrim,
}

impl Column {
    pub fn plain(name: Name, domain: Domain) -> Self {
        Self {
            name,
            domain,
            collation: Collation::Binary,
            is_required: false,
            is_unique: false,
            is_generated: false,
            parent: None,
        }
    }
}

impl Table {
    pub fn new(name: Name, columns: Vec<Column>, key: Key) -> Self {
        Self {
            name,
            columns,
            key,
            rows: 0,
            is_entangled: false,
            definition: String::new(),
            is_altered: false,
            uses: Vec::new(),
        }
    }

    pub fn is_strict(&self) -> bool {
        self.definition.ends_with("STRICT")
    }

    /// The columns that tell its rows apart.
    pub fn key_columns(&self) -> Vec<Column> {
        match self.key {
            Key::Hidden => {
                vec![Column { is_unique: true, ..Column::plain("rowid", Domain::Integer) }]
            }
            Key::Alias => self.columns[..1].to_vec(),
            Key::Clustered(count) => self.columns[..count].to_vec(),
            Key::None => Vec::new(),
        }
    }

    /// The columns outside the key.
    pub fn data_columns(&self) -> &[Column] {
        match self.key {
            Key::Hidden | Key::None => &self.columns,
            Key::Alias => &self.columns[1..],
            Key::Clustered(count) => &self.columns[count..],
        }
    }

    /// The columns outside the key that take values.
    pub fn settable_columns(&self) -> impl Iterator<Item = &Column> {
        self.data_columns().iter().filter(|column| !column.is_generated)
    }
}

impl Schema {
    pub fn table_mut(&mut self, name: Name) -> Option<&mut Table> {
        self.tables.iter_mut().find(|table| table.name == name).map(Rc::make_mut)
    }

    pub fn has(&self, name: Name) -> bool {
        self.tables.iter().chain(&self.views).any(|table| table.name == name)
            || self.indexes.iter().chain(&self.triggers).any(|attachment| attachment.name == name)
    }

    /// Whether a view, a trigger or a foreign key would be left dangling without this table.
    pub fn is_used(&self, name: Name) -> bool {
        self.tables
            .iter()
            .chain(&self.views)
            .any(|other| other.name != name && other.uses.contains(&name))
    }

    pub fn has_triggers(&self, table: Name) -> bool {
        self.triggers.iter().any(|trigger| trigger.table == table)
    }

    /// Drops an object, and what is attached to it.
    pub fn remove(&mut self, name: Name) {
        self.tables.retain(|table| table.name != name);
        self.views.retain(|view| view.name != name);
        self.indexes.retain(|index| index.name != name && index.table != name);
        self.triggers.retain(|trigger| trigger.name != name && trigger.table != name);
    }

    pub fn rename_table(&mut self, old: Name, new: Name) {
        let rename = |name: &mut Name| *name = if *name == old { new } else { name };
        for table in self.tables.iter_mut().chain(&mut self.views).map(Rc::make_mut) {
            rename(&mut table.name);
            table.uses.iter_mut().for_each(rename);
            let parents = table.columns.iter_mut().filter_map(|column| column.parent.as_mut());
            parents.for_each(|parent| rename(&mut parent.table));
        }
        self.indexes
            .iter_mut()
            .chain(&mut self.triggers)
            .for_each(|attachment| rename(&mut attachment.table));
    }
}
