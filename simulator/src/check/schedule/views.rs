//! The views of a run. What a statement does may hide in one of them.

use crate::sql::{is_about, tokens};

/// Each view that the run has ever had: its name and its SQL.
pub(in crate::check) struct Views<'a>(Vec<(String, &'a str)>);

impl<'a> Views<'a> {
    pub fn among(definitions: &[&'a str]) -> Self {
        let named = |&sql: &&'a str| {
            let name = tokens(sql).take_while(|it| !it.is("AS") && !it.is("(")).last()?;
            Some((name.unquoted(), sql))
        };
        Self(definitions.iter().filter(|sql| is_about(sql, "VIEW")).filter_map(named).collect())
    }

    /// Whether a statement may come to a view whose SQL passes `test`. Any view may read any other.
    pub fn may_lead_to(&self, sql: &str, test: impl Fn(&str) -> bool) -> bool {
        let is_named = |name: &str| tokens(sql).any(|it| it.unquoted().eq_ignore_ascii_case(name));
        self.0.iter().any(|(name, _)| is_named(name)) && self.0.iter().any(|(_, view)| test(view))
    }
}
