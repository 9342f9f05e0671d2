//! Compares the work of the engine and of SQLite on generated statements.
//!
//! The engine's work is the rows that it visits, and SQLite's the steps of its virtual machine.
//! Neither depends on the machine. A row takes SQLite three steps or more, so where the engine visits
//! more rows than SQLite takes steps, it has the worse plan.

mod draw;
mod statements;
mod tables;

use std::ops::Range;

use rusqlite::StatementStatus;
use shakedown_engine::{self as engine, ErrorCode};

use crate::Result;
use crate::contender::sqlite::from_sqlite;
use crate::digest::Digest;
use crate::trial::Trials;
use draw::Draw;
use statements::Statement;

const STATEMENTS_PER_SEED: usize = 100;
/// Work that counts for nothing, so that a few rows more are no finding.
const SLACK: u64 = 100;
/// The ratio of rows to steps past which a plan fails the check.
const CLIFF: f64 = 10.0;
/// Either side is stopped after so much work for each row of the largest table.
const MOST_WORK_PER_ROW: u64 = 500;

/// What a statement gave, in any order, and what it took. `None` if it was stopped.
struct Run {
    rows: Option<Vec<Digest>>,
    work: u64,
}

#[derive(Default)]
struct Tally {
    ratios: Vec<f64>,
    /// Statements on which SQLite was stopped.
    uncompared: usize,
}

pub fn report(trials: &Trials, seeds: Range<u64>) -> Result<()> {
    let mut tally = Tally::default();
    for seed in seeds {
        compare(trials, seed, &mut tally).map_err(|error| format!("seed {seed}: {error}"))?;
    }
    let Tally { ratios, uncompared } = tally;
    let count = |test: fn(f64) -> bool| ratios.iter().filter(|&&ratio| test(ratio)).count();
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let cliffs = count(|ratio| ratio > CLIFF);
    println!("| {} rows | |\n|---|--:|", trials.row_count);
    println!("| Statements whose results agree | {} |", ratios.len());
    println!("| Left out, as SQLite took too long | {uncompared} |");
    println!("| The engine's rows over SQLite's steps, geometric mean | {mean:.2} |");
    println!("| Statements where that is below 0.01 | {} |", count(|ratio| ratio < 0.01));
    println!("| above 1 | {} |", count(|ratio| ratio > 1.0));
    println!("| above {CLIFF} | {cliffs} |");
    if cliffs == 0 { Ok(()) } else { Err(format!("{cliffs} plans are far worse").into()) }
}

fn compare(trials: &Trials, seed: u64, tally: &mut Tally) -> Result<()> {
    let mut draw = Draw::new(seed);
    let (tables, definitions) = tables::generate(&mut draw, trials.row_count);
    let mut sqlite = rusqlite::Connection::open_in_memory()?;
    let engine = engine::Database::open_in_memory()?.connect()?;
    for sql in
        ["PRAGMA foreign_keys = ON"].into_iter().chain(definitions.iter().map(String::as_str))
    {
        sqlite.execute_batch(sql)?;
        engine.execute_batch(sql)?;
    }
    let sums =
        tables.iter().map(|table| format!("SELECT count(*), sum(id * rank) FROM {}", table.name));
    let content = Vec::from_iter(sums).join(" UNION ALL ");
    let limit = MOST_WORK_PER_ROW * trials.row_count;
    sqlite.progress_handler(limit.try_into()?, Some(|| true))?;
    let mut is_described = false;
    for _ in 0..STATEMENTS_PER_SEED {
        let Statement { sql, writes } = statements::generate(&mut draw, &tables);
        let both = |sql: &str| -> Result<Option<(u64, u64)>> {
            let Run { rows: expected @ Some(_), work: steps } = on_sqlite(&sqlite, sql)? else {
                return Ok(None);
            };
            match on_engine(&engine, sql, limit)? {
                Run { rows, work } if rows == expected => Ok(Some((work, steps))),
                Run { rows: None, .. } => Ok(Some((u64::MAX - SLACK, steps))),
                _ => Err("the results differ".into()),
            }
        };
        sqlite.execute_batch("BEGIN")?;
        engine.execute_batch("BEGIN")?;
        let work = both(&sql).map_err(|error| format!("{sql}: {error}"))?;
        if writes && work.is_some() {
            both(&content).map_err(|error| format!("after {sql}: {error}"))?;
        }
        // A write that is stopped ends its transaction.
        if !sqlite.is_autocommit() {
            sqlite.execute_batch("ROLLBACK")?;
        }
        if !engine.is_autocommit() {
            engine.execute_batch("ROLLBACK")?;
        }
        let Some((rows, steps)) = work else {
            tally.uncompared += 1;
            continue;
        };
        let ratio = (rows + SLACK) as f64 / (steps + SLACK) as f64;
        tally.ratios.push(ratio);
        if ratio > 1.0 {
            if !std::mem::replace(&mut is_described, true) {
                eprintln!("-- seed {seed}\n{};", definitions.join("; "));
            }
            eprintln!("{sql}; -- {rows} rows, {steps} steps");
        }
    }
    Ok(())
}

fn on_sqlite(connection: &rusqlite::Connection, sql: &str) -> Result<Run> {
    let mut statement = connection.prepare(sql)?;
    let width = statement.column_count();
    let digest = |row: &rusqlite::Row<'_>| {
        let mut digest = Digest::default();
        (0..width).for_each(|column| digest.add(from_sqlite(row.get_ref_unwrap(column))));
        Ok(digest)
    };
    let rows = statement.query_map([], digest)?.collect::<rusqlite::Result<Vec<_>>>();
    let is_stopped = |error: &rusqlite::Error| {
        error.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted)
    };
    let rows = if rows.as_ref().is_err_and(is_stopped) { None } else { Some(sorted(rows?)) };
    Ok(Run { rows, work: statement.get_status(StatementStatus::VmStep).try_into()? })
}

fn on_engine(connection: &engine::Connection, sql: &str, limit: u64) -> Result<Run> {
    let mut statement = connection.prepare(sql)?;
    connection.set_work_limit(Some(limit));
    let digest = |row: &engine::Row<'_>| {
        let mut digest = Digest::default();
        row.values().iter().for_each(|value| digest.add(value.as_ref()));
        Ok(digest)
    };
    let rows = statement.query_map([], digest)?.collect::<engine::Result<Vec<_>>>();
    let work = limit - connection.work_left();
    connection.set_work_limit(None);
    let is_stopped = |error: &engine::Error| error.code() == ErrorCode::Interrupt;
    let rows = if rows.as_ref().is_err_and(is_stopped) { None } else { Some(sorted(rows?)) };
    Ok(Run { rows, work })
}

fn sorted(mut rows: Vec<Digest>) -> Vec<Digest> {
    rows.sort_unstable();
    rows
}
