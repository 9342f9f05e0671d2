//! A change as a line of JSON in Debezium's envelope, as it writes them without schemas.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use shakedown_engine::Value;
use shakedown_engine::capture::{Change, Image, Operation, Record};

/// What `source.connector` says.
pub const CONNECTOR: &str = "shakedown";

/// How each line begins.
pub const OPENINGS: [&str; 2] = [r#"{"op":"#, r#"{"ddl":"#];

pub struct Envelope<'a> {
    pub log: &'a str,
    pub keys_by_rowid: bool,
}

/// Where an event comes from.
struct Origin {
    op: char,
    lsn: i64,
    time_ms: i64,
    snapshot: &'static str,
    transaction_id: Option<i64>,
    /// Whether no event of its transaction follows.
    commit: Option<bool>,
    transaction: Option<Image>,
}

impl Envelope<'_> {
    /// `is_last` tells that no other event of its transaction follows.
    pub fn of_record(&self, record: &Record, is_last: bool) -> String {
        let origin = Origin {
            op: match record.operation {
                Operation::Insert => 'c',
                Operation::Update => 'u',
                Operation::Delete => 'd',
            },
            lsn: record.id,
            time_ms: record.time.saturating_mul(1000),
            snapshot: "false",
            transaction_id: record.place.map(|place| place.transaction_id),
            commit: record.place.map(|_| is_last),
            transaction: record.place.map(|place| {
                Image::from_iter([
                    ("id", Value::from(place.transaction_id.to_string())),
                    ("total_order", place.order.into()),
                    ("data_collection_order", place.order_in_table.into()),
                ])
            }),
        };
        self.event(&record.change, &origin)
    }

    /// `snapshot` is `first`, `true` or `last`.
    pub fn of_snapshot(
        &self,
        change: &Change,
        (lsn, time_ms): (i64, i64),
        snapshot: &'static str,
    ) -> String {
        let (transaction_id, commit, transaction) = (None, None, None);
        let origin =
            Origin { op: 'r', lsn, time_ms, snapshot, transaction_id, commit, transaction };
        self.event(change, &origin)
    }

    /// The columns by which a consumer knows the row, unless the change doesn't hold them.
    pub fn key(&self, change: &Change) -> Option<Image> {
        match change {
            Change::Row { key, hidden_rowid: Some(name), .. } if self.keys_by_rowid => {
                Some(Image::from_iter([(*name, key.clone())]))
            }
            Change::Row { primary_key, .. } => primary_key.clone(),
            _ => None,
        }
    }

    fn event(&self, change: &Change, origin: &Origin) -> String {
        let common =
            format!(r#""source":{},"ts_ms":{}"#, self.source(change, origin), origin.time_ms);
        let Change::Row { before, after, .. } = change else {
            let sql = if let Change::Schema { sql, .. } = change { Some(sql) } else { None };
            return format!(r#"{{"ddl":{},"databaseName":"main",{common}}}"#, json!(sql));
        };
        let key = self.key(change);
        let whole = |row: &Option<Image>| row.as_ref().map(|row| with_key(row, key.as_ref()));
        // Without the old row, Debezium gives its key.
        let before =
            whole(before).or_else(|| key.clone().filter(|_| matches!(origin.op, 'u' | 'd')));
        let after = whole(after);
        let types =
            [("before", &before), ("after", &after)].into_iter().filter_map(|(name, row)| {
                let types = types(row.as_ref()?);
                (types.iter().len() > 0).then(|| format!(r#""{name}":{types}"#))
            });
        let types = types.collect::<Vec<_>>().join(",");
        let types = if types.is_empty() { types } else { format!(r#""types":{{{types}}},"#) };
        let [before, after, key, transaction] =
            [&before, &after, &key, &origin.transaction].map(object);
        format!(
            r#"{{"op":"{}","before":{before},"after":{after},"key":{key},{types}{common},"transaction":{transaction}}}"#,
            origin.op
        )
    }

    fn source(&self, change: &Change, origin: &Origin) -> String {
        let (table, key) = match change {
            Change::Row { table, key, .. } => (table.as_str().into(), spelled(key)),
            _ => (Value::Null, Value::Null),
        };
        let source = Image::from_iter([
            ("table", table),
            ("key", key),
            ("lsn", origin.lsn.into()),
            ("txId", origin.transaction_id.into()),
            ("ts_ms", origin.time_ms.into()),
            ("db", "main".into()),
            ("name", self.log.into()),
            ("connector", CONNECTOR.into()),
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("snapshot", origin.snapshot.into()),
        ]);
        // An image has no booleans.
        let mut source = source.to_string();
        source.insert_str(source.len() - 1, &format!(r#","commit":{}"#, json!(origin.commit)));
        source
    }
}

/// A key that is a hidden rowid joins the row as its last column.
fn with_key(row: &Image, key: Option<&Image>) -> Image {
    let hidden = key.into_iter().flat_map(Image::iter).filter(|(name, _)| row.get(name).is_none());
    row.iter().chain(hidden).map(|(name, value)| (name, value.clone())).collect()
}

fn object(row: &Option<Image>) -> String {
    let Some(row) = row else { return "null".to_owned() };
    row.iter().map(|(name, value)| (name, spelled(value))).collect::<Image>().to_string()
}

/// What JSON has no word for becomes a string, as Kafka Connect's converter makes it.
fn spelled(value: &Value) -> Value {
    match value {
        Value::Blob(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Value::Text(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
        Value::Real(f64::INFINITY) => "Infinity".into(),
        Value::Real(f64::NEG_INFINITY) => "-Infinity".into(),
        other => other.clone(),
    }
}

/// The columns whose string stands for something else. Text that isn't UTF-8 comes with its bytes.
fn types(row: &Image) -> Image {
    let kind = |value: &Value| match value {
        Value::Blob(_) => Some("blob".into()),
        Value::Real(real) if real.is_infinite() => Some("real".into()),
        Value::Text(bytes) if str::from_utf8(bytes).is_err() => Some(value.clone()),
        _ => None,
    };
    row.iter().filter_map(|(name, value)| Some((name, kind(value)?))).collect()
}

/// What an event that has been given out says about where to go on.
pub struct Bookmark {
    pub log: String,
    pub lsn: i64,
    pub stage: Stage,
    /// Tells its record from one of the same id in another history of the log.
    marks: [serde_json::Value; 4],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    WithinSnapshot,
    EndOfSnapshot,
    Change,
}

impl Bookmark {
    /// `None` unless the line is one of these events.
    pub fn of(line: &[u8]) -> Option<Self> {
        let mut event: serde_json::Value = serde_json::from_slice(line).ok()?;
        let source = event.get_mut("source").filter(|source| source["connector"] == CONNECTOR)?;
        Some(Self {
            log: source["name"].as_str()?.to_owned(),
            lsn: source["lsn"].as_i64().filter(|lsn| *lsn >= 0)?,
            stage: match source["snapshot"].as_str()? {
                "false" => Stage::Change,
                "last" => Stage::EndOfSnapshot,
                _ => Stage::WithinSnapshot,
            },
            marks: ["table", "key", "txId", "ts_ms"].map(|name| source[name].take()),
        })
    }

    pub fn is_of_same_record(&self, other: &Self) -> bool {
        self.marks == other.marks
    }
}
