//! The statements that can't be judged, as far as their text shows.
//!
//! One reference connection with one database stands for all of an application's connections. So
//! it can't follow what belongs to a single connection, to a second file, or to the file's layout.

use crate::sql::{Kind, Pragma, Token, begins_with, tokens};

/// Pragmas that shape the file, and so can't change during a run.
const LAYOUT: &str = "journal_mode page_size";

/// Pragmas of a connection that leave the meaning of its statements alone.
const TUNING: &str = "analysis_limit automatic_index busy_timeout cache_size cache_spill \
    cell_size_check checkpoint_fullfsync fullfsync journal_size_limit mmap_size secure_delete \
    synchronous temp_store trusted_schema wal_autocheckpoint";

/// Pragmas of a connection that the reference follows.
const FOLLOWED: &str = "case_sensitive_like foreign_keys legacy_alter_table \
    recursive_triggers reverse_unordered_selects";

/// Pragmas that a transaction can use as it does any statement.
const STATEMENTS: &str = "application_id defer_foreign_keys foreign_key_check foreign_key_list \
    index_info index_list index_xinfo integrity_check quick_check table_info table_xinfo \
    user_version wal_checkpoint";

/// Further pragmas that act once, on the file. Only the setup can use them.
const SETUP: &str =
    "auto_vacuum encoding incremental_vacuum optimize schema_version writable_schema";

/// Tables that tell of the file's layout, or of one connection.
const PHYSICAL_TABLES: &str = "dbstat pragma_compile_options pragma_data_version \
    pragma_database_list pragma_freelist_count pragma_journal_mode pragma_page_count \
    pragma_page_size sqlite_dbpage sqlite_stat1 sqlite_stat4 sqlite_stmt sqlite_temp_master \
    sqlite_temp_schema";

fn is_in(lists: &[&str], name: &str) -> bool {
    lists.iter().flat_map(|list| list.split(' ')).any(|it| it.eq_ignore_ascii_case(name))
}

/// Whether a pragma of the setup is meant for every connection.
pub(crate) fn is_setting(pragma: &Pragma) -> bool {
    pragma.value.is_some() && !is_in(&[STATEMENTS, SETUP], &pragma.name)
}

/// Whether a pragma at the top of a migration sets up the run, and is no part of the migration.
pub(super) fn is_tuning(pragma: &Pragma) -> bool {
    is_in(&[LAYOUT, TUNING], &pragma.name)
}

/// Why the connections can't be given this setting.
pub(crate) fn setting_refusal(name: &str) -> Option<String> {
    let is_known = is_in(&[LAYOUT, TUNING, FOLLOWED], name);
    (!is_known).then(|| format!("`{name}` is not a setting that can be simulated"))
}

/// Why the statement can't be part of the setup.
pub(super) fn setup_refusal(sql: &str) -> Option<String> {
    let attaches = begins_with(sql, "ATTACH")
        || begins_with(sql, "DETACH")
        || begins_with(sql, "VACUUM") && tokens(sql).any(|word| word.is("INTO"));
    attaches.then(|| "ATTACH and VACUUM INTO can't be simulated: a run has one database".into())
}

/// Why the statement can't run under faults.
pub(crate) fn refusal(sql: &str) -> Option<String> {
    if let Some(pragma) = Pragma::parse(sql) {
        return pragma_refusal(&pragma);
    }
    let words: Vec<Token> = tokens(sql).collect();
    let is_temporary = |pair: &[Token]| {
        pair[0].is("CREATE") && (pair[1].is("TEMP") || pair[1].is("TEMPORARY"))
            || pair[0].unquoted().eq_ignore_ascii_case("temp") && pair[1].is(".")
    };
    let physical = words.iter().find(|word| is_in(&[PHYSICAL_TABLES], word.text));
    setup_refusal(sql).or_else(|| {
        Some(if words.first()?.is("VACUUM") {
            "VACUUM can't be simulated, except in the setup: it may renumber rows".into()
        } else if Kind::of(sql) == Kind::Define && words.windows(2).take(6).any(is_temporary) {
            "TEMP objects can't be simulated: use an ordinary one, and drop it".into()
        } else {
            format!("what {} holds can't be predicted", physical?.text)
        })
    })
}

fn pragma_refusal(pragma: &Pragma) -> Option<String> {
    let name = &pragma.name;
    let is_allowed = match pragma.value {
        Some(_) => is_in(&[TUNING, FOLLOWED, STATEMENTS], name),
        None => is_in(&[LAYOUT, STATEMENTS, "foreign_keys schema_version synchronous"], name),
    };
    let place = if is_in(&[LAYOUT, SETUP], name) { ", except in the setup" } else { "" };
    (!is_allowed).then(|| format!("this use of PRAGMA {name} can't be simulated{place}"))
}
