//! Lets real SQLite at copies of a source and of a replica that equals it, and then has the replica
//! catch up. It also asks the replica to take a write of its own.

use std::rc::Rc;

use crate::history::BreakdownCause;
use crate::interference::{Interference, Side};
use crate::replication::State;
use crate::run::isolated::{self, on_copy};
use crate::sql::quote_name;
use crate::target::{Target, query};
use crate::value::SqlError;
use crate::world::{self, Files};

/// A commit that any database takes, and that changes it.
const OWN_WRITE: &str = "CREATE TABLE after_the_visit(a)";

pub(super) struct Pair<'a> {
    pub target: &'a Rc<dyn Target>,
    pub source: &'a Files,
    pub replica: &'a Files,
    /// What both hold.
    pub state: &'a State,
}

impl Pair<'_> {
    pub fn try_all(&self) -> Result<Vec<Interference>, BreakdownCause> {
        let write = on_copy(self.target, self.replica, |_, connection| {
            query(connection, OWN_WRITE).map(drop)
        })?;
        let mut trials = vec![Interference::WriteToReplica { write }];
        // Emptying a small table changes one page, and leaves the file's header as it is.
        let delete =
            self.state.table_with_rows().map(|it| format!("DELETE FROM {}", quote_name(it)));
        let write = delete.unwrap_or_else(|| "CREATE TABLE visitors(a)".to_owned());
        // A source may learn of the visit at its next commit, or when it is asked for its log.
        for (side, sql, writes, commits) in [
            (Side::Source, &*write, true, false),
            (Side::Source, "VACUUM", true, true),
            (Side::Replica, &*write, true, true),
            (Side::Replica, "PRAGMA quick_check", false, true),
        ] {
            trials.extend(self.visit(side, sql, writes, commits)?);
        }
        Ok(trials)
    }

    /// None if SQLite's statement fails, as a trigger may make it.
    fn visit(
        &self,
        side: Side,
        sql: &str,
        writes: bool,
        commits: bool,
    ) -> Result<Option<Interference>, BreakdownCause> {
        let own_sql = sql.to_owned();
        let files = if side == Side::Source { self.source } else { self.replica };
        let visited = on_copy(&isolated::bundled(), files, move |_, connection| {
            query(connection, &own_sql)?;
            Ok(world::with(|world| world.disk.files().collect::<Files>()))
        })?;
        let Ok(visited) = &visited else { return Ok(None) };
        let (source, replica) =
            if side == Side::Source { (visited, self.replica) } else { (self.source, visited) };
        let reached = self.state.position.number;
        let shipped = on_copy(self.target, source, move |database, connection| {
            if commits {
                query(connection, OWN_WRITE)?;
            }
            let mut log = database.source()?;
            let entries = (reached..).map_while(|number| log.entry_after(number).transpose());
            Ok((entries.collect::<Result<Vec<_>, SqlError>>()?, State::read(connection)?))
        })?;
        let (entries, source) = match shipped {
            Ok((entries, state)) => (entries, Ok(state)),
            Err(error) => (Vec::new(), Err(error)),
        };
        let replica = on_copy(self.target, replica, move |database, connection| {
            let mut replica = database.replica()?;
            entries.iter().try_for_each(|entry| replica.apply(entry))?;
            State::read(connection)
        })?;
        let (source, replica) = (Box::new(source), Box::new(replica));
        Ok(Some(Interference::Visit { side, sql: sql.to_owned(), writes, source, replica }))
    }
}
