//! Has the bundled SQLite run an application's migration once, without faults, for its review.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::isolated::{at_length, bundled};
use super::{DATABASE_PATH, register_functions, setup};
use crate::case::application::{Application, Bindings, MIGRATION, Transaction};
use crate::case::{Action, Case, JournalMode, Settings};
use crate::migration::{self, PropertyChange, Review, Slip, Trace, Warning};
use crate::sql::Pragma;
use crate::target::{Connection, query};
use crate::value::{SqlError, Value};
use crate::world::{EPOCH_SECONDS, Files, Host};

/// What the names of the files begin with that stay as they were.
const UNTOUCHED: &str = "before:";

/// One for each way of `foreign_keys`.
const REMEMBERED: usize = 2;

type Params = BTreeMap<String, Value>;

/// All that a review depends on: the application's digest, the settings that bear on SQL, and the
/// migration's values.
type Key = (u128, u32, JournalMode, bool, Vec<String>, Params);

/// There is none if the migration doesn't run to its end. The error says why it can't be had.
pub(crate) type Reviewed = Option<Result<Rc<Review>, String>>;

thread_local! {
    static RECENT: RefCell<VecDeque<(Key, Reviewed)>> = RefCell::default();
}

/// The review of the case's migration, as it would run on the database with which the case begins.
pub(crate) fn review(case: &Case) -> Reviewed {
    let (settings, application) = (&case.settings, case.settings.application.as_ref()?);
    let params = case.steps.iter().find_map(|step| match &step.action {
        Action::Transaction { name, params } if name == MIGRATION => Some(params),
        _ => None,
    })?;
    let Settings { page_size, journal_mode, foreign_keys, .. } = *settings;
    let pragmas = settings.pragmas.clone();
    let key =
        (application.digest(), page_size, journal_mode, foreign_keys, pragmas, params.clone());
    if let Some((_, known)) =
        RECENT.with_borrow(|recent| recent.iter().find(|it| it.0 == key).cloned())
    {
        return known;
    }
    let made = make(application, settings, params).transpose().map(|review| review.map(Rc::new));
    RECENT.with_borrow_mut(|recent| {
        recent.push_front((key, made.clone()));
        recent.truncate(REMEMBERED);
    });
    made
}

fn make(
    application: &Application,
    settings: &Settings,
    params: &Params,
) -> Result<Option<Review>, String> {
    let Some(migration) = application.program().transaction(MIGRATION).cloned() else {
        return Ok(None);
    };
    let before = setup::files(application, settings)?;
    let (setup, params) = (setup::opening(settings), params.clone());
    let set_up = move |connection: &dyn Connection| {
        setup.iter().try_for_each(|sql| query(connection, sql).map(drop))
    };
    let (traced, mut files) = at_length(Files::clone(&before), EPOCH_SECONDS, {
        let set_up = set_up.clone();
        move |connection| set_up(connection).map(|()| trace(connection, &migration, &params))
    })?;
    let Some(trace) = traced else { return Ok(None) };
    files.extend(before.iter().map(|(name, bytes)| (format!("{UNTOUCHED}{name}"), bytes.clone())));
    let attached = Vec::from_iter(application.attached().keys().cloned());
    let (mut review, _) = at_length(files, EPOCH_SECONDS, move |after| {
        let untouched = format!("{UNTOUCHED}{DATABASE_PATH}");
        set_up(connect(&untouched)?.as_ref())?;
        let mut review = migration::review(connect(&untouched)?.as_ref(), trace, after)?;
        for name in attached {
            let (before, after) = (connect(&format!("{UNTOUCHED}{name}"))?, connect(&name)?);
            review
                .add(&name, migration::review(before.as_ref(), Trace::default(), after.as_ref())?);
        }
        Ok(Some(review))
    })?;
    review.iter_mut().for_each(|review| add_opening(application, settings, review));
    Ok(review)
}

fn connect(path: &str) -> Result<Box<dyn Connection>, SqlError> {
    let connection = bundled().open(Host::CURRENT, path)?.connect()?;
    register_functions(bundled().as_ref(), connection.as_ref()).map(|()| connection)
}

fn trace(connection: &dyn Connection, migration: &Transaction, params: &Params) -> Option<Trace> {
    let (mut trace, mut bindings) = (Trace::default(), Bindings::new(params));
    for statement in &migration.statements {
        let values = bindings.of(statement)?;
        let result = trace.run(connection, &statement.sql, &values, &statement.place).ok()?;
        statement.is_met(&result, connection.changes()).then(|| bindings.learn(&result))?;
    }
    connection.is_autocommit().then_some(trace)
}

/// The pragmas at the top of a script have become settings, so the start has had them already.
fn add_opening(application: &Application, settings: &Settings, review: &mut Review) {
    let Some(file) = application.snapshot() else { return };
    let is_wal = |mode| mode == JournalMode::Wal;
    for statement in &application.program().opening {
        let Some(Pragma { name, value: Some(value) }) = Pragma::parse(&statement.sql) else {
            continue;
        };
        if name == "journal_mode" && is_wal(file.journal_mode()) != is_wal(settings.journal_mode) {
            let modes = [file.journal_mode(), settings.journal_mode];
            let [before, after] = modes.map(|mode| Some(mode.name().to_owned()));
            review.report.properties.push(PropertyChange { name, before, after });
        } else if name == "page_size" && file.page_size().is_some_and(|it| value.parse() != Ok(it))
        {
            let at = Some(statement.place.clone());
            review.report.warnings.push(Warning { at, slip: Slip::PageSizeIgnored });
        }
    }
}
