//! The built-in aggregate functions.

use super::Accumulator;
use crate::limits::LengthLimit;
use crate::value::{Collation, compare};
use crate::{Error, Result, Value, ValueRef};
use std::cmp::Ordering;

#[derive(Default)]
pub struct Count(i64);

impl Accumulator for Count {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        self.0 += i64::from(!matches!(arguments, [ValueRef::Null]));
        Ok(())
    }

    fn undo_step(&mut self, arguments: &[ValueRef<'_>]) {
        self.0 -= i64::from(!matches!(arguments, [ValueRef::Null]));
    }

    fn finish(&mut self) -> Result<Value> {
        Ok(Value::Integer(self.0))
    }
}

/// `min` or `max`.
pub struct Extreme {
    /// How a better value compares with the best so far.
    better: Ordering,
    collation: Collation,
    best: Value,
    chose_last_row: bool,
}

impl Extreme {
    pub fn new(better: Ordering, collation: Collation) -> Self {
        Self { better, collation, best: Value::Null, chose_last_row: true }
    }
}

impl Accumulator for Extreme {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        let value = arguments[0];
        self.chose_last_row = self.best.is_null()
            || (!value.is_null()
                && compare(value, self.best.as_ref(), self.collation) == self.better);
        if self.chose_last_row {
            self.best.assign(value);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Value> {
        Ok(std::mem::take(&mut self.best))
    }

    fn peek(&mut self) -> Result<Value> {
        Ok(self.best.clone())
    }

    fn chose_last_row(&self) -> bool {
        self.chose_last_row
    }
}

struct SubtypeOfExtreme(Extreme, Value);

impl Accumulator for SubtypeOfExtreme {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        self.0.step(arguments)?;
        if self.0.chose_last_row {
            self.1.assign(arguments[1]);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Value> {
        Ok(self.1.clone())
    }
}

pub fn subtype_of_extreme(better: Ordering, collation: Collation) -> Box<dyn Accumulator> {
    Box::new(SubtypeOfExtreme(Extreme::new(better, collation), Value::Null))
}

/// A sum of reals that carries its rounding errors along (Kahan, Babuška and Neumaier).
#[derive(Clone, Copy)]
struct CompensatedSum {
    sum: f64,
    error: f64,
}

/// An integer as two reals that add up to it exactly.
fn split(integer: i64) -> (f64, f64) {
    let low = if integer.unsigned_abs() < 1 << 52 { 0 } else { integer % 16384 };
    ((integer - low) as f64, low as f64)
}

impl CompensatedSum {
    fn starting_at(integer: i64) -> Self {
        let (sum, error) = split(integer);
        Self { sum, error }
    }

    fn add(&mut self, term: f64) {
        let next = self.sum + term;
        let (large, small) =
            if self.sum.abs() > term.abs() { (self.sum, term) } else { (term, self.sum) };
        self.error += (large - next) + small;
        self.sum = next;
    }

    fn value(self) -> f64 {
        if self.error.is_finite() { self.sum + self.error } else { self.sum }
    }
}

/// `sum`, `total` or `avg`. It adds integers exactly, until they overflow or a real comes.
struct Sum {
    /// Of the terms that are integers.
    exact: i128,
    /// Of all finite terms, once there has been a real or `exact` has overflowed.
    approximate: Option<CompensatedSum>,
    count: i64,
    real_count: i64,
    /// The negative and the positive ones, which could not be taken out of a sum again.
    infinite_counts: [i64; 2],
    /// The sum when the first of those came. No finite term after it counts.
    before_infinite: f64,
    result: fn(&Sum) -> Result<Value>,
}

impl Sum {
    fn start(result: fn(&Sum) -> Result<Value>) -> Box<dyn Accumulator> {
        Box::new(Self {
            exact: 0,
            approximate: None,
            count: 0,
            real_count: 0,
            infinite_counts: [0; 2],
            before_infinite: 0.0,
            result,
        })
    }

    fn add_real(&mut self, term: f64) {
        self.approximate
            .get_or_insert_with(|| CompensatedSum::starting_at(self.exact as i64))
            .add(term);
    }

    /// Adds a term, or with a `sign` of -1 takes it away.
    #[inline]
    fn add(&mut self, term: ValueRef<'_>, sign: i64) {
        match term.number_if_well_formed() {
            ValueRef::Null => return,
            ValueRef::Integer(integer) => {
                let sum = if sign > 0 {
                    self.exact + i128::from(integer)
                } else {
                    self.exact - i128::from(integer)
                };
                if self.approximate.is_some() || i64::try_from(sum).is_err() {
                    let (high, low) = split(integer);
                    self.add_real(high * sign as f64);
                    self.add_real(low * sign as f64);
                }
                self.exact = sum;
            }
            other => {
                let real = other.to_real();
                self.real_count += sign;
                if real.is_finite() {
                    self.add_real(real * sign as f64);
                } else {
                    self.add_real(0.0);
                    if self.infinite_counts == [0; 2] {
                        self.before_infinite = self.real();
                    }
                    self.infinite_counts[usize::from(real > 0.0)] += sign;
                }
            }
        }
        self.count += sign;
    }

    fn real(&self) -> f64 {
        if self.infinite_counts == [0; 2] {
            return self.approximate.map_or(self.exact as f64, CompensatedSum::value);
        }
        let infinities = [f64::NEG_INFINITY, f64::INFINITY].into_iter().zip(self.infinite_counts);
        infinities
            .filter(|&(_, count)| count > 0)
            .fold(self.before_infinite, |sum, (infinity, _)| sum + infinity)
    }
}

impl Accumulator for Sum {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        self.add(arguments[0], 1);
        Ok(())
    }

    fn undo_step(&mut self, arguments: &[ValueRef<'_>]) {
        self.add(arguments[0], -1);
        if self.real_count == 0 && i64::try_from(self.exact).is_ok() {
            self.approximate = None;
        }
    }

    fn finish(&mut self) -> Result<Value> {
        (self.result)(self)
    }
}

pub fn sum() -> Box<dyn Accumulator> {
    Sum::start(|sum| match sum.approximate {
        _ if sum.count == 0 => Ok(Value::Null),
        None => Ok(Value::Integer(sum.exact as i64)),
        Some(_) if sum.real_count == 0 => Err(Error::sql("integer overflow")),
        Some(_) => Ok(Value::real(sum.real())),
    })
}

pub fn total() -> Box<dyn Accumulator> {
    Sum::start(|sum| Ok(Value::real(sum.real())))
}

pub fn average() -> Box<dyn Accumulator> {
    Sum::start(|sum| match sum.count {
        0 => Ok(Value::Null),
        count => Ok(Value::real(sum.real() / count as f64)),
    })
}

struct GroupConcat(Option<Vec<u8>>);

impl Accumulator for GroupConcat {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        if arguments[0].is_null() {
            return Ok(());
        }
        let separator = arguments.get(1).copied().unwrap_or(ValueRef::Text(b","));
        let separator = self.0.as_ref().map(|_| separator.to_text()).unwrap_or_default();
        let (text, part) = (self.0.get_or_insert_default(), arguments[0].to_text());
        LengthLimit::MAX.reserve(text, separator.len() + part.len())?;
        text.extend_from_slice(&separator);
        text.extend_from_slice(&part);
        Ok(())
    }

    fn finish(&mut self) -> Result<Value> {
        Ok(self.0.take().map_or(Value::Null, Value::Text))
    }

    fn peek(&mut self) -> Result<Value> {
        Ok(self.0.clone().map_or(Value::Null, Value::Text))
    }
}

pub fn group_concat() -> Box<dyn Accumulator> {
    Box::new(GroupConcat(None))
}
