//! CREATE TABLE: columns and constraints.

use super::{Parser, span};
use crate::sql::ast::{
    ColumnConstraint, ColumnConstraintKind, ColumnDefinition, ColumnName, Conflict, CreateTable,
    Expr, ExprKind, ForeignKeyAction, Name, OrderingTerm, Quote, References, Statement,
    TableConstraint, TableConstraintKind, TableContent, TableDefinition, UnaryOperator,
    WrittenExpr,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::{self, Kind};
use crate::{Error, Result, Value};

impl Parser<'_> {
    pub(super) fn create_table(&mut self, temporary: bool) -> Result<Statement> {
        let (if_not_exists, name) = self.new_object()?;
        let source = if self.eat(Keyword::As) {
            TableContent::AsSelect(self.select()?)
        } else {
            TableContent::Definition(self.table_definition()?)
        };
        // After table options, SQLite stores all the text up to the semicolon.
        let end = match &source {
            TableContent::Definition(table) if table.strict || table.without_rowid => {
                self.token.start
            }
            _ => self.previous_end,
        };
        let body = span(name.name.span.start as usize, end);
        let table = CreateTable { temporary, if_not_exists, name, source, body };
        Ok(Statement::CreateTable(Box::new(table)))
    }

    fn table_definition(&mut self) -> Result<TableDefinition> {
        self.expect(Kind::LeftParen)?;
        let (mut columns, mut constraints) = (Vec::new(), Vec::new());
        let columns_end = loop {
            let mut last_name = None;
            let column = self.column_definition(&mut last_name, &mut columns)?;
            columns.push(column);
            let end = self.token.start as u32;
            if !self.eat(Kind::Comma) {
                break end;
            }
            if self.at_table_constraint() {
                constraints = self.table_constraints(last_name)?;
                break end;
            }
        };
        self.expect(Kind::RightParen)?;
        let mut table = TableDefinition {
            columns,
            constraints,
            without_rowid: false,
            strict: false,
            columns_end,
        };
        if self.eat(Kind::Comma) || self.at_name() {
            self.list(|parser| parser.table_option(&mut table))?;
        }
        Ok(table)
    }

    fn table_option(&mut self, table: &mut TableDefinition) -> Result<()> {
        let without = self.eat(Keyword::Without);
        let word = self.name()?.span.text(self.text);
        if without && word.eq_ignore_ascii_case("rowid") {
            table.without_rowid = true;
        } else if !without && word.eq_ignore_ascii_case("strict") {
            table.strict = true;
        } else {
            return Err(Error::sql(format!("unknown table option: {word}")));
        }
        Ok(())
    }

    /// `last_name` is left holding the last `CONSTRAINT name`, which outlasts the column.
    pub(super) fn column_definition(
        &mut self,
        last_name: &mut Option<Name>,
        earlier: &mut [ColumnDefinition],
    ) -> Result<ColumnDefinition> {
        let column_start = self.token.start;
        let name = self.name()?;
        let type_name = self.type_name()?;
        let mut constraints = Vec::new();
        loop {
            let start = self.token.start;
            while self.eat(Keyword::Constraint) {
                *last_name = Some(self.name()?);
            }
            if self.eat(Keyword::Null) {
                self.on_conflict()?;
            } else if !self.at_not_null()
                && let Some(deferred) = self.deferral()?
            {
                defer_last_reference(earlier, &mut constraints, deferred, self.previous_end);
            } else if let Some(kind) = self.column_constraint()? {
                let span = self.span_from(start);
                constraints.push(ColumnConstraint { name: last_name.clone(), kind, span });
            } else {
                let span = self.span_from(column_start);
                return Ok(ColumnDefinition { name, type_name, constraints, span });
            }
        }
    }

    fn at_not_null(&self) -> bool {
        self.at(Keyword::Not) && self.peek(1) == Keyword::Null.into()
    }

    fn column_constraint(&mut self) -> Result<Option<ColumnConstraintKind>> {
        Ok(Some(if self.eat_phrase(&[Keyword::Primary, Keyword::Key])? {
            ColumnConstraintKind::PrimaryKey {
                descending: self.descending(),
                conflict: self.on_conflict()?,
                autoincrement: self.eat(Keyword::Autoincrement),
            }
        } else if self.eat_phrase(&[Keyword::Not, Keyword::Null])? {
            ColumnConstraintKind::NotNull(self.on_conflict()?)
        } else if self.eat(Keyword::Unique) {
            ColumnConstraintKind::Unique(self.on_conflict()?)
        } else if self.eat(Keyword::Check) {
            ColumnConstraintKind::Check(self.check()?)
        } else if self.eat(Keyword::Default) {
            ColumnConstraintKind::Default(self.default_value()?)
        } else if self.eat(Keyword::Collate) {
            ColumnConstraintKind::Collate(self.plain_name()?)
        } else if self.at(Keyword::References) {
            ColumnConstraintKind::References(self.references()?)
        } else if self.eat_phrase(&[Keyword::Generated, Keyword::Always, Keyword::As])?
            || self.eat(Keyword::As)
        {
            let expr = self.parenthesized(Self::expr)?;
            let has_word = self.at_plain_name() && !self.at(Keyword::Generated);
            ColumnConstraintKind::Generated {
                expr,
                kind: has_word.then(|| self.name()).transpose()?,
            }
        } else {
            return Ok(None);
        }))
    }

    pub(super) fn on_conflict(&mut self) -> Result<Option<Conflict>> {
        let present = self.eat_phrase(&[Keyword::On, Keyword::Conflict])?;
        if present { self.conflict().map(Some) } else { Ok(None) }
    }

    fn written_expr(&mut self) -> Result<WrittenExpr> {
        self.parenthesized(|parser| {
            let start = parser.previous_end;
            let expr = parser.expr()?;
            Ok(WrittenExpr {
                expr,
                text: parser.trimmed_span_from(start).text(parser.text).to_owned(),
            })
        })
    }

    /// SQLite treats the text as the constraint's name, so it names `CHECK ("a" > 0)` just `a`.
    pub(super) fn check(&mut self) -> Result<WrittenExpr> {
        let WrittenExpr { expr, text } = self.written_expr()?;
        Ok(WrittenExpr { expr, text: lexer::unquote(&text) })
    }

    fn default_value(&mut self) -> Result<WrittenExpr> {
        use Keyword::{CurrentDate, CurrentTime, CurrentTimestamp};
        let start = self.token.start;
        let kind = match self.token.kind {
            Kind::LeftParen => return self.written_expr(),
            Kind::Minus => {
                self.advance();
                let start = self.token.start;
                let operand = Expr { kind: self.constant()?, span: self.span_from(start) };
                self.unary(UnaryOperator::Negate, Box::new(operand))?
            }
            Kind::Keyword(CurrentDate | CurrentTime | CurrentTimestamp) => self.constant()?,
            _ if self.at_plain_name() || self.at(Keyword::Indexed) => {
                ExprKind::Literal(word_value(self.name()?))
            }
            _ => {
                self.eat(Kind::Plus);
                self.constant()?
            }
        };
        let span = self.span_from(start);
        Ok(WrittenExpr { expr: Expr { kind, span }, text: span.text(self.text).to_owned() })
    }

    fn references(&mut self) -> Result<References> {
        self.expect(Keyword::References)?;
        let mut references = References {
            table: self.name()?,
            columns: self.optional_column_names()?,
            on_delete: ForeignKeyAction::NoAction,
            on_update: ForeignKeyAction::NoAction,
            deferred: false,
        };
        loop {
            if self.eat(Keyword::Match) {
                self.name()?;
            } else if !self.eat(Keyword::On) {
                return Ok(references);
            } else if self.eat(Keyword::Delete) {
                references.on_delete = self.foreign_key_action()?;
            } else if self.eat(Keyword::Update) {
                references.on_update = self.foreign_key_action()?;
            } else {
                self.expect(Keyword::Insert)?;
                self.foreign_key_action()?;
            }
        }
    }

    fn foreign_key_action(&mut self) -> Result<ForeignKeyAction> {
        if self.eat_phrase(&[Keyword::No, Keyword::Action])? {
            Ok(ForeignKeyAction::NoAction)
        } else if self.eat(Keyword::Set) {
            self.expect_choice(&[
                (Keyword::Null, ForeignKeyAction::SetNull),
                (Keyword::Default, ForeignKeyAction::SetDefault),
            ])
        } else {
            self.expect_choice(&[
                (Keyword::Cascade, ForeignKeyAction::Cascade),
                (Keyword::Restrict, ForeignKeyAction::Restrict),
            ])
        }
    }

    /// If `[NOT] DEFERRABLE [INITIALLY …]` is next, whether it defers.
    fn deferral(&mut self) -> Result<Option<bool>> {
        let negated = self.eat_phrase(&[Keyword::Not, Keyword::Deferrable])?;
        if !negated && !self.eat(Keyword::Deferrable) {
            return Ok(None);
        }
        let deferred = self.eat(Keyword::Initially)
            && self.expect_choice(&[(Keyword::Deferred, true), (Keyword::Immediate, false)])?;
        Ok(Some(deferred && !negated))
    }

    fn at_table_constraint(&self) -> bool {
        use Keyword::{Check, Constraint, Foreign, Primary, Unique};
        matches!(self.keyword(), Some(Check | Constraint | Foreign | Primary | Unique))
    }

    /// The commas between table constraints are optional, and each ends a constraint's name.
    fn table_constraints(&mut self, mut name: Option<Name>) -> Result<Vec<TableConstraint>> {
        let mut constraints = Vec::new();
        loop {
            let named = self.eat(Keyword::Constraint);
            if named {
                name = Some(self.name()?);
            }
            if !named || (self.at_table_constraint() && !self.at(Keyword::Constraint)) {
                constraints
                    .push(TableConstraint { name: name.clone(), kind: self.table_constraint()? });
            }
            if self.eat(Kind::Comma) {
                name = None;
            } else if !self.at_table_constraint() {
                return Ok(constraints);
            }
        }
    }

    fn table_constraint(&mut self) -> Result<TableConstraintKind> {
        if self.eat_phrase(&[Keyword::Primary, Keyword::Key])? {
            let (columns, autoincrement) = self.parenthesized(|parser| {
                Ok((parser.key_columns()?, parser.eat(Keyword::Autoincrement)))
            })?;
            Ok(TableConstraintKind::PrimaryKey {
                columns,
                conflict: self.on_conflict()?,
                autoincrement,
            })
        } else if self.eat(Keyword::Unique) {
            let columns = self.parenthesized(Self::key_columns)?;
            Ok(TableConstraintKind::Unique { columns, conflict: self.on_conflict()? })
        } else if self.eat(Keyword::Check) {
            let check = self.check()?;
            self.on_conflict()?;
            Ok(TableConstraintKind::Check(check))
        } else {
            self.expect(Keyword::Foreign)?;
            self.expect(Keyword::Key)?;
            if !self.at(Kind::LeftParen) {
                return Err(self.unexpected());
            }
            let columns = self.optional_column_names()?;
            let mut references = self.references()?;
            references.deferred = self.deferral()? == Some(true);
            Ok(TableConstraintKind::ForeignKey { columns, references })
        }
    }

    /// The columns of an index, a key or a conflict target.
    pub(super) fn key_columns(&mut self) -> Result<Vec<OrderingTerm>> {
        let mut terms = self.conflict_target()?;
        for term in &mut terms {
            match &mut term.expr.kind {
                ExprKind::Collate { operand, .. } => string_to_column(operand),
                _ => string_to_column(&mut term.expr),
            }
        }
        Ok(terms)
    }

    /// As [`Self::key_columns`], but a string stays a string.
    pub(super) fn conflict_target(&mut self) -> Result<Vec<OrderingTerm>> {
        self.list(|parser| {
            let term = parser.ordering_term()?;
            if let Some(first) = term.nulls_first {
                let side = if first { "FIRST" } else { "LAST" };
                return Err(Error::sql(format!("unsupported use of NULLS {side}")));
            }
            Ok(term)
        })
    }
}

fn string_to_column(expr: &mut Expr) {
    if let ExprKind::Literal(Value::Text(text)) = &expr.kind {
        let text = String::from_utf8_lossy(text).into();
        let column = Name { text, span: expr.span, quote: Quote::Other(b'\'') };
        expr.kind = ExprKind::Column(ColumnName { table: None, column });
    }
}

/// The value of `DEFAULT word`.
fn word_value(word: Name) -> Value {
    word.truth().map_or_else(
        || Value::Text(word.text.as_bytes().to_vec()),
        |truth| Value::Integer(truth.into()),
    )
}

/// In a column, DEFERRABLE is a constraint of its own, which modifies the last REFERENCES, even an earlier column's.
fn defer_last_reference(
    earlier: &mut [ColumnDefinition],
    own: &mut [ColumnConstraint],
    deferred: bool,
    end: usize,
) {
    let has_own = !own.is_empty();
    let all = earlier.iter_mut().flat_map(|column| &mut column.constraints).chain(own);
    for (distance, constraint) in all.rev().enumerate() {
        if let ColumnConstraintKind::References(references) = &mut constraint.kind {
            references.deferred = deferred;
            if distance == 0 && has_own {
                constraint.span.end = end as u32;
            }
            return;
        }
    }
}
