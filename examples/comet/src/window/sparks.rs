//! What events look like. The driver delivers each once, and cancels those that a rollback undoes.

use comet::dice::Dice;
use comet::rules::{Event, Kind};
use macroquad::prelude::*;
use tickback::rollback::{EffectEvent, EffectId, EffectStatus};

use super::palette::{self, BRIGHT, GOLD, faded, mix};
use super::pen::{Pen, circle};

struct Burst {
    id: EffectId,
    at: Vec2,
    color: Color,
    reach: f32,
    seconds: f32,
    /// From 0 to 1.
    age: f32,
    /// Where each spark ends, from the middle.
    rays: Vec<Vec2>,
}

pub struct Sparks {
    dice: Dice,
    bursts: Vec<Burst>,
    tremor: f32,
    shake: Vec2,
}

impl Sparks {
    pub fn new() -> Self {
        Self { dice: Dice(5), bursts: Vec::new(), tremor: 0.0, shake: Vec2::ZERO }
    }

    pub fn update(&mut self, events: &[EffectEvent<Event>], seconds: f32) {
        self.bursts.retain_mut(|burst| {
            burst.age += seconds / burst.seconds;
            burst.age < 1.0
        });
        self.tremor *= (-7.0 * seconds).exp();
        for news in events {
            match news.status {
                EffectStatus::Delivered => self.burst(news.id, news.effect),
                EffectStatus::Cancelled => self.bursts.retain(|burst| burst.id != news.id),
                _ => {}
            }
        }
        self.shake = Vec2::from([(); 2].map(|()| self.dice.between(-1.0, 1.0))) * self.tremor;
    }

    /// By how much the field is drawn out of place.
    pub fn shake(&self) -> Vec2 {
        self.shake
    }

    fn burst(&mut self, id: EffectId, Event { kind, at, velocity }: Event) {
        let (color, count, reach, seconds, tremor, lean) = match kind {
            Kind::Dash(side) => (palette::of(side), 10, 45.0, 0.35, 0.0, -1.2),
            Kind::Strike(side) => (
                mix(palette::of(side), GOLD, 0.5),
                18,
                35.0 + 4.0 * velocity.length(),
                0.5,
                0.0,
                0.5,
            ),
            Kind::Bounce => (GOLD, 8, 40.0, 0.35, 0.0, 0.6),
            Kind::Break(brick) => (palette::of(brick.side), 34, 130.0, 0.9, 3.0, 0.5),
            Kind::Goal(side) => (palette::of(side), 110, 420.0, 1.3, 10.0, -0.4),
        };
        let lean = velocity.normalize_or_zero() * lean;
        let mut ray = |_| {
            (Vec2::from_angle(self.dice.between(0.0, 6.3)) + lean)
                * self.dice.between(0.2, 1.0)
                * reach
        };
        let rays = (0..count).map(&mut ray).collect();
        self.bursts.push(Burst { id, at, color, reach, seconds, age: 0.0, rays });
        self.tremor = self.tremor.max(tremor);
    }

    pub fn draw(&self, pen: &mut Pen) {
        let flown = |age: f32| 1.0 - (1.0 - age.max(0.0)).powi(3);
        for &Burst { at, color, reach, age, ref rays, .. } in &self.bursts {
            let left = 1.0 - age;
            pen.glow(at, reach, faded(color, 0.6 * left * left));
            pen.stroke(
                &circle(at, 6.0 + 0.6 * reach * flown(age)),
                2.0,
                faded(color, 0.7 * left * left),
            );
            for ray in rays {
                let ends = [age - 0.1, age + 0.02].map(|age| at + *ray * flown(age));
                pen.stroke(&ends, 2.0, faded(mix(color, BRIGHT, left * 0.6), 1.5 * left));
            }
        }
    }
}
