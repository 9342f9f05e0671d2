//! The pragmas that ask for what the engine lacks.
//!
//! SQLite ignores a pragma that it doesn't know, and so does the engine. But a program that asks
//! another SQLite-compatible engine for encryption, say, must not go on in the belief that it has
//! it. So the names of those engines' pragmas are known here too.

use super::settings::is_off;
use crate::Error;

/// SQLite's own, in any form.
const OF_SQLITE: &str = "activate_extensions compile_options data_store_directory \
    default_cache_size function_list lock_proxy_file lock_status module_list pragma_list stats";

/// Those of SQLite's debugging builds. They may be switched off.
const TRACES: &str = "parser_trace sql_trace vdbe_addoptrace vdbe_debug vdbe_eqp vdbe_listing \
    vdbe_trace";

/// Those of SEE, SQLCipher, SQLite3 Multiple Ciphers, libSQL and Turso, and what each asks for.
/// `*` stands for the rest of a name.
const OF_OTHERS: [(&str, &str); 3] = [
    (
        "key rekey hexkey hexrekey textkey textrekey rekey_* cipher* sqlcipher* encrypt* kdf_* \
         fast_kdf_iter hmac_* legacy legacy_page_size plaintext_header_size memory_security mc_*",
        "the engine has no encryption",
    ),
    (
        "capture_* cdc* unstable_capture_*",
        "change capture is switched on with PRAGMA unstable_capture_data_changes_conn",
    ),
    (
        "checksum_verification data_sync_retry i_am_a_dummy require_where list_types mvcc_* \
         multiprocess_* zipvfs_*",
        "it belongs to another engine, or to an extension",
    ),
];

pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == entry,
    })
}

/// The error for a pragma that the engine doesn't define, unless it does nothing anywhere.
pub(super) fn refusal(name: &str, argument: Option<&str>) -> Option<Error> {
    let name = name.to_ascii_lowercase();
    let error = || Error::unsupported(&format!("PRAGMA {name}"));
    if is_listed(OF_SQLITE, &name)
        || (is_listed(TRACES, &name) && argument.is_some_and(|it| !is_off(it)))
    {
        return Some(error());
    }
    let (_, cause) = OF_OTHERS.iter().find(|(list, _)| is_listed(list, &name))?;
    Some(error().with_cause(*cause))
}
