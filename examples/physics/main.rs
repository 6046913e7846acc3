//! Rolls back rapier2d. Its whole world is one resource, saved through serde, and its collision
//! events become effects, so that no sound plays twice.
//!
//! `cargo run --release --example physics -p tickback-physics`

#[path = "../../crates/tickback/examples/shared/late_kick.rs"]
mod late_kick;

use std::sync::mpsc;

use hecs::World;
use late_kick::{Impact, Late, OnTime, PLAYER, Push, Result};
use rapier2d::prelude::{
    ActiveEvents, ChannelEventCollector, ColliderBuilder, CollisionEvent, PhysicsWorld,
    RigidBodyBuilder, RigidBodyHandle, Vector,
};
use tickback::Serde;
use tickback::prelude::*;
use tickback::rollback::Step;

const BOXES: u8 = 10;

/// Contacts and warm-start impulses are state too, so saving only the bodies would not be exact.
#[derive(Persist)]
#[persist(name = "physics")]
struct Physics {
    #[persist(with = Serde)]
    world: PhysicsWorld,
    #[persist(with = Serde)]
    ball: RigidBodyHandle,
}

fn new_game() -> Result<(Store, World)> {
    let mut world = PhysicsWorld::new();
    let mut insert = |body: RigidBodyBuilder, [x, y]: [f32; 2], collider: ColliderBuilder| {
        let audible = collider.active_events(ActiveEvents::COLLISION_EVENTS);
        world.insert(body.translation(Vector::new(x, y)), audible).0
    };
    insert(RigidBodyBuilder::fixed(), [0.0, -1.0], ColliderBuilder::cuboid(100.0, 1.0));
    for level in 0..BOXES {
        let position = [0.0, 0.5 + f32::from(level)];
        insert(RigidBodyBuilder::dynamic(), position, ColliderBuilder::cuboid(0.5, 0.5));
    }
    let ball = ColliderBuilder::ball(0.5).density(6.0);
    let ball = insert(RigidBodyBuilder::dynamic(), [-6.0, 1.0], ball);

    let mut store = Store::new(Schema::builder().resource::<Physics>().build()?, WorldId(1));
    store.insert_resource(Physics { world, ball })?;
    Ok((store, World::new()))
}

fn step(store: &mut Store, _: &mut World, step: &mut Step<Push, Impact>) {
    let Physics { world, ball } = &mut *store.resource_mut().expect("it is never removed");
    if let Some(&[x, y]) = step.inputs().get(PLAYER) {
        let ball = &mut world.bodies[*ball];
        ball.apply_impulse(Vector::new(x, y) * ball.mass(), true);
    }
    let (sender, collisions) = mpsc::channel();
    let events = ChannelEventCollector::new(sender, mpsc::channel().0, mpsc::channel().0);
    world.step_with_events(&(), &events);
    for collision in collisions.try_iter() {
        if let CollisionEvent::Started(a, b, _) = collision {
            let mut pair = [a, b].map(|collider| u64::from(collider.into_raw_parts().0));
            pair.sort_unstable();
            step.emit(Impact(pair));
        }
    }
}

fn main() -> Result<()> {
    let (mut store, mut world) = new_game()?;
    let on_time = OnTime::play(&mut store, &mut world, step)?;

    let (mut store, mut world) = new_game()?;
    let mut late = Late::new(&mut store, &mut world)?;
    late.play(&mut store, &mut world, step)?;
    late.compare(&on_time)
}
