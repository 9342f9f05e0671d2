//! Where a frame begins and ends for each row in turn.

use std::cmp::Ordering;
use std::ops::Range;

use super::partition::Reader;
use crate::plan::Expr;
use crate::plan::node::SortKey;
use crate::sql::ast::{Exclusion, FrameBound, FrameUnit, WindowFrame};
use crate::value::arithmetic::Arithmetic;
use crate::value::{Collation, compare};
use crate::{Error, Result, Value, ValueRef};

/// How far from the current row one end of a frame lies. A negative number is before it.
enum Reach {
    Unbounded,
    Rows(i64),
    Groups(i64),
    ValueBefore(Value),
    ValueAfter(Value),
}

/// One end of a frame.
struct Edge {
    reach: Reach,
    /// The end includes the row, group or value that it reaches, and so lies after it.
    is_end: bool,
    /// The first row after it.
    position: usize,
}

pub(super) struct Bounds {
    frame: [Edge; 2],
    peers: [Edge; 2],
    pub exclusion: Exclusion,
}

/// One row's frame.
pub(super) struct Span {
    /// It ends before it starts if it is empty for good.
    pub(super) rows: Range<usize>,
    /// What is left of it after EXCLUDE, in order.
    pub(super) parts: [Range<usize>; 3],
}

impl Edge {
    fn of_peers(is_end: bool) -> Self {
        Self { reach: Reach::Groups(0), is_end, position: 0 }
    }

    fn new(frame: &WindowFrame<Expr>, is_end: bool, rows: &mut Reader<'_, '_>) -> Result<Self> {
        let bound = if is_end { &frame.end } else { &frame.start };
        let offset = bound.offset().map(|offset| rows.evaluate(offset)).transpose()?;
        let refusal = |kind| {
            let which = if is_end { "ending" } else { "starting" };
            Error::sql(format!("frame {which} offset must be a non-negative {kind}"))
        };
        let precedes = matches!(bound, FrameBound::Preceding(_));
        let reach = match (bound, frame.unit, offset) {
            (FrameBound::Unbounded, ..) => Reach::Unbounded,
            (_, FrameUnit::Rows, None) => Reach::Rows(0),
            (_, _, None) => Reach::Groups(0),
            (_, FrameUnit::Range, Some(offset)) => match offset.as_ref().number_if_well_formed() {
                number @ (ValueRef::Integer(_) | ValueRef::Real(_)) if number.to_real() >= 0.0 => {
                    (if precedes { Reach::ValueBefore } else { Reach::ValueAfter })(number.into())
                }
                _ => return Err(refusal("number")),
            },
            (_, unit, Some(offset)) => {
                let count = offset.as_ref().to_exact_integer().filter(|&count| count >= 0);
                let count =
                    count.ok_or_else(|| refusal("integer"))? * if precedes { -1 } else { 1 };
                if unit == FrameUnit::Rows { Reach::Rows(count) } else { Reach::Groups(count) }
            }
        };
        Ok(Self { reach, is_end, position: 0 })
    }

    /// Moves on to its place for the `current` row, and returns that.
    fn advance(&mut self, current: usize, rows: &mut Reader<'_, '_>) -> Result<usize> {
        let Self { reach, is_end, position } = self;
        let is_passed = |ordering: Ordering| ordering.is_lt() || *is_end && ordering.is_eq();
        match &*reach {
            Reach::Unbounded if *is_end => *position = rows.count_up_to(usize::MAX)?,
            Reach::Unbounded => {}
            Reach::Rows(count) => {
                let reached = (current as i64 + i64::from(*is_end)).saturating_add(*count);
                *position =
                    rows.count_up_to(usize::try_from(reached.max(0)).unwrap_or(usize::MAX))?;
            }
            Reach::Groups(count) => {
                let reached = rows.group(current)?.saturating_add(*count);
                while rows.has(*position)? && is_passed(rows.group(*position)?.cmp(&reached)) {
                    *position += 1;
                }
            }
            Reach::ValueBefore(offset) | Reach::ValueAfter(offset) => {
                let own = Value::from(rows.order_value(current)?);
                let SortKey { collation, descending, nulls_first, .. } = *rows.order();
                let order = Order { collation, descending, nulls_first };
                while rows.has(*position)? {
                    let (other, own) = (rows.order_value(*position)?, own.as_ref());
                    let ordering = match reach {
                        Reach::ValueBefore(_) => order.compare_moved(other, offset, own, true),
                        _ => order.compare_moved(own, offset, other, *is_end).reverse(),
                    };
                    if !is_passed(ordering) {
                        break;
                    }
                    *position += 1;
                }
            }
        }
        Ok(*position)
    }
}

#[derive(Clone, Copy)]
struct Order {
    collation: Collation,
    descending: bool,
    nulls_first: bool,
}

impl Order {
    fn compare(self, one: ValueRef<'_>, other: ValueRef<'_>) -> Ordering {
        let (ordering, is_reversed) = match (one.is_null(), other.is_null()) {
            (false, false) => (compare(one, other, self.collation), self.descending),
            (one, other) => (other.cmp(&one), !self.nulls_first),
        };
        if is_reversed { ordering.reverse() } else { ordering }
    }

    /// Compares `one`, moved on by `offset`, with `other`. Only numbers move.
    ///
    /// Rounding may take a large integer back instead. SQLite `corrects` that at each edge but a
    /// start that follows.
    fn compare_moved(
        self,
        one: ValueRef<'_>,
        offset: &Value,
        other: ValueRef<'_>,
        corrects: bool,
    ) -> Ordering {
        let unmoved = self.compare(one, other);
        // As in SQLite, the offset is always added, so that it is rounded alike in both directions.
        let lesser = if self.descending { other } else { one };
        if !matches!(lesser, ValueRef::Integer(_) | ValueRef::Real(_)) {
            return unmoved;
        }
        match Arithmetic::Add.apply(lesser, offset.as_ref()) {
            // It has overflowed, and so is beyond every integer.
            Value::Real(_)
                if [one, offset.as_ref(), other]
                    .iter()
                    .all(|it| matches!(it, ValueRef::Integer(_))) =>
            {
                Ordering::Greater
            }
            // Opposite infinities have no sum.
            Value::Null => unmoved,
            moved => {
                let ordering = match self.descending {
                    true => self.compare(one, moved.as_ref()),
                    false => self.compare(moved.as_ref(), other),
                };
                if corrects { ordering.max(unmoved) } else { ordering }
            }
        }
    }
}

impl Bounds {
    pub(super) fn new(frame: &WindowFrame<Expr>, rows: &mut Reader<'_, '_>) -> Result<Self> {
        Ok(Self {
            frame: [Edge::new(frame, false, rows)?, Edge::new(frame, true, rows)?],
            peers: [false, true].map(Edge::of_peers),
            exclusion: frame.exclusion,
        })
    }

    pub(super) fn first_peer(&mut self, row: usize, rows: &mut Reader<'_, '_>) -> Result<usize> {
        self.peers[0].advance(row, rows)
    }

    pub(super) fn after_peers(&mut self, row: usize, rows: &mut Reader<'_, '_>) -> Result<usize> {
        self.peers[1].advance(row, rows)
    }

    pub(super) fn around(&mut self, row: usize, rows: &mut Reader<'_, '_>) -> Result<Span> {
        let (start, end) = (self.frame[0].advance(row, rows)?, self.frame[1].advance(row, rows)?);
        let (excluded, kept) = match self.exclusion {
            Exclusion::Unstated | Exclusion::NoOthers => (end..end, end..end),
            Exclusion::CurrentRow => (row..row + 1, row..row),
            Exclusion::Group | Exclusion::Ties => {
                let peers = self.first_peer(row, rows)?..self.after_peers(row, rows)?;
                (peers, row..row + usize::from(self.exclusion == Exclusion::Ties))
            }
        };
        let parts = [0..excluded.start, kept, excluded.end..end];
        Ok(Span {
            rows: start..end,
            parts: parts.map(|part| part.start.max(start)..part.end.min(end)),
        })
    }
}

impl Span {
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.parts.clone().into_iter().flatten()
    }
}
