//! What a step tells the view.

use glam::Vec2;
use tickback::rollback::Effect;

use super::{Brick, Side};

/// What has happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A ship has dashed.
    Dash(Side),
    /// A ship has struck the comet.
    Strike(Side),
    /// The comet has bounced off the rim.
    Bounce,
    /// The comet has broken a brick.
    Break(Brick),
    /// This side has scored.
    Goal(Side),
}

/// Something to show once, however often its tick runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Event {
    /// What.
    pub kind: Kind,
    /// Where.
    pub at: Vec2,
    /// Which way, and how hard.
    pub velocity: Vec2,
}

impl Effect for Event {
    type Key = Kind;

    fn key(&self) -> Kind {
        self.kind
    }

    fn tolerance_ticks(&self) -> u32 {
        4
    }
}
