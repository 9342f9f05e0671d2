//! What one run is made of: its settings, and how much of each feature it gets.

use super::Recipe;
use super::biases::Biases;
use super::choices::Choices;
use super::focus::{FAVOURITE, Focus, draw_solo_strengths, draw_strengths};
use super::settings::{
    asks_for_replication, draw_fault_kinds, draw_processes, draw_replication, draw_settings,
    draw_tuning,
};
use crate::case::{FaultKind, Pace, Settings};
use crate::feature::{Area, Feature};
use crate::target::Capabilities;
use crate::value::Value;

/// One run in this many, of those with the smallest pages, has ballast. It costs about ten others.
const BALLAST_RARITY: usize = 40;

pub(super) struct Profile {
    pub settings: Settings,
    pub capabilities: Capabilities,
    /// It has one connection and no faults, and is [about SQL](super::solo) alone.
    pub is_solo: bool,
    /// It has few columns, rows and values, and conditions of one comparison. Most planner bugs show
    /// on so little, and the less there is, the likelier do the same few things meet.
    pub is_terse: bool,
    pub step_count: usize,
    pub connections: usize,
    /// How many steps in a hundred overlap the next.
    pub overlap_percent: usize,
    pub rhythm: Rhythm,
    pub fault_kinds: Vec<FaultKind>,
    /// Scales the odds that a step kills its own process, in a run with several.
    pub kill_rate: usize,
    /// Keys and small integers lie below this. The lower it is, the more they collide.
    pub key_limit: usize,
    /// The run switches the replication log on, and has a replica.
    pub replicates: bool,
    /// How many reads and writes in a hundred go to the table of counters.
    pub counter_percent: usize,
    /// The values that many of its constants come from, one set at a time, and how many in a hundred.
    pub palettes: Vec<Vec<Value>>,
    pub palette_percent: usize,
    pub null_percent: usize,
    /// How many queries in a hundred, and how many writes, make no effort to have one right outcome.
    pub open_percent: usize,
    pub open_write_percent: usize,
    /// How many stored values in a hundred are any expression's.
    pub computed_percent: usize,
    pub reference_percent: usize,
    /// The weight of queries that only call functions, against about 100 for all others.
    pub function_weight: usize,
    /// A table with fewer rows gets more soon, and one with more gets none in bulk.
    pub least_rows: usize,
    pub most_rows: usize,
    pub auto_vacuums: bool,
    /// The run has a table of thousands of pages.
    pub has_ballast: bool,
    /// Most of its queries come in [rounds](super::rounds).
    pub has_rounds: bool,
    focus: Focus,
    /// Decides the run's [`Biases`].
    salt: Option<u64>,
    /// For each feature, in quarters: 0 is off, and 4 is its usual share.
    strengths: Vec<usize>,
    /// What the user has switched off, and what the target lacks.
    banned: Vec<Feature>,
}

impl Profile {
    pub fn draw(choices: &mut Choices, recipe: &Recipe, capabilities: &Capabilities) -> Self {
        // Most of SQLite's bugs were wrong answers, and its own release can be asked anything at
        // no cost to the judge. Any other target is as likely to fail in its files and locks.
        let is_solo = choices.percent(if capabilities.plans_as_reference() { 86 } else { 25 });
        // Two engines are there to meet each other.
        let is_solo = is_solo && !capabilities.is_mixed();
        let is_solo = (is_solo || recipe.without.contains(&Feature::Shared))
            && !asks_for_replication(&recipe.pragmas)
            && !recipe.without.contains(&Feature::Solo);
        let focus =
            if is_solo { Focus::draw_solo(choices) } else { Focus::draw(choices, capabilities) };
        let is_contended = focus.has(Area::Contention);
        let is_terse = is_solo && choices.percent(if focus.has(Area::Queries) { 50 } else { 30 });
        let mut strengths = match is_solo {
            true => draw_solo_strengths(choices, focus),
            false => draw_strengths(choices, focus, capabilities),
        };
        let unoffered = Feature::OPTIONAL.iter().filter(|it| !capabilities.offers.contains(it));
        let banned: Vec<Feature> =
            unoffered.chain(&recipe.without).chain(&capabilities.lacks).copied().collect();
        for &feature in &banned {
            strengths[feature as usize] = 0;
        }
        for (feature, minor) in [(Feature::Json, 45), (Feature::Utf16, 55)] {
            strengths[feature as usize] *= usize::from(knows(capabilities, minor));
        }
        // What a fault leaves in a connection's own databases can't be judged.
        if strengths[Feature::Temp as usize] + strengths[Feature::Attach as usize] > 0 {
            strengths[Feature::LowMemory as usize] = 0;
        }
        let strength = |feature: Feature| strengths[feature as usize];
        let connections = match strength(Feature::LongReader) {
            _ if is_solo => 1,
            // Each reader at a version of its own takes one of the log's few read marks.
            32.. => choices.between(5, 8),
            1.. if is_contended => choices.between(2, 6),
            _ if is_contended => choices.between(2, 4),
            _ if choices.percent(8) => choices.between(5, 8),
            _ => choices.weighted(&[(4, 3), (7, 2), (2, 4), (6, 1)]),
        };
        let connections = connections.max(1 + usize::from(!is_solo && capabilities.is_mixed()));
        let mut settings = draw_settings(choices, capabilities, focus);
        if !banned.contains(&Feature::Processes) {
            settings.processes = draw_processes(choices, connections, capabilities);
        }
        if strength(Feature::Tuning) > 0 {
            settings.pragmas = draw_tuning(choices, connections);
        }
        if strength(Feature::Utf16) > 0 {
            settings.pragmas.push(format!("encoding={}", choices.one_of(&["UTF16le", "UTF16be"])));
        }
        if is_solo && choices.percent(85) {
            (settings.page_size, settings.cache_pages, settings.autocheckpoint_frames) =
                (1024, 2000, 1000);
        }
        if is_solo && !banned.contains(&Feature::Tuning) && choices.percent(60) {
            settings.pragmas.push("locking_mode=exclusive".to_owned());
        }
        settings.foreign_keys &= !is_solo || !focus.has(Area::Queries);
        settings.strict_disk = !banned.contains(&Feature::StrictDisk);
        settings.allow_known_bugs = capabilities.of_parts().iter().any(|it| it.shares_sqlite_bugs);
        for pragma in &recipe.pragmas {
            // The caller has checked each one.
            let _ = settings.set_pragma(pragma);
        }
        let replicates = !is_solo && draw_replication(choices, capabilities, &mut settings);
        let has_ballast = choices.below(BALLAST_RARITY) == BALLAST_RARITY - 1
            && !is_solo
            && settings.page_size == 512
            && !replicates
            && !banned.contains(&Feature::Ballast);
        let is_about_pages = [Area::Contention, Area::Transactions, Area::Faults]
            .into_iter()
            .any(|it| focus.has(it));
        let has_counters = choices.percent(if is_about_pages { 50 } else { 5 })
            && !is_solo
            && settings.page_size <= 4096
            && [Feature::Counters, Feature::Subquery].iter().all(|it| !banned.contains(it));
        let length = if has_ballast { 6 } else { 24 };
        let has_rounds = is_solo
            && focus.has(Area::Queries)
            && [Feature::Rounds, Feature::Prepared].iter().all(|it| !banned.contains(it))
            && choices.percent(75);
        let steps = if has_rounds {
            choices.between(150, 400)
        } else if is_solo {
            choices.between(50, 150)
        } else {
            15 + 12 * choices.magnitude(length) + choices.below(12)
        };
        let is_about_values = is_solo
            && [Feature::Collation, Feature::MixedTypes, Feature::Extremes]
                .into_iter()
                .any(|it| strength(it) >= FAVOURITE);
        Self {
            is_solo,
            is_terse,
            step_count: recipe.steps.unwrap_or(steps),
            connections,
            overlap_percent: match connections {
                1 => 0,
                _ if banned.contains(&Feature::Overlap) => 0,
                _ if is_contended => 100,
                _ => choices.one_of(&[10, 30, 80, 100]),
            },
            rhythm: Rhythm::draw(choices, is_contended),
            fault_kinds: draw_fault_kinds(choices, &settings, capabilities, &banned),
            kill_rate: match settings.processes.are_several() && !banned.contains(&Feature::Crash) {
                true => choices.one_of(&[0, 1, 2, 4]),
                false => 0,
            },
            key_limit: choices.one_of(if is_terse {
                &[2, 2, 3]
            } else if is_solo {
                &[2, 3, 3, 4, 6]
            } else {
                &[8, 20, 20, 60, 500]
            }),
            replicates,
            auto_vacuums: choices.percent(strength(Feature::AutoVacuum).min(8) * 8)
                && !banned.contains(&Feature::Vacuum),
            has_ballast,
            has_rounds,
            palettes: Vec::new(),
            palette_percent: choices.one_of(if is_about_values {
                &[70, 90, 90, 98]
            } else if is_solo {
                &[15, 40, 70, 90]
            } else {
                &[0, 4, 4, 15]
            }),
            null_percent: if is_solo { choices.one_of(&[5, 15, 15, 30]) } else { 8 },
            open_percent: if is_solo { 45 } else { 3 },
            open_write_percent: match (is_solo, capabilities.plans_as_reference()) {
                (true, true) => 60,
                _ => 0,
            },
            computed_percent: if is_solo { 35 } else { 10 },
            reference_percent: if is_solo && focus.has(Area::Queries) {
                4
            } else if is_solo {
                20
            } else {
                35
            },
            function_weight: if is_terse {
                3
            } else if is_solo {
                choices.weighted(&[(8, 10), (2, 30), (1, 300)])
            } else {
                1
            },
            least_rows: if is_solo { 2 } else { 4 },
            most_rows: if is_solo { 8 } else { 300 },
            focus,
            salt: (is_solo || choices.percent(50)).then(|| choices.below(u32::MAX as usize) as u64),
            counter_percent: if has_counters { choices.one_of(&[30, 60, 90]) } else { 0 },
            strengths,
            banned,
            settings,
            capabilities: capabilities.clone(),
        }
    }

    /// Whether triggers may fire themselves. Recursion that branches takes exponential time, so
    /// such a run has one trigger, of one statement that writes one row.
    pub fn may_recurse(&self) -> bool {
        self.has(Feature::Setting) && self.has(Feature::RecursiveTriggers)
    }

    pub fn dwells_on(&self, area: Area) -> bool {
        self.focus.has(area)
    }

    pub fn biases(&self, choice: &str) -> Biases {
        Biases::of_choice(choice, self.salt)
    }

    /// A weight or percentage, scaled by how much of the feature this run gets.
    pub fn share(&self, feature: Feature, usual: usize) -> usize {
        (usual * self.strengths[feature as usize]).div_ceil(4)
    }

    /// Whether the run makes much of the feature.
    pub fn favours(&self, feature: Feature) -> bool {
        self.strengths[feature as usize] >= FAVOURITE
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.strengths[feature as usize] > 0
    }

    /// Whether the feature may appear at all. A few statements use one even in a run that didn't draw it.
    pub fn allows(&self, feature: Feature) -> bool {
        !self.banned.contains(&feature)
    }

    /// Whether the target has the SQL that came with SQLite 3.`minor`. Where releases differ and the
    /// documentation takes no side, the older one goes without that SQL too:
    ///
    /// - Before 3.55: `substr()` of an empty blob is NULL. `excluded.x` has no affinity or
    ///   collation in a comparison. In a STRICT table, an upsert's conflict comes before its type
    ///   error.
    /// - Before 3.55: A numeric column makes an integer of -0.0. A view shows other types. A column
    ///   can be renamed out of a stored NATURAL JOIN.
    /// - Before 3.51: A generated column of a STRICT table isn't held to its type.
    /// - Before 3.45: JSON functions refuse blobs, and `json_tree` numbers its rows in another way.
    /// - Before 3.39: `quote()` of a number may be a number.
    /// - Before 3.37: ADD COLUMN doesn't test its CHECK on the rows that are there.
    pub fn knows(&self, minor: u32) -> bool {
        knows(&self.capabilities, minor)
    }

    pub fn is_current(&self) -> bool {
        self.capabilities.is_current()
    }
}

fn knows(capabilities: &Capabilities, minor: u32) -> bool {
    capabilities.sql_version >= 3_000_000 + minor * 1000
}

pub(super) enum Rhythm {
    /// Every overlapping step is delayed at random, and the next begins within `longest_lead` ticks.
    Scramble { paces: Vec<Pace>, longest_lead: usize },
    /// Some steps pause at one call, while the next ones run whole.
    Interruptions,
}

impl Rhythm {
    pub fn draw(choices: &mut Choices, is_contended: bool) -> Self {
        if choices.percent(if is_contended { 65 } else { 35 }) {
            return Self::Interruptions;
        }
        let paces = choices.weighted(&[
            (5, vec![Pace::Jitter]),
            (2, vec![Pace::Stutter]),
            (1, vec![Pace::Steady, Pace::Jitter, Pace::Stutter, Pace::Stall]),
        ]);
        Self::Scramble { paces, longest_lead: choices.one_of(&[1, 16, 128]) }
    }
}
