//! SQL functions: the built-in ones and those that an embedder registers.
//!
//! The planner finds a [`Function`] once, with [`Functions::find`], and keeps it in the plan.

mod aggregate;
mod characters;
mod date;
mod encoding;
mod general;
mod json;
mod math;
mod pattern;
pub(crate) mod prefix;
mod printf;
mod registry;
mod series;
mod table;
mod text;

pub(crate) use characters::text_before_nul;
pub(crate) use json::{JsonCall, JsonFunction, ParseCache, ResultSubtype, Walk};
pub(crate) use registry::Functions;
pub(crate) use series::Series;
pub(crate) use table::{PragmaFunctions, TableFunction, TableKind};

use crate::io::Io;
use crate::limits::LengthLimit;
use crate::unsafety::Encounters;
use crate::value::{Collation, TextEncoding};
use crate::{Result, Value, ValueRef};
use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::Arc;

/// A function, for one number of arguments. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Function {
    pub dependency: Dependency,
    pub body: Body,
    pub blobs: Blobs,
}

/// What a function takes a blob among its arguments for. That matters in a UTF-16 file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blobs {
    /// For text, or the number that the text spells.
    AsText,
    AsBytes,
    FirstAsBytes,
}

impl Function {
    /// Whether it is an embedder's.
    pub fn is_registered(&self) -> bool {
        matches!(
            self.body,
            Body::Scalar(Scalar::Registered(_)) | Body::Aggregate(Aggregate::Registered(_))
        )
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Function({:?})", self.dependency)
    }
}

/// What a function's result depends on, besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependency {
    /// Nothing.
    Pure,
    /// The statement's time or the time zone, but only if the arguments ask for them, as in
    /// `date('now')`. It may stand in an index or CHECK: see [`CallContext::pure_place`].
    TimeOnRequest,
    /// The statement's time.
    StatementTime,
    /// The clock, at each call.
    Clock,
    /// Randomness: each call differs.
    Randomness,
    /// The connection's counters.
    Connection,
    /// The build or the machine.
    Machine,
    /// Anything: an embedder's function that isn't declared deterministic.
    Undeclared,
}

impl Dependency {
    /// Whether the function may stand in an index.
    pub fn is_deterministic(self) -> bool {
        matches!(self, Self::Pure | Self::TimeOnRequest)
    }

    /// Whether equal arguments give equal results throughout one run of a statement.
    pub fn is_constant_in_statement(self) -> bool {
        matches!(self, Self::Pure | Self::TimeOnRequest | Self::StatementTime)
    }
}

#[derive(Clone)]
pub(crate) enum Body {
    Scalar(Scalar),
    Aggregate(Aggregate),
    /// The evaluator runs these itself, because they skip some of their arguments.
    Lazy(Lazy),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lazy {
    /// `coalesce` and `ifnull`: the first argument that isn't NULL.
    Coalesce,
    /// `iif` and `if`: the arguments of a CASE, as condition, value, …, and an optional ELSE.
    If,
    /// `likely`, `unlikely` and `likelihood`: the first argument.
    First,
}

type BuiltInScalar = fn(&CallContext<'_>, &[ValueRef<'_>]) -> Result<Value>;
pub(crate) type RegisteredScalar = dyn Fn(&[ValueRef<'_>]) -> Result<Value> + Send + Sync;
pub(crate) type AccumulatorFactory = dyn Fn() -> Box<dyn Accumulator> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Scalar {
    BuiltIn(BuiltInScalar),
    Json(JsonFunction),
    Registered(Arc<RegisteredScalar>),
}

impl Scalar {
    #[inline]
    pub fn call(&self, context: &CallContext<'_>, arguments: &[ValueRef<'_>]) -> Result<Value> {
        match self {
            Self::BuiltIn(function) => context.limit.admit(function(context, arguments)?),
            Self::Json(function) => {
                let (limit, mut cache) = (context.limit, ParseCache::default());
                let call = JsonCall::new((arguments, &[]), limit, context.encoding, &mut cache);
                function.call(call).map(|(value, _)| value)
            }
            Self::Registered(function) => function(arguments),
        }
    }
}

/// What a scalar function may know of its caller. It is cheap to make for each call.
#[derive(Clone, Copy)]
pub(crate) struct CallContext<'a> {
    pub io: &'a dyn Io,
    /// Results are held to it. A function whose result can dwarf its arguments asks beforehand.
    pub limit: LengthLimit,
    pub encoding: TextEncoding,
    /// The statement's time in Unix milliseconds. The first function to need it fills it in;
    /// the caller empties it for each run of a statement.
    pub now_ms: &'a Cell<Option<i64>>,
    pub encounters: &'a Encounters,
    /// That of the leftmost argument that has one; for `min`, `max` and `nullif`.
    pub collation: Collation,
    pub changes: u64,
    pub total_changes: u64,
    pub last_insert_rowid: i64,
    /// `PRAGMA case_sensitive_like`
    pub case_sensitive_like: bool,
    /// `Some("an index")` or `Some("a CHECK constraint")` where asking for the time is an error.
    pub pure_place: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) enum Aggregate {
    /// Has its own variant, so that `count(*)` can be answered from the B-tree.
    Count,
    /// These two have their own variants for the planner too: they choose the row of bare columns.
    Min,
    Max,
    /// `sum`, `total` and `avg`, for which the order of rows matters only beyond integers.
    Sum(fn() -> Box<dyn Accumulator>),
    Other(fn() -> Box<dyn Accumulator>),
    /// Takes one more argument, which tells whether the last has the JSON subtype. The flag says
    /// whether its own result has.
    Json(fn() -> Box<dyn Accumulator>, bool),
    /// Takes a value and its subtype, and gives the subtype of the least or the greatest.
    SubtypeOfExtreme(Ordering),
    Registered(Arc<AccumulatorFactory>),
}

impl Aggregate {
    /// The state for a new group. `collation` is the first argument's.
    pub fn start(&self, collation: Collation) -> Box<dyn Accumulator> {
        match self {
            Self::Count => Box::<aggregate::Count>::default(),
            Self::Min => Box::new(aggregate::Extreme::new(Ordering::Less, collation)),
            Self::Max => Box::new(aggregate::Extreme::new(Ordering::Greater, collation)),
            Self::Sum(start) | Self::Other(start) | Self::Json(start, _) => start(),
            Self::SubtypeOfExtreme(better) => aggregate::subtype_of_extreme(*better, collation),
            Self::Registered(start) => start(),
        }
    }
}

/// An aggregate function's state for one group of rows.
pub(crate) trait Accumulator: Send {
    /// Takes in one row's arguments.
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()>;

    /// The result. It is asked for once, and for an empty group without any step before it.
    fn finish(&mut self) -> Result<Value>;

    /// The result so far, after which there may be more steps.
    fn peek(&mut self) -> Result<Value> {
        self.finish()
    }

    /// Takes back the oldest step. Only [`Aggregate::Count`] and [`Aggregate::Sum`] are asked to.
    fn undo_step(&mut self, _arguments: &[ValueRef<'_>]) {
        unreachable!("this aggregate is started anew instead")
    }

    /// Whether columns outside any aggregate should take their values from the row of the last
    /// step. `min` and `max` say so only for the row that holds their result.
    fn chose_last_row(&self) -> bool {
        true
    }
}

fn text_value(bytes: impl Into<Vec<u8>>) -> Result<Value> {
    Ok(Value::Text(bytes.into()))
}

fn any_null(arguments: &[ValueRef<'_>]) -> bool {
    arguments.iter().any(|argument| argument.is_null())
}
