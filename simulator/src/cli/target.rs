//! Starts the target that the options name.

use std::collections::BTreeSet;

use clap::ValueEnum;

use super::args::TargetOptions;
use crate::allowance::{Allowance, Policy};
use crate::campaign::{Error, Limits, Result, TargetKind, TargetSpec, Worker, interrupt, outside};

impl TargetOptions {
    /// The target that the options name or imply, or else the usual one for the job.
    pub fn kind(&self, usual: TargetKind) -> TargetKind {
        let by_library =
            self.library.as_ref().or(self.extensions.first()).map(|_| TargetKind::Sqlite);
        let by_plant = self.plant.as_ref().map(|_| TargetKind::Engine);
        let by_program = outside::is_adopted().then_some(TargetKind::Engine);
        self.target.or(by_library).or(by_plant).or(by_program).unwrap_or(usual)
    }

    /// Starts a worker for the target. With `echo`, what the target prints is passed on.
    pub fn worker(&self, usual: TargetKind, echo: bool) -> Result<Worker> {
        let kind = self.kind(usual);
        let is_mixed = kind == TargetKind::Mixed;
        let misfit = if self.library.is_some() && kind != TargetKind::Sqlite && !is_mixed {
            Some("--library is for --target sqlite or engine+sqlite")
        } else if !self.extensions.is_empty() && kind != TargetKind::Sqlite {
            Some("--extension is for --target sqlite")
        } else if self.plant.is_some() && kind != TargetKind::Engine && !is_mixed {
            Some("--plant is for --target engine or engine+sqlite")
        } else if is_mixed && outside::is_adopted() {
            Some("engine+sqlite is for Shakedown's own engine, and this program has another")
        } else if self.plant.is_some() && outside::is_adopted() {
            Some("--plant is for Shakedown's own engine, and this program has another")
        } else {
            None
        };
        if let Some(problem) = misfit {
            return Err(Error::Input(problem.into()));
        }
        let (library, plant) = (self.library.clone(), self.plant.clone());
        let worker = self.start(TargetSpec { kind, library, plant, ..self.bundled()? }, echo)?;
        // Until now, Ctrl-C could simply end the program.
        interrupt::listen();
        Ok(worker)
    }

    pub fn baseline(&self) -> Result<Option<Worker>> {
        let Some(path) = &self.baseline else { return Ok(None) };
        self.start(TargetSpec { library: Some(path.clone()), ..self.bundled()? }, false).map(Some)
    }

    fn bundled(&self) -> Result<TargetSpec> {
        Ok(TargetSpec {
            kind: TargetKind::Sqlite,
            library: None,
            plant: None,
            policy: self.policy()?,
            extensions: self.extensions.clone(),
            readable: BTreeSet::new(),
        })
    }

    fn start(&self, target: TargetSpec, echo: bool) -> Result<Worker> {
        if target.library.iter().chain(&target.extensions).any(|path| path.to_str().is_none()) {
            return Err(Error::Input("the path of a library or an extension must be UTF-8".into()));
        }
        let limits = Limits {
            hang: self.hang_after.unwrap_or(Limits::DEFAULT.hang),
            memory_mib: self.memory_limit.unwrap_or(Limits::DEFAULT.memory_mib),
        };
        Worker::start(&target, limits, echo)
    }

    pub fn policy(&self) -> Result<Policy> {
        if let Some(both) = self.allow.iter().find(|it| self.deny.contains(it)) {
            return Err(Error::Input(format!("--allow and --deny both name `{both}`")));
        }
        let allowed = self.allow.iter().map(|&it| (it, true));
        Ok(Policy(allowed.chain(self.deny.iter().map(|&it| (it, false))).collect()))
    }

    /// The options again, as words of a command line. Pragmas are left to the recipe or the case.
    /// `implied` is a target to name though the user didn't.
    pub fn words(&self, implied: Option<TargetKind>) -> Vec<String> {
        let target = self.target.or(implied);
        let names = |list: &[Allowance]| {
            (!list.is_empty()).then(|| Vec::from_iter(list.iter().map(|it| it.name())).join(","))
        };
        let options = [
            ("--target", target.and_then(|it| Some(it.to_possible_value()?.get_name().to_owned()))),
            ("--library", self.library.as_ref().map(|path| path.display().to_string())),
            ("--baseline", self.baseline.as_ref().map(|path| path.display().to_string())),
            ("--plant", self.plant.clone()),
            ("--allow", names(&self.allow)),
            ("--deny", names(&self.deny)),
            ("--hang-after", self.hang_after.map(|time| time.as_secs_f64().to_string())),
            ("--memory-limit", self.memory_limit.map(|mib| mib.to_string())),
        ];
        let extensions =
            self.extensions.iter().map(|it| ("--extension", Some(it.display().to_string())));
        options
            .into_iter()
            .chain(extensions)
            .filter_map(|(name, value)| Some([name.to_owned(), value?]))
            .flatten()
            .collect()
    }
}
