//! The adapter on the engine's real types, with its renderer running.

mod audit;
mod game;
mod reflection;
mod sprites;

use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

#[derive(Component, Persist)]
#[require(Persistent)]
struct Unit(u32);

fn capture(app: &mut App) -> Snapshot {
    app.world_mut().with_store(|store, world| store.capture(world).unwrap())
}

/// Returns the first persistent entity.
fn restore(app: &mut App, snapshot: &Snapshot) -> Entity {
    app.world_mut().with_store(|store, world| {
        store.restore(world, snapshot, TransientPolicy::Keep).unwrap();
        assert_eq!(store.state_hash(world).unwrap(), snapshot.state_hash());
        store.entity(world, snapshot.ids().min().unwrap()).unwrap()
    })
}
