//! Finding the save to go on from.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tickback_core::{LoadReport, Loaded, SchemaInfo, Snapshot, Tick};

use super::names::{Listing, Series};
use super::reading::read;
use super::{AutosaveError, AutosaveOptions, SkipReason, Skipped};

/// An autosaver may remove a file between the listing and the reading, once it has written a newer.
const ATTEMPTS: usize = 8;

/// Loads the newest autosave that is sound and that `schema` can load, with its migrations.
///
/// It changes no file and touches no world. A folder that does not exist holds no saves.
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// use tickback::autosave::{AutosaveOptions, load_newest};
///
/// # let folder = tempfile::tempdir()?;
/// let options = AutosaveOptions::new(folder.path());
/// # tickback::autosave::Autosaver::new(&options)?.save(Tick(3_600), &mut store, &world);
/// let search = load_newest(&options, store.schema())?;
/// search.skipped().iter().for_each(|skipped| eprintln!("skipped {skipped}"));
///
/// let newest = search.newest().ok_or("there is no save to go on from")?;
/// store.restore(&mut world, newest.snapshot(), TransientPolicy::Despawn)?;
/// assert_eq!(newest.tick(), Some(Tick(3_600)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the name is invalid, or the folder cannot be listed. A bad file is only [skipped](Search::skipped).
pub fn load_newest(
    options: &AutosaveOptions,
    schema: &SchemaInfo,
) -> Result<Search, AutosaveError> {
    let series = Series::of(options)?;
    let has_gone = |it: &Skipped| matches!(&it.reason, SkipReason::Io(error) if error.kind() == ErrorKind::NotFound);
    let mut attempts = 1..ATTEMPTS;
    loop {
        let search = Search::of(series.list()?, options, schema);
        if !search.skipped.iter().any(has_gone) || attempts.next().is_none() {
            return Ok(search);
        }
    }
}

/// What [`load_newest`] found.
#[derive(Debug)]
#[must_use]
pub struct Search {
    newest: Option<Newest>,
    skipped: Vec<Skipped>,
}

impl Search {
    fn of(listing: Listing, options: &AutosaveOptions, schema: &SchemaInfo) -> Self {
        let mut skipped = Vec::new();
        let newest = listing.own.into_iter().find_map(|(_, path)| {
            Newest::load(&path, options, schema)
                .map_err(|reason| skipped.push(Skipped { path, reason }))
                .ok()
        });
        let unfinished = |path| Skipped { path, reason: SkipReason::Unfinished };
        let not_own = |path| Skipped { path, reason: SkipReason::NotOwn };
        skipped.extend(listing.leftovers.into_iter().map(unfinished));
        skipped.extend(listing.lookalikes.into_iter().map(not_own));
        Self { newest, skipped }
    }

    /// The save to go on from, if there is one.
    pub fn newest(&self) -> Option<&Newest> {
        self.newest.as_ref()
    }

    /// The autosaves that are newer than that one, newest first. Then what crashes have left in the
    /// folder, and the files that are only named like autosaves.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }
}

/// An autosave under this build's schema.
#[derive(Debug)]
pub struct Newest {
    path: PathBuf,
    tick: Option<Tick>,
    label: String,
    loaded: Loaded,
}

impl Newest {
    fn load(
        path: &Path,
        options: &AutosaveOptions,
        schema: &SchemaInfo,
    ) -> Result<Self, SkipReason> {
        let file = read(path, options.limits)?;
        let loaded = file.load(schema, options.load.with_limits(options.limits));
        let loaded = loaded.map_err(SkipReason::OtherBuild)?;
        Ok(Self { path: path.into(), tick: file.tick(), label: file.label().into(), loaded })
    }

    /// The state, ready to restore.
    pub fn snapshot(&self) -> &Snapshot {
        &self.loaded.snapshot
    }

    /// What loading changed or left out.
    pub fn report(&self) -> &LoadReport {
        &self.loaded.report
    }

    /// The tick that was recorded with it.
    pub fn tick(&self) -> Option<Tick> {
        self.tick
    }

    /// The label that was recorded with it. It is the writer's text: escape it before showing it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
