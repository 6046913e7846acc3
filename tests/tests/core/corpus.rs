//! Replays the fuzz targets on their own starting inputs and on seeded mutations of them.

use tickback::delta::DeltaDecoder;
use tickback::replay::Log;
use tickback::{SaveFile, SnapshotBuffer};
use tickback_tests::forge::{payload, seal};
use tickback_tests::fuzzing::TARGETS;
use tickback_tests::game::Rng;
use tickback_tests::terrain;

#[test]
fn fuzz_targets_accept_their_seeds_and_survive_mutations_of_them() {
    let mut rng = Rng(3);
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(
            !seeds.is_empty() && seeds.iter().all(|seed| (target.check)(seed)),
            "{}",
            target.name
        );
        for mut input in seeds.iter().filter(|seed| !seed.is_empty()).cycle().take(200).cloned() {
            let position = rng.below(input.len());
            input[position] ^= 1 << rng.below(8);
            (target.check)(&input);
        }
    }
}

#[test]
fn every_format_has_a_seed_of_version_two() {
    let seeds = |name| (TARGETS.iter().find(|target| target.name == name).unwrap().seeds)();
    let paged = terrain::states().swap_remove(0);
    let save = |seed: &Vec<u8>| SaveFile::parse(&seal(&SaveFile::MAGIC, 2, seed)).is_ok();
    assert!(seeds("read_untyped").iter().any(save));
    let replay = |seed: Vec<u8>| Log::from_bytes(seed).unwrap().header().schema().format_version();
    assert!(seeds("read_replay").into_iter().any(|seed| replay(seed) == 2));
    assert!(seeds("restore_bytes").iter().any(|seed| seed == payload(&paged.to_bytes())));
    let changes_pages = |body: &Vec<u8>| {
        let mut buffer = SnapshotBuffer::new();
        DeltaDecoder::default().apply_body(&paged, body, &mut buffer).is_ok_and(|it| *it != paged)
    };
    assert!(seeds("apply_delta").iter().any(changes_pages));
}
