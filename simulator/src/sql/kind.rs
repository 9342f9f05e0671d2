//! Sorts statements by what they can do to a database or a connection.

use super::{Token, tokens};

/// The pragma that switches change capture.
pub(crate) const CAPTURE_PRAGMA: &str = "unstable_capture_data_changes_conn";

/// The log of a connection that names none.
pub(crate) const DEFAULT_LOG: &str = "turso_cdc";

/// Pragmas about files, caches and the form of the replication log. The in-memory reference has no say on them.
const PHYSICAL_PRAGMAS: &[&str] = &[
    "auto_vacuum",
    "binlog_format",
    "binlog_status",
    "busy_timeout",
    "cache_size",
    "cache_spill",
    "data_version",
    "database_list",
    "freelist_count",
    "incremental_vacuum",
    "journal_mode",
    "journal_size_limit",
    "locking_mode",
    "max_page_count",
    "mmap_size",
    "optimize",
    "page_count",
    "page_size",
    "secure_delete",
    "shrink_memory",
    "synchronous",
    "temp_store",
    "wal_autocheckpoint",
    "wal_checkpoint",
];

/// Pragmas that belong to a connection and change what its statements do, with their defaults.
pub(crate) const FLAGS: [(&str, &str); 8] = [
    ("automatic_index", "1"),
    ("case_sensitive_like", "0"),
    ("foreign_keys", "0"),
    ("ignore_check_constraints", "0"),
    ("legacy_alter_table", "0"),
    ("query_only", "0"),
    ("recursive_triggers", "0"),
    ("reverse_unordered_selects", "0"),
];

const SCHEMA_PRAGMAS: &[&str] = &[
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "schema_version",
    "table_info",
    "table_list",
    "table_xinfo",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// SELECT, VALUES, or text that is no statement.
    Query,
    /// INSERT, UPDATE or DELETE.
    Write,
    /// CREATE, DROP, ALTER, ATTACH, DETACH, and the statements that rebuild.
    Define,
    /// BEGIN or SAVEPOINT.
    Begin,
    /// COMMIT or RELEASE.
    Commit,
    /// ROLLBACK, also to a savepoint.
    Rollback,
    /// A pragma whose result follows from the database's content or the connection's settings.
    Pragma,
    /// EXPLAIN, or a pragma about files and caches: engines may differ.
    Physical,
}

impl Kind {
    pub fn of(sql: &str) -> Self {
        let mut outer = tokens(sql).filter(|token| token.depth == 0);
        let Some(first) = outer.next() else { return Self::Query };
        let mut buffer = [0; "SAVEPOINT".len()];
        match first.in_upper_case(&mut buffer).unwrap_or_default() {
            "INSERT" | "REPLACE" | "UPDATE" | "DELETE" => Self::Write,
            "CREATE" | "DROP" | "ALTER" | "REINDEX" | "VACUUM" | "ANALYZE" | "ATTACH"
            | "DETACH" => Self::Define,
            "BEGIN" | "SAVEPOINT" => Self::Begin,
            "COMMIT" | "END" | "RELEASE" => Self::Commit,
            "ROLLBACK" => Self::Rollback,
            "EXPLAIN" | "SHOW" => Self::Physical,
            "PRAGMA" => match Pragma::parse(sql) {
                Some(pragma) if PHYSICAL_PRAGMAS.contains(&pragma.name.as_str()) => Self::Physical,
                _ => Self::Pragma,
            },
            "WITH" => {
                let verbs = ["SELECT", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE"];
                let verb = outer.find(|token| verbs.iter().any(|verb| token.is(verb)));
                verb.map_or(Self::Query, |verb| Self::of(verb.text))
            }
            _ => Self::Query,
        }
    }

    /// Whether a statement of this kind can end with a commit.
    pub fn can_commit(self) -> bool {
        matches!(self, Self::Write | Self::Define | Self::Commit | Self::Pragma)
    }

    /// Whether it only steers a transaction.
    pub fn is_control(self) -> bool {
        matches!(self, Self::Begin | Self::Commit | Self::Rollback)
    }
}

/// `PRAGMA name`, `PRAGMA name = value` or `PRAGMA name(value)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pragma {
    /// In lower case.
    pub name: String,
    pub value: Option<String>,
}

impl Pragma {
    pub fn parse(sql: &str) -> Option<Self> {
        let mut words = tokens(sql);
        words.next().filter(|first| first.is("PRAGMA"))?;
        let words: Vec<Token> = words.filter(|token| !token.is(";") && !token.is(")")).collect();
        let words = match &words[..] {
            [_schema, dot, rest @ ..] if dot.is(".") => rest,
            all => all,
        };
        let name = words.first()?.unquoted().to_ascii_lowercase();
        Some(Self {
            name,
            value: words.get(2..).map(|rest| rest.iter().map(Token::unquoted).collect()),
        })
    }

    /// Whether its rows show a connection's view of the schema.
    pub fn shows_schema(&self) -> bool {
        SCHEMA_PRAGMAS.contains(&self.name.as_str())
    }

    pub fn checks_integrity(&self) -> bool {
        self.name == "integrity_check" || self.name == "quick_check"
    }

    /// What the pragma asks of change capture, if it sets it.
    pub fn capture(&self) -> Option<Capture> {
        let value = self.value.as_deref().filter(|_| self.name == CAPTURE_PRAGMA)?;
        let (mode, log) = value.split_once(',').unwrap_or((value, ""));
        let (word, log) = (mode.trim(), Some(log.trim()).filter(|log| !log.is_empty()));
        Some(match CaptureMode::ALL.into_iter().find(|it| word.eq_ignore_ascii_case(it.name())) {
            Some(mode) => Capture::On { mode, log: log.unwrap_or(DEFAULT_LOG).to_owned() },
            None if word.eq_ignore_ascii_case("off") => Capture::Off,
            None => Capture::Unknown { mode: word.to_owned() },
        })
    }
}

/// Whether a pragma's value means on or off.
pub(crate) fn switch(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" => Some(true),
        "off" | "false" | "no" => Some(false),
        number => number.parse::<u8>().ok().map(|number| number != 0),
    }
}

/// A value of the change capture pragma.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Capture {
    Off,
    On { mode: CaptureMode, log: String },
    Unknown { mode: String },
}

/// How much a change log's records hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CaptureMode {
    #[default]
    RowidOnly,
    Before,
    After,
    Full,
}

impl CaptureMode {
    const ALL: [Self; 4] = [Self::RowidOnly, Self::Before, Self::After, Self::Full];

    pub fn name(self) -> &'static str {
        match self {
            Self::RowidOnly => "rowid-only",
            Self::Before => "before",
            Self::After => "after",
            Self::Full => "full",
        }
    }
}
