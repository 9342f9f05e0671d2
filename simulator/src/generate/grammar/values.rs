//! Constants: from small domains so that they collide, and of the sizes at which storage changes its ways.

use std::rc::Rc;

use super::{Grammar, Place};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain};
use crate::generate::tree::{Expr, Limit, Name, Ordering, Query, Select, Source};
use crate::value::Value;

/// After a rowid above this, the next ones could be random.
const LAST_ROWID: i64 = i64::MAX - 1_000_000;

const MOST_REMEMBERED: usize = 64;

const ODD_TEXTS: &[&str] = &[
    "",
    " ",
    "7",
    "07",
    " 7 ",
    "-3",
    "2.5",
    "1e2",
    "3x",
    "0x10",
    "it's",
    "é",
    "Ünï",
    "%",
    "a_",
    "\"\\/",
    "\t\r\u{8}\u{c}",
    "\u{1}😀",
];

impl Grammar<'_> {
    /// A value to store in a column.
    pub(super) fn value_for(&mut self, column: &Column) -> Expr {
        self.known_value_for(column).0
    }

    /// With its value, if it is a constant.
    pub(super) fn known_value_for(&mut self, column: &Column) -> (Expr, Option<Value>) {
        let null_percent = match column.domain {
            // NULL asks for a new rowid.
            Domain::Integer if column.is_key && column.is_typed => self.profile.null_percent,
            _ if column.is_required => 1,
            Domain::Reference => 30,
            _ => self.profile.null_percent,
        };
        if self.choices.percent(null_percent) {
            return (self.spell(Value::Null, column), Some(Value::Null));
        }
        if let Some(key) = column.parent.and_then(|it| self.first_value(it.table, it.name)) {
            return (key, None);
        }
        let value = match column.domain {
            Domain::Long => return (self.long_value(), None),
            Domain::Integer if column.is_unique && self.wants(Feature::ConflictMode, 20) => {
                // The lowest keys are the likeliest to be referred to.
                let low = self.constant_for(&Column { domain: Domain::Reference, ..*column });
                let is_alike = |(own, value): &&(Column, Value)| {
                    own.is_unique && own.name == column.name && value.as_integer().is_some()
                };
                let used = self.schema.stored.iter().filter(is_alike).map(|it| it.1.clone());
                match self.choices.any_of(used).filter(|_| self.choices.percent(50)).unwrap_or(low)
                {
                    Value::Integer(number) => Value::Integer(number.min(LAST_ROWID)),
                    other => other,
                }
            }
            _ => self.storable(column),
        };
        let stored = Rc::make_mut(&mut self.schema.stored);
        stored.drain(..usize::from(stored.len() == MOST_REMEMBERED));
        stored.push((*column, value.clone()));
        (self.spell(value.clone(), column), Some(value))
    }

    /// Mostly a constant that the column accepts.
    fn storable(&mut self, column: &Column) -> Value {
        // Rows of different tables then match, and so do those of one.
        let is_repeated =
            self.profile.is_solo && self.choices.percent(if column.is_unique { 10 } else { 45 });
        let value = if is_repeated {
            self.likely_in(&Column { name: "", ..*column })
        } else {
            self.constant_for(column)
        };
        let fits = match (column.domain, &value) {
            _ if !column.is_typed => true,
            (Domain::Integer, Value::Integer(number)) if column.is_key => {
                return Value::Integer(LAST_ROWID.min(*number));
            }
            (Domain::Integer | Domain::Reference, value) => matches!(value, Value::Integer(_)),
            (Domain::Real, value) => matches!(value, Value::Integer(_) | Value::Real(_)),
            (Domain::Blob, value) => matches!(value, Value::Blob(_)),
            (_, value) => !matches!(value, Value::Blob(_)),
        };
        let is_huge = value.to_string().len() > 18;
        if fits || !is_huge && self.choices.percent(15) { value } else { self.usual(column) }
    }

    /// Mostly, the value that a table's first row has in a column.
    pub(super) fn first_value(&mut self, table: Name, name: Name) -> Option<Expr> {
        self.first_value_where(table, name, None)
    }

    /// Mostly, a value of the column that another row refers to. Changing its row sets the most off.
    pub(super) fn referred_value(&mut self, table: Name, name: Name) -> Option<Expr> {
        let refers =
            |it: &&Column| it.parent.is_some_and(|it| (it.table, it.name) == (table, name));
        let children = self.schema.tables.iter().flat_map(|child| {
            child.columns.iter().filter(refers).map(|column| (child.name, column.name))
        });
        let (child, name) =
            self.choices.any_of(children).filter(|_| self.place == Place::Statement)?;
        let is_set = Expr::Postfix(Box::new(Expr::Column(Some(child), name)), "IS NOT NULL");
        self.first_value_where(child, name, Some(is_set))
    }

    fn first_value_where(&mut self, table: Name, name: Name, filter: Option<Expr>) -> Option<Expr> {
        let found = self.schema.table(table).filter(|it| it.has_column(name))?;
        // A bare name that this table lacks could mean the outer table's, which old releases refuse.
        let keys = found.key_columns().into_iter().map(|key| Expr::Column(Some(table), key.name));
        let order = keys.map(|key| Ordering(key, "")).collect();
        let select =
            Select::of(vec![Expr::Column(None, name)], Some(Source::table(table, table)), filter);
        let query =
            Query { order, limit: Some(Limit(Expr::integer(1), None)), ..select.into_query() };
        (self.profile.allows(Feature::Subquery) && self.choices.percent(92))
            .then(|| Expr::subquery(query))
    }

    /// A value that the column is likely to hold, to compare it with.
    pub(super) fn operand_for(&mut self, column: &Column) -> Expr {
        let value = if self.choices.percent(4) { Value::Null } else { self.likely_in(column) };
        self.spell(value, column)
    }

    /// Mostly a value that was stored in a column of this name, or a neighbour of one.
    pub(super) fn likely_in(&mut self, column: &Column) -> Value {
        let is_alike = |own: &Column| {
            own.domain == column.domain && (own.name == column.name || column.name.is_empty())
        };
        let stored = self.schema.stored.iter().filter(|(own, _)| is_alike(own));
        match self.choices.any_of(stored).map(|(_, value)| value.clone()) {
            Some(value) if self.choices.percent(55) => value,
            Some(value) if self.choices.percent(25) => self.neighbour(value),
            _ => self.constant_for(column),
        }
    }

    pub(super) fn constant(&mut self, domain: Domain) -> Expr {
        self.operand_for(&Column::plain("", domain))
    }

    /// Perhaps gives a parameter another value, for the next run of its statement.
    pub fn draw_again(&mut self, value: &mut Value, column: &Column) {
        match value {
            Value::Integer(number @ 0..1000) if self.choices.percent(50) => *number += 1,
            _ if self.choices.percent(50) => *value = self.storable(column),
            _ => {}
        }
    }

    pub(super) fn constant_for(&mut self, column: &Column) -> Value {
        let percent = match column.domain {
            Domain::Json | Domain::Time | Domain::Reference => self.profile.palette_percent / 8,
            _ if column.is_unique && !self.profile.is_solo => self.profile.palette_percent / 8,
            _ => self.profile.palette_percent,
        };
        let palette = &self.profile.palettes[self.schema.palette];
        if palette.is_empty() || !self.choices.percent(percent) {
            return self.usual(column);
        }
        let value = self.choices.one_of(palette);
        if self.choices.percent(8) { self.neighbour(value) } else { value }
    }

    fn usual(&mut self, column: &Column) -> Value {
        use Domain::{Any, Blob, Integer, Real, Text};
        // A unique column needs more room, or little would ever get in.
        let room = if self.profile.is_solo { 2 } else { 3 };
        let limit = self.profile.key_limit * if column.is_unique { room } else { 1 };
        let is_mixed =
            column.domain == Any || !column.is_typed && self.wants(Feature::MixedTypes, 5);
        let domains = [(8, Integer), (1, Real), (3, Text), (1, Blob), (1, Any)];
        let domain = if is_mixed { self.choices.weighted(&domains) } else { column.domain };
        // Where values may repeat, a few are common, as a status is. Conditions on them then hold for some rows.
        let is_skewed = !column.is_unique && !self.profile.is_solo && self.choices.percent(70);
        let number = self.choices.below(if is_skewed { 3 } else { limit });
        match domain {
            Integer if self.choices.percent(5) => Value::Integer(-1 - number as i64),
            Integer => Value::Integer(number as i64),
            Domain::Reference => Value::Integer(self.choices.magnitude(limit.min(8)) as i64),
            // Halves add up exactly, in any order.
            Real => Value::Real(number as f64 + self.choices.one_of(&[0.0, 0.5])),
            Text | Domain::Long => self.word(number),
            Blob => Value::Blob(vec![b'a' + (number % 26) as u8; 1 + number / 26]),
            Domain::Json => Value::text(self.json_text()),
            Domain::Time => self.time_value(),
            Any => Value::text(self.choices.one_of(ODD_TEXTS)),
        }
    }

    fn word(&mut self, number: usize) -> Value {
        let mut word = char::from(b'a' + (number % 6) as u8).to_string() + &"xyz"[..number / 6 % 4];
        if number >= 24 {
            word += &(number / 24).to_string();
        }
        match if self.profile.has(Feature::Collation) { self.choices.below(6) } else { 0 } {
            4 => word.make_ascii_uppercase(),
            5 => word.push(' '),
            _ => {}
        }
        Value::text(word)
    }

    /// The next value, or the same one in another type, case or spelling.
    pub(super) fn neighbour(&mut self, value: Value) -> Value {
        let is_retyped = self.profile.has(Feature::MixedTypes) && self.choices.percent(50);
        let step = self.choices.one_of(&[1, -1]);
        match value {
            Value::Integer(_) | Value::Real(_) if is_retyped && step > 0 => {
                Value::text(value.to_string())
            }
            Value::Integer(number) if is_retyped => Value::Real(number as f64),
            Value::Integer(number) => Value::Integer(number.saturating_add(step)),
            Value::Real(real) if is_retyped => Value::Integer(real as i64),
            Value::Real(real) => Value::Real(real + step as f64 / 2.0),
            Value::Text(bytes) if is_retyped => Value::Blob(bytes),
            Value::Text(bytes) if step > 0 => Value::Text([&bytes[..], b" "].concat()),
            Value::Text(bytes) if bytes.iter().any(u8::is_ascii_lowercase) => {
                Value::Text(bytes.to_ascii_uppercase())
            }
            Value::Text(bytes) => Value::Text(bytes.to_ascii_lowercase()),
            Value::Blob(bytes) => Value::Blob([&bytes[..], b"\0"].concat()),
            Value::Null => Value::Integer(0),
        }
    }

    /// A count, a place or an offset, now and then one that makes no sense as such.
    pub(super) fn small(&mut self) -> Expr {
        let odd = self.if_current(1);
        let huge = self.if_current(self.share(Feature::Extremes, 1));
        let (number, large) = (self.choices.below(4) as i64, [1 << 31, (1 << 32) + 1, i64::MAX]);
        let large = self.choices.one_of(&large);
        let value = self.choices.weighted(&[
            (24, Value::Integer(number)),
            (4, Value::Integer(4 + number * 5)),
            (6, Value::Integer(-1 - number)),
            (odd, Value::Null),
            (odd, Value::Real(number as f64 + 0.5)),
            (odd, Value::text(number.to_string())),
            (huge, Value::Integer(large)),
            (huge, Value::Integer(-large - number % 2)),
        ]);
        self.spell(value, &Column::plain("", Domain::Reference))
    }

    /// A number up to `most` that bounds the work to be done. It is never bound, and so never drawn again.
    pub(super) fn count(&mut self, least: usize, most: usize) -> Expr {
        Expr::integer(self.choices.between(least, most))
    }

    /// How many bytes a long value has.
    pub(super) fn long_length(&mut self) -> usize {
        let page = self.profile.settings.page_size as usize;
        let ranges = [
            (4, (20, page.min(4096) / 3)),
            // Around the most that an index cell, or a table cell, keeps on its own page.
            (2, (page / 4 - 59, page / 4)),
            (1, (page - 69, page)),
            (2, (page / 2, 2 * page)),
            (1, (page, page * if page > 4096 { 3 } else { 12 })),
        ];
        let (least, most) = self.choices.weighted(&ranges);
        self.choices.between(least, most)
    }

    fn long_value(&mut self) -> Expr {
        let (length, tag) = (self.long_length(), self.choices.below(self.profile.key_limit * 3));
        let zeros = |length: usize| Expr::call("zeroblob", [Expr::integer(length)]);
        let digits = |length: usize| Expr::call("hex", [zeros(length)]);
        let pattern = [digits(length / 7 + 1), Expr::text("00"), Expr::text(format!("k{tag:05}_"))];
        self.choices.weighted(&[
            (1, zeros(length)),
            // Keys that differ only at the end of their overflow chains.
            (2, digits(length / 2).with("||", Expr::integer(tag))),
            // A pattern whose period is prime, so that no two pages of a chain look alike.
            (3, Expr::call("replace", pattern)),
        ])
    }

    /// A constant as a literal, or as a parameter if the statement takes them.
    pub(super) fn spell(&mut self, value: Value, column: &Column) -> Expr {
        if let Some(params) = self.params.as_mut().filter(|_| self.choices.percent(75)) {
            params.push((value, *column));
            return Expr::word(&format!("?{}", params.len()));
        }
        // SQLite keeps such a blob as a length, until something needs its bytes.
        if let Value::Blob(bytes) = &value
            && bytes.iter().all(|byte| *byte == 0)
            && self.wants(Feature::Function, 50)
        {
            return Expr::call("zeroblob", [Expr::integer(bytes.len())]);
        }
        if !self.chance("odd spelling", 3) {
            return Expr::Value(value);
        }
        let has_separators = self.profile.knows(46);
        match value {
            Value::Integer(0) => Expr::word("FALSE"),
            Value::Integer(1) => Expr::word("TRUE"),
            Value::Integer(number @ 2..) if has_separators && self.choices.percent(30) => {
                Expr::word(&format!("0_{number}"))
            }
            Value::Integer(number) if number > i64::MIN => Expr::word(&format!("0x{number:x}")),
            Value::Real(real) if real.is_finite() && real > 0.0 => Expr::word(&format!("{real:e}")),
            value => Expr::Value(value),
        }
    }
}
