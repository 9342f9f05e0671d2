//! The user's database in a saved case: held whole, or referred to and found again.

use std::path::Path;

use super::application::{Application, Snapshot};
use super::file::is_json;
use super::{Case, SavedCase};
use crate::privacy;

impl SavedCase {
    /// The database that the case starts from.
    pub(crate) fn database(&self) -> Option<&Snapshot> {
        self.case.settings.application.as_ref()?.snapshot()
    }

    /// Reads the database that the case at `path` refers to: from `given`, or else from the first
    /// of its known places where it is unchanged.
    pub(crate) fn find_database(
        &mut self,
        path: &Path,
        given: Option<&Path>,
    ) -> Result<(), String> {
        let Some(wanted) = self.database().filter(|it| !it.is_whole() || given.is_some()) else {
            return Ok(());
        };
        let places = given.map_or_else(|| wanted.places(path), |given| vec![given.to_owned()]);
        let mut problem = None;
        for place in places.iter().filter(|place| given.is_some() || place.exists()) {
            let differs = || format!("{} differs from what it was then", place.display());
            match read(place).and_then(|found| wanted.filled_from(found).ok_or_else(differs)) {
                Ok(found) => {
                    self.set_database(found);
                    return Ok(());
                }
                Err(cause) => _ = problem.get_or_insert(cause),
            }
        }
        Err(format!(
            "{}: the case was saved from the database {}, and {}. Give an unchanged copy with --from",
            path.display(),
            wanted.name,
            problem.unwrap_or_else(|| format!("{} is missing", places[0].display()))
        ))
    }

    /// Notes that the file at `path`, which was just parsed, is where an embedded database is.
    pub(super) fn note_holder(&mut self, path: &Path) {
        let Some(database) = self.database() else { return };
        privacy::note_database();
        if database.is_whole() {
            self.set_database(database.held_by(path));
            self.embeds_database = true;
        }
    }

    /// The application with its database in the form that the case's file is to have.
    pub(super) fn application_to_save(&self) -> Option<Application> {
        let application = self.case.settings.application.as_ref()?;
        let Some(database) = application.snapshot() else { return Some(application.clone()) };
        let embeds = self.embeds_database && database.is_whole();
        Some(application.with_snapshot(if embeds {
            database.embedded()
        } else {
            database.reference()
        }))
    }

    fn set_database(&mut self, database: Snapshot) {
        let application = &mut self.case.settings.application;
        *application = application.as_ref().map(|it| it.with_snapshot(database));
    }
}

/// The database at `path`, or the one in the case there.
fn read(path: &Path) -> Result<Snapshot, String> {
    if !is_json(path, "") || !path.is_file() {
        return Snapshot::read(path);
    }
    let holder = Case::load_without_database(path).map_err(|error| error.to_string())?;
    let database = holder.database().filter(|it| it.is_whole()).cloned();
    database.ok_or_else(|| format!("{} holds no database", path.display()))
}
