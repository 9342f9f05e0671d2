//! What one run without faults teaches of a migration: its commits, and where it may stop.
//!
//! A *stop* is a state from which the migration can be taken up again. These are the start, the end,
//! the end of each file of a folder, and each commit that sets `user_version`. But the last version
//! says that all is done, so it has no stop before the end.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Result;
use super::perform::{Job, Run, Stop};
use crate::case::application::{MIGRATION, Statement};
use crate::case::{Action, Case, Settings, Step};
use crate::diagnosis::is_lack;
use crate::history::Reading;
use crate::migration::Review;
use crate::recording::commits::commits_among;
use crate::recording::crashes::Timeline;
use crate::recording::database::{Database, Recovery};
use crate::recording::replay::State;
use crate::run::{
    DATABASE_PATH, OTHER_TARGET, alone_within, check_database, check_invariants, opening,
    read_state, review, roomy_world, start_files,
};
use crate::target::{Target, query};
use crate::value::SqlError;
use crate::world::{EPOCH_SECONDS, Files, Host};

pub(super) struct Undisturbed {
    pub job: Job,
    /// The migration, and the close.
    pub steps: Vec<Step>,
    pub run: Rc<Run>,
    pub time: Duration,
    /// The main database's comes first.
    pub timelines: Vec<Timeline>,
    /// As points, in their order.
    pub stops: Vec<usize>,
    /// None if the bundled SQLite doesn't get to its end.
    pub review: Option<Result<Rc<Review>>>,
    /// The full-text indexes that were out of step at the start.
    pub drifted: BTreeSet<String>,
    /// By the main database's image.
    readings: HashMap<u128, Result<Rc<Reading>>>,
    /// Those of a run with other random numbers, and its points, once they were needed.
    twin: Option<(Vec<Timeline>, Vec<usize>)>,
    /// What has changed from one commit of a timeline to another, in words.
    pub descriptions: HashMap<[usize; 3], Vec<String>>,
}

impl Undisturbed {
    pub fn record(target: Rc<dyn Target>, settings: &Settings, action: &Action) -> Result<Self> {
        let application = settings.application.as_ref().ok_or("the case has no migration")?;
        let migration =
            application.program().transaction(MIGRATION).ok_or("it has no migration")?;
        let (name, mode) = (target.name(), settings.journal_mode);
        if !target.capabilities().journal_modes.contains(&mode) {
            return Err(format!("{name} has no journal_mode={}; {OTHER_TARGET}", mode.name()));
        }
        let files = start_files(application, settings)?;
        check_database(application, &files)?;
        let drifted = check_invariants(settings, &files)?.drifted;
        let migration = Rc::new(migration.clone());
        let job = Job {
            target,
            settings: settings.clone(),
            migration,
            files,
            opening: opening(settings).into(),
        };
        let steps = vec![Step::new(0, action.clone()), Step::new(0, Action::Reopen)];
        let began = Instant::now();
        let run = Rc::new(job.perform(&steps, 0, u64::MAX));
        let mut made = Self {
            time: began.elapsed(),
            timelines: timelines(&job, &run),
            stops: Vec::new(),
            review: review(&Case::new(settings.clone(), steps.clone())),
            readings: HashMap::new(),
            twin: None,
            descriptions: HashMap::new(),
            drifted,
            job,
            steps,
            run,
        };
        made.refusal().map_or(Ok(()), Err)?;
        for place in 0..made.timelines.len() {
            let name = made.name_of(place);
            let unsound = |words| format!("{name} fails integrity_check before any fault: {words}");
            made.timelines[place].inspect(0).map_err(unsound)?;
        }
        made.stops = made.find_stops();
        Ok(made)
    }

    /// The database of a timeline, as its user knows it.
    pub fn name_of(&self, timeline: usize) -> String {
        let main = self.job.settings.application.as_ref().and_then(|it| it.snapshot());
        match timeline {
            0 => main.map_or("the database".to_owned(), |it| it.name.clone()),
            _ => self.timelines[timeline].database.name.display().to_string(),
        }
    }

    /// The statement that is under way when so many [ends](super::perform::Progress::ends) have passed.
    pub fn statement_after(&self, ends: usize) -> Option<&Statement> {
        self.job.migration.statements.get(ends.checked_sub(1)?)
    }

    /// The place of the statement that has ended at the point.
    pub fn place_at(&self, point: usize) -> &str {
        let ends = self.run.progress.ends.partition_point(|&end| end < point);
        self.statement_after(ends).map_or(&self.job.migration.place, |it| &it.place)
    }

    /// What the invariants make of the main database of a state.
    pub fn reading(&mut self, state: &State) -> Result<Rc<Reading>> {
        let (database, settings) = (&mut self.timelines[0].database, &self.job.settings);
        let clock = EPOCH_SECONDS + self.job.migration.statements.len() as i64;
        let reading = self.readings.entry(database.image(state)).or_insert_with(|| {
            let files = database.recover(state).map(|file| (DATABASE_PATH.to_owned(), file));
            read_state(settings, files.into_iter().collect(), clock).map(Rc::new)
        });
        reading.clone()
    }

    /// The tables that have other rows, after so many ends, in a run with other random numbers. Each
    /// comes with whether even their number differs.
    pub fn varying(&mut self, timeline: usize, ends: usize) -> Vec<(String, bool)> {
        let (twins, twin_ends) = self.twin.get_or_insert_with(|| {
            let run = self.job.perform(&self.steps, 1, u64::MAX);
            (timelines(&self.job, &run), run.progress.ends)
        });
        let content = |timelines: &mut [Timeline], points: &[usize]| {
            let timeline = timelines.get_mut(timeline)?;
            timeline.inspect(timeline.commit_at(*points.get(ends.checked_sub(1)?)?)).ok()
        };
        let own = content(&mut self.timelines, &self.run.progress.ends);
        let Some((own, twin)) = own.zip(content(twins, twin_ends)) else { return Vec::new() };
        let varies = |name: &str| (name.to_owned(), own.count(name) != twin.count(name));
        own.differing(&twin).into_iter().map(varies).collect()
    }

    /// A migration that fails by itself has no end to hold a crash to.
    fn refusal(&self) -> Option<String> {
        let (progress, migration) = (&self.run.progress, &self.job.migration);
        let (name, statement) = (self.job.target.name(), self.statement_after(progress.ends.len()));
        let is_sqlite = self.job.target.capabilities().shares_sqlite_bugs;
        let error = match progress.stop.as_ref()? {
            Stop::Error(error) => error,
            Stop::GivenUp => return None,
            Stop::LeftOpen => {
                let place = &migration.place;
                return Some(format!(
                    "{place}: the migration begins a transaction, and has no COMMIT"
                ));
            }
        };
        let message = &error.message;
        match (statement, &self.review) {
            (None, _) => {
                Some(format!("{name} can't use {}: {message}; {OTHER_TARGET}", self.name_of(0)))
            }
            // Other values may do.
            (Some(_), None) if !migration.params.is_empty() => None,
            (Some(statement), None) => Some(statement.says(message)),
            (Some(statement), Some(_)) => (is_sqlite || is_lack(error)).then(|| {
                statement.says(format!("this can't run on {name}: {message}; {OTHER_TARGET}"))
            }),
        }
    }

    fn find_stops(&mut self) -> Vec<usize> {
        let Timeline { database, commits, .. } = &mut self.timelines[0];
        let read = |it: &rusqlite::Connection| {
            it.pragma_query_value(None, "user_version", |row| row.get(0))
        };
        let versions =
            commits.iter().map(|it| (database.ask(&it.state, read).unwrap_or(0), it.point));
        let mut versions = Vec::<(i64, usize)>::from_iter(versions);
        versions.dedup_by_key(|(version, _)| *version);
        versions.pop();
        let progress = &self.run.progress;
        let ends_file = |&&end: &&usize| self.statement_after(end).is_some_and(|it| it.ends_file);
        let files = progress.pauses.iter().filter(ends_file).map(|&end| progress.ends[end]);
        let all = [0, self.run.recorded.recording.events.len()].into_iter().chain(files);
        BTreeSet::from_iter(all.chain(versions.into_iter().map(|it| it.1))).into_iter().collect()
    }
}

fn timelines(job: &Job, run: &Run) -> Vec<Timeline> {
    let (recording, progress) = (&run.recorded.recording, &run.progress);
    let timeline = |name: &str| {
        let pauses = progress.pauses.iter().map(|&end| progress.ends[end]);
        let commits =
            commits_among(recording, name.as_ref(), pauses.chain([recording.events.len()]));
        let mut database = Database::new(Path::new(""), name.as_ref());
        database.recovery = Some(recovery(job.target.clone()));
        Timeline { database, commits, trusts_commits: true }
    };
    [DATABASE_PATH]
        .into_iter()
        .chain(progress.attached.iter().map(String::as_str))
        .map(timeline)
        .collect()
}

/// It is the target that meets what a crash has left.
fn recovery(target: Rc<dyn Target>) -> Recovery {
    Rc::new(move |files: Files, path: &str| {
        let (mut world, target, path) = (roomy_world(files), target.clone(), path.to_owned());
        let opened = alone_within(&mut world, u64::MAX, move || {
            let database = target.open(Host::CURRENT, &path)?;
            query(database.connect()?.as_ref(), "PRAGMA schema_version").map(drop)
        });
        let opened: std::result::Result<(), SqlError> =
            opened.map_err(|_| "the target breaks down as it recovers the database")?;
        opened.map(|()| world.disk.files().collect()).map_err(|error| error.message)
    })
}
