//! The bytes of version 1 of the messages, written out from the manual.

use tickback::editing::{EditLimits, PROTOCOL_VERSION, Rejection};
use tickback::prelude::*;
use tickback::{StateHash, encode_value};
use tickback_tests::editing::messages::region_snapshot;
use tickback_tests::editing::peers::{Session, player};
use tickback_tests::editing::village::{Edit, SEED, Village};

const VERSION: [u8; 4] = [1, 0, 0, 0];

fn encoded(value: &impl Persist) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_value(value, &mut bytes).unwrap();
    bytes
}

fn checksum(session: &mut Session, region: i32) -> [u8; 4] {
    let bits = session.host.checksum(region).to_bits();
    (bits as u32 ^ (bits >> 32) as u32).to_le_bytes()
}

/// Without bare acknowledgements, whose timing is not part of the format.
fn up(session: &mut Session) -> Vec<Vec<u8>> {
    session.up(0).into_iter().filter(|message| message[0] != 0x20).collect()
}

#[test]
fn a_connection_has_the_documented_bytes() {
    assert_eq!(PROTOCOL_VERSION, 1);
    let mut session = Session::new(0, EditLimits::default());
    session.add(Village::default());
    let store = &session.host.store;
    let builds = [1, StateHash::VERSION.into(), store.schema().fingerprint().0, store.world_id().0];
    let limits = [64, 1 << 10, 16, 1 << 20, 64, 256 << 10];
    let words = [&builds[..], &limits, &[1, SEED.0]].concat();
    let words: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    assert_eq!(session.down(0), [[&[0x10, 1], &VERSION[..], &words, &[1, 0, 0, 0, 0]].concat()]);
    assert_eq!(up(&mut session), [[&[0x21, 1, 0, 0], &VERSION[..], &[0, 0]].concat()]);
    assert_eq!(session.down(0), [[0x16, 1, 0, 0]]);

    let edit = Edit::Raise { x: 1, radius: 0, by: 5 };
    session.clients[0].submit(&edit).unwrap();
    assert_eq!(up(&mut session), [[&[0x22, 1, 1, 1, 0], &encoded(&edit)[..]].concat()]);
    let sum = checksum(&mut session, 0);
    assert_eq!(session.down(0), [[&[0x12, 1, 1, 1, 0, 1], &sum[..], &encoded(&edit)].concat()]);

    session.clients[0].corrupt(1);
    session.clients[0].verify(0).unwrap();
    assert_eq!(up(&mut session), [[0x23, 1, 2, 2, 1, 0, 0, 0, 0]]);
    assert_eq!(session.down(0), [[&[0x15, 1, 2, 1], &sum[..]].concat()]);
    assert_eq!(up(&mut session), [[0x24, 1, 3, 3, 1, 0, 0, 0, 0]]);
    let [region, answer] = &session.down(0)[..] else { panic!("a repair is two messages") };
    assert_eq!(
        (&region[..8], &answer[..]),
        (&[0x14, 1, 3, 0, 0, 0, 0, 0][..], &[0x15, 1, 4, 0][..])
    );
    let len = usize::from(region[8] & 0x7f) | usize::from(region[9]) << 7;
    assert_eq!(region_snapshot(region).unwrap().len(), len);

    let error = session.host.end.receive(player(0), &[0xff]).unwrap_err();
    assert_eq!(session.intercept(0), [[&[0x11, 1], error.to_string().as_bytes()].concat()]);
}

#[test]
fn rejections_keep_their_numbers_and_size() {
    let id = PersistentId::derived("any", 0);
    let rejections = [
        Rejection::Refused(7u8),
        Rejection::Unexplained,
        Rejection::TooManyRegions,
        Rejection::OutsideWorld,
        Rejection::RegionFull,
        Rejection::Escaped(id),
        Rejection::DuplicateId(id),
    ];
    for (number, rejection) in (0..).zip(&rejections) {
        let bytes = encoded(rejection);
        assert_eq!((bytes[0], bytes.len()), (number, 9), "{rejection:?}");
    }
}

#[test]
fn an_edits_ids_derive_from_the_documented_key() {
    let mut session = Session::new(1, EditLimits::default());
    let edit = session.clients[0].submit(&Edit::Build { x: 1 }).unwrap();
    let key = [&b"e"[..], &1u64.to_le_bytes(), &1u32.to_le_bytes(), &0u64.to_le_bytes()].concat();
    assert_eq!(edit.spawned(2), PersistentId::derived(key, 2));
    let generated = PersistentId::derived(b"r\0\0\0\0", 0);
    assert!(session.clients[0].end.regions().members(0).contains(&generated));
}
