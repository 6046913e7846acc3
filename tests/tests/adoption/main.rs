//! Games as others wrote them: handles, hash maps, constants, plain spawns and state beside the world.

mod beside;
mod constants;
mod dead_keys;
mod editing;
mod elsewhere;
mod handles;
mod maps;
mod parts;
mod plain_spawns;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use tickback::SchemaBuilder;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback_tests::game::Game;

fn seeded(cases: u32) -> ProptestConfig {
    let config = ProptestConfig::with_cases(cases);
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..config }
}

fn game(schema: SchemaBuilder<Hecs>) -> Game {
    Game { world: hecs::World::new(), store: Store::new(schema.build().unwrap(), WorldId(1)) }
}

fn bytes(value: &impl Persist) -> Vec<u8> {
    let mut bytes = Vec::new();
    tickback::encode_value(value, &mut bytes).unwrap();
    bytes
}
