//! All that is saved, and what a player does.

use glam::Vec2;
use tickback::prelude::*;
use tickback::rollback::PlayerId;

/// The end of the field that a player defends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Persist)]
pub enum Side {
    /// The host's.
    Left,
    /// The guest's, or the bot's.
    Right,
}

impl Side {
    /// In the order of their [`index`](Self::index).
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// Its place in a pair.
    pub fn index(self) -> usize {
        self as usize
    }

    /// Its player.
    pub fn player(self) -> PlayerId {
        PlayerId(self as u32)
    }

    /// The opposite one.
    pub fn other(self) -> Self {
        Self::BOTH[1 - self.index()]
    }

    /// The sign of `x` in its half.
    pub fn sign(self) -> f32 {
        [-1.0, 1.0][self.index()]
    }
}

/// The keys that are down. A held key is predicted rightly, where a press would not be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Persist)]
pub struct Input {
    /// Right if positive, left if negative.
    pub x: i8,
    /// Down if positive, up if negative.
    pub y: i8,
    /// Dash as soon as the ship can.
    pub dash: bool,
    /// Turn time back.
    pub rewind: bool,
}

/// What moves.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "body")]
pub struct Body {
    /// From the middle of the field.
    pub position: Vec2,
    /// In a tick.
    pub velocity: Vec2,
}

/// A player's ship.
#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "ship")]
pub struct Ship {
    /// Whose it is.
    pub side: Side,
    /// A unit vector.
    pub facing: Vec2,
    /// The ticks until it can dash.
    pub cooldown: u32,
}

impl Ship {
    /// The ticks from one dash to the next.
    pub const COOLDOWN: u32 = 55;
}

/// The ball.
#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "comet")]
pub struct Comet {
    /// Who touched it last.
    pub struck_by: Option<Side>,
}

/// A piece of the wall in front of a goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Persist)]
#[persist(name = "brick")]
pub struct Brick {
    /// Whose goal it guards.
    pub side: Side,
    /// Where in the wall it is.
    pub slot: u8,
}

/// Where a round stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
pub enum Phase {
    /// The ships stand still for so many more ticks.
    Kickoff(u32),
    /// The comet is in play.
    Play,
    /// This side has scored, and the next round is so many ticks away.
    Goal(Side, u32),
}

/// The state of the match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(name = "score")]
pub struct Score {
    /// For each side.
    pub goals: [u8; 2],
    /// Of this round.
    pub phase: Phase,
}

impl Score {
    /// The goals that win a match.
    pub const TO_WIN: u8 = 5;

    /// The side that has won, until the next match begins.
    pub fn winner(&self) -> Option<Side> {
        Side::BOTH.into_iter().find(|side| self.goals[side.index()] >= Self::TO_WIN)
    }
}

/// The state of turning time back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(name = "rewind")]
pub struct Rewind {
    /// What each side has left, up to [`FULL`](Self::FULL).
    pub charge: [u32; 2],
    /// Who turned time back in the last tick.
    pub by: Option<Side>,
    /// The tick whose step led forwards to this state.
    pub(super) came_from: Option<Tick>,
}

impl Rewind {
    /// A whole charge. A tick of play adds 1.
    pub const FULL: u32 = 900;
}

pub(super) fn schema() -> Result<Schema, crate::Error> {
    let components = Schema::builder().component::<Body>().component::<Ship>();
    let components = components.component::<Comet>().component::<Brick>();
    Ok(components.resource::<Score>().resource::<Rewind>().build()?)
}
