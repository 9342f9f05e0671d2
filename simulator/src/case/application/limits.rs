//! The statements that can't be judged, as far as their text shows.
//!
//! One reference connection with one database stands for all of an application's connections. So
//! it can't follow what belongs to a second file, or to the file's layout.

use crate::case::Settings;
use crate::sql::{Pragma, begins_with, switch, tokens};

/// Pragmas that shape the file, and so can't change during a run.
const LAYOUT: &str = "journal_mode page_size";

/// Pragmas of a connection that leave the meaning of its statements alone.
const TUNING: &str = "analysis_limit automatic_index busy_timeout cache_size cache_spill \
    cell_size_check checkpoint_fullfsync fullfsync journal_size_limit mmap_size read_uncommitted \
    secure_delete soft_heap_limit synchronous temp_store trusted_schema wal_autocheckpoint";

/// Pragmas of a connection that the reference follows.
const FOLLOWED: &str = "case_sensitive_like foreign_keys ignore_check_constraints legacy_alter_table \
    query_only recursive_triggers reverse_unordered_selects";

/// Pragmas that can be asked. The reference knows the answer, or knows that it is about files and caches.
const ANSWERS: &str = "auto_vacuum busy_timeout cache_size cache_spill data_version foreign_keys \
    freelist_count ignore_check_constraints journal_size_limit legacy_alter_table locking_mode \
    max_page_count mmap_size page_count query_only recursive_triggers reverse_unordered_selects \
    schema_version secure_delete synchronous temp_store wal_autocheckpoint";

/// Pragmas that a transaction can use as it does any statement.
const STATEMENTS: &str = "application_id defer_foreign_keys foreign_key_check foreign_key_list \
    incremental_vacuum index_info index_list index_xinfo integrity_check optimize quick_check \
    shrink_memory table_info table_xinfo user_version wal_checkpoint";

/// Further pragmas that act once, on the file. Only the setup can use them.
const SETUP: &str = "auto_vacuum encoding schema_version writable_schema";

/// Tables that tell of the file's layout, or of one connection.
const PHYSICAL_TABLES: &str = "dbstat pragma_compile_options pragma_data_version \
    pragma_database_list pragma_freelist_count pragma_journal_mode pragma_page_count \
    pragma_page_size sqlite_dbpage sqlite_stat1 sqlite_stat4 sqlite_stmt";

fn is_in(lists: &[&str], name: &str) -> bool {
    lists.iter().flat_map(|list| list.split(' ')).any(|it| it.eq_ignore_ascii_case(name))
}

/// Whether a pragma of the setup is meant for every connection.
pub(crate) fn is_setting(pragma: &Pragma) -> bool {
    pragma.value.is_some() && !is_in(&[STATEMENTS, SETUP], &pragma.name)
}

/// Whether a pragma at the top of a migration sets up the run, and is no part of the migration.
pub(super) fn is_tuning(pragma: &Pragma) -> bool {
    let is_setting = |value| Settings::meaning_of(&format!("{}={value}", pragma.name)).is_ok();
    is_in(&[LAYOUT, TUNING], &pragma.name) && pragma.value.as_ref().is_none_or(is_setting)
}

/// Why the connections can't be given this setting.
pub(crate) fn setting_refusal(setting: &str) -> Option<String> {
    let pragma = Pragma::parse(&format!("PRAGMA {setting}"))?;
    let is_known = is_in(&[LAYOUT, TUNING, FOLLOWED], &pragma.name) || changes_nothing(&pragma);
    let is_usable = is_known
        && !(pragma.name == "query_only" && pragma.value.as_deref().and_then(switch) == Some(true));
    (!is_usable).then(|| format!("`{setting}` is not a setting that can be simulated"))
}

/// Whether it states a default, or a limit that no run gets near.
fn changes_nothing(Pragma { name, value }: &Pragma) -> bool {
    let value = value.as_deref().unwrap_or_default();
    match name.as_str() {
        "locking_mode" => value.eq_ignore_ascii_case("normal"),
        "max_page_count" => value.parse().is_ok_and(|pages: u64| pages >= 1 << 20),
        "threads" => value == "0",
        _ => false,
    }
}

/// Why the statement can't be part of the setup.
pub(super) fn setup_refusal(sql: &str) -> Option<String> {
    let attaches = begins_with(sql, "ATTACH")
        || begins_with(sql, "DETACH")
        || begins_with(sql, "VACUUM") && tokens(sql).any(|word| word.is("INTO"));
    attaches.then(|| "ATTACH and VACUUM INTO can't be simulated: a workload has one database. A migration that is swept may use them".into())
}

/// Why the statement can't run under faults.
pub(crate) fn refusal(sql: &str) -> Option<String> {
    if let Some(pragma) = Pragma::parse(sql) {
        return pragma_refusal(&pragma);
    }
    let physical = tokens(sql).find(|word| is_in(&[PHYSICAL_TABLES], word.text));
    setup_refusal(sql).or_else(|| Some(format!("what {} holds can't be predicted", physical?.text)))
}

fn pragma_refusal(pragma: &Pragma) -> Option<String> {
    let name = &pragma.name;
    let is_allowed = match pragma.value {
        Some(_) => is_in(&[TUNING, FOLLOWED, STATEMENTS], name) || changes_nothing(pragma),
        None => is_in(&[LAYOUT, STATEMENTS, ANSWERS], name),
    };
    let place = if is_in(&[LAYOUT, SETUP], name) { ", except in the setup" } else { "" };
    (!is_allowed).then(|| format!("this use of PRAGMA {name} can't be simulated{place}"))
}
