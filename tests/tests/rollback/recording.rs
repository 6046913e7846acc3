//! Recording the confirmed ticks of a match.

use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder, StepReplayer};
use tickback::rollback::{Inputs, PlayerId, RollbackOptions};
use tickback::{Fingerprint, StateHash};

use crate::brawl::{A, B, Fighter, Peer, new_world, step};

/// A recorder of inputs and one of outcomes.
pub fn recorders(store: &Store) -> [Recorder; 2] {
    let options = RecordOptions::new("brawl").with_checkpoint_interval(25);
    [options.clone().with_inputs::<Inputs<u8>>(), options]
        .map(|options| Recorder::in_memory(store, options).unwrap())
}

/// Seeks to each tick, and then plays the whole log straight through, past its recorded hashes.
pub fn assert_plays(log: &Log, hashes: &[(Tick, StateHash)]) {
    let (mut store, mut world) = new_world();
    let mut player =
        Player::with_replayer(log, &store, PlayOptions::new("brawl"), StepReplayer::new(step))
            .unwrap();
    assert!(hashes.len() > 10);
    for (tick, hash) in hashes.iter().rev() {
        player.seek(&mut store, &mut world, *tick, TransientPolicy::Keep).unwrap();
        assert_eq!(store.state_hash(&world).unwrap(), *hash, "at {tick}");
    }
    while player.advance(&mut store, &mut world).unwrap().is_some() {}
    assert_eq!(player.position(), log.end());
}

#[test]
fn a_log_holds_the_final_ticks_and_no_prediction() {
    let (mut peer, mut on_time) =
        (Peer::new(2, RollbackOptions::default()), Peer::new(2, RollbackOptions::default()));
    let (mut recorders, mut hashes, mut rollbacks) = (recorders(&peer.store), Vec::new(), 0);
    for tick in (0..80).map(Tick) {
        hashes.push((tick, on_time.hash()));
        on_time.play();
        peer.hear(A, tick);
        peer.hear(B, tick.saturating_sub(4));
        let advance = peer.advance();
        rollbacks += u32::from(advance.rolled_back_to().is_some());
        recorders.iter_mut().for_each(|recorder| recorder.record_confirmed(&advance).unwrap());
    }
    assert!(rollbacks > 3);
    for log in recorders.map(|recorder| recorder.finish().unwrap()) {
        assert_eq!(log.last_tick(), Some(Tick(75)));
        assert_plays(&log, &hashes[..76]);
    }
}

#[test]
fn a_recovery_is_recorded_as_an_outcome() {
    for skipped in [0, 9] {
        let (mut peer, mut host) =
            (Peer::new(2, RollbackOptions::default()), Peer::new(2, RollbackOptions::default()));
        let (mut recorders, mut hashes) = (recorders(&peer.store), Vec::new());
        for frame in 0..40 {
            if frame == 12 {
                host.play_until(5);
                host.world
                    .query_mut::<&mut Fighter>()
                    .into_iter()
                    .for_each(|fighter| fighter.wounds += 1);
                host.play_until(12 + skipped);
                let (tick, state) = host.driver.confirmed_snapshot().unwrap();
                let advance = peer
                    .driver
                    .recover(&mut peer.store, &mut peer.world, tick, state, step)
                    .unwrap();
                peer.audience.watch(&advance, &peer.world);
                recorders
                    .iter_mut()
                    .for_each(|recorder| recorder.record_confirmed(&advance).unwrap());
            }
            hashes.push((peer.driver.tick(), peer.hash()));
            let advance = peer.play();
            recorders.iter_mut().for_each(|recorder| recorder.record_confirmed(&advance).unwrap());
        }
        recorders
            .into_iter()
            .for_each(|recorder| assert_plays(&recorder.finish().unwrap(), &hashes));
    }
}

/// A change to either would make every recorded match unplayable.
#[test]
fn inputs_keep_their_bytes_and_fingerprint() {
    let inputs =
        Inputs::new().with_joined(A, Some(7u8)).with_player(B, None).with_left(PlayerId(2));
    let mut bytes = Vec::new();
    tickback::encode_value(&inputs, &mut bytes).unwrap();
    let entries = [[0, 0, 0, 0, 0, 1, 7], [1, 0, 0, 0, 1, 0, 0], [2, 0, 0, 0, 2, 0, 0]];
    assert_eq!(bytes, [&[3, 0, 0, 0], entries.as_flattened()].concat());
    assert_eq!(Fingerprint::of::<Inputs<u8>>().to_string(), "56029afd7bb490f1");
}
