use tickback::prediction::ClientOptions;
use tickback::rollback::EffectStatus;
use tickback_tests::prediction::fixture::{PLAYER, server};
use tickback_tests::prediction::network::{Network, Seat, Weather};
use tickback_tests::prediction::packets::{TO_CLIENT, records};
use tickback_tests::prediction::rules::{Place, Sound};

#[test]
fn both_ends_still_read_the_packets_of_version_1() {
    let mut network = server();
    let mut seat = Seat::new(PLAYER, Weather::default(), ClientOptions::default());
    for (kind, packet) in records(include_bytes!("../../fixtures/prediction-v1.packets")) {
        if kind == TO_CLIENT {
            seat.client.receive(packet).unwrap();
            continue;
        }
        seat.advance();
        let Network { server, store, world, rules, .. } = &mut network;
        server.advance(store, world, rules);
        server.send(store, world, |_, _| {}).unwrap();
        server.receive(PLAYER, packet).unwrap();
    }

    let avatar = network.avatar(PLAYER);
    assert_eq!((network.get::<Place>(avatar).0, network.world.len()), (30.0, 3));
    let (tick, state) = seat.client.server_state().unwrap();
    assert_eq!((tick.0, state.entity_count()), (30, 3));
    assert_eq!(state.find(avatar).unwrap().get(), Some(Place(30.0)));
    let heard = seat.effects.iter().map(|(_, event)| (event.status, event.effect));
    let shot = Sound::Shot(avatar);
    assert!(heard.eq([(EffectStatus::Delivered, shot), (EffectStatus::Confirmed, shot)]));
}
