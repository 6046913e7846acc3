//! Tickback against lightyear on the scenery world, as a `name value` line.
//!
//! lightyear 0.31 asks for Rust 1.97.1. On 1.95, give cargo `--ignore-rust-version`.

mod lightyear_peer;

use tickback_benches::live::{Frames, Scene};
use tickback_benches::live_hecs::HecsGame;
use tickback_benches::timing::{Lines, ratio};

use crate::lightyear_peer::{LightyearGame, assert_rolls_back};

fn main() {
    assert_rolls_back();
    Lines::from_arguments().print("scenery_speedup_vs_lightyear", || {
        eprintln!("# lightyear hashes no state here, while Tickback hashes every tick");
        let scene = Scene::SCENERY;
        let mut peer = Frames::new(LightyearGame::new(), scene);
        let mut ours = Frames::new(HecsGame::declared(scene), scene);
        let speedup = ratio(9, 10, || peer.frame(), || ours.frame());
        assert_eq!(peer.game.population(), ours.game.world.len() as usize, "the scenes differ");
        speedup
    });
}
