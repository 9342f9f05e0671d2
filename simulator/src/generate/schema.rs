//! The generator's guess at what the schema holds.

use std::rc::Rc;

use super::keys::Keys;
use super::tree::{Expr, Name};
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(super) struct Schema {
    pub tables: Vec<Rc<Table>>,
    /// A view is read like a table, and has no key.
    pub views: Vec<Rc<Table>>,
    pub triggers: Vec<Trigger>,
    pub fixtures: Fixtures,
    /// The latest values that were stored, each with the column that it went to.
    pub stored: Rc<Vec<(Column, Value)>>,
    /// Which of the run's palettes is in use.
    pub palette: usize,
    pub has_ballast: bool,
    pub has_attached: bool,
    pub has_statistics: bool,
}

/// The database that an object is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Home {
    #[default]
    Main,
    Temp,
    Attached,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Trigger {
    pub name: Name,
    pub table: Name,
    pub event: Event,
    /// How many loops over tables it may nest.
    pub loops: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// One that a constraint makes has none.
    pub name: Option<Name>,
    pub terms: Vec<IndexTerm>,
    /// The condition of a partial index.
    pub filter: Option<Expr>,
    pub is_unique: bool,
}

#[derive(Clone, Debug)]
pub(super) struct IndexTerm {
    pub field: Field,
    pub collation: Option<Name>,
    pub is_descending: bool,
}

/// A column or an expression, and the column whose values are like its own.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub expr: Expr,
    pub column: Column,
}

/// A table, or anything that is read like one.
#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub name: Name,
    pub home: Home,
    pub columns: Vec<Column>,
    pub key: Key,
    pub indexes: Vec<Index>,
    /// What its generated columns compute.
    pub formulas: Vec<Field>,
    /// The conditions of its CHECKs, or of a view's query.
    pub conditions: Vec<Expr>,
    /// Roughly how many rows it has.
    pub rows: usize,
    pub keys: Keys,
    /// How many rows were ever meant to go in. A DELETE may fail, and leave them all.
    pub inserted: usize,
    /// For a view, how many loops over tables its query nests.
    pub loops: u32,
    /// Its rows affect one another or those of other tables, through foreign keys or conflict clauses.
    pub is_entangled: bool,
    pub refers_to_itself: bool,
    /// It is a view whose rows SQL may leave open.
    pub is_open: bool,
    /// It is a view that rests on choices which are SQLite's own.
    pub is_particular: bool,
    /// A trigger writes many of its rows. If their own triggers wrote too, rows could double with each.
    pub is_swept: bool,
    pub is_strict: bool,
    /// Before its columns stand many more, which nothing names.
    pub is_padded: bool,
    /// What follows the name in a statement that makes it as it first was.
    pub definition: String,
    /// Its columns are no longer those of `definition`.
    pub is_altered: bool,
    /// Other objects that its query, its foreign keys or its triggers name.
    pub uses: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Key {
    /// A rowid that no column stands for.
    Hidden,
    /// An INTEGER PRIMARY KEY.
    Alias,
    /// A primary key without NULLs. The rowid, if there is one, is never named.
    Declared,
    /// A query's.
    #[default]
    None,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub name: Name,
    pub domain: Domain,
    pub is_key: bool,
    /// An INSERT must give it a value that isn't NULL.
    pub is_required: bool,
    pub is_unique: bool,
    /// It refuses values of another type.
    pub is_typed: bool,
    /// It is computed from other columns, and takes no values.
    pub is_generated: bool,
    /// What it refers to, unless that is a rowid, whose values can be guessed.
    pub parent: Option<ParentColumn>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ParentColumn {
    pub table: Name,
    pub name: Name,
}

/// The values that a column or an expression mostly has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Integer,
    /// Integers that are likely to be keys of another table.
    Reference,
    Real,
    Text,
    Blob,
    Json,
    Time,
    /// Text or blobs around and beyond the size of a page.
    Long,
    Any,
}

impl Home {
    pub fn name(self) -> Name {
        match self {
            Self::Main => "main",
            Self::Temp => "temp",
            Self::Attached => "aux",
        }
    }
}

impl Column {
    pub fn plain(name: Name, domain: Domain) -> Self {
        Self {
            name,
            domain,
            is_key: false,
            is_required: false,
            is_unique: false,
            is_typed: false,
            is_generated: false,
            parent: None,
        }
    }

    pub fn rowid(name: Name) -> Self {
        Self { is_key: true, is_unique: true, is_typed: true, ..Self::plain(name, Domain::Integer) }
    }
}

impl Field {
    pub fn of(column: Column, table: Option<Name>) -> Self {
        Self { expr: Expr::Column(table, column.name), column }
    }

    pub fn computed(expr: Expr, domain: Domain) -> Self {
        Self { expr, column: Column::plain("", domain) }
    }

    pub fn map(self, change: impl FnOnce(Expr) -> Expr) -> Self {
        Self { expr: change(self.expr), ..self }
    }

    pub fn qualified(&self, table: Name) -> Self {
        Self { expr: self.expr.clone().qualified(Some(table)), column: self.column }
    }
}

impl IndexTerm {
    pub fn of(column: Column) -> Self {
        Self { field: Field::of(column, None), collation: None, is_descending: false }
    }
}

impl Table {
    pub fn new(name: Name, columns: Vec<Column>, key: Key) -> Self {
        Self { name, columns, key, ..Self::default() }
    }

    /// The columns that tell its rows apart.
    pub fn key_columns(&self) -> Vec<Column> {
        match self.key {
            Key::Hidden => vec![Column::rowid("rowid")],
            _ => self.columns.iter().copied().filter(|it| it.is_key).collect(),
        }
    }

    /// The columns outside the key that take values.
    pub fn settable_columns(&self) -> impl Iterator<Item = Column> {
        self.columns.iter().copied().filter(|it| !it.is_key && !it.is_generated)
    }

    pub fn has_column(&self, name: Name) -> bool {
        self.columns.iter().any(|column| column.name == name)
    }

    /// Whether an index's expression or condition, or a generated column, is computed from the column.
    pub fn derives_from(&self, name: Name) -> bool {
        let terms = self.indexes.iter().flat_map(|it| &it.terms).map(|it| &it.field);
        let computed = terms.chain(&self.formulas).map(|it| &it.expr);
        let computed = computed.filter(|it| !matches!(it, Expr::Column(..)));
        computed.chain(self.index_filters()).any(|it| it.reads(name))
    }

    /// The values of the column at which a row may enter or leave a partial index.
    pub fn turning_points(&self, name: Name) -> Vec<Value> {
        let mut values = Vec::new();
        for filter in self.index_filters().filter(|it| it.reads(name)) {
            values.push(Value::Null);
            filter.clone().visit(&mut |part| {
                if let Expr::Value(value) = part {
                    values.push(value.clone());
                }
            });
        }
        values
    }

    fn index_filters(&self) -> impl Iterator<Item = &Expr> {
        self.indexes.iter().flat_map(|it| &it.filter)
    }

    /// The expressions that its definition and its indexes hold.
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let of_indexes = self.indexes.iter_mut().flat_map(|Index { terms, filter, .. }| {
            terms.iter_mut().map(|it| &mut it.field.expr).chain(filter)
        });
        let formulas = self.formulas.iter_mut().map(|it| &mut it.expr);
        of_indexes.chain(formulas).chain(&mut self.conditions)
    }
}

impl Schema {
    pub fn table(&self, name: Name) -> Option<&Rc<Table>> {
        self.tables.iter().find(|table| table.name == name)
    }

    pub fn table_mut(&mut self, name: Name) -> Option<&mut Table> {
        self.tables.iter_mut().find(|table| table.name == name).map(Rc::make_mut)
    }

    pub fn use_palette(&mut self, palette: usize) {
        if std::mem::replace(&mut self.palette, palette) != palette {
            self.stored = Rc::default();
        }
    }

    pub fn index_names(&self) -> impl Iterator<Item = Name> {
        self.tables.iter().flat_map(|table| &table.indexes).filter_map(|index| index.name)
    }

    pub fn has(&self, name: Name) -> bool {
        self.tables.iter().chain(&self.views).any(|table| table.name == name)
            || self.triggers.iter().any(|trigger| trigger.name == name)
            || self.index_names().any(|index| index == name)
    }

    /// Whether a view, a trigger or a foreign key would be left dangling without this object.
    pub fn is_used(&self, name: Name) -> bool {
        let mut others = self.tables.iter().chain(&self.views).filter(|other| other.name != name);
        others.any(|other| other.uses.contains(&name))
    }

    pub fn has_triggers(&self, table: Name) -> bool {
        self.triggers.iter().any(|trigger| trigger.table == table)
    }

    /// Drops an object, and what is attached to it.
    pub fn remove(&mut self, name: Name) {
        self.tables.retain(|table| table.name != name);
        self.views.retain(|view| view.name != name);
        self.triggers.retain(|trigger| trigger.name != name && trigger.table != name);
        for table in self.tables.iter_mut().map(Rc::make_mut) {
            table.indexes.retain(|index| index.name != Some(name));
        }
        self.forget_dangling_views(name);
    }

    /// Takes the views that rest on an object for gone, though their names stay taken.
    fn forget_dangling_views(&mut self, name: Name) {
        for view in self.views.iter_mut().filter(|view| view.uses.contains(&name)) {
            Rc::make_mut(view).loops = u32::MAX;
        }
    }

    /// Drops all objects of one database.
    pub fn remove_home(&mut self, home: Home) {
        let objects = self.tables.iter().chain(&self.views).filter(|it| it.home == home);
        Vec::from_iter(objects.map(|it| it.name)).into_iter().for_each(|name| self.remove(name));
        self.has_attached &= home != Home::Attached;
    }

    pub fn rename_table(&mut self, old: Name, new: Name) {
        let rename = |name: &mut Name| *name = if *name == old { new } else { name };
        for table in self.tables.iter_mut().chain(&mut self.views).map(Rc::make_mut) {
            rename(&mut table.name);
            table.uses.iter_mut().for_each(rename);
            let parents = table.columns.iter_mut().filter_map(|column| column.parent.as_mut());
            parents.for_each(|parent| rename(&mut parent.table));
        }
        self.triggers.iter_mut().for_each(|trigger| rename(&mut trigger.table));
    }
}

/// The guess at which objects of the [unsafe statements](super::hazard) exist.
#[derive(Clone, Debug, Default)]
pub(super) struct Fixtures {
    pub has_tables: bool,
    /// For each route that has been built, the statements that take it.
    pub routes: Vec<Rc<[String]>>,
}
