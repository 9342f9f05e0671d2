//! The rows of `json_each` and `json_tree`.

use super::element::{Element, Kind};
use super::path::{Containers, End, Path};
use super::value::{Format, Input, sql_value, text_of};
use crate::limits::LengthLimit;
use crate::value::TextEncoding;
use crate::value::number::append_integer;
use crate::{Result, Value, ValueRef};

/// The last two are the arguments.
pub(crate) const WALK_COLUMNS: [&str; 10] =
    ["key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root"];

/// A pass over one element's children, or over it and all that is inside it.
pub(crate) struct Walk {
    document: Vec<u8>,
    is_recursive: bool,
    format: Format,
    /// The path at which it starts.
    root: Vec<u8>,
    /// How much of that is the path to the first row's container.
    root_container_length: usize,
    /// The containers around the current row, from the root on.
    containers: Vec<Place>,
    current: Place,
    is_started: bool,
}

/// An element, and what it is to its container.
#[derive(Clone, Copy)]
struct Place {
    element: Element,
    label: Option<Element>,
    index: usize,
}

impl Place {
    fn id(self) -> Value {
        Value::Integer(self.label.unwrap_or(self.element).start as i64)
    }

    /// The child of `container` at that offset, unless it ends there.
    fn within(
        container: Element,
        document: &[u8],
        at: usize,
        index: usize,
    ) -> Result<Option<Self>> {
        Ok(if at == container.end {
            None
        } else if container.kind == Kind::Object {
            let (label, element) = container.member_at(document, at)?;
            Some(Self { element, label: Some(label), index })
        } else {
            Some(Self { element: container.child_at(document, at)?, label: None, index })
        })
    }

    fn append_step(self, document: &[u8], path: &mut Vec<u8>) {
        let Some((kind, label)) = self.label.map(|label| (label.kind, label.payload(document)))
        else {
            path.push(b'[');
            append_integer(self.index as i64, path);
            return path.push(b']');
        };
        let is_plain = label.first().is_some_and(u8::is_ascii_alphabetic)
            && label.iter().all(u8::is_ascii_alphanumeric);
        let quote = (!is_plain).then_some(b'"');
        path.extend([b'.'].into_iter().chain(quote));
        let mut is_escaped = false;
        for &byte in label {
            let needs_escape =
                (byte == b'"' && !is_escaped) || (byte == b'\\' && kind == Kind::RawText);
            path.extend(needs_escape.then_some(b'\\').into_iter().chain([byte]));
            is_escaped = byte == b'\\' && !is_escaped && !needs_escape;
        }
        path.extend(quote);
    }
}

impl Walk {
    /// `None` if there are no rows.
    pub(crate) fn new(
        (json, root): (ValueRef<'_>, Option<ValueRef<'_>>),
        is_recursive: bool,
        format: Format,
        encoding: TextEncoding,
    ) -> Result<Option<Self>> {
        let Some(document) = Input::of(json, encoding).into_document()? else { return Ok(None) };
        let Some(root) = text_of(root.unwrap_or(ValueRef::Text(b"$")), encoding) else {
            return Ok(None);
        };
        let mut path = Path::new(&root)?;
        let end = path.follow(&document, &mut Containers::new()).map_err(|_| path.bad())?;
        let End::At(found) = end else { return Ok(None) };
        Ok(Some(Self {
            document: document.into(),
            is_recursive,
            format,
            root_container_length: root.len() - if is_recursive { found.step_length } else { 0 },
            root: root.into(),
            containers: Vec::new(),
            current: Place { element: found.element, label: found.label, index: found.index },
            is_started: false,
        }))
    }

    /// What the hidden columns show for these arguments.
    pub(crate) fn arguments(&self, json: ValueRef<'_>, encoding: TextEncoding) -> [Value; 2] {
        let json = match Input::of(json, encoding) {
            Input::Binary(document) => Value::Blob(document.to_vec()),
            _ => Value::Text(text_of(json, encoding).unwrap_or_default().into()),
        };
        [json, Value::Text(self.root.clone())]
    }

    /// Moves to the next row, if there is one.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        let is_container = self.is_at_container();
        if is_first && (self.is_recursive || !is_container) {
            return Ok(true);
        }
        let (mut at, mut index) = (self.current.element.end, self.current.index + 1);
        if is_container && (is_first || self.is_recursive) {
            self.containers.push(self.current);
            (at, index) = (self.current.element.payload_start, 0);
        }
        while let Some(container) = self.containers.last() {
            if let Some(next) = Place::within(container.element, &self.document, at, index)? {
                self.current = next;
                return Ok(true);
            }
            index = container.index + 1;
            self.containers.pop();
        }
        Ok(false)
    }

    /// Whether the row's value is an array or object, and so has the subtype.
    pub(crate) fn is_at_container(&self) -> bool {
        self.current.element.kind.is_container()
    }

    /// The row's value in one of the columns that aren't hidden.
    pub(crate) fn column(&self, position: usize, limit: LengthLimit) -> Result<Value> {
        let value = |element| sql_value(&self.document, element, self.format, limit);
        let is_root = self.containers.is_empty();
        limit.admit(match WALK_COLUMNS[position] {
            "key" if is_root && self.root_container_length == self.root.len() => Value::Null,
            "key" => match self.current.label {
                Some(label) => value(label)?,
                None => Value::Integer(self.current.index as i64),
            },
            "atom" if self.is_at_container() => Value::Null,
            "value" | "atom" => value(self.current.element)?,
            "type" => self.current.element.kind.name().into(),
            "id" => self.current.id(),
            "parent" if !self.is_recursive => Value::Null,
            "parent" => self.containers.last().map_or(Value::Null, |parent| parent.id()),
            "fullkey" => self.path_to((!is_root).then_some(&self.current)),
            _ if is_root => Value::Text(self.root[..self.root_container_length].to_vec()),
            _ => self.path_to(None),
        })
    }

    /// The path of the innermost container, with perhaps one more step.
    fn path_to(&self, last: Option<&Place>) -> Value {
        let mut path = self.root.clone();
        for place in self.containers.iter().skip(1).chain(last) {
            place.append_step(&self.document, &mut path);
        }
        Value::Text(path)
    }
}
