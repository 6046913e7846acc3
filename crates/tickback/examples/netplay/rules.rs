//! The shooter's data and arithmetic, which need no ECS.

use tickback::rollback::{Effect, PlayerId};
use tickback::{Persist, Tick};

const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const FIRE: u8 = 4;
const HALF_WIDTH: f32 = 6.0;
const HIT_RADIUS: f32 = 0.6;
const FULL_HEALTH: u32 = 100;
const RELOAD_TICKS: u32 = 5;

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "ship")]
pub struct Ship {
    pub player: PlayerId,
    x: f32,
    health: u32,
    reload: u32,
}

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "bullet")]
pub struct Bullet {
    owner: PlayerId,
    x: f32,
    speed: f32,
    is_heavy: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    Shot(PlayerId),
    Hit(PlayerId),
    Destroyed(PlayerId),
}

impl Effect for Cue {
    type Key = Self;

    fn key(&self) -> Self {
        *self
    }

    fn tolerance_ticks(&self) -> u32 {
        2
    }

    /// A kill goes on the scoreboard, which should never take one back.
    fn waits_for_confirmation(&self) -> bool {
        matches!(self, Self::Destroyed(_))
    }
}

/// The buttons that a player holds. They change every few ticks.
pub fn script(player: PlayerId, tick: Tick) -> u8 {
    let phase = tick.0 / u64::from(5 + 2 * player.0) + 1_000 * u64::from(player.0);
    (phase.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61) as u8
}

impl Ship {
    pub fn new(player: PlayerId) -> Self {
        Self { player, x: 6.0 * player.0 as f32 - 3.0, health: FULL_HEALTH, reload: 0 }
    }

    /// Returns the bullets that it fires: a light and a heavy one, side by side.
    pub fn steer(&mut self, buttons: u8) -> Option<[Bullet; 2]> {
        let direction = f32::from(buttons & RIGHT != 0) - f32::from(buttons & LEFT != 0);
        self.x = (self.x + 0.1 * direction).clamp(1.0 - HALF_WIDTH, HALF_WIDTH - 1.0);
        self.reload = self.reload.saturating_sub(1);
        (buttons & FIRE != 0 && self.reload == 0).then(|| {
            self.reload = RELOAD_TICKS;
            let speed = if self.player == PlayerId(0) { 0.5 } else { -0.5 };
            [false, true].map(|is_heavy| Bullet { owner: self.player, x: self.x, speed, is_heavy })
        })
    }
}

impl Bullet {
    /// Says whether it flies on. A heavy bullet takes a share of the health and a light one a fixed
    /// amount, so the damage depends on which of them a query visits first.
    pub fn fly<'a>(
        &mut self,
        mut ships: impl Iterator<Item = &'a mut Ship>,
        mut emit: impl FnMut(Cue),
    ) -> bool {
        self.x += self.speed;
        let is_hit =
            |ship: &&mut Ship| ship.player != self.owner && (ship.x - self.x).abs() < HIT_RADIUS;
        let Some(ship) = ships.find(is_hit) else { return self.x.abs() < HALF_WIDTH };
        ship.health = ship.health.saturating_sub(if self.is_heavy { ship.health / 4 } else { 9 });
        emit(Cue::Hit(ship.player));
        if ship.health == 0 {
            ship.health = FULL_HEALTH;
            emit(Cue::Destroyed(ship.player));
        }
        false
    }
}
