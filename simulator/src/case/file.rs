//! Cases on disk: JSON, which holds any case, and plain SQL scripts.

use std::fmt::{self, Write as _};
use std::io;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::ser::{Formatter, Serializer};

use super::application::Application;
use super::saved::SavedCase;
use super::text::{Flaw, LoadError, has_extension, is_json, read_text};
use super::{Action, Case, FORMAT, Settings, Step, script};
use crate::promise::Check;
use crate::sql::{Pragma, begins_with, statement_count, tokens};
use crate::whole_file::{self, Readers};

impl Case {
    /// Reads a case: JSON if the name ends in `.json` or the text begins with `{`, or else a SQL script.
    /// The database that it refers to, if any, is read with it.
    pub fn load(path: impl AsRef<Path>) -> Result<SavedCase, LoadError> {
        let path = path.as_ref();
        let mut saved = Self::load_without_database(path)?;
        let found = saved.find_database(path, None);
        found
            .map(|()| saved)
            .map_err(|message| LoadError::NoDatabase { path: path.into(), message })
    }

    /// Reads a case that can be shown and saved, but not run if it refers to a database.
    pub(crate) fn load_without_database(path: &Path) -> Result<SavedCase, LoadError> {
        Self::parse(path, &read_text(path)?)
    }

    pub(super) fn parse(path: &Path, text: &str) -> Result<SavedCase, LoadError> {
        let saved = if is_json(path, text) { parse_json(text) } else { script::parse(text) };
        let saved = saved.and_then(|saved| other_vfs(&saved.case, text).map_or(Ok(saved), Err));
        let mut saved = saved.map_err(|flaw| flaw.located(path, text.as_bytes()))?;
        saved.note_holder(path);
        Ok(saved)
    }
}

impl SavedCase {
    /// A case without labels.
    pub fn new(case: Case) -> Self {
        Self { case, ..Self::default() }
    }

    /// Writes the case: as a script if the name ends in `.sql`, or else as JSON.
    /// A file that is already there is replaced whole, or not at all. If the case starts from a
    /// database, only its owner can read the file.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let text = if has_extension(path, "sql") { self.to_script() } else { Some(self.to_json()) };
        let text = text.ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, "a SQL script can't hold this case")
        })?;
        let readers = if self.database().is_some() { Readers::Owner } else { Readers::Usual };
        whole_file::replace(path, &text, readers)
    }

    /// The case as JSON: one step a line, and nothing that has its default.
    pub fn to_json(&self) -> String {
        let labels = [
            ("note", self.note.as_ref().map(one_line)),
            ("plant", self.plant.as_ref().map(one_line)),
            ("check", self.check.as_ref().map(one_line)),
            ("seed", self.seed.as_ref().map(one_line)),
            ("settings", changed_settings(&self.case.settings).as_ref().map(one_line)),
        ];
        let mut text = format!("{{\n  \"format\": {FORMAT},\n");
        for (name, value) in labels.iter().filter_map(|(name, it)| Some((name, it.as_ref()?))) {
            let _ = writeln!(text, "  \"{name}\": {value},");
        }
        let steps = self.case.steps.iter().map(|step| format!("\n    {}", one_line(step)));
        text += &format!("  \"steps\": [{}\n  ]", steps.collect::<Vec<_>>().join(","));
        if let Some(application) = &self.application_to_save() {
            let json = serde_json::to_string_pretty(application).expect("files are text");
            text += &format!(",\n  \"application\": {}", json.replace('\n', "\n  "));
        }
        text + "\n}\n"
    }

    /// The case as a script for a SQL shell, with its settings as pragmas and its parameters inlined.
    /// There is none if it has faults, overlaps, events, prepared statements or several processes.
    pub fn to_script(&self) -> Option<String> {
        script::write(self)
    }

    /// The case that loading its script would give.
    pub(crate) fn through_script(&self) -> Option<Case> {
        script::parse(&self.to_script()?).ok().map(|saved| saved.case)
    }
}

/// A step that asks for a real file, as far as its text shows. It would only fail on both sides,
/// and the case would pass without doing what it says.
fn other_vfs(case: &Case, text: &str) -> Option<Flaw> {
    let statements = case.steps.iter().filter_map(|step| step.action.sql());
    let opening = statements.filter(|sql| begins_with(sql, "ATTACH") || begins_with(sql, "VACUUM"));
    let vfs = opening.flat_map(tokens).find_map(|token| {
        let name = token.unquoted();
        let mut options = name.strip_prefix("file:")?.split_once('?')?.1.split(['&', '#']);
        options.find(|it| it.starts_with("vfs=") && *it != "vfs=memdb").map(str::to_owned)
    })?;
    let message = format!("a case runs on the simulated disk, and no other: leave out `{vfs}`");
    Some(Flaw::new(text.find(&vfs).unwrap_or(0), message))
}

/// Read first, as a newer format may have fields that mean nothing to this build.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFields {
    #[serde(rename = "format")]
    _format: u64,
    note: Option<String>,
    plant: Option<String>,
    check: Option<Check>,
    seed: Option<u64>,
    #[serde(default)]
    settings: Settings,
    steps: Vec<InPlace<PossibleStep>>,
    application: Option<Application>,
}

fn parse_json(text: &str) -> Result<SavedCase, Flaw> {
    let flaw = |error| Flaw::of_json(text, &error);
    let at_field =
        |name: &str, message| Flaw::new(text.find(&format!("\"{name}\"")).unwrap_or(0), message);
    let InPlace(Header { format }) = serde_json::from_slice(text.as_bytes()).map_err(flaw)?;
    if !(1..=u64::from(FORMAT)).contains(&format) {
        let advice = if format == 0 { "" } else { ": it needs a newer Shakedown" };
        let message =
            format!("the case has format {format}, and this build reads format {FORMAT}{advice}");
        return Err(at_field("format", message));
    }
    let CaseFields { note, plant, check, seed, mut settings, steps, application, .. } =
        serde_json::from_slice(text.as_bytes()).map_err(flaw)?;
    validate(&settings).map_err(|(name, message)| at_field(name, message))?;
    settings.application = application;
    let steps: Vec<Step> = steps.into_iter().map(|step| step.0.0).collect();
    for step in &steps {
        if let Action::Transaction { name, .. } = &step.action
            && settings.application.as_ref().and_then(|it| it.program().transaction(name)).is_none()
        {
            return Err(at_field(name, format!("the case's workload has no transaction `{name}`")));
        }
    }
    Ok(SavedCase {
        case: Case::new(settings, steps),
        plant,
        check,
        seed,
        note,
        embeds_database: false,
    })
}

/// Finds a setting that no database can have: its name, and what is wrong with it.
fn validate(settings: &Settings) -> Result<(), (&'static str, String)> {
    for (name, size) in [("page_size", settings.page_size), ("sector_bytes", settings.sector_bytes)]
    {
        if !size.is_power_of_two() || !(512..=65536).contains(&size) {
            let message = format!("{name} is {size}, and must be a power of two from 512 to 65536");
            return Err((name, message));
        }
    }
    for (name, count) in [
        ("cache_pages", settings.cache_pages),
        ("busy_timeout_ms", settings.busy_timeout_ms),
        ("autocheckpoint_frames", settings.autocheckpoint_frames),
    ] {
        if i32::try_from(count).is_err() {
            return Err((name, format!("{name} is {count}, and must be at most {}", i32::MAX)));
        }
    }
    for pragma in &settings.pragmas {
        let sql = format!("PRAGMA {pragma}");
        let value = Pragma::parse(&sql).and_then(|pragma| pragma.value);
        if statement_count(&sql) != 1 || value.is_none_or(|value| value.is_empty()) {
            return Err(("pragmas", format!("the pragma `{pragma}` is not `name=value`")));
        }
    }
    Ok(())
}

/// A step whose faults can all fire.
#[derive(Deserialize)]
#[serde(try_from = "Step")]
struct PossibleStep(Step);

impl TryFrom<Step> for PossibleStep {
    type Error = String;

    fn try_from(step: Step) -> Result<Self, String> {
        for fault in &step.faults {
            if fault.at == 0 {
                return Err("a fault's `at` is counted from 1".to_owned());
            }
            if let Some(call) = fault.call.filter(|&call| !fault.kind.can_hit(call)) {
                return Err(format!(
                    "{} can't hit the call {}",
                    fault.kind.name(),
                    one_line(&call)
                ));
            }
        }
        Ok(Self(step))
    }
}

/// An object whose errors are placed at its own end. Left to itself, serde_json places a failed
/// conversion at the next element of the list, which is on the next line.
struct InPlace<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for InPlace<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor(PhantomData)).map(Self)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object in braces")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map))
    }
}

/// The settings that differ from the defaults, if any do.
fn changed_settings(settings: &Settings) -> Option<serde_json::Value> {
    let settings = &Settings { application: None, ..settings.clone() };
    let defaults = serde_json::json!(Settings::default());
    let mut fields = serde_json::json!(settings);
    fields.as_object_mut()?.retain(|name, value| defaults[name] != *value);
    (*settings != Settings::default()).then_some(fields)
}

fn one_line(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, Spaced));
    written.expect("a case holds only what JSON can");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// JSON on one line, with a space after each comma and colon.
struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
