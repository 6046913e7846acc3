//! A recording with the default options, which on wasm32 use no thread, saved and sought in.

use hecs::World;
use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder};

use crate::{Outcome, Transcript};

#[derive(Persist)]
struct Age(u32);

pub fn play(transcript: &mut Transcript) -> Outcome {
    let schema = Schema::builder().component::<Age>().build()?;
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
    let options = RecordOptions::new("wasm").with_checkpoint_interval(40);
    let mut recorder = Recorder::in_memory(&store, options)?;
    for tick in (0..100).map(Tick) {
        store.spawn(&mut world, (Age(0),));
        world.query_mut::<&mut Age>().into_iter().for_each(|age| age.0 += 1);
        recorder.record_outcome(tick, &mut store, &world)?;
    }
    let mut file = Vec::new();
    recorder.finish()?.write_intact(&mut file, |_, _| ())?;

    let mut player = Player::new(&Log::from_bytes(file)?, &store, PlayOptions::new("wasm"))?;
    for tick in [70, 3, 99].map(Tick) {
        player.seek(&mut store, &mut world, tick, TransientPolicy::Keep)?;
        transcript.note("replay_hash", store.state_hash(&world)?);
    }
    Ok(())
}
