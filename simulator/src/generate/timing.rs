//! How steps overlap.
//!
//! Races come in two shapes. Some need several connections to take turns call by call, which random
//! delays give. Others need one connection to stand still between two of its calls while another
//! does a whole commit or checkpoint. Random delays almost never give that, as the other would have
//! to win twenty turns in a row. So a run has one [`Rhythm`] or the other.

use super::choices::Choices;
use super::guess::Traffic;
use super::profile::{Profile, Rhythm};
use crate::case::{ConnectionId, Pace, Step, Timing};

/// The timing of a step. `interrupts` tells whether it runs within the pause of the step before.
pub(super) fn timing(
    choices: &mut Choices,
    profile: &Profile,
    traffic: Traffic,
    interrupts: bool,
) -> Option<Timing> {
    if !choices.percent(profile.overlap_percent) {
        return None;
    }
    match &profile.rhythm {
        Rhythm::Scramble { paces, longest_lead } => Some(Timing {
            lead: choices.magnitude(*longest_lead) as u32 - 1,
            pace: choices.one_of(paces),
            seed: choices.small_seed(),
        }),
        Rhythm::Interruptions => {
            choices.percent(if interrupts { 10 } else { 55 }).then(|| pause(choices, traffic))
        }
    }
}

/// A step's first calls take its locks and its snapshot, so they get more of the pauses.
fn pause(choices: &mut Choices, traffic: Traffic) -> Timing {
    let calls: &[usize] = match traffic {
        Traffic::None | Traffic::Reads | Traffic::Spills => &[4, 4, 8, 16],
        Traffic::Checkpoints => &[4, 4, 4, 12, 32],
        Traffic::Commits => &[4, 8, 16, 32],
        Traffic::Recovers => &[16, 64],
    };
    let reach = choices.one_of(calls);
    // A small commit takes about twenty ticks.
    let ticks = 8 + 8 * choices.magnitude(31);
    Timing { lead: choices.below(reach) as u32, pace: Pace::Pause(ticks as u32), seed: 0 }
}

/// The connection that is paused as the step after these begins.
pub(super) fn paused(steps: &[Step]) -> Option<ConnectionId> {
    let last = steps.last()?;
    matches!(last.timing?.pace, Pace::Pause(_)).then_some(last.conn)
}
