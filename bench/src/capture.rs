//! What change capture adds to a bulk insert with two indexes, beside a trigger that keeps the same
//! log in SQLite; and what the replication log adds.

use std::time::Duration;

use crate::contender::Contender;
use crate::digest::Digest;
use crate::trial::{Start, Trials, milliseconds, require_same};
use crate::{Result, items};

const CAPTURE_ON: &str = "PRAGMA unstable_capture_data_changes_conn('rowid-only')";
const CAPTURE_OFF: &str = "PRAGMA unstable_capture_data_changes_conn('off')";
const REPLICATION_ON: &str = "PRAGMA binlog = on";
const TRIGGER: [&str; 2] = [
    "CREATE TABLE turso_cdc(operation_id INTEGER PRIMARY KEY AUTOINCREMENT, \
     operation_time INTEGER, operation_type INTEGER, table_name TEXT, id)",
    "CREATE TRIGGER log_item AFTER INSERT ON item BEGIN \
     INSERT INTO turso_cdc VALUES (NULL, unixepoch(), 1, 'item', new.id); END",
];
const LOG: &str = "SELECT operation_id, operation_type, table_name, id FROM turso_cdc";

struct Variant {
    label: &'static str,
    contender: Contender,
    setup: &'static [&'static str],
    captures: bool,
}

const fn variant(
    label: &'static str,
    contender: Contender,
    setup: &'static [&'static str],
    captures: bool,
) -> Variant {
    Variant { label, contender, setup, captures }
}

/// Each contender's first is the one that its others are compared with.
const VARIANTS: [Variant; 8] = [
    variant("Engine", Contender::Engine, &[], false),
    variant(
        "Engine, capture on and off again",
        Contender::Engine,
        &[CAPTURE_ON, CAPTURE_OFF],
        false,
    ),
    variant("Engine, `rowid-only`", Contender::Engine, &[CAPTURE_ON], true),
    variant(
        "Engine, replication log on and off again",
        Contender::Engine,
        &[REPLICATION_ON, "PRAGMA binlog = off"],
        false,
    ),
    variant("Engine, replication log, `mixed`", Contender::Engine, &[REPLICATION_ON], false),
    variant(
        "Engine, replication log, `row`",
        Contender::Engine,
        &[REPLICATION_ON, "PRAGMA binlog_format = row"],
        false,
    ),
    variant("SQLite", Contender::Sqlite, &[], false),
    variant("SQLite, with a trigger", Contender::Sqlite, &TRIGGER, true),
];

pub fn report(trials: &Trials) -> Result<()> {
    let (mut times, mut log) = ([Duration::MAX; VARIANTS.len()], None);
    for round in 0..trials.round_count {
        for (variant, best) in VARIANTS.iter().zip(&mut times) {
            let outcome = trials.run(variant.contender, Start::EmptyIndexed, |database| {
                let connection = database.connect()?;
                connection.run_all(variant.setup)?;
                items::load(&*connection, 1..=trials.row_count).map(|()| Digest::default())
            })?;
            if round == 0 && variant.captures {
                require_same(&mut log, trials.inspect(&outcome, LOG)?, "the logs")?;
            }
            *best = outcome.cpu_time.min(*best);
        }
    }
    println!("| Inserting {} rows | ms | Added, ms | Added |", trials.row_count);
    println!("|---|--:|--:|--:|");
    let mut plain = Duration::ZERO;
    for (Variant { label, setup, .. }, time) in VARIANTS.iter().zip(times) {
        if setup.is_empty() {
            plain = time;
            println!("| {label} | {} | | |", milliseconds(time));
        } else {
            let added = time.as_secs_f64() - plain.as_secs_f64();
            let (added_ms, percent) = (added * 1e3, added / plain.as_secs_f64() * 100.0);
            println!("| {label} | {} | {added_ms:.1} | {percent:.0}% |", milliseconds(time));
        }
    }
    Ok(())
}
