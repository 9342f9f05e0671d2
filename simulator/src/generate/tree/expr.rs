//! Expressions. They are printed with the parentheses that they need, and few more.

use std::fmt::{self, Display};
use std::rc::Rc;

use super::{Clause, List, Name, Ordering, Query};
use crate::value::Value;

pub(in crate::generate) type Operator = &'static str;

#[derive(Clone, Debug)]
pub(in crate::generate) enum Expr {
    Value(Value),
    /// A leaf that stands as it is spelled: `TRUE`, `0x10`, `?1`, `*` or an alias.
    Word(Rc<str>),
    Column(Option<Name>, Name),
    Prefix(Operator, Box<Expr>),
    /// A test such as `ISNULL`.
    Postfix(Box<Expr>, Operator),
    Binary(Box<Expr>, Operator, Box<Expr>),
    /// `a BETWEEN b AND c`, or `a LIKE b ESCAPE c`.
    Ternary(Box<[Expr; 3]>, [Operator; 2]),
    Collate(Box<Expr>, Name),
    Cast(Box<Expr>, Name),
    In(Box<Expr>, Operator, Set),
    Exists(Rc<Query>),
    Subquery(Rc<Query>),
    Row(Vec<Expr>),
    Case {
        operand: Option<Box<Expr>>,
        arms: Vec<[Expr; 2]>,
        otherwise: Option<Box<Expr>>,
    },
    Call(Box<Call>),
}

/// What stands after IN.
#[derive(Clone, Debug)]
pub(in crate::generate) enum Set {
    List(Vec<Expr>),
    Query(Rc<Query>),
    Table(Name),
}

#[derive(Clone, Debug, Default)]
pub(in crate::generate) struct Call {
    pub name: Name,
    pub is_distinct: bool,
    pub arguments: Vec<Expr>,
    pub order: Vec<Ordering>,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
}

#[derive(Clone, Debug)]
pub(in crate::generate) enum Over {
    Named(Name),
    Window(Window),
}

#[derive(Clone, Debug, Default)]
pub(in crate::generate) struct Window {
    /// The named window that it adds to.
    pub base: Option<Name>,
    pub partition: Vec<Expr>,
    pub order: Vec<Ordering>,
    pub frame: Option<String>,
}

/// How tightly SQLite's operators bind, the loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Or,
    And,
    Not,
    Comparison,
    Bits,
    Sum,
    Product,
    Concatenation,
    Collation,
    Sign,
    Leaf,
}

impl Expr {
    pub const NULL: Self = Self::Value(Value::Null);

    pub fn integer(number: impl TryInto<i64>) -> Self {
        Self::Value(number.try_into().map_or(Value::Null, Value::Integer))
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Value(Value::text(text))
    }

    pub fn word(word: &str) -> Self {
        Self::Word(word.into())
    }

    pub fn call(name: Name, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(Box::new(Call { name, arguments: arguments.into(), ..Call::default() }))
    }

    pub fn subquery(query: Query) -> Self {
        Self::Subquery(Rc::new(query))
    }

    /// A row value, or its one member.
    pub fn row(mut members: Vec<Self>) -> Self {
        if members.len() == 1 { members.remove(0) } else { Self::Row(members) }
    }

    pub fn with(self, operator: Operator, right: Self) -> Self {
        Self::Binary(Box::new(self), operator, Box::new(right))
    }

    pub fn after(self, operator: Operator) -> Self {
        Self::Prefix(operator, Box::new(self))
    }

    pub fn collate(self, collation: Name) -> Self {
        Self::Collate(Box::new(self), collation)
    }

    pub fn cast(self, declared: Name) -> Self {
        Self::Cast(Box::new(self), declared)
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Option<Self> {
        conditions.into_iter().reduce(|left, right| left.with("AND", right))
    }

    /// Visits it and all its parts, outside its subqueries and windows.
    pub fn visit(&mut self, visitor: &mut dyn FnMut(&mut Self)) {
        let mut each = |parts: &mut [Self]| parts.iter_mut().for_each(|it| it.visit(visitor));
        let one = std::slice::from_mut;
        match self {
            Self::Value(_) | Self::Word(_) | Self::Column(..) => {}
            Self::Exists(_) | Self::Subquery(_) => {}
            Self::Prefix(_, inner)
            | Self::Postfix(inner, _)
            | Self::Collate(inner, _)
            | Self::Cast(inner, _)
            | Self::In(inner, _, Set::Query(_) | Set::Table(_)) => each(one(inner)),
            Self::In(inner, _, Set::List(members)) => {
                each(one(inner));
                each(members);
            }
            Self::Binary(left, _, right) => [left, right].into_iter().for_each(|it| each(one(it))),
            Self::Ternary(parts, _) => each(&mut parts[..]),
            Self::Row(members) => each(members),
            Self::Case { operand, arms, otherwise } => {
                [operand, otherwise].into_iter().flatten().for_each(|it| each(one(it)));
                each(arms.as_flattened_mut());
            }
            Self::Call(call) => each(&mut call.arguments),
        }
        visitor(self);
    }

    /// Whether it has such a part, outside its subqueries and windows.
    pub fn has(&self, is_sought: impl Fn(&Self) -> bool) -> bool {
        let mut is_found = false;
        self.clone().visit(&mut |part| is_found |= is_sought(part));
        is_found
    }

    /// Whether it has a column of that name, outside its subqueries and windows.
    pub fn reads(&self, name: Name) -> bool {
        self.has(|part| matches!(part, Self::Column(_, own) if *own == name))
    }

    /// Whether both are one and the same column.
    pub fn is_column(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Column(a, b), Self::Column(c, d)) if (a, b) == (c, d))
    }

    /// With `table` before each column that has none.
    pub fn qualified(mut self, table: Option<Name>) -> Self {
        self.visit(&mut |part| {
            if let Self::Column(own @ None, _) = part {
                *own = table;
            }
        });
        self
    }

    fn binding(&self) -> Binding {
        match self {
            Self::Binary(_, operator, _) => match *operator {
                "OR" => Binding::Or,
                "AND" => Binding::And,
                "&" | "|" | "<<" | ">>" => Binding::Bits,
                "+" | "-" => Binding::Sum,
                "*" | "/" | "%" => Binding::Product,
                "||" | "->" | "->>" => Binding::Concatenation,
                _ => Binding::Comparison,
            },
            Self::Prefix("NOT ", _) => Binding::Not,
            Self::Postfix(..) | Self::Ternary(..) | Self::In(..) => Binding::Comparison,
            Self::Collate(..) => Binding::Collation,
            Self::Prefix(..) | Self::Value(Value::Integer(..0)) => Binding::Sign,
            Self::Value(Value::Real(real)) if real.is_sign_negative() => Binding::Sign,
            _ => Binding::Leaf,
        }
    }

    /// As an operand of an operator that binds so.
    fn within(&self, outer: Binding) -> Operand<'_> {
        Operand(self, self.binding() <= outer)
    }
}

/// An expression, and whether it needs parentheses.
struct Operand<'a>(&'a Expr, bool);

impl Display for Operand<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1 { write!(out, "({})", self.0) } else { self.0.fmt(out) }
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = self.binding();
        match self {
            Self::Value(value) => value.fmt(out),
            Self::Word(word) => out.write_str(word),
            Self::Column(None, name) => out.write_str(name),
            Self::Column(Some(table), name) => write!(out, "{table}.{name}"),
            Self::Prefix(operator, inner) => write!(out, "{operator}{}", inner.within(own)),
            Self::Postfix(inner, test) => write!(out, "{} {test}", inner.within(own)),
            Self::Binary(left, operator, right) => {
                let is_chain = left.binding() == own && own != Binding::Comparison;
                let left = if is_chain { Operand(left, false) } else { left.within(own) };
                write!(out, "{left} {operator} {}", right.within(own))
            }
            Self::Ternary(parts, [first, second]) => {
                let [a, b, c] = parts.each_ref().map(|it| it.within(own));
                write!(out, "{a} {first} {b} {second} {c}")
            }
            Self::Collate(inner, name) => write!(out, "{} COLLATE {name}", inner.within(own)),
            Self::Cast(inner, declared) => write!(out, "CAST({inner} AS {declared})"),
            Self::In(inner, operator, set) => write!(out, "{} {operator} {set}", inner.within(own)),
            Self::Exists(query) => write!(out, "EXISTS ({query})"),
            Self::Subquery(query) => write!(out, "({query})"),
            Self::Row(members) => write!(out, "({})", List(members)),
            Self::Case { operand, arms, otherwise } => {
                write!(out, "CASE{}", Clause(" ", operand.as_slice()))?;
                arms.iter().try_for_each(|[when, then]| write!(out, " WHEN {when} THEN {then}"))?;
                write!(out, "{} END", Clause(" ELSE ", otherwise.as_slice()))
            }
            Self::Call(call) => call.fmt(out),
        }
    }
}

impl Display for Set {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(members) => write!(out, "({})", List(members)),
            Self::Query(query) => write!(out, "({query})"),
            Self::Table(name) => out.write_str(name),
        }
    }
}

impl Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distinct = if self.is_distinct { "DISTINCT " } else { "" };
        let (arguments, order) = (List(&self.arguments), Clause(" ORDER BY ", &self.order));
        write!(out, "{}({distinct}{arguments}{order})", self.name)?;
        self.filter.iter().try_for_each(|it| write!(out, " FILTER (WHERE {it})"))?;
        match &self.over {
            None => Ok(()),
            Some(Over::Named(name)) => write!(out, " OVER {name}"),
            Some(Over::Window(window)) => write!(out, " OVER {window}"),
        }
    }
}

impl Display for Window {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = format!(
            "{}{}{}{}",
            self.base.unwrap_or_default(),
            Clause(" PARTITION BY ", &self.partition),
            Clause(" ORDER BY ", &self.order),
            Clause(" ", self.frame.as_slice())
        );
        write!(out, "({})", parts.trim_start())
    }
}
