//! One tick forwards.

use glam::{Vec2, vec2};
use hecs::World;
use tickback::prelude::*;
use tickback::rollback::Step;

use super::motion::collide;
use super::state::schema;
use super::{Body, Brick, Comet, Event, Input, Kind, Phase, Rewind, Score, Ship, Side, field};
use crate::Error;

const KICKOFF_TICKS: u32 = 60;
const GOAL_TICKS: u32 = 80;
const VICTORY_TICKS: u32 = 240;
const THRUST: f32 = 0.55;
const DASH: f32 = 11.0;
const SHIP_DRAG: f32 = 0.92;
const COMET_DRAG: f32 = 0.994;
/// Any faster, and the middle of the comet could get past that of a brick in one tick.
const COMET_LIMIT: f32 = 16.0;
/// A softer touch makes no sparks.
const AUDIBLE: f32 = 2.0;

/// The world before the first kickoff.
///
/// # Errors
/// If the schema is unsound.
pub fn new_world() -> Result<(Store, World), Error> {
    let mut store = Store::new(schema()?, WorldId(1)).with_order(QueryOrder::ById);
    let mut world = World::new();
    store.insert_resource(Score { goals: [0; 2], phase: Phase::Kickoff(KICKOFF_TICKS) })?;
    store.insert_resource(Rewind { charge: [Rewind::FULL; 2], by: None, came_from: None })?;
    line_up(&mut store, &mut world);
    Ok((store, world))
}

fn line_up(store: &mut Store, world: &mut World) {
    for id in Vec::from_iter(store.query_mut_by_id::<&PersistentId>(world).copied()) {
        store.despawn(world, id);
    }
    for side in Side::BOTH {
        let ship = Ship { side, facing: vec2(-side.sign(), 0.0), cooldown: 0 };
        store.spawn(world, (ship, Body::at(vec2(330.0, 0.0) * side.sign())));
        for slot in 0..field::BRICKS {
            store.spawn(world, (Brick { side, slot },));
        }
    }
    store.spawn(world, (Comet { struck_by: None }, Body::at(Vec2::ZERO)));
}

pub(super) fn play(
    store: &mut Store,
    world: &mut World,
    step: &mut Step<Input, Event>,
) -> Result<(), Error> {
    let mut score = *store.resource::<Score>()?;
    score.phase = match score.phase {
        Phase::Kickoff(0) => Phase::Play,
        Phase::Kickoff(ticks) => Phase::Kickoff(ticks - 1),
        Phase::Play => {
            fly_ships(store, world, step);
            fly_comet(store, world, step).map_or(Phase::Play, |side| {
                score.goals[side.index()] += 1;
                Phase::Goal(side, score.winner().map_or(GOAL_TICKS, |_| VICTORY_TICKS))
            })
        }
        Phase::Goal(_, 0) => {
            score.goals = score.winner().map_or(score.goals, |_| [0; 2]);
            line_up(store, world);
            Phase::Kickoff(KICKOFF_TICKS)
        }
        Phase::Goal(side, ticks) => {
            fly_ships(store, world, step);
            Phase::Goal(side, ticks - 1)
        }
    };
    *store.resource_mut()? = score;
    Ok(())
}

fn fly_ships(store: &Store, world: &mut World, step: &mut Step<Input, Event>) {
    let mut other: Option<&mut Body> = None;
    for (ship, body) in store.query_mut_by_id::<(&mut Ship, &mut Body)>(world) {
        let input = step.inputs().get(ship.side.player()).copied().unwrap_or_default();
        let way = vec2(input.x.signum().into(), input.y.signum().into()).normalize_or_zero();
        // Without the nudge, a ship that reverses would never turn.
        let nudge = if ship.facing.dot(way) < -0.9 { way.perp() * 0.2 } else { Vec2::ZERO };
        ship.facing = (ship.facing + way * 0.4 + nudge).normalize_or(Vec2::X);
        ship.cooldown = ship.cooldown.saturating_sub(1);
        body.velocity = (body.velocity + way * THRUST) * SHIP_DRAG;
        if input.dash && ship.cooldown == 0 {
            let velocity = way.normalize_or(ship.facing) * DASH;
            (body.velocity, ship.cooldown) = (body.velocity + velocity, Ship::COOLDOWN);
            step.emit(Event { kind: Kind::Dash(ship.side), at: body.position, velocity });
        }
        body.position += body.velocity;
        body.leave_wall(field::into_field(body.position, field::SHIP), 0.5);
        if let Some(other) = other {
            collide(other, body, 2.0 * field::SHIP, 0.5);
        }
        other = Some(body);
    }
}

/// Returns the side that has scored, if one has.
fn fly_comet(store: &mut Store, world: &mut World, step: &mut Step<Input, Event>) -> Option<Side> {
    let comets = world.query_mut::<(&PersistentId, &Comet, &Body)>();
    let (&id, &(mut comet), &(mut body)) = comets.into_iter().next()?;
    let mut emit = |kind, at, velocity| step.emit(Event { kind, at, velocity });

    // The goals slope outwards, since no ship can fetch the comet from there.
    if body.position.x.abs() > field::HALF.x - field::SHIP {
        body.velocity.x -= 0.06 * body.position.x.signum();
    }
    body.velocity = (body.velocity * COMET_DRAG).clamp_length_max(COMET_LIMIT);
    body.position += body.velocity;
    for (ship, hull) in store.query_mut_by_id::<(&Ship, &mut Body)>(world) {
        let closing = collide(hull, &mut body, field::SHIP + field::COMET, 0.8);
        if closing > 0.0 {
            comet.struck_by = Some(ship.side);
        }
        if closing > AUDIBLE {
            emit(Kind::Strike(ship.side), body.position, body.velocity);
        }
    }
    if body.leave_wall(field::into_field_or_goal(body.position), 0.9) > AUDIBLE {
        emit(Kind::Bounce, body.position, body.velocity);
    }

    let bricks = store.query_mut_by_id::<(&PersistentId, &Brick)>(world);
    let touched =
        bricks.filter_map(|(id, it)| Some((*id, *it, field::out_of_brick(body.position, *it)?)));
    for (id, brick, normal) in Vec::from_iter(touched) {
        body.rebound(normal, 0.7);
        emit(Kind::Break(brick), field::place_of(brick), body.velocity);
        store.despawn(world, id);
    }

    let line = field::HALF.x + field::GOAL.x - 2.0 * field::COMET;
    let scorer = Side::BOTH.into_iter().find(|side| body.position.x * side.other().sign() > line);
    if let Some(side) = scorer {
        emit(Kind::Goal(side), body.position, body.velocity);
        store.despawn(world, id);
    }
    for saved in world.query_mut::<(&mut Comet, &mut Body)>() {
        (*saved.0, *saved.1) = (comet, body);
    }
    scorer
}
