//! Values: from small domains so that they collide, and of the sizes at which storage changes its ways.

use super::author::{Author, commas};
use super::schema::{Collation, Column, Domain, ParentColumn, Table};
use crate::feature::Feature;
use crate::value::Value;

/// Integers at which a record's encoding, or a varint's length, changes.
const BOUNDARIES: &[i64] =
    &[0, -1, 127, 128, -129, 32767, 32768, 8_388_608, 2_147_483_647, -2_147_483_649, 1 << 47];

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

impl Author<'_> {
    /// A value for a column, as a literal, a parameter or a short expression.
    pub fn value_for(&mut self, column: &Column) -> String {
        let null_percent = if column.is_required {
            1
        } else if column.domain == Domain::Reference {
            30
        } else {
            8
        };
        if self.choices.percent(null_percent) {
            return self.spell(Value::Null);
        }
        if let Some(key) = column.parent.and_then(|parent| self.parent_key(parent)) {
            return key;
        }
        match column.domain {
            Domain::Long => self.long_value(),
            // The lowest keys are the likeliest to exist, and to be referred to.
            Domain::Integer if column.is_unique && self.wants(Feature::ConflictMode, 20) => {
                self.operand_for(&Column { domain: Domain::Reference, ..*column })
            }
            _ => self.operand_for(column),
        }
    }

    /// Mostly, the value that a parent's first row has in that column.
    fn parent_key(&mut self, ParentColumn { table, name }: ParentColumn) -> Option<String> {
        let parent = self.schema.tables.iter().find(|it| it.name == table)?;
        let is_there = parent.columns.iter().any(|column| column.name == name);
        // A bare name that the parent lacks could mean the outer table's, which old releases refuse.
        let order = commas(parent.key_columns().iter().map(|key| format!("{table}.{}", key.name)));
        let may_ask = self.subqueries_left > 0 && self.profile.allows(Feature::Subquery);
        (is_there && may_ask && self.choices.percent(90))
            .then(|| format!("(SELECT {name} FROM {table} ORDER BY {order} LIMIT 1)"))
    }

    /// A value that the column is likely to hold, to compare it with.
    pub fn operand_for(&mut self, column: &Column) -> String {
        let value = self.constant_for(column);
        self.spell(value)
    }

    pub fn constant_for(&mut self, column: &Column) -> Value {
        if self.wants(Feature::Extremes, 4) {
            return self.extreme();
        }
        if !column.is_unique && self.choices.percent(self.profile.lookalike_percent) {
            return self.lookalike();
        }
        // A unique column needs more room, or little would ever get in.
        let limit = self.profile.key_limit * if column.is_unique { 3 } else { 1 };
        let is_mixed = column.domain == Domain::Any || self.wants(Feature::MixedTypes, 8);
        let domains = [
            Domain::Integer,
            Domain::Integer,
            Domain::Real,
            Domain::Text,
            Domain::Blob,
            Domain::Any,
        ];
        let (domain, number) = (
            if is_mixed { self.choices.one_of(&domains) } else { column.domain },
            self.choices.below(limit),
        );
        match domain {
            Domain::Integer => Value::Integer(number as i64),
            Domain::Reference => Value::Integer(self.choices.magnitude(limit.min(8)) as i64),
            // Halves add up exactly, in any order.
            Domain::Real => Value::Real(number as f64 + 0.5),
            Domain::Text | Domain::Long => self.word(number, column.collation),
            Domain::Blob => Value::Blob(vec![b'a' + (number % 26) as u8; 1 + number / 26]),
            Domain::Any => Value::text(self.choices.one_of(ODD_TEXTS)),
        }
    }

    /// So few values that columns often agree, but only by the rules of one of them.
    fn lookalike(&mut self) -> Value {
        match self.choices.one_of(&["", "", "1", "01", "1 ", "a", "A", "a "]) {
            "" => Value::Integer(1),
            text => Value::text(text),
        }
    }

    fn word(&mut self, number: usize, collation: Collation) -> Value {
        let mut word = char::from(b'a' + (number % 6) as u8).to_string() + &"xyz"[..number / 6 % 4];
        if number >= 24 {
            word += &(number / 24).to_string();
        }
        let varies = collation != Collation::Binary || self.profile.has(Feature::Collation);
        match if varies { self.choices.below(5) } else { 0 } {
            3 => word.make_ascii_uppercase(),
            4 => word.push(' '),
            _ => {}
        }
        Value::text(word)
    }

    fn extreme(&mut self) -> Value {
        let reals =
            [1e300, -1e-300, f64::INFINITY, 9_007_199_254_740_993.0, 9.223_372_036_854_776e18, 0.1];
        // Arithmetic on the largest integers gives reals of many digits.
        match if self.profile.prints_reals_alike() { self.choices.below(4) } else { 0 } {
            0 | 1 => Value::Integer(self.choices.one_of(BOUNDARIES)),
            2 => Value::Integer(self.choices.one_of(&[
                i64::MAX - 1_000_000,
                i64::MIN,
                i64::MIN + 1,
                (1 << 53) + 1,
            ])),
            _ => Value::Real(self.choices.one_of(&reals)),
        }
    }

    /// A value for a table's key column. Keys that exist are mostly the low ones.
    pub fn existing_key(&mut self, table: &Table, column: &Column) -> String {
        if column.domain != Domain::Integer {
            return self.operand_for(column);
        }
        let key = self.choices.between(1, table.rows.max(3));
        self.spell(Value::Integer(key as i64))
    }

    /// How many bytes a long value has.
    pub fn long_length(&mut self) -> usize {
        let page = self.profile.settings.page_size as usize;
        match self.choices.below(10) {
            0..=3 => self.choices.between(20, page.min(4096) / 3),
            // Around the most that an index cell, or a table cell, keeps on its own page.
            4 | 5 => (page / 4).saturating_sub(self.choices.below(60)),
            6 => page - self.choices.below(70),
            7 | 8 => self.choices.between(page / 2, 2 * page),
            _ => self.choices.between(page, page * if page > 4096 { 3 } else { 12 }),
        }
    }

    fn long_value(&mut self) -> String {
        let (length, tag) = (self.long_length(), self.choices.below(self.profile.key_limit * 3));
        match self.choices.below(6) {
            0 => format!("zeroblob({length})"),
            // Keys that differ only at the end of their overflow chains.
            1 | 2 => format!("hex(zeroblob({})) || {tag}", length / 2),
            // A pattern whose period is prime, so that no two pages of a chain look alike.
            _ => format!("replace(hex(zeroblob({})), '00', 'k{tag:05}_')", length / 7 + 1),
        }
    }

    /// A constant as a literal, or as a parameter if the statement takes them.
    pub fn spell(&mut self, value: Value) -> String {
        match &mut self.params {
            Some(params) => {
                params.push(value);
                format!("?{}", params.len())
            }
            None => value.to_string(),
        }
    }
}
