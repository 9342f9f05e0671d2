//! JSON and JSONB.
//!
//! All work is done on JSONB, SQLite's binary form, which [`element`] describes. Text is parsed into
//! it first, and rendered from it last. So `json_set('{"a": 1}', '$.b', 2)` goes like this:
//!
//! ```text
//! {"a": 1}  ─parse→  4C 17 a 13 1  ─edit→  8C 17 a 13 1 1A b 13 2  ─render→  {"a":1,"b":2}
//! ```
//!
//! A blob is untrusted, and is checked only as far as it is read. Nesting is followed with a list
//! and not by recursion, except in [`patch`].
//!
//! Whether an argument's text is JSON or a mere string is told by its *subtype*, a flag that a
//! function gives its result. Values don't hold it: the evaluator hands it from call to call.

mod edit;
mod element;
mod patch;
mod path;
mod sql;
mod text;
mod validate;
mod value;
mod walk;

pub(crate) use sql::{JsonCall, JsonFunction, ParseCache, ResultSubtype};
pub(super) use sql::{find_aggregate, find_scalar};
pub(super) use text::append_escaped;
pub(crate) use value::Format;
pub(crate) use walk::{WALK_COLUMNS, Walk};
