//! What never moves: the stars, the floor and the rim.

use std::f32::consts::FRAC_PI_2;

use comet::dice::Dice;
use comet::rules::Side;
use comet::rules::field::{CORNER, GOAL, HALF};
use macroquad::prelude::*;

use super::palette::{self, BRIGHT, FLOOR, LINE, VIOLET, faded, mix};
use super::pen::{Ink, Pen, arc, circle, rounded_box};

const GRID: f32 = 46.0;

/// The field turns violet as `rewinding` goes from 0 to 1.
pub fn draw(pen: &mut Pen, rewinding: f32) {
    let mut dice = Dice(3);
    for _ in 0..160 {
        let at = vec2(dice.between(-760.0, 760.0), dice.between(-440.0, 440.0));
        pen.glow(at, dice.between(1.2, 2.8), faded(BRIGHT, dice.between(0.2, 0.8)));
    }
    let tint = |side| mix(palette::of(side), VIOLET, rewinding);
    pen.fill(&rounded_box(Vec2::ZERO, HALF, CORNER), mix(FLOOR, VIOLET, 0.1 * rewinding));
    for side in Side::BOTH {
        pen.glow(vec2(HALF.x * side.sign(), 0.0), 400.0, faded(tint(side), 0.2));
    }
    draw_grid(pen);
    pen.stroke(&circle(Vec2::ZERO, 2.0 * GRID), 1.5, faded(LINE, 0.6));
    for sign in [-1.0, 1.0] {
        pen.stroke(
            &[vec2(0.0, 2.0 * GRID * sign), vec2(0.0, HALF.y * sign)],
            1.5,
            faded(LINE, 0.6),
        );
    }
    for side in Side::BOTH {
        draw_half(pen, side, tint(side), mix(LINE, VIOLET, rewinding));
    }
}

fn draw_grid(pen: &mut Pen) {
    for (along, across) in [(Vec2::X, Vec2::Y), (Vec2::Y, Vec2::X)] {
        let lines = ((HALF.dot(across) - 1.0) / GRID) as i16;
        for offset in (-lines..=lines).map(|line| f32::from(line) * GRID) {
            let into_corner = (offset.abs() - HALF.dot(across) + CORNER).max(0.0);
            let reach = HALF.dot(along) - CORNER + (CORNER.powi(2) - into_corner.powi(2)).sqrt();
            pen.stroke(
                &[-reach, reach].map(|end| across * offset + along * end),
                1.0,
                faded(LINE, 0.13),
            );
        }
    }
}

fn draw_half(pen: &mut Pen, side: Side, color: Color, middle: Color) {
    let mirrored = |point: Vec2| point * vec2(side.sign(), 1.0);
    let area = arc(vec2(HALF.x, 0.0), GOAL.y, FRAC_PI_2, 2.0 * FRAC_PI_2);
    pen.stroke(&Vec::from_iter(area.into_iter().map(mirrored)), 1.5, faded(color, 0.3));

    // In pieces that end at the posts, since a wide glow would fold over at a corner.
    let (post, back) = (vec2(HALF.x, GOAL.y + 2.0), HALF.x + GOAL.x);
    let mut rim = arc(HALF - CORNER, CORNER, 0.0, FRAC_PI_2);
    rim.insert(0, post);
    rim.push(vec2(0.0, HALF.y));
    let mut net = arc(vec2(back, post.y) - 22.0, 22.0, 0.0, FRAC_PI_2);
    net.insert(0, vec2(back, 0.0));
    net.push(post);
    for flip in [vec2(side.sign(), -1.0), vec2(side.sign(), 1.0)] {
        for piece in [&rim, &net] {
            let points = Vec::from_iter(piece.iter().map(|point| *point * flip));
            for (strength, blur) in [(0.13, 20.0), (0.3, 5.0), (1.0, 1.0)] {
                pen.ribbon(&points, |index| {
                    let color = mix(middle, color, piece[index].x / HALF.x);
                    let is_glow_at_post = blur > 1.0 && piece[index] == post;
                    let strength = if is_glow_at_post { strength / 4.0 } else { strength };
                    Ink { color: faded(color, strength), width: 1.8, blur }
                });
            }
        }
        pen.glow(post * flip, 34.0, faded(color, 0.6));
        pen.glow(post * flip, 10.0, BRIGHT);
    }
}
