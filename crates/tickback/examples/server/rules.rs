//! Hunters in a fog. The server and its clients run this same step.

use hecs::World;
use tickback::Scope;
use tickback::prediction::ServerEffect;
use tickback::prelude::*;
use tickback::presentation::Blend;
use tickback::rollback::{Effect, PlayerId, Step};

pub const SIGHT: f32 = 30.0;
/// A hare runs farther than this in a tick, so only a shot that is judged by what was seen can hit.
const REACH: f32 = 0.05;
const FIELD: f32 = 80.0;

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub struct Position(pub [f32; 2]);

impl Blend for Position {
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        Self(self.0.blend(&to.0, fraction))
    }

    fn distance_to(&self, other: &Self) -> f32 {
        self.0.distance_to(&other.0)
    }
}

#[derive(Persist)]
pub struct Hunter(pub PlayerId);

/// Where it is going is for the server alone to know.
#[derive(Persist)]
pub struct Hare {
    velocity: [f32; 2],
}

/// The ticks that it still burns.
#[derive(Persist)]
pub struct Flare(u8);

/// Only its hunter sees it.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub struct Quiver {
    shots: u32,
}

/// The server's alone.
#[derive(Persist)]
pub struct Tally {
    pub hits: u32,
    pub misses: u32,
}

#[derive(Clone, Copy, Persist)]
pub struct Input {
    pub walk: [i8; 2],
    pub aim: Option<[f32; 2]>,
    pub drops_flare: bool,
}

#[derive(Clone, Persist)]
pub struct Bang(PersistentId);

impl Effect for Bang {
    type Key = PersistentId;

    fn key(&self) -> PersistentId {
        self.0
    }
}

impl ServerEffect for Bang {
    fn subject(&self) -> Option<PersistentId> {
        Some(self.0)
    }
}

pub fn new_store() -> Result<Store, tickback::SchemaError> {
    let schema =
        Schema::builder().component::<Position>().component::<Hunter>().component::<Hare>();
    let schema = schema.component::<Flare>().component::<Quiver>().resource::<Tally>().build()?;
    Ok(Store::new(schema, WorldId(1)).with_order(QueryOrder::ById))
}

pub fn release_hares(store: &mut Store, world: &mut World, count: u16) {
    for index in (0..count).map(f32::from) {
        let ((sin, cos), distance) =
            ((index * 2.4).sin_cos(), FIELD * (index / f32::from(count)).sqrt());
        let velocity = [-sin * 0.2, cos * 0.2];
        store.spawn(world, (Position([cos * distance, sin * distance]), Hare { velocity }));
    }
}

pub fn hunter_of(world: &World, player: PlayerId) -> Option<(PersistentId, Position)> {
    let mut hunters = world.query::<(&PersistentId, &Hunter, &Position)>();
    hunters
        .iter()
        .find(|(_, hunter, _)| hunter.0 == player)
        .map(|(id, _, position)| (*id, *position))
}

/// The outside of all that is in sight, and all of what is the player's own.
pub fn scopes(world: &World, player: PlayerId) -> [Scope; 2] {
    let eye = hunter_of(world, player).map(|(_, position)| position);
    let mut all = world.query::<(&PersistentId, &Position)>();
    let near = all.iter().filter(|(_, it)| eye.is_some_and(|eye| eye.distance_to(it) < SIGHT));
    let near = Scope::entities(near.map(|(id, _)| *id));
    [
        near.component::<Position>().component::<Hunter>().component::<Flare>(),
        Scope::all_entities().issued_by(player.issuer()),
    ]
}

/// With an id of the player's issuer, so that its client predicts it.
fn spawn_for(
    player: PlayerId,
    store: &mut Store,
    world: &mut World,
    bundle: impl hecs::DynamicBundle,
) {
    let id = store.id_source().reserve_from(player.issuer());
    store.spawn_with_id(world, id, bundle).expect("the id is new");
}

pub fn step(store: &mut Store, world: &mut World, step: &mut Step<Input, Bang>) {
    for player in step.inputs().left() {
        hunter_of(world, player).map(|(id, _)| store.despawn(world, id));
    }
    for player in step.inputs().joined() {
        let start = Position([player.0 as f32 * 12.0 - 24.0, 0.0]);
        spawn_for(player, store, world, (Hunter(player), start, Quiver { shots: 0 }));
    }

    let mut flares = Vec::new();
    let hunters = world.query_mut::<(&PersistentId, &Hunter, &mut Position, &mut Quiver)>();
    for (id, &Hunter(player), position, quiver) in hunters {
        let Some(&Input { walk, aim, drops_flare }) = step.inputs().get(player) else { continue };
        position.0 = [0, 1].map(|axis| position.0[axis] + f32::from(walk[axis].signum()) * 0.15);
        flares.extend(drops_flare.then_some((player, *position)));
        let Some(aim) = aim else { continue };
        quiver.shots += 1;
        step.emit(Bang(*id));
        if let (Some(seen), Ok(mut tally)) = (step.seen_by(player), store.resource_mut::<Tally>()) {
            let is_hit =
                |(other, at): (_, Position)| other != *id && at.0.distance_to(&aim) < REACH;
            *(if seen.iter().any(is_hit) { &mut tally.hits } else { &mut tally.misses }) += 1;
        }
    }
    for (player, position) in flares {
        spawn_for(player, store, world, (position, Flare(45)));
    }

    let mut spent = Vec::new();
    for (id, flare) in world.query_mut::<(&PersistentId, &mut Flare)>() {
        if step.simulates(*id) {
            flare.0 = flare.0.saturating_sub(1);
            spent.extend((flare.0 == 0).then_some(*id));
        }
    }
    spent.into_iter().for_each(|id| _ = store.despawn(world, id));

    for (Position(position), Hare { velocity }) in world.query_mut::<(&mut Position, &mut Hare)>() {
        for (at, speed) in position.iter_mut().zip(velocity) {
            *speed = if at.abs() > FIELD { speed.abs().copysign(-*at) } else { *speed };
            *at += *speed;
        }
    }
}

/// What no client can foresee: a breeze that is within their tolerance, and now and then a gust.
pub fn blow(world: &mut World, tick: Tick) {
    for (position, _) in world.query_mut::<(&mut Position, &Hunter)>() {
        position.0[1] += if tick.0 % 90 == 89 { 1.0 } else { 1e-4 };
    }
}
