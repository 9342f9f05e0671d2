//! Records: the form in which rows and index keys are stored.
//!
//! A record is a header and a body. The header is varints: its own length, then a serial type for
//! each field. The serial type gives the field's storage class and its length in the body.
//!
//! Text is read and written as it is; a file in another encoding is converted by the caller.

use std::cmp::Ordering;

use super::varint;
use crate::error::{Error, ErrorCode, Result};
use crate::limits::LengthLimit;
use crate::value::{Collation, Value, ValueRef, compare};

/// How one column of a key is ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyColumn {
    pub(crate) collation: Collation,
    pub(crate) descending: bool,
}

impl KeyColumn {
    #[inline(always)]
    pub(crate) fn compare(self, left: ValueRef<'_>, right: ValueRef<'_>) -> Ordering {
        let ordering = compare(left, right, self.collation);
        if self.descending { ordering.reverse() } else { ordering }
    }
}

/// How the keys of an index are ordered. Fields past the last column are binary and ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyOrder {
    pub(crate) columns: Vec<KeyColumn>,
}

impl KeyOrder {
    /// Orders two values of the field at `position`.
    #[inline(always)]
    pub(crate) fn compare_field(
        &self,
        position: usize,
        a: ValueRef<'_>,
        b: ValueRef<'_>,
    ) -> Ordering {
        self.column(position).compare(a, b)
    }

    #[inline(always)]
    pub(crate) fn column(&self, position: usize) -> KeyColumn {
        self.columns.get(position).copied().unwrap_or_default()
    }

    /// Where `record` stands relative to `key`. Only as many fields as both have are compared.
    pub(crate) fn compare_with_key(&self, record: &[u8], key: &[ValueRef<'_>]) -> Result<Ordering> {
        let mut fields = Fields::new(record)?;
        for (position, wanted) in key.iter().enumerate() {
            let Some(field) = fields.next() else { break };
            match self.compare_field(position, field?, *wanted) {
                Ordering::Equal => {}
                unequal => return Ok(unequal),
            }
        }
        Ok(Ordering::Equal)
    }

    /// Orders two records by their keys. A WITHOUT ROWID table's records have more fields than that.
    pub(crate) fn compare_records(&self, left: &[u8], right: &[u8]) -> Result<Ordering> {
        let pairs = Fields::new(left)?.zip(Fields::new(right)?).take(self.columns.len());
        for (position, (a, b)) in pairs.enumerate() {
            match self.compare_field(position, a?, b?) {
                Ordering::Equal => {}
                unequal => return Ok(unequal),
            }
        }
        Ok(Ordering::Equal)
    }
}

/// The serial type of a record's first field, its length, and the body; if they are easily found.
#[inline(always)]
fn first_field(record: &[u8]) -> Option<(u8, usize, &[u8])> {
    let &[header_length @ 2..0x80, serial_type @ ..0x80, ..] = record else { return None };
    let (body, length) = (record.get(header_length.into()..)?, body_length(serial_type.into()));
    (length <= body.len()).then_some((serial_type, length, body))
}

/// A short way to a record's first field, which works for most integers.
#[inline(always)]
pub(super) fn leading_integer(record: &[u8]) -> Option<i64> {
    let (1..=6, length, body) = first_field(record)? else { return None };
    Some(big_endian(body, length))
}

/// Likewise for most short texts.
#[inline(always)]
pub(super) fn leading_text(record: &[u8]) -> Option<&[u8]> {
    let (serial_type @ 13.., length, body) = first_field(record)? else { return None };
    (serial_type % 2 == 1).then(|| &body[..length])
}

/// Fails if `values` are too long for a record. If they are long at all, it makes room in `out`,
/// which would otherwise double.
#[inline]
pub(crate) fn reserve<'a>(
    values: impl Iterator<Item = ValueRef<'a>>,
    out: &mut Vec<u8>,
) -> Result<()> {
    const LONG: usize = 1 << 20;
    let (count, length) = values.fold((1, 0), |(count, length): (usize, usize), value| {
        (count + 1, length.saturating_add(value.size_bytes()))
    });
    if length >= LONG {
        LengthLimit::MAX.check(length)?;
        let most = length + count * (varint::MAX_LENGTH + size_of::<i64>());
        out.try_reserve_exact(most).or(Err(ErrorCode::NoMemory))?;
    }
    Ok(())
}

/// Appends the record of `values` to `out`.
pub(crate) fn encode<'a>(values: impl Iterator<Item = ValueRef<'a>> + Clone, out: &mut Vec<u8>) {
    let start = out.len();
    out.push(0);
    for value in values.clone() {
        varint::append(serial_type(value), out);
    }
    fill_in_header_length(out, start);
    for value in values {
        match value {
            ValueRef::Null => {}
            ValueRef::Integer(integer) => {
                let length = body_length(serial_type(value));
                // Eight bytes are quicker to copy than an unknown number of them.
                let end = out.len() + length;
                out.extend_from_slice(&integer.wrapping_shl(64 - 8 * length as u32).to_be_bytes());
                out.truncate(end);
            }
            ValueRef::Real(real) => out.extend_from_slice(&real.to_be_bytes()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => out.extend_from_slice(bytes),
        }
    }
}

/// The length counts itself, so it may outgrow the one byte that was left for it at `start`.
#[inline]
fn fill_in_header_length(out: &mut Vec<u8>, start: usize) {
    let types = (out.len() - start - 1) as u64;
    if types < 0x7f {
        out[start] = types as u8 + 1;
        return;
    }
    let own = varint::length(types + varint::length(types + 1) as u64);
    let mut bytes = [0; varint::MAX_LENGTH];
    varint::write(types + own as u64, &mut bytes);
    out.splice(start..=start, bytes[..own].iter().copied());
}

/// All the fields of a record, copied.
pub(crate) fn decode(record: &[u8]) -> Result<Vec<Value>> {
    Fields::new(record)?.map(|field| field.map(Value::from)).collect()
}

#[inline]
fn serial_type(value: ValueRef<'_>) -> u64 {
    match value {
        ValueRef::Null => 0,
        ValueRef::Integer(integer @ 0..=1) => 8 + integer as u64,
        ValueRef::Integer(integer) => {
            const BY_LENGTH: [u8; 8] = [1, 2, 3, 4, 5, 5, 6, 6];
            let bit_count = 64 - (integer ^ (integer >> 63)).leading_zeros();
            BY_LENGTH[bit_count as usize / 8 % 8].into()
        }
        ValueRef::Real(_) => 7,
        ValueRef::Blob(blob) => blob.len() as u64 * 2 + 12,
        ValueRef::Text(text) => text.len() as u64 * 2 + 13,
    }
}

/// The lengths for the serial types that take one byte.
static SHORT_LENGTHS: [u8; 128] = {
    let mut lengths = [0; 128];
    let mut serial_type = 0;
    while serial_type < lengths.len() {
        lengths[serial_type] = match serial_type {
            ..=4 => serial_type as u8,
            5 => 6,
            6 | 7 => 8,
            8..12 => 0,
            _ => (serial_type as u8 - 12) / 2,
        };
        serial_type += 1;
    }
    lengths
};

#[inline(always)]
fn body_length(serial_type: u64) -> usize {
    match serial_type {
        ..128 => SHORT_LENGTHS[serial_type as usize].into(),
        _ => usize::try_from((serial_type - 12) / 2).unwrap_or(usize::MAX),
    }
}

/// The number in the first `length` bytes of `rest`, of which there are one to eight.
#[inline(always)]
fn big_endian(rest: &[u8], length: usize) -> i64 {
    match rest.first_chunk() {
        Some(&word) => i64::from_be_bytes(word) >> (64 - 8 * length),
        None => match rest.first_chunk() {
            Some(&word) if length <= 4 => (i32::from_be_bytes(word) >> (32 - 8 * length)).into(),
            _ => {
                let sign = i64::from(rest[0] as i8);
                rest[1..length].iter().fold(sign, |total, &byte| total << 8 | i64::from(byte))
            }
        },
    }
}

/// The field in the first `length` bytes of `rest`.
#[inline(always)]
fn field_value(serial_type: u64, rest: &[u8], length: usize) -> ValueRef<'_> {
    if (1..=6).contains(&serial_type) {
        return ValueRef::Integer(big_endian(rest, length));
    }
    match serial_type {
        12.. if serial_type.is_multiple_of(2) => ValueRef::Blob(&rest[..length]),
        12.. => ValueRef::Text(&rest[..length]),
        7 => match f64::from_bits(big_endian(rest, 8) as u64) {
            real if real.is_nan() => ValueRef::Null,
            real => ValueRef::Real(real),
        },
        8 | 9 => ValueRef::Integer(serial_type as i64 - 8),
        _ => ValueRef::Null,
    }
}

#[cold]
fn malformed() -> Error {
    Error::corrupt("a record's header doesn't fit its length")
}

/// The fields of a record, in order, without copying. `nth` skips fields without decoding them.
#[derive(Clone)]
pub(crate) struct Fields<'a> {
    header: &'a [u8],
    body: &'a [u8],
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(crate) fn new(record: &'a [u8]) -> Result<Self> {
        let (length, start) = varint::read(record).ok_or_else(malformed)?;
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        let header = record.get(start..length).ok_or_else(malformed)?;
        Ok(Self { header, body: &record[length..] })
    }

    /// Fails unless the fields that are left fill the rest of the record.
    pub(crate) fn finish(mut self) -> Result<()> {
        while !self.header.is_empty() {
            self.pass()?;
        }
        if self.body.is_empty() { Ok(()) } else { Err(malformed()) }
    }

    /// Passes a field, and returns its serial type and length. After damage, there are no more.
    #[inline(always)]
    fn pass(&mut self) -> Result<(u64, usize)> {
        let (serial_type, length, header) = match *std::mem::take(&mut self.header) {
            [short @ ..0x80, ref rest @ ..] => (short.into(), body_length(short.into()), rest),
            ref header => {
                let (serial_type, type_length) = varint::read(header).ok_or_else(malformed)?;
                (serial_type, body_length(serial_type), &header[type_length..])
            }
        };
        *self = Self { header, body: self.body.get(length..).ok_or_else(malformed)? };
        Ok((serial_type, length))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<ValueRef<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.header.is_empty() {
            return None;
        }
        let rest = self.body;
        Some(match self.pass() {
            Ok((serial_type, length)) => Ok(field_value(serial_type, rest, length)),
            Err(error) => Err(error),
        })
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        for _ in 0..skipped {
            if self.header.is_empty() {
                return None;
            }
            if let Err(error) = self.pass() {
                return Some(Err(error));
            }
        }
        self.next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_read_back_around_every_boundary() {
        let integers = (0..63).flat_map(|bit| [1 << bit, (1 << bit) - 1, -(1 << bit), !(1 << bit)]);
        let mut values = vec![Value::Null, Value::Real(-1.5), Value::Text(vec![b'a'; 70])];
        values.extend(integers.map(Value::Integer));
        for count in 1..values.len() {
            let mut record = Vec::new();
            encode(values[..count].iter().map(Value::as_ref), &mut record);
            assert_eq!(decode(&record).unwrap(), values[..count]);
            assert!(decode(&record[..record.len() - 1]).is_err());
        }
    }
}
