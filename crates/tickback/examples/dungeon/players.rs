//! Two scripted players, and a link on which the inputs of one of them arrive late.

use std::ops::RangeInclusive;

use tickback::prelude::*;
use tickback::rollback::PlayerId;

use crate::dice::Dice;
use crate::state::{HEADINGS, Heading};
use crate::statuses::Spell;

pub const LOCAL: PlayerId = PlayerId(0);
pub const REMOTE: PlayerId = PlayerId(1);
pub const PLAYERS: [PlayerId; 2] = [LOCAL, REMOTE];

const SEED: u64 = 2;
const DELAY_TICKS: RangeInclusive<u64> = 5..=8;
const TICKS_PER_DELAY_CHANGE: u32 = 4;

#[derive(Clone, Copy, Persist)]
#[persist(name = "command")]
pub struct Command {
    pub heading: Heading,
    pub spell: Option<Spell>,
}

impl Command {
    /// Restless players defeat the prediction, so nearly every input that is late causes a rollback.
    fn random(dice: &mut Dice) -> Self {
        Self {
            heading: dice.pick(&HEADINGS),
            spell: dice.one_in(2).then(|| dice.pick(&Spell::ALL)),
        }
    }
}

/// What the players do in one tick.
pub struct Turn {
    pub tick: Tick,
    pub local: Command,
    pub remote: Command,
    /// The frame in which the remote command arrives.
    pub arrival_frame: u64,
}

pub fn script(ticks: u64) -> Vec<Turn> {
    let (mut dice, mut delay) = (Dice(SEED), *DELAY_TICKS.end());
    let turn = |tick| {
        if dice.one_in(TICKS_PER_DELAY_CHANGE) {
            delay =
                dice.pick(&[delay - 1, delay + 1]).clamp(*DELAY_TICKS.start(), *DELAY_TICKS.end());
        }
        let (local, remote) = (Command::random(&mut dice), Command::random(&mut dice));
        Turn { tick: Tick(tick), local, remote, arrival_frame: tick + delay }
    };
    (0..ticks).map(turn).collect()
}
