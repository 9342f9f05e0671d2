//! Reading a file of separated values, as RFC 4180 lays it out.
//!
//! The usual readers mend a stray quote by guessing, and so merge rows. This one stops at it.

use crate::failure::Outcome;
use crate::input::{MAX_TEXT_BYTES, NUL_HINT, open_text, too_long};
use crate::interrupt;
use std::io::{BufReader, Bytes, Read};
use std::iter::Peekable;
use std::path::Path;

/// More than any table has. It bounds the memory that empty fields can take.
const MAX_FIELDS: usize = 100_000;

pub struct Records<'a> {
    pub path: &'a str,
    /// The fields of the current record. An empty line has none.
    pub fields: Vec<String>,
    bytes: Peekable<Bytes<BufReader<Box<dyn Read>>>>,
    delimiter: u8,
    /// The line that the next byte is on.
    line: u64,
    /// The line that the current record begins on.
    first_line: u64,
    record_bytes: usize,
}

impl<'a> Records<'a> {
    pub fn open(path: &'a str, delimiter: u8) -> Outcome<Self> {
        let source: Box<dyn Read> = Box::new(open_text(Path::new(path))?);
        let bytes = BufReader::new(source).bytes().peekable();
        let fields = Vec::new();
        Ok(Self { path, fields, bytes, delimiter, line: 1, first_line: 1, record_bytes: 0 })
    }

    /// `problem`, with the place of the current record.
    pub fn locate(&self, problem: &str) -> String {
        format!("{}:{}: {problem}", self.path, self.first_line)
    }

    /// Moves to the next record, if there is one.
    pub fn advance(&mut self) -> Outcome<bool> {
        interrupt::check()?;
        self.fields.clear();
        (self.first_line, self.record_bytes) = (self.line, 0);
        let mut next = self.next_byte()?;
        if next.is_none() {
            return Ok(false);
        }
        while !(self.fields.is_empty() && is_line_end(next)) {
            let mut field = Vec::new();
            next = match next {
                Some(b'"') => self.read_quoted(&mut field)?,
                first => self.read_plain(first, &mut field)?,
            };
            let field = String::from_utf8(field);
            let field = field.map_err(|_| self.locate("not UTF-8: save the file as UTF-8"))?;
            self.fields.push(field);
            if self.fields.len() > MAX_FIELDS {
                return Err(self.locate(&format!("more than {MAX_FIELDS} fields")).into());
            }
            if is_line_end(next) {
                break;
            }
            next = self.next_byte()?;
        }
        if next == Some(b'\r') && self.is_next(b'\n') {
            self.next_byte()?;
        }
        Ok(true)
    }

    /// Returns the byte that ends the field. A quote in its midst is a character like any other.
    fn read_plain(&mut self, mut next: Option<u8>, field: &mut Vec<u8>) -> Outcome<Option<u8>> {
        while !self.ends_field(next) {
            field.extend(next);
            next = self.next_byte()?;
        }
        Ok(next)
    }

    /// Reads on from the opening quote, and returns the byte that ends the field.
    fn read_quoted(&mut self, field: &mut Vec<u8>) -> Outcome<Option<u8>> {
        loop {
            match self.next_byte()? {
                None => return Err(self.locate("a quote is never closed").into()),
                Some(b'"') if self.is_next(b'"') => field.extend(self.next_byte()?),
                Some(b'"') => break,
                byte => field.extend(byte),
            }
        }
        let (line, next) = (self.line, self.next_byte()?);
        if self.ends_field(next) {
            return Ok(next);
        }
        let problem = format!(
            "a field that opens with a quote goes on after the quote that closes it, on line \
             {line}: double each quote inside a field, and check the separator"
        );
        Err(self.locate(&problem).into())
    }

    fn ends_field(&self, byte: Option<u8>) -> bool {
        is_line_end(byte) || byte == Some(self.delimiter)
    }

    fn is_next(&mut self, byte: u8) -> bool {
        matches!(self.bytes.peek(), Some(Ok(next)) if *next == byte)
    }

    fn next_byte(&mut self) -> Outcome<Option<u8>> {
        let byte = self.bytes.next().transpose();
        let byte = byte.map_err(|error| format!("cannot read {}: {error}", self.path))?;
        self.record_bytes += 1;
        match byte {
            _ if self.record_bytes > MAX_TEXT_BYTES => {
                return Err(self.locate(&too_long("the row")).into());
            }
            Some(0) => {
                return Err(self.locate(&format!("NUL byte: the file is {NUL_HINT}")).into());
            }
            Some(b'\n') => self.line += 1,
            Some(b'\r') if !self.is_next(b'\n') => self.line += 1,
            _ => {}
        }
        Ok(byte)
    }
}

fn is_line_end(byte: Option<u8>) -> bool {
    matches!(byte, None | Some(b'\n' | b'\r'))
}
