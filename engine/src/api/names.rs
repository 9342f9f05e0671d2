//! The names of a result's columns.

use std::sync::OnceLock;

use compact_str::CompactString;

/// Most callers never ask for them as strings, which cost an allocation each.
#[derive(Debug, Default)]
pub struct ColumnNames {
    names: Vec<CompactString>,
    strings: OnceLock<Vec<String>>,
}

impl ColumnNames {
    pub(super) fn of(names: impl IntoIterator<Item = impl Into<CompactString>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), strings: OnceLock::new() }
    }

    pub(super) fn as_strings(&self) -> &[String] {
        self.strings.get_or_init(|| self.names.iter().map(|name| name.as_str().into()).collect())
    }

    /// That of the first column with the name, in any ASCII case.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own.eq_ignore_ascii_case(name))
    }
}
