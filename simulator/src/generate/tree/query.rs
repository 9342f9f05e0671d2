//! Queries.

use std::fmt::{self, Display};

use super::{Clause, Expr, Group, List, Name, Operator, Window};

#[derive(Clone, Debug)]
pub(in crate::generate) struct Query {
    pub with: With,
    pub first: Core,
    /// The further arms of a compound.
    pub rest: Vec<(Operator, Core)>,
    pub order: Vec<Ordering>,
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::generate) struct With {
    pub is_recursive: bool,
    pub tables: Vec<Cte>,
}

#[derive(Clone, Debug)]
pub(in crate::generate) struct Cte {
    pub name: Name,
    pub columns: Vec<Name>,
    pub hint: &'static str,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub(in crate::generate) enum Core {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
}

#[derive(Clone, Debug, Default)]
pub(in crate::generate) struct Select {
    pub quantifier: &'static str,
    pub columns: Vec<ResultColumn>,
    pub from: Option<From>,
    pub filter: Option<Expr>,
    pub group: Vec<Expr>,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
}

/// An expression or a star, and its alias.
#[derive(Clone, Debug)]
pub(in crate::generate) struct ResultColumn(pub Expr, pub Option<Name>);

/// A term of ORDER BY, and the words after it.
#[derive(Clone, Debug)]
pub(in crate::generate) struct Ordering(pub Expr, pub &'static str);

/// The count, and the offset after its keyword or comma.
#[derive(Clone, Debug)]
pub(in crate::generate) struct Limit(pub Expr, pub Option<(&'static str, Expr)>);

#[derive(Clone, Debug)]
pub(in crate::generate) struct From {
    pub first: Source,
    pub joins: Vec<Join>,
}

#[derive(Clone, Debug)]
pub(in crate::generate) struct Join {
    pub operator: Operator,
    pub source: Source,
    pub constraint: Constraint,
}

#[derive(Clone, Debug)]
pub(in crate::generate) enum Constraint {
    None,
    Natural,
    On(Expr),
    Using(Vec<Name>),
}

#[derive(Clone, Debug)]
pub(in crate::generate) enum Source {
    /// A table, view or CTE. `index` is the name after INDEXED BY, or none for NOT INDEXED.
    Table {
        schema: Option<Name>,
        name: Name,
        alias: Name,
        index: Option<Option<Name>>,
    },
    Function(Expr, Name),
    Query(Box<Query>, Name),
    Nested(Box<From>),
}

impl Query {
    pub fn of(first: Core) -> Self {
        Self { with: With::default(), first, rest: Vec::new(), order: Vec::new(), limit: None }
    }
}

impl Core {
    /// How many columns it has, unless one is a star.
    pub fn width(&self) -> Option<usize> {
        let is_star = |it: &ResultColumn| matches!(&it.0, Expr::Word(word) if word.ends_with('*'));
        match self {
            Self::Select(select) => {
                (!select.columns.iter().any(is_star)).then_some(select.columns.len())
            }
            Self::Values(rows) => rows.first().map(Vec::len),
        }
    }

    /// The expressions that give one of its columns.
    pub fn column_mut(&mut self, place: usize) -> Vec<&mut Expr> {
        match self {
            Self::Select(select) => {
                Vec::from_iter(select.columns.get_mut(place).map(|it| &mut it.0))
            }
            Self::Values(rows) => rows.iter_mut().filter_map(|row| row.get_mut(place)).collect(),
        }
    }
}

impl Select {
    /// `SELECT terms FROM source WHERE filter`.
    pub fn of(terms: Vec<Expr>, source: Option<Source>, filter: Option<Expr>) -> Self {
        let columns = terms.into_iter().map(|it| ResultColumn(it, None)).collect();
        let from = source.map(|first| From { first, joins: Vec::new() });
        Self { columns, from, filter, ..Self::default() }
    }

    pub fn into_core(self) -> Core {
        Core::Select(Box::new(self))
    }

    pub fn into_query(self) -> Query {
        Query::of(self.into_core())
    }
}

impl Source {
    pub fn table(name: Name, alias: Name) -> Self {
        Self::Table { schema: None, name, alias, index: None }
    }
}

impl Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.with, self.first)?;
        self.rest.iter().try_for_each(|(operator, core)| write!(out, " {operator} {core}"))?;
        let limit = Clause(" LIMIT ", self.limit.as_slice());
        write!(out, "{}{limit}", Clause(" ORDER BY ", &self.order))
    }
}

impl Display for With {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let recursive = if self.is_recursive { "RECURSIVE " } else { "" };
        match &self.tables[..] {
            [] => Ok(()),
            tables => write!(out, "WITH {recursive}{} ", List(tables)),
        }
    }
}

impl Display for Cte {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{} AS {}({})", self.name, Group(&self.columns), self.hint, self.query)
    }
}

impl Display for Core {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Select(select) => select.fmt(out),
            Self::Values(rows) => {
                write!(out, "VALUES {}", List(&Vec::from_iter(rows.iter().map(|it| Group(it)))))
            }
        }
    }
}

impl Display for Select {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let windows = Vec::from_iter(self.windows.iter().map(|it| format!("{} AS {}", it.0, it.1)));
        write!(
            out,
            "SELECT {}{}{}{}{}{}{}",
            self.quantifier,
            List(&self.columns),
            Clause(" FROM ", self.from.as_slice()),
            Clause(" WHERE ", self.filter.as_slice()),
            Clause(" GROUP BY ", &self.group),
            Clause(" HAVING ", self.having.as_slice()),
            Clause(" WINDOW ", &windows)
        )
    }
}

impl Display for ResultColumn {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.0, Clause(" AS ", self.1.as_slice()))
    }
}

impl Display for Ordering {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.0, self.1)
    }
}

impl Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.1 {
            None => self.0.fmt(out),
            Some((",", offset)) => write!(out, "{offset}, {}", self.0),
            Some((keyword, offset)) => write!(out, "{} {keyword} {offset}", self.0),
        }
    }
}

impl Display for From {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first.fmt(out)?;
        for Join { operator, source, constraint } in &self.joins {
            match (constraint, *operator) {
                (Constraint::Natural, ",") => write!(out, " NATURAL JOIN {source}"),
                (Constraint::Natural, _) => write!(out, " NATURAL {operator} {source}"),
                (_, ",") => write!(out, ", {source}"),
                _ => write!(out, " {operator} {source}"),
            }?;
            match constraint {
                Constraint::On(condition) => write!(out, " ON {condition}")?,
                Constraint::Using(names) => write!(out, " USING {}", Group(names))?,
                Constraint::None | Constraint::Natural => {}
            }
        }
        Ok(())
    }
}

impl Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table { schema, name, alias, index } => {
                schema.iter().try_for_each(|schema| write!(out, "{schema}."))?;
                write!(
                    out,
                    "{name}{}",
                    Clause(" AS ", (alias != name).then_some(alias).as_slice())
                )?;
                match index {
                    Some(Some(index)) => write!(out, " INDEXED BY {index}"),
                    Some(None) => out.write_str(" NOT INDEXED"),
                    None => Ok(()),
                }
            }
            Self::Function(call, alias) => write!(out, "{call} AS {alias}"),
            Self::Query(query, alias) => write!(out, "({query}) AS {alias}"),
            Self::Nested(from) => write!(out, "({from})"),
        }
    }
}
