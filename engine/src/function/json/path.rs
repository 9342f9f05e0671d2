//! Paths, such as `$.a[2]."b c"[#-1]`.
//!
//! As in SQLite, a path is read only as far as the document follows it. What comes after a step
//! that finds nothing is no error, whatever it is.

use smallvec::SmallVec;

use super::element::{Element, Kind, MAX_DEPTH, malformed};
use super::text::Label;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    /// As an error shows it.
    written: &'a [u8],
    /// The steps that haven't been taken.
    rest: &'a [u8],
    depth: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    /// A label, as the payload of a string of that kind.
    Label(Kind, &'a [u8]),
    Index(usize),
}

/// An element that a path has led to.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub element: Element,
    pub label: Option<Element>,
    /// Its position, if it is in an array.
    pub index: usize,
    /// The length of the path's last step.
    pub step_length: usize,
}

/// Where a path ends in a document.
pub(super) enum End<'a> {
    At(Found),
    /// The innermost container lacks what this step asks for, and would have it at its end.
    Vacancy(Step<'a>),
    /// At an array's element of that kind, whose header claims more bytes than there are.
    Oversized(Kind),
    Nowhere,
}

/// The containers that a path has entered, the outermost first.
pub(super) type Containers = SmallVec<[Element; 4]>;

impl<'a> Path<'a> {
    pub(super) fn new(written: &'a [u8]) -> Result<Self> {
        let path = Self::of_steps(written, written.get(1..).unwrap_or_default());
        if written.starts_with(b"$") { Ok(path) } else { Err(path.bad()) }
    }

    /// For a short form, which stands for these steps.
    pub(super) fn of_steps(written: &'a [u8], steps: &'a [u8]) -> Self {
        Self { written, rest: steps, depth: 0 }
    }

    #[cold]
    pub(super) fn error(&self, problem: &str) -> Error {
        let quoted = String::from_utf8_lossy(self.written).replace('\'', "''");
        Error::sql(format!("{problem}: '{quoted}'"))
    }

    pub(super) fn bad(&self) -> Error {
        self.error("bad JSON path")
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn is_at_index(&self) -> bool {
        self.rest.starts_with(b"[")
    }

    pub(super) fn ends_with_bracket(&self) -> bool {
        self.written.ends_with(b"]")
    }

    /// `None` if the step counts back past the start of an array of that `length`, whatever follows
    /// its digits.
    pub(super) fn take_step(&mut self, length: impl FnOnce() -> usize) -> Result<Option<Step<'a>>> {
        let step = match self.rest {
            [b'.', b'"', rest @ ..] => quoted_label(rest),
            [b'.', rest @ ..] => {
                let length = rest.iter().take_while(|byte| !matches!(byte, b'.' | b'[')).count();
                (length > 0).then(|| (Step::Label(Kind::RawText, &rest[..length]), &rest[length..]))
            }
            [b'[', b'#', b']', rest @ ..] => Some((Step::Index(length()), rest)),
            [b'[', b'#', b'-', rest @ ..] => {
                let (distance, rest) = number(rest).ok_or_else(|| self.bad())?;
                let Some(index) = length().checked_sub(distance) else { return Ok(None) };
                closed((index, rest))
            }
            [b'[', rest @ ..] => number(rest).and_then(closed),
            _ => None,
        };
        let (step, rest) = step.ok_or_else(|| self.bad())?;
        self.rest = rest;
        Ok(Some(step))
    }

    /// Counts one more container that has been entered.
    pub(super) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth >= MAX_DEPTH { Err(Error::sql("JSON path too deep")) } else { Ok(()) }
    }

    pub(super) fn find(mut self, document: &[u8]) -> Result<Option<Found>> {
        let end = self.follow(document, &mut Containers::new())?;
        match end {
            End::At(found) => Ok(Some(found)),
            End::Oversized(_) => Err(malformed()),
            End::Vacancy(_) | End::Nowhere => Ok(None),
        }
    }

    pub(super) fn follow(&mut self, document: &[u8], entered: &mut Containers) -> Result<End<'a>> {
        let root = Element::root(document)?;
        let mut found = Found { element: root, label: None, index: 0, step_length: 0 };
        while !self.is_used_up() {
            let (container, length) = (found.element, self.rest.len());
            if self.is_at_index() && container.kind != Kind::Array {
                return Ok(End::Nowhere);
            }
            let Some(step) = self.take_step(|| container.children(document).count())? else {
                return Ok(End::Nowhere);
            };
            entered.push(container);
            match step.take(document, container)? {
                End::At(next) => found = Found { step_length: length - self.rest.len(), ..next },
                End::Oversized(_) if !self.is_used_up() => return Ok(End::Nowhere),
                end => return Ok(end),
            }
            self.descend()?;
        }
        Ok(End::At(found))
    }
}

fn quoted_label(text: &[u8]) -> Option<(Step<'_>, &[u8])> {
    let (mut length, mut kind) = (0, Kind::RawText);
    loop {
        match text.get(length)? {
            b'"' => return Some((Step::Label(kind, &text[..length]), &text[length + 1..])),
            b'\\' => (length, kind) = (length + 2, Kind::Text5),
            _ => length += 1,
        }
    }
}

/// The number that `text` starts with, and what follows it.
fn number(text: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
    let append =
        |sum: usize, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    (!digits.is_empty()).then(|| (digits.iter().fold(0, append), rest))
}

fn closed((index, rest): (usize, &[u8])) -> Option<(Step<'_>, &[u8])> {
    Some((Step::Index(index), rest.strip_prefix(b"]")?))
}

impl<'a> Step<'a> {
    fn take(self, document: &[u8], container: Element) -> Result<End<'a>> {
        let at = |element, label, index| End::At(Found { element, label, index, step_length: 0 });
        let wanted = match self {
            Self::Label(..) if container.kind != Kind::Object => return Ok(End::Nowhere),
            Self::Label(kind, payload) => {
                let wanted = Label::new(kind, payload);
                for member in container.members(document) {
                    let (label, value) = member?;
                    if Label::new(label.kind, label.payload(document)).is(&wanted) {
                        return Ok(at(value, Some(label), 0));
                    }
                }
                return Ok(End::Vacancy(self));
            }
            Self::Index(index) => index,
        };
        let (mut count, mut start) = (0, container.payload_start);
        for child in container.children(document) {
            if count == wanted {
                let oversized = |_| End::Oversized(Kind::of(document[start]));
                return Ok(child.map_or_else(oversized, |child| at(child, None, count)));
            }
            (count, start) = (count + 1, child?.end);
        }
        Ok(if count == wanted { End::Vacancy(self) } else { End::Nowhere })
    }
}
