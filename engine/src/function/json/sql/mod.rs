//! The JSON functions of SQL.

mod aggregate;
mod build;
mod call;
mod inspect;

use std::ops::RangeInclusive;

use super::edit::Edit;
use super::value::Format;
use crate::{Result, Value};
pub(in crate::function) use aggregate::find_aggregate;
pub(crate) use call::{JsonCall, ParseCache};

/// A scalar function that reads or makes JSON.
#[derive(Clone, Copy)]
pub(crate) struct JsonFunction {
    run: Run,
    format: Format,
    /// Whether it asks for the subtypes of its arguments.
    pub reads_subtypes: bool,
    pub result: ResultSubtype,
}

type Run = fn(&mut JsonCall<'_>, Format) -> Result<Value>;

/// When a function's result has the subtype.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResultSubtype {
    Never,
    /// Unless it is NULL.
    Always,
    /// If it is an array or object.
    Sometimes,
}

impl JsonFunction {
    /// The result, and whether it has the subtype.
    #[inline]
    pub(crate) fn call(self, mut call: JsonCall<'_>) -> Result<(Value, bool)> {
        let value = (self.run)(&mut call, self.format)?;
        let is_json = match self.result {
            ResultSubtype::Never => false,
            ResultSubtype::Always => !value.is_null(),
            ResultSubtype::Sometimes => call.has_found_container,
        };
        Ok((call.limit.admit(value)?, is_json))
    }
}

/// The format that a function's name asks for, and the name without its prefix.
fn split_name(name: &str) -> Option<(Format, &str)> {
    let rest = name.strip_prefix("json")?;
    Some(rest.strip_prefix('b').map_or((Format::Text, rest), |rest| (Format::Binary, rest)))
}

/// A function, and the numbers of arguments that it takes.
pub(in crate::function) fn find_scalar(
    name: &str,
) -> Option<(RangeInclusive<usize>, JsonFunction)> {
    use ResultSubtype::{Always, Never, Sometimes};
    const ANY: RangeInclusive<usize> = 0..=usize::MAX;
    let (format, key) = match name {
        "->" | "->>" | "subtype" => (Format::Text, name),
        _ => split_name(name).filter(|(_, rest)| rest.is_empty() || rest.starts_with('_'))?,
    };
    let is_text = format == Format::Text;
    let if_text = |result| if is_text { result } else { Never };
    let reading = |run: Run, result| JsonFunction { run, format, reads_subtypes: false, result };
    let building = |run: Run, result| JsonFunction { reads_subtypes: true, ..reading(run, result) };
    let editing = |run: Run| (ANY, building(run, if_text(Always)));
    Some(match key {
        "" => (1..=1, reading(build::convert, if_text(Always))),
        "_array" => (ANY, building(build::array, Always)),
        "_object" => (ANY, building(build::object, Always)),
        "_insert" => editing(|call, format| build::edit(call, format, Edit::Insert)),
        "_replace" => editing(|call, format| build::edit(call, format, Edit::Replace)),
        "_set" => editing(|call, format| build::edit(call, format, Edit::Set)),
        "_array_insert" => editing(|call, format| build::edit(call, format, Edit::InsertInArray)),
        "_remove" => (ANY, reading(build::remove, if_text(Always))),
        "_patch" => (2..=2, reading(build::patch, if_text(Always))),
        "_extract" => (ANY, reading(inspect::extract, if_text(Sometimes))),
        _ if !is_text => return None,
        "_quote" => (1..=1, building(build::quote, Always)),
        "_pretty" => (1..=2, reading(build::pretty, Never)),
        "_array_length" => (1..=2, reading(inspect::array_length, Never)),
        "_type" => (1..=2, reading(inspect::type_of, Never)),
        "_valid" => (1..=2, reading(inspect::valid, Never)),
        "_error_position" => (1..=1, reading(inspect::error_position, Never)),
        "->" => (2..=2, reading(inspect::arrow::<false>, Always)),
        "->>" => (2..=2, reading(inspect::arrow::<true>, Never)),
        "subtype" => (1..=1, building(inspect::subtype, Never)),
        _ => return None,
    })
}
