//! Table-valued functions: what they are called, and which columns they have.

use compact_str::CompactString;

use super::json::{Format, WALK_COLUMNS};
use crate::Result;

#[derive(Debug)]
pub(crate) struct TableFunction {
    /// In lower case.
    pub name: CompactString,
    pub kind: TableKind,
    /// Those that `*` shows, and then a hidden one for each argument.
    pub columns: Vec<&'static str>,
    pub shown: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum TableKind {
    Json { is_recursive: bool, format: Format },
    Series,
    Pragma { name: &'static str, reads_file: bool },
}

/// Knows the pragmas, which are defined in a higher layer.
pub(crate) trait PragmaFunctions {
    /// The function for a pragma, whose name is in lower case. It fails if the pragma is refused.
    fn find(&self, pragma: &str) -> Result<Option<TableFunction>>;
}

impl TableFunction {
    pub(crate) fn find(name: &str, pragmas: &dyn PragmaFunctions) -> Result<Option<Self>> {
        match CompactString::new(name).to_ascii_lowercase().strip_prefix("pragma_") {
            Some(pragma) => pragmas.find(pragma),
            None => Ok(Self::built_in(name)),
        }
    }

    /// One that is no pragma's.
    pub(crate) fn built_in(name: &str) -> Option<Self> {
        let name = CompactString::new(name).to_ascii_lowercase();
        let json =
            |is_recursive, format| (TableKind::Json { is_recursive, format }, &WALK_COLUMNS[..], 2);
        let (kind, columns, hidden) = match name.as_str() {
            "json_each" => json(false, Format::Text),
            "json_tree" => json(true, Format::Text),
            "jsonb_each" => json(false, Format::Binary),
            "jsonb_tree" => json(true, Format::Binary),
            "generate_series" => (TableKind::Series, &["value", "start", "stop", "step"][..], 3),
            _ => return None,
        };
        Some(Self { name, kind, columns: columns.to_vec(), shown: columns.len() - hidden })
    }

    pub(crate) fn parameters(&self) -> &[&'static str] {
        &self.columns[self.shown..]
    }

    pub(crate) fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| *name == column)
    }

    /// A row is its columns, then its rowid,
    pub(crate) fn rowid_position(&self) -> usize {
        self.columns.len()
    }

    /// and last whether its `value` has the JSON subtype.
    pub(crate) fn subtype_position(&self) -> usize {
        self.columns.len() + 1
    }
}
