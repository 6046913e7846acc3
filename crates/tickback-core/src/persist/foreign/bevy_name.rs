//! Bevy's `Name`, which is saved as its text.

use bevy_ecs::name::Name;

use crate::persist::shape::{Describer, Description};
use crate::persist::{Coded, Label, Persist, Reader, Writer, sequence};

impl Persist for Name {
    const LABEL: Label = Label::named("bevy.name");
    const SIZE: usize = sequence::LEN_SIZE;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        String::describe(shapes)
    }

    fn tail_len(&self) -> Coded<usize> {
        Ok(self.len())
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        tail.take(self.len())?.copy_from_slice(self.as_bytes());
        sequence::write_len(self.len(), cell)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        String::read(cell, tail).map(Self::new)
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let bytes = tail.take(sequence::read_len(cell))?;
        if bytes != self.as_bytes() {
            self.set(sequence::utf8(bytes)?.to_owned());
        }
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        tail.take(sequence::read_len(cell)).is_ok_and(|bytes| bytes == self.as_bytes())
    }

    fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
        left.as_str().cmp(right.as_str())
    }
}
