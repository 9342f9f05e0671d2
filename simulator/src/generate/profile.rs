//! What one run is made of: its settings, and how much of each feature it gets.

use super::Recipe;
use super::choices::Choices;
use super::timing::Rhythm;
use crate::case::{FaultKind, JournalMode, Settings, Synchronous};
use crate::feature::{Area, Feature};
use crate::target::Capabilities;

/// One run in this many, of those with the smallest pages, has ballast. It costs about ten others.
const BALLAST_RARITY: usize = 40;

pub(super) struct Profile {
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub step_count: usize,
    pub connections: usize,
    /// How many steps in a hundred overlap the next.
    pub overlap_percent: usize,
    pub rhythm: Rhythm,
    pub fault_kinds: Vec<FaultKind>,
    /// Keys and small integers lie below this. The lower it is, the more they collide.
    pub key_limit: usize,
    /// The run switches the replication log on, and has a replica.
    pub replicates: bool,
    /// How many reads and writes in a hundred go to the table of counters.
    pub counter_percent: usize,
    /// How many constants in a hundred come from a few that types and collations make equal.
    pub lookalike_percent: usize,
    pub auto_vacuums: bool,
    /// The run has a table of thousands of pages.
    pub has_ballast: bool,
    /// For each feature, in quarters: 0 is off, and 4 is its usual share.
    strengths: Vec<usize>,
    /// What the user has switched off, and what the target lacks.
    banned: Vec<Feature>,
}

impl Profile {
    pub fn draw(choices: &mut Choices, recipe: &Recipe, capabilities: &Capabilities) -> Self {
        let focus = Focus::draw(choices, capabilities);
        let is_contended = focus.has(Area::Contention);
        let mut strengths = draw_strengths(choices, focus, capabilities);
        let unoffered = Feature::OPTIONAL.iter().filter(|it| !capabilities.offers.contains(it));
        let banned: Vec<Feature> =
            unoffered.chain(&recipe.without).chain(&capabilities.lacks).copied().collect();
        for &feature in &banned {
            strengths[feature as usize] = 0;
        }
        let strength = |feature: Feature| strengths[feature as usize];
        let connections = match strength(Feature::LongReader) {
            // Each reader at a version of its own takes one of the log's few read marks.
            32.. => choices.between(5, 8),
            1.. if is_contended => choices.between(2, 6),
            _ if is_contended => choices.between(2, 4),
            _ => {
                choices.weighted(&[(4, 3), (6, 2), (2, 4), (1, 5), (1, 6), (1, 7), (1, 8), (5, 1)])
            }
        };
        let mut settings = draw_settings(choices, capabilities, focus);
        if strength(Feature::Tuning) > 0 {
            settings.pragmas = draw_tuning(choices, connections);
        }
        settings.allow_known_bugs = capabilities.shares_sqlite_bugs;
        for pragma in &recipe.pragmas {
            // The caller has checked each one.
            let _ = settings.set_pragma(pragma);
        }
        let replicates = super::replication::draw(choices, capabilities, &mut settings);
        let has_ballast = choices.below(BALLAST_RARITY) == BALLAST_RARITY - 1
            && settings.page_size == 512
            && !replicates
            && !banned.contains(&Feature::Ballast);
        let is_about_pages = [Area::Contention, Area::Transactions, Area::Faults]
            .into_iter()
            .any(|it| focus.has(it));
        let has_counters = choices.percent(if is_about_pages { 50 } else { 5 })
            && settings.page_size <= 4096
            && [Feature::Counters, Feature::Subquery].iter().all(|it| !banned.contains(it));
        let length = if has_ballast { 6 } else { 24 };
        Self {
            step_count: recipe
                .steps
                .unwrap_or_else(|| 15 + 12 * choices.magnitude(length) + choices.below(12)),
            connections,
            overlap_percent: match connections {
                1 => 0,
                _ if banned.contains(&Feature::Overlap) => 0,
                _ if is_contended => 100,
                _ => choices.one_of(&[10, 30, 80, 100]),
            },
            rhythm: Rhythm::draw(choices, is_contended),
            fault_kinds: draw_fault_kinds(choices, &settings, capabilities),
            key_limit: choices.one_of(&[8, 20, 20, 60, 500]),
            replicates,
            auto_vacuums: choices.percent(strength(Feature::AutoVacuum).min(8) * 8)
                && !banned.contains(&Feature::Vacuum),
            has_ballast,
            lookalike_percent: match strength(Feature::MixedTypes) {
                1.. if focus.has(Area::Queries) => choices.one_of(&[0, 50, 90, 90]),
                _ => 0,
            },
            counter_percent: if has_counters { choices.one_of(&[30, 60, 90]) } else { 0 },
            strengths,
            banned,
            settings,
            capabilities: capabilities.clone(),
        }
    }

    /// A weight or percentage, scaled by how much of the feature this run gets.
    pub fn share(&self, feature: Feature, usual: usize) -> usize {
        (usual * self.strengths[feature as usize]).div_ceil(4)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.strengths[feature as usize] > 0
    }

    /// Whether the feature may appear at all. A few statements use one even in a run that didn't draw it.
    pub fn allows(&self, feature: Feature) -> bool {
        !self.banned.contains(&feature)
    }

    /// Whether the target has the SQL that came with SQLite 3.`minor`.
    pub fn knows(&self, minor: u32) -> bool {
        self.capabilities.sql_version >= 3_000_000 + minor * 1000
    }

    /// Whether the target turns every real into the same text as the reference. Releases differ in how many digits they give.
    pub fn prints_reals_alike(&self) -> bool {
        self.capabilities.sql_version / 1000 == rusqlite::version_number().unsigned_abs() / 1000
    }
}

/// The areas that a run dwells on. Many bugs need two, such as a savepoint and a spilled cache.
#[derive(Clone, Copy)]
struct Focus([Option<Area>; 2]);

impl Focus {
    fn draw(choices: &mut Choices, capabilities: &Capabilities) -> Self {
        use Area::*;
        let first = choices.weighted(&[
            (3, None),
            (4, Some(Queries)),
            (3, Some(Writes)),
            (3, Some(Schema)),
            (2, Some(Storage)),
            (2, Some(Transactions)),
            (8, Some(Contention)),
            (3, Some(Faults)),
            (usize::from(captures(capabilities)) * 3, Some(Capture)),
        ]);
        let second = choices.one_of(&[Schema, Storage, Transactions, Transactions, Faults]);
        let percent = match first {
            Some(Contention) => 10,
            Some(Schema) => 60,
            _ => 30,
        };
        Self([first, choices.percent(percent).then_some(second)])
    }

    fn has(self, area: Area) -> bool {
        self.0.contains(&Some(area))
    }
}

fn captures(capabilities: &Capabilities) -> bool {
    capabilities.change_capture || capabilities.dialect.commit_log.is_some()
}

fn draw_strengths(choices: &mut Choices, focus: Focus, capabilities: &Capabilities) -> Vec<usize> {
    // Races need many cheap steps.
    let percents = if focus.has(Area::Contention) { [5, 15, 40] } else { [35, 55, 80] };
    let percent_on = choices.one_of(&percents);
    let strength = |&feature: &Feature| match (feature, feature.area()) {
        (_, Area::Details) => 4,
        (_, Area::Capture) if !captures(capabilities) => 0,
        // A long reader keeps the log from starting over, so most runs must do without.
        (Feature::LongReader, area) if focus.has(area) => choices.one_of(&[0, 0, 0, 0, 8, 32]),
        (Feature::Crash, area) if focus.has(area) => choices.one_of(&[0, 4, 8, 16, 48]),
        (Feature::Checkpoint, area) if focus.has(area) => choices.one_of(&[16, 24, 32]),
        (Feature::Index, _) if focus.has(Area::Queries) => 8,
        (_, Area::Capture) if focus.has(Area::Capture) => choices.one_of(&[8, 16, 32]),
        (_, area) if focus.has(area) => choices.one_of(&[0, 4, 8, 12]),
        _ if choices.percent(percent_on) => choices.one_of(&[2, 4, 4, 8]),
        _ => 0,
    };
    Feature::ALL.iter().map(strength).collect()
}

fn draw_settings(choices: &mut Choices, capabilities: &Capabilities, focus: Focus) -> Settings {
    let is_contended = focus.has(Area::Contention);
    // Connections meet in the log, while the rollback modes differ only under faults.
    let wal_weight = match (is_contended, focus.has(Area::Faults)) {
        (true, _) => 24,
        (false, true) => 3,
        (false, false) => 9,
    };
    let weigh = |&mode: &JournalMode| (if mode == JournalMode::Wal { wal_weight } else { 1 }, mode);
    let journal_mode =
        choices.weighted(&capabilities.journal_modes.iter().map(weigh).collect::<Vec<_>>());
    let synchronous = match journal_mode {
        JournalMode::Wal => choices.weighted(&[(3, Synchronous::Full), (2, Synchronous::Normal)]),
        _ => choices.one_of(&[Synchronous::Full, Synchronous::Extra]),
    };
    let sizes = [
        (90, 512),
        (50, 1024),
        (15, 2048),
        (30, 4096),
        (4, 8192),
        (2, 16384),
        (2, 32768),
        (4, 65536),
    ];
    // Only a synced commit is padded to a whole sector, out of reach of the next write.
    let damages_sectors = capabilities.survives_sector_damage
        && synchronous >= Synchronous::Full
        && choices.percent(if focus.has(Area::Faults) { 30 } else { 10 });
    let spills = focus.has(Area::Storage) || focus.has(Area::Transactions);
    Settings {
        page_size: choices.weighted(&sizes),
        cache_pages: choices.one_of(if spills {
            &[2, 2, 5, 10, 100]
        } else {
            &[2, 5, 10, 20, 100, 2000]
        }),
        journal_mode,
        synchronous,
        busy_timeout_ms: choices.one_of(if is_contended { &[0, 0, 1, 5] } else { &[0, 2, 10, 50] }),
        autocheckpoint_frames: choices.one_of(&[0, 1, 1, 5, 20, 100, 1000]),
        foreign_keys: choices.percent(80),
        powersafe_overwrite: !damages_sectors,
        sector_bytes: if damages_sectors { choices.one_of(&[512, 512, 2048, 4096]) } else { 512 },
        ..Settings::default()
    }
}

/// Settings that change how files and memory are used, and no result.
fn draw_tuning(choices: &mut Choices, connections: usize) -> Vec<String> {
    let pragmas: [(usize, &[&str]); 6] = [
        (25, &["secure_delete=1", "secure_delete=fast"]),
        (30, &["journal_size_limit=0", "journal_size_limit=3000"]),
        (10, &["cache_spill=0", "cache_spill=20"]),
        (15, &["temp_store=memory"]),
        (10, &["automatic_index=0"]),
        (if connections == 1 { 50 } else { 0 }, &["locking_mode=exclusive"]),
    ];
    let draw = |(percent, forms): (usize, &[&str])| {
        choices.percent(percent).then(|| choices.one_of(forms).to_owned())
    };
    pragmas.into_iter().filter_map(draw).collect()
}

fn draw_fault_kinds(
    choices: &mut Choices,
    settings: &Settings,
    capabilities: &Capabilities,
) -> Vec<FaultKind> {
    let least_safe = if settings.journal_mode == JournalMode::Wal {
        Synchronous::Normal
    } else {
        Synchronous::Full
    };
    let is_fair = |kind: &FaultKind| match kind {
        FaultKind::LossySync => capabilities.survives_lossy_sync,
        FaultKind::PowerLoss | FaultKind::TornWrite => settings.synchronous >= least_safe,
        _ => true,
    };
    let percent_on = choices.one_of(&[40, 70, 100]);
    FaultKind::ALL.iter().copied().filter(is_fair).filter(|_| choices.percent(percent_on)).collect()
}
