use std::collections::BTreeMap;

use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::prelude::*;
use tickback::rollback::PlayerId;
use tickback::{Scope, Snapshot};
use tickback_tests::prediction::network::{CALM, Network, ROUGH, Seat, Weather};
use tickback_tests::prediction::rules::{
    Cargo, Fuse, Input, Place, Plan, Score, Secret, Speed, secret_of,
};

use crate::{ANN, BOB, WALK, settled};

/// Each entity's place and secret, and the score.
type Model = (BTreeMap<PersistentId, (u32, Option<u64>)>, Option<Score>);

fn model_of(snapshot: &Snapshot) -> Model {
    let values = |row: tickback::inspect::Row<'_>| {
        (row.get::<Place>().unwrap().0.to_bits(), row.get::<Secret>().map(|it| it.0))
    };
    (snapshot.rows().map(|row| (row.id(), values(row))).collect(), snapshot.resource())
}

/// What is near the origin, without its secrets, and all that is the player's own.
fn show_what_is_near(network: &mut Network, player: PlayerId) -> Vec<PersistentId> {
    let places = network.world.query_mut::<(&PersistentId, &Place)>().into_iter();
    let near = Vec::from_iter(places.filter(|(_, place)| place.0.abs() < 40.0).map(|(id, _)| *id));
    let public = Scope::entities(near.clone()).component::<Place>().component::<Cargo>();
    let own = Scope::all_entities().issued_by(player.issuer());
    network.server.set_scope(player, [public.resource::<Score>(), own]).unwrap();
    near
}

fn allowed(network: &mut Network, player: PlayerId, near: &[PersistentId]) -> Model {
    let mut entities = BTreeMap::new();
    for (id, place, secret) in network.world.query_mut::<(&PersistentId, &Place, Option<&Secret>)>()
    {
        let is_own = id.issuer() == Some(player.issuer());
        if is_own || near.contains(id) {
            entities.insert(*id, (place.0.to_bits(), secret.filter(|_| is_own).map(|it| it.0)));
        }
    }
    (entities, Some(*network.store.resource::<Score>().unwrap()))
}

#[test]
fn whatever_the_network_does_a_client_has_exactly_its_scope_of_some_tick_and_ends_on_the_last() {
    for seed in 0..6 {
        let budget = [128, 400, 4400][seed as usize % 3];
        let mut network = Network::new(seed, ServerOptions::default().with_budget(budget));
        let mut truth = BTreeMap::<_, Model>::new();
        let players = [ANN, BOB, PlayerId(3)];
        // The last 120 ticks or more are for all to come to rest.
        for tick in 0..if budget == 128 { 550 } else { 420 } {
            let is_quiet = tick >= 300;
            for player in players {
                let is_connected = network.server.players().any(|other| other == player);
                match (network.rng.below(if is_quiet { 1 } else { 150 }), is_connected) {
                    (0..=4, false) if network.seats.contains_key(&player) => {
                        network.connect(player)
                    }
                    (0..=4, false) => network.join(player, ROUGH, ClientOptions::default()),
                    (1, true) => _ = network.server.disconnect(player),
                    (2, true) => network.connect(player),
                    _ => {}
                }
                let (stride, fires) = (network.rng.below(7) as i8 - 3, network.rng.below(8) == 0);
                let stalls = !is_quiet && network.rng.below(40) == 0;
                if let Some(seat) = network.seats.get_mut(&player) {
                    seat.input = (!is_quiet).then_some(Input { stride, fires });
                    seat.is_stalled = !is_quiet && seat.is_stalled != stalls;
                }
            }
            if !is_quiet && network.rng.below(8) == 0 {
                let (place, cargo) = (network.rng.below(120) as f32 - 60.0, network.rng.draw());
                network.spawn((
                    Place(place),
                    Speed(0.75),
                    Fuse(60),
                    Secret(1),
                    Cargo(vec![cargo; 3]),
                ));
                network.store.resource_mut::<Score>().unwrap().0 += 1;
            }
            let connected = Vec::from_iter(network.server.players());
            let near =
                Vec::from_iter(connected.iter().map(|it| show_what_is_near(&mut network, *it)));
            network.tick();
            for (player, near) in connected.into_iter().zip(near) {
                truth.insert((player, network.server.tick()), allowed(&mut network, player, &near));
            }
            for (player, seat) in &network.seats {
                if let Some((tick, state)) = seat.client.server_state() {
                    assert_eq!(model_of(state), truth[&(*player, tick)], "seed {seed}");
                    assert_eq!(state.resource::<Plan>(), None);
                }
            }
        }
        for (player, seat) in &mut network.seats {
            let own = model_of(&seat.store.capture(&seat.world).unwrap());
            assert_eq!(own, truth[&(*player, network.server.tick())], "seed {seed}");
            assert!(!own.0.is_empty());
        }
    }
}

#[test]
fn no_byte_that_a_client_gets_depends_on_hidden_state() {
    let packets = |hidden: u64, shown: f32| {
        let mut network = Network::new(5, ServerOptions::default());
        let drone = network.spawn((Place(shown), Speed(1.0), Secret(hidden)));
        network.join(ANN, ROUGH, ClientOptions::default());
        network.seat(ANN).input = WALK;
        let own = Scope::all_entities().issued_by(ANN.issuer());
        network
            .server
            .set_scope(ANN, [Scope::entities([drone]).component::<Place>(), own])
            .unwrap();
        for tick in 0..150 {
            if tick % hidden == 0 {
                let spy = network.spawn((Place(1.0), Speed(1.0), Fuse(9), Cargo(vec![hidden; 4])));
                network.server.set_predicted(ANN, [spy]).unwrap();
                network.store.resource_mut::<Plan>().unwrap().0 += hidden;
            }
            network.tick();
        }
        network.seats.remove(&ANN).unwrap().sent
    };
    assert_eq!(packets(3, 0.0), packets(11, 0.0));
    assert_ne!(packets(3, 0.0), packets(3, 1.0));
}

#[test]
fn a_player_sees_nothing_until_it_has_a_scope_and_loses_what_leaves_it() {
    let mut network = settled(CALM);
    let (avatar, seat) = (network.avatar(BOB), network.seat(BOB));
    let secrets = Vec::from_iter(seat.world.query_mut::<&Secret>().into_iter().copied());
    assert_eq!((seat.world.len(), secrets), (2, vec![Secret(secret_of(BOB))]));
    assert!(seat.store.resource::<Score>().is_ok());

    network.server.disconnect(BOB);
    network.server.connect(BOB).unwrap();
    network.run(30);
    assert_eq!(network.avatar(BOB), avatar);
    assert_eq!(network.seat(BOB).world.len(), 0);
    assert!(network.seat(BOB).store.resource::<Score>().is_err());
}

#[test]
fn a_client_that_is_made_anew_catches_up_without_the_server_being_told() {
    let mut network = settled(CALM);
    let avatar = network.avatar(ANN);
    *network.seat(ANN) = Seat::new(ANN, CALM, ClientOptions::default());
    network.run(60);
    network.seat(ANN).input = WALK;
    network.run(10);
    network.seat(ANN).input = None;
    network.run(30);
    assert_eq!(
        (network.get::<Place>(avatar).0, network.seat(ANN).place(avatar)),
        (10.0, Some(10.0))
    );
}

#[test]
fn a_client_moves_to_another_server_with_its_world() {
    let mut network = settled(CALM);
    let mut seat = network.seats.remove(&BOB).unwrap();
    let mut other = Network::new(1, ServerOptions::default());
    other.spawn((Place(8.0),));
    other.connect(BOB);
    seat.client.reconnect();
    (seat.up, seat.down) = Default::default();
    (seat.weather, seat.input) = (Weather::default(), None);
    other.seats.insert(BOB, seat);
    other.run(30);
    let seat = other.seats.get_mut(&BOB).unwrap();
    let own = model_of(&seat.store.capture(&seat.world).unwrap());
    assert_eq!(own, model_of(&other.store.capture(&other.world).unwrap()));
    assert!(seat.client.tick() < Tick(40));
}
