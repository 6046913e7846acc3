//! Stored files keep opening, with the values and hashes that they had.

use tickback::prelude::*;
use tickback::replay::{Log, Reader};
use tickback::{LoadOptions, SaveFile, Saved, Serde, UntrustedSnapshot};
use tickback_tests::fixtures::{dump, save_options};
use tickback_tests::game::*;
use tickback_tests::rich::{self, Inventory, Plan, Relations, Terrain, Weather};
use tickback_tests::terrain;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn stored_saves_have_their_recorded_values_and_hash() {
    for name in ["v1.save", "v1-compressed.save"] {
        let file = SaveFile::parse(&fixture(name)).unwrap();
        assert_eq!(
            dump(&file),
            String::from_utf8(fixture("v1.save.txt")).unwrap().replace("\r\n", "\n")
        );
        assert_eq!(
            file.load(&rich::schema(), LoadOptions::default()).unwrap().snapshot,
            rich::game().capture()
        );
    }
}

#[test]
fn this_build_writes_the_stored_bytes() {
    let (empty, snapshot) = (rich::empty_game().capture(), rich::game().capture());
    assert_eq!(SaveFile::encode(&snapshot, &save_options()).unwrap(), fixture("v1.save"));
    assert_eq!(
        UntrustedSnapshot::new(&fixture("v1.snapshot")).validate(&rich::schema()).unwrap(),
        snapshot
    );
    assert_eq!(empty.apply_delta(&fixture("v1.delta")).unwrap(), snapshot);
}

#[test]
fn version_two_has_its_recorded_states_and_is_written_alike() {
    let (states, schema) = (terrain::states(), terrain::schema());
    // Reading a save checks its recorded hash.
    let file = SaveFile::parse(&fixture("v2.save")).unwrap();
    assert!(file.load(&schema, LoadOptions::default()).unwrap().snapshot == states[9]);
    assert!(SaveFile::encode(&states[9], &save_options()).unwrap() == fixture("v2.save"));
    let first = UntrustedSnapshot::new(&fixture("v2.snapshot")).validate(&schema).unwrap();
    assert!(first == states[0] && first.apply_delta(&fixture("v2.delta")).unwrap() == states[9]);

    let folder = tempfile::tempdir().unwrap();
    let (stored, new) = (folder.path().join("stored"), folder.path().join("new"));
    std::fs::write(&stored, fixture("v2-outcomes.replay")).unwrap();
    terrain::record(&new);
    for log in [stored, new].map(|path| Log::open(path).unwrap()) {
        assert_eq!(log.header().version(), 2);
        assert!(log.verify(|_, _| ()).unwrap().is_sound());
        let mut reader = Reader::new(&log);
        for tick in [17, 3, 4, 29, 0, 20, 19] {
            assert!(*reader.state_at(Tick(tick)).unwrap().snapshot == states[tick as usize]);
        }
    }
}

/// Another process wrote the fixture, registering these in the opposite order.
#[test]
fn registration_order_changes_nothing() {
    let reversed = Schema::builder()
        .resource_as(Saved::<Weather>::with::<Serde>("weather"))
        .resource::<Rng>()
        .local("sprite", |_| Sprite(0))
        .component::<Terrain>()
        .component::<Plan>()
        .component::<Relations>()
        .component::<Inventory>()
        .component::<Mood>()
        .component::<Stunned>()
        .component::<Health>()
        .component::<Position>();
    let (mut game, file) =
        (Game::with_schema(reversed), SaveFile::parse(&fixture("v1.save")).unwrap());
    game.restore(file.snapshot());
    assert_eq!(
        (game.hash(), &game.capture(), game.seen()),
        (file.snapshot().state_hash(), file.snapshot(), rich::game().seen())
    );
}
