//! The thread that turns snapshots into files.

use std::any::Any;
use std::fs;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use tickback_core::{Limits, SaveFile, SaveOptions, SnapshotBuffer};

use super::handoff::{Handoff, Job};
use super::names::Series;
use super::rotation::Rotation;
use super::{AutosaveError, AutosaveOptions, Report, Skipped};
use crate::file::{FileError, open_with_limits, replace};
use crate::{Claim, Target};

pub(super) struct Writer {
    series: Series,
    limits: Limits,
    rotation: Rotation,
    buffer: SnapshotBuffer,
    /// Held from the first save on, so that two games do not remove each other's saves.
    claim: Option<Claim>,
}

impl Writer {
    pub fn new(options: &AutosaveOptions, buffer: SnapshotBuffer) -> Result<Self, AutosaveError> {
        let (series, limits) = (Series::of(options)?, options.limits);
        Ok(Self {
            series,
            limits,
            rotation: Rotation::new(options.kept, limits),
            buffer,
            claim: None,
        })
    }

    pub fn run(mut self, handoff: &Handoff) {
        while let Some(Job { tick, options, replaced }) = handoff.take(&mut self.buffer) {
            let options = SaveOptions::clone(&options).with_limits(self.limits);
            let options = tick.into_iter().fold(options, SaveOptions::with_tick);
            let outcome = catch_unwind(AssertUnwindSafe(|| self.write(&options)));
            self.buffer.clear();
            let (result, spared) = match outcome.unwrap_or_else(|panic| Err(panicked(&*panic))) {
                Ok((path, spared)) => (Ok(path), spared),
                Err(error) => (Err(error), Vec::new()),
            };
            handoff.finish(Report { tick, replaced, result, spared });
        }
    }

    fn write(&mut self, options: &SaveOptions) -> Result<(PathBuf, Vec<Skipped>), AutosaveError> {
        let snapshot = self.buffer.get().expect("a job comes with its snapshot");
        let (schema, bytes) = (snapshot.schema().clone(), SaveFile::encode(snapshot, options));
        // The store gets its shared pieces back before the disk is waited for.
        self.buffer.clear();
        let bytes = bytes.map_err(|source| FileError::invalid(self.series.folder(), source))?;

        self.claim_folder().map_err(|source| match source.kind() {
            ErrorKind::ResourceBusy => AutosaveError::InUse(self.series.folder().into()),
            _ => FileError::io(self.series.folder(), source).into(),
        })?;
        let listing = self.series.list()?;
        let path = self.series.next_path(&listing);
        let path = path.map_err(|source| FileError::io(self.series.folder(), source))?;
        replace(&path, &bytes).map_err(|source| FileError::io(&path, source))?;
        drop(bytes);
        // No save is removed for the sake of one that does not open.
        if let Err(error) = open_with_limits(&path, self.limits) {
            let _ = fs::remove_file(&path);
            return Err(error.into());
        }
        Ok((path, self.rotation.run(listing.own.into_iter().map(|(_, path)| path), &schema)))
    }

    fn claim_folder(&mut self) -> io::Result<()> {
        if !self.series.folder().is_dir() {
            // The claim's file has gone with the folder.
            self.claim = None;
            fs::create_dir_all(self.series.folder())?;
        }
        if self.claim.is_none() {
            self.claim = Some(Claim::take(&Target::resolve(&self.series.claimed_path())?)?);
        }
        Ok(())
    }
}

fn panicked(payload: &(dyn Any + Send)) -> AutosaveError {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    let message = payload.downcast_ref::<&str>().copied().or_else(formatted);
    AutosaveError::Panicked(message.unwrap_or("it gave no message").into())
}
