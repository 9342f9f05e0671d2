//! The settings of which the engine has only one value, and those that it meets at any value.
//!
//! Asking for that one value is accepted, and asking for another is refused by name.

use super::settings::{is_off, level};
use super::{Connection, Rows, integer, single};
use crate::value::number::parse_integer_prefix;
use crate::{Error, Result, Value};

/// Settings that allow or limit something that the engine never does, or ask for what it always
/// does. They are only kept to be read back.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tuning {
    /// Every cell is checked against its page.
    pub cell_size_check: bool,
    /// Every sync is the strongest that the platform has.
    pub fullfsync: bool,
    pub checkpoint_fullfsync: bool,
    /// No connection sees what another hasn't committed.
    pub read_uncommitted: bool,
    /// No page goes to the database or its WAL before the commit.
    pub no_cache_spill: bool,
    pub spill_pages: i32,
    /// A statement starts no threads.
    pub threads: i32,
    /// ANALYZE is exact, which is as good as any estimate.
    pub analysis_limit: i32,
}

pub(super) fn refuse<T>(name: &str, argument: &str) -> Result<T> {
    Err(Error::unsupported(&format!("PRAGMA {name} = {argument}")))
}

/// Answers `value`, unless the argument `differs` from it.
fn only(
    name: &str,
    value: impl Into<Value>,
    argument: Option<&str>,
    differs: impl Fn(&str) -> bool,
) -> Result<Rows> {
    match argument.filter(|argument| differs(argument)) {
        Some(argument) => refuse(name, argument),
        None => single(value),
    }
}

fn number(argument: &str) -> i64 {
    match integer(argument) {
        0 => parse_integer_prefix(argument.as_bytes()),
        small => small.into(),
    }
}

pub(super) fn off(name: &str, argument: Option<&str>) -> Result<Rows> {
    only(name, false, argument, |argument| !is_off(argument))
}

pub(super) fn on(name: &str, argument: Option<&str>) -> Result<Rows> {
    only(name, true, argument, |argument| level(argument).is_none_or(|level| level == 0))
}

pub(super) fn no_heap_limit(name: &str, argument: Option<&str>) -> Result<Rows> {
    only(name, 0, argument, |argument| number(argument) > 0)
}

pub(super) fn journal_size_limit(_: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    only("journal_size_limit", -1, argument, |argument| number(argument) >= 0)
}

pub(super) fn locking_mode(_: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    only("locking_mode", "normal", argument, |argument| argument.eq_ignore_ascii_case("exclusive"))
}

pub(super) fn max_page_count(_: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    const MOST: i64 = u32::MAX as i64 - 1;
    only("max_page_count", MOST, argument, |argument| (1..MOST).contains(&number(argument)))
}

/// It sets the most that may be mapped, and answers what will be.
pub(super) fn mmap_size(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    if connection.context.path().is_some() { single(0) } else { Ok(Vec::new()) }
}

pub(super) fn temp_store_directory(_: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    match argument {
        None | Some("") => Ok(Vec::new()),
        Some(path) => refuse("temp_store_directory", path)
            .map_err(|error| error.with_cause("set TMPDIR in the environment")),
    }
}

/// A number that a negative argument leaves as it is.
pub(super) fn limit(setting: &mut i32, most: i32, argument: Option<&str>) -> Result<Rows> {
    if let Some(wanted @ 0..) = argument.map(integer) {
        *setting = wanted.min(most);
    }
    single(*setting)
}

/// Reads as the number of pages that the cache may have before it spills, or 0 if it may not.
pub(super) fn cache_spill(connection: &mut Connection<'_>, argument: Option<&str>) -> Result<Rows> {
    let tuning = &mut connection.options.tuning;
    if let Some(argument) = argument {
        tuning.no_cache_spill = is_off(argument);
        if let pages @ 1.. = integer(argument) {
            tuning.spill_pages = pages;
        }
    }
    let pager = &connection.context.pager;
    let cache_pages = pager.settings.cache_pages(pager.page_size() as usize) as i64;
    single(if tuning.no_cache_spill { 0 } else { cache_pages.max(tuning.spill_pages.into()) })
}
