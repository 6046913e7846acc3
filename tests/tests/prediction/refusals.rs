use hecs::World;
use tickback::Scope;
use tickback::hecs_0_11::Hecs;
use tickback::prediction::{
    Client, ClientError, ClientOptions, PacketError, Server, ServerError, ServerOptions,
};
use tickback::prelude::*;
use tickback::rollback::PlayerId;
use tickback_tests::prediction::network::{CALM, Network};
use tickback_tests::prediction::packets::{bare, sealed};
use tickback_tests::prediction::rules::{self, Cargo, Input, Place, Score, Sound};

use crate::{ANN, BOB, WALK, settled, settled_with};

#[test]
fn a_cut_or_damaged_packet_never_changes_a_clients_state() {
    let mut network = settled(CALM);
    let drone = network.spawn((Place(3.0),));
    network.tick();
    let seat = network.seat(ANN);
    let (packet, before) =
        (seat.sent.last().unwrap()[0].clone(), seat.client.server_state().unwrap().0);
    for at in 0..packet.len() {
        assert!(seat.client.receive(&packet[..at]).is_err(), "cut at {at}");
        let mut damaged = packet.clone();
        damaged[at] ^= 0x10;
        assert!(seat.client.receive(&damaged).is_err(), "damaged at {at}");
    }
    assert_eq!(seat.client.server_state().unwrap().0, before);
    network.run(10);
    assert_eq!(network.seat(ANN).place(drone), Some(3.0));
}

#[test]
fn a_server_names_what_is_wrong_with_a_packet_and_goes_on() {
    let mut network = settled(CALM);
    network.seat(ANN).input = WALK;
    network.tick();
    let packet = network.seat(ANN).client.packet().map(bare).unwrap().to_vec();
    let own = network.seat(ANN).sent[0][0].clone();
    assert!(network.server.receive(ANN, &packet).unwrap_err().to_string().contains("damaged"));
    let mut error =
        |bare: &[u8]| network.server.receive(ANN, &sealed(bare)).unwrap_err().to_string();
    assert!(error(&packet[..2]).contains("cut short"));
    assert!(error(&own).contains("not from the other end"));
    assert!(error(&[&[0xc2], &packet[1..]].concat()).contains("another version"));
    assert!(error(&[&packet[..], &[0; 40]].concat()).contains("too many inputs"));
    assert!(error(&[&packet[..], &[1, 2, 0, 7]].concat()).contains("invalid value"));
    assert!(error(&[&packet[..], &[1, 0xff, 0x7f]].concat()).contains("over the limit of 256"));
    assert!(error(&[0xc1, 1, 0x7f, 9, 0xff, 0x7f, 0, 0, 0, 0, 0]).contains("never sent"));
    let stranger = network.server.receive(PlayerId(9), &packet);
    assert_eq!(stranger, Err(PacketError::NotConnected(PlayerId(9))));
    network.run(30);
    assert!(network.seats.values().all(|seat| seat.rollbacks == 0));
}

#[test]
fn a_client_names_another_schema_world_player_or_a_state_past_its_limit() {
    let mut network = Network::new(1, ServerOptions::default());
    network.join(ANN, CALM, ClientOptions::default());
    network.tick();
    let error = |store: Store, player, options| {
        let store = store.with_order(QueryOrder::ById);
        let mut client = Client::<Hecs, Input, Sound>::new(&store, player, options).unwrap();
        let packets = &network.seats[&ANN].sent[0];
        let error = packets.iter().find_map(|packet| client.receive(packet).err()).unwrap();
        assert!(client.server_state().is_none());
        error.to_string()
    };
    let usual = ClientOptions::default;
    let other_schema = Schema::builder().component::<Place>().build().unwrap();
    let other_world = Store::new(rules::new_store().schema().clone(), WorldId(4));
    assert!(error(Store::new(other_schema, WorldId(3)), ANN, usual()).contains("schema"));
    assert!(error(other_world, ANN, usual()).contains("runs world 3"));
    assert!(error(rules::new_store(), BOB, usual()).contains("another player"));
    assert!(error(rules::new_store(), ANN, usual().with_state_bytes(64)).contains("limit of 64"));
}

#[test]
fn a_scope_that_cannot_be_sent_is_named_and_costs_the_others_nothing() {
    let options = ServerOptions::default().with_state_bytes(2000);
    let mut network = settled_with(CALM, options, ClientOptions::default());
    network.server.set_scope(BOB, [Scope::entities([])]).unwrap();
    network.spawn((Cargo(vec![1; 1000]),));
    let send = |Network { server, store, world, .. }: &mut Network| {
        let mut lens = Vec::new();
        let error = server.send(store, world, |_, packet| lens.push(packet.len())).unwrap_err();
        assert!(lens[0] < 16 && lens[1] > 16, "{lens:?}");
        error.to_string()
    };
    assert!(send(&mut network).starts_with("cannot send player 1 its state"));
    network.server.set_scope(ANN, [Scope::all_entities().component::<u8>()]).unwrap();
    assert!(send(&mut network).contains("player 1: the scope names `u8`"));
}

#[test]
fn bounds_and_mistakes_of_the_setup_are_errors() {
    let mut server = Server::<u8>::new(ServerOptions::default().with_max_players(1));
    assert_eq!(server.connect(PlayerId(1 << 15)), Err(ServerError::HighNumber(PlayerId(1 << 15))));
    assert_eq!(server.set_scope(ANN, []), Err(ServerError::NotConnected(ANN)));
    (0..2).for_each(|_| server.connect(ANN).unwrap());
    assert_eq!(server.connect(BOB).unwrap_err().to_string(), "2 players is over the limit of 1");
    assert!(server.set_predicted(ANN, (1..5000).map(PersistentId::from_bits)).is_err());

    let new = |store: &Store, options| Client::<Hecs, Vec<u8>>::new(store, ANN, options);
    let (mut store, exact) = (rules::new_store(), rules::new_store().with_order(QueryOrder::Exact));
    assert_eq!(new(&exact, ClientOptions::default()).unwrap_err(), ClientError::ExactOrder);
    let for_a_resource = ClientOptions::default().with_tolerance(|_: &Score, _| true);
    assert!(new(&store, for_a_resource).unwrap_err().to_string().contains("Score"));
    let mut client = new(&store, ClientOptions::default()).unwrap();
    let large = client.advance(&mut store, &mut World::new(), Some(vec![0; 300]), |_, _, _| {});
    assert!(matches!(large, Err(ClientError::InputTooLarge { limit: 256, .. })));
    assert!(client.packet().is_none() && client.view(f32::NAN).is_none());
}
