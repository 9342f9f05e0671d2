//! The tables that generated statements read. A seed chooses their indexes, and whether they have
//! statistics.

use super::draw::Draw;

/// A column, and how many different values it has.
#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub value_count: u64,
    pub is_text: bool,
}

impl Column {
    pub fn literal(self, number: u64) -> String {
        if self.is_text { format!("'v{number:05}'") } else { number.to_string() }
    }
}

pub struct Table {
    pub name: &'static str,
    /// The first is the key. In all but the first table, the second refers to the table before.
    pub columns: Vec<Column>,
    /// The columns of each index, by position.
    pub indexes: Vec<Vec<usize>>,
}

/// The views of each table. All have its columns.
pub const VIEWS: [(&str, &str); 6] = [
    ("plain", "SELECT * FROM # WHERE id <> 7"),
    ("sorted", "SELECT * FROM # ORDER BY rank"),
    ("halves", "SELECT * FROM # WHERE id % 2 UNION ALL SELECT * FROM # WHERE NOT id % 2"),
    ("merged", "SELECT * FROM # WHERE id % 2 UNION SELECT * FROM # WHERE id % 3"),
    ("unique", "SELECT DISTINCT * FROM #"),
    ("asking", "SELECT *, (SELECT kind FROM region WHERE id = t.kind + 1) AS more FROM # t"),
];

/// Three tables, each ten times as large as the one before, and the statements that make them.
pub fn generate(draw: &mut Draw, row_count: u64) -> (Vec<Table>, Vec<String>) {
    let (mut tables, mut statements) = (Vec::<Table>::new(), Vec::new());
    for (name, divisor) in [("region", 100), ("shop", 10), ("sale", 1)] {
        let rows = (row_count / divisor).max(10);
        let number = |name, value_count| Column { name, value_count, is_text: false };
        let columns = vec![
            number("id", rows),
            number("parent", tables.last().map_or(rows, |last| last.columns[0].value_count)),
            number("kind", 4),
            number("rank", rows / 5),
            number("rare", rows),
            Column { name: "code", value_count: rows, is_text: true },
        ];
        let parent =
            tables.last().map(|last| format!("REFERENCES {} ON DELETE CASCADE", last.name));
        let options = draw.pick(&["", "", "", "WITHOUT ROWID"]);
        statements.push(format!(
            "CREATE TABLE {name}(id INTEGER PRIMARY KEY, parent INTEGER {}, kind INTEGER, \
             rank INTEGER, rare INTEGER, code TEXT) {options}",
            parent.unwrap_or_default()
        ));
        let [parent, kind, rank] = [1, 2, 3].map(|position| columns[position].value_count);
        statements.push(format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) \
             INSERT INTO {name} SELECT i, 1 + i * 7919 % 100003 % {parent}, i * 31 % 1009 % {kind}, \
             i * 6151 % 99991 % {rank}, iif(i % 20 = 0, i, NULL), \
             format('v%05d', i * 104729 % {rows}) FROM n"
        ));
        let mut table = Table { name, columns, indexes: vec![vec![0]] };
        (0..2 + draw.below(4)).for_each(|_| statements.push(table.add_index(draw)));
        for (suffix, select) in VIEWS {
            let select = select.replace('#', name);
            statements.push(format!("CREATE VIEW {name}_{suffix} AS {select}"));
        }
        tables.push(table);
    }
    if draw.one_in(2) {
        statements.push("ANALYZE".to_owned());
    }
    (tables, statements)
}

impl Table {
    fn add_index(&mut self, draw: &mut Draw) -> String {
        let mut positions = Vec::new();
        for _ in 0..=draw.below(3) {
            let position = *draw.pick(&[1, 1, 2, 2, 3, 4, 5]);
            if !positions.contains(&position) {
                positions.push(position);
            }
        }
        let field = |&position: &usize| match self.columns[position] {
            Column { name, is_text: true, .. } if draw.one_in(3) => {
                format!("{name} COLLATE NOCASE")
            }
            Column { name, is_text: true, .. } if draw.one_in(3) => format!("lower({name})"),
            Column { name, .. } if draw.one_in(6) => format!("{name} DESC"),
            Column { name, .. } => name.to_owned(),
        };
        let fields = Vec::from_iter(positions.iter().map(field)).join(", ");
        let filter = draw.pick(&["", "", "", "", "", "WHERE rare IS NOT NULL", "WHERE kind = 1"]);
        self.indexes.push(positions);
        format!("CREATE INDEX {0}_{1} ON {0}({fields}) {filter}", self.name, self.indexes.len())
    }
}
