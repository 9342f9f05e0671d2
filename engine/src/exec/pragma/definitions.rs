//! The pragmas that the engine has.

use super::settings::flag;
use super::{
    Definition, NO_COLUMNS, Needs, Reach, Run, binlog, describe, file, fixed, integrity, layout,
    settings, single,
};
use crate::storage::HeaderField;

const fn setting(name: &'static str, needs: Needs, run: Run) -> Definition {
    Definition { name, columns: "", is_setting: true, needs, reach: Reach::Main, run }
}

const fn report(name: &'static str, columns: &'static str, needs: Needs, run: Run) -> Definition {
    Definition { name, columns, is_setting: false, needs, reach: Reach::Main, run }
}

/// It has no columns.
const fn action(name: &'static str, needs: Needs, run: Run) -> Definition {
    Definition { name, columns: NO_COLUMNS, is_setting: false, needs, reach: Reach::Main, run }
}

impl Definition {
    const fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }
}

pub(super) const DEFINITIONS: &[Definition] = {
    use Needs::{ChangeLog, Header, NewFormat, Nothing, ReplicationLog, Snapshot, WriteLock};
    &[
        report("analysis_limit", "", Nothing, |to, value| {
            fixed::limit(&mut to.options.tuning.analysis_limit, i32::MAX, value)
        }),
        setting("application_id", Header, |to, value| {
            file::header(to, HeaderField::ApplicationId, value)
        }),
        setting("auto_vacuum", NewFormat(layout::writes_auto_vacuum), layout::auto_vacuum),
        setting("automatic_index", Nothing, |to, value| {
            flag(&mut to.options.query.plan.automatic_index, value)
        }),
        setting("binlog", ReplicationLog, binlog::binlog),
        setting("binlog_format", Nothing, binlog::format),
        setting("binlog_purge", Header, binlog::purge),
        report("binlog_status", "purged position", Snapshot, binlog::status),
        report("busy_timeout", "timeout", Nothing, settings::busy_timeout)
            .reaching(Reach::Connection),
        setting("cache_size", Nothing, settings::cache_size),
        setting("cache_spill", Nothing, fixed::cache_spill),
        setting("case_sensitive_like", Nothing, |to, value| {
            flag(&mut to.options.query.case_sensitive_like, value)
        }),
        setting("cell_size_check", Nothing, |to, value| {
            flag(&mut to.options.tuning.cell_size_check, value)
        }),
        setting("checkpoint_fullfsync", Nothing, |to, value| {
            flag(&mut to.options.tuning.checkpoint_fullfsync, value)
        }),
        report("collation_list", "seq name", Snapshot, describe::collation_list),
        setting("count_changes", Nothing, |_, value| fixed::off("count_changes", value)),
        report("data_version", "", Snapshot, |to, _| single(to.context.pager.data_version())),
        report("database_list", "seq name file", Nothing, file::database_list),
        setting("defer_foreign_keys", Nothing, settings::defer_foreign_keys),
        setting("empty_result_callbacks", Nothing, |_, value| {
            fixed::off("empty_result_callbacks", value)
        }),
        setting("encoding", NewFormat(layout::writes_encoding), layout::encoding),
        report(
            "foreign_key_check",
            "table rowid parent fkid",
            Snapshot,
            integrity::foreign_key_check,
        )
        .reaching(Reach::Table),
        report(
            "foreign_key_list",
            "id seq table from to on_update on_delete match",
            Snapshot,
            describe::foreign_key_list,
        )
        .reaching(Reach::Table),
        setting("foreign_keys", Nothing, settings::foreign_keys),
        report("freelist_count", "", Snapshot, |to, _| {
            file::header(to, HeaderField::FreePageCount, None)
        }),
        setting("full_column_names", Nothing, |_, value| fixed::off("full_column_names", value)),
        setting("fullfsync", Nothing, |to, value| flag(&mut to.options.tuning.fullfsync, value)),
        report("hard_heap_limit", "", Nothing, |_, value| {
            fixed::no_heap_limit("hard_heap_limit", value)
        }),
        setting("ignore_check_constraints", Nothing, |_, value| {
            fixed::off("ignore_check_constraints", value)
        }),
        action("incremental_vacuum", WriteLock, layout::incremental_vacuum),
        report("index_info", "seqno cid name", Snapshot, describe::index_info)
            .reaching(Reach::Index),
        report("index_list", "seq name unique origin partial", Snapshot, describe::index_list)
            .reaching(Reach::Table),
        report("index_xinfo", "seqno cid name desc coll key", Snapshot, describe::index_xinfo)
            .reaching(Reach::Index),
        report("integrity_check", "", Snapshot, integrity::integrity_check).reaching(Reach::Check),
        report("journal_mode", "", Nothing, file::journal_mode).reaching(Reach::Files),
        report("journal_size_limit", "", Nothing, fixed::journal_size_limit),
        setting("legacy_alter_table", Nothing, |_, value| fixed::off("legacy_alter_table", value)),
        report("locking_mode", "", Nothing, fixed::locking_mode),
        report("max_page_count", "", Nothing, fixed::max_page_count),
        report("mmap_size", "", Nothing, fixed::mmap_size),
        // It runs the ANALYZEs that would help the planner, which reads no statistics.
        report("optimize", "", Nothing, |_, _| Ok(Vec::new())),
        report("page_count", "", Snapshot, |to, _| single(to.context.pager.page_count())),
        setting("page_size", Nothing, layout::page_size),
        setting("query_only", Nothing, |to, value| flag(&mut to.options.query_only, value)),
        report("quick_check", "", Snapshot, integrity::quick_check).reaching(Reach::Check),
        setting("read_uncommitted", Nothing, |to, value| {
            flag(&mut to.options.tuning.read_uncommitted, value)
        }),
        setting("recursive_triggers", Nothing, |to, value| {
            flag(&mut to.context.write.settings.recursive_triggers, value)
        }),
        setting("reverse_unordered_selects", Nothing, |to, value| {
            flag(&mut to.options.query.reverse_unordered_selects, value)
        }),
        setting("schema_version", Header, |to, value| {
            file::header(to, HeaderField::SchemaCookie, value)
        }),
        report("secure_delete", "", Nothing, |_, value| fixed::off("secure_delete", value)),
        setting("short_column_names", Nothing, |_, value| fixed::on("short_column_names", value)),
        action("shrink_memory", Nothing, settings::shrink_memory).reaching(Reach::Connection),
        report("soft_heap_limit", "", Nothing, |_, value| {
            fixed::no_heap_limit("soft_heap_limit", value)
        }),
        setting("synchronous", Nothing, settings::synchronous),
        report("table_info", "cid name type notnull dflt_value pk", Snapshot, describe::table_info)
            .reaching(Reach::Table),
        report("table_list", "schema name type ncol wr strict", Snapshot, describe::table_list)
            .reaching(Reach::Listing),
        report(
            "table_xinfo",
            "cid name type notnull dflt_value pk hidden",
            Snapshot,
            describe::table_xinfo,
        )
        .reaching(Reach::Table),
        setting("temp_store", Nothing, settings::temp_store).reaching(Reach::Connection),
        setting("temp_store_directory", Nothing, fixed::temp_store_directory),
        report("threads", "", Nothing, |to, value| {
            fixed::limit(&mut to.options.tuning.threads, 8, value)
        }),
        setting("trusted_schema", Nothing, |to, value| {
            flag(&mut to.options.query.plan.trusted_schema, value)
        }),
        Definition {
            columns: "mode table",
            ..setting("unstable_capture_data_changes_conn", ChangeLog, settings::capture)
        },
        setting("user_version", Header, |to, value| {
            file::header(to, HeaderField::UserVersion, value)
        }),
        report("wal_autocheckpoint", "", Nothing, settings::wal_autocheckpoint)
            .reaching(Reach::Connection),
        report("wal_checkpoint", "busy log checkpointed", Nothing, file::wal_checkpoint)
            .reaching(Reach::Files),
        setting("writable_schema", Nothing, |to, value| {
            flag(&mut to.options.writable_schema, value)
        }),
    ]
};
