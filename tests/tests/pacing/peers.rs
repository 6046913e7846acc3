//! Peers stay at one tick, and so share the rollbacks.

use std::time::Duration;

use tickback::pacing::PacingOptions;
use tickback::rollback::PlayerId;

use crate::network::{Network, Setup, Tally, largest_share};

/// Their clocks differ by 0.5%.
fn pair() -> [Setup; 2] {
    [1.0025, 0.9975].map(|clock| Setup { holds: 7, ..Setup::clock(clock) })
}

fn assert_even(network: &Network, tallies: &[Tally], most_lead: f64) {
    let fair = 1.0 / tallies.len() as f64;
    assert!(largest_share(tallies, |it| it.resimulated) < fair + 0.06, "{tallies:?}");
    assert!(largest_share(tallies, |it| it.rollbacks) < fair + 0.06, "{tallies:?}");
    for peer in 1..tallies.len() {
        assert!(network.lead(0, peer).abs() < most_lead, "{}", network.lead(0, peer));
    }
}

fn assert_smooth(tallies: &[Tally]) {
    for tally in tallies {
        let (least, most) = tally.speeds.unwrap();
        assert!(tally.waits == 0 && least > 0.949 && most < 1.051, "{tally:?}");
    }
}

#[test]
fn with_clocks_that_differ_neither_peer_does_most_of_the_rollbacks() {
    for seed in 0..3 {
        let mut network = Network::new(seed, pair());
        network.run(30.0);
        let tallies = network.run(30.0);
        let share = largest_share(&tallies, |it| it.resimulated);
        println!("paced: {share:.3} of the work, lead {:.2}, {tallies:?}", network.lead(0, 1));
        assert_even(&network, &tallies, 0.75);
        assert_smooth(&tallies);
        // Neither gives way more than the other, so the match keeps its speed.
        assert!(tallies.iter().all(|it| it.ticks.abs_diff(1800) <= 2), "{tallies:?}");
    }
}

#[test]
fn without_notes_the_faster_peer_does_them() {
    for seed in 0..3 {
        let mut network = Network::new(seed, pair().map(|it| Setup { note_every: 0, ..it }));
        network.run(30.0);
        let tallies = network.run(30.0);
        let share = largest_share(&tallies, |it| it.resimulated);
        println!("unpaced: {share:.3} of the work, lead {:.2}, {tallies:?}", network.lead(0, 1));
        assert!(share > 0.95 && tallies[0].rollbacks > 10 * tallies[1].rollbacks, "{tallies:?}");
        assert!(tallies[0].waits > 0);
    }
}

#[test]
fn three_peers_with_their_own_frame_rates_and_starts_meet() {
    let setups = [(1.0025, 144.0, 0.0), (0.9975, 60.0, 0.1), (1.0, 45.0, 0.25)]
        .map(|(clock, fps, starts_at)| Setup { fps, starts_at, holds: 7, ..Setup::clock(clock) });
    let mut network = Network::new(1, setups);
    network.run(6.0);
    let tallies = network.run(20.0);
    assert_even(&network, &tallies, 1.0);
    assert_smooth(&tallies);
}

#[test]
fn notes_may_be_lost_repeated_and_damaged() {
    for seed in 0..3 {
        let mut network = Network::new(seed, pair().map(|it| Setup { window: 24, ..it }));
        (network.loss, network.repeats, network.damage) = (0.25, 0.2, 0.05);
        network.run(10.0);
        let tallies = network.run(30.0);
        assert_even(&network, &tallies, 1.25);
        assert!(
            tallies.iter().all(|it| it.ticks.abs_diff(1800) <= 6 && it.waits == 0),
            "{tallies:?}"
        );
    }
}

#[test]
fn five_notes_a_second_are_enough() {
    let mut network = Network::new(2, pair().map(|it| Setup { note_every: 12, ..it }));
    network.run(20.0);
    let tallies = network.run(30.0);
    assert_even(&network, &tallies, 1.25);
    assert_smooth(&tallies);
}

#[test]
fn after_a_stall_catching_up_is_bounded_and_the_peers_meet_again() {
    for (seconds, window) in [(0.1, 16), (0.4, 16), (2.0, 16), (10.0, 16), (2.0, 200)] {
        let options = PacingOptions::default().with_max_ticks_per_frame(4);
        let [a, b] = pair().map(|it| Setup { options: options.clone(), window, ..it });
        let mut network = Network::new(3, [a, Setup { stall: 5.0..5.0 + seconds, ..b }]);
        let during = network.run(5.0 + seconds + 4.0);
        assert_eq!(during[1].most_in_a_frame, 4);
        assert!(network.lead(0, 1).abs() < 1.0, "{seconds} s: {}", network.lead(0, 1));
        assert_smooth(&network.run(3.0));
    }
}

#[test]
fn peers_meet_again_after_the_link_was_down() {
    let mut network = Network::new(4, pair());
    network.run(5.0);
    network.loss = 1.0;
    network.run(5.0);
    let statistics = network.peers[0].pacer.statistics();
    assert_eq!((statistics.waiting(), statistics.predicted_ticks()), (1.0, 16));
    assert_eq!((statistics.peers(), statistics.speed()), (&[][..], 1.0));
    assert_eq!(network.peers[0].pacer.fraction(), 1.0);
    network.loss = 0.0;
    network.run(4.0);
    let tallies = network.run(10.0);
    assert_even(&network, &tallies, 0.75);
    assert_smooth(&tallies);
}

#[test]
fn the_statistics_tell_what_happened_in_the_last_second() {
    // Without stretching the lead stays, and can be compared with the true one.
    let options = PacingOptions::default().with_max_stretch(0.0);
    let setup = Setup { options, holds: 4, ..Setup::clock(1.0) };
    let mut network = Network::new(5, [setup.clone(), Setup { starts_at: 0.05, ..setup }]);
    network.run(4.03);
    let tally = network.run(1.0).remove(0);
    let statistics = network.peers[0].pacer.statistics();
    assert!(u64::from(statistics.wrong_predictions()).abs_diff(tally.rollbacks) <= 1);
    let depth = tally.resimulated as f32 / tally.rollbacks as f32;
    assert!(depth > 7.0 && (statistics.rollback_depth() - depth).abs() < 0.5, "{statistics:?}");
    assert!((depth..16.0).contains(&(statistics.deepest_rollback() as f32)));
    assert_eq!((statistics.waiting(), statistics.speed()), (0.0, 1.0));

    let [peer] = statistics.peers() else { panic!("{statistics:?}") };
    assert_eq!(peer.player, PlayerId(1));
    assert!((peer.lead + 3.0).abs() < 0.5 && (network.lead(1, 0) + 3.0).abs() < 0.01, "{peer:?}");
    assert!(
        peer.round_trip.abs_diff(Duration::from_millis(205)) < Duration::from_millis(20),
        "{peer:?}"
    );
    assert!((5..30).contains(&peer.jitter.as_millis()), "{peer:?}");
}
