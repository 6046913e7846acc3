//! `PathBuf`, saved as text with `/` between its parts, so that a joined path is the same on Windows.

use std::cmp::Ordering;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::shape::{Describer, Description};
use super::{Coded, Persist, Reader, ValueError, Writer, sequence};

/// The saved form of a path's bytes, on a system with this separator.
fn portable(bytes: &[u8], separator: u8) -> impl ExactSizeIterator<Item = u8> {
    // Behind this prefix, Windows takes `/` for part of a name.
    let is_verbatim = bytes.starts_with(br"\\?\");
    bytes.iter().map(move |&byte| if byte == separator && !is_verbatim { b'/' } else { byte })
}

fn saved_bytes(path: &Path) -> impl ExactSizeIterator<Item = u8> {
    portable(path.as_os_str().as_encoded_bytes(), MAIN_SEPARATOR as u8)
}

/// Each system has its own encoding for what is not UTF-8.
fn text_len(path: &Path) -> Coded<usize> {
    let not_text = || ValueError::new(format!("the path {path:?} is not UTF-8"));
    path.to_str().map(str::len).ok_or_else(not_text)
}

impl Persist for PathBuf {
    const SIZE: usize = sequence::LEN_SIZE;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        String::describe(shapes)
    }

    /// A capture measures before it writes, so a refusal here leaves every snapshot as it was.
    fn tail_len(&self) -> Coded<usize> {
        text_len(self)
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        let room = tail.take(text_len(self)?)?;
        room.iter_mut().zip(saved_bytes(self)).for_each(|(place, byte)| *place = byte);
        sequence::write_len(room.len(), cell)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        String::read(cell, tail).map(Self::from)
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let bytes = tail.take(sequence::read_len(cell))?;
        if !saved_bytes(self).eq(bytes.iter().copied()) {
            let (text, room) = (sequence::utf8(bytes)?, self.as_mut_os_string());
            room.clear();
            room.push(text);
        }
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        let bytes = tail.take(sequence::read_len(cell));
        bytes.is_ok_and(|bytes| saved_bytes(self).eq(bytes.iter().copied()))
    }

    fn key_order(left: &Self, right: &Self) -> Ordering {
        saved_bytes(left).cmp(saved_bytes(right))
    }
}

#[cfg(test)]
mod tests {
    use super::portable;

    #[test]
    fn only_a_separator_becomes_a_slash() {
        let saved = |path: &[u8], separator| portable(path, separator).collect::<Vec<_>>();
        assert_eq!(saved(br"C:\maps/caves\1.map", b'\\'), b"C:/maps/caves/1.map");
        assert_eq!(saved(br"\\?\C:\maps", b'\\'), br"\\?\C:\maps");
        assert_eq!(saved(br"maps/odd\name", b'/'), br"maps/odd\name");
    }
}
