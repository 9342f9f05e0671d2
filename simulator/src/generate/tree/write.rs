//! INSERT, UPDATE and DELETE.

use std::fmt::{self, Display};

use super::{Clause, Expr, From, Group, List, Name, Ordering, Query, ResultColumn, Source, With};

#[derive(Clone, Debug)]
pub(in crate::generate) struct Write {
    pub with: With,
    /// Such as ` OR REPLACE`.
    pub mode: &'static str,
    pub table: Source,
    pub change: Change,
    pub returning: Vec<ResultColumn>,
}

#[derive(Clone, Debug)]
pub(in crate::generate) enum Change {
    /// Without rows, it inserts the defaults.
    Insert {
        verb: &'static str,
        columns: Vec<Name>,
        rows: Option<Query>,
        upserts: Vec<Upsert>,
    },
    Update {
        assignments: Vec<Assignment>,
        from: Option<From>,
        filter: Option<Expr>,
    },
    Delete {
        filter: Option<Expr>,
    },
}

/// One column or a row of them, and its value.
#[derive(Clone, Debug)]
pub(in crate::generate) struct Assignment(pub Vec<Name>, pub Expr);

#[derive(Clone, Debug, Default)]
pub(in crate::generate) struct Upsert {
    pub target: Vec<Ordering>,
    /// The condition of a partial index that is the target.
    pub target_filter: Option<Expr>,
    /// Without any, it does nothing.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

impl Write {
    pub fn of(mode: &'static str, table: Source, change: Change) -> Self {
        Self { with: With::default(), mode, table, change, returning: Vec::new() }
    }
}

fn filter(condition: &Option<Expr>) -> Clause<'_, Expr> {
    Clause(" WHERE ", condition.as_slice())
}

impl Display for Write {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { with, mode, table, .. } = self;
        match &self.change {
            Change::Insert { verb, columns, rows, upserts } => {
                write!(out, "{with}{verb}{mode} INTO {table}{}", Group(columns))?;
                match rows {
                    Some(rows) => write!(out, " {rows}")?,
                    None => out.write_str(" DEFAULT VALUES")?,
                }
                upserts.iter().try_for_each(|it| it.fmt(out))?;
            }
            Change::Update { assignments, from, filter: condition } => {
                let (set, from) = (List(assignments), Clause(" FROM ", from.as_slice()));
                write!(out, "{with}UPDATE{mode} {table} SET {set}{from}{}", filter(condition))?;
            }
            Change::Delete { filter: condition } => {
                write!(out, "{with}DELETE FROM {table}{}", filter(condition))?;
            }
        }
        Clause(" RETURNING ", &self.returning).fmt(out)
    }
}

impl Display for Assignment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [name] => write!(out, "{name} = {}", self.1),
            names => write!(out, "{} = {}", Group(names), self.1),
        }
    }
}

impl Display for Upsert {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, " ON CONFLICT{}{} DO ", Group(&self.target), filter(&self.target_filter))?;
        match &self.assignments[..] {
            [] => out.write_str("NOTHING"),
            set => write!(out, "UPDATE SET {}{}", List(set), filter(&self.filter)),
        }
    }
}
