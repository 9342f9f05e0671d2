//! The user's database in a saved case: held whole, or referred to and found again.

use std::path::Path;

use super::application::{Application, Snapshot};
use super::text::is_json;
use super::{Case, SavedCase};
use crate::privacy;

impl SavedCase {
    /// The database that the case starts from.
    pub(crate) fn database(&self) -> Option<&Snapshot> {
        self.case.settings.application.as_ref()?.snapshot()
    }

    /// Reads the databases that the case at `path` refers to. Its main one may now be at `given`.
    pub(crate) fn find_database(
        &mut self,
        path: &Path,
        given: Option<&Path>,
    ) -> Result<(), String> {
        let Some(application) = &mut self.case.settings.application else { return Ok(()) };
        if given.is_none() && application.snapshots().all(Snapshot::is_whole) {
            return Ok(());
        }
        let from = application.snapshot().map(|it| find(it, path, given)).transpose()?;
        let attached = application.attached().iter();
        let attached = attached.map(|(name, it)| Ok((name.clone(), find(it, path, None)?)));
        let attached = attached.collect::<Result<_, String>>()?;
        *application = application.with(|it| (it.from, it.attached) = (from, attached));
        Ok(())
    }

    /// Notes that the file at `path`, which was just parsed, is where an embedded database is.
    pub(super) fn note_holder(&mut self, path: &Path) {
        let application = self.case.settings.application.as_mut();
        let Some(application) = application.filter(|it| it.snapshots().next().is_some()) else {
            return;
        };
        privacy::note_database();
        let is_held = |it: &Snapshot| it.is_whole() && !it.is_large();
        self.embeds_database = application.snapshots().any(is_held);
        *application =
            reformed(application, |it| if is_held(it) { it.held_by(path) } else { it.reference() });
    }

    /// The application with its databases in the form that the case's file is to have.
    pub(super) fn application_to_save(&self) -> Option<Application> {
        let embeds = |it: &Snapshot| self.embeds_database && it.is_whole() && !it.is_large();
        let application = self.case.settings.application.as_ref()?;
        Some(reformed(application, |it| if embeds(it) { it.embedded() } else { it.reference() }))
    }
}

fn reformed(application: &Application, form: impl Fn(&Snapshot) -> Snapshot) -> Application {
    application.with(|sources| {
        let snapshots = sources.from.iter_mut().chain(sources.attached.values_mut());
        snapshots.for_each(|it| *it = form(it));
    })
}

/// From `given`, or else from the first of its known places where it is unchanged.
fn find(wanted: &Snapshot, case: &Path, given: Option<&Path>) -> Result<Snapshot, String> {
    if wanted.is_whole() && given.is_none() {
        return Ok(wanted.clone());
    }
    let places = given.map_or_else(|| wanted.places(case), |given| vec![given.to_owned()]);
    let mut problem = None;
    for place in places.iter().filter(|place| given.is_some() || place.exists()) {
        let differs = || format!("{} differs from what it was then", place.display());
        let fitting = |all: Vec<_>| all.into_iter().find_map(|it| wanted.filled_from(it));
        match read(place).and_then(|all| fitting(all).ok_or_else(differs)) {
            Ok(found) => return Ok(found),
            Err(cause) => _ = problem.get_or_insert(cause),
        }
    }
    Err(format!(
        "{}: the case was saved from the database {}, and {}. Give an unchanged copy with --from",
        case.display(),
        wanted.name,
        problem.unwrap_or_else(|| format!("{} is missing", places[0].display()))
    ))
}

/// The database at `path`, or those in the case there.
fn read(path: &Path) -> Result<Vec<Snapshot>, String> {
    if !is_json(path, "") || !path.is_file() {
        return Ok(vec![Snapshot::read(path)?]);
    }
    let holder = Case::load_without_database(path).map_err(|error| error.to_string())?;
    let held = holder.case.settings.application.iter().flat_map(Application::snapshots);
    let held = Vec::from_iter(held.filter(|it| it.is_whole()).cloned());
    if held.is_empty() { Err(format!("{} holds no database", path.display())) } else { Ok(held) }
}
