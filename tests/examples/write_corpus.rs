//! Writes each fuzz target's starting inputs into `FOLDER/TARGET/`.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(
        env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: write_corpus FOLDER"))?,
    );
    for target in tickback_tests::fuzzing::TARGETS {
        let folder = root.join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
