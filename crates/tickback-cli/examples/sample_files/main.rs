//! Writes files to try the `tickback` command on: `sample_files FOLDER [--large]`.

mod hunt;
mod town;

use std::path::{Path, PathBuf};

use hunt::{Hunt, Result};
use tickback::replay::{RecordOptions, Recorder};
use tickback::{SaveOptions, Tick};

fn main() -> Result<()> {
    let folder =
        PathBuf::from(std::env::args_os().nth(1).ok_or("usage: sample_files FOLDER [--large]")?);
    std::fs::create_dir_all(&folder)?;
    Hunt::new(60, false)?.record_outcomes(&folder.join("host.replay"), 600)?;
    Hunt::new(60, true)?.record_outcomes(&folder.join("client.replay"), 600)?;
    Hunt::new(60, false)?.record_inputs(&folder.join("inputs.replay"), 600, |tick| tick as u8)?;
    town::record(&folder, 6000)?;
    if std::env::args().nth(2).as_deref() == Some("--large") {
        write_large(&folder)?;
    }
    Ok(())
}

/// A save of 100,000 entities, and an hour at 60 Hz of 1,000 entities with 1% moving.
fn write_large(folder: &Path) -> Result<()> {
    let Hunt { world, mut store, .. } = Hunt::new(99_997, false)?;
    tickback::file::save(
        folder.join("crowd.save"),
        &store.capture(&world)?,
        &SaveOptions::default(),
    )?;

    let mut hunt = Hunt::new(997, false)?;
    let mut recorder =
        Recorder::create(folder.join("hour.replay"), &hunt.store, RecordOptions::new("hunt 1.0"))?;
    for tick in 0..=60 * 60 * 60 {
        hunt.graze(tick);
        recorder.record_outcome(Tick(tick), &mut hunt.store, &hunt.world)?;
    }
    recorder.finish()?;
    Ok(())
}
