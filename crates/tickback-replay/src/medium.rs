//! Where a log's bytes live.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parking_lot::{Mutex, RwLock};

/// Storage for a replay file other than the file system, such as a browser's or a console's.
///
/// One thread appends while others read. After a failed `append` or `sync`, neither is called again.
pub trait Medium: Send + Sync + 'static {
    /// How many bytes it holds.
    ///
    /// # Errors
    /// If the storage fails.
    fn byte_len(&self) -> io::Result<u64>;

    /// Fills `buffer` with the bytes from `offset` on.
    ///
    /// # Errors
    /// If the storage fails or holds too few bytes.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Adds all of `bytes` at the end.
    ///
    /// # Errors
    /// If the storage fails. It may then hold some of them.
    fn append(&self, bytes: &[u8]) -> io::Result<()>;

    /// Returns once everything appended would survive a loss of power.
    ///
    /// # Errors
    /// If the storage fails.
    fn sync(&self) -> io::Result<()>;
}

pub(crate) struct FileMedium {
    /// Locked, since every handle to a file shares one cursor.
    cursor: Mutex<File>,
    /// A slow sync must not hold up readers.
    syncing: File,
}

impl FileMedium {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::new(File::open(path)?)
    }

    pub fn new(file: File) -> io::Result<Self> {
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Ok(Self { syncing: file.try_clone()?, cursor: Mutex::new(file) })
    }
}

impl Medium for FileMedium {
    fn byte_len(&self) -> io::Result<u64> {
        Ok(self.syncing.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.cursor.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.cursor.lock();
        file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.syncing.sync_data()
    }
}

pub(crate) struct BytesMedium(pub RwLock<Vec<u8>>);

impl Medium for BytesMedium {
    fn byte_len(&self) -> io::Result<u64> {
        Ok(self.0.read().len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let bytes = self.0.read();
        let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
        rest.unwrap_or_default().read_exact(buffer)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.0.write().write_all(bytes)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
