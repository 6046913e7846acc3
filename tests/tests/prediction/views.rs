use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tickback::__private::write_leb128;
use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::prelude::*;
use tickback_tests::prediction::network::{CALM, Network, ROUGH, Rules, Weather};
use tickback_tests::prediction::packets::sealed;
use tickback_tests::prediction::rules::{self, Place, Speed};

use crate::{ANN, WALK, alone, settle};

#[test]
fn others_are_drawn_moving_evenly_though_states_come_unevenly() {
    for (weather, budget) in [(ROUGH, 4400), (CALM, 128)] {
        let server = ServerOptions::default().with_budget(budget);
        let mut network = settle(&[ANN], weather, server, ClientOptions::default());
        let drone = network.spawn((Place(0.0), Speed(1.0)));
        for _ in 0..60 {
            let speed = network.rng.below(1 << 20) as f32 / 999.0;
            network.spawn((Place(0.0), Speed(speed)));
        }
        network.run(300);
        let mut drawn = Vec::new();
        for _ in 0..500 {
            network.tick();
            for fraction in [0.25, 0.5, 0.75, 1.0] {
                let view = network.seat(ANN).client.view(fraction).unwrap();
                drawn.push(view.get::<Place>(drone).unwrap().0);
                assert!(view.iter().any(|it| it == (drone, Place(drawn[drawn.len() - 1]))));
            }
            let behind = network.get::<Place>(drone).0 - drawn[drawn.len() - 1];
            assert!((4.0..18.0).contains(&behind), "{behind} behind");
        }
        let strides = Vec::from_iter(drawn.windows(2).map(|pair| pair[1] - pair[0]));
        assert!(strides.iter().all(|stride| (0.0..0.33).contains(stride)), "{strides:?}");
        let slow = strides.iter().filter(|stride| **stride < 0.18).count();
        assert!(slow < strides.len() / 100, "{slow} slow frames");
    }
}

#[test]
fn a_teleport_is_not_drawn_as_motion() {
    let mut network = alone(CALM);
    let drone = network.spawn((Place(0.0),));
    network.run(20);
    network.get::<Place>(drone).0 = 100.0;
    let (mut blended, mut cut) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        network.tick();
        let view = network.seat(ANN).client.view(0.5).unwrap();
        blended.push(view.get::<Place>(drone).unwrap().0);
        cut.push(view.with_teleport_distance(10.0).get::<Place>(drone).unwrap().0);
    }
    cut.dedup();
    assert_eq!((blended.contains(&50.0), cut), (true, vec![0.0, 100.0]));
}

type Sights = Rc<RefCell<BTreeMap<Tick, f32>>>;

fn watching(drone: PersistentId) -> (Sights, Rules) {
    let sights = Sights::default();
    let log = sights.clone();
    let rules: Rules = Box::new(move |store, world, step| {
        let seen = step.seen_by(ANN).and_then(|view| view.get::<Place>(drone));
        log.borrow_mut().extend(seen.map(|place| (step.tick(), place.0)));
        rules::step(store, world, step);
    });
    (sights, rules)
}

/// For each tick: what Ann drew before it, and what her step and the server's saw.
fn sights(weather: Weather, options: ServerOptions) -> Vec<(Tick, [f32; 3])> {
    let mut network = Network::new(2, options);
    let drone = network.spawn((Place(0.0), Speed(1.0)));
    network.join(ANN, weather, ClientOptions::default().with_margin(4));
    network.seat(ANN).input = WALK;
    network.run(300);
    let (on_server, on_client);
    (on_server, network.rules) = watching(drone);
    (on_client, network.seat(ANN).rules) = watching(drone);
    let mut drawn = Vec::new();
    for _ in 0..200 {
        let fraction = network.rng.below(1000) as f32 / 1000.0;
        let client = &mut network.seat(ANN).client;
        drawn.push((client.tick(), client.view(fraction).unwrap().get::<Place>(drone).unwrap().0));
        network.tick();
    }
    network.run(50);
    let all = |(tick, drawn)| (tick, [drawn, on_client.borrow()[&tick], on_server.borrow()[&tick]]);
    drawn.into_iter().map(all).collect()
}

#[test]
fn the_server_sees_the_very_bits_that_the_client_drew() {
    let sights = sights(ROUGH, ServerOptions::default().with_rewind(60));
    assert!(sights.iter().any(|(_, [drawn, ..])| drawn.fract() != 0.0));
    for (tick, [drawn, on_client, on_server]) in sights {
        assert_eq!([on_client, on_server], [drawn; 2], "at {tick}");
        assert!(tick.0 as f32 - drawn > 10.0);
    }
}

#[test]
fn the_server_looks_no_further_back_than_its_bound() {
    for (tick, [drawn, _, on_server]) in sights(CALM, ServerOptions::default().with_rewind(5)) {
        assert_eq!(on_server, tick.0 as f32 - 5.0);
        assert!(drawn < on_server);
    }
}

#[test]
fn a_view_cannot_start_from_a_state_before_the_bound() {
    let mut network = Network::new(2, ServerOptions::default());
    let [gone, drone] = [(); 2].map(|()| network.spawn((Place(0.0), Speed(1.0))));
    // Nothing is acknowledged, so the server keeps every state.
    network.connect(ANN);
    network.run(5);
    network.store.despawn(&mut network.world, gone);
    network.run(95);
    // For tick 100: almost all of the way from the first state to the last.
    let mut packet = vec![0xc1];
    for number in [1, 0, 101, 100, 0, 0, 0, 0, 0, 4, 0, 99, 98 * 256] {
        write_leb128(&mut packet, number);
    }
    network.server.receive(ANN, &sealed(&packet)).unwrap();
    let ran = network.server.advance(&mut network.store, &mut network.world, rules::step);
    let seen = [gone, drone].map(|id| ran.seen_by(ANN).unwrap().get::<Place>(id));
    assert_eq!(seen, [None, Some(Place(70.0))]);
}
