//! The bricks, the ships and the comet, where the presenters say.

use std::collections::{BTreeMap, VecDeque};
use std::f32::consts::{FRAC_PI_2, TAU};

use comet::net::Peer;
use comet::rules::{Brick, Comet, Ship, field};
use macroquad::prelude::*;
use tickback::PersistentId;

use super::palette::{self, BRIGHT, GOLD, NIGHT, faded, mix};
use super::pen::{Ink, Pen, arc, circle, rounded_box};

const TRAIL_SECONDS: f32 = 0.55;
/// It bounds the points of a trail at any frame rate.
const TRAIL_STEP: f32 = 4.0;

pub fn draw(pen: &mut Pen, peer: &Peer) {
    for brick in &mut peer.world().query::<&Brick>() {
        let color = palette::of(brick.side);
        let outline = rounded_box(field::place_of(*brick), field::BRICK - 2.5, 3.0);
        pen.fill(&outline, faded(color, 0.45));
        pen.neon(&outline, 1.3, mix(color, BRIGHT, 0.25));
    }
    for (id, ship) in &mut peer.world().query::<(&PersistentId, &Ship)>() {
        if let Some((at, heading)) = peer.position(*id).zip(peer.heading(*id)) {
            draw_ship(pen, ship, at, heading);
        }
    }
    for (id, comet) in &mut peer.world().query::<(&PersistentId, &Comet)>() {
        let Some(at) = peer.position(*id) else { continue };
        pen.glow(at, 110.0, faded(tint(comet), 0.35));
        pen.glow(at, 38.0, GOLD);
        let outline = circle(at, field::COMET - 2.0);
        pen.fill(&outline, BRIGHT);
        pen.neon(&outline, 2.0, mix(GOLD, BRIGHT, 0.6));
    }
}

fn tint(comet: &Comet) -> Color {
    comet.struck_by.map_or(GOLD, palette::of)
}

fn draw_ship(pen: &mut Pen, ship: &Ship, at: Vec2, heading: Vec2) {
    let (color, hull) = (palette::of(ship.side), circle(at, field::SHIP - 1.5));
    pen.glow(at, 90.0, faded(color, 0.3));
    pen.fill(&hull, mix(NIGHT, color, 0.2));
    pen.stroke(&hull, 2.0, faded(color, 0.4));
    // The ring closes as the dash comes back.
    let charged = 1.0 - ship.cooldown as f32 / Ship::COOLDOWN as f32;
    let ring = if ship.cooldown == 0 {
        hull
    } else {
        arc(at, field::SHIP - 1.5, -FRAC_PI_2, TAU * charged)
    };
    pen.neon(&ring, 3.0, color);

    let arrow =
        [vec2(-3.0, 0.0), vec2(-9.0, -9.0), vec2(13.0, 0.0), vec2(-9.0, 9.0), vec2(-3.0, 0.0)];
    let arrow = arrow.map(|point| at + heading.rotate(point));
    pen.fill(&arrow, BRIGHT);
    pen.stroke(&arrow, 1.2, BRIGHT);
}

struct Mark {
    at: Vec2,
    age: f32,
    color: Color,
    width: f32,
}

/// Where things were drawn lately, newest first. A correction that is not smoothed shows as a kink.
#[derive(Default)]
pub struct Trails(BTreeMap<PersistentId, VecDeque<Mark>>);

impl Trails {
    pub fn update(&mut self, peer: &Peer, seconds: f32) {
        self.0.retain(|_, marks| {
            marks.iter_mut().for_each(|mark| mark.age += seconds / TRAIL_SECONDS);
            marks.retain(|mark| mark.age < 1.0);
            !marks.is_empty()
        });
        for (id, ship, comet) in
            &mut peer.world().query::<(&PersistentId, Option<&Ship>, Option<&Comet>)>()
        {
            let ship = ship.map(|ship| (faded(palette::of(ship.side), 0.4), 0.9 * field::SHIP));
            let look =
                ship.or(comet.map(|comet| (mix(tint(comet), GOLD, 0.35), 1.5 * field::COMET)));
            let Some(((color, width), at)) = look.zip(peer.position(*id)) else { continue };
            let marks = self.0.entry(*id).or_default();
            if marks.front().is_none_or(|last| last.at.distance(at) > TRAIL_STEP) {
                marks.push_front(Mark { at, age: 0.0, color, width });
                marks.truncate(200);
            }
        }
    }

    pub fn draw(&self, pen: &mut Pen) {
        for marks in self.0.values() {
            let points = Vec::from_iter(marks.iter().map(|mark| mark.at));
            for (is_core, share) in [(false, 0.55), (true, 0.25)] {
                pen.ribbon(&points, |index| {
                    let Mark { age, color, width, .. } = marks[index];
                    let (left, white) = (1.0 - age, BRIGHT.with_alpha(color.a));
                    let color =
                        if is_core { mix(color, white, left * 0.8) } else { faded(color, 0.7) };
                    Ink {
                        color: faded(color, left),
                        width: width * share * left,
                        blur: 1.0 + width * share * left,
                    }
                });
            }
        }
    }
}
