//! The open database and its numbered connections.

use crate::failure::Outcome;
use crate::interrupt;
use crate::output::Output;
use shakedown_engine::{Connection, Database, OpenOptions};
use std::collections::BTreeMap;
use std::path::Path;

pub struct Connections {
    pub database: Database,
    pub active: Connection,
    active_number: u32,
    idle: BTreeMap<u32, Connection>,
}

impl Connections {
    pub fn open(path: Option<&Path>, read_only: bool) -> Outcome<Self> {
        let database = match path.filter(|path| !matches!(path.to_str(), Some("" | ":memory:"))) {
            Some(path) => {
                (OpenOptions::new().read_only(read_only).open(path)).map_err(|error| {
                    format!("unable to open database \"{}\": {error}", path.display())
                })?
            }
            None => Database::open_in_memory()?,
        };
        let active = database.connect()?;
        interrupt::aim_at(&active);
        Ok(Self { database, active, active_number: 0, idle: BTreeMap::new() })
    }

    pub fn switch_to(&mut self, number: u32) -> Outcome {
        if number != self.active_number {
            let next = self.idle.remove(&number).map_or_else(|| self.database.connect(), Ok)?;
            interrupt::aim_at(&next);
            self.idle.insert(self.active_number, std::mem::replace(&mut self.active, next));
            self.active_number = number;
        }
        Ok(())
    }

    pub fn close(&mut self, number: u32) -> Outcome {
        if number == self.active_number {
            return Err("cannot close the active connection".to_owned().into());
        }
        let closed = self.idle.remove(&number);
        closed.map(drop).ok_or_else(|| format!("connection {number} is not open").into())
    }

    pub fn list(&self, output: &mut Output) -> Outcome {
        let active = self.active_number;
        let mut numbers: Vec<_> = self.idle.keys().copied().chain([active]).collect();
        numbers.sort_unstable();
        numbers.into_iter().try_for_each(|number| {
            output.line(format!("{:6} {number}", if number == active { "ACTIVE" } else { "" }))
        })
    }
}
