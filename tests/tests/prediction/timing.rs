use std::cell::RefCell;
use std::rc::Rc;

use tickback::prediction::{ClientOptions, ServerOptions};
use tickback_tests::prediction::network::{CALM, Network, ROUGH, Weather};
use tickback_tests::prediction::rules::{self, Input, Place};

use crate::{ANN, WALK, alone};

/// Of so many ticks, each with an input of its own, those for which the server had none.
fn late_inputs(network: &mut Network, ticks: usize) -> usize {
    let strides = Rc::new(RefCell::new(Vec::new()));
    let log = strides.clone();
    network.rules = Box::new(move |store, world, step| {
        let stride = step.inputs().get(ANN).map(|input| input.stride);
        log.borrow_mut().push(stride == Some(step.tick().0 as i8));
        rules::step(store, world, step);
    });
    for _ in 0..ticks + 50 {
        let seat = network.seat(ANN);
        seat.input = Some(Input { stride: seat.client.tick().0 as i8, fires: false });
        network.tick();
    }
    strides.borrow()[50..].iter().filter(|is_in_time| !**is_in_time).count()
}

#[test]
fn inputs_come_in_time_and_not_much_earlier() {
    for (weather, most_late, most_lead) in [(CALM, 0, 8), (ROUGH, 10, 14)] {
        let mut network = alone(weather);
        let late = late_inputs(&mut network, 1000);
        let lead = network.seat(ANN).client.tick().since(network.server.tick());
        assert!(late <= most_late && lead <= most_lead, "{late} late at a lead of {lead}");
        assert!(network.seat(ANN).jolts <= most_late / 2, "{} jolts", network.seat(ANN).jolts);
    }
}

#[test]
fn a_client_follows_a_change_of_the_delay() {
    let mut network = alone(CALM);
    for (delay, most_lead) in [(20, 30), (1, 10)] {
        network.seat(ANN).weather = Weather { delay, ..CALM };
        network.run(200);
        assert_eq!(late_inputs(&mut network, 100), 0);
        let lead = network.seat(ANN).client.tick().since(network.server.tick());
        assert!((delay..=most_lead).contains(&lead), "a lead of {lead}");
    }
}

#[test]
fn a_client_that_stalls_skips_ahead_and_its_player_stops_walking_meanwhile() {
    let mut network = alone(CALM);
    let avatar = network.avatar(ANN);
    network.seat(ANN).input = WALK;
    network.run(10);
    network.seat(ANN).is_stalled = true;
    network.run(500);
    assert_eq!(network.get::<Place>(avatar).0, 10.0 + 30.0);
    network.seat(ANN).is_stalled = false;
    network.tick();
    assert!(network.seat(ANN).client.tick() > network.server.tick());
    assert_eq!(late_inputs(&mut network, 100), 0);
}

#[test]
fn a_client_waits_at_its_window_for_a_server_that_has_stopped() {
    let mut network = Network::new(1, ServerOptions::default());
    network.join(ANN, CALM, ClientOptions::default().with_window(20));
    network.run(100);
    network.server.disconnect(ANN);
    network.run(100);
    assert_eq!(network.seat(ANN).client.tick().0, 120);
}

#[test]
fn the_game_chooses_what_stands_in_for_a_missing_input() {
    let mut network = Network::new(1, ServerOptions::default());
    network.server = network.server.with_prediction(|_| None);
    network.join(ANN, CALM, ClientOptions::default());
    network.run(100);
    network.seat(ANN).input = WALK;
    network.run(10);
    network.seat(ANN).is_stalled = true;
    network.run(50);
    assert_eq!(network.get::<Place>(network.avatar(ANN)).0, 10.0);
}

#[test]
fn inputs_come_in_time_to_a_server_that_sends_every_few_ticks() {
    for ticks_per_send in [3, 20] {
        let mut network = Network::new(1, ServerOptions::default());
        network.ticks_per_send = ticks_per_send;
        network.join(ANN, Weather { loss: 10, ..CALM }, ClientOptions::default());
        network.run(200);
        let late = late_inputs(&mut network, 300);
        assert!(late <= 6, "{late} late with a send every {ticks_per_send} ticks");
    }
}

#[test]
fn a_client_gets_back_in_step_after_its_server_has_paused() {
    let mut network = alone(CALM);
    network.is_paused = true;
    network.run(300);
    network.is_paused = false;
    network.run(100);
    network.seat(ANN).forget();
    assert_eq!(late_inputs(&mut network, 100), 0);
    let lead = network.seat(ANN).client.tick().since(network.server.tick());
    assert!(lead <= 14 && network.seat(ANN).jolts == 0, "a lead of {lead}");
}
