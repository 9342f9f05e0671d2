//! Decides what each connection does next, and keeps the guess at transactions and locks up to date.
//!
//! Drawn one by one, the steps that a bug needs would seldom meet. So it also writes:
//!
//! - Bound parameters, statements run again with other values, and another step after a busy error.
//!   Programs use the API so.
//! - Transactions with a theme: a migration, writes that spill, or a long read.
//! - Savepoints with a few writes, undone at once and followed by a commit. The log and the cache
//!   must forget just those writes.
//! - Writes that fail halfway, inside a transaction. Outside one, a plain rollback undoes them.
//! - A schema change right after one was rolled back. It reuses the names and the schema version of
//!   the undone one.
//! - A table with one row to a page. The few pages of a small table are soon written again, which
//!   covers up a lost write.
//! - Readers that read little at first, and everything before they end. They must go to the files
//!   after those have moved on.
//! - Crashes soon after faults and long transactions, and as the last step. The next checkpoint
//!   would cover up a bad log.
//! - A crash right after a failed sync, and after any commit or shipment that has left something
//!   unsynced against its promise. The next sync would make a false promise true.
//! - In a few runs, a table of thousands of pages. Logs, free lists and sorts have a second level
//!   of bookkeeping.
//! - Kills of one process at any call, locks and barriers included, and more of them in the step
//!   after one. Survivors see what it leaves of shared memory, and the next step may be their
//!   recovery.
//! - In some runs, a start by real SQLite. An engine that reads only its own files agrees with
//!   itself. SQLite lays pages out in other ways, and leaves logs and hot journals.

use std::fmt::Display;

use super::choices::Choices;
use super::grammar::Grammar;
use super::guess::{Guess, Theme, Traffic};
use super::odds::StepKind;
use super::profile::Profile;
use super::schema::{Column, Home, Schema};
use super::spelling::respell;
use super::{capture, counters, faults, handover, timing};
use crate::case::{
    Action, Call, ConnectionId, FaultKind, JournalMode, Settings, Step, Synchronous,
};
use crate::feature::{Area, Feature};
use crate::value::Value;

/// Makes one statement.
type Rule = fn(&mut Grammar) -> String;

pub(super) fn write_steps(choices: &mut Choices, profile: &Profile) -> Vec<Step> {
    let mut generator = Generator {
        complete_log: capture::complete_log(choices, profile),
        choices,
        profile,
        steps: Vec::new(),
        conn: 0,
        connections: vec![Guess::default(); profile.connections],
        committed: Schema::default(),
        undone_at: None,
        logs: Vec::new(),
        is_cold: true,
        needs_healing: false,
        has_relaxed: false,
    };
    if profile.is_solo {
        generator.set_up_solo();
        generator.steps.iter_mut().for_each(|step| step.faults.clear());
    } else {
        generator.set_up();
    }
    // SQLite has no change log, and a fuzzer's input may have ended before the first table.
    let suits_sqlite = generator.complete_log.is_none() && !generator.committed.tables.is_empty();
    if suits_sqlite && handover::draw(generator.choices, profile) {
        generator.hand_over();
    }
    if profile.auto_vacuums {
        generator.start_auto_vacuum();
    }
    if profile.replicates {
        generator.start_replication();
    }
    while generator.steps.len() < profile.step_count
        && !generator.committed.tables.is_empty()
        && generator.choices.begin_turn()
    {
        generator.next();
    }
    generator.steps.truncate(profile.step_count);
    if profile.is_solo {
        return generator.steps;
    }
    // The checkpoint of a clean close would cover up whatever is wrong with the log.
    if profile.allows(Feature::Crash) && generator.choices.percent(20) && generator.steps.len() > 1
    {
        generator.steps.pop();
        generator.steps.push(Step::new(0, faults::crash_event(generator.choices, profile)));
    } else if profile.allows(Feature::OddFiles) && generator.choices.percent(12) {
        generator.steps.pop();
        let seed = generator.choices.small_seed();
        generator.steps.push(Step::new(0, Action::OddFiles { seed }));
    }
    generator.steps
}

pub(super) fn values(params: &[(Value, Column)]) -> Vec<Value> {
    params.iter().map(|(value, _)| value.clone()).collect()
}

pub(super) struct Generator<'a> {
    pub choices: &'a mut Choices,
    pub profile: &'a Profile,
    pub steps: Vec<Step>,
    /// The connection whose turn it is.
    pub conn: usize,
    pub connections: Vec<Guess>,
    pub committed: Schema,
    /// How many steps there were when a migration was last taken back.
    pub undone_at: Option<usize>,
    /// The change logs that have been asked for.
    pub logs: Vec<&'static str>,
    /// The log that is to hold every change of the run, if there is one.
    pub complete_log: Option<&'static str>,
    /// The database isn't open.
    pub is_cold: bool,
    pub needs_healing: bool,
    /// A connection may have lowered `synchronous`.
    has_relaxed: bool,
}

impl Generator<'_> {
    pub(super) fn me(&mut self) -> &mut Guess {
        &mut self.connections[self.conn]
    }

    /// The schema that the connection is thought to see.
    pub(super) fn schema(&self) -> &Schema {
        self.connections[self.conn].schema.as_ref().unwrap_or(&self.committed)
    }

    /// Makes the first tables, and the objects around them that the run's features call for.
    fn set_up(&mut self) {
        let extras: [(Feature, Rule); 4] = [
            (Feature::Index, |it| it.create_index()),
            (Feature::ExoticIndex, |it| it.create_index()),
            (Feature::View, |it| it.create_view()),
            (Feature::Trigger, |it| it.create_trigger()),
        ];
        let mut writers: Vec<Rule> =
            vec![|it| it.create_table(); self.choices.weighted(&[(3, 1), (4, 2), (2, 3)])];
        for (feature, writer) in extras {
            writers.extend(std::iter::repeat_n(
                writer,
                self.choices.below(self.profile.share(feature, 2).min(3) + 1),
            ));
        }
        for writer in writers {
            if !self.choices.begin_turn() {
                return;
            }
            let (sql, _) = self.compose(true, writer);
            // Only the creation of the file gets faults: a run without its tables would test little.
            if self.is_cold {
                self.emit(Action::Sql { sql: sql.clone(), params: Vec::new() }, Traffic::Commits);
                self.steps.iter_mut().for_each(|step| step.timing = None);
                if !self.steps.iter().any(faults::has_fault) {
                    continue;
                }
                self.heal();
                self.is_cold = false;
            }
            self.keep_capturing();
            self.steps.push(Step::sql(0, sql));
        }
        self.set_up_counters();
        // Without rows, a short run's updates, deletes and references would all meet nothing.
        if self.profile.counter_percent == 0 && self.choices.percent(85) {
            for table in self.committed.tables.clone() {
                self.change(false, |it| it.fill(&table));
            }
        }
    }

    fn set_up_counters(&mut self) {
        if self.profile.counter_percent > 0 {
            self.keep_capturing();
            let statements = counters::set_up(self.profile.settings.page_size);
            self.steps.extend(statements.map(|sql| Step::sql(self.conn as ConnectionId, sql)));
        }
    }

    fn next(&mut self) {
        // The writer gets more turns, as everyone else who wants to write is waiting for it.
        let writer = self.connections.iter().position(|guess| guess.is_writer);
        self.conn = writer
            .filter(|_| self.choices.percent(35))
            .unwrap_or_else(|| self.choices.below(self.connections.len()));
        // A pause is wasted unless another connection runs in it.
        if timing::paused(&self.steps) == Some(self.conn as ConnectionId) {
            let count = self.connections.len();
            self.conn = (self.conn + self.choices.between(1, count - 1)) % count;
        }
        match self.next_kind(writer.is_some_and(|writer| writer != self.conn)) {
            StepKind::Query if self.choices.percent(self.profile.counter_percent) => {
                self.read(|it| it.read_counters());
            }
            StepKind::Query if self.choices.percent(self.profile.share(Feature::Explain, 1)) => {
                let is_whole = self.profile.allows(Feature::Tuning) && self.choices.percent(30);
                let plan = if is_whole { "" } else { " QUERY PLAN" };
                self.read(|it| format!("EXPLAIN{plan} {}", it.query()));
            }
            StepKind::Query => {
                let is_checked = self.cross_checks(5);
                self.read(|it| if is_checked { it.portable().settled_query() } else { it.query() });
                self.mark_cross_check(is_checked);
            }
            StepKind::Rounds => self.query_in_rounds(),
            StepKind::Introspect => self.read(|it| it.introspection()),
            StepKind::Missing => self.read(|it| it.on_missing_object()),
            StepKind::Mistake => self.read(|it| it.mistake()),
            StepKind::Slip => self.try_slip(),
            StepKind::Edge => self.try_edge(),
            StepKind::Write => self.write(),
            StepKind::Analyze => self.gather_statistics(),
            StepKind::Attach => self.attach(),
            StepKind::Vacuum => self.vacuum(),
            StepKind::Copy => self.copy_table(),
            StepKind::Ballast => self.shift_ballast(),
            StepKind::Define => {
                self.change(true, |it| it.define());
                self.look_at_change();
            }
            StepKind::Begin => self.begin(writer.is_none()),
            StepKind::BeginReading => self.begin_reading(),
            StepKind::Commit => {
                self.commit();
                self.look_at_change();
            }
            StepKind::Rollback => self.roll_back(),
            StepKind::Savepoint => self.savepoint(writer.is_none_or(|writer| writer == self.conn)),
            StepKind::Prepared => self.use_slot(),
            StepKind::Checkpoint => {
                // Only a passive checkpoint lets a writer run beside it.
                let modes = [(4, "PASSIVE"), (1, "FULL"), (1, "RESTART"), (1, "TRUNCATE")];
                let mode = self.choices.weighted(&modes);
                self.say(format!("PRAGMA wal_checkpoint({mode})"), Traffic::Checkpoints);
            }
            StepKind::Setting if self.profile.is_solo => self.solo_setting(),
            StepKind::Setting => self.setting(),
            StepKind::Capture => match self.profile.capabilities.dialect.commit_log {
                Some(log) => self.use_commit_log(log),
                None => self.toggle_capture(),
            },
            StepKind::Replication => self.tend_replication(),
            StepKind::Hazard => self.try_hazard(),
            StepKind::UseLog => self.use_log(),
            StepKind::Reconnect if self.choices.percent(50) => {
                self.emit(Action::Reopen, Traffic::Checkpoints);
                self.restart();
            }
            StepKind::Reconnect => {
                self.emit(Action::Close, Traffic::Checkpoints);
                *self.me() = Guess::default();
                self.forget_own_databases();
            }
            StepKind::Crash
                if self.profile.settings.processes.are_several() && self.choices.percent(50) =>
            {
                self.kill_own_process();
            }
            StepKind::Crash => self.crash(),
            StepKind::Heal => self.heal(),
        }
    }

    fn write(&mut self) {
        let is_heavy = self.me().theme == Theme::Heavy && self.choices.percent(60);
        let is_doomed = self.me().in_transaction() && self.choices.percent(12);
        let writer: Rule = match (self.choices.percent(self.profile.counter_percent), is_heavy) {
            (true, true) => |it| it.count_up(usize::MAX),
            (true, false) => |it| it.count_up(3),
            (false, true) => |it| it.heavy_write().to_string(),
            (false, false) if is_doomed => |it| it.doomed_write().to_string(),
            (false, false) => |it| it.write().to_string(),
        };
        let is_checked = self.cross_checks(12);
        self.change(false, |it| writer(if is_checked { it.portable() } else { it }));
        self.mark_cross_check(is_checked);
        self.look_at_change();
    }

    /// Writes a statement against the schema that the connection is thought to see.
    pub(super) fn compose<T: Display>(
        &mut self,
        is_stored: bool,
        writer: impl FnOnce(&mut Grammar) -> T,
    ) -> (String, Vec<(Value, Column)>) {
        let me = &mut self.connections[self.conn];
        let schema = if me.in_transaction() {
            me.schema.get_or_insert_with(|| self.committed.clone())
        } else {
            &mut self.committed
        };
        let percent = if self.profile.is_solo { 10 } else { 25 };
        let binds =
            !is_stored && self.choices.percent(self.profile.share(Feature::Parameter, percent));
        let mut grammar = Grammar::new(self.choices, self.profile, schema);
        grammar.params = binds.then(Vec::new);
        let (sql, params) = (writer(&mut grammar).to_string(), grammar.params.unwrap_or_default());
        let percent = if self.profile.dwells_on(Area::Schema) && is_stored { 65 } else { 2 };
        let is_respelled = self.profile.is_solo
            && !sql.starts_with("PRAGMA")
            && self.choices.percent(self.profile.share(Feature::Spelling, percent));
        (if is_respelled { respell(self.choices, &sql) } else { sql }, params)
    }

    pub(super) fn emit(&mut self, action: Action, traffic: Traffic) {
        self.keep_capturing();
        let promises_disk = traffic == Traffic::Commits && self.promises_disk(&action);
        let traffic = if std::mem::take(&mut self.is_cold) { Traffic::Recovers } else { traffic };
        let mut faults = faults::faults(self.choices, self.profile, traffic);
        let interrupts = timing::paused(&self.steps).is_some();
        let timing = timing::timing(self.choices, self.profile, traffic, interrupts)
            .filter(|_| action.has_connection());
        self.needs_healing |=
            faults.iter().any(|fault| fault.until_healed || fault.kind == FaultKind::DiskFull);
        let crash = faults.iter().map(|fault| fault.kind).find(|kind| kind.is_crash());
        let hits_sync = faults.iter().any(|fault| fault.kind.can_hit(Call::Sync));
        if promises_disk {
            faults.extend(faults::loss_if_unsynced(self.choices, self.profile));
        }
        let is_shared = self.profile.settings.processes.are_several() && action.has_connection();
        let may_retry = self.profile.connections > 1 && matches!(action, Action::Sql { .. });
        let retries = may_retry && self.choices.percent(self.profile.share(Feature::Retry, 15));
        let retries = if retries { self.choices.magnitude(8) as u8 } else { 0 };
        self.steps.push(Step {
            faults,
            timing,
            retries,
            ..Step::new(self.conn as ConnectionId, action)
        });
        // Whether a crash in mid-step will fire is unknown. One right after it makes the guess right
        // again, where a transaction that lived on would keep the lock from everyone else.
        match crash {
            Some(FaultKind::ProcessKill) if is_shared => self.after_possible_kill(),
            Some(_) if self.connections.iter().any(Guess::in_transaction) => self.crash(),
            Some(_) => self.restart(),
            None if hits_sync => self.crash_perhaps(),
            None => {}
        }
    }

    /// Whether the success of this commit or shipment says that it will outlast power loss.
    fn promises_disk(&self, action: &Action) -> bool {
        let Settings { journal_mode, synchronous, .. } = self.profile.settings;
        let is_durable = journal_mode.promises_durability(synchronous) && !self.has_relaxed;
        is_durable || *action == Action::Replicate
    }

    /// Follows a failed sync, before the next one makes up for it.
    fn crash_perhaps(&mut self) {
        let may_crash = self.profile.allows(Feature::Crash) && !self.profile.is_solo;
        if may_crash && self.choices.percent(50) {
            self.crash();
        }
    }

    pub(super) fn say(&mut self, sql: impl Into<String>, traffic: Traffic) {
        self.emit(Action::Sql { sql: sql.into(), params: Vec::new() }, traffic);
    }

    pub(super) fn read<T: Display>(&mut self, writer: impl FnOnce(&mut Grammar) -> T) {
        let (sql, params) = self.compose(false, writer);
        self.emit(Action::Sql { sql, params: values(&params) }, Traffic::Reads);
    }

    pub(super) fn change<T: Display>(
        &mut self,
        is_stored: bool,
        writer: impl FnOnce(&mut Grammar) -> T,
    ) {
        let before = (self.committed.clone(), self.me().schema.clone());
        let (sql, params) = self.compose(is_stored, writer);
        let traffic = self.take_write_lock().unwrap_or_else(|| {
            (self.committed, self.me().schema) = before;
            Traffic::Reads
        });
        // A schema change that loses a race for the lock would spoil the guess for the rest of the run.
        if is_stored && self.choices.percent(70) {
            self.steps
                .iter_mut()
                .rev()
                .take(self.profile.connections)
                .for_each(|step| step.timing = None);
        }
        self.emit(Action::Sql { sql, params: values(&params) }, traffic);
    }

    /// Notes that the connection writes. Returns what that does to the disk, unless it will be refused.
    pub(super) fn take_write_lock(&mut self) -> Option<Traffic> {
        let is_taken = self
            .connections
            .iter()
            .enumerate()
            .any(|(conn, other)| conn != self.conn && other.is_writer);
        if is_taken || self.me().is_stale {
            None
        } else if self.me().in_transaction() {
            self.me().is_writer = true;
            Some(Traffic::Spills)
        } else {
            self.note_commit();
            Some(Traffic::Commits)
        }
    }

    pub(super) fn note_commit(&mut self) {
        for (conn, other) in self.connections.iter_mut().enumerate() {
            other.is_stale |=
                conn != self.conn && (other.schema.is_some() || other.has_open_query());
        }
    }

    fn setting(&mut self) {
        let (switch, settings) = (self.choices.below(2), &self.profile.settings);
        let may_relax = settings.journal_mode == JournalMode::Wal
            && settings.powersafe_overwrite
            && settings.synchronous > Synchronous::Off;
        let inside = self.me().in_transaction();
        let sql = match self.choices.below(7) {
            0 if may_relax && !inside => {
                self.has_relaxed |= switch == 0;
                format!("PRAGMA synchronous = {}", ["NORMAL", "FULL"][switch])
            }
            1 => format!("PRAGMA cache_size = {}", self.choices.magnitude(64)),
            2 => format!("PRAGMA foreign_keys = {switch}"),
            3 if inside && self.profile.allows(Feature::DeferForeignKeys) => {
                format!(
                    "PRAGMA defer_foreign_keys = {}",
                    if self.profile.knows(55) { switch } else { 1 }
                )
            }
            4 if self.profile.has(Feature::RecursiveTriggers) => {
                format!("PRAGMA recursive_triggers = {switch}")
            }
            5 if switch == 0 => {
                let settings = ["journal_mode", "synchronous", "cache_size", "busy_timeout"];
                format!("PRAGMA {}", self.choices.one_of(&settings))
            }
            _ => {
                return self.change(false, |it| {
                    format!("PRAGMA user_version = {}", it.choices.below(100))
                });
            }
        };
        self.say(sql, Traffic::None);
    }

    fn heal(&mut self) {
        self.needs_healing = false;
        self.steps.push(Step::new(0, Action::Heal));
    }

    fn crash(&mut self) {
        let event = faults::crash_event(self.choices, self.profile);
        self.steps.push(Step::new(0, event));
        self.restart();
        // Without synced commits, power loss may have taken whole tables along.
        if self.profile.settings.synchronous < Synchronous::Full {
            for table in self.committed.tables.clone() {
                self.say(
                    format!("CREATE TABLE IF NOT EXISTS {}{}", table.name, table.definition),
                    Traffic::None,
                );
            }
            self.set_up_counters();
        }
    }

    fn forget_own_databases(&mut self) {
        [Home::Temp, Home::Attached].into_iter().for_each(|home| self.committed.remove_home(home));
    }

    pub(super) fn restart(&mut self) {
        self.connections.fill(Guess::default());
        self.forget_own_databases();
        self.is_cold = true;
        self.needs_healing = false;
        self.has_relaxed = false;
    }
}
