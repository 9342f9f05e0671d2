//! Conditions that follow from those written, and that an index can serve where those can't.

use std::sync::Arc;

use super::constraint::implies;
use super::{Grouping, Join, Joining, SourceKind, TableSource};
use crate::function::{Dependency, Scalar, prefix};
use crate::plan::expression::{Call, Comparison, Operator};
use crate::plan::node::SortKey;
use crate::plan::{Expr, Register};
use crate::value::{Affinity, Collation, Rule, Value};

/// No more are added to one list of conditions, and none to a longer one than four times that.
const MOST_IMPLIED: usize = 32;

/// A comparison of one register with constants.
#[derive(Clone, Copy)]
struct Restriction {
    register: Register,
    rule: Rule,
}

impl Restriction {
    fn of(term: &Expr) -> Option<Self> {
        let Expr::Apply(operator, operands) = term else { return None };
        let rule = match operator {
            Operator::Compare(_, rule) | Operator::InList(rule, _) => *rule,
            Operator::Between(low, high) if low == high => *low,
            Operator::InSelect(subquery) if subquery.outer.is_empty() && operands.len() == 1 => {
                subquery.rules[0]
            }
            Operator::Or => {
                let first = Self::of(&operands[0])?;
                let is_alike = |it: Self| (it.register, it.rule) == (first.register, first.rule);
                return operands[1..]
                    .iter()
                    .all(|it| Self::of(it).is_some_and(is_alike))
                    .then_some(first);
            }
            _ => return None,
        };
        let mut varying = operands.iter().filter(|operand| !operand.is_fixed());
        let (Some(&Expr::Register(register)), None) = (varying.next(), varying.next()) else {
            return None;
        };
        Some(Self { register, rule })
    }
}

fn is_equation(term: &Expr) -> bool {
    matches!(term, Expr::Apply(Operator::Compare(Comparison::Equal, _), _))
}

/// Both ways round, a term that equates a register with another or with a constant.
fn equations(term: &Expr) -> impl Iterator<Item = (Register, &Expr, Rule)> {
    term.equalities().filter(|(_, other, _)| {
        is_equation(term) && (matches!(other, Expr::Register(_)) || other.is_fixed())
    })
}

/// The two registers that a term compares, and by what rule.
fn compared_registers(term: &Expr) -> Option<([Register; 2], Rule)> {
    let Expr::Apply(Operator::Compare(_, rule), sides) = term else { return None };
    let [Expr::Register(left), Expr::Register(right)] = sides[..] else { return None };
    Some(([left, right], *rule))
}

impl Grouping {
    /// The parts of HAVING that all rows of a group pass or fail together.
    pub(super) fn conditions_on_keys(&self, join: &Join) -> Vec<Expr> {
        let mut terms = Vec::new();
        self.having.iter().for_each(|having| having.clone().split_into(&mut terms));
        terms.retain(|term| {
            Restriction::of(term).is_some_and(|Restriction { register, rule }| {
                let mut keys = self.keys.iter();
                keys.any(|key| {
                    key.expr == Expr::Register(register)
                        && join.keeps_equal(&key.expr, key.collation, rule)
                })
            })
        });
        terms
    }
}

impl Join {
    #[inline]
    pub(super) fn add_implied_conditions(&mut self) {
        // Nothing follows from comparisons with constants alone.
        let is_bare = |term: &Expr| matches!(term, Expr::Apply(Operator::Compare(..), sides) if !matches!(sides[1], Expr::Register(_)));
        if self.sources.len() > 1 || !self.terms.iter().all(is_bare) {
            self.infer_conditions();
        }
    }

    #[inline(never)]
    fn infer_conditions(&mut self) {
        let terms = std::mem::take(&mut self.terms);
        self.terms = self.with_implied(terms, &[]);
        for position in 0..self.sources.len() {
            if let Joining::Left(conditions) = &mut self.sources[position].joining {
                let conditions = std::mem::take(conditions);
                // What WHERE says of the right side may be meant for its rows of NULLs.
                let later = |it| self.sources[position..].iter().any(|source| source.owns(it));
                let around = self.terms.iter().filter(|term| !term.reads_any(later));
                let conditions = self.with_implied(conditions, &Vec::from_iter(around));
                self.sources[position].joining = Joining::Left(conditions);
            }
        }
    }

    /// The conditions `around` hold for the same rows.
    fn with_implied(&self, mut terms: Vec<Expr>, around: &[&Expr]) -> Vec<Expr> {
        let written = terms.len();
        let is_worth_it = (2..4 * MOST_IMPLIED).contains(&(written + around.len()))
            && terms.iter().any(|term| compared_registers(term).is_some());
        let mut done = 0;
        while is_worth_it && done < terms.len() && terms.len() < written + MOST_IMPLIED {
            let (term, mut found) = (&terms[done], Vec::new());
            for other in terms[..done].iter().chain(around.iter().copied()) {
                for (equation, term) in [(term, other), (other, term)] {
                    if is_equation(equation)
                        && let Some(implied) = self.carried_over(equation, term)
                    {
                        found.push(implied);
                    }
                }
            }
            for implied in found {
                if !terms.iter().chain(around.iter().copied()).any(|known| implies(known, &implied))
                {
                    terms.push(implied);
                }
            }
            done += 1;
        }
        for position in 0..terms.len() {
            let range = self.add_pattern_ranges(&mut terms[position]);
            range.into_iter().for_each(|term| terms.push(term));
        }
        terms
    }

    /// What `term` says of something else that `equation` equates one of its registers with.
    fn carried_over(&self, equation: &Expr, term: &Expr) -> Option<Expr> {
        equations(equation).find_map(|(register, value, rule)| {
            let is_useful = match (value, compared_registers(term)) {
                (&Expr::Register(equal), Some((pair, own))) => {
                    let third = pair[usize::from(pair[0] == register)];
                    let is_apart =
                        self.sources.iter().all(|it| !(it.owns(third) && it.owns(equal)));
                    own == rule
                        && pair.contains(&register)
                        && third != equal
                        && is_apart
                        && equations(term).next().is_some()
                        && (self.is_key_column(third) || self.is_key_column(equal))
                }
                (&Expr::Register(equal), None) => Restriction::of(term).is_some_and(|known| {
                    // Two text columns are compared as they are, and a constant is made text first.
                    let is_text = self.affinity_of(register) == Some(Affinity::Text);
                    let converts_alike = known.rule.affinity == rule.affinity
                        || (is_text && rule.affinity == Affinity::Blob);
                    known.register == register
                        && known.rule.collation == rule.collation
                        && converts_alike
                        && self.owns(equal)
                }),
                (_, Some((pair, own))) => {
                    own == rule
                        && pair.contains(&register)
                        && pair[0] != pair[1]
                        && equations(term).next().is_none()
                }
                (_, None) => false,
            };
            let implied =
                is_useful.then(|| term.substituted(&|it| (it == register).then_some(value)))?;
            // Two numbers are compared as numbers, even where text would be.
            let may_be_number = |it| self.affinity_of(it) != Some(Affinity::Text);
            (rule.affinity != Affinity::Text || !implied.reads_any(may_be_number))
                .then_some(implied)
        })
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &TableSource> {
        self.sources.iter().filter_map(|source| match &source.kind {
            SourceKind::Table(table) => Some(&**table),
            _ => None,
        })
    }

    /// Whether some tree is ordered by that column, at least among equals.
    pub(super) fn is_key_column(&self, register: Register) -> bool {
        let trees =
            self.tables().filter(|it| it.registers.contains(register)).flat_map(TableSource::trees);
        trees.flat_map(|tree| &tree.keys).any(|key| key.expr == Expr::Register(register))
    }

    /// That of a table's column or rowid.
    pub(super) fn affinity_of(&self, register: Register) -> Option<Affinity> {
        let table = self.tables().find(|table| table.registers.contains(register))?;
        Some(
            table
                .table
                .columns
                .get(table.slot_of(register))
                .map_or(Affinity::Integer, |it| it.affinity),
        )
    }

    /// Whether all rows tie on a key, as a condition equates it with a constant.
    pub(super) fn fixes(&self, key: &SortKey) -> bool {
        let Expr::Register(register) = key.expr else { return false };
        let is_known = |value: &Expr| match value {
            Expr::Register(other) => !self.owns(*other),
            _ => value.is_fixed(),
        };
        self.terms.iter().flat_map(Expr::equalities).any(|(own, value, rule)| {
            own == register
                && is_known(value)
                && key.collation == rule.collation
                && rule.keeps_values_of(self.affinity_of(register).unwrap_or(Affinity::Blob))
        })
    }

    /// Where the matches of a LIKE or GLOB lie, if an index can find that. Within an OR, it is put
    /// beside the pattern instead.
    fn add_pattern_ranges(&self, term: &mut Expr) -> Option<Expr> {
        // INDEXED BY may need the term to stay the same as the condition of a partial index.
        if let Expr::Apply(Operator::Or | Operator::And, parts) = term
            && self.tables().all(|table| !table.is_forced)
        {
            for part in parts {
                if let Some(range) = self.add_pattern_ranges(part) {
                    *part = Operator::And.of([std::mem::replace(part, Expr::NULL), range]);
                }
            }
        }
        self.pattern_range(term)
    }

    fn pattern_range(&self, term: &Expr) -> Option<Expr> {
        let Expr::Apply(Operator::Call(call), operands) = term else { return None };
        let (collation, start, end): (_, prefix::Bound, prefix::Bound) = match call.name.as_str() {
            "glob" => (Collation::Binary, prefix::start::<true>, prefix::end::<true>),
            "like" => (Collation::NoCase, prefix::start::<false>, prefix::end::<false>),
            _ => return None,
        };
        let [pattern, column @ Expr::Register(_), escape @ ..] = &operands[..] else { return None };
        let has_prefix = match pattern {
            Expr::Constant(Value::Text(text)) => {
                !text.first().is_none_or(|it| b"%_*?[".contains(it))
            }
            other => matches!(other, Expr::Parameter(_)),
        };
        let mut keys = self.tables().flat_map(TableSource::trees).flat_map(|tree| &tree.keys);
        let is_indexed =
            keys.any(|key| key.affinity == Affinity::Text && key.is(column, collation));
        if !(has_prefix
            && is_indexed
            && call.is_pattern_match()
            && escape.iter().all(Expr::is_fixed))
        {
            return None;
        }
        let bound = |name: &str, function| {
            let call = Call {
                name: format!("{}_{name}", call.name).into(),
                function: Scalar::BuiltIn(function),
                dependency: Dependency::Pure,
                collation: Collation::Binary,
                pure_place: None,
                loses_subtype: false,
            };
            Operator::Call(Arc::new(call))
                .of(Vec::from_iter([pattern].into_iter().chain(escape).cloned()))
        };
        let rule = Rule { affinity: Affinity::Blob, collation };
        let compared = |how, with| Operator::Compare(how, rule).of([column.clone(), with]);
        let texts = [
            compared(Comparison::GreaterOrEqual, bound("start", start)),
            compared(Comparison::Less, bound("end", end)),
        ];
        // A blob is matched as text, and is sorted after all texts.
        let blobs = compared(Comparison::GreaterOrEqual, Expr::Constant(Value::Blob(Vec::new())));
        Some(Operator::Or.of([Operator::And.of(texts), blobs]))
    }
}
