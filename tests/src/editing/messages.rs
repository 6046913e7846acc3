//! The fuzz target for editing: arbitrary messages to a host or a client in the middle of a session.
//!
//! The first byte picks the receiver. Each message after it has a 16-bit length. A region message
//! is given uncompressed and without its snapshot's frame, so that it gets past the checksum.

use tickback::editing::EditLimits;

use super::peers::{ClientPeer, Event, Session, player};
use super::village::{Edit, Village};
use crate::forge::{payload, seal};

const REGION: u8 = 0x14;
/// Kind, connection, sequence, region and flag, while the numbers take one byte each.
const REGION_HEADER: usize = 8;

/// A region message with this header around the bytes of a snapshot.
pub fn region_message(header: &[u8], snapshot: &[u8]) -> Vec<u8> {
    let len = [snapshot.len() as u8 | 0x80, (snapshot.len() >> 7) as u8];
    [&header[..REGION_HEADER], &len, &lz4_flex::block::compress(snapshot)].concat()
}

/// The snapshot in a region message, if it is one.
pub fn region_snapshot(message: &[u8]) -> Option<Vec<u8>> {
    let compressed = message.get(REGION_HEADER + 2..).filter(|_| message[0] == REGION)?;
    lz4_flex::block::decompress(compressed, 1 << 14).ok()
}

/// Client 0 has pending edits, a check and a repair on their way. Client 1 is a bystander.
fn busy_session() -> Session {
    let mut session = Session::new(2, EditLimits::default().with_region_bytes(8 << 10));
    session.clients[0].explore(3).unwrap();
    session.settle();
    session.clients[0].corrupt(12);
    session.host.submit(&Edit::Write { hut: None, x: 12, text: "inn".into() }).unwrap();
    session.down(0);
    let client = &mut session.clients[0];
    let hut = Some(client.submit(&Edit::Build { x: 1 }).unwrap().spawned(0));
    client.submit(&Edit::Move { hut, x: 1, to: 6 }).unwrap();
    client.submit(&Edit::Flatten { x: 7, radius: 2 }).unwrap();
    client.explore(9).unwrap();
    session.host.submit(&Edit::Build { x: 6 }).unwrap();
    session
}

/// No panic, no entity outside a region, and nobody else is disturbed. Says whether the connection
/// survived.
pub fn check(input: &[u8]) -> bool {
    let Some((receiver, mut rest)) = input.split_first() else { return false };
    let mut session = busy_session();
    let is_to_host = receiver % 2 == 0;
    if !is_to_host {
        session.up(0);
    }
    while let Some((len, after)) = rest.split_first_chunk() {
        let message;
        (message, rest) = after.split_at(after.len().min(u16::from_le_bytes(*len).into()));
        if is_to_host {
            _ = session.host.end.receive(player(0), message);
            session.host.update();
        } else {
            let framed = (message.len() > REGION_HEADER && message[0] == REGION)
                .then(|| region_message(message, &seal(b"TICKSNAP", 1, &message[REGION_HEADER..])));
            _ = session.clients[0].end.receive(framed.as_deref().unwrap_or(message));
            session.clients[0].update();
            while session.clients[0].end.next_message().is_some() {}
        }
    }
    let events = if is_to_host { &session.host.events } else { &session.clients[0].events };
    let is_dropped = events.iter().any(|event| matches!(event, Event::Dropped(..)));
    assert_sound(&mut session.clients[0]);

    session.clients[0] = ClientPeer::client(Village::default(), EditLimits::default());
    session.host.end.disconnect(player(0));
    let newcomer = session.add(Village::default());
    session.settle();
    for index in [1, newcomer] {
        let client = &mut session.clients[index];
        assert!(client.end.is_settled() && client.end.stats().repairs == 0);
        for region in session.host.end.edited_regions().collect::<Vec<_>>() {
            assert_eq!(client.checksum(region), session.host.checksum(region));
        }
    }
    !is_dropped
}

fn assert_sound(client: &mut ClientPeer) {
    let regions = client.end.regions();
    let mut members: Vec<_> = regions.iter().flat_map(|region| regions.members(region)).collect();
    let mut ids: Vec<_> = client.store.capture(&client.world).unwrap().ids().collect();
    members.sort();
    ids.sort();
    assert!(members.into_iter().eq(&ids));
}

pub fn seeds() -> Vec<Vec<u8>> {
    let input = |receiver: u8, messages: Vec<Vec<u8>>| {
        let mut input = vec![receiver];
        for mut message in messages {
            if let Some(snapshot) = region_snapshot(&message) {
                message = [&message[..REGION_HEADER], payload(&snapshot)].concat();
            }
            input.extend((message.len() as u16).to_le_bytes().into_iter().chain(message));
        }
        input
    };
    let mut session = busy_session();
    let (up, down) = (session.up(0), session.intercept(0));

    session.host.end.connect(player(0)).unwrap();
    let mut rejoin = session.down(0);
    session.up(0);
    rejoin.extend(session.down(0));
    vec![input(0, up), input(1, down), input(1, rejoin)]
}
