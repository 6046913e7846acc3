//! Recording the confirmed ticks of a match.

use tickback::prelude::*;
use tickback::replay::{
    Log, PlayOptions, Player, RecordError, RecordOptions, Recorder, StepReplayer,
};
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
        assert_eq!(log.last_tick(), Some(Tick(76)));
        assert_plays(&log, &hashes[..77]);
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

/// The hash of the state on which playback ends.
fn last_hash(log: &Log) -> StateHash {
    let (mut store, mut world) = new_world();
    let replayer = StepReplayer::new(step);
    let mut player =
        Player::with_replayer(log, &store, PlayOptions::new("brawl"), replayer).unwrap();
    while player.advance(&mut store, &mut world).unwrap().is_some() {}
    store.state_hash(&world).unwrap()
}

fn record(recorders: &mut [Recorder; 2], peer: &Peer) {
    let report = peer.driver.last_advance();
    recorders.iter_mut().for_each(|recorder| recorder.record_confirmed(&report).unwrap());
}

#[test]
fn a_log_ends_on_the_last_state_however_the_match_ends() {
    let wound = |peer: &mut Peer| {
        peer.world.query_mut::<&mut Fighter>().into_iter().for_each(|it| it.wounds += 1);
    };
    for ending in ["finish", "drop", "crash", "recovery", "recovery ahead", "restart"] {
        let mut peer = Peer::new(2, RollbackOptions::default());
        let mut recorders = recorders(&peer.store);
        for tick in 0..300 {
            peer.play();
            record(&mut recorders, &peer);
            // A report that is given twice, and a log that is published on the way, add nothing.
            (tick % 5 == 0).then(|| record(&mut recorders, &peer));
            (tick % 7 == 0).then(|| recorders.iter_mut().for_each(|it| it.publish().unwrap()));
        }
        if ending.starts_with("re") {
            wound(&mut peer);
            let state = peer.store.capture(&peer.world).unwrap();
            match ending {
                "restart" => {
                    _ = peer.driver.restart(&mut peer.store, &peer.world, Tick(300)).unwrap()
                }
                "recovery" => peer.recover(Tick(300), &state),
                _ => peer.recover(Tick(301), &state),
            }
            record(&mut recorders, &peer);
        }
        for mut recorder in recorders {
            let log = recorder.log().clone();
            match ending {
                "drop" => drop(recorder),
                "crash" => _ = recorder.flush().unwrap(),
                _ => _ = recorder.finish().unwrap(),
            }
            assert_eq!(last_hash(&log), peer.hash(), "{ending}");
            assert_eq!(log.last_tick(), Some(peer.driver.tick()), "{ending}");
            let audit = log.verify(|_, _| {}).unwrap();
            assert!(
                audit.is_sound() && (audit.inputs == 300 || audit.outcomes <= 302),
                "{audit:?}"
            );
        }
    }
}

#[test]
fn a_game_can_still_add_an_event_to_the_tick_just_confirmed() {
    let mut peer = Peer::new(2, RollbackOptions::default());
    let mut recorders = recorders(&peer.store);
    peer.play();
    record(&mut recorders, &peer);
    let state = peer.driver.last_advance().confirmed().next().unwrap().snapshot().unwrap();
    for recorder in &mut recorders {
        recorder.keyed("goal").record_outcome_from(Tick(0), state).unwrap();
    }
}

#[test]
fn a_new_match_does_not_overwrite_the_log_of_the_last() {
    let mut peer = Peer::new(2, RollbackOptions::default());
    let mut recorders = recorders(&peer.store);
    for _ in 0..20 {
        peer.play();
        record(&mut recorders, &peer);
    }
    let hash = peer.hash();
    let report = peer.driver.restart(&mut peer.store, &peer.world, Tick(0)).unwrap();
    for mut recorder in recorders {
        assert!(matches!(recorder.record_confirmed(&report), Err(RecordError::OutOfOrder { .. })));
        assert_eq!(last_hash(&recorder.finish().unwrap()), hash);
    }
}
