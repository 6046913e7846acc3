//! Writes the fixtures of one version of the formats as `FOLDER/VERSION*`. It never replaces a file.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::{env, fs, path};

use tickback::SaveFile;
use tickback_tests::fixtures::{LEVELS, dump, save_options, session};
use tickback_tests::{rich, terrain};

fn main() -> Result<(), Box<dyn Error>> {
    let [folder, prefix] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: write_fixtures FOLDER v1|v2|prediction-v1".into());
    };
    let write = |suffix: &str, bytes: &[u8]| {
        File::create_new(path::Path::new(folder).join(format!("{prefix}{suffix}")))?
            .write_all(bytes)
    };

    if prefix == "prediction-v1" {
        return Ok(write(".packets", &tickback_tests::prediction::fixture::packets())?);
    }
    if prefix == "v2" {
        let states = terrain::states();
        write(".save", &SaveFile::encode(&states[9], &save_options())?)?;
        write(".snapshot", &states[0].to_bytes())?;
        write(".delta", &states[9].delta_from(&states[0])?)?;
        let replay = tempfile::tempdir()?;
        terrain::record(&replay.path().join("replay"));
        return Ok(write("-outcomes.replay", &fs::read(replay.path().join("replay"))?)?);
    }
    let (empty, snapshot) = (rich::empty_game().capture(), rich::game().capture());
    let save = SaveFile::encode(&snapshot, &save_options())?;
    write(".save", &save)?;
    write(".save.txt", dump(&SaveFile::parse(&save)?).as_bytes())?;
    write(
        "-compressed.save",
        &SaveFile::encode(&snapshot, &save_options().with_compression(true))?,
    )?;
    write(".snapshot", &snapshot.to_bytes())?;
    write(".delta", &snapshot.delta_from(&empty)?)?;

    for (level, name) in LEVELS {
        write(&format!("-{name}.replay"), &session(level).1)?;
    }
    let (_, bytes, flushes) = session(LEVELS[0].0);
    write("-crashed.replay", &bytes[..flushes[1].0 + 40])?;
    Ok(())
}
