//! The fuzz target for the types whose rules only their own code can check.

use std::sync::LazyLock;

use hecs::World;
use tickback::UntrustedSnapshot;
use tickback::prelude::*;
use tickback_catalog::{Dice, observe, populate, schema};

use crate::forge::{payload, seal};
use crate::game::Game;

static SCHEMA: LazyLock<Schema> = LazyLock::new(schema);

pub fn empty_game() -> Game {
    Game { world: World::new(), store: Store::new(SCHEMA.clone(), WorldId(1)) }
}

pub fn game(seed: u64) -> Game {
    let mut game = empty_game();
    populate(&mut game.store, &mut game.world, &mut Dice(seed));
    game
}

/// Whatever is accepted can be restored, exactly, and then used.
pub fn check(input: &[u8]) -> bool {
    let bytes = seal(b"TICKSNAP", 1, input);
    let Ok(snapshot) = UntrustedSnapshot::new(&bytes).validate(&SCHEMA) else { return false };
    if snapshot.is_scoped() || snapshot.world_id() != WorldId(1) {
        return false;
    }
    let mut game = game(0);
    game.restore(&snapshot);
    let differences = game.capture().diff(&snapshot);
    assert!(differences.is_empty(), "{differences}");
    observe(&game.world);
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    (0..4).map(|seed| payload(&game(seed).capture().to_bytes()).to_vec()).collect()
}
