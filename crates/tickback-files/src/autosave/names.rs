//! Which files of a folder are the autosaves of one name, and in which order.
//!
//! A save is called `autosave-000012-c963.save`. The number alone gives the order, since clocks go back
//! and copying changes a file's times. The check after it keeps a name that a player has typed, such
//! as one with a date, from passing for ours.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{AutosaveError, AutosaveOptions};
use crate::file::FileError;
use crate::lock;

const MAX_NAME_BYTES: usize = 100;

pub(super) struct Series {
    folder: PathBuf,
    name: String,
}

#[derive(Default)]
pub(super) struct Listing {
    /// With their numbers, newest first.
    pub own: Vec<(u64, PathBuf)>,
    /// What is named after them, but was not made by an autosaver.
    pub lookalikes: Vec<PathBuf>,
    /// The temporary files of writers that have died.
    pub leftovers: Vec<PathBuf>,
}

impl Series {
    pub fn of(
        AutosaveOptions { folder, name, .. }: &AutosaveOptions,
    ) -> Result<Self, AutosaveError> {
        let is_banned = |it: char| it.is_control() || r#"/\<>:"|?*"#.contains(it);
        if !(1..=MAX_NAME_BYTES).contains(&name.len())
            || name.starts_with('.')
            || name.contains(is_banned)
        {
            return Err(AutosaveError::InvalidName(name.clone()));
        }
        // The game may change its working directory later. Joining makes an empty path mean that one.
        let absolute = std::path::absolute(Path::new(".").join(folder));
        let folder = absolute.map_err(|source| FileError::io(folder, source))?;
        Ok(Self { folder, name: name.clone() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// No file lies there. Its claim stands for the whole series.
    pub fn claimed_path(&self) -> PathBuf {
        self.folder.join(format!("{}.autosaves", self.name))
    }

    /// The first free path after all that were listed.
    pub fn next_path(&self, listing: &Listing) -> io::Result<PathBuf> {
        let last = listing.own.first().map_or(0, |(number, _)| *number);
        let mut paths = (last..u64::MAX).map(|last| self.folder.join(self.file_name(last + 1)));
        // A link may have the name, or on some systems a file that differs in case.
        let free = paths.find(|path| fs::symlink_metadata(path).is_err());
        free.ok_or_else(|| io::Error::other("the autosaves' numbers have run out"))
    }

    /// A folder that does not exist is empty.
    pub fn list(&self) -> Result<Listing, FileError> {
        let failed = |source| FileError::io(&self.folder, source);
        let mut listing = Listing::default();
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(listing),
            entries => entries.map_err(failed)?,
        };
        for entry in entries {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            // Opening a pipe would wait for ever.
            let is_plain = entry.file_type().is_ok_and(|kind| kind.is_file());
            match self.number_in(&name) {
                Some(number) if is_plain => listing.own.push((number, entry.path())),
                _ if lock::is_leftover(&entry) => listing.leftovers.push(entry.path()),
                _ if name.starts_with(lock::PREFIX) => {}
                _ if self.is_named_after(&name) => listing.lookalikes.push(entry.path()),
                _ => {}
            }
        }
        listing.own.sort_unstable_by(|a, b| b.cmp(a));
        listing.lookalikes.sort_unstable();
        listing.leftovers.sort_unstable();
        Ok(listing)
    }

    fn file_name(&self, number: u64) -> String {
        file_name(&self.name, number)
    }

    fn number_in(&self, file: &str) -> Option<u64> {
        parse(file).filter(|(name, _)| *name == self.name).map(|(_, number)| number)
    }

    /// As `Copy of autosave-000012-c963.save` is, and a save of `old-autosave` is not.
    fn is_named_after(&self, file: &str) -> bool {
        let start = format!("{}-", self.name.to_lowercase());
        let is_of_another = parse(file).is_some_and(|(name, _)| name != self.name);
        let file = file.to_lowercase();
        let mut found =
            file.match_indices(&start).map(|(at, _)| (&file[..at], &file[at + start.len()..]));
        !is_of_another
            && found.any(|(before, after)| {
                !before.ends_with(char::is_alphanumeric)
                    && after.starts_with(|it: char| it.is_ascii_digit())
            })
    }
}

/// The check is FNV-1a, folded to 16 bits. Saves of earlier releases are found by it.
fn file_name(name: &str, number: u64) -> String {
    let stem = format!("{name}-{number:06}");
    let hash = stem
        .bytes()
        .fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{stem}-{:04x}.save", (hash ^ (hash >> 16)) as u16)
}

fn parse(file: &str) -> Option<(&str, u64)> {
    let (name, number) = file.rsplit_once('-')?.0.rsplit_once('-')?;
    let number = number.parse().ok()?;
    (file_name(name, number) == file).then_some((name, number))
}
