//! Starts and ends of collisions, in systems and as effects.

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{CurrentStep, run_step};
use tickback::rollback::{Driver, EffectStatus, PlayerId, RollbackOptions};
use tickback_avian::avian2d_0_8::{AvianPlugin, CollisionEvent, CollisionEvents};

use crate::peer::Peer;

fn latest(peer: &mut Peer) -> Vec<(bool, [PersistentId; 2])> {
    let events = peer.world().resource::<CollisionEvents>().iter();
    events.map(|event| (event.is_start(), event.colliders())).collect()
}

#[test]
fn a_despawn_ends_a_collision_and_a_revival_starts_none() {
    let mut peer = Peer::plain();
    let (ground, body) = (peer.spawn_ground(), peer.spawn_box(0.0, 0.5));
    peer.world().entity_mut(body).insert(CollisionEventsEnabled);
    let pair = [peer.id(ground), peer.id(body)];
    peer.run(1);
    assert_eq!(latest(&mut peer), [(true, pair)]);
    let touching = peer.capture();

    peer.world().despawn(body);
    peer.run(1);
    assert_eq!(latest(&mut peer), [(false, pair)]);
    assert_eq!(peer.world().resource::<Messages<CollisionEnd>>().len(), 1);

    peer.restore(&touching);
    assert_eq!(latest(&mut peer), [(true, pair)]);
    peer.run(1);
    assert_eq!(latest(&mut peer), []);
    assert!(peer.world().resource::<Messages<CollisionStart>>().is_empty());
    assert!(peer.world().resource::<Messages<CollisionEnd>>().is_empty());
}

/// Two boxes fall, and the player's one press throws the second up. Inputs come `delay` ticks late.
/// Gives how many effects were delivered and cancelled, and those that were confirmed.
fn play(delay: u64) -> (usize, usize, Vec<(Tick, CollisionEvent)>) {
    fn throw(
        step: Res<CurrentStep<bool, CollisionEvent>>,
        mut boxes: QueryById<&mut LinearVelocity, With<CollisionEventsEnabled>>,
    ) {
        if step.inputs().get(PlayerId(0)) == Some(&true) {
            boxes.iter_mut().last().unwrap().y = 3.0;
        }
    }

    let plugin = AvianPlugin::default().with_effects::<bool, CollisionEvent>();
    let mut peer = Peer::new(plugin, |app| {
        app.add_systems(Simulation, throw.before(PhysicsSystems::First));
    });
    peer.spawn_ground();
    for x in [0.0, 5.0] {
        let body = peer.spawn_box(x, 1.0);
        peer.world().entity_mut(body).insert(CollisionEventsEnabled);
    }
    peer.world().with_store(|store, world| {
        let (mut delivered, mut cancelled, mut confirmed) = (0, 0, Vec::new());
        let mut driver: Driver<_, bool, CollisionEvent> =
            Driver::new(store, world, RollbackOptions::default()).unwrap();
        driver.join(PlayerId(0), Tick(0)).unwrap();
        for frame in 0..90_u64 {
            if let Some(tick) = frame.checked_sub(delay) {
                driver.add_input(PlayerId(0), Tick(tick), Some(tick == 16)).unwrap();
            }
            for event in driver.advance(store, world, run_step).unwrap().effects() {
                match event.status {
                    EffectStatus::Delivered => delivered += 1,
                    EffectStatus::Cancelled => cancelled += 1,
                    _ => confirmed.push((event.tick, event.effect)),
                }
            }
        }
        (delivered, cancelled, confirmed)
    })
}

#[test]
fn collisions_are_delivered_once_as_effects() {
    let ((delivered, cancelled, on_time), late) = (play(0), play(6));
    assert_eq!((delivered, cancelled, on_time.len()), (2, 0, 2));
    assert!(on_time.iter().all(|(_, event)| event.is_start()));
    // The first box lands in a tick that is run again. The second was wrongly predicted to.
    assert!((17..22).contains(&on_time[0].0.0));
    assert_eq!(late, (3, 1, on_time));
}
