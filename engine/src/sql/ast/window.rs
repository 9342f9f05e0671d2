//! The windows of `OVER` and of a WINDOW clause.

use super::{Expr, Name, OrderingTerm};

#[derive(Clone, Debug)]
pub(crate) enum Over {
    /// `OVER name`
    Named(Name),
    /// `OVER (…)`
    Defined(Window),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    /// The window that this one adds to.
    pub base: Option<Name>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderingTerm>,
    pub frame: Option<WindowFrame<Expr>>,
}

/// The rows around the current one that a function sees. `Offset` is a kind of expression.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WindowFrame<Offset> {
    pub unit: FrameUnit,
    pub start: FrameBound<Offset>,
    pub end: FrameBound<Offset>,
    pub exclusion: Exclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameUnit {
    Rows,
    /// Of *peers*, which are the rows that ORDER BY doesn't tell apart.
    Groups,
    /// The difference between two values of the one term of ORDER BY.
    Range,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FrameBound<Offset> {
    Unbounded,
    Preceding(Offset),
    CurrentRow,
    Following(Offset),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exclusion {
    Unstated,
    /// SQLite then works each frame out anew, which shows in rounding and among equal values.
    NoOthers,
    CurrentRow,
    Group,
    /// The current row's peers, but not itself.
    Ties,
}

impl<Offset> Default for WindowFrame<Offset> {
    fn default() -> Self {
        let (start, end) = (FrameBound::Unbounded, FrameBound::CurrentRow);
        Self { unit: FrameUnit::Range, start, end, exclusion: Exclusion::Unstated }
    }
}

impl<Offset> FrameBound<Offset> {
    pub fn offset(&self) -> Option<&Offset> {
        match self {
            Self::Preceding(offset) | Self::Following(offset) => Some(offset),
            Self::Unbounded | Self::CurrentRow => None,
        }
    }
}

impl<Offset> WindowFrame<Offset> {
    pub fn offsets(&self) -> impl Iterator<Item = &Offset> {
        self.start.offset().into_iter().chain(self.end.offset())
    }
}

impl Window {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let order = self.order_by.iter().map(|term| &term.expr);
        self.partition_by
            .iter()
            .chain(order)
            .chain(self.frame.iter().flat_map(WindowFrame::offsets))
    }
}

impl Over {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let defined = if let Self::Defined(window) = self { Some(window) } else { None };
        defined.into_iter().flat_map(Window::exprs)
    }
}
