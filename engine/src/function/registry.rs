//! Finding a function by its name and number of arguments.

use super::Blobs::{AsBytes, FirstAsBytes};
use super::Dependency::{
    Clock, Connection, Machine, Pure, Randomness, StatementTime, TimeOnRequest, Undeclared,
};
use super::{
    AccumulatorFactory, Aggregate, Blobs, Body, BuiltInScalar, Dependency, Function, Lazy,
    RegisteredScalar, Scalar, aggregate, date, encoding, general, json, math, pattern, printf,
    text,
};
use crate::{Error, Result, Value};
use compact_str::CompactString;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The functions of one connection: those that it registered, and behind them the built-in ones.
#[derive(Clone, Default)]
pub(crate) struct Functions {
    /// By lower-case name, then by number of arguments.
    registered: BTreeMap<String, BTreeMap<Option<usize>, Function>>,
}

impl Functions {
    /// The function for a call, or SQLite's error: `no such function: f` or `wrong number of
    /// arguments to function f()`.
    pub fn find(&self, name: &str, argument_count: usize) -> Result<Function> {
        let key = CompactString::new(name).to_ascii_lowercase();
        let registered = self.registered.get(key.as_str());
        let fitting = registered.and_then(|all| all.get(&Some(argument_count)).or(all.get(&None)));
        if let Some(function) = fitting {
            return Ok(function.clone());
        }
        match built_in(&key, argument_count) {
            Some((counts, function)) if counts.contains(&argument_count) => Ok(function),
            None if registered.is_none() => Err(missing(&key, name)),
            _ => Err(Error::sql(format!("wrong number of arguments to function {name}()"))),
        }
    }

    /// Adds or replaces a scalar function. An `argument_count` of `None` stands for any number.
    pub fn register_scalar(
        &mut self,
        name: &str,
        argument_count: Option<usize>,
        deterministic: bool,
        function: Arc<RegisteredScalar>,
    ) {
        let body = Body::Scalar(Scalar::Registered(function));
        self.register(name, argument_count, deterministic, body);
    }

    /// Adds or replaces an aggregate function.
    pub fn register_aggregate(
        &mut self,
        name: &str,
        argument_count: Option<usize>,
        deterministic: bool,
        factory: Arc<AccumulatorFactory>,
    ) {
        let body = Body::Aggregate(Aggregate::Registered(factory));
        self.register(name, argument_count, deterministic, body);
    }

    fn register(&mut self, name: &str, count: Option<usize>, deterministic: bool, body: Body) {
        let dependency = if deterministic { Pure } else { Undeclared };
        let overloads = self.registered.entry(name.to_ascii_lowercase()).or_default();
        overloads.insert(count, Function { dependency, body, blobs: AsBytes });
    }
}

/// The error for a function that the engine doesn't have.
fn missing(key: &str, name: &str) -> Error {
    if key == "load_extension" {
        Error::unsupported("loadable extensions")
    } else {
        Error::sql(format!("no such function: {name}"))
    }
}

/// A function and the numbers of arguments that it takes.
type Entry = (RangeInclusive<usize>, Function);

const ANY: usize = usize::MAX;

fn scalar(counts: RangeInclusive<usize>, dependency: Dependency, function: BuiltInScalar) -> Entry {
    (
        counts,
        Function {
            dependency,
            body: Body::Scalar(Scalar::BuiltIn(function)),
            blobs: Blobs::AsText,
        },
    )
}

fn pure(counts: RangeInclusive<usize>, function: BuiltInScalar) -> Entry {
    scalar(counts, Pure, function)
}

fn lazy(counts: RangeInclusive<usize>, function: Lazy) -> Entry {
    (counts, Function { dependency: Pure, body: Body::Lazy(function), blobs: AsBytes })
}

fn grouping(counts: RangeInclusive<usize>, function: Aggregate) -> Entry {
    let reads_text = matches!(function, Aggregate::Sum(_) | Aggregate::Other(_));
    let blobs = if reads_text { Blobs::AsText } else { AsBytes };
    (counts, Function { dependency: Pure, body: Body::Aggregate(function), blobs })
}

/// A pure function that doesn't take every blob for text.
fn on_bytes(counts: RangeInclusive<usize>, blobs: Blobs, function: BuiltInScalar) -> Entry {
    let (counts, function) = pure(counts, function);
    (counts, Function { blobs, ..function })
}

fn built_in(name: &str, argument_count: usize) -> Option<Entry> {
    aggregate_function(name, argument_count)
        .or_else(|| general_function(name))
        .or_else(|| text_function(name))
        .or_else(|| date_function(name))
        .or_else(|| math_function(name))
        .or_else(|| json_function(name))
}

fn json_function(name: &str) -> Option<Entry> {
    if let Some((count, start)) = json::find_aggregate(name) {
        return Some(grouping(count..=count, Aggregate::Json(start, !name.starts_with("jsonb"))));
    }
    let (counts, function) = json::find_scalar(name)?;
    let body = Body::Scalar(Scalar::Json(function));
    Some((counts, Function { dependency: Pure, body, blobs: AsBytes }))
}

fn aggregate_function(name: &str, argument_count: usize) -> Option<Entry> {
    Some(match name {
        "count" => grouping(0..=1, Aggregate::Count),
        "min" if argument_count == 1 => grouping(1..=1, Aggregate::Min),
        "max" if argument_count == 1 => grouping(1..=1, Aggregate::Max),
        "sum" => grouping(1..=1, Aggregate::Sum(aggregate::sum)),
        "total" => grouping(1..=1, Aggregate::Sum(aggregate::total)),
        "avg" => grouping(1..=1, Aggregate::Sum(aggregate::average)),
        "group_concat" => grouping(1..=2, Aggregate::Other(aggregate::group_concat)),
        "string_agg" => grouping(2..=2, Aggregate::Other(aggregate::group_concat)),
        _ => return None,
    })
}

fn general_function(name: &str) -> Option<Entry> {
    Some(match name {
        "coalesce" => lazy(2..=ANY, Lazy::Coalesce),
        "ifnull" => lazy(2..=2, Lazy::Coalesce),
        "iif" | "if" => lazy(2..=ANY, Lazy::If),
        "likely" | "unlikely" => lazy(1..=1, Lazy::First),
        "likelihood" => lazy(2..=2, Lazy::First),
        "min" => on_bytes(2..=ANY, AsBytes, general::min),
        "max" => on_bytes(2..=ANY, AsBytes, general::max),
        "nullif" => on_bytes(2..=2, AsBytes, general::nullif),
        "typeof" => pure(1..=1, general::type_of),
        "zeroblob" => pure(1..=1, general::zeroblob),
        "sqlite_log" => pure(2..=2, general::log),
        "random" => scalar(0..=0, Randomness, general::random),
        "rand" => scalar(0..=0, Randomness, general::rand),
        "randomblob" => scalar(1..=1, Randomness, general::randomblob),
        "uuid" => scalar(0..=0, Randomness, general::uuid),
        "changes" => scalar(0..=0, Connection, general::changes),
        "total_changes" => scalar(0..=0, Connection, general::total_changes),
        "last_insert_rowid" => scalar(0..=0, Connection, general::last_insert_rowid),
        "sqlite_version" => scalar(0..=0, Machine, general::version),
        "sqlite_source_id" => scalar(0..=0, Machine, general::source_id),
        "sqlite_compileoption_used" => scalar(1..=1, Machine, general::compile_option_used),
        "sqlite_compileoption_get" => scalar(1..=1, Machine, |_, _| Ok(Value::Null)),
        _ => return None,
    })
}

fn text_function(name: &str) -> Option<Entry> {
    Some(match name {
        "length" => on_bytes(1..=1, AsBytes, text::length),
        "octet_length" => on_bytes(1..=1, AsBytes, text::octet_length),
        "lower" => pure(1..=1, text::lower),
        "upper" => pure(1..=1, text::upper),
        "substr" | "substring" => on_bytes(2..=3, FirstAsBytes, text::substr),
        "instr" => on_bytes(2..=2, AsBytes, text::instr),
        "replace" => pure(3..=3, text::replace),
        "trim" => pure(1..=2, text::trim::<true, true>),
        "ltrim" => pure(1..=2, text::trim::<true, false>),
        "rtrim" => pure(1..=2, text::trim::<false, true>),
        "concat" => pure(1..=ANY, text::concat),
        "concat_ws" => pure(2..=ANY, text::concat_ws),
        "soundex" => pure(1..=1, text::soundex),
        "like" => pure(2..=3, pattern::like),
        "glob" => pure(2..=2, pattern::glob),
        "match" => scalar(2..=2, Machine, pattern::full_text_match),
        "printf" | "format" => pure(0..=ANY, printf::printf),
        "char" => pure(0..=ANY, encoding::char),
        "unicode" => pure(1..=1, encoding::unicode),
        "hex" => on_bytes(1..=1, AsBytes, encoding::hex),
        "unhex" => pure(1..=2, encoding::unhex),
        "quote" => on_bytes(1..=1, AsBytes, encoding::quote::<false>),
        "unistr_quote" => on_bytes(1..=1, AsBytes, encoding::quote::<true>),
        "unistr" => pure(1..=1, encoding::unistr),
        _ => return None,
    })
}

fn date_function(name: &str) -> Option<Entry> {
    Some(match name {
        "date" => scalar(0..=ANY, TimeOnRequest, date::date),
        "time" => scalar(0..=ANY, TimeOnRequest, date::time),
        "datetime" => scalar(0..=ANY, TimeOnRequest, date::datetime),
        "julianday" => scalar(0..=ANY, TimeOnRequest, date::julianday),
        "unixepoch" => scalar(0..=ANY, TimeOnRequest, date::unixepoch),
        "strftime" => scalar(0..=ANY, TimeOnRequest, date::strftime),
        "timediff" => scalar(2..=2, TimeOnRequest, date::timediff),
        "sysdate" => scalar(0..=0, Clock, date::sysdate),
        "current_date" => scalar(0..=0, StatementTime, date::date),
        "current_time" => scalar(0..=0, StatementTime, date::time),
        "current_timestamp" => scalar(0..=0, StatementTime, date::datetime),
        _ => return None,
    })
}

fn math_function(name: &str) -> Option<Entry> {
    /// An entry for the helper of that name in `math`, around an operation on reals.
    macro_rules! real {
        ($count:literal, $helper:ident, $operation:expr) => {
            pure($count..=$count, |_, arguments| Ok(math::$helper(arguments, $operation)))
        };
    }
    Some(match name {
        "abs" => pure(1..=1, math::abs),
        "sign" => pure(1..=1, math::sign),
        "round" => pure(1..=2, math::round),
        "pi" => pure(0..=0, |_, _| Ok(Value::Real(std::f64::consts::PI))),
        "log" => pure(1..=2, math::log),
        "ln" => real!(1, logarithm, f64::ln),
        "log2" => real!(1, logarithm, f64::log2),
        "log10" => real!(1, logarithm, f64::log10),
        "ceil" | "ceiling" => real!(1, whole, f64::ceil),
        "floor" => real!(1, whole, f64::floor),
        "trunc" => real!(1, whole, f64::trunc),
        "exp" => real!(1, unary, f64::exp),
        "sqrt" => real!(1, unary, f64::sqrt),
        "degrees" => real!(1, unary, f64::to_degrees),
        "radians" => real!(1, unary, f64::to_radians),
        "sin" => real!(1, unary, f64::sin),
        "cos" => real!(1, unary, f64::cos),
        "tan" => real!(1, unary, f64::tan),
        "asin" => real!(1, unary, f64::asin),
        "acos" => real!(1, unary, f64::acos),
        "atan" => real!(1, unary, f64::atan),
        "sinh" => real!(1, unary, f64::sinh),
        "cosh" => real!(1, unary, f64::cosh),
        "tanh" => real!(1, unary, f64::tanh),
        "asinh" => real!(1, unary, |real| math::platform::asinh(real)),
        "acosh" => real!(1, unary, |real| math::platform::acosh(real)),
        "atanh" => real!(1, unary, |real| math::platform::atanh(real)),
        "atan2" => real!(2, binary, f64::atan2),
        "pow" | "power" => real!(2, binary, f64::powf),
        "mod" => real!(2, binary, |dividend, divisor| dividend % divisor),
        _ => return None,
    })
}
