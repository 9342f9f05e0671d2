//! The windows of `OVER` and of a WINDOW clause.

use super::{Parser, is_name};
use crate::sql::ast::{Exclusion, Expr, FrameBound, FrameUnit, Name, Over, Window, WindowFrame};
use crate::sql::keyword::Keyword;
use crate::{Error, Result};

const FRAME_UNITS: &[(Keyword, FrameUnit)] = &[
    (Keyword::Range, FrameUnit::Range),
    (Keyword::Rows, FrameUnit::Rows),
    (Keyword::Groups, FrameUnit::Groups),
];

impl Parser<'_> {
    /// What follows `OVER`.
    pub(super) fn over(&mut self) -> Result<Over> {
        if self.at_name() {
            return self.name().map(Over::Named);
        }
        self.parenthesized(Self::window).map(Over::Defined)
    }

    pub(super) fn at_window_clause(&self) -> bool {
        self.at(Keyword::Window) && is_name(self.peek(1)) && self.peek(2) == Keyword::As.into()
    }

    /// The definitions of a WINDOW clause, if one is next.
    pub(super) fn window_clause(&mut self) -> Result<Vec<(Name, Window)>> {
        if !self.at_window_clause() {
            return Ok(Vec::new());
        }
        self.advance();
        self.list(|parser| {
            let name = parser.name()?;
            parser.expect(Keyword::As)?;
            Ok((name, parser.parenthesized(Self::window)?))
        })
    }

    fn window(&mut self) -> Result<Window> {
        use Keyword::{Groups, Partition, Range, Rows};
        let mut window = Window::default();
        if self.at_name() && !matches!(self.keyword(), Some(Partition | Range | Rows | Groups)) {
            window.base = Some(self.name()?);
        }
        if self.eat_phrase(&[Partition, Keyword::By])? {
            window.partition_by = self.list(Self::expr)?;
        }
        window.order_by = self.order_by()?;
        window.frame = self.eat_choice(FRAME_UNITS).map(|unit| self.frame(unit)).transpose()?;
        Ok(window)
    }

    fn frame(&mut self, unit: FrameUnit) -> Result<WindowFrame<Expr>> {
        use FrameBound::{CurrentRow, Following, Preceding};
        let has_end = self.eat(Keyword::Between);
        let (start, mut end) = (self.frame_bound(Keyword::Preceding)?, CurrentRow);
        if has_end {
            self.expect(Keyword::And)?;
            end = self.frame_bound(Keyword::Following)?;
        }
        let exclusion = self.exclusion()?;
        if matches!(
            (&start, &end),
            (CurrentRow, Preceding(_)) | (Following(_), Preceding(_) | CurrentRow)
        ) {
            return Err(Error::sql("unsupported frame specification"));
        }
        Ok(WindowFrame { unit, start, end, exclusion })
    }

    fn exclusion(&mut self) -> Result<Exclusion> {
        if !self.eat(Keyword::Exclude) {
            return Ok(Exclusion::Unstated);
        }
        if self.eat_phrase(&[Keyword::No, Keyword::Others])? {
            return Ok(Exclusion::NoOthers);
        }
        if self.eat_phrase(&[Keyword::Current, Keyword::Row])? {
            return Ok(Exclusion::CurrentRow);
        }
        self.expect_choice(&[(Keyword::Group, Exclusion::Group), (Keyword::Ties, Exclusion::Ties)])
    }

    fn frame_bound(&mut self, unbounded_side: Keyword) -> Result<FrameBound<Expr>> {
        if self.eat_phrase(&[Keyword::Unbounded, unbounded_side])? {
            return Ok(FrameBound::Unbounded);
        }
        if self.eat_phrase(&[Keyword::Current, Keyword::Row])? {
            return Ok(FrameBound::CurrentRow);
        }
        let offset = self.expr()?;
        let precedes =
            self.expect_choice(&[(Keyword::Preceding, true), (Keyword::Following, false)])?;
        Ok(if precedes { FrameBound::Preceding(offset) } else { FrameBound::Following(offset) })
    }
}
