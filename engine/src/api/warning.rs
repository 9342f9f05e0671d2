//! What a statement that succeeded has to warn of.

use std::fmt;

use crate::unsafety::{Reasons, UnsafeReason};

/// MySQL's number for the same warning.
const UNSAFE_STATEMENT: u32 = 1592;

/// Something to know about a statement that ran. It displays as its message.
///
/// So far there is one kind, of code 1592: the statement was written to the replication log as
/// text, though that may give a replica other rows.
#[derive(Clone, PartialEq, Eq)]
pub struct Warning {
    pub(super) reasons: Reasons,
}

impl Warning {
    /// The column `Code` of `SHOW WARNINGS`.
    pub fn code(&self) -> u32 {
        UNSAFE_STATEMENT
    }

    /// The reasons and what to do about them, without the statement.
    pub fn message(&self) -> String {
        self.to_string()
    }

    /// Why the statement is unsafe. A warning of code 1592 has at least one reason.
    pub fn reasons(&self) -> impl Iterator<Item = UnsafeReason> + use<> {
        self.reasons.iter()
    }
}

impl fmt::Debug for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Warning"))
            .field("code", &self.code())
            .field("reasons", &self.reasons().collect::<Vec<_>>())
            .finish()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let causes = self.reasons().map(|reason| format!("{} [{}]", reason.cause(), reason.name()));
        let is_rows = self.reasons.contains(UnsafeReason::OtherDatabase);
        write!(
            formatter,
            "The statement is unsafe to replicate as text, because {}. \
             {}Set binlog_format to mixed or row.",
            causes.collect::<Vec<_>>().join(", and "),
            if is_rows { "Its rows were logged instead. " } else { "" }
        )
    }
}
