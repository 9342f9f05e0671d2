//! The workloads. Each is the same calls on every contender.

use std::thread;

use shakedown_engine::ValueRef::Integer;

use crate::Result;
use crate::contender::Database;
use crate::digest::Digest;
use crate::items::{self, scramble};
use crate::trial::Start;

pub struct Workload {
    pub name: &'static str,
    pub start: Start,
    pub work: Work,
}

/// Takes the number of items.
type Procedure = fn(&Database<'_>, u64) -> Result<Digest>;

pub enum Work {
    /// A query that is run so many times.
    Query(&'static str, u32),
    Change(&'static str),
    Reads(Procedure),
    Writes(Procedure),
}

const fn on_items(name: &'static str, work: Work) -> Workload {
    Workload { name, start: Start::Full, work }
}

pub const ALL: &[Workload] = &[
    Workload { name: "insert-in-order", start: Start::Empty, work: Work::Writes(insert_in_order) },
    Workload {
        name: "insert-at-random",
        start: Start::EmptyIndexed,
        work: Work::Writes(insert_at_random),
    },
    on_items("one-row-commits", Work::Writes(one_row_commits)),
    on_items("one-row-reads", Work::Reads(one_row_reads)),
    on_items("read-by-rowid", Work::Reads(read_by_rowid)),
    on_items("read-by-index", Work::Reads(read_by_index)),
    on_items("range-scan", Work::Reads(range_scan)),
    on_items(
        "filtered-aggregate",
        Work::Query(
            "SELECT count(*), sum(price), max(name) FROM item WHERE category < 500 AND price > 100",
            10,
        ),
    ),
    on_items(
        "group-by",
        Work::Query("SELECT category, count(*), avg(price) FROM item GROUP BY category", 2),
    ),
    on_items(
        "join",
        Work::Query(
            "SELECT item.id, title, price FROM item JOIN category ON category.id = category",
            4,
        ),
    ),
    on_items("sort", Work::Query("SELECT id, name, price FROM item ORDER BY price, id", 2)),
    on_items("distinct", Work::Query("SELECT DISTINCT price, category % 8 FROM item", 1)),
    on_items(
        "in-subquery",
        Work::Query(
            "SELECT count(*) FROM item WHERE price + 1 IN \
             (SELECT price FROM item WHERE category < 500)",
            1,
        ),
    ),
    on_items(
        "window-rank",
        Work::Query(
            "SELECT id, rank() OVER w, lag(price) OVER w FROM item \
             WINDOW w AS (PARTITION BY category ORDER BY price, id)",
            1,
        ),
    ),
    on_items(
        "window-frame",
        Work::Query(
            "SELECT id, sum(category) OVER w, max(price) OVER w FROM item \
             WINDOW w AS (ORDER BY id ROWS BETWEEN 20 PRECEDING AND 5 FOLLOWING)",
            1,
        ),
    ),
    on_items(
        "json-build",
        Work::Query(
            "SELECT json_group_array(json_object('id', id, 'price', price, 'tags', \
             json_array(name, note))) FROM item GROUP BY id / 100",
            2,
        ),
    ),
    on_items("json-query", Work::Reads(json_query)),
    on_items("update", Work::Change("UPDATE item SET price = price + 1")),
    on_items("update-keys", Work::Change("UPDATE item SET id = -id WHERE category < 500")),
    on_items("delete", Work::Change("DELETE FROM item WHERE category < 500")),
    on_items("create-index", Work::Change("CREATE INDEX item_price ON item(price, name)")),
    on_items("prepare", Work::Reads(prepare)),
    on_items("readers-beside-writer", Work::Writes(readers_beside_writer)),
];

impl Work {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Change(_) | Self::Writes(_))
    }

    pub fn run(&self, database: &Database<'_>, row_count: u64) -> Result<Digest> {
        match *self {
            Self::Query(sql, times) => repeat(database, sql, (0..times).map(|_| [])),
            Self::Change(sql) => database.connect()?.run(sql),
            Self::Reads(procedure) | Self::Writes(procedure) => procedure(database, row_count),
        }
    }
}

/// Runs a query once for each set of parameters, in one transaction.
fn repeat<const COUNT: usize>(
    database: &Database<'_>,
    sql: &str,
    runs: impl Iterator<Item = [i64; COUNT]>,
) -> Result<Digest> {
    let (connection, mut digest) = (database.connect()?, Digest::default());
    connection.run("BEGIN")?;
    let mut statement = connection.prepare(sql)?;
    for parameters in runs {
        statement.run(&parameters.map(Integer), &mut digest)?;
    }
    connection.run("COMMIT")?;
    Ok(digest)
}

fn random_ids(count: u64, row_count: u64) -> impl Iterator<Item = u64> {
    (0..count).map(move |draw| 1 + scramble(!draw) % row_count)
}

fn insert_in_order(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    items::load(&*database.connect()?, 1..=row_count).map(|()| Digest::default())
}

fn insert_at_random(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    items::load(&*database.connect()?, items::shuffled_ids(row_count)).map(|()| Digest::default())
}

fn one_row_commits(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    let connection = database.connect()?;
    let mut statement = connection.prepare(items::INSERT)?;
    (1..=row_count / 20).try_for_each(|more| items::insert(&mut *statement, row_count + more))?;
    Ok(Digest::default())
}

const BY_ROWID: &str = "SELECT code, name FROM item WHERE id = ?";

/// Each read is a transaction.
fn read_one_by_one(database: &Database<'_>, count: u64, row_count: u64) -> Result<Digest> {
    let (connection, mut digest) = (database.connect()?, Digest::default());
    let mut statement = connection.prepare(BY_ROWID)?;
    for id in random_ids(count, row_count) {
        statement.run(&[Integer(id as i64)], &mut digest)?;
    }
    Ok(digest)
}

fn one_row_reads(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    read_one_by_one(database, row_count, row_count)
}

fn read_by_rowid(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    repeat(database, BY_ROWID, random_ids(row_count, row_count).map(|id| [id as i64]))
}

fn read_by_index(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    let codes = random_ids(row_count, row_count).map(|id| [items::code(id)]);
    repeat(database, "SELECT name, price FROM item WHERE code = ?", codes)
}

fn range_scan(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    let ranges = random_ids(row_count / 100, row_count).map(|id| [id as i64, id as i64 + 499]);
    repeat(database, "SELECT id, price, name FROM item WHERE id BETWEEN ? AND ?", ranges)
}

/// Each run parses a document, takes two values from it, walks an array and changes a member.
fn json_query(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    const SQL: &str = r#"
        SELECT body ->> '$.item.name', body ->> 'price', json_set(body, '$.item.seen', 1),
            (SELECT sum(value) FROM json_each(body, '$.sizes'))
        FROM (SELECT format('{"item": {"name": "%s", "note": "%s"}, "sizes": [%d, %d, 3, 4], "price": %d}',
            name, note, id, category, price) AS body FROM item WHERE id BETWEEN ? AND ? LIMIT 100)"#;
    let ranges = random_ids(row_count / 200, row_count).map(|id| [id as i64, id as i64 + 99]);
    repeat(database, SQL, ranges)
}

fn prepare(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    const STATEMENTS: [&str; 6] = [
        BY_ROWID,
        "SELECT title, count(*), max(price) FROM item JOIN category ON category.id = category \
         WHERE name >= 'k' AND price BETWEEN 10 AND 20 GROUP BY title ORDER BY 2 DESC LIMIT 10",
        "SELECT * FROM item WHERE category IN (SELECT id FROM category WHERE title LIKE 'c%')",
        "INSERT INTO item VALUES (NULL, 17, 3, 9.5, 'lantern', 'fragile')",
        "UPDATE item SET price = price * 1.1, note = 'dearer' WHERE code = ?",
        "DELETE FROM item WHERE name = ? AND price < 5",
    ];
    let connection = database.connect()?;
    for sql in STATEMENTS.iter().cycle().take(row_count as usize / 4) {
        connection.prepare(sql)?;
    }
    Ok(Digest::default())
}

/// Each read and each write is a transaction. The writer changes no column that is read.
fn readers_beside_writer(database: &Database<'_>, row_count: u64) -> Result<Digest> {
    let read = || read_one_by_one(database, row_count / 4, row_count);
    let writer = database.connect()?;
    let mut update = writer.prepare("UPDATE item SET price = price + 1 WHERE id = ?")?;
    thread::scope(|scope| {
        let readers = [scope.spawn(read), scope.spawn(read)];
        let mut digest = Digest::default();
        for id in random_ids(row_count / 20, row_count) {
            update.run(&[Integer(id as i64)], &mut digest)?;
        }
        readers.into_iter().try_fold(digest, |digest, reader| {
            Ok(digest.followed_by(reader.join().map_err(|_| "a reader panicked")??))
        })
    })
}
