//! The whole game.

use std::process::Command;

use bevy::prelude::*;
use duel::rules::{self, Wins};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{LocalInputs, SyncTestPlugin, Unregistered};
use tickback::rollback::PlayerId;

#[test]
fn two_processes_agree_on_every_tick() {
    let output = Command::new(env!("CARGO_BIN_EXE_duel")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.stdout.starts_with(b"600 ticks with equal hashes"));
}

#[test]
fn it_passes_the_sync_test_and_writes_nothing_unsaved() {
    let mut app = duel::renderer::app(|app| {
        app.add_plugins((rules::plugin, SyncTestPlugin::<u8>::default()));
    });
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    for tick in (0..600).map(Tick) {
        for player in [PlayerId(0), PlayerId(1)] {
            app.world_mut().resource_mut::<LocalInputs<u8>>().set(player, rules::bot(player, tick));
        }
        app.world_mut().run_schedule(FixedUpdate);
        if tick.0 % 4 == 0 {
            app.update();
        }
    }
    assert_ne!(app.world().resource::<Wins>().0, [0, 0]);
    assert_eq!(app.world().resource::<Unregistered>().to_string(), "");
}
