//! Function calls, with their FILTER and OVER clauses.

use super::{Parser, is_name, span};
use crate::limits::MAX_FUNCTION_ARGUMENTS;
use crate::sql::ast::{Expr, ExprKind, FunctionCall, Name};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::{Kind, Token};
use crate::{Error, Result};

fn new_call(name: Name, arguments: Vec<Expr>) -> Box<FunctionCall> {
    let order_by = Vec::new();
    Box::new(FunctionCall { name, distinct: false, arguments, order_by, filter: None, over: None })
}

impl Parser<'_> {
    /// The call that an operator or keyword stands for.
    pub(super) fn implied_call(&self, word: Token, arguments: Vec<Expr>) -> ExprKind {
        let name = Name { span: span(word.start, word.end), ..Name::new(self.text_of(word)) };
        ExprKind::Function(new_call(name, arguments))
    }

    /// All of a call after the function's name.
    pub(super) fn call(&mut self, name: Name) -> Result<ExprKind> {
        let mut call = new_call(name, Vec::new());
        self.expect(Kind::LeftParen)?;
        if !self.eat(Kind::Star) {
            call.distinct = self.distinct();
            if !self.at(Keyword::Order) {
                call.arguments = self.optional_exprs()?;
            }
            call.order_by = self.order_by()?;
        }
        self.expect(Kind::RightParen)?;
        self.call_suffixes(&mut call)?;
        Ok(ExprKind::Function(call))
    }

    fn call_suffixes(&mut self, call: &mut FunctionCall) -> Result<()> {
        if call.arguments.len() > MAX_FUNCTION_ARGUMENTS {
            let name = call.name.span.text(self.text);
            return Err(Error::sql(format!("too many arguments on function {name}")));
        }
        if self.at(Keyword::Filter) && self.at_call_suffix() {
            self.advance();
            call.filter = Some(self.parenthesized(|parser| {
                parser.expect(Keyword::Where)?;
                parser.expr()
            })?);
        }
        if self.at(Keyword::Over) && self.at_call_suffix() {
            self.advance();
            call.over = Some(Box::new(self.over()?));
        }
        Ok(())
    }

    /// Whether FILTER or OVER is next, and is the keyword rather than an alias.
    pub(super) fn at_call_suffix(&self) -> bool {
        let continues = match self.keyword() {
            Some(Keyword::Filter) => self.peek(1) == Kind::LeftParen,
            Some(Keyword::Over) => self.peek(1) == Kind::LeftParen || is_name(self.peek(1)),
            _ => false,
        };
        continues && self.text[..self.previous_end].ends_with(')')
    }
}
