//! Answers that an older schema explains.

use super::Judge;
use crate::check::compare;
use crate::check::script::LineId;
use crate::check::versions::Versions;
use crate::history::Outcome;
use crate::sql::{Kind, may_compile_to_nothing};
use crate::value::ErrorClass;

impl Judge<'_> {
    /// SQLite compiles against the schema that the connection last loaded, and checks that it is
    /// current only as the statement runs. So a compile error may stem from any schema since.
    pub(super) fn is_from_stale_schema(&mut self, id: LineId) -> bool {
        let line = &self.script.lines[id];
        let is_compiled_answer = matches!(line.record.outcome, Outcome::Rejected(_))
            || line.record.error_class() == Some(ErrorClass::Sql)
            || line.record.sql().is_some_and(compare::is_schema_pragma)
            || !line.record.wrote
                && line.record.sql().is_some_and(|sql| may_compile_to_nothing(&sql.text));
        let Some(since) = line
            .schema_since
            .filter(|_| is_compiled_answer && !self.script.capabilities.fresh_schema)
        else {
            return false;
        };
        let mut versions: Vec<_> =
            self.heads.iter().flat_map(|&head| self.versions.current_since(head, since)).collect();
        let oldest = self.own_schemas.get(&line.record.conn).copied().unwrap_or(Versions::ROOT);
        versions.retain(|&version| version >= oldest);
        versions.dedup_by(|one, other| {
            self.versions[*one].image.has_schema_of(&self.versions[*other].image)
        });
        let Some(sql) = line.record.sql() else { return false };
        versions.into_iter().any(|version| {
            self.reference.load(&self.versions[version].image);
            self.reference.set_flags(line.session.flags.iter().map(String::as_str));
            match &line.record.outcome {
                Outcome::Rejected(_) => self.reference.connection().prepare(&sql.text).is_err(),
                // A statement that was prepared earlier may be compiled again as it starts.
                Outcome::Failed(error) => {
                    self.reference.connection().prepare(&sql.text).err().as_ref() == Some(error)
                }
                // It did nothing, and running it here would change the reference.
                _ if sql.kind == Kind::Define => {
                    self.reference.connection().prepare(&sql.text).is_ok()
                }
                observed => {
                    sql.text.contains('(')
                        && compare::outcome(
                            sql,
                            self.reference.answer(&sql.text, &[]),
                            observed,
                            false,
                        )
                        .is_ok()
                }
            }
        })
    }
}
