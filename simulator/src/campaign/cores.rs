//! What a shrunk case comes down to, as far as telling bugs apart goes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::case::{Action, Case, Settings, Step};
use crate::promise::Check;
use crate::shrink::ingredients;
use crate::sql::{begins_with, is_about};
use crate::verdict::Failure;

/// All that grouping knows of a small case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Core {
    ingredients: BTreeSet<String>,
    /// How it fails.
    pattern: String,
}

impl Core {
    pub(super) fn of(case: &Case, failure: &Failure) -> Self {
        // The checks know such a bug by its marks, whatever the case holds.
        if let Some(bug) = &failure.known_bug {
            return Self { ingredients: BTreeSet::new(), pattern: bug.name.clone() };
        }
        let transactions = case.steps.iter().filter_map(transaction);
        let ingredients = match (&case.settings.application, failure.check) {
            // Whatever fault exposes a flaw in an application's transactions, it is the same flaw.
            (Some(_), Check::Invariant) => transactions.collect(),
            // Its settings lose one transaction as they do another.
            (Some(_), Check::Durability) => ingredients(case),
            _ => ingredients(case).into_iter().chain(transactions).collect(),
        };
        Self { ingredients, pattern: format!("{}: {}", failure.check.name(), failure.symptom) }
    }

    /// The case without some steps, so that it lacks an ingredient of each `known` core that fails
    /// as it does. If it still fails, it is none of them. There is none if tables would have to go.
    pub(super) fn rule_out(known: &BTreeSet<Self>, case: &Case, failure: &Failure) -> Option<Case> {
        let needs = |step: &Step| {
            let alone = Case::new(Settings::default(), vec![step.clone()]);
            BTreeSet::from_iter(ingredients(&alone).into_iter().chain(transaction(step)))
        };
        let is_table = |step: &Step| step.action.sql().is_some_and(creates_table);
        let mut steps = Vec::from_iter(case.steps.iter().map(|step| (step, needs(step))));
        // Some ingredients lie in no single step.
        let borne = BTreeSet::from_iter(steps.iter().flat_map(|(_, needs)| needs.clone()));
        let own = Self::of(case, failure);
        let rivals = known.iter().filter(|core| core.pattern == own.pattern);
        for core in rivals.filter(|core| core.ingredients.is_subset(&own.ingredients)) {
            let cost = |ingredient: &String| {
                let mut bearers = steps.iter().filter(|(_, needs)| needs.contains(ingredient));
                bearers.try_fold(0, |count, (step, _)| (!is_table(step)).then_some(count + 1))
            };
            let choices = core.ingredients.intersection(&borne);
            let (_, cheapest) = choices.filter_map(|it| Some((cost(it)?, it))).min()?;
            steps.retain(|(_, needs)| !needs.contains(cheapest));
        }
        Some(Case::new(case.settings.clone(), steps.into_iter().map(|it| it.0.clone()).collect()))
    }

    pub(super) fn resembles(&self, other: &Self) -> bool {
        let (own, others) = (&self.ingredients, &other.ingredients);
        self.pattern == other.pattern && (own.is_subset(others) || others.is_subset(own))
    }
}

fn transaction(step: &Step) -> Option<String> {
    match &step.action {
        Action::Transaction { name, .. } => Some(format!("transaction {name}")),
        _ => None,
    }
}

fn creates_table(sql: &str) -> bool {
    begins_with(sql, "CREATE") && is_about(sql, "TABLE")
}
