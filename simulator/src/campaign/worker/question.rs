//! What has to be learned of a target before a user's own SQL can run on it.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::protocol::{Order, Question};
use super::{Answer, Limits, Worker};
use crate::campaign::{Error, Result};
use crate::case::application::Statement;
use crate::case::{Call, Case, JournalMode, Settings};
use crate::diagnosis::is_own_code;
use crate::generate::sweep::{Site, StepError, Survey};
use crate::history::{Operation, Origin, Outcome, Record};
use crate::migration::{Applied, Review, Warning};
use crate::migrator::{Cost, Plan};
use crate::run::{Detail, applied, has_foreign_keys, review, slips};
use crate::simulator::Simulator;
use crate::target::take_turn;

const OWN_CODE: &str = "If a loadable extension has it, name that with --extension PATH. If only your \
    application has it, test the application itself with `shakedown run`";

impl Worker {
    pub fn journal_modes(&mut self) -> Result<Vec<JournalMode>> {
        self.consult(Question::JournalModes)
    }

    /// Fails if the application, or the plain script beside it, can't be judged on this target.
    pub fn rehearse(&mut self, settings: &Settings, script: Vec<Statement>) -> Result<()> {
        self.consult(Question::Rehearse(settings.clone(), script))
    }

    /// Whether `foreign_keys` can make a difference to the application.
    pub fn has_foreign_keys(&mut self, settings: &Settings) -> Result<bool> {
        self.consult(Question::HasForeignKeys(settings.clone()))
    }

    /// What the application's transactions and invariants probably don't mean.
    pub fn slips(&mut self, settings: &Settings) -> Result<Vec<Warning>> {
        self.consult(Question::Slips(settings.clone()))
    }

    /// What the case's migration does, if it has one that runs to its end. If that can't be read,
    /// the case's runs are inconclusive.
    pub fn review(&mut self, case: &Case) -> Result<Option<Review>> {
        self.consult(Question::Review(case.into()))
    }

    /// The I/O calls of a case. One that fails as it stands has none worth hitting.
    pub fn survey(&mut self, case: &Case) -> Result<Survey> {
        if self.replay(case)?.failure.is_some() {
            return Ok(Survey { foreign_keys: case.settings.foreign_keys, ..Survey::default() });
        }
        self.consult(Question::Survey(case.into()))
    }

    /// What a migration tool has noted in the application's database.
    pub fn applied(&mut self, settings: &Settings) -> Result<Applied> {
        self.consult(Question::Applied(settings.clone()))
    }

    /// Records a lone migration. It fails if that can't be tested.
    pub fn migration_cost(&mut self, case: &Case) -> Result<Cost> {
        self.consult_within(Question::Cost(case.into()), self.limits_for(case))
    }

    pub fn plan_migration(&mut self, case: &Case, errors: usize) -> Result<Plan> {
        self.consult_within(Question::Plan(case.into(), errors), self.limits_for(case))
    }

    fn consult<T: DeserializeOwned>(&mut self, question: Question) -> Result<T> {
        self.consult_within(question, self.limits)
    }

    fn consult_within<T: DeserializeOwned>(
        &mut self,
        question: Question,
        limits: Limits,
    ) -> Result<T> {
        match self.ask(Order::Question(Box::new(question)), limits)? {
            Answer::Given(answer) => Ok(answer),
            Answer::Refused(reason) if is_own_code(&reason) => {
                Err(Error::Input(format!("{reason}. {OWN_CODE}")))
            }
            Answer::Refused(reason) => Err(Error::Input(reason)),
            Answer::Died(death) => {
                let verdict = death.verdict(&Case::default(), limits)?;
                let cause = verdict
                    .failure
                    .map(|it| it.summary)
                    .or(verdict.inconclusive)
                    .unwrap_or_default();
                Err(Error::Input(format!(
                    "your SQL doesn't finish, even without faults: {cause}. If it needs more, raise --hang-after or --memory-limit"
                )))
            }
        }
    }
}

impl Question {
    pub(super) fn answer(self, simulator: &Simulator) -> std::result::Result<Json, String> {
        Ok(match self {
            Self::JournalModes => json!(simulator.capabilities().journal_modes),
            Self::Rehearse(settings, script) => json!(simulator.rehearse(&settings, &script)?),
            Self::HasForeignKeys(settings) => {
                let _turn = take_turn();
                json!(has_foreign_keys(&settings)?)
            }
            Self::Slips(settings) => {
                let _turn = take_turn();
                json!(slips(&settings)?)
            }
            Self::Review(case) => {
                let _turn = take_turn();
                json!(review(&case.into()).and_then(|review| review.ok()).as_deref())
            }
            Self::Applied(settings) => {
                let _turn = take_turn();
                json!(applied(&settings)?)
            }
            Self::Cost(case) => json!(simulator.migrating(|it, _| it.cost(&case.into()))?),
            Self::Plan(case, errors) => {
                json!(simulator.migrating(|it, _| it.plan(&case.into(), errors))?)
            }
            Self::Survey(case) => json!(survey(simulator, &case.into())),
        })
    }
}

fn survey(simulator: &Simulator, case: &Case) -> Survey {
    let history = simulator.history(case, Detail::EveryCall);
    let is_shared = case.settings.processes.are_several();
    let calls = [&Call::OF_DISK[..], if is_shared { &Call::OF_SHARING } else { &[] }].concat();
    let mut steps = BTreeMap::new();
    for event in &history.io {
        let (Some(step), Some(kind)) =
            (event.step, calls.iter().position(|call| *call == event.request.call))
        else {
            continue;
        };
        let fresh = (event.conn, [0; Call::OF_DISK.len() + Call::OF_SHARING.len()]);
        let (conn, counts) = steps.entry(step).or_insert(fresh);
        // Of a reopen's closes, only the last gets the step's faults.
        if *conn != event.conn {
            (*conn, *counts) = fresh;
        }
        counts[kind] += 1;
    }
    let sites = steps.into_iter().flat_map(|(step, (_, counts))| {
        calls.iter().copied().zip(counts).map(move |(call, count)| Site { step, call, count })
    });
    let own = history.records.iter().filter(|it| it.origin == Origin::Workload);
    let error = |record: &Record| {
        let compiles = !matches!(record.outcome, Outcome::Rejected(_));
        Some(StepError { step: record.step?, message: record.error()?.message.clone(), compiles })
    };
    let mut closes = own.clone().filter(|it| matches!(it.operation, Operation::Close));
    Survey {
        foreign_keys: case.settings.foreign_keys,
        errors: own.filter_map(error).collect(),
        is_left_open: closes.any(|close| close.before.in_transaction),
        sites: sites.filter(|site| site.count > 0).collect(),
        survives_lossy_sync: simulator.capabilities().survives_lossy_sync && !is_shared,
    }
}
