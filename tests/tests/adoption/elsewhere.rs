//! Handles and constants away from the store and the thread that captured them.

use tickback::Fork;
use tickback::prelude::*;
use tickback::replay::{PlayOptions, Player, RecordOptions, Recorder};
use tickback_catalog::web::Web;

/// It acts like dice.
fn play(web: &mut Web, tick: u8) {
    for nth in 0..4u8 {
        let seed = tick.wrapping_mul(4).wrapping_add(nth);
        web.act([11u8, 37, 101].map(|it| seed.wrapping_mul(it).rotate_left(3)));
    }
}

#[test]
fn a_recording_of_outcomes_plays_in_any_order_in_another_world() {
    for setup in 0..4 {
        let (mut web, mut other) = (Web::new(setup), Web::new(setup));
        let options = RecordOptions::new("web").with_checkpoint_interval(16);
        let mut recorder = Recorder::in_memory(&web.store, options).unwrap();
        let hashes = Vec::from_iter((0..50).map(|tick| {
            play(&mut web, tick);
            recorder.record_outcome(Tick(tick.into()), &mut web.store, &web.world).unwrap();
            web.store.state_hash(&web.world).unwrap()
        }));
        let (log, Web { store, world, .. }) = (recorder.finish().unwrap(), &mut other);
        let mut player = Player::new(&log, store, PlayOptions::new("web")).unwrap();
        for at in (0..50).chain((0..50).map(|it| it * 37 % 50)) {
            player.seek(store, world, Tick(at as u64), TransientPolicy::Keep).unwrap();
            assert_eq!(store.state_hash(world).unwrap(), hashes[at], "at tick {at}");
        }
        assert!(player.check_cold(store, world).unwrap().divergence.is_none());
    }
}

#[test]
fn a_fork_resets_on_another_thread() {
    let mut web = Web::new(0);
    (0..50).for_each(|tick| play(&mut web, tick));
    let snapshot = web.store.capture(&web.world).unwrap();
    let mut fork = Fork::new(&web.store, hecs::World::new(), &snapshot).unwrap();
    let reset = std::thread::spawn(move || {
        fork.parts_mut().1.clear();
        fork.reset().unwrap();
        let (store, world) = fork.parts_mut();
        store.state_hash(world).unwrap()
    });
    assert_eq!(reset.join().unwrap(), snapshot.state_hash());
}
