//! Random scripts against a world that never rolls back.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tickback_tests::game::kind;
use tickback_tests::oracle::{Setup, check_script, decode};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Few kinds make long tables, in which rows are permuted; many make many archetypes.
    #[test]
    fn a_world_that_rolls_back_equals_one_that_never_did(kinds in 0..=kind::KNOWN, is_warm: bool, script in vec(any::<[u8; 3]>(), 0..200)) {
        check_script(Setup { kinds, is_warm }, &decode(script.as_flattened(), kinds));
    }

    #[test]
    fn with_unsaved_components_values_are_exact_and_survivors_keep_them(kinds: u8, is_warm: bool, script in vec(any::<[u8; 3]>(), 0..200)) {
        let kinds = kinds | kind::GLOW;
        check_script(Setup { kinds, is_warm }, &decode(script.as_flattened(), kinds));
    }
}
