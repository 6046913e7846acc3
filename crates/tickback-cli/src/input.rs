//! The bytes behind a file argument, which may be a pipe.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tickback::replay::{Log, Medium, ReadError};
use tickback::{Limits, SaveFile};

use crate::error::Cause;

/// A replay from a pipe is read no further, so that an endless one cannot fill the disk.
const MAX_PIPED_BYTES: u64 = 4 << 30;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A file that can be read at any offset: the one that was named, or a copy of what a pipe gave.
pub struct Input {
    file: File,
    is_copy: bool,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        if is_stdin(path) {
            return Self::copy_of(io::stdin().lock(), MAX_PIPED_BYTES);
        }
        let file = File::open(path)?;
        match file.metadata()?.is_file() {
            true => Ok(Self { file, is_copy: false }),
            false => Self::copy_of(file, MAX_PIPED_BYTES),
        }
    }

    /// The copy has no name, so it goes with the process however that ends.
    fn copy_of(mut pipe: impl Read, limit: u64) -> Result<Self, Cause> {
        let head = read_head(&mut pipe)?;
        // One byte more than may come shows that there are too many.
        let wanted = match head.first_chunk() {
            Some(&SaveFile::MAGIC) => SaveFile::declared_len(&head, Limits::default())? + 1,
            Some(&Log::MAGIC) => limit + 1,
            _ => 0,
        };
        let mut file = tempfile::tempfile().map_err(Cause::Spool)?;
        file.write_all(&head).map_err(Cause::Spool)?;
        io::copy(&mut pipe.take(wanted.saturating_sub(head.len() as u64)), &mut file)
            .map_err(Cause::Spool)?;
        let copy = Self { file, is_copy: true };
        if copy.byte_len()? > limit { Err(Cause::PipeTooLong(limit)) } else { Ok(copy) }
    }

    pub fn byte_len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub fn rewound(&self) -> io::Result<&File> {
        (&self.file).rewind().map(|()| &self.file)
    }

    pub fn head(&self) -> io::Result<Vec<u8>> {
        read_head(self.rewound()?)
    }

    pub fn save(&self) -> Result<SaveFile, Cause> {
        let len = SaveFile::declared_len(&self.head()?, Limits::default())?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len.min(self.byte_len()?) as usize).map_err(io::Error::from)?;
        self.rewound()?.take(len + 1).read_to_end(&mut bytes)?;
        Ok(SaveFile::parse(&bytes)?)
    }

    pub fn log(&self, path: &Path) -> Result<Log, ReadError> {
        match self.is_copy {
            true => Log::from_medium(Spool(Mutex::new(self.file.try_clone()?)), Limits::default()),
            false => Log::open(path),
        }
    }
}

fn read_head(from: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    from.take(SaveFile::HEADER_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}

struct Spool(Mutex<File>);

impl Medium for Spool {
    fn byte_len(&self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }

    fn append(&self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_replay_is_refused_at_the_limit() {
        let pipe = Log::MAGIC.as_slice().chain(io::repeat(0));
        assert!(matches!(Input::copy_of(pipe, 1000), Err(Cause::PipeTooLong(1000))));
    }
}
