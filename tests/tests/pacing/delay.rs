//! Input delay follows the round trip.

use tickback::pacing::{Pacer, PacingOptions};
use tickback::prelude::*;
use tickback::rollback::{Driver, PlayerId, RollbackOptions};

use crate::network::{Network, Setup, TIMESTEP, new_world};

fn network(options: PacingOptions, window: u32) -> Network {
    let setup = |clock| Setup { options: options.clone(), window, ..Setup::clock(clock) };
    Network::new(7, [1.0025, 0.9975].map(setup))
}

#[test]
fn it_rises_and_falls_and_each_input_is_used_once() {
    let mut network = network(PacingOptions::default().with_input_delay(1..=8), 8);
    for (seconds, expected) in
        [(0.01, 1..=1), (0.1, 5..=6), (0.3, 8..=8), (0.06, 3..=4), (0.0, 1..=1)]
    {
        network.delay = seconds * 0.8..seconds * 1.2;
        network.run(8.0);
        for (tally, peer) in network.run(10.0).iter().zip(&network.peers) {
            assert!(
                expected.contains(&peer.pacer.input_delay()),
                "{seconds}: {}",
                peer.pacer.input_delay()
            );
            assert!(tally.delay_changes <= 1, "{seconds}: {tally:?}");
        }
    }
    for peer in &network.peers {
        // Each reading of the controls gave the next number.
        assert!(peer.history.len() > 4000);
        assert!(peer.history.iter().zip(0..).all(|((_, input), reading)| *input == reading));
    }
}

#[test]
fn it_makes_rollbacks_shallow() {
    let depth = |options| {
        let mut network = network(options, 16);
        network.run(8.0);
        let tally = network.run(5.0).remove(0);
        tally.resimulated as f64 / tally.rollbacks as f64
    };
    assert!(depth(PacingOptions::default()) > 5.0);
    assert!(depth(PacingOptions::default().with_input_delay(0..=10)) < 2.5);
}

#[test]
fn lockstep_reaches_full_speed() {
    let options = PacingOptions::default().with_input_delay(0..=20).with_allowed_prediction(0);
    let mut network = network(options, 0);
    network.run(10.0);
    let tallies = network.run(10.0);
    assert!(tallies.iter().all(|it| it.ticks > 570 && it.rollbacks == 0), "{tallies:?}");
}

#[test]
fn only_ticks_that_the_driver_would_take_are_asked_for() {
    let (mut store, mut world) = new_world();
    let options = RollbackOptions::default().with_input_lead(6);
    let mut driver = Driver::<_, u32>::new(&mut store, &mut world, options).unwrap();
    let pacer =
        Pacer::new(TIMESTEP, PacingOptions::default().with_input_delay(u32::MAX..=u32::MAX));
    let [stays, visits, absent] = [0, 1, 2].map(PlayerId);
    driver.join(stays, Tick(0)).unwrap();
    driver.join(visits, Tick(2)).unwrap();
    driver.leave(visits, Tick(4)).unwrap();
    driver.add_input(stays, Tick(0), None).unwrap();
    assert!(pacer.input_ticks(&driver, stays).eq((1..=6).map(Tick)));
    assert!(pacer.input_ticks(&driver, visits).eq([Tick(2), Tick(3)]));
    assert_eq!(pacer.input_ticks(&driver, absent).count(), 0);
}
