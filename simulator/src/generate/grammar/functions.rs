//! SQLite's built-in functions, and what they take.

use Argument::{
    Condition, Digits, Hex, JsonValue, Label, Length, Modifier, Of, Path, Separator, Small,
    TimeFormat, Unicode,
};

use crate::generate::schema::Domain::{self, Any, Blob, Integer, Json, Real, Text, Time};
use crate::generate::tree::Name;

#[derive(Clone, Copy)]
pub(super) struct Function {
    /// The release from which it gives the reference's results.
    pub since: u32,
    pub name: Name,
    pub gives: Domain,
    pub takes: &'static [Argument],
    /// What may follow, and how many times.
    pub more: (&'static [Argument], usize),
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Of(Domain),
    Condition,
    /// A count, a place or an offset.
    Small,
    /// A constant that decides how much work is done.
    Length,
    Digits,
    Separator,
    Hex,
    /// Text with `\u` escapes.
    Unicode,
    /// Anything that JSON can hold.
    JsonValue,
    Label,
    Path,
    Modifier,
    TimeFormat,
}

const ANY: Argument = Of(Any);
const REAL: Argument = Of(Real);
const TEXT: Argument = Of(Text);
const JSON: Argument = Of(Json);
const TIME: Argument = Of(Time);

/// The release of the reference, for what earlier ones answer in another way.
const CURRENT: u32 = 55;

const fn f(since: u32, name: Name, gives: Domain, takes: &'static [Argument]) -> Function {
    Function { since, name, gives, takes, more: (&[], 0) }
}

impl Function {
    const fn and(self, more: &'static [Argument], times: usize) -> Self {
        Self { more: (more, times), ..self }
    }
}

/// They give one of their arguments, so planners look through them.
pub(super) const CHOOSING: &[Function] = &[
    f(0, "coalesce", Any, &[ANY, ANY]).and(&[ANY], 1),
    f(0, "ifnull", Any, &[ANY, ANY]),
    f(0, "nullif", Any, &[ANY, ANY]),
    f(0, "iif", Any, &[Condition, ANY, ANY]),
    f(49, "if", Any, &[Condition, ANY]).and(&[ANY], 3),
    f(0, "max", Any, &[ANY, ANY]).and(&[ANY], 1),
    f(0, "min", Any, &[ANY, ANY]).and(&[ANY], 1),
];

pub(super) const CORE: &[Function] = &[
    f(0, "typeof", Text, &[ANY]),
    f(0, "length", Integer, &[ANY]),
    f(0, "abs", Integer, &[Of(Integer)]),
    f(0, "lower", Text, &[TEXT]),
    f(0, "upper", Text, &[TEXT]),
    f(0, "hex", Text, &[ANY]),
    f(CURRENT, "quote", Text, &[ANY]),
    f(0, "sign", Integer, &[REAL]),
    f(CURRENT, "round", Real, &[REAL]).and(&[Digits], 1),
    f(CURRENT, "substr", Text, &[TEXT, Small]).and(&[Small], 1),
    f(CURRENT, "substring", Blob, &[Of(Blob), Small]).and(&[Small], 1),
    f(0, "instr", Integer, &[TEXT, TEXT]),
    f(CURRENT, "replace", Text, &[TEXT, TEXT, Separator]),
    f(0, "trim", Text, &[TEXT]).and(&[TEXT], 1),
    f(0, "ltrim", Text, &[TEXT]).and(&[TEXT], 1),
    f(0, "rtrim", Text, &[TEXT]).and(&[TEXT], 1),
    f(0, "unicode", Integer, &[TEXT]),
    f(CURRENT, "char", Text, &[]).and(&[Of(Integer)], 3),
    f(0, "zeroblob", Blob, &[Length]),
    f(41, "unhex", Blob, &[Hex]).and(&[Separator], 1),
    f(43, "octet_length", Integer, &[ANY]),
    f(44, "concat", Text, &[ANY]).and(&[ANY], 2),
    f(44, "concat_ws", Text, &[Separator, ANY]).and(&[ANY], 3),
    f(50, "unistr", Text, &[Unicode]),
    f(CURRENT, "unistr_quote", Text, &[ANY]),
];

pub(super) const MATH: &[Function] = &[
    f(0, "ceil", Real, &[REAL]),
    f(0, "ceiling", Real, &[ANY]),
    f(0, "floor", Real, &[REAL]),
    f(0, "trunc", Real, &[REAL]),
    f(0, "mod", Real, &[REAL, REAL]),
    f(0, "pow", Real, &[REAL, Small]),
    f(0, "power", Real, &[REAL, REAL]),
    f(0, "sqrt", Real, &[REAL]),
    f(0, "exp", Real, &[REAL]),
    f(0, "ln", Real, &[REAL]),
    f(0, "log", Real, &[REAL]).and(&[REAL], 1),
    f(0, "log2", Real, &[REAL]),
    f(0, "log10", Real, &[REAL]),
    f(0, "sin", Real, &[REAL]),
    f(0, "cos", Real, &[REAL]),
    f(0, "tan", Real, &[REAL]),
    f(0, "asin", Real, &[REAL]),
    f(0, "acos", Real, &[REAL]),
    f(0, "atan", Real, &[REAL]),
    f(0, "atan2", Real, &[REAL, REAL]),
    f(0, "sinh", Real, &[REAL]),
    f(0, "cosh", Real, &[REAL]),
    f(0, "tanh", Real, &[REAL]),
    f(0, "asinh", Real, &[REAL]),
    f(0, "acosh", Real, &[REAL]),
    f(0, "atanh", Real, &[REAL]),
    f(0, "degrees", Real, &[REAL]),
    f(0, "radians", Real, &[REAL]),
    f(0, "pi", Real, &[]),
];

pub(super) const DATES: &[Function] = &[
    f(0, "date", Time, &[TIME]).and(&[Modifier], 3),
    f(0, "datetime", Time, &[TIME]).and(&[Modifier], 3),
    f(0, "time", Time, &[TIME]).and(&[Modifier], 3),
    f(CURRENT, "julianday", Time, &[TIME]).and(&[Modifier], 3),
    f(38, "unixepoch", Integer, &[TIME]).and(&[Modifier], 3),
    f(0, "strftime", Text, &[TimeFormat, TIME]).and(&[Modifier], 2),
    f(46, "timediff", Text, &[TIME, TIME]),
];

pub(super) const JSON_FUNCTIONS: &[Function] = &[
    f(38, "json", Json, &[JSON]),
    f(38, "json_array", Json, &[]).and(&[JsonValue], 3),
    f(38, "json_object", Json, &[]).and(&[Label, JsonValue], 3),
    f(38, "json_quote", Json, &[JsonValue]),
    f(38, "json_extract", Any, &[JSON, Path]).and(&[Path], 1),
    f(38, "json_insert", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 2),
    f(38, "json_replace", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 2),
    f(38, "json_set", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 2),
    f(38, "json_remove", Json, &[JSON]).and(&[Path], 3),
    f(38, "json_patch", Json, &[JSON, JSON]),
    f(38, "json_type", Text, &[JSON]).and(&[Path], 1),
    f(38, "json_array_length", Integer, &[JSON]).and(&[Path], 1),
    f(45, "json_valid", Integer, &[JSON]).and(&[Length], 1),
    f(45, "json_error_position", Integer, &[JSON]),
    f(46, "json_pretty", Json, &[JSON]).and(&[Separator], 1),
    f(53, "json_array_insert", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 1),
    f(CURRENT, "jsonb", Json, &[JSON]),
    f(CURRENT, "jsonb_array", Json, &[]).and(&[JsonValue], 3),
    f(CURRENT, "jsonb_object", Json, &[]).and(&[Label, JsonValue], 3),
    f(CURRENT, "jsonb_extract", Any, &[JSON, Path]).and(&[Path], 1),
    f(CURRENT, "jsonb_insert", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 1),
    f(CURRENT, "jsonb_replace", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 1),
    f(CURRENT, "jsonb_set", Json, &[JSON, Path, JsonValue]).and(&[Path, JsonValue], 1),
    f(CURRENT, "jsonb_remove", Json, &[JSON]).and(&[Path], 2),
    f(CURRENT, "jsonb_patch", Json, &[JSON, JSON]),
    f(CURRENT, "jsonb_array_insert", Json, &[JSON, Path, JsonValue]),
];

/// Their values don't depend on the order of their rows, but for which of two equal ones they keep.
pub(super) const AGGREGATES: &[Function] = &[
    f(0, "count", Integer, &[]),
    f(0, "count", Integer, &[]),
    f(0, "count", Integer, &[ANY]),
    f(0, "min", Any, &[ANY]),
    f(0, "max", Any, &[ANY]),
    f(0, "sum", Integer, &[ANY]),
    f(0, "total", Real, &[ANY]),
    f(CURRENT, "avg", Real, &[ANY]),
];

pub(super) const LISTS: &[Function] = &[
    f(0, "group_concat", Text, &[ANY]),
    f(0, "group_concat", Text, &[ANY, Separator]),
    f(44, "string_agg", Text, &[ANY, Separator]),
];

pub(super) const JSON_LISTS: &[Function] = &[
    f(38, "json_group_array", Json, &[JsonValue]),
    f(45, "json_group_object", Json, &[Label, JsonValue]),
    f(CURRENT, "jsonb_group_array", Json, &[JsonValue]),
    f(CURRENT, "jsonb_group_object", Json, &[Label, JsonValue]),
];

/// Window functions that give the same for all rows that tie.
pub(super) const RANKS: &[Function] = &[
    f(0, "rank", Integer, &[]),
    f(0, "dense_rank", Integer, &[]),
    f(CURRENT, "percent_rank", Real, &[]),
    f(CURRENT, "cume_dist", Real, &[]),
];

/// Window functions that go by a row's place.
pub(super) const BY_PLACE: &[Function] = &[
    f(0, "row_number", Integer, &[]),
    f(0, "ntile", Integer, &[Length]),
    f(0, "lag", Any, &[ANY]).and(&[Small], 2),
    f(0, "lead", Any, &[ANY]).and(&[Small], 2),
    f(0, "first_value", Any, &[ANY]),
    f(0, "last_value", Any, &[ANY]),
    f(0, "nth_value", Any, &[ANY, Length]),
];
