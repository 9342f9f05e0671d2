//! A connection that acts as an application does: it stops at the first error, and rolls back.

use std::collections::BTreeMap;

use super::{Session, is_dead};
use crate::case::application::{Bindings, Statement};
use crate::history::{Attempt, Origin, Outcome, Record, Sql};
use crate::sql::{Kind, quote_name};
use crate::value::{Rows, Value};
use crate::world::{self, Host};

/// Takes a snapshot and loads its schema, so that no invariant is compiled against an older one.
const READER_OPENING: [&str; 2] = ["BEGIN", "SELECT count(*) FROM sqlite_schema"];

/// The ordinary ones, without those in which a virtual table keeps its data.
const TEMP_TABLES: &str = "SELECT name FROM sqlite_temp_schema AS t WHERE type = 'table' AND NOT EXISTS \
    (SELECT 1 FROM sqlite_temp_schema WHERE type = 'table' AND rootpage = 0 AND instr(t.name, name) = 1)";

impl Session<'_, '_> {
    /// Runs one of the application's transactions. An unknown one does nothing.
    pub(super) fn transaction(&mut self, name: &str, params: &BTreeMap<String, Value>) {
        let Some(observer) = &self.recorder.stage.observer else { return };
        let Some(transaction) = observer.application.program().transaction(name) else { return };
        let mut bindings = Bindings::new(params);
        let mut attempt =
            Attempt { transaction: name.to_owned(), records: Vec::new(), given_up_at: None };
        for (index, statement) in transaction.statements.iter().enumerate() {
            observer.clock.update(|clock| clock + 1);
            world::with(|world| world.current().clock = observer.clock.get());
            let Some(values) = bindings.of(statement) else {
                attempt.given_up_at = Some(index);
                break;
            };
            let Some((result, changes)) = self.statement(statement, &values, &mut attempt) else {
                break;
            };
            let may_have_filled =
                !self.recorder.state.in_transaction && Kind::of(&statement.sql) != Kind::Query;
            if observer.has_temps && may_have_filled {
                self.probe_temps();
            }
            if !statement.is_met(&result, changes) {
                attempt.given_up_at = Some(index);
                break;
            }
            bindings.learn(&result);
            // Between an application's statements, anything may happen.
            Host::CURRENT.barrier();
        }
        observer.attempts.borrow_mut().push(attempt);
        if self.recorder.state.in_transaction {
            self.run(Sql::new("ROLLBACK", &[]), None);
        }
        if self.recorder.state.in_transaction {
            self.probe(Origin::Probe, |ask| ask("ROLLBACK").map(drop));
        }
    }

    /// Which version has filled a TEMP table is open. Looking at once keeps the candidates few.
    fn probe_temps(&mut self) {
        let was_shielded = world::with(|world| world.current().shielded);
        self.probe(Origin::Probe, |ask| {
            for row in ask(TEMP_TABLES)? {
                let name = quote_name(row[0].as_str().unwrap_or_default());
                ask(&format!("SELECT * FROM temp.{name}"))?;
            }
            Ok(())
        });
        world::with(|world| world.current().shielded = was_shielded);
    }

    /// The statement's rows and its count of changes, unless it fails.
    fn statement(
        &mut self,
        statement: &Statement,
        values: &[Value],
        attempt: &mut Attempt,
    ) -> Option<(Rows, u64)> {
        let earlier = self.recorder.stage.records.borrow().len();
        self.run(Sql::new(statement.predictable_sql(), values), None);
        let records = self.recorder.stage.records.borrow();
        let is_own = |it: &Record| it.conn == self.recorder.conn && it.origin == Origin::Workload;
        let index = earlier + records[earlier..].iter().position(is_own)?;
        attempt.records.push(index);
        let result = records[index].rows().filter(|_| !is_dead())?;
        Some((result.clone(), records[index].after.changes))
    }

    /// Runs the invariants on one snapshot, as a reader among the application's writers.
    pub(super) fn read_invariants(&mut self) {
        let Some(observer) = &self.recorder.stage.observer else { return };
        let invariants = observer.application.program().invariants.iter();
        let invariants = Vec::from_iter(invariants.filter(|it| !it.is_for_recovered));
        if invariants.is_empty() || self.recorder.state.in_transaction {
            return;
        }
        let mut ask = |origin, sql: &str| {
            world::with(|world| world.current().clock = observer.clock.get());
            self.execute(origin, Sql::new(sql, &[]), None, |it| matches!(it, Outcome::Done(_)))
        };
        let _ = READER_OPENING.iter().all(|sql| ask(Origin::Probe, sql))
            && invariants.iter().all(|it| ask(Origin::Invariant, &it.query.sql));
        if self.recorder.state.in_transaction {
            self.probe(Origin::Probe, |ask| ask("ROLLBACK").map(drop));
        }
    }
}
