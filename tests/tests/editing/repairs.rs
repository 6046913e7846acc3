//! Finding and mending regions that differ from the host's.

use std::collections::VecDeque;

use tickback::editing::{EditLimits, ProtocolError};
use tickback::prelude::*;
use tickback::{DecodeError, Scope};
use tickback_tests::editing::messages::{region_message, region_snapshot};
use tickback_tests::editing::peers::{Event, Session, player};
use tickback_tests::editing::village::{self, Edit, Ground, SEED, Village, first_height};

/// The client holds regions 0 to 3, and region 1 is damaged.
fn damaged() -> Session {
    let mut session = Session::new(1, EditLimits::default());
    (0..4).for_each(|region| session.clients[0].explore(region).unwrap());
    session.settle();
    session.clients[0].corrupt(5);
    session
}

#[test]
fn a_mismatch_names_the_region_and_pending_edits_survive_the_repair() {
    let mut session = damaged();
    let hosts = session.host.submit(&Edit::Raise { x: 7, radius: 1, by: 1 }).unwrap();
    session.down(0);
    assert_eq!(session.clients[0].events, [Event::Effect(hosts, "thud"), Event::Desync(1)]);
    session.up(0);
    session.clients[0].submit(&Edit::Raise { x: 5, radius: 0, by: 7 }).unwrap();
    session.down(0);

    let client = &session.clients[0];
    assert_eq!((client.events.last(), client.end.pending().len()), (Some(&Event::Repaired(1)), 1));
    assert_eq!(client.model().heights[&5], first_height(SEED, 5) + 7);
    session.settle();
    session.assert_agrees(0);
    assert_eq!(session.host.end.stats().snapshots, 1);
}

#[test]
fn verifying_finds_a_lost_entity_where_nobody_edits() {
    let mut session = damaged();
    let client = &mut session.clients[0];
    let hut = client.model().huts[&12].0;
    client.store.despawn(&mut client.world, hut);
    (0..4).for_each(|region| client.verify(region).unwrap());
    session.settle();
    assert_eq!(session.clients[0].events[..2], [Event::Desync(1), Event::Desync(3)]);
    session.assert_agrees(0);
}

#[test]
fn an_unsaved_mesh_survives_a_reorder_and_a_repair_and_is_no_edit() {
    struct Mesh;
    let mut session = damaged();
    let client = &mut session.clients[0];
    let entities = client.store.in_id_order(&client.world);
    entities.iter().for_each(|(_, entity)| client.world.insert_one(*entity, Mesh).unwrap());
    client.submit(&Edit::Write { hut: None, x: 4, text: "mill".into() }).unwrap();
    session.host.submit(&Edit::Raise { x: 4, radius: 1, by: 1 }).unwrap();
    session.settle();
    session.assert_agrees(0);
    let client = &mut session.clients[0];
    assert_eq!((client.end.stats().reorders, client.end.stats().repairs), (1, 1));
    assert!(entities.iter().all(|(_, entity)| client.world.satisfies::<&Mesh>(*entity)));
    assert!(client.release(3));
}

#[test]
fn a_generator_that_differs_is_found_and_repaired() {
    let mut session = Session::new(0, EditLimits::default());
    session.add(Village { generator_fault: 1, ..Village::default() });
    session.settle();
    (0..200).for_each(|region| session.clients[0].explore(region).unwrap());
    session.settle();
    session.assert_agrees(0);
    assert_eq!(session.clients[0].end.stats().repairs, 100);
    assert!(session.clients[0].release(1), "a repair does not make it an edited region");
}

#[test]
fn two_regions_do_not_reinfect_each_other_while_edits_span_them() {
    for delay in 2..6 {
        let mut session = damaged();
        session.clients[0].corrupt(7);
        session.host.submit(&Edit::Raise { x: 5, radius: 0, by: 1 }).unwrap();
        let mut on_the_way = VecDeque::from(vec![Vec::new(); delay]);
        for step in 0..40 {
            on_the_way.push_back(session.intercept(0));
            for message in on_the_way.pop_front().unwrap() {
                session.clients[0].end.receive(&message).unwrap();
            }
            session.clients[0].update();
            session.up(0);
            session.host.submit(&Edit::Flatten { x: 7 + step % 2, radius: 1 }).unwrap();
            if step == 25 {
                assert!(session.clients[0].events.contains(&Event::Desync(2)));
                session.clients[0].events.clear();
            }
        }
        assert!(session.clients[0].events.iter().all(|event| matches!(event, Event::Effect(..))));
    }
}

/// Replaces the snapshot in a repair of region 1, and returns what the client makes of it.
fn refusal_of(forge: impl FnOnce(&mut Session, Vec<u8>) -> Vec<u8>) -> ProtocolError {
    let mut session = damaged();
    session.clients[0].verify(1).unwrap();
    session.up(0);
    session.down(0);
    session.up(0);
    let repair = session.intercept(0).remove(0);
    let forged = region_message(&repair, &forge(&mut session, region_snapshot(&repair).unwrap()));
    let client = &mut session.clients[0];
    client.submit(&Edit::Build { x: 6 }).unwrap();
    let before = client.store.state_hash(&client.world);
    client.end.receive(&forged).unwrap();
    client.update();
    assert_eq!(client.store.state_hash(&client.world), before);
    let Some(Event::Dropped(_, error)) = client.events.pop() else { panic!("it was accepted") };

    session.host.end.connect(player(0)).unwrap();
    session.settle();
    let client = &session.clients[0];
    assert!(client.end.is_settled() && client.events.contains(&Event::Repaired(1)));
    error
}

#[test]
fn a_received_region_is_validated_and_cannot_reach_outside_itself() {
    let error = refusal_of(|_, mut snapshot| {
        snapshot[40] ^= 1;
        snapshot
    });
    assert!(matches!(error, ProtocolError::InvalidRegion { source: DecodeError::Checksum, .. }));
    assert!(error.to_string().contains("region 1"), "{error}");

    let neighbour = refusal_of(|Session { host, .. }, _| {
        host.explore(2).unwrap();
        host.store.capture(&host.world).unwrap().to_bytes()
    });
    let counted = refusal_of(|_, _| {
        let (mut store, mut world) = (village::store(), hecs::World::new());
        store.spawn(&mut world, (Ground { x: 5, height: 0 },));
        store.capture(&world).unwrap().to_bytes()
    });
    let games_own = refusal_of(|Session { clients, .. }, _| {
        let (client, id) = (&mut clients[0], PersistentId::derived("avatar", 0));
        let ground = (Ground { x: 5, height: 0 },);
        let entity = client.store.spawn_with_id(&mut client.world, id, ground).unwrap();
        let whole = client.store.capture(&client.world).unwrap();
        client.world.remove_one::<Ground>(entity).unwrap();
        whole.narrowed(&Scope::entities([id])).unwrap().to_bytes()
    });
    for error in [neighbour, counted, games_own] {
        assert!(matches!(error, ProtocolError::ForeignEntity { .. }), "{error}");
    }
}
