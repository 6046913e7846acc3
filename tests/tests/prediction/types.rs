use std::collections::HashMap;

use hecs::Entity;
use tickback::prediction::{Client, ClientOptions, ServerOptions};
use tickback::prelude::*;
use tickback::{Paged, Scope};
use tickback_tests::prediction::network::{CALM, Network};
use tickback_tests::prediction::rules::{Avatar, Place, Secret};

use crate::{ANN, WALK};

#[derive(Persist)]
struct Grudges(HashMap<Entity, u8>);

#[derive(Persist)]
struct Wall(u8);

#[derive(Persist)]
struct Map(Paged<u8>);

fn new_store() -> Store {
    let schema = Schema::builder().component::<Place>().component::<Avatar>().component::<Secret>();
    let schema = schema.component::<Grudges>().component::<Wall>().resource::<Map>();
    let schema = schema.seldom_changed_entities::<Wall>().build().unwrap();
    Store::new(schema, WorldId(3)).with_order(QueryOrder::ById)
}

fn show(network: &mut Network, ids: &[PersistentId]) {
    let own = Scope::all_entities().issued_by(ANN.issuer());
    let shown = Scope::entities(ids.iter().copied()).resource::<Map>();
    network.server.set_scope(ANN, [own, shown]).unwrap();
    network.run(20);
}

fn start() -> Network {
    let mut network = Network::new(1, ServerOptions::default());
    network.store = new_store();
    network.join(ANN, CALM, ClientOptions::default());
    let ann = network.seat(ANN);
    ann.store = new_store();
    ann.client = Client::new(&ann.store, ANN, ClientOptions::default()).unwrap();
    ann.input = WALK;
    (0..3).for_each(|_| show(&mut network, &[]));
    network
}

#[test]
fn handles_in_a_predicted_map_find_their_entities_whenever_those_are_in_scope() {
    let mut network = start();
    let foes = [1.0, 2.0, 3.0].map(|place| network.spawn((Place(place),)));
    let avatar = network.avatar(ANN);
    let handle = |id| network.store.entity(&network.world, id).unwrap();
    let (holder, grudges) =
        (handle(avatar), Grudges(foes.map(handle).into_iter().zip(1..).collect()));
    network.world.insert_one(holder, grudges).unwrap();

    for shown in [&foes[..1], &foes[1..], &[], &foes] {
        show(&mut network, shown);
        network.seat(ANN).forget();
        network.run(20);
        let ann = network.seat(ANN);
        let holder = ann.store.entity(&ann.world, avatar).unwrap();
        let grudges = ann.world.get::<&Grudges>(holder).unwrap();
        let found = grudges.0.keys().filter_map(|foe| ann.store.id(&ann.world, *foe));
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        assert_eq!((&found[..], grudges.0.len(), ann.rollbacks), (shown, 3, 0));
    }
}

#[test]
fn a_paged_resource_and_declared_scenery_follow_the_servers() {
    let mut network = start();
    network.store.insert_resource(Map(vec![0; 20_000].into())).unwrap();
    let wall = network.spawn((Wall(9),));
    show(&mut network, &[wall]);
    network.store.resource_mut::<Map>().unwrap().0[12_345] = 7;
    network.store.note_change(wall);
    network.get::<Wall>(wall).0 = 8;
    network.run(20);
    let ann = network.seat(ANN);
    let entity = ann.store.entity(&ann.world, wall).unwrap();
    assert_eq!(ann.world.get::<&Wall>(entity).unwrap().0, 8);
    assert_eq!(ann.store.resource::<Map>().unwrap().0[12_345], 7);
    assert!(ann.sent.iter().rev().take(20).flatten().all(|packet| packet.len() < 200));
}
