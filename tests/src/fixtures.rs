//! What the files in `fixtures/` hold.

use tickback::replay::Position;
use tickback::{SaveFile, SaveOptions, Tick};

use crate::replays::{Level, Session, record};

pub const LEVELS: [(Level, &str); 3] =
    [(Level::Outcomes, "outcomes"), (Level::Inputs, "inputs"), (Level::Mixed, "mixed")];

pub fn session(level: Level) -> (Session, Vec<u8>, Vec<(usize, Position)>) {
    record(Session::new(level, 1), 20, 50, 15)
}

pub fn save_options() -> SaveOptions {
    SaveOptions::default().with_tick(Tick(120)).with_label("fixture")
}

/// Everything in a save, read without the game's types.
pub fn dump(file: &SaveFile) -> String {
    let snapshot = file.snapshot();
    let head = format!(
        "schema {}\nhash {}\n{:?} {:?}\n",
        snapshot.schema().fingerprint(),
        snapshot.state_hash(),
        file.tick(),
        file.label()
    );
    let types = snapshot.schema().types().iter().map(|ty| format!("{ty:?}\n"));
    let rows = snapshot.rows().map(|row| format!("{row:?}\n"));
    let resources = snapshot
        .resources()
        .map(|column| format!("{}: {}\n", column.saved_type().name(), column.value(0).unwrap()));
    [head].into_iter().chain(types).chain(rows).chain(resources).collect()
}
