//! Tickback against other libraries on the live frame, as `name value` lines.

mod bevy_adapter;
mod brood_peer;
mod ggrs_peer;
mod hecs_clone;
mod hecs_serializer;
mod plain_world;

use tickback_benches::live::{Frames, Game, Scene};
use tickback_benches::live_hecs::HecsGame;
use tickback_benches::timing::{Lines, ratio};

use crate::bevy_adapter::BevyGame;
use crate::brood_peer::BroodGame;
use crate::ggrs_peer::GgrsGame;
use crate::hecs_clone::Cloned;
use crate::hecs_serializer::Serialized;
use crate::plain_world::PlainGame;

/// Both sides play the scene's first 300 frames, or 100 among walls.
fn speedup(scene: Scene, peer: impl Game, ours: impl Game) -> f64 {
    let (mut peer, mut ours) = (Frames::new(peer, scene), Frames::new(ours, scene));
    ratio(if scene.walls > 0 { 9 } else { 29 }, 10, || peer.frame(), || ours.frame())
}

fn main() {
    let lines = Lines::from_arguments();
    let unhashed = |scene| HecsGame::new(scene).without_hashes();
    for (name, scene) in [("live", Scene::LIVE), ("busy", Scene::BUSY), ("small", Scene::SMALL)] {
        lines.print(&format!("{name}_speedup_vs_bevy_ggrs"), || {
            speedup(scene, GgrsGame::new(scene), HecsGame::new(scene))
        });
        lines.print(&format!("{name}_speedup_vs_brood"), || {
            speedup(scene, BroodGame::default(), unhashed(scene))
        });
    }
    let scene = Scene::STATUS;
    lines.print("status_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), HecsGame::new(scene))
    });
    lines.print("status_by_id_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), HecsGame::new(scene).by_id())
    });
    let scene = Scene::LIVE;
    lines.print("live_speedup_vs_hecs_clone", || {
        speedup(scene, PlainGame::<Cloned>::default(), unhashed(scene))
    });
    lines.print("live_speedup_vs_hecs_serializer", || {
        speedup(scene, PlainGame::<Serialized>::default(), unhashed(scene))
    });
    lines.print("bevy_live_speedup_vs_bevy_ggrs", || {
        eprintln!("# bevy_ggrs 0.22 needs Bevy 0.19, so it runs on that and Tickback on 0.20");
        speedup(scene, GgrsGame::new(scene), BevyGame::new(scene))
    });
    let scene = Scene::STATUS;
    lines.print("bevy_status_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), BevyGame::new(scene).by_id())
    });
    lines.print("bevy_status_exact_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), BevyGame::new(scene))
    });
    let scene = Scene::SCENERY;
    lines.print("scenery_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), HecsGame::declared(scene))
    });
    lines.print("bevy_scenery_speedup_vs_bevy_ggrs", || {
        speedup(scene, GgrsGame::new(scene), BevyGame::new(scene))
    });
}
