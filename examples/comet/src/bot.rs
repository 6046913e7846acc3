//! An opponent. It sees only its own peer's world, and presses keys as a player does.

use glam::{Vec2, vec2};
use hecs::World;

use crate::dice::Dice;
use crate::rules::{Body, Comet, Input, Ship, Side, field};

/// Gets behind the comet, and drives it at the other goal.
#[derive(Debug)]
pub struct Bot {
    side: Side,
    dice: Dice,
    keys: Input,
    /// The ticks until it looks again.
    hold: u32,
}

impl Bot {
    /// A bot that defends `side`.
    pub fn new(side: Side, seed: u64) -> Self {
        Self { side, dice: Dice(seed), keys: Input::default(), hold: 0 }
    }

    /// Its input for one more tick.
    pub fn input(&mut self, world: &World) -> Input {
        if self.hold == 0 {
            self.keys = self.decide(world).unwrap_or_default();
            self.hold = self.dice.between(4.0, 10.0) as u32;
        }
        self.hold -= 1;
        self.keys
    }

    fn decide(&mut self, world: &World) -> Option<Input> {
        let mut ships = world.query::<(&Ship, &Body)>();
        let (_, own) = ships.iter().find(|(ship, _)| ship.side == self.side)?;
        let comet = *world.query::<&Body>().with::<&Comet>().iter().next()?;

        let soon = (own.position.distance(comet.position) / 12.0).min(18.0);
        let ball = (comet.position + comet.velocity * soon).clamp(-field::HALF, field::HALF);
        let goal = vec2(field::HALF.x * -self.side.sign(), self.dice.between(-70.0, 70.0));
        let (shot, to_ball) = ((goal - ball).normalize_or_zero(), ball - own.position);
        let aim = to_ball.normalize_or_zero().dot(shot);
        let target = if aim > 0.6 {
            ball - shot * field::SHIP
        } else {
            // Round the comet, so as not to knock it the wrong way.
            let wide = shot.perp() * -to_ball.dot(shot.perp()).signum();
            ball - shot * 70.0 + wide * if aim < -0.3 { 60.0 } else { 0.0 }
        };
        let slip = Vec2::from([(); 2].map(|()| self.dice.between(-14.0, 14.0)));
        let way = (target + slip - own.position - own.velocity * 5.0).normalize_or_zero();
        let [x, y] = way.to_array().map(|part| i8::from(part > 0.38) - i8::from(part < -0.38));
        Some(Input { x, y, dash: aim > 0.85 && to_ball.length() < 130.0, rewind: false })
    }
}
