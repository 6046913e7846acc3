//! The shape of the field: a box with round corners, and a goal let into each end.

use glam::{Vec2, vec2};

use super::Brick;

/// From the middle to the rim.
pub const HALF: Vec2 = vec2(500.0, 230.0);
/// The radius of the corners.
pub const CORNER: f32 = 110.0;
/// The depth of a goal, and half of its width.
pub const GOAL: Vec2 = vec2(78.0, 108.0);
/// The radius of a ship.
pub const SHIP: f32 = 24.0;
/// The radius of the comet.
pub const COMET: f32 = 13.0;
/// From the middle of a brick to its corner.
pub const BRICK: Vec2 = vec2(9.0, GOAL.y / ROWS as f32);
/// How many bricks make a wall.
pub const BRICKS: u8 = 2 * ROWS;

const ROWS: u8 = 4;

/// The middle of a brick.
pub fn place_of(brick: Brick) -> Vec2 {
    let (column, row) = (f32::from(brick.slot / ROWS), f32::from(brick.slot % ROWS));
    let x = HALF.x + BRICK.x * (2.0 * column + 1.0);
    vec2(x * brick.side.sign(), BRICK.y * (2.0 * row + 1.0) - GOAL.y)
}

/// The shortest move that brings a circle back within the rim, with the goals shut.
pub(super) fn into_field(at: Vec2, radius: f32) -> Vec2 {
    let beyond = at - at.clamp(CORNER - HALF, HALF - CORNER);
    beyond.clamp_length_max(CORNER - radius) - beyond
}

/// The same for the comet, to which the goals are open.
pub(super) fn into_field_or_goal(at: Vec2) -> Vec2 {
    let across = at.y.clamp(COMET - GOAL.y, GOAL.y - COMET) - at.y;
    let into_field = into_field(at, COMET);
    if across * across < into_field.length_squared() { vec2(0.0, across) } else { into_field }
}

/// The way out of a brick that the comet touches.
pub(super) fn out_of_brick(at: Vec2, brick: Brick) -> Option<Vec2> {
    let offset = at - place_of(brick);
    let outside = offset - offset.clamp(-BRICK, BRICK);
    (outside.length() < COMET).then(|| outside.normalize_or(vec2(-brick.side.sign(), 0.0)))
}
