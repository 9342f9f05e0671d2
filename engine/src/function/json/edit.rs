//! Changing a document at the end of a path.

use std::borrow::Cow;
use std::ops::Range;

use super::element::{Element, Header, Kind, append_element, malformed, splice};
use super::path::{Containers, End, Path, Step};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    /// Only where there is nothing.
    Insert,
    /// Only where there is something.
    Replace,
    Set,
    /// Before an array's element, or after its last.
    InsertInArray,
}

impl Edit {
    pub(super) fn function_name(self) -> &'static str {
        match self {
            Self::Insert => "json_insert",
            Self::Replace => "json_replace",
            Self::Set => "json_set",
            Self::InsertInArray => "json_array_insert",
        }
    }

    /// `value` is one element.
    pub(super) fn apply(
        self,
        document: &mut Vec<u8>,
        mut path: Path<'_>,
        value: &[u8],
    ) -> Result<()> {
        let mut containers = Containers::new();
        let not_in_array = |path: Path<'_>| Err(path.error("not an array element"));
        let (range, bytes) = match (path.follow(document, &mut containers)?, self) {
            (End::Nowhere, _) | (End::At(_), Self::Insert) | (End::Vacancy(_), Self::Replace) => {
                return Ok(());
            }
            (End::Oversized(_), _) => return Err(malformed()),
            (End::At(found), Self::InsertInArray) => {
                if containers.is_empty() || found.label.is_some() {
                    return not_in_array(path);
                }
                (found.element.start..found.element.start, value.into())
            }
            (End::At(found), _) => {
                (found.element.span(), padded(value, found.element.span().len()))
            }
            (End::Vacancy(step), _) => {
                let Some(steps) = steps_to_create(step, &mut path, self)? else { return Ok(()) };
                if self == Self::InsertInArray && matches!(steps.last(), Some(Step::Label(..))) {
                    return not_in_array(path);
                }
                let end = containers.last().expect("a vacancy is in a container").end;
                (end..end, nested(&steps, value).into())
            }
        };
        replace(document, &containers, range, &bytes);
        Ok(())
    }
}

/// Removes an element, and its label. The path must not be `$`.
pub(super) fn remove(document: &mut Vec<u8>, mut path: Path<'_>) -> Result<()> {
    let mut containers = Containers::new();
    match path.follow(document, &mut containers)? {
        End::At(found) => {
            let start = found.label.unwrap_or(found.element).start;
            replace(document, &containers, start..found.element.end, &[]);
        }
        End::Oversized(_) => return Err(malformed()),
        End::Vacancy(_) | End::Nowhere => {}
    }
    Ok(())
}

/// `value`, with a longer header if that makes it just fill the room of what it replaces.
pub(super) fn padded(value: &[u8], room: usize) -> Cow<'_, [u8]> {
    let element = Element::at(value, 0).filter(|it| !it.kind.is_word() && value.len() < room);
    let filling = element.and_then(|element| {
        let size = element.payload_size();
        let header = Header::of_length(element.kind, size, room - size)?;
        Some([header.bytes(), element.payload(value)].concat())
    });
    filling.map_or(value.into(), Cow::Owned)
}

/// `first` and the rest of the path, unless that asks for more than the start of a new array.
fn steps_to_create<'p>(
    first: Step<'p>,
    path: &mut Path<'p>,
    edit: Edit,
) -> Result<Option<Vec<Step<'p>>>> {
    let mut steps = vec![first];
    loop {
        let is_label = matches!(steps.last(), Some(Step::Label(..)));
        if edit == Edit::InsertInArray && is_label && !path.ends_with_bracket() {
            return Ok(Some(steps));
        }
        if path.is_used_up() {
            return Ok(Some(steps));
        }
        path.descend()?;
        match path.take_step(|| 0)? {
            None | Some(Step::Index(1..)) => return Ok(None),
            Some(step) => steps.push(step),
        }
    }
}

/// What a container gains by these steps: each but the first needs a new container.
fn nested(steps: &[Step<'_>], value: &[u8]) -> Vec<u8> {
    let (mut size, mut prefixes) = (value.len(), Vec::new());
    for (position, step) in steps.iter().enumerate().rev() {
        let (mut prefix, mut container) = (Vec::new(), Kind::Array);
        if let Step::Label(kind, label) = *step {
            append_element(kind, label, &mut prefix);
            container = Kind::Object;
        }
        if position > 0 {
            let header = Header::new(container, size + prefix.len());
            splice(&mut prefix, 0..0, header.bytes());
        }
        size += prefix.len();
        prefixes.push(prefix);
    }
    prefixes.iter().rev().map(Vec::as_slice).chain([value]).collect::<Vec<_>>().concat()
}

/// Replaces some bytes, and mends the headers of the containers around them.
fn replace(document: &mut Vec<u8>, containers: &[Element], range: Range<usize>, bytes: &[u8]) {
    let length = document.len();
    splice(document, range, bytes);
    for container in containers.iter().rev() {
        if document.len() != length {
            let size = container.payload_size() + document.len() - length;
            splice(document, container.header_span(), Header::new(container.kind, size).bytes());
        }
    }
}
