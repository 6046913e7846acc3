//! Peers of a `Driver` crash, and their inputs have arrived unevenly.

use tickback::prelude::*;
use tickback::rollback::{DepartureNote, InputError, Inputs, PlayerId, RollbackOptions};
use tickback::{decode_value, encode_value};
use tickback_tests::game::Rng;

use crate::brawl::{A, B, Peer, on_time, script};
use crate::lossy::Lossy;

const C: PlayerId = PlayerId(2);

/// The scripted inputs of players who each play from tick 0 until a tick of their own.
fn until(leaves: &[Option<Tick>], tick: Tick) -> Inputs<u8> {
    (0..).map(PlayerId).zip(leaves).fold(Inputs::new(), |inputs, (player, leaves)| match leaves {
        Some(leaves) if *leaves < tick || *leaves == Tick(0) => inputs,
        Some(leaves) if *leaves == tick => inputs.with_left(player),
        _ if tick == Tick(0) => inputs.with_joined(player, Some(script(player, tick))),
        _ => inputs.with_player(player, Some(script(player, tick))),
    })
}

/// The host has C's inputs up to tick 19, and the other peer up to 22.
fn stalled() -> [Peer; 2] {
    [20, 23].map(|heard| {
        let mut peer = Peer::new(3, RollbackOptions::default());
        for tick in (0..40).map(Tick) {
            [A, B].into_iter().for_each(|player| peer.hear(player, tick));
            (tick.0 < heard).then(|| peer.hear(C, tick));
            peer.advance();
        }
        assert_eq!(peer.driver.confirmed_tick(), Tick(heard));
        peer
    })
}

/// Returns the notes that went to and fro.
fn confer(peers: &mut [Peer; 2]) -> Vec<DepartureNote<u8>> {
    let mut notes = Vec::new();
    for (own, player) in [A, B].into_iter().enumerate().cycle().take(8) {
        if let Some(note) = peers[own].driver.departure_note(&[player]) {
            peers[1 - own].driver.add_departure_note(&note).unwrap();
            notes.push(note);
        }
    }
    notes
}

#[test]
fn a_crashed_player_leaves_after_the_last_input_that_any_peer_has() {
    let mut peers = stalled();
    peers[0].driver.give_up(C).unwrap();
    let late = peers[0].driver.add_input(C, Tick(20), Some(0));
    assert!(matches!(late, Err(InputError::NotPlaying { .. })));
    assert_eq!(confer(&mut peers).len(), 2);
    for peer in &mut peers {
        (0..12).for_each(|_| _ = peer.advance());
        let expected = on_time(40, |tick| until(&[None, None, Some(Tick(23))], tick));
        assert_eq!(peer.audience.history, expected);
    }
}

#[test]
fn an_old_note_does_not_drop_a_player_who_has_come_back() {
    let mut peers = stalled();
    peers[1].driver.give_up(C).unwrap();
    let notes = confer(&mut peers);
    let [host, _] = &mut peers;
    host.driver.join(C, Tick(30)).unwrap();
    notes.iter().for_each(|note| host.driver.add_departure_note(note).unwrap());
    (30..40).for_each(|tick| host.hear(C, Tick(tick)));
    (0..12).for_each(|_| _ = host.advance());
    assert_eq!(host.driver.confirmed_tick(), Tick(40));
    assert_eq!(host.audience.confirmed_inputs[30].joined().collect::<Vec<_>>(), [C]);
}

#[test]
fn a_note_that_can_never_reach_back_far_enough_is_an_error() {
    let [mut behind, _] = stalled();
    let mut ahead = Peer::new(3, RollbackOptions::default().with_input_history(1));
    for tick in (0..25).map(Tick) {
        [A, B, C].into_iter().for_each(|player| ahead.hear(player, tick));
        ahead.advance();
    }
    ahead.driver.give_up(C).unwrap();
    let note = ahead.driver.departure_note(&[B]).unwrap();
    assert!(matches!(behind.driver.add_departure_note(&note), Err(InputError::TooOld { .. })));
}

#[test]
fn a_second_crashed_player_is_named_though_no_input_of_hers_is_missing_yet() {
    let [mut host, _] = stalled();
    host.driver.give_up(C).unwrap();
    host.driver.departure_note(&[A]).unwrap();
    assert!(host.driver.missing_players().eq([C]));
    assert!(host.driver.missing_notes().eq([B]));
    host.driver.give_up(B).unwrap();
    host.driver.departure_note(&[A]).unwrap();
    assert_eq!(host.driver.missing_notes().count(), 0);
    (0..12).for_each(|_| _ = host.advance());
    assert_eq!(host.driver.confirmed_tick(), Tick(40));
}

#[test]
fn a_player_who_crashes_before_an_announced_return_is_given_up_in_both_stays() {
    let mut peers = stalled();
    for peer in &mut peers {
        peer.driver.leave(C, Tick(26)).unwrap();
        peer.driver.join(C, Tick(35)).unwrap();
    }
    peers[0].driver.give_up(C).unwrap();
    confer(&mut peers);
    for peer in &mut peers {
        (0..12).for_each(|_| _ = peer.advance());
        let expected = on_time(40, |tick| until(&[None, None, Some(Tick(23))], tick));
        assert_eq!(peer.audience.history, expected);
    }
}

/// The host has dropped C and played on. Its notes to the other peer have been lost so far.
fn half_agreed() -> [Peer; 2] {
    let [mut host, mut other] = stalled();
    other.driver.give_up(C).unwrap();
    host.driver.add_departure_note(&other.driver.departure_note(&[B]).unwrap()).unwrap();
    host.driver.departure_note(&[A]).unwrap();
    host.advance();
    assert!(host.driver.confirmed_tick() > Tick(23));
    [host, other]
}

#[test]
fn a_peer_that_recovers_while_it_confers_sees_the_player_leave_only_once() {
    let mut peers = half_agreed();
    let [host, other] = &mut peers;
    let (tick, state) = host.driver.confirmed_snapshot().unwrap();
    other.recover(tick, state);
    confer(&mut peers);
    assert_eq!(Vec::from_iter(peers[1].driver.seats()), Vec::from_iter(peers[0].driver.seats()));
}

/// The joiner's notes cannot reach back to the ticks in question, so they would never count.
#[test]
fn a_peer_does_not_wait_for_one_who_joins_after_the_host_has_agreed() {
    let mut peers = half_agreed();
    peers.iter_mut().for_each(|peer| peer.driver.join(PlayerId(3), Tick(40)).unwrap());
    confer(&mut peers);
    (0..12).for_each(|_| _ = peers[1].advance());
    let expected = on_time(40, |tick| until(&[None, None, Some(Tick(23))], tick));
    assert_eq!(peers[1].driver.confirmed_tick(), Tick(40));
    assert_eq!(peers[1].audience.history, expected);
}

enum Packet {
    Input(Tick),
    Note(Vec<u8>),
}

/// Any but the first peer may crash, at any frame, also while the others confer about another.
fn play(seed: u64) -> bool {
    const TICKS: u64 = 50;
    let mut rng = Rng(seed);
    let (count, window, delay) = (2 + rng.below(4), rng.below(7) as u32, rng.below(4) as u64);
    let first_crash = rng.below(40);
    let crashes = Vec::from_iter((0..count).map(|own| {
        (own == 1 || (own > 1 && rng.below(3) == 0)).then(|| first_crash + rng.below(14))
    }));
    let options = RollbackOptions::default().with_window(window);
    let mut peers = Vec::from_iter((0..count).map(|_| Peer::new(count as u32, options.clone())));
    let mut network = Lossy::new(seed, rng.below(40), rng.below(6));
    let is_alive = |own: usize, frame| crashes[own].is_none_or(|crash| frame < crash);
    let is_done = |(peer, crash): (&Peer, &Option<_>)| {
        crash.is_some() || peer.driver.confirmed_tick() == Tick(TICKS)
    };
    let mut was_uneven = false;
    for frame in 0.. {
        assert!(frame < 2000, "seed {seed} has stalled");
        if peers.iter().zip(&crashes).all(is_done) {
            break;
        }
        network.next_frame();
        for (own, peer) in peers.iter_mut().enumerate().filter(|(own, _)| is_alive(*own, frame)) {
            let player = PlayerId(own as u32);
            for (from, packet) in network.receive(own) {
                let sender = PlayerId(from as u32);
                match packet {
                    Packet::Input(at) => {
                        _ = peer.driver.add_input(sender, at, Some(script(sender, at)))
                    }
                    Packet::Note(bytes) => {
                        let held = |peer: &Peer| {
                            (0..TICKS).filter_map(|at| peer.driver.input(B, Tick(at))).count()
                        };
                        let before = held(peer);
                        peer.driver.add_departure_note(&decode_value(&bytes).unwrap()).unwrap();
                        was_uneven |= held(peer) > before;
                    }
                }
            }
            for crashed in (0..count).filter(|other| !is_alive(*other, frame)) {
                (rng.below(8) == 0).then(|| peer.driver.give_up(PlayerId(crashed as u32)).unwrap());
            }
            let (note, newest) =
                (peer.driver.departure_note(&[player]), peer.driver.tick() + delay);
            for tick in (newest.0.saturating_sub(22)..=newest.0).map(Tick) {
                peer.hear(player, tick);
                let others = (0..count).filter(|to| *to != own);
                others.for_each(|to| network.send(own, to, Packet::Input(tick)));
            }
            for (note, to) in note.iter().cycle().zip(0..count).filter(|(_, to)| *to != own) {
                let mut bytes = Vec::new();
                encode_value(note, &mut bytes).unwrap();
                network.send(own, to, Packet::Note(bytes));
            }
            _ = if peer.driver.tick() < Tick(TICKS) { peer.advance() } else { peer.settle() };
        }
    }
    let leaves = Vec::from_iter((0..count as u32).map(|player| {
        let seat = peers[0].driver.seats().find(|seat| seat.player == PlayerId(player));
        seat.map_or(Some(Tick(0)), |seat| seat.leaves)
    }));
    let expected = on_time(TICKS, |tick| until(&leaves, tick));
    for (own, peer) in peers.iter().enumerate().filter(|(own, _)| crashes[*own].is_none()) {
        assert!(leaves[own].is_none() && peer.audience.history == expected, "seed {seed}");
    }
    was_uneven
}

#[test]
fn those_who_stay_agree_whoever_crashes_whenever() {
    let uneven = (0..120).filter(|seed| play(*seed)).count();
    assert!(uneven > 10, "{uneven}");
}
