use tickback::prediction::{ClientOptions, ServerOptions};
use tickback_tests::prediction::network::{CALM, Network, ROUGH, Seat, Weather};
use tickback_tests::prediction::rules::{Place, Speed};

use crate::{ANN, alone};

fn bytes(rounds: &[Vec<Vec<u8>>]) -> usize {
    rounds.iter().flatten().map(Vec::len).sum()
}

#[test]
fn a_large_state_arrives_through_heavy_loss_within_the_budget_and_is_sent_about_once() {
    const WORDS: usize = 25_000;
    let options = ServerOptions::default().with_budget(1500).with_packet_bytes(600);
    let mut network = Network::new(3, options);
    network.load(WORDS);
    network.join(ANN, Weather { loss: 30, ..ROUGH }, ClientOptions::default());
    let ticks = (0..1000).take_while(|_| {
        network.tick();
        network.seat(ANN).client.server_state().is_none()
    });
    let ticks = ticks.count();
    network.run(50);
    let sent = &network.seats[&ANN].sent;
    assert!(sent.iter().flatten().all(|packet| packet.len() <= 600));
    assert!(sent.iter().all(|round| (1..=1500).contains(&bytes(std::slice::from_ref(round)))));
    // A loss of 30% alone costs 1.4 times the bytes.
    assert!(bytes(sent) < WORDS * 8 * 2, "{} bytes", bytes(sent));
    assert!((133..350).contains(&ticks), "{ticks} ticks");
    let newest = network.seat(ANN).client.server_state().unwrap().0;
    assert!(network.server.tick().since(newest) < 12);
}

#[test]
fn what_stands_still_costs_nothing_once_it_is_acknowledged() {
    let mut network = alone(CALM);
    (0..200).for_each(|_| _ = network.load(4));
    network.spawn((Place(0.0), Speed(1.0)));
    network.run(140);
    let sent = &network.seats[&ANN].sent;
    assert!(bytes(&sent[110..150]) > 200 * 32);
    assert!(bytes(&sent[150..]) < 100 * 48, "{} bytes in 100 ticks", bytes(&sent[150..]));
}

#[test]
fn a_tight_budget_lowers_the_rate_of_states_and_not_their_truth() {
    let states_in_300_ticks = |budget| {
        let options = ServerOptions::default().with_budget(budget).with_packet_bytes(500);
        let mut network = Network::new(3, options);
        let drones = Vec::from_iter((0..200).map(|index| {
            let speed = network.rng.below(1 << 20) as f32 / 1024.0;
            (network.spawn((Place(index as f32), Speed(speed))), vec![index as f32])
        }));
        let (last, mut places) = drones.last().cloned().unwrap();
        network.join(ANN, Weather { loss: 5, ..CALM }, ClientOptions::default());
        let mut ticks = Vec::new();
        for _ in 0..300 {
            network.tick();
            places.push(network.get::<Place>(last).0);
            if let Some((tick, state)) = network.seat(ANN).client.server_state() {
                assert_eq!(state.find(last).unwrap().get(), Some(Place(places[tick.0 as usize])));
                ticks.push(tick);
            }
        }
        ticks.dedup();
        ticks.len()
    };
    let [tight, middling, ample] = [128, 500, 4000].map(states_in_300_ticks);
    assert!(tight >= 8 && middling >= 80 && ample >= 240, "{tight}, {middling}, {ample}");
    assert!(tight < middling && middling < ample);
}

#[test]
fn a_client_recovers_from_a_long_silence_in_either_direction() {
    for is_deaf in [true, false] {
        let mut network = alone(CALM);
        let drone = network.spawn((Place(0.0), Speed(1.0)));
        for _ in 0..400 {
            network.tick();
            let seat = network.seat(ANN);
            *(if is_deaf { &mut seat.down } else { &mut seat.up }) = Default::default();
        }
        let ahead = network.seat(ANN).client.tick().since(network.server.tick());
        assert!(ahead < 16, "{ahead} ticks ahead");
        network.run(60);
        assert_eq!(network.seat(ANN).place(drone), Some(network.get::<Place>(drone).0 - 4.0));
        network.seat(ANN).forget();
        network.seat(ANN).input = crate::WALK;
        network.run(60);
        assert_eq!(network.seat(ANN).rollbacks, 0);
    }
}

#[test]
fn a_client_that_is_made_anew_during_a_large_update_gets_a_whole_state() {
    let mut network = alone(CALM);
    let cargo = network.load(6000);
    network.run(9);
    *network.seat(ANN) = Seat::new(ANN, CALM, ClientOptions::default());
    network.run(100);
    assert_eq!(network.seat(ANN).place(cargo), Some(0.0));
}
