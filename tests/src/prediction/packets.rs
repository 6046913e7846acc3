//! Feeds a server and a client arbitrary packets in the middle of a match. Each gets a valid checksum.

use tickback::__private::{read_leb128, write_leb128};
use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::rollback::PlayerId;
use twox_hash::XxHash3_64;

use super::network::{Network, Weather};
use super::rules::{self, Cargo, Input, Place, Speed};

const TARGET: PlayerId = PlayerId(1);
const BYSTANDER: PlayerId = PlayerId(2);
const WARM_UP: usize = 6;

// The first byte of a record says what its other bytes are.
pub const TO_SERVER: u8 = 0;
pub const TO_CLIENT: u8 = 1;
/// The body of an update, which gets a header.
const BODY: u8 = 2;

pub fn record(kind: u8, bytes: &[u8]) -> Vec<u8> {
    [&[kind][..], &(bytes.len() as u16).to_le_bytes(), bytes].concat()
}

pub fn records(mut input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, low, high], rest) = input.split_first_chunk()?;
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min(u16::from_le_bytes([low, high]).into()));
        Some((kind, bytes))
    })
}

/// Without its checksum.
pub fn bare(packet: &[u8]) -> &[u8] {
    &packet[..packet.len() - 4]
}

pub fn sealed(bare: &[u8]) -> Vec<u8> {
    [bare, &(XxHash3_64::oneshot(bare) as u32).to_le_bytes()].concat()
}

/// The body of the update that a packet holds whole.
fn body_of(packet: &[u8]) -> Vec<u8> {
    let mut rest = &bare(packet)[1..];
    // The header's numbers, its slack and kind, and the update's age.
    (0..4).for_each(|_| _ = read_leb128::<9>(&mut rest));
    rest = &rest[3..];
    match read_leb128::<9>(&mut rest).ok().unwrap() {
        0 => rest.into(),
        len => lz4_flex::block::decompress(rest, len as usize).unwrap(),
    }
}

fn packet_of(round: u64, body: &[u8]) -> Vec<u8> {
    let mut header = vec![0xd1];
    [1, round, round, 0].into_iter().for_each(|number| write_leb128(&mut header, number));
    sealed(&[&header[..], &[0, 1, 0, 0], body].concat())
}

fn start() -> Network {
    let options = ServerOptions::default().with_packet_bytes(4000);
    let mut network = Network::new(1, options);
    network.spawn((Place(1.0), Speed(0.5), Cargo(vec![1, 2, 3])));
    for player in [TARGET, BYSTANDER] {
        let options = ClientOptions::default().with_window(8).with_state_bytes(1 << 16);
        network.join(player, Weather::default(), options);
        network.seat(player).input = Some(Input { stride: 1, fires: true });
    }
    network.run(WARM_UP);
    network
}

/// Says whether every packet was accepted.
pub fn check(input: &[u8]) -> bool {
    let (mut network, mut is_accepted) = (start(), true);
    let mut target = network.seats.remove(&TARGET).unwrap();
    // The game's own rules may panic on a state that the game could not have made.
    target.rules = Box::new(|_, _, step| step.emit(rules::Sound::Bell));
    for (round, (kind, packet)) in (WARM_UP as u64 + 1..).zip(records(input)).take(8) {
        let before = target.client.server_state().map(|(tick, state)| (tick, state.clone()));
        let result = match kind % 3 {
            TO_SERVER => network.server.receive(TARGET, &sealed(packet)),
            TO_CLIENT => target.client.receive(&sealed(packet)),
            _ => target.client.receive(&packet_of(round, packet)),
        };
        let after = target.client.server_state().map(|(tick, state)| (tick, state.clone()));
        assert!(result.is_ok() || before == after, "a refused packet changed the state");
        is_accepted &= result.is_ok();

        target.advance();
        target.store.capture(&target.world).expect("the world is sound");
        target.client.view(0.5).inspect(|view| view.iter::<Place>().for_each(drop));
        target.client.packet();
        network.tick();
    }

    // Nobody else has been harmed.
    network.run(2);
    let (tick, avatar) = (network.server.tick(), network.avatar(BYSTANDER));
    let place = *network.get::<Place>(avatar);
    let (seen_tick, seen) = network.seats[&BYSTANDER].client.server_state().unwrap();
    assert_eq!((seen_tick, seen.find(avatar).and_then(|row| row.get())), (tick, Some(place)));
    is_accepted
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut network = start();
    let up = network.seat(TARGET).client.packet().map(bare).unwrap().to_vec();
    network.tick();
    let sent = &network.seats[&TARGET].sent;
    let [first, next] = [0, WARM_UP].map(|round| &sent[round][0]);

    let mut narrow = Network::new(1, ServerOptions::default().with_packet_bytes(128));
    narrow.run(WARM_UP);
    // Its second session, so that the target takes it for a new one.
    narrow.connect(TARGET);
    narrow.join(TARGET, Weather::default(), ClientOptions::default());
    narrow.tick();
    let fragments = narrow.seats[&TARGET].sent[0].iter();

    let mut whole = body_of(first);
    whole[0] = WARM_UP as u8 + 1;
    vec![
        record(TO_SERVER, &up),
        [record(TO_CLIENT, bare(next)), record(TO_SERVER, &up)].concat(),
        record(BODY, &body_of(next)),
        record(BODY, &whole),
        fragments.flat_map(|packet| record(TO_CLIENT, bare(packet))).collect(),
    ]
}
