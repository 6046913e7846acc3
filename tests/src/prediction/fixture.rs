//! The packets of a short match, as records of [`packets`](super::packets).

use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::rollback::PlayerId;

use super::network::{Network, Seat, Weather};
use super::packets::{TO_CLIENT, TO_SERVER, record};
use super::rules::{Input, Place, Speed};

pub const PLAYER: PlayerId = PlayerId(1);

/// A server with one drone, whose packets are small enough for fragments.
pub fn server() -> Network {
    let mut network = Network::new(1, ServerOptions::default().with_packet_bytes(128));
    network.spawn((Place(1.0), Speed(0.5)));
    network.connect(PLAYER);
    network
}

/// In each of 30 ticks, the server's packets and then the client's.
pub fn packets() -> Vec<u8> {
    let (mut seat, mut records) =
        (Seat::new(PLAYER, Weather::default(), ClientOptions::default()), Vec::new());
    let Network { server, store, world, rules, .. } = &mut server();
    for tick in 0..30 {
        server.advance(store, world, &mut *rules);
        let deliver = |_, packet: &[u8]| {
            records.extend(record(TO_CLIENT, packet));
            seat.client.receive(packet).unwrap();
        };
        server.send(store, world, deliver).unwrap();
        seat.input = (10..20).contains(&tick).then_some(Input { stride: 3, fires: tick == 12 });
        seat.advance();
        let packet = seat.client.packet().unwrap();
        records.extend(record(TO_SERVER, packet));
        server.receive(PLAYER, packet).unwrap();
    }
    records
}
