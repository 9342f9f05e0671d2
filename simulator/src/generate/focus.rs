//! The areas that a run dwells on, and how much of each feature that gives it.

use super::choices::Choices;
use crate::feature::{Area, Feature};
use crate::target::Capabilities;

/// The strength of a feature that a run makes much of.
pub(super) const FAVOURITE: usize = 16;

/// The features by which a row comes to be written, or a write has more to keep in step.
const WAYS_TO_WRITE: [Feature; 6] = [
    Feature::Upsert,
    Feature::ConflictMode,
    Feature::ForeignKey,
    Feature::Trigger,
    Feature::KeyChange,
    Feature::ExoticIndex,
];

/// The areas that a run dwells on. Many bugs need two, such as a savepoint and a spilled cache.
#[derive(Clone, Copy)]
pub(super) struct Focus([Option<Area>; 2]);

impl Focus {
    pub fn draw(choices: &mut Choices, capabilities: &Capabilities) -> Self {
        use Area::*;
        let first = choices.weighted(&[
            (3, None),
            (1, Some(Queries)),
            (3, Some(Writes)),
            (3, Some(Schema)),
            (2, Some(Storage)),
            (2, Some(Transactions)),
            (9, Some(Contention)),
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

    pub fn draw_solo(choices: &mut Choices) -> Self {
        use Area::{Queries, Schema, Writes};
        Self([Some(choices.weighted(&[(13, Queries), (5, Writes), (3, Schema)])), None])
    }

    pub fn has(self, area: Area) -> bool {
        self.0.contains(&Some(area))
    }
}

fn captures(capabilities: &Capabilities) -> bool {
    capabilities.change_capture || capabilities.dialect.commit_log.is_some()
}

pub(super) fn draw_strengths(
    choices: &mut Choices,
    focus: Focus,
    capabilities: &Capabilities,
) -> Vec<usize> {
    // Races need many cheap steps.
    let percents = if focus.has(Area::Contention) { [5, 15, 40] } else { [35, 55, 80] };
    let percent_on = choices.one_of(&percents);
    // What a write sets off, and what is logged of it, depends on how it came to change a row.
    let favourite = (!focus.has(Area::Contention)).then(|| choices.one_of(&WAYS_TO_WRITE));
    let strength = |&feature: &Feature| match (feature, feature.area()) {
        (_, Area::Details) => 4,
        (_, Area::Solo) => 0,
        (_, Area::Capture) if !captures(capabilities) => 0,
        _ if favourite == Some(feature) => FAVOURITE,
        _ if favourite.is_some_and(|it| companions(it).contains(&feature)) => 8,
        // A long reader keeps the log from starting over, so most runs must do without.
        (Feature::LongReader, area) if focus.has(area) => choices.one_of(&[0, 0, 0, 0, 8, 32]),
        (Feature::Crash, area) if focus.has(area) => choices.one_of(&[0, 4, 8, 16, 48]),
        (Feature::Checkpoint, area) if focus.has(area) => choices.one_of(&[16, 24, 32]),
        (Feature::Index, _) if focus.has(Area::Queries) => 8,
        (_, Area::Capture) if focus.has(Area::Capture) => choices.one_of(&[8, 16, 32]),
        (_, area) if focus.has(area) => choices.one_of(&[0, 4, 8, 12]),
        // Whatever else a run does, it may go wrong when it is cut short.
        (_, Area::Faults) if !focus.has(Area::Contention) && choices.percent(percent_on) => {
            choices.one_of(&[2, 4, 8, 8])
        }
        _ if choices.percent(percent_on) => choices.one_of(&[2, 4, 4, 8]),
        _ => 0,
    };
    Feature::ALL.iter().map(strength).collect()
}

pub(super) fn draw_solo_strengths(choices: &mut Choices, focus: Focus) -> Vec<usize> {
    use Feature::*;
    let percent_on = choices.one_of(&[60, 75, 90]);
    // Most runs make much of one feature, whose rarer forms would otherwise never meet.
    let favourites: &[_] = match focus.has(Area::Queries) {
        true => &[
            Window,
            Window,
            Compound,
            Grouping,
            Cte,
            Collation,
            Collation,
            MixedTypes,
            MixedTypes,
            Lookup,
            ExoticIndex,
            GeneratedColumn,
            View,
            Json,
            Extremes,
            Analyze,
            RowValue,
            JoinUsing,
            WithoutRowid,
            Query,
        ],
        false => &[
            Upsert,
            Returning,
            Trigger,
            ForeignKey,
            ConflictMode,
            GeneratedColumn,
            ExoticIndex,
            WithoutRowid,
            Strict,
            LongValue,
            TableCopy,
            UpdateFrom,
            KeyChange,
            View,
            Check,
            Collation,
            MixedTypes,
            Subquery,
            Upsert,
            Query,
        ],
    };
    let favourite = choices.one_of(favourites);
    let strength = |&feature: &Feature| {
        let percent = match (feature, feature.area()) {
            _ if feature == favourite => return FAVOURITE,
            _ if companions(favourite).contains(&feature) => return 8,
            (Alter, _) if focus.has(Area::Schema) => return choices.one_of(&[4, 8, 12]),
            (_, Area::Details) => return 4,
            (LongValue, _) if focus.has(Area::Queries) => 0,
            (LongValue, _) => 20,
            (Reconnect, _) => 40,
            (_, Area::Contention | Area::Faults | Area::Capture) => 0,
            (Attach | Utf16 | AutoVacuum | LowMemory, _) => 6,
            (Temp | CaseSensitiveLike | PragmaFunction | RegisteredCollation, _) => 12,
            (RecursiveTriggers, _) => 15,
            (Json | Date | Math | Tuning, _) => 35,
            (Join | Subquery | Index | Query | Define, _) => 95,
            (_, Area::Writes) if focus.has(Area::Queries) => percent_on - 20,
            _ => percent_on,
        };
        if choices.percent(percent) { choices.one_of(&[2, 4, 4, 4, 8]) } else { 0 }
    };
    Feature::ALL.iter().map(strength).collect()
}

/// What a feature needs beside it to have anything to do.
fn companions(feature: Feature) -> &'static [Feature] {
    use Feature::*;
    match feature {
        Upsert | ConflictMode => &[Unique, NotNull, Upsert],
        ForeignKey => &[Unique, KeyChange, ConflictMode, Transaction],
        KeyChange => &[Unique, ForeignKey],
        Trigger => &[ConflictMode, Unique],
        ExoticIndex | Analyze | Collation | RowValue | MixedTypes => &[Index, Lookup],
        GeneratedColumn => &[Index],
        Window | Compound | Grouping => &[Subquery],
        _ => &[],
    }
}
