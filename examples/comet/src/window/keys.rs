//! The keyboard.

use comet::bot::Bot;
use comet::net::{Conditions, Session};
use comet::rules::{Input, Side};
use hecs::World;
use macroquad::input::KeyCode::*;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed};

pub struct Keys {
    side: Side,
    shows_overlay: bool,
    autopilot: Option<Bot>,
    /// A press is kept until a tick takes it, since a frame may run none.
    has_dashed: bool,
}

impl Keys {
    pub fn new(side: Side) -> Self {
        Self { side, shows_overlay: true, autopilot: None, has_dashed: false }
    }

    /// Call it once a frame.
    pub fn read(&mut self, session: &mut Session) {
        let (conditions, worst) = (&mut session.conditions, Conditions::WORST);
        conditions.delay_ms = adjusted(conditions.delay_ms, [Key1, Key2], 20).min(worst.delay_ms);
        conditions.loss_percent =
            adjusted(conditions.loss_percent, [Key3, Key4], 5).min(worst.loss_percent);
        if is_key_pressed(M) {
            session.peer.set_smoothing(!session.peer.is_smoothing());
        }
        if is_key_pressed(B) {
            self.autopilot = self.autopilot.is_none().then(|| Bot::new(self.side, 7));
        }
        self.shows_overlay ^= is_key_pressed(Tab);
        self.has_dashed |= is_key_pressed(Space);
    }

    pub fn input(&mut self, world: &World) -> Input {
        let down = |keys: [KeyCode; 2]| i8::from(keys.into_iter().any(is_key_down));
        let own = Input {
            x: down([D, Right]) - down([A, Left]),
            y: down([S, Down]) - down([W, Up]),
            dash: std::mem::take(&mut self.has_dashed) || is_key_down(Space),
            rewind: is_key_down(R),
        };
        self.autopilot.as_mut().map_or(own, |bot| Input { rewind: own.rewind, ..bot.input(world) })
    }

    pub fn shows_overlay(&self) -> bool {
        self.shows_overlay
    }

    pub fn has_autopilot(&self) -> bool {
        self.autopilot.is_some()
    }
}

fn adjusted(value: u32, [less, more]: [KeyCode; 2], step: u32) -> u32 {
    let by = |key| step * u32::from(is_key_pressed(key));
    (value + by(more)).saturating_sub(by(less))
}
