//! Expressions.

use smallvec::{SmallVec, smallvec};

use super::{Name, OrderingTerm, Over, QualifiedName, Select, Span};

/// An expression. Parentheses around a single expression leave no node, but widen its span.
#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// It has a tag of its own, so that it is moved in whole words.
#[derive(Clone, Debug)]
#[repr(u64)]
pub(crate) enum ExprKind {
    /// A number here is never negative, but for hexadecimal ones and `-9223372036854775808`,
    /// which the parser folds because its digits alone are a real.
    Literal(crate::Value),
    /// A hexadecimal literal that is no 64-bit integer, with any minus sign. It is an error only
    /// in a statement that would evaluate it.
    OversizedHex(String),
    /// Made by the planner: a column, or else the rowid, of the first table of its query.
    TargetColumn(Option<usize>),
    /// A parameter's number, from 1.
    Parameter(usize),
    /// Unquoted `true` and `false` are columns too, and constants only if no column has the name.
    Column(ColumnName),
    Unary(UnaryOperator, Box<Expr>),
    /// `x ISNULL`, `x NOTNULL`, `x NOT NULL` and `IS [NOT] DISTINCT FROM` become `Is` and `IsNot`.
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    Between {
        negated: bool,
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList {
        negated: bool,
        operand: Box<Expr>,
        list: Vec<Expr>,
    },
    /// `x IN table` becomes `x IN (SELECT * FROM table)`.
    InSelect {
        negated: bool,
        operand: Box<Expr>,
        select: Box<Select>,
    },
    /// `NOT EXISTS` is `Not` around this.
    Exists(Box<Select>),
    Subquery(Box<Select>),
    Case(Box<Case>),
    /// `type_name` is as written, and may be empty.
    Cast {
        operand: Box<Expr>,
        type_name: String,
    },
    Collate {
        operand: Box<Expr>,
        collation: Box<Name>,
    },
    /// Also the operators that SQLite defines as functions: `a LIKE b ESCAPE c` is `like(b, a, c)`,
    /// and likewise GLOB, REGEXP and MATCH (`NOT LIKE` is `Not` around it); `a -> b` is `"->"(a, b)`;
    /// `CURRENT_TIME` is `current_time()`.
    Function(Box<FunctionCall>),
    /// A row value, of two or more terms.
    Row(Vec<Expr>),
    /// `RAISE(IGNORE)` has no message; the others have one.
    Raise {
        kind: RaiseKind,
        message: Option<Box<Expr>>,
    },
}

/// `[[schema.]table.]column`
#[derive(Clone, Debug)]
pub(crate) struct ColumnName {
    pub table: Option<Box<QualifiedName>>,
    pub column: Name,
}

impl std::fmt::Display for ColumnName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.table {
            Some(table) => write!(formatter, "{table}.{}", self.column),
            None => write!(formatter, "{}", self.column),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOperator {
    Negate,
    Plus,
    Not,
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Is,
    IsNot,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitAnd,
    BitOr,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Concatenate,
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub operand: Option<Expr>,
    /// `WHEN .0 THEN .1`
    pub branches: Vec<(Expr, Expr)>,
    pub otherwise: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionCall {
    pub name: Name,
    pub distinct: bool,
    /// Empty for `f(*)`.
    pub arguments: Vec<Expr>,
    pub order_by: Vec<OrderingTerm>,
    pub filter: Option<Expr>,
    pub over: Option<Box<Over>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RaiseKind {
    Ignore,
    Rollback,
    Abort,
    Fail,
}

impl Expr {
    /// The name, if the expression is one unqualified column.
    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Column(name) if name.table.is_none() => Some(&name.column),
            _ => None,
        }
    }

    pub fn is_window_call(&self) -> bool {
        matches!(&self.kind, ExprKind::Function(call) if call.over.is_some())
    }

    /// The expression inside any `COLLATE`s, and the outermost collation.
    pub fn without_collation(&self) -> (&Expr, Option<&Name>) {
        let (mut inner, mut outermost) = (self, None);
        while let ExprKind::Collate { operand, collation } = &inner.kind {
            outermost = outermost.or(Some(&**collation));
            inner = operand;
        }
        (inner, outermost)
    }

    /// The subquery that this node itself holds.
    pub fn subquery(&self) -> Option<&Select> {
        match &self.kind {
            ExprKind::InSelect { select, .. }
            | ExprKind::Exists(select)
            | ExprKind::Subquery(select) => Some(select),
            _ => None,
        }
    }

    /// The expressions directly below this one, without those inside its subquery.
    pub fn children(&self) -> SmallVec<[&Expr; 4]> {
        match &self.kind {
            ExprKind::Literal(_)
            | ExprKind::OversizedHex(_)
            | ExprKind::TargetColumn(_)
            | ExprKind::Parameter(_)
            | ExprKind::Column(_)
            | ExprKind::Exists(_)
            | ExprKind::Subquery(_) => SmallVec::new(),
            ExprKind::Unary(_, operand)
            | ExprKind::InSelect { operand, .. }
            | ExprKind::Cast { operand, .. }
            | ExprKind::Collate { operand, .. } => smallvec![&**operand],
            ExprKind::Binary(_, left, right) => smallvec![&**left, &**right],
            ExprKind::Between { operand, low, high, .. } => smallvec![&**operand, &**low, &**high],
            ExprKind::InList { operand, list, .. } => {
                [&**operand].into_iter().chain(list).collect()
            }
            ExprKind::Case(case) => {
                let branches = case.branches.iter().flat_map(|(when, then)| [when, then]);
                case.operand.iter().chain(branches).chain(&case.otherwise).collect()
            }
            ExprKind::Function(call) => (call.arguments.iter())
                .chain(call.order_by.iter().map(|term| &term.expr))
                .chain(&call.filter)
                .chain(call.over.iter().flat_map(|over| over.exprs()))
                .collect(),
            ExprKind::Row(terms) => terms.iter().collect(),
            ExprKind::Raise { message, .. } => message.as_deref().into_iter().collect(),
        }
    }

    /// This expression and all below it, parents first, without those inside subqueries.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut pending: SmallVec<[_; 8]> = smallvec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// Whether a call keeps SQLite's parser from folding it away. One under COLLATE doesn't.
    pub fn has_call(&self) -> bool {
        let mut pending: SmallVec<[_; 8]> = smallvec![self];
        while let Some(next) = pending.pop() {
            match next.kind {
                ExprKind::Function(_) => return true,
                ExprKind::Collate { .. } => {}
                _ => pending.extend(next.children()),
            }
        }
        false
    }
}
