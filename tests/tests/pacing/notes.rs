//! Notes that are odd, or lie.

use std::time::Duration;

use tickback::pacing::{Pacer, PacingNote, PacingOptions};
use tickback::rollback::PlayerId;
use tickback::{decode_value, encode_value};
use tickback_tests::game::Rng;

use crate::network::TIMESTEP;

const PEER: PlayerId = PlayerId(1);

fn pacer() -> Pacer {
    Pacer::new(TIMESTEP, PacingOptions::default().with_input_delay(0..=6))
}

fn bytes(note: &PacingNote) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_value(note, &mut bytes).unwrap();
    bytes
}

fn forge(sent_at: u64, tick: u64, echo: u64, held: u32) -> PacingNote {
    let [sent_at, tick, echo] = [sent_at, tick, echo].map(u64::to_le_bytes);
    decode_value(&[&sent_at[..], &tick, &[0, 0, 1], &echo, &held.to_le_bytes(), &[0; 5]].concat())
        .unwrap()
}

/// Each note takes one frame.
fn talk(a: &mut Pacer, b: &mut Pacer, frames: u32) {
    for _ in 0..frames {
        let notes = [b.note_for(PEER), a.note_for(PEER)];
        for (pacer, note) in [&mut *a, &mut *b].into_iter().zip(notes) {
            let _ = pacer.update(TIMESTEP);
            pacer.add_note(PEER, &note);
        }
    }
}

fn round_trip(pacer: &Pacer) -> Option<u128> {
    pacer.statistics().peers().first().map(|peer| peer.round_trip.as_millis())
}

/// Peers of different releases must understand each other.
#[test]
fn the_bytes_of_a_note_stay() {
    let mut pacer = Pacer::new(Duration::from_millis(20), PacingOptions::default());
    assert_eq!(bytes(&pacer.note_for(PEER)), [0; 36]);
    pacer.add_note(PEER, &forge(7, 0, u64::MAX, 0));
    assert_eq!(pacer.update(Duration::from_millis(50)), 2);
    let expected = [
        &50_000u64.to_le_bytes()[..],
        &2u64.to_le_bytes(),
        &[0, 0x80, 1],
        &7u64.to_le_bytes(),
        &50_000u32.to_le_bytes(),
        &[0; 5],
    ];
    assert_eq!(bytes(&pacer.note_for(PEER)), expected.concat());
}

#[test]
fn random_notes_change_nothing() {
    let (mut pacer, mut rng) = (pacer(), Rng(1));
    for _ in 0..2_000 {
        assert_eq!(pacer.update(TIMESTEP), 1);
        let note = forge(rng.draw(), rng.draw(), rng.draw(), rng.draw() as u32);
        pacer.add_note(PlayerId(rng.below(3) as u32), &note);
    }
    assert!(pacer.statistics().peers().is_empty());
}

#[test]
fn liars_cannot_stop_time_or_pass_a_bound_and_are_forgotten() {
    let (mut pacer, mut rng) = (pacer(), Rng(2));
    let extremes = [0, 1, 1 << 40, u64::MAX - 1, u64::MAX];
    let mut ticks = 0;
    for frame in 0..100 {
        let due = pacer.update(TIMESTEP);
        assert!(due <= 8 && pacer.input_delay() <= 6 && (0.0..=1.0).contains(&pacer.fraction()));
        ticks += due;
        for liar in (0..300).map(PlayerId) {
            let [sent_at, tick] = [(); 2].map(|()| extremes[rng.below(extremes.len())]);
            pacer
                .add_note(liar, &forge(sent_at, tick, frame * 16_000, rng.below(3_000_000) as u32));
        }
    }
    assert!(ticks >= 50);
    assert_eq!(pacer.statistics().peers().len(), 256);
    let _ = pacer.update(Duration::from_secs(4));
    assert_eq!((pacer.update(TIMESTEP), pacer.statistics().peers().len()), (1, 0));
}

#[test]
fn one_note_from_the_far_future_neither_steers_nor_shuts_out_the_rest() {
    let (mut a, mut b) = (pacer(), pacer());
    talk(&mut a, &mut b, 60);
    let lead = a.statistics().peers()[0].lead;
    let _ = (a.update(TIMESTEP), b.update(TIMESTEP));
    a.add_note(PEER, &forge(u64::MAX, u64::MAX, 1_000_000, 0));
    for _ in 0..300 {
        talk(&mut a, &mut b, 1);
        assert!((a.statistics().peers()[0].lead - lead).abs() < 3.0);
    }
    assert_eq!((round_trip(&a), round_trip(&b)), (Some(33), Some(33)));
}

#[test]
fn a_peer_that_starts_its_clock_anew_is_measured_again() {
    let (mut a, mut b) = (pacer(), pacer());
    talk(&mut a, &mut b, 600);
    b = pacer();
    talk(&mut a, &mut b, 60);
    assert_eq!(round_trip(&b), Some(33));
    talk(&mut a, &mut b, 150);
    assert_eq!(round_trip(&a), Some(33));
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let (mut a, mut b) = (pacer(), pacer());
    talk(&mut a, &mut b, 10);
    assert_eq!(tickback_allocations::count(|| talk(&mut a, &mut b, 500)), 0);
    assert_eq!(round_trip(&a), Some(33));
}
