//! `json_group_array`, `json_group_object` and their JSONB forms.

use crate::function::json::text::append_string;
use crate::function::json::value::{Format, append_value};
use crate::function::{Accumulator, text_before_nul};
use crate::limits::LengthLimit;
use crate::{Result, Value, ValueRef};

type Start = fn() -> Box<dyn Accumulator>;

/// A function's number of arguments, and how a group starts. A step takes one more argument, which
/// tells whether the value has the subtype.
pub(in crate::function) fn find_aggregate(name: &str) -> Option<(usize, Start)> {
    Some(match name {
        "json_group_array" => (1, || Collection::start(*b"[]", Format::Text)),
        "jsonb_group_array" => (1, || Collection::start(*b"[]", Format::Binary)),
        "json_group_object" => (2, || Collection::start(*b"{}", Format::Text)),
        "jsonb_group_object" => (2, || Collection::start(*b"{}", Format::Binary)),
        _ => return None,
    })
}

struct Collection {
    /// All but the closing bracket.
    text: Vec<u8>,
    closer: u8,
    format: Format,
}

impl Collection {
    fn start([opener, closer]: [u8; 2], format: Format) -> Box<dyn Accumulator> {
        Box::new(Self { text: vec![opener], closer, format })
    }
}

impl Accumulator for Collection {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        let (label, value) = arguments.split_at(usize::from(self.closer == b'}'));
        if label == [ValueRef::Null] {
            return Ok(());
        }
        if self.text.len() > 1 {
            self.text.push(b',');
        }
        if let [label] = label {
            append_string(&text_before_nul(*label), LengthLimit::MAX, &mut self.text)?;
            self.text.push(b':');
        }
        let is_json = value.get(1) == Some(&ValueRef::Integer(1));
        append_value(value[0], is_json, LengthLimit::MAX, &mut self.text)
    }

    fn finish(&mut self) -> Result<Value> {
        self.format.of_text([&self.text[..], &[self.closer]].concat())
    }
}
