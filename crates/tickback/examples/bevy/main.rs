//! Rolls back a headless Bevy app, then moves its state to hecs and back.
//!
//! `cargo run --release --example bevy --features bevy-0-20`

mod game;

use std::error::Error;

use bevy_app::App;
use bevy_ecs::world::World;
use game::Input;
use tickback::bevy_0_20::prelude::*;
use tickback::{SizeBound, StateHash, hecs_0_11};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const TICKS: u64 = 600;
/// How many ticks late each input arrives.
const DELAY: u64 = 6;

fn input_at(tick: u64) -> Input {
    Input { steer: (tick / 25 % 7) as f32 - 3.0, fires: tick % 11 < 3 }
}

fn step(store: &mut Store, world: &mut World, tick: u64, input: Input) {
    world.insert_resource(input);
    run_simulation(store, world, Tick(tick));
}

fn play_on_time(app: &mut App, ticks: std::ops::Range<u64>) -> Outcome<StateHash> {
    for tick in ticks {
        app.world_mut().with_store(|store, world| step(store, world, tick, input_at(tick)));
        app.update();
    }
    Ok(app.world_mut().with_store(|store, world| store.state_hash(world))?)
}

/// Predicts that the last known input goes on, and rolls back whenever that was wrong.
fn play_late(app: &mut App) -> Outcome<StateHash> {
    let bound = app.world_mut().with_store(|store, _| SizeBound::for_capacity(store.schema(), 200));
    let mut arena = Arena::new(DELAY as usize + 1, bound);
    let (mut predicted, mut rollbacks, mut revived, mut removed) = (Input::default(), 0, 0, 0);
    for frame in 0..TICKS + DELAY {
        app.world_mut().with_store(|store, world| -> Outcome {
            let mut from = frame;
            if let Some(known) =
                frame.checked_sub(DELAY).filter(|tick| input_at(*tick) != predicted)
            {
                let report =
                    store.restore(world, arena.get(Tick(known))?, TransientPolicy::Keep)?;
                revived += report.revived().len();
                removed += report.removed().len();
                (from, predicted, rollbacks) = (known, input_at(known), rollbacks + 1);
            }
            for tick in from..TICKS.min(frame + 1) {
                arena.capture(Tick(tick), store, world)?;
                step(store, world, tick, predicted);
            }
            Ok(())
        })?;
        app.update();
    }
    println!("{rollbacks} rollbacks revived {revived} entities and removed {removed}");
    if revived == 0 || removed == 0 {
        return Err("the rollbacks crossed no spawn or no despawn, so they show nothing".into());
    }
    Ok(app.world_mut().with_store(|store, world| store.state_hash(world))?)
}

fn compare(what: &str, expected: StateHash, found: StateHash) -> Outcome {
    if expected != found {
        return Err(format!("{what}: expected {expected}, found {found}").into());
    }
    println!("{what}: {found}, as expected");
    Ok(())
}

fn main() -> Outcome {
    let (mut on_time, mut late) = (game::new_game()?, game::new_game()?);
    let expected = play_on_time(&mut on_time, 0..TICKS)?;
    compare("with late inputs", expected, play_late(&mut late)?)?;

    let (mut server, mut server_store) =
        (hecs::World::new(), hecs_0_11::Store::new(game::schema()?, game::WORLD));
    let from_bevy = late.world_mut().with_store(|store, world| store.capture(world))?;
    server_store.restore(&mut server, &from_bevy, TransientPolicy::Keep)?;
    compare("Bevy into hecs", expected, server_store.state_hash(&server)?)?;

    let (from_hecs, mut joiner) = (server_store.capture(&server)?, game::empty_app()?);
    let joined = joiner.world_mut().with_store(|store, world| -> Outcome<_> {
        store.restore(world, &from_hecs, TransientPolicy::Keep)?;
        Ok(store.state_hash(world)?)
    })?;
    compare("hecs into Bevy", expected, joined)?;

    let later = TICKS..TICKS + 100;
    compare(
        "100 ticks on",
        play_on_time(&mut on_time, later.clone())?,
        play_on_time(&mut joiner, later)?,
    )
}
