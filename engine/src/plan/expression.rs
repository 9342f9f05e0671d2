//! Bound expressions: names have become registers, and each comparison knows its [`Rule`].

use std::cmp::Ordering;
use std::sync::Arc;

use compact_str::CompactString;

use super::hazard::TableRead;
use super::node::Node;
use super::register::{Register, Registers, Slot};
use crate::function::{Dependency, Scalar};
use crate::sql::ast::RaiseKind;
use crate::value::arithmetic::Arithmetic;
use crate::value::key::KeySet;
use crate::value::{Affinity, Collation, Rule};
use crate::{Error, Value};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    Constant(Value),
    /// A parameter's position, from 0.
    Parameter(usize),
    Register(Register),
    Apply(Operator, Box<[Expr]>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operator {
    /// Changes nothing, but hides its operand from the choice of indexes. With the operand's affinity.
    Plus(Option<Affinity>),
    Not,
    BitNot,
    /// `IS TRUE` or `IS FALSE`.
    HasTruth(bool),
    Cast(Affinity),
    /// In a UTF-16 file: turns a blob's bytes into UTF-8, for what will read them as text.
    DecodeBlob,
    Arithmetic(Arithmetic),
    Concatenate,
    Compare(Comparison, Rule),
    /// An inequality of row values. The operands are the pairs of terms, each with a rule.
    CompareRows(Comparison, Arc<[Rule]>),
    /// The operand and both bounds.
    Between(Rule, Rule),
    /// The operand, then the list. A long list of constants comes with its keys.
    InList(Rule, Option<Arc<KeySet>>),
    And,
    Or,
    Coalesce,
    /// Pairs of condition and result, then the ELSE.
    Case,
    /// A CASE on a value: the value, pairs of candidate (each with a rule) and result, the ELSE.
    Switch(Arc<[Rule]>),
    Call(Arc<Call>),
    /// A value, and a condition that tells whether it has the JSON subtype.
    WithSubtype,
    /// Its operand. Whether that has the JSON subtype is left in the register.
    NoteSubtype(Register),
    /// The operand, if any, is the message.
    Raise(RaiseKind),
    /// Stands for an expression with that fault. A plan that keeps it is refused.
    Invalid(Arc<Error>),
    /// One column of the subquery's first row.
    Scalar(Arc<Subquery>, usize),
    Exists(Arc<Subquery>),
    /// Whether the operands are a row of the subquery.
    InSelect(Arc<Subquery>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Is,
    IsNot,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// Whether the comparison holds for operands in this order.
    #[inline]
    pub(crate) fn accepts(self, ordering: Ordering) -> bool {
        // One bit each for less, equal and greater, which spares a branch for every row.
        let accepted = match self {
            Self::Equal | Self::Is => 0b010,
            Self::NotEqual | Self::IsNot => 0b101,
            Self::Less => 0b100,
            Self::LessOrEqual => 0b110,
            Self::Greater => 0b001,
            Self::GreaterOrEqual => 0b011,
        };
        accepted >> (1 - ordering as i8) & 1 == 1
    }

    /// The same test with the operands swapped.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// A scalar function at one place of a statement.
#[derive(Clone)]
pub(crate) struct Call {
    /// In lower case.
    pub name: CompactString,
    pub function: Scalar,
    pub dependency: Dependency,
    pub collation: Collation,
    /// See [`crate::function::CallContext::pure_place`].
    pub pure_place: Option<&'static str>,
    /// Whether its result is read as a column of a subquery, and so without the JSON subtype.
    pub loses_subtype: bool,
}

impl Call {
    pub(super) fn is_pattern_match(&self) -> bool {
        matches!(self.function, Scalar::BuiltIn(_)) && matches!(self.name.as_str(), "like" | "glob")
    }

    pub(crate) fn returns_an_argument(&self) -> bool {
        matches!(self.function, Scalar::BuiltIn(_))
            && matches!(self.name.as_str(), "min" | "max" | "nullif")
    }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.collation == other.collation
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// A query inside an expression.
#[derive(Debug)]
pub(crate) struct Subquery {
    pub slot: Slot,
    pub root: Node,
    pub output: Registers,
    /// That of its first column, which a view of it shows.
    pub declared_type: CompactString,
    /// What it reads of the queries around it. If nothing, it runs only once.
    pub outer: Vec<Register>,
    /// Where it leaves the JSON subtype of its value, if that may have one.
    pub subtype: Option<Register>,
    /// After IN: how each column is compared.
    pub rules: Vec<Rule>,
    /// Noted only in a write that is logged.
    pub reads: Vec<TableRead>,
    /// After IN: a way to tell without reading all its rows.
    pub membership: Option<Membership>,
}

#[derive(Debug)]
pub(crate) struct Membership {
    pub sought: Register,
    /// For the rows that equal that register, for those that are NULL, and for any.
    pub searches: [Node; 3],
}

impl PartialEq for Subquery {
    fn eq(&self, other: &Self) -> bool {
        self.slot == other.slot
    }
}

impl Operator {
    pub(super) fn of(self, operands: impl Into<Box<[Expr]>>) -> Expr {
        Expr::Apply(self, operands.into())
    }

    fn for_each_register(&self, operands: &[Expr], visit: &mut dyn FnMut(Register)) {
        if let Some(subquery) = self.subquery() {
            subquery.outer.iter().for_each(|register| visit(*register));
        }
        for operand in operands {
            match operand {
                Expr::Constant(_) | Expr::Parameter(_) => {}
                Expr::Register(register) => visit(*register),
                Expr::Apply(operator, operands) => operator.for_each_register(operands, visit),
            }
        }
    }

    pub(super) fn subquery(&self) -> Option<&Arc<Subquery>> {
        match self {
            Self::Scalar(subquery, _) | Self::Exists(subquery) | Self::InSelect(subquery) => {
                Some(subquery)
            }
            _ => None,
        }
    }
}

impl Expr {
    pub(super) const NULL: Self = Self::Constant(Value::Null);

    pub(super) fn integer(integer: i64) -> Self {
        Self::Constant(Value::Integer(integer))
    }

    /// Calls `visit` with each register that the expression reads, through its subqueries too.
    #[inline]
    pub(crate) fn for_each_register(&self, visit: &mut impl FnMut(Register)) {
        match self {
            Self::Constant(_) | Self::Parameter(_) => {}
            Self::Register(register) => visit(*register),
            // Most are a comparison of a column, which needs no call through a pointer.
            Self::Apply(Operator::Compare(..), operands) => {
                for operand in operands {
                    match operand {
                        Self::Constant(_) | Self::Parameter(_) => {}
                        Self::Register(register) => visit(*register),
                        Self::Apply(operator, inner) => operator.for_each_register(inner, visit),
                    }
                }
            }
            Self::Apply(operator, operands) => operator.for_each_register(operands, visit),
        }
    }

    /// As `==`, but quick for the usual case of a column.
    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Register(left), Self::Register(right)) => left == right,
            (Self::Register(_), _) | (_, Self::Register(_)) => false,
            _ => self == other,
        }
    }

    pub(super) fn reads_any(&self, test: impl Fn(Register) -> bool) -> bool {
        let mut found = false;
        self.for_each_register(&mut |register| found |= test(register));
        found
    }

    /// If it is a test by `=` or IS: each side that is a register, with the other side and the rule.
    pub(super) fn equalities(&self) -> impl Iterator<Item = (Register, &Self, Rule)> {
        let (sides, rule) = match self {
            Self::Apply(Operator::Compare(Comparison::Equal | Comparison::Is, rule), sides) => {
                (&sides[..], *rule)
            }
            _ => (&[][..], Rule::default()),
        };
        sides.iter().zip(sides.iter().rev()).filter_map(move |pair| match pair {
            (&Self::Register(own), other) => Some((own, other, rule)),
            _ => None,
        })
    }

    /// Whether `test` holds for some operator outside the subqueries.
    pub(super) fn any_operator(&self, test: &mut impl FnMut(&Operator) -> bool) -> bool {
        let Self::Apply(operator, operands) = self else { return false };
        test(operator) || operands.iter().any(|operand| operand.any_operator(test))
    }

    /// How many operators stand inside one another, and how many operands there are in all.
    pub(super) fn dimensions(&self) -> (usize, usize) {
        let Self::Apply(_, operands) = self else { return (0, 0) };
        let inner = operands.iter().map(Self::dimensions);
        inner.fold((1, operands.len()), |all, one| (all.0.max(one.0 + 1), all.1 + one.1))
    }

    pub(crate) fn has_subquery(&self) -> bool {
        self.any_operator(&mut |operator| operator.subquery().is_some())
    }

    /// Whether it matters how often the expression is evaluated.
    pub(super) fn is_volatile(&self) -> bool {
        self.any_operator(&mut |operator| match operator {
            Operator::Call(call) => !call.dependency.is_constant_in_statement(),
            Operator::Raise(_) => true,
            _ => false,
        })
    }

    /// Whether it has one value throughout a run of its statement.
    pub(super) fn is_fixed(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Parameter(_) => true,
            Self::Register(_) => false,
            Self::Apply(..) => !self.reads_any(|_| true) && !self.is_volatile(),
        }
    }

    /// A copy with other expressions in the place of some registers, except within subqueries.
    pub(super) fn substituted<'e>(&self, value_of: &impl Fn(Register) -> Option<&'e Self>) -> Self {
        match self {
            Self::Register(register) => value_of(*register).unwrap_or(self).clone(),
            Self::Apply(operator, operands) => Self::Apply(
                operator.clone(),
                operands.iter().map(|operand| operand.substituted(value_of)).collect(),
            ),
            Self::Constant(_) | Self::Parameter(_) => self.clone(),
        }
    }

    /// Whether it may be a merged column that compares as text, but holds numbers. Two numbers are
    /// compared as they are, so no key can stand for it.
    pub(super) fn is_mixed_text(&self) -> bool {
        matches!(self, Self::Apply(Operator::Plus(_), inner) if matches!(inner[0], Self::Apply(Operator::Coalesce, _)))
    }

    /// Adds the conditions that all hold exactly if this one does.
    pub(super) fn split_into(self, terms: &mut Vec<Expr>) {
        match self {
            Self::Apply(Operator::And, operands) => {
                operands.into_iter().for_each(|operand| operand.split_into(terms));
            }
            Self::Apply(Operator::Between(low, high), operands)
                if matches!(operands[0], Self::Register(_)) =>
            {
                let tests = [(Comparison::GreaterOrEqual, low), (Comparison::LessOrEqual, high)];
                let operand = operands[0].clone();
                for ((comparison, rule), bound) in
                    tests.into_iter().zip(operands.into_iter().skip(1))
                {
                    terms.push(Operator::Compare(comparison, rule).of([operand.clone(), bound]));
                }
            }
            term => terms.push(term),
        }
    }

    /// Whether it is sure to be NULL if `part` is.
    pub(super) fn is_null_with(&self, part: &Expr) -> bool {
        self.is_null_if(&|it| it == part)
    }

    /// Whether it is sure to be NULL if all its parts of some kind are.
    pub(super) fn is_null_if(&self, is_null: &dyn Fn(&Expr) -> bool) -> bool {
        use Operator::{Arithmetic, BitNot, Cast, Compare, Concatenate, InList, Not, Plus};
        let decisive = match self {
            _ if is_null(self) => return true,
            Self::Apply(Compare(Comparison::Is | Comparison::IsNot, _), _) => &[][..],
            Self::Apply(
                Compare(..) | Plus(_) | Not | BitNot | Cast(_) | Arithmetic(_) | Concatenate,
                operands,
            ) => operands,
            Self::Apply(InList(..), operands) => &operands[..1],
            _ => &[],
        };
        decisive.iter().any(|operand| operand.is_null_if(is_null))
    }

    /// The operands that can't be NULL if this condition holds.
    pub(super) fn non_null_operands(&self) -> &[Expr] {
        let Self::Apply(operator, operands) = self else { return &[] };
        match operator {
            Operator::Compare(Comparison::IsNot, _) if operands[1] == Self::NULL => &operands[..1],
            Operator::Compare(Comparison::Is, _) if matches!(&operands[1], Self::Constant(value) if !value.is_null()) => {
                &operands[..1]
            }
            Operator::Compare(Comparison::Is | Comparison::IsNot, _) => &[],
            Operator::Compare(..) | Operator::Between(..) | Operator::InSelect(_) => operands,
            Operator::InList(..) => &operands[..1],
            _ => &[],
        }
    }
}
