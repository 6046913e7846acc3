use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{AdvanceError, HashError, HashReport, PlayerId, RollbackOptions, Step};
use tickback::{SaveFile, StateHash, UntrustedSnapshot, file};

use crate::brawl::{self, A, B, Cue, FIRE, Fighter, Peer, on_time, script, scripted};

fn new_peer() -> Peer {
    Peer::new(2, RollbackOptions::default().with_hash_interval(10))
}

fn report_of(peer: &Peer, tick: u64) -> HashReport {
    HashReport::new(Tick(tick), peer.audience.history.ticks[&Tick(tick)].0)
}

/// Plays one tick in which B's fighter gets a wound that the other peers know nothing of.
fn go_astray(peer: &mut Peer) -> PersistentId {
    let mut altered = None;
    let step = |store: &mut Store, world: &mut World, step: &mut Step<u8, Cue>| {
        brawl::step(store, world, step);
        let fighters = world.query_mut::<(&PersistentId, &mut Fighter)>();
        let (id, fighter) = fighters.into_iter().last().unwrap();
        fighter.wounds += 7;
        altered = Some(*id);
    };
    [A, B].into_iter().for_each(|player| peer.hear(player, peer.driver.tick()));
    let advance = peer.driver.advance(&mut peer.store, &mut peer.world, step).unwrap();
    peer.audience.watch(&advance, &peer.world);
    altered.unwrap()
}

#[test]
fn a_hash_of_a_predicted_tick_is_compared_only_once_that_is_final() {
    let (mut host, mut peer) = (new_peer(), new_peer());
    host.play_until(12);
    peer.play_until(6);
    peer.driver = peer.driver.with_prediction(|_| Some(FIRE));
    (6..10).for_each(|_| _ = peer.advance());
    assert_ne!(peer.hash(), report_of(&host, 10).hash);

    peer.driver.add_hash(A, report_of(&host, 10)).unwrap();
    assert!(peer.advance().desyncs().is_empty());
    assert_eq!(peer.driver.hashes_compared(), 0);
    (6..10).for_each(|tick| [A, B].into_iter().for_each(|player| peer.hear(player, Tick(tick))));
    assert!(peer.advance().desyncs().is_empty());
    assert_eq!(peer.driver.hashes_compared(), 1);
}

#[test]
fn a_late_hash_names_the_tick_the_entity_the_component_and_the_field() {
    let (mut host, mut peer) = (new_peer(), new_peer());
    peer.play_until(15);
    let altered = go_astray(&mut peer);
    [&mut host, &mut peer].into_iter().for_each(|side| side.play_until(70));

    for tick in [10, 20, 20] {
        host.driver.add_hash(B, report_of(&peer, tick)).unwrap();
        peer.driver.add_hash(A, report_of(&host, tick)).unwrap();
    }
    let [on_host] = host.play().desyncs().to_vec().try_into().unwrap();
    let [on_peer] = peer.play().desyncs().to_vec().try_into().unwrap();
    assert_eq!((on_host.tick(), on_host.peer()), (Tick(20), B));
    assert_eq!(on_host.remote_hash(), on_peer.local_hash());
    host.driver.add_hash(B, report_of(&peer, 20)).unwrap();
    assert!(host.play().desyncs().is_empty(), "a duplicate raises no second alarm");

    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("host.tick");
    file::save(&path, on_host.snapshot().unwrap(), &on_host.save_options()).unwrap();
    let left = file::open(&path).unwrap();
    let right = SaveFile::parse(&on_peer.dump().unwrap().unwrap()).unwrap();
    assert_eq!([left.tick(), right.tick()], [Some(Tick(20)); 2]);
    let diff = left.snapshot().diff(right.snapshot());
    let named: Vec<_> =
        diff.changes().iter().map(|change| (change.entity(), change.path())).collect();
    assert_eq!(named, [(Some(altered), Some("fighter.wounds"))]);
}

#[test]
fn retention_is_bounded_and_says_so() {
    let options = RollbackOptions::default().with_hash_interval(2).with_retained_snapshots(3);
    let mut peer = Peer::new(2, options);
    peer.play_until(600);
    let retained = (0..=600).filter(|tick| peer.driver.retained_snapshot(Tick(*tick)).is_some());
    assert!(retained.eq([596, 598, 600]));

    let wrong = |tick| HashReport::new(Tick(tick), StateHash::from_bits(1));
    let mut add = |peer_number, tick| peer.driver.add_hash(PlayerId(peer_number), wrong(tick));
    assert!(matches!(add(1, 2), Err(HashError::NotHeld { .. })));
    assert!(matches!(add(1, 599), Err(HashError::OffInterval { interval: 2, .. })));
    assert!(matches!(add(1, 1 << 40), Err(HashError::TooFarAhead { .. })));
    assert_eq!(add(1, 500), Ok(()));
    let refused = (0..5_000).find_map(|peer_number| add(peer_number, 700).err());
    assert!(matches!(refused, Some(HashError::TooManyWaiting { .. })));
    assert!(matches!(peer.play().desyncs(), [desync] if desync.snapshot().is_none()));
}

#[test]
fn a_hash_report_has_fixed_bytes_and_one_of_another_version_is_refused() {
    let (mut peer, mut bytes) = (Peer::new(2, RollbackOptions::default()), Vec::new());
    let report = HashReport::new(Tick(30), StateHash::from_bits(7));
    tickback::encode_value(&report, &mut bytes).unwrap();
    let version = StateHash::VERSION.to_le_bytes();
    assert_eq!(bytes, [&30u64.to_le_bytes()[..], &7u64.to_le_bytes(), &version].concat());
    let mut add = |bytes: &[u8]| peer.driver.add_hash(B, tickback::decode_value(bytes).unwrap());
    assert_eq!(add(&bytes), Ok(()));
    bytes[16] = 99;
    assert!(matches!(add(&bytes), Err(HashError::Version { found: 99, .. })));
}

#[test]
fn a_peer_recovers_from_a_snapshot_of_the_past_the_window_or_the_future() {
    let expected = on_time(90, |tick| scripted(2, tick));
    for host_tick in [30, 50, 53, 60] {
        let (mut host, mut peer) = (new_peer(), new_peer());
        host.play_until(host_tick);
        peer.play_until(15);
        go_astray(&mut peer);
        peer.play_until(50);
        (50..55).for_each(|_| _ = peer.advance());
        let effects_before = peer.audience.history.effects.len();

        peer.recover(Tick(host_tick), host.driver.confirmed_snapshot().unwrap().1);
        let resumes = host_tick.max(50);
        for tick in (resumes..55).map(Tick) {
            [A, B].into_iter().for_each(|player| peer.hear(player, tick));
        }
        peer.play_until(90);
        let (history, resumes) = (&peer.audience.history, Tick(resumes));
        assert!(history.ticks.range(resumes..).eq(expected.ticks.range(resumes..)));
        let later_effects = expected.effects.iter().filter(|(tick, _)| *tick >= resumes);
        assert!(history.effects[effects_before..].iter().eq(later_effects));
    }
}

#[test]
fn a_snapshot_that_cannot_serve_changes_nothing() {
    let mut peer = Peer::new(2, RollbackOptions::default().with_input_history(10));
    peer.play_until(30);
    let (before, own) = (peer.hash(), peer.driver.retained_snapshot(Tick(0)).unwrap().clone());
    let mut recover = |tick, snapshot: &Snapshot| {
        peer.driver
            .recover(&mut peer.store, &mut peer.world, Tick(tick), snapshot, brawl::step)
            .err()
    };
    assert!(matches!(
        recover(19, &own),
        Some(AdvanceError::SnapshotTooOld { oldest: Tick(20), .. })
    ));
    assert!(matches!(recover(25, &own.with_world_id(WorldId(2))), Some(AdvanceError::Restore(_))));
    assert_eq!(peer.hash(), before);
    peer.play_until(40);
    assert_eq!(peer.audience.history, on_time(40, |tick| scripted(2, tick)));
}

#[test]
fn a_player_who_joins_at_tick_500_has_the_hosts_hash_on_every_later_tick() {
    let (c, joins) = (PlayerId(2), Tick(500));
    let mut host = new_peer();
    host.play_until(490);
    host.driver.join(c, joins).unwrap();
    let (tick, bytes) =
        (host.driver.confirmed_tick(), host.driver.confirmed_snapshot().unwrap().1.to_bytes());
    host.play_until(500);

    let mut joiner = Peer::new(0, RollbackOptions::default());
    let snapshot = UntrustedSnapshot::new(&bytes).validate(joiner.store.schema()).unwrap();
    joiner.recover(tick, &snapshot);
    host.driver.seats().for_each(|seat| joiner.driver.join(seat.player, seat.joins).unwrap());
    for now in (tick.0..600).map(Tick) {
        if now >= joins {
            host.driver.add_input(c, now, Some(script(c, now))).unwrap();
            host.play();
            joiner.hear(c, now);
        }
        let late = now.saturating_sub(3).max(tick);
        for player in [A, B] {
            let input = host.driver.input(player, late).unwrap().copied();
            joiner.driver.add_input(player, late, input).unwrap();
        }
        joiner.advance();
    }
    let seen = &joiner.audience.history.ticks;
    assert!(seen.iter().eq(host.audience.history.ticks.range(tick..Tick(597))));
    assert!(joiner.audience.rollbacks > 0 && seen[&joins].1.joined().eq([c]));
}
