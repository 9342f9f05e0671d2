//! JSON and JSON5 as text.

mod escape;
mod label;
mod number;
mod parse;
mod render;
mod space;

pub(in crate::function) use escape::append_escaped;
pub(super) use escape::{Escape, append_string, is_special, string_value};
pub(super) use label::Label;
pub(super) use number::number_value;
pub(super) use parse::{Syntax, parse};
pub(super) use render::{render, render_pretty};
