//! Writing chunks of a log into a new, finished file.

use std::io::{self, Write};

use crate::Header;
use crate::format::{self, Head, StoredIndex, StoredKeys};

pub(super) struct NewFile<W> {
    out: W,
    offset: u64,
    listed: StoredIndex,
    framed: Vec<u8>,
}

impl<W: Write> NewFile<W> {
    pub fn open(header: &Header, mut out: W) -> io::Result<Self> {
        let mut framed = Vec::new();
        format::encode_opening(header, &mut framed);
        out.write_all(&framed)?;
        Ok(Self { out, offset: framed.len() as u64, listed: Vec::new(), framed })
    }

    /// The new file has never been truncated, whatever happened to the old one.
    pub fn add(&mut self, head: Head, stored: &[u8]) -> io::Result<()> {
        let head = Head { epoch: 0, kept: None, ..head };
        self.framed.clear();
        head.frame(self.offset, stored, &mut self.framed);
        self.listed.push((self.offset, head));
        self.offset += head.chunk_len();
        self.out.write_all(&self.framed)
    }

    pub fn close(mut self, keys: &StoredKeys) -> io::Result<()> {
        self.out.write_all(&format::encode_closing(self.offset, keys, &self.listed))?;
        self.out.flush()
    }
}
