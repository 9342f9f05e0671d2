//! How each of SQLite's known bugs shows in a history.

use std::collections::BTreeSet;

use super::context::Context;
use crate::allowance::Allowance;
use crate::case::{JournalMode, Synchronous};
use crate::check::schedule::Line;
use crate::check::violation::{Shown, Violation};
use crate::content::objects;
use crate::diagnosis::{Constraint, Diagnosis, blames_vacuum_flag};
use crate::history::{Inspection, Occasion, Operation, Outcome, Record, Sql};
use crate::promise::Check;
use crate::sql::{Kind, Token, TokenKind, adds_quoted_column, is_about, switch, tokens};
use crate::value::{ErrorClass, SqlError, Value};
use crate::world::Moment;

type Marks = fn(&Context) -> bool;

/// The bugs after which no replay can follow the target.
pub(super) const BUGS: [(Allowance, Marks); 22] = [
    (Allowance::TornHeader, torn_header),
    (Allowance::ShrinkingCommit, shrinking_commit),
    (Allowance::ReusedJournal, reused_journal),
    (Allowance::TornJournal, torn_journal),
    (Allowance::PaddedCommit, padded_commit),
    (Allowance::HalfPlayedJournal, half_played_journal),
    (Allowance::UnreadStatistics, unread_statistics),
    (Allowance::StaleDeferral, stale_deferral),
    (Allowance::UnopenedJournal, unopened_journal),
    (Allowance::OvertakenAlter, overtaken_alter),
    (Allowance::Utf16Blob, utf16_blob),
    (Allowance::JsonSubtype, json_subtype),
    (Allowance::KeyCheck, key_check),
    (Allowance::ReplacedParent, replaced_parent),
    (Allowance::QuotedText, quoted_text),
    (Allowance::LeastReal, least_real),
    (Allowance::SharedExpression, shared_expression),
    (Allowance::CountedView, counted_view),
    (Allowance::ShadowedTable, shadowed_table),
    (Allowance::KeptRows, kept_rows),
    (Allowance::SpilledSavepoint, spilled_savepoint),
    (Allowance::WalResetRace, wal_reset_race),
];

/// A torn write has left an empty database, whose header then makes trouble.
fn torn_header(context: &Context) -> bool {
    let blames_header = match &context.violation.actual {
        Shown::Error(error) => {
            matches!(Diagnosis::of(error), Diagnosis::NoDatabase | Diagnosis::UnwritableFormat)
        }
        Shown::Ordered(report) | Shown::Sorted(report) => blames_vacuum_flag(report),
        _ => false,
    };
    let left_nothing = |inspection: &Inspection| {
        let content = inspection.by_target.as_ref().and_then(|audit| audit.content.as_ref().ok());
        inspection.occasion == Occasion::PowerLoss
            && content.is_some_and(|it| it.schema.is_empty())
            && context.lines_since(inspection.at).next().is_some()
    };
    blames_header && context.was_torn() && context.inspections().any(left_nothing)
}

/// The power failed after such a commit, and before the next had made the journal's removal durable.
fn shrinking_commit(context: &Context) -> bool {
    let lines = context.all_since(context.last(|it| it.occasion == Occasion::PowerLoss));
    let last_commit = lines.rev().find(|line| line.record.marks.removed_journal);
    let is_exposed =
        |line: &Line| line.session.synchronous < Synchronous::Extra || line.record.faulted;
    context.follows_power_loss()
        && last_commit.is_some_and(|it| {
            it.target.shares_sqlite_bugs && it.record.marks.shrank_after_commit && is_exposed(it)
        })
}

/// A process died in a commit that keeps its journal's file, and the power failed while SQLite wrote the next journal.
fn reused_journal(context: &Context) -> bool {
    let lines = context.all_since(context.last(|it| it.occasion == Occasion::PowerLoss));
    let mut writers = lines.rev().filter(|line| line.record.logged_at.is_some());
    let is_cut_off = |line: &Line| matches!(line.record.outcome, Outcome::Interrupted);
    let Some(last) = writers.next() else { return false };
    let keeps_file = |line: &Line| match line.session.journal_mode {
        JournalMode::Truncate | JournalMode::Persist => true,
        // The engine empties its journal before it removes it.
        mode => mode == JournalMode::Delete && !line.target.shares_sqlite_bugs,
    };
    context.follows_power_loss()
        && last.target.shares_sqlite_bugs
        && (is_cut_off(last) || last.record.after.in_transaction)
        && writers
            .find(|line| is_cut_off(line) || !line.record.after.in_transaction)
            .is_some_and(|line| is_cut_off(line) && keeps_file(line))
}

/// Recovery can't make the file as large as a journal says, which SQLite kept and a write tore.
fn torn_journal(context: &Context) -> bool {
    let mut lines = context.all_since(context.last(|it| it.occasion == Occasion::PowerLoss));
    let is_too_large = |it: &SqlError| matches!(it.class, ErrorClass::Io | ErrorClass::Full);
    context.follows_power_loss()
        && context.was_torn()
        && context.violation.actual.error().is_some_and(is_too_large)
        && lines.rfind(|line| line.record.logged_at.is_some()).is_some_and(|line| {
            line.target.shares_sqlite_bugs && line.session.journal_mode == JournalMode::Persist
        })
}

/// Whole sectors of a WAL were torn by a write that followed a power loss.
fn padded_commit(context: &Context) -> bool {
    let lost_at = context.last(|it| it.occasion == Occasion::PowerLoss);
    !context.schedule.history.settings.powersafe_overwrite
        && context.is_wal()
        && context.was_torn()
        && context.follows_power_loss()
        && lost_at > Moment(0)
        && context.lines_since(lost_at).any(|line| line.record.logged_at.is_some())
}

/// A ROLLBACK TO met EIO in a rollback journal, and its transaction went on.
fn half_played_journal(context: &Context) -> bool {
    let stops_halfway = |record: &Record| {
        record.marks.read_corrupt
            && record.error().is_some()
            && record.after.in_transaction
            && record.executed().is_some_and(|sql| sql.kind == Kind::Rollback)
    };
    context.schedule.laxest_before(context.violation.at).0 != JournalMode::Wal
        && context.recent().any(stops_halfway)
}

/// A statement passed over a failed read, in a database that has statistics.
fn unread_statistics(context: &Context) -> bool {
    let history = context.schedule.history;
    let had_statistics = history
        .start()
        .is_some_and(|it| objects(&it.content.schema).any(|it| it.name == "sqlite_stat1"));
    let analyzes = |record: &&Record| {
        record.executed().is_some_and(|it| it.begins_with("ANALYZE"))
            || record.pragma().is_some_and(|it| it.name == "optimize")
    };
    let analyzed_at = if had_statistics {
        Some(Moment(0))
    } else {
        history.records.iter().find(analyzes).map(|it| it.start)
    };
    let passes_over = |record: &Record| {
        // A read may have to write a page out first. But a commit passes over a failed checkpoint anyway.
        let may_spill = record.executed().is_some_and(|sql| match sql.kind {
            Kind::Define => true,
            Kind::Commit => false,
            _ => record.before.in_transaction,
        });
        (record.marks.read_failed || record.faulted && may_spill)
            && !matches!(record.error_class(), Some(ErrorClass::Io | ErrorClass::Full))
            && analyzed_at.is_some_and(|at| at < record.end)
    };
    context.is_about_answers() && context.recent().any(passes_over)
}

/// A write broke a key outside the transaction in which it was compiled under `defer_foreign_keys`.
fn stale_deferral(context: &Context) -> bool {
    let (mut deferring, mut compiled) = (BTreeSet::new(), BTreeSet::new());
    for record in context.recent().filter(|_| context.is_about_answers()) {
        if let Operation::Prepare(sql) | Operation::Execute(sql) = &record.operation {
            if deferring.contains(&record.conn) {
                compiled.insert((record.conn, &sql.text));
            } else if record.error_class() == Some(ErrorClass::Constraint)
                && compiled.contains(&(record.conn, &sql.text))
            {
                return true;
            }
        }
        let deferral =
            record.pragma().filter(|it| it.name == "defer_foreign_keys").and_then(|it| it.value);
        if !record.after.in_transaction {
            deferring.remove(&record.conn);
        } else if deferral.is_some_and(|value| switch(&value) == Some(true)) {
            deferring.insert(record.conn);
        }
    }
    false
}

/// A write failed to open a file in a transaction that had a savepoint, and the transaction went on.
fn unopened_journal(context: &Context) -> bool {
    let mut with_savepoint = BTreeSet::new();
    let keeps_rows = |record: &Record| {
        let Some(sql) = record.executed() else { return false };
        if !record.after.in_transaction {
            with_savepoint.remove(&record.conn);
        } else if sql.begins_with("SAVEPOINT") {
            with_savepoint.insert(record.conn);
        }
        with_savepoint.contains(&record.conn)
            && sql.kind == Kind::Write
            && record.faulted
            && record.error().map(Diagnosis::of) == Some(Diagnosis::UnopenedFile)
    };
    context.is_about_answers() && context.recent().any(keeps_rows)
}

/// An ALTER TABLE failed inside a transaction, and another connection then changed the schema.
fn overtaken_alter(context: &Context) -> bool {
    let is_undone = |record: &&Record| {
        matches!(record.outcome, Outcome::Failed(_))
            && record.after.in_transaction
            && record.executed().is_some_and(|sql| sql.begins_with("ALTER"))
    };
    let is_overtaken = |alter: &Record| {
        let later =
            context.recent_of_all().filter(|it| it.end > alter.end && it.conn != alter.conn);
        later.filter_map(|it| it.rows().and(it.executed())).any(|sql| sql.kind == Kind::Define)
    };
    context.recent().filter(is_undone).any(is_overtaken)
}

/// The target disagrees with itself, in a UTF-16 database whose statements have had blobs.
fn utf16_blob(context: &Context) -> bool {
    let has_blob = |sql: &Sql| {
        let is_blob = |word: Token| {
            word.kind == TokenKind::Blob
                || word.is("BLOB")
                || word.text.contains("blob")
                || word.text.starts_with("jsonb")
        };
        tokens(&sql.text).any(is_blob) || sql.params.iter().any(|it| matches!(it, Value::Blob(_)))
    };
    let is_utf16 = |pragma: &String| pragma.starts_with("encoding=") && pragma.contains("16");
    matches!(context.violation.check, Check::Integrity | Check::Index | Check::Equivalence)
        && context.schedule.history.settings.pragmas.iter().any(is_utf16)
        && context.lines_since(Moment(0)).filter_map(|line| line.record.sql()).any(has_blob)
}

/// The target finds an index or a row unsound, and a table or an index has a function that asks
/// whether its arguments are JSON.
fn json_subtype(context: &Context) -> bool {
    const ASKING: [&str; 7] =
        ["array", "array_insert", "insert", "object", "quote", "replace", "set"];
    let asks = |word: Token| {
        let name = word.unquoted().to_ascii_lowercase();
        let rest = name.strip_prefix("json_").or(name.strip_prefix("jsonb_"));
        rest.is_some_and(|it| ASKING.contains(&it))
    };
    let is_stored = |sql: &&&str| is_about(sql, "TABLE") || is_about(sql, "INDEX");
    matches!(context.violation.check, Check::Integrity | Check::Index)
        && context.schedule.definitions.iter().filter(is_stored).any(|sql| tokens(sql).any(asks))
}

/// A write under foreign keys reports damage that no audit finds, and a parent table has a partial index.
fn key_check(context: &Context) -> bool {
    let definitions = &context.schedule.definitions;
    let after = |sql: &str, keyword: &str| {
        let words = Vec::from_iter(tokens(sql));
        let named = words.windows(2).filter(|it| it[0].is(keyword));
        Vec::from_iter(named.map(|it| it[1].unquoted().to_ascii_lowercase()))
    };
    let parents = Vec::from_iter(definitions.iter().flat_map(|sql| after(sql, "REFERENCES")));
    let is_exposed = |sql: &&str| {
        !after(sql, "INDEX").is_empty()
            && !after(sql, "WHERE").is_empty()
            && after(sql, "ON").iter().any(|table| parents.contains(table))
    };
    context.write_that_feigns_damage().is_some() && definitions.iter().any(is_exposed)
}

/// The same of an UPDATE that may replace rows, and a foreign key sets its columns when a parent goes.
fn replaced_parent(context: &Context) -> bool {
    let has = |sql: &str, phrase: &[&str]| {
        let words = Vec::from_iter(tokens(sql));
        words.windows(phrase.len()).any(|it| it.iter().zip(phrase).all(|(word, it)| word.is(it)))
    };
    let Some(write) = context.write_that_feigns_damage() else { return false };
    let definitions = || context.schedule.definitions.iter();
    let any_has = |phrase| has(&write.text, phrase) || definitions().any(|sql| has(sql, phrase));
    any_has(&["ON", "DELETE", "SET"])
        && (any_has(&["UPDATE", "OR", "REPLACE"]) || any_has(&["CONFLICT", "REPLACE"]))
}

/// An index is unsound, and one had a word in double quotes before a column of that name was added.
fn quoted_text(context: &Context) -> bool {
    let done = context.all_since(Moment(0)).filter(|it| it.record.rows().is_some());
    let done = done.filter_map(|it| Some((it.target, it.record.executed()?)));
    let mut earlier = Vec::new();
    matches!(context.violation.check, Check::Integrity | Check::Index | Check::Equivalence)
        && done.filter(|(_, sql)| sql.kind == Kind::Define).any(|(target, sql)| {
            earlier.push(&*sql.text);
            target.shares_sqlite_bugs && adds_quoted_column(&sql.text, &earlier)
        })
}

/// The target disagrees with itself. An index has the real -2⁶³ where its table hasn't, or a write has
/// had text that reads as that real and the schema computes something.
fn least_real(context: &Context) -> bool {
    const LEAST: f64 = i64::MIN as f64;
    let count = |shown: &Shown| match shown {
        Shown::Sorted(rows) => {
            rows.iter().flatten().filter(|it| **it == Value::Real(LEAST)).count()
        }
        _ => 0,
    };
    let is_it = |text: &str| text.parse::<i64>().is_err() && text.trim().parse() == Ok(LEAST);
    let has_it = |sql: &Sql| {
        tokens(&sql.text).any(|it| is_it(&it.unquoted()))
            || sql.params.iter().filter_map(Value::as_str).any(is_it)
    };
    let computes = |sql: &&str| tokens(sql).any(|it| it.is("AS") || it.is("WHERE") || it.depth > 1);
    let mut statements = context.lines_since(Moment(0)).filter_map(|line| line.record.sql());
    let Violation { check, expected, actual, .. } = context.violation;
    *check == Check::Index && count(actual) > count(expected)
        || matches!(check, Check::Integrity | Check::Index | Check::Equivalence)
            && statements.any(|sql| sql.kind != Kind::Query && has_it(sql))
            && context.schedule.definitions.iter().any(computes)
}

/// The target disagrees with itself, and a generated ANY column has the expression of another column.
fn shared_expression(context: &Context) -> bool {
    let (mut all, mut of_any) = (Vec::new(), Vec::new());
    for words in context.schedule.definitions.iter().map(|sql| Vec::from_iter(tokens(sql))) {
        for at in (1..words.len()).filter(|&at| words[at - 1].is("AS") && words[at].is("(")) {
            let inside = words[at + 1..].iter().take_while(|it| it.depth > words[at].depth);
            let expression = Vec::from_iter(inside.map(|it| it.unquoted().to_ascii_lowercase()));
            let is_of_column = |it: &&Token| it.depth > words[at].depth || !it.is(",");
            if words[..at].iter().rev().take_while(is_of_column).any(|it| it.is("ANY")) {
                of_any.push(expression.clone());
            }
            all.push(expression);
        }
    }
    matches!(context.violation.check, Check::Index | Check::Equivalence)
        && of_any.iter().any(|own| all.iter().filter(|it| *it == own).count() > 1)
}

/// A query has counted the rows of a view that another connection had dropped.
fn counted_view(context: &Context) -> bool {
    let Violation { sql: Some(query), conn, actual, .. } = context.violation else { return false };
    let drops_it = |line: &Line| {
        let words = Vec::from_iter(line.record.executed().iter().flat_map(|it| tokens(&it.text)));
        let is_read = |name: &Token| tokens(query).any(|it| it.unquoted() == name.unquoted());
        Some(line.record.conn) != *conn
            && matches!(&words[..], [drop, view, ..] if drop.is("DROP") && view.is("VIEW"))
            && words.iter().rfind(|it| !it.is(";")).is_some_and(is_read)
    };
    context.is_about_answers()
        && actual.error().is_none()
        && tokens(query).take(2).any(|it| it.is("count"))
        && context.all_since(Moment(0)).any(drops_it)
}

/// The statement was prepared after an attached database had got a table that it names, and the
/// main one has got a table of that name since.
fn shadowed_table(context: &Context) -> bool {
    let Some(text) = context.violation.sql.as_deref() else { return false };
    let records = Vec::from_iter(context.lines_since(Moment(0)).map(|line| line.record));
    let prepares =
        |it: &&Record| matches!(&it.operation, Operation::Prepare(sql) if *sql.text == *text);
    let Some(at) = records.iter().rposition(prepares) else { return false };
    let defines = |records: &[&Record], name: &Token, is_attached: bool| {
        let done = records.iter().filter(|it| it.rows().is_some()).filter_map(|it| it.executed());
        done.filter(|sql| sql.kind == Kind::Define).any(|sql| {
            let head =
                Vec::from_iter(tokens(&sql.text).take_while(|it| !it.is_any(&["(", "AS", "ON"])));
            let [.., database, dot, last] = &head[..] else { return false };
            let is_elsewhere = dot.is(".") && !database.is_any(&["main", "temp"]);
            last.unquoted().eq_ignore_ascii_case(&name.unquoted()) && is_elsewhere == is_attached
        })
    };
    context.is_about_answers()
        && tokens(text).any(|name| {
            defines(&records[..at], &name, true) && defines(&records[at..], &name, false)
        })
}

/// A write failed inside a transaction, in one of the ways for which SQLite had no statement journal.
fn kept_rows(context: &Context) -> bool {
    let keeps_rows = |record: &Record| {
        let Outcome::Failed(error) = &record.outcome else { return false };
        let ways = [Diagnosis::Violation(Constraint::StrictType), Diagnosis::TriggerDepth];
        record.after.in_transaction
            && record.executed().is_some_and(|sql| sql.kind == Kind::Write)
            && (error.class == ErrorClass::Mismatch || ways.contains(&Diagnosis::of(error)))
    };
    context.is_about_answers() && context.recent().any(keeps_rows)
}

/// Recovery misses a transaction that went back to a savepoint after it had written to the WAL.
fn spilled_savepoint(context: &Context) -> bool {
    let mut spilled = BTreeSet::new();
    let undoes_spill = |record: &Record| {
        if !record.after.in_transaction {
            spilled.remove(&record.conn);
        } else if record.logged_at.is_some() {
            spilled.insert(record.conn);
        }
        spilled.contains(&record.conn)
            && record.executed().is_some_and(|sql| sql.kind == Kind::Rollback)
    };
    context.is_wal()
        && context.violation.check == Check::Durability
        && context.recent().any(undoes_spill)
}

/// One connection started the WAL over while another was in an operation that can checkpoint.
fn wal_reset_race(context: &Context) -> bool {
    let may_checkpoint = |record: &&Record| {
        record.logged_at.is_some() || record.pragma().is_some_and(|it| it.name == "wal_checkpoint")
    };
    let overlaps_restart = |checkpoint: &Record| {
        let mut restarts = context
            .recent_of_all()
            .filter(|it| it.marks.restarted_wal && it.conn != checkpoint.conn);
        restarts.any(|it| it.start < checkpoint.end && checkpoint.start < it.end)
    };
    context.is_wal() && context.recent().filter(may_checkpoint).any(overlaps_restart)
}
