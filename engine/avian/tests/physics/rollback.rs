//! A world that rolls back, against one that never does.

use avian2d::dynamics::solver::SolverConfig;
use avian2d::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use tickback::bevy_0_20::Unregistered;
use tickback::bevy_0_20::prelude::*;

use crate::peer::{Dice, Peer};
use crate::pile::{self, Whim, Witness};

/// Unsaved, like a sprite. It moves its entity to another archetype.
#[derive(Component)]
struct Paint<const COLOUR: u8>;

fn paint(peer: &mut Peer, dice: &mut Dice) {
    let world = peer.world();
    let all: Vec<_> = world.query_filtered::<Entity, With<Persistent>>().iter(world).collect();
    for _ in 0..4 {
        let mut entity = world.entity_mut(dice.pick(&all).unwrap());
        match dice.below(3) {
            0 => entity.insert(Paint::<0>),
            1 => entity.insert(Paint::<1>),
            _ => entity.remove::<(Paint<0>, Paint<1>)>(),
        };
    }
    world.spawn(Paint::<0>);
}

fn step(peer: &mut Peer, whim: Option<Dice>) {
    peer.world().resource_mut::<Whim>().0 = whim;
    peer.run(1);
}

fn count_asleep(peer: &mut Peer) -> usize {
    let world = peer.world();
    world.query::<&Sleeping>().iter(world).count()
}

/// The game meddles for 120 ticks of every 500, and the pile has the rest to fall asleep.
fn real_whim(tick: u64) -> Option<Dice> {
    (tick % 500 < 120).then_some(Dice(tick))
}

fn roll_back_at_random(bodies: usize, ticks: u64) {
    let (mut straight, mut rolling) = (pile::new_peer(bodies), pile::new_peer(bodies));
    let mut dice = Dice(1);
    for _ in 0..17 {
        rolling.world().spawn(Paint::<0>);
    }
    pile::set_up(straight.world());
    pile::set_up(rolling.world());

    let (mut rollbacks, mut wakings_undone, mut ticks_asleep, mut loads) = (0, 0, 0, 0);
    for tick in 0..ticks {
        if tick % 97 == 96 {
            let mut fresh = pile::new_peer(bodies);
            fresh.load_from(&mut rolling);
            rolling = fresh;
            loads += 1;
        }
        let is_asleep = count_asleep(&mut straight) > bodies * 3 / 4;
        if dice.below(5) == 0 {
            let (before, hash) = (rolling.capture(), rolling.hash());
            for _ in 0..=dice.below(8) {
                step(&mut rolling, Some(Dice(dice.roll())));
            }
            assert_ne!(rolling.hash(), hash);
            wakings_undone += usize::from(is_asleep && count_asleep(&mut rolling) < bodies / 2);
            rolling.restore(&before);
            rolling.assert_equals(&mut straight);
            rollbacks += 1;
        }
        paint(&mut rolling, &mut dice);
        step(&mut straight, real_whim(tick));
        step(&mut rolling, real_whim(tick));
        rolling.assert_equals(&mut straight);
        ticks_asleep += usize::from(is_asleep);
        // Frames, which expire messages, fall differently on each peer.
        if dice.below(3) == 0 {
            rolling.app.update();
        }
    }

    let seen = straight.world().resource::<Witness>().clone();
    println!(
        "{rollbacks} rollbacks, {wakings_undone} of them over a waking; {loads} loads; \
         asleep for {ticks_asleep} ticks; {seen:?}"
    );
    let unregistered = straight.world().resource::<Unregistered>();
    assert_eq!(unregistered.to_string(), "");
    assert!(ticks_asleep > 20 && wakings_undone > 2, "the pile hardly slept");
    let counts = [seen.starts, seen.ends, seen.spawns, seen.despawns, seen.joints];
    assert!(counts.iter().all(|count| *count > 5), "the game did too little");
}

#[test]
fn a_small_pile_rolls_back_exactly() {
    roll_back_at_random(18, 620);
}

#[test]
#[ignore = "takes minutes without optimisation"]
fn a_pile_of_200_rolls_back_exactly_for_2000_ticks() {
    roll_back_at_random(200, 2000);
}

/// With one substep, a step has no other impulses to start from than those of the step before it.
#[test]
fn warm_starting_carries_over_into_a_fresh_world() {
    let mut original = Peer::plain();
    original.world().insert_resource(SubstepCount(1));
    original.spawn_ground();
    for level in 0..4 {
        let body = original.spawn_box(0.0, 0.5 + level as f32);
        original.world().entity_mut(body).insert(SleepingDisabled);
    }
    original.run(90);

    let (mut warm, mut cold) = (Peer::plain(), Peer::plain());
    warm.load_from(&mut original);
    cold.load_from(&mut original);
    cold.world().resource_mut::<SolverConfig>().warm_start_coefficient = 0.0;
    let [_, warm_sag, cold_sag] = [&mut original, &mut warm, &mut cold].map(|peer| {
        peer.run(1);
        let world = peer.world();
        world.query::<&LinearVelocity>().iter(world).map(|it| it.length()).sum::<f32>()
    });
    warm.assert_equals(&mut original);
    assert!(10.0 * warm_sag < cold_sag, "{warm_sag} against {cold_sag}");
}

#[test]
fn a_pause_and_a_change_of_speed_roll_back() {
    let [mut straight, mut rolling] = [(); 2].map(|()| {
        let mut peer = Peer::plain();
        peer.spawn_box(0.0, 0.0);
        peer.run(3);
        peer
    });
    let before = rolling.capture();
    rolling.world().resource_mut::<Time<Physics>>().set_relative_speed(0.5);
    rolling.run(2);
    rolling.restore(&before);

    let height = |peer: &mut Peer| {
        let world = peer.world();
        world.query::<&Position>().single(world).unwrap().y
    };
    for peer in [&mut straight, &mut rolling] {
        let start = height(peer);
        peer.world().resource_mut::<Time<Physics>>().pause();
        peer.run(2);
        assert_eq!(height(peer), start);
        peer.world().resource_mut::<Time<Physics>>().unpause();
        peer.run(2);
        assert!(height(peer) < start);
    }
    rolling.assert_equals(&mut straight);
}

#[test]
fn a_joint_that_waits_for_its_body_rolls_back() {
    let [mut straight, mut rolling] = [false, true].map(|rolls_back| {
        let mut peer = Peer::plain();
        let [first, second] = [0.0, 2.0].map(|x| peer.spawn_box(x, 0.0));
        peer.world().entity_mut(second).insert(Disabled);
        let joint = peer.spawn(RevoluteJoint::new(first, second).with_anchor(Vec2::X));
        peer.run(2);
        if rolls_back {
            let before = peer.capture();
            peer.world().despawn(joint);
            peer.restore(&before);
        }
        peer.world().entity_mut(second).remove::<Disabled>();
        peer.run(2);
        peer
    });
    rolling.assert_equals(&mut straight);
}

#[test]
fn a_force_that_waits_on_a_disabled_body_acts_once() {
    let mut original = Peer::plain();
    let body = original.spawn_box(0.0, 0.0);
    let world = original.world();
    world.query::<Forces>().get_mut(world, body).unwrap().apply_local_force(Vec2::X);
    world.entity_mut(body).insert(Disabled);
    original.run(2);
    original.world().entity_mut(body).remove::<Disabled>();

    let mut loaded = Peer::plain();
    loaded.load_from(&mut original);
    original.run(2);
    loaded.run(2);
    loaded.assert_equals(&mut original);
    assert!((original.get::<LinearVelocity>(body).x - 1.0 / 60.0).abs() < 1e-4);
}
