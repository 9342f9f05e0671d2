//! Events. Each is a varint for its length, and then a record whose first field is its kind.

use smallvec::{SmallVec, smallvec};

use super::{Digests, damaged};
use crate::catalog::Entry;
use crate::io::Permissions;
use crate::storage::record::{self, Fields};
use crate::storage::{HeaderField, TreeKind, varint};
use crate::value::TextEncoding;
use crate::{Result, Value, ValueRef};

type Values<'a> = SmallVec<[ValueRef<'a>; 12]>;

#[derive(Debug, PartialEq)]
pub(crate) enum Event<'a> {
    /// The events that follow are the work of one statement, which ran like this.
    Statement {
        pragmas: Pragmas,
        time_ms: i64,
    },
    /// The statement itself, to be run again.
    Text(Text<'a>),
    /// A change of schema that the engine made on the statement's behalf.
    Definition(&'a str),
    Header {
        field: HeaderField,
        value: u32,
    },
    /// The table of the rows that follow.
    Table(&'a str),
    /// A row's old key, unless it is new; and its new image, unless it is gone.
    Row {
        key: SmallVec<[ValueRef<'a>; 2]>,
        image: Values<'a>,
    },
    /// In a snapshot: a row of `sqlite_schema`, and the kind of its tree.
    Object {
        entry: Entry,
        tree: Option<TreeKind>,
    },
    /// In a snapshot: the next record in the tree of the last object.
    Record {
        rowid: i64,
        bytes: &'a [u8],
    },
    /// What the source held at this point, and so what the replica must hold.
    Digests(Digests),
    /// In the snapshot of a file that not everyone may read: who may.
    Permissions(Permissions),
    /// In the snapshot of a UTF-16 file, before its objects. SQL can tell, so a replica must match.
    Encoding(TextEncoding),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Text<'a> {
    pub sql: &'a str,
    /// It ended with an error, and kept its rows.
    pub failed: bool,
    pub warned: bool,
    pub last_insert_rowid: i64,
    /// Those that it drew, in order.
    pub random_rowids: Vec<i64>,
    pub parameters: Values<'a>,
}

/// The pragmas that affect what a statement does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pragmas {
    pub foreign_keys: bool,
    pub defer_foreign_keys: bool,
    pub recursive_triggers: bool,
    pub case_sensitive_like: bool,
    pub reverse_unordered_selects: bool,
    pub writable_schema: bool,
}

impl Pragmas {
    /// From the lowest bit up.
    fn flags(&mut self) -> [&mut bool; 6] {
        [
            &mut self.foreign_keys,
            &mut self.defer_foreign_keys,
            &mut self.recursive_triggers,
            &mut self.case_sensitive_like,
            &mut self.reverse_unordered_selects,
            &mut self.writable_schema,
        ]
    }

    fn to_bits(mut self) -> i64 {
        self.flags().into_iter().enumerate().map(|(bit, flag)| i64::from(*flag) << bit).sum()
    }

    fn from_bits(bits: i64) -> Option<Self> {
        let mut pragmas = Self::default();
        for (bit, flag) in pragmas.flags().into_iter().enumerate() {
            *flag = bits >> bit & 1 == 1;
        }
        (pragmas.to_bits() == bits).then_some(pragmas)
    }
}

const STATEMENT: i64 = 1;
const TEXT: i64 = 2;
const DEFINITION: i64 = 3;
const HEADER: i64 = 4;
const TABLE: i64 = 5;
const ROW: i64 = 6;
const OBJECT: i64 = 7;
const RECORD: i64 = 8;
const DIGESTS: i64 = 9;
const PERMISSIONS: i64 = 10;
const ENCODING: i64 = 11;

const TREES: [Option<TreeKind>; 3] = [None, Some(TreeKind::Table), Some(TreeKind::Index)];

impl<'a> Event<'a> {
    /// The fields of the database header that are replicated.
    pub(crate) const HEADER_FIELDS: [HeaderField; 2] =
        [HeaderField::UserVersion, HeaderField::ApplicationId];

    pub(crate) fn append_to(&self, part: &mut Vec<u8>) {
        let start = part.len();
        record::encode(self.fields().iter().copied(), part);
        let mut length = [0; varint::MAX_LENGTH];
        let width = varint::write((part.len() - start) as u64, &mut length);
        part.extend_from_slice(&length[..width]);
        part[start..].rotate_right(width);
    }

    fn fields(&self) -> Values<'_> {
        use ValueRef::{Blob, Integer, Null};
        match self {
            Self::Statement { pragmas, time_ms } => {
                smallvec![Integer(STATEMENT), Integer(pragmas.to_bits()), Integer(*time_ms)]
            }
            Self::Text(statement) => statement.fields(),
            Self::Definition(sql) => smallvec![Integer(DEFINITION), text(sql)],
            Self::Header { field, value } => {
                smallvec![Integer(HEADER), Integer(*field as i64), Integer((*value).into())]
            }
            Self::Table(name) => smallvec![Integer(TABLE), text(name)],
            Self::Row { key, image } => {
                let start = [Integer(ROW), Integer(key.len() as i64)];
                start.iter().chain(key).chain(image).copied().collect()
            }
            Self::Object { entry, tree } => smallvec![
                Integer(OBJECT),
                Integer(TREES.iter().take_while(|known| *known != tree).count() as i64),
                text(crate::catalog::kind_name(entry.kind)),
                text(&entry.name),
                text(&entry.table),
                entry.sql.as_deref().map_or(Null, text),
            ],
            Self::Record { rowid, bytes } => {
                smallvec![Integer(RECORD), Integer(*rowid), Blob(bytes)]
            }
            Self::Digests(digests) => {
                let pairs = digests.iter().flat_map(|(name, hash)| [text(name), Blob(hash)]);
                [Integer(DIGESTS)].into_iter().chain(pairs).collect()
            }
            Self::Encoding(encoding) => smallvec![Integer(ENCODING), Integer(*encoding as i64)],
            Self::Permissions(Permissions { mode, group }) => {
                smallvec![Integer(PERMISSIONS), Integer((*mode).into()), Integer((*group).into())]
            }
        }
    }

    fn from_fields(fields: &[ValueRef<'a>]) -> Option<Self> {
        use ValueRef::{Blob, Integer};
        Some(match *fields {
            [Integer(STATEMENT), Integer(bits), Integer(time_ms)] => {
                Self::Statement { pragmas: Pragmas::from_bits(bits)?, time_ms }
            }
            [Integer(TEXT), ref rest @ ..] => Self::Text(Text::from_fields(rest)?),
            [Integer(DEFINITION), sql] => Self::Definition(as_str(sql)?),
            [Integer(HEADER), Integer(offset), Integer(value)] => Self::Header {
                field: Self::HEADER_FIELDS.into_iter().find(|field| *field as i64 == offset)?,
                value: value.try_into().ok()?,
            },
            [Integer(TABLE), name] => Self::Table(as_str(name)?),
            [Integer(ROW), ref rest @ ..] => {
                let (key, image) = split_counted(rest)?;
                Self::Row { key: key.into(), image: image.into() }
            }
            [Integer(OBJECT), Integer(tree), kind, name, table, sql] => {
                let values = [kind, name, table, Integer(0), sql].map(Value::from);
                let tree = *TREES.get(usize::try_from(tree).ok()?)?;
                Self::Object { entry: Entry::from_values(0, &values).ok()?, tree }
            }
            [Integer(RECORD), Integer(rowid), Blob(bytes)] => Self::Record { rowid, bytes },
            [Integer(DIGESTS), ref pairs @ ..] => {
                let digest = |pair: &[ValueRef<'_>]| match *pair {
                    [name, Blob(hash)] => Some((as_str(name)?.to_owned(), hash.try_into().ok()?)),
                    _ => None,
                };
                Self::Digests(pairs.chunks(2).map(digest).collect::<Option<_>>()?)
            }
            [Integer(ENCODING), Integer(number @ 2..=3)] => {
                Self::Encoding(TextEncoding::numbered(number as u32))
            }
            [Integer(PERMISSIONS), Integer(mode), Integer(group)] => {
                let (mode, group) = (mode.try_into().ok()?, group.try_into().ok()?);
                Self::Permissions(Permissions { mode, group })
            }
            _ => return None,
        })
    }
}

impl<'a> Text<'a> {
    fn fields(&self) -> Values<'_> {
        let numbers = [
            self.failed.into(),
            self.warned.into(),
            self.last_insert_rowid,
            self.random_rowids.len() as i64,
        ];
        let mut fields: Values<'_> = smallvec![ValueRef::Integer(TEXT), text(self.sql)];
        fields.extend(numbers.iter().chain(&self.random_rowids).copied().map(ValueRef::Integer));
        fields.extend_from_slice(&self.parameters);
        fields
    }

    fn from_fields(fields: &[ValueRef<'a>]) -> Option<Self> {
        let [sql, failed, warned, last_insert_rowid, ref rest @ ..] = *fields else { return None };
        let (rowids, parameters) = split_counted(rest)?;
        Some(Self {
            sql: as_str(sql)?,
            failed: as_integer(failed)? != 0,
            warned: as_integer(warned)? != 0,
            last_insert_rowid: as_integer(last_insert_rowid)?,
            random_rowids: rowids.iter().copied().map(as_integer).collect::<Option<_>>()?,
            parameters: parameters.into(),
        })
    }
}

fn text(text: &str) -> ValueRef<'_> {
    ValueRef::Text(text.as_bytes())
}

fn as_str(value: ValueRef<'_>) -> Option<&str> {
    let ValueRef::Text(bytes) = value else { return None };
    str::from_utf8(bytes).ok()
}

fn as_integer(value: ValueRef<'_>) -> Option<i64> {
    let ValueRef::Integer(integer) = value else { return None };
    Some(integer)
}

/// Reads a count, and returns that many fields and the rest.
fn split_counted<'f, 'a>(
    fields: &'f [ValueRef<'a>],
) -> Option<(&'f [ValueRef<'a>], &'f [ValueRef<'a>])> {
    let (count, rest) = fields.split_first()?;
    rest.split_at_checked(as_integer(*count)?.try_into().ok()?)
}

/// The events of a part. After an error there are no more.
pub(crate) struct Events<'a>(pub &'a [u8]);

impl<'a> Events<'a> {
    fn take_event(&mut self) -> Option<Event<'a>> {
        let bytes = std::mem::take(&mut self.0);
        let (length, start) = varint::read(bytes)?;
        let (record, rest) = bytes[start..].split_at_checked(length.try_into().ok()?)?;
        let fields = Fields::new(record).ok()?.collect::<Result<Values<'a>>>().ok()?;
        let event = Event::from_fields(&fields)?;
        self.0 = rest;
        Some(event)
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Result<Event<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_left = !self.0.is_empty();
        is_left.then(|| self.take_event().ok_or_else(|| damaged("an event is malformed")))
    }
}
