//! Statements as trees. Text is made of them last, by `Display`.

mod expr;
mod query;
mod write;

use std::fmt::{self, Display};

pub(super) use expr::{Call, Expr, Operator, Over, Set, Window};
pub(super) use query::{
    Constraint, Core, Cte, From, Join, Limit, Ordering, Query, ResultColumn, Select, Source, With,
};
pub(super) use write::{Assignment, Change, Upsert, Write};

/// A name as it is written in SQL. All come from small pools, so that they get reused.
pub(super) type Name = &'static str;

/// Items with commas between them.
pub(super) struct List<'a, T>(pub &'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { ", " })?;
            item.fmt(out)?;
        }
        Ok(())
    }
}

/// Items after their keywords, or nothing if there are none.
pub(super) struct Clause<'a, T>(pub &'static str, pub &'a [T]);

impl<T: Display> Display for Clause<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1.is_empty() { Ok(()) } else { write!(out, "{}{}", self.0, List(self.1)) }
    }
}

/// Items in parentheses, or nothing if there are none.
pub(super) struct Group<'a, T>(pub &'a [T]);

impl<T: Display> Display for Group<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(out, "({})", List(self.0)) }
    }
}
