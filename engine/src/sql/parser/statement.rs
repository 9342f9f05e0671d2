//! The choice of statement, and the short statements.

use super::{Parser, span};
use crate::sql::ast::{
    AlterAction, AlterTable, CreateIndex, CreateView, Expr, ExprKind, Name, ObjectKind,
    QualifiedName, Select, SelectCore, Statement, TransactionKind,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::{Kind, length_through_block_comments, token_at};
use crate::{Error, Result};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        if !self.eat(Keyword::Explain) {
            return self.command();
        }
        if self.eat_phrase(&[Keyword::Query, Keyword::Plan])? {
            return Ok(Statement::ExplainQueryPlan(Box::new(self.command()?)));
        }
        self.command()?;
        Ok(Statement::Unsupported("EXPLAIN"))
    }

    fn command(&mut self) -> Result<Statement> {
        let rest: fn(&mut Self) -> Result<Statement> = match self.keyword() {
            Some(Keyword::Begin) => Self::begin,
            Some(Keyword::Commit | Keyword::End) => Self::commit,
            Some(Keyword::Rollback) => Self::rollback,
            Some(Keyword::Savepoint) => |parser| Ok(Statement::Savepoint(parser.name()?.into())),
            Some(Keyword::Release) => |parser| parser.savepoint_name().map(Statement::Release),
            Some(Keyword::Create) => Self::create,
            Some(Keyword::Drop) => Self::drop_object,
            Some(Keyword::Alter) => Self::alter_table,
            Some(Keyword::Pragma) => Self::pragma,
            Some(Keyword::Analyze) => |parser| parser.optional_object().map(Statement::Analyze),
            Some(Keyword::Reindex) => |parser| parser.optional_object().map(Statement::Reindex),
            Some(Keyword::Vacuum) => Self::vacuum,
            Some(Keyword::Attach) => Self::attach,
            Some(Keyword::Detach) => Self::detach,
            None if self.is_word(self.token, "show")
                && self.is_word(token_at(self.text, self.token.end), "warnings") =>
            {
                |parser| parser.name().map(|_| Statement::ShowWarnings)
            }
            _ => return self.query_or_write(),
        };
        self.advance();
        rest(self)
    }

    fn query_or_write(&mut self) -> Result<Statement> {
        let start = self.token.start;
        let with = self.with()?;
        match self.keyword() {
            Some(Keyword::Insert | Keyword::Replace) => self.insert(with).map(Statement::Insert),
            Some(Keyword::Update) => self.update(with).map(Statement::Update),
            Some(Keyword::Delete) => self.delete(with).map(Statement::Delete),
            _ => self.select_after(with, start).map(Statement::Select),
        }
    }

    fn begin(&mut self) -> Result<Statement> {
        let kind = self.eat_choice(&[
            (Keyword::Deferred, TransactionKind::Deferred),
            (Keyword::Immediate, TransactionKind::Immediate),
            (Keyword::Exclusive, TransactionKind::Exclusive),
        ]);
        self.skip_transaction_name();
        Ok(Statement::Begin(kind.unwrap_or(TransactionKind::Deferred)))
    }

    fn commit(&mut self) -> Result<Statement> {
        self.skip_transaction_name();
        Ok(Statement::Commit)
    }

    fn rollback(&mut self) -> Result<Statement> {
        self.skip_transaction_name();
        if self.eat(Keyword::To) {
            return self.savepoint_name().map(Statement::RollbackTo);
        }
        Ok(Statement::Rollback)
    }

    fn skip_transaction_name(&mut self) {
        if self.eat(Keyword::Transaction) && self.at_name() {
            self.advance();
        }
    }

    fn savepoint_name(&mut self) -> Result<Box<Name>> {
        self.eat(Keyword::Savepoint);
        self.name().map(Box::new)
    }

    fn optional_object(&mut self) -> Result<Option<Box<QualifiedName>>> {
        if self.at_name() { Ok(Some(self.qualified_name()?.into())) } else { Ok(None) }
    }

    fn pragma(&mut self) -> Result<Statement> {
        let name = self.qualified_name()?;
        let value = if self.eat(Kind::Equal) {
            Some(self.pragma_value()?)
        } else if self.at(Kind::LeftParen) {
            Some(self.parenthesized(Self::pragma_value)?)
        } else {
            None
        };
        Ok(Statement::Pragma { name: name.into(), value: value.map(Into::into) })
    }

    fn pragma_value(&mut self) -> Result<String> {
        if let Some(Keyword::On | Keyword::Delete | Keyword::Default) = self.keyword() {
            let word = self.advance();
            return Ok(self.text_of(word).to_owned());
        }
        if self.at_name() { Ok(self.name()?.text.into()) } else { self.signed_number() }
    }

    fn vacuum(&mut self) -> Result<Statement> {
        let schema = self.at_name().then(|| self.name()).transpose()?;
        let file = self.clause(Keyword::Into)?;
        let into = file.map(|file| Select::of(SelectCore::Values(vec![vec![file]])));
        Ok(Statement::Vacuum { schema: schema.map(Box::new), into })
    }

    fn attach(&mut self) -> Result<Statement> {
        self.eat(Keyword::Database);
        let file = self.expr()?;
        self.expect(Keyword::As)?;
        let name = self.expr()?;
        let key = self.clause(Keyword::Key)?;
        Ok(Statement::Attach(operands([file, name].into_iter().chain(key))))
    }

    fn detach(&mut self) -> Result<Statement> {
        self.eat(Keyword::Database);
        Ok(Statement::Detach(operands([self.expr()?])))
    }

    fn create(&mut self) -> Result<Statement> {
        self.stored = true;
        let temporary = self.eat(Keyword::Temp) || self.eat(Keyword::Temporary);
        if self.eat(Keyword::Table) {
            self.create_table(temporary)
        } else if self.eat(Keyword::View) {
            self.create_view(temporary)
        } else if self.eat(Keyword::Trigger) {
            self.create_trigger(temporary)
        } else if temporary {
            Err(self.unexpected())
        } else if self.eat_phrase(&[Keyword::Virtual, Keyword::Table])? {
            self.create_virtual_table()
        } else {
            self.create_index()
        }
    }

    /// `[IF NOT EXISTS] name`
    pub(super) fn new_object(&mut self) -> Result<(bool, QualifiedName)> {
        let if_not_exists = self.eat_phrase(&[Keyword::If, Keyword::Not, Keyword::Exists])?;
        Ok((if_not_exists, self.qualified_name()?))
    }

    fn create_index(&mut self) -> Result<Statement> {
        let unique = self.eat(Keyword::Unique);
        self.expect(Keyword::Index)?;
        let (if_not_exists, name) = self.new_object()?;
        self.expect(Keyword::On)?;
        let table = self.name()?;
        let columns = self.parenthesized(Self::key_columns)?;
        let filter = self.clause(Keyword::Where)?;
        // SQLite stores all the text up to the semicolon.
        let body = span(name.name.span.start as usize, self.token.start);
        let index = CreateIndex { unique, if_not_exists, name, table, columns, filter, body };
        Ok(Statement::CreateIndex(Box::new(index)))
    }

    fn create_view(&mut self, temporary: bool) -> Result<Statement> {
        let (if_not_exists, name) = self.new_object()?;
        let columns = self.optional_column_names()?;
        self.expect(Keyword::As)?;
        let select = self.select()?;
        if !self.parameters.is_empty() {
            return Err(Error::sql("parameters are not allowed in views"));
        }
        let body = self.trimmed_span_from(name.name.span.start as usize);
        let view = CreateView { temporary, if_not_exists, name, columns, select, body };
        Ok(Statement::CreateView(Box::new(view)))
    }

    fn create_virtual_table(&mut self) -> Result<Statement> {
        let (_, name) = self.new_object()?;
        self.expect(Keyword::Using)?;
        let module = self.name()?;
        // The arguments are the module's business: any tokens, with balanced parentheses.
        let mut depth = usize::from(self.eat(Kind::LeftParen));
        while depth > 0 {
            match self.token.kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                Kind::End | Kind::Illegal => return Err(self.unexpected()),
                _ => {}
            }
            self.advance();
        }
        Ok(Statement::CreateVirtualTable { name: name.into(), module: module.into() })
    }

    fn drop_object(&mut self) -> Result<Statement> {
        let kind = self.expect_choice(&[
            (Keyword::Table, ObjectKind::Table),
            (Keyword::Index, ObjectKind::Index),
            (Keyword::View, ObjectKind::View),
            (Keyword::Trigger, ObjectKind::Trigger),
        ])?;
        let if_exists = self.eat_phrase(&[Keyword::If, Keyword::Exists])?;
        Ok(Statement::Drop { kind, if_exists, name: self.qualified_name()?.into() })
    }

    fn alter_table(&mut self) -> Result<Statement> {
        self.expect(Keyword::Table)?;
        let table = self.qualified_name()?;
        if let Some(feature) = self.constraint_change()? {
            return Ok(Statement::Unsupported(feature));
        }
        let action = self.alter_action()?;
        Ok(Statement::AlterTable(Box::new(AlterTable { table, action })))
    }

    fn alter_action(&mut self) -> Result<AlterAction> {
        if self.eat(Keyword::Add) {
            self.eat(Keyword::Column);
            let mut column = self.column_definition(&mut None, &mut [])?;
            let blanks = &self.text[self.previous_end..self.token.start];
            column.span.end += length_through_block_comments(blanks) as u32;
            return Ok(AlterAction::AddColumn(column));
        }
        if self.eat(Keyword::Drop) {
            self.eat(Keyword::Column);
            return self.name().map(AlterAction::DropColumn);
        }
        self.expect(Keyword::Rename)?;
        if self.eat(Keyword::To) {
            return self.name().map(AlterAction::RenameTo);
        }
        self.eat(Keyword::Column);
        let old = self.name()?;
        self.expect(Keyword::To)?;
        Ok(AlterAction::RenameColumn { old, new: self.name()? })
    }

    /// Takes one of the forms of ALTER TABLE that change a constraint, and returns its name.
    fn constraint_change(&mut self) -> Result<Option<&'static str>> {
        use Keyword::{Add, Alter, Check, Constraint, Drop, Not, Null};
        match (self.keyword(), self.peek(1)) {
            (Some(Drop), Kind::Keyword(Constraint)) => {
                self.eat_phrase(&[Drop, Constraint])?;
                self.name()?;
                Ok(Some("ALTER TABLE DROP CONSTRAINT"))
            }
            (Some(Add), Kind::Keyword(Constraint | Check)) => {
                self.advance();
                if self.eat(Constraint) {
                    self.name()?;
                }
                self.expect(Check)?;
                self.check()?;
                self.on_conflict()?;
                Ok(Some("ALTER TABLE ADD CONSTRAINT"))
            }
            (Some(Alter), _) => {
                self.advance();
                self.eat(Keyword::Column);
                self.name()?;
                if self.eat_phrase(&[Keyword::Set, Not, Null])? {
                    self.on_conflict()?;
                } else if !self.eat_phrase(&[Drop, Not, Null])? {
                    return Err(self.unexpected());
                }
                Ok(Some("ALTER TABLE ALTER COLUMN"))
            }
            _ => Ok(None),
        }
    }
}

/// The operands of ATTACH or DETACH as one row. A name stands for itself.
fn operands(exprs: impl IntoIterator<Item = Expr>) -> Box<Select> {
    let literal = |expr: Expr| match expr.as_name() {
        Some(name) => Expr { kind: ExprKind::Literal(name.text.as_str().into()), span: expr.span },
        None => expr,
    };
    Select::of(SelectCore::Values(vec![exprs.into_iter().map(literal).collect()]))
}
