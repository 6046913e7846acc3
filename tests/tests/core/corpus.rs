//! Replays the fuzz targets on their own starting inputs and on seeded mutations of them.

use tickback_tests::fuzzing::TARGETS;
use tickback_tests::game::Rng;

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
