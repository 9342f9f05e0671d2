//! CREATE TRIGGER.

use super::Parser;
use crate::sql::ast::{
    CreateTrigger, IndexHint, Statement, TriggerEvent, TriggerStep, TriggerTiming, WriteTarget,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::Kind;
use crate::{Error, Result};

impl Parser<'_> {
    pub(super) fn create_trigger(&mut self, temporary: bool) -> Result<Statement> {
        let (if_not_exists, name) = self.new_object()?;
        let timing = self.trigger_timing()?;
        let event = self.trigger_event()?;
        self.expect(Keyword::On)?;
        let table = self.qualified_name()?;
        self.eat_phrase(&[Keyword::For, Keyword::Each, Keyword::Row])?;
        let when = self.clause(Keyword::When)?;
        self.expect(Keyword::Begin)?;
        let mut steps = Vec::new();
        while steps.is_empty() || !self.eat(Keyword::End) {
            steps.push(self.trigger_step()?);
            self.expect(Kind::Semicolon)?;
        }
        if !self.parameters.is_empty() {
            return Err(Error::sql("trigger cannot use variables"));
        }
        let body = self.span_from(name.name.span.start as usize);
        let trigger = CreateTrigger {
            temporary,
            if_not_exists,
            name,
            timing,
            event,
            table,
            when,
            steps,
            body,
        };
        Ok(Statement::CreateTrigger(Box::new(trigger)))
    }

    fn trigger_timing(&mut self) -> Result<TriggerTiming> {
        if self.eat_phrase(&[Keyword::Instead, Keyword::Of])? {
            return Ok(TriggerTiming::InsteadOf);
        }
        let after = !self.eat(Keyword::Before) && self.eat(Keyword::After);
        Ok(if after { TriggerTiming::After } else { TriggerTiming::Before })
    }

    fn trigger_event(&mut self) -> Result<TriggerEvent> {
        if self.eat(Keyword::Insert) {
            return Ok(TriggerEvent::Insert);
        }
        if self.eat(Keyword::Delete) {
            return Ok(TriggerEvent::Delete);
        }
        self.expect(Keyword::Update)?;
        let columns = if self.eat(Keyword::Of) { self.list(Self::name)? } else { Vec::new() };
        Ok(TriggerEvent::Update(columns))
    }

    fn trigger_step(&mut self) -> Result<TriggerStep> {
        Ok(match self.keyword() {
            Some(Keyword::Insert | Keyword::Replace) => {
                let insert = self.insert(Vec::new())?;
                if !insert.returning.is_empty() {
                    return Err(Error::sql("cannot use RETURNING in a trigger"));
                }
                check_target(&insert.target)?;
                TriggerStep::Insert(insert)
            }
            Some(Keyword::Update) => {
                let update = self.update(Vec::new())?;
                check_target(&update.target)?;
                TriggerStep::Update(update)
            }
            Some(Keyword::Delete) => {
                let delete = self.delete(Vec::new())?;
                check_target(&delete.target)?;
                TriggerStep::Delete(delete)
            }
            _ => TriggerStep::Select(self.select()?),
        })
    }
}

fn check_target(target: &WriteTarget) -> Result<()> {
    let clause = match target.hint {
        IndexHint::IndexedBy(_) => "INDEXED BY",
        IndexHint::NotIndexed => "NOT INDEXED",
        IndexHint::None => return Ok(()),
    };
    Err(Error::sql(format!(
        "the {clause} clause is not allowed on UPDATE or DELETE statements within triggers"
    )))
}
