use tickback::EntityChange;
use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::prelude::*;
use tickback_tests::prediction::network::CALM;
use tickback_tests::prediction::rules::{self, Avatar, Fuse, Input, Place, Speed, Sprite};

use crate::{ANN, BOB, FIRE, WALK, settled, settled_with};

#[test]
fn an_input_shows_at_once_and_a_right_prediction_costs_no_rollback() {
    let mut network = settled(CALM);
    let avatar = network.avatar(ANN);
    network.seat(ANN).input = WALK;
    network.tick();
    assert_eq!((network.seat(ANN).place(avatar), network.get::<Place>(avatar).0), (Some(1.0), 0.0));

    for _ in 0..400 {
        for player in [ANN, BOB] {
            let (stride, fires) = (network.rng.below(5) as i8 - 2, network.rng.below(4) == 0);
            network.seat(player).input = Some(Input { stride, fires });
        }
        network.tick();
    }
    assert!(network.emitted.len() > 100);
    assert!(network.seats.values().all(|seat| (seat.rollbacks, seat.jolts) == (0, 0)));
}

#[test]
fn only_a_difference_past_the_tolerance_is_corrected_and_it_is_named() {
    let options = ClientOptions::default().with_tolerance(|a: &Place, b| (a.0 - b.0).abs() < 0.5);
    let mut network = settled_with(CALM, ServerOptions::default(), options);
    let avatar = network.avatar(ANN);
    network.seat(ANN).input = WALK;
    network.run(20);
    network.get::<Place>(avatar).0 += 0.25;
    network.run(30);
    assert_eq!((network.seat(ANN).rollbacks, network.seat(ANN).place(avatar)), (0, Some(50.0)));

    network.get::<Place>(avatar).0 += 0.5;
    let tick = network.server.tick().next();
    network.run(30);
    let ann = network.seat(ANN);
    // The inputs since that tick have been run again.
    assert_eq!((ann.rollbacks, ann.place(avatar)), (1, Some(80.75)));
    let expected = format!("at tick {tick}, `place` of entity {avatar} was mispredicted");
    assert_eq!(ann.mismatches[0].to_string(), expected);
    assert_eq!(network.seat(BOB).rollbacks, 0);
}

#[test]
fn what_only_the_server_does_to_a_predicted_entity_is_corrected() {
    let mut network = settled(CALM);
    let avatar = network.avatar(ANN);
    let entity = network.store.entity(&network.world, avatar).unwrap();
    network.world.insert_one(entity, Fuse(200)).unwrap();
    network.run(10);
    network.world.remove_one::<Fuse>(entity).unwrap();
    network.run(10);
    network.world.despawn(entity).unwrap();
    network.run(10);
    // An id that is used up, with no entity to show for it.
    network.store.id_source().reserve_from(ANN.issuer());
    network.run(10);
    let ann = network.seat(ANN);
    let found = ann.mismatches.iter().map(|it| (it.entity, it.component.as_deref()));
    let fuse = (Some(avatar), Some("fuse"));
    assert_eq!(Vec::from_iter(found), [fuse, fuse, (Some(avatar), None), (None, None)]);
    assert_eq!(ann.place(avatar), None);
}

#[test]
fn a_predicted_spawn_keeps_its_handle_and_its_sprite_whatever_else_the_server_spawns() {
    let mut network = settled(CALM);
    network.seat(BOB).input = FIRE;
    network.run(1);
    network.seat(ANN).input = FIRE;
    network.tick();
    let ann = network.seat(ANN);
    let [EntityChange::Appeared { id, entity }] = ann.changes[..] else { panic!() };
    ann.world.insert(entity, (Sprite, 77_u32)).unwrap();
    network.spawn((Place(5.0),));
    network.run(30);

    assert!(network.get::<Fuse>(id).0 < rules::FUSE);
    let ann = network.seat(ANN);
    assert_eq!((ann.rollbacks, ann.store.entity(&ann.world, id)), (0, Some(entity)));
    assert!(ann.world.satisfies::<(&Sprite, &u32)>(entity));
}

#[test]
fn a_predicted_spawn_is_matched_with_one_that_the_server_makes_some_ticks_later() {
    let mut network = settled(CALM);
    network.seat(ANN).input = FIRE;
    network.tick();
    let [EntityChange::Appeared { id, .. }] = network.seat(ANN).changes[..] else { panic!() };
    // Ann does not know yet that her gun is jammed.
    let lead = network.seat(ANN).client.tick().since(network.server.tick());
    network.get::<Avatar>(network.avatar(ANN)).reload = lead as u8 + 2;
    network.run(8);
    network.seat(ANN).input = None;
    network.run(20);

    let servers = network.get::<Place>(id).0;
    let ann = network.seat(ANN);
    assert_eq!((ann.rollbacks, ann.place(id)), (1, Some(servers + 2.0 * lead as f32)));
    assert!(matches!(ann.changes[1..], [EntityChange::NewHandle { .. }]), "{:?}", ann.changes);
}

#[test]
fn a_spawn_that_the_server_refuses_vanishes() {
    let mut network = settled(CALM);
    let avatar = network.avatar(ANN);
    network.get::<Avatar>(avatar).reload = 100;
    network.seat(ANN).input = FIRE;
    network.run(20);
    let changes = &network.seat(ANN).changes[..];
    let [EntityChange::Appeared { id, .. }, EntityChange::Vanished { id: gone, .. }] = changes
    else {
        panic!("{changes:?}")
    };
    assert_eq!(id, gone);
}

#[test]
fn an_entity_that_the_server_hands_over_is_predicted_until_it_is_taken_back() {
    let mut network = settled(CALM);
    let car = network.spawn((Place(0.0), Speed(1.0)));
    let ahead_of_server = |network: &mut super::Network| {
        network.run(20);
        (
            network.seat(ANN).client.predicts(car),
            network.seat(ANN).place(car).unwrap() - network.get::<Place>(car).0,
        )
    };
    assert_eq!(ahead_of_server(&mut network), (false, -4.0));
    network.server.set_predicted(ANN, [car]).unwrap();
    let lead = network.seat(ANN).client.tick().0 - network.server.tick().0;
    assert_eq!(ahead_of_server(&mut network), (true, lead as f32));
    network.server.set_predicted(ANN, []).unwrap();
    assert_eq!(ahead_of_server(&mut network), (false, -4.0));
    assert_eq!(network.seat(ANN).rollbacks, 1);
}

#[test]
fn the_games_own_entities_stay_and_a_steps_strays_go() {
    let mut network = settled(CALM);
    let ann = network.seat(ANN);
    let wall = PersistentId::derived("wall", 0);
    ann.store.spawn_with_id(&mut ann.world, wall, (Place(9.0),)).unwrap();
    // A careless step spawns on the client what is for the server to spawn.
    ann.rules = Box::new(|store, world, step| {
        rules::step(store, world, step);
        store.spawn(world, (Fuse(1), 5_u32));
    });
    network.run(3);
    let drones = [(); 5].map(|()| network.spawn((Place(1.0),)));
    network.run(20);
    network.seat(ANN).rules = Box::new(rules::step);
    network.run(2);
    let ann = network.seat(ANN);
    assert_eq!(ann.place(wall), Some(9.0));
    assert!(drones.iter().all(|id| ann.place(*id) == Some(1.0)));
    assert_eq!((ann.world.len(), ann.world.query_mut::<&u32>().into_iter().count()), (8, 0));
}
