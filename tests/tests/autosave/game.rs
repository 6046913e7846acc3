//! A small game that saves into a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tickback::autosave::{AutosaveOptions, Autosaver, Report, Search, Skipped, load_newest};
use tickback::prelude::*;

pub const LONG: Duration = Duration::from_secs(120);

#[derive(Persist)]
#[persist(name = "gold")]
pub struct Gold {
    pub coins: u32,
}

pub fn schema() -> Schema {
    Schema::builder().component::<Gold>().build().unwrap()
}

pub struct Game {
    pub store: Store,
    pub world: hecs::World,
    pub autosaver: Autosaver,
}

impl Game {
    pub fn new(options: &AutosaveOptions) -> Self {
        Self::with(options, schema(), Gold { coins: 0 })
    }

    pub fn with(options: &AutosaveOptions, schema: Schema, first: impl hecs::Component) -> Self {
        let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
        store.spawn(&mut world, (first,));
        Self { store, world, autosaver: Autosaver::new(options).unwrap() }
    }

    pub fn start_save(&mut self, tick: u64) {
        self.world.query_mut::<&mut Gold>().into_iter().for_each(|gold| gold.coins = tick as u32);
        self.autosaver.save(Tick(tick), &mut self.store, &self.world);
    }

    pub fn reports(&mut self) -> Vec<Report> {
        assert!(self.autosaver.wait(LONG));
        std::iter::from_fn(|| self.autosaver.next_report()).collect()
    }

    #[track_caller]
    pub fn try_save(&mut self, tick: u64) -> Report {
        self.start_save(tick);
        let [report] = self.reports().try_into().unwrap();
        report
    }

    #[track_caller]
    pub fn save(&mut self, tick: u64) -> PathBuf {
        self.try_save(tick).result().unwrap().into()
    }
}

pub fn folder() -> (TempDir, AutosaveOptions) {
    let folder = tempfile::tempdir().unwrap();
    let options = AutosaveOptions::new(folder.path());
    (folder, options)
}

/// Without the lock of a running autosaver.
pub fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = all.filter(|it| it.extension().is_none_or(|it| it != "lock")).collect();
    files.sort();
    files
}

pub fn search(options: &AutosaveOptions) -> Search {
    load_newest(options, &schema()).unwrap()
}

pub fn newest_tick(options: &AutosaveOptions) -> Option<u64> {
    Some(search(options).newest()?.tick()?.0)
}

/// Each file with the name of its reason's variant.
pub fn reasons(skipped: &[Skipped]) -> Vec<(PathBuf, String)> {
    let variant = |it: &Skipped| {
        format!("{:?}", it.reason()).chars().take_while(char::is_ascii_alphabetic).collect()
    };
    skipped.iter().map(|it| (it.path().into(), variant(it))).collect()
}

pub fn because(path: &Path, reason: &str) -> (PathBuf, String) {
    (path.into(), reason.into())
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}
