//! The syntax tree.
//!
//! A tree owns its data, so it outlives the text. Every name keeps its [`Span`] in that text,
//! which is how `ALTER TABLE … RENAME` rewrites stored SQL without reformatting it.

mod expression;
mod schema;
mod select;
mod tables;
mod window;
mod write;

use compact_str::CompactString;

pub(crate) use expression::*;
pub(crate) use schema::*;
pub(crate) use select::*;
pub(crate) use tables::*;
pub(crate) use window::*;
pub(crate) use write::*;

/// A range of bytes in the text that was given to the parser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The part of `source` that the span covers.
    pub fn text(self, source: &str) -> &str {
        &source[self.range()]
    }
}

/// An identifier.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    /// Without its quotes, in the case that it was written in.
    pub text: CompactString,
    /// With its quotes.
    pub span: Span,
    pub quote: Quote,
}

impl Name {
    /// A name that stands in no text.
    pub fn new(text: impl Into<CompactString>) -> Self {
        Self { text: text.into(), span: Span::default(), quote: Quote::None }
    }

    /// Compares as SQL does: ignoring ASCII case.
    pub fn is(&self, other: &str) -> bool {
        self.text.eq_ignore_ascii_case(other)
    }

    /// With its quotes, as some of SQLite's errors show it.
    pub fn as_written(&self) -> String {
        let quote = match self.quote {
            Quote::None => return self.to_string(),
            Quote::Other(b'[') => return format!("[{self}]"),
            Quote::Double => '"',
            Quote::Other(quote) => char::from(quote),
        };
        format!("{quote}{}{quote}", self.text.replace(quote, &format!("{quote}{quote}")))
    }

    /// What it stands for if it is a bare `true` or `false`, and no column has that name.
    pub fn truth(&self) -> Option<bool> {
        (self.quote == Quote::None && (self.is("true") || self.is("false")))
            .then(|| self.is("true"))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// How a name was quoted.
///
/// Every `Result` and tree node that holds a name keeps its own tag in this one's spare values. With
/// a tag of one byte, each move of them is split at odd offsets, and the processor stalls on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Quote {
    None,
    /// `"name"`: in an expression, a string if there is no such column.
    Double,
    /// `'name'`, `[name]` or `` `name` ``, by its first byte.
    Other(u8),
}

/// `[schema.]name`. It displays in that form, as SQLite's errors have it.
#[derive(Clone, Debug)]
pub(crate) struct QualifiedName {
    pub schema: Option<Name>,
    pub name: Name,
}

impl std::fmt::Display for QualifiedName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.schema {
            Some(schema) => write!(formatter, "{schema}.{}", self.name),
            None => write!(formatter, "{}", self.name),
        }
    }
}

/// A whole statement. Long names are boxed, as it is moved several times on its way to a plan.
#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Select(Box<Select>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    CreateTable(Box<CreateTable>),
    CreateIndex(Box<CreateIndex>),
    CreateView(Box<CreateView>),
    CreateTrigger(Box<CreateTrigger>),
    CreateVirtualTable {
        name: Box<QualifiedName>,
        module: Box<Name>,
    },
    Drop {
        kind: ObjectKind,
        if_exists: bool,
        name: Box<QualifiedName>,
    },
    AlterTable(Box<AlterTable>),
    Begin(TransactionKind),
    Commit,
    Rollback,
    Savepoint(Box<Name>),
    Release(Box<Name>),
    RollbackTo(Box<Name>),
    /// `value` is the text after `=` or in parentheses: unquoted, and with its minus sign.
    Pragma {
        name: Box<QualifiedName>,
        value: Option<Box<str>>,
    },
    Analyze(Option<Box<QualifiedName>>),
    Reindex(Option<Box<QualifiedName>>),
    /// A query for the file, the name and any key.
    Attach(Box<Select>),
    /// A query for the name.
    Detach(Box<Select>),
    Vacuum {
        schema: Option<Box<Name>>,
        /// A query for the file.
        into: Option<Box<Select>>,
    },
    ShowWarnings,
    ExplainQueryPlan(Box<Statement>),
    /// Valid SQL that the engine lacks, by the name to refuse it with.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TransactionKind {
    Deferred,
    Immediate,
    Exclusive,
}
