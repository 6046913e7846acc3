//! `Box<[T]>`, `Box<str>`, `Arc<str>` and `Cow<'static, str>`. They are saved like `Vec` and `String`, so a field
//! can change among them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::mem::take;
use std::sync::Arc;

use super::shape::{Describer, Description};
use super::slices::{self, saved_as_slice};
use super::{Coded, Native, Persist, Reader, Writer, sequence};

impl<T: Persist> Persist for Box<[T]> {
    saved_as_slice!(AsRef::as_ref);

    fn describe(shapes: &mut Describer) -> Description {
        Vec::<T>::describe(shapes)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        Vec::read(cell, tail).map(Vec::into_boxed_slice)
    }

    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        // Neither conversion allocates if the length stays.
        let mut items = take(self).into_vec();
        sequence::list_cells(cell, T::SIZE, &mut tail.clone())?;
        items.reserve_exact(sequence::read_len(cell).saturating_sub(items.len()));
        items.read_into(cell, tail)?;
        *self = items.into_boxed_slice();
        Ok(())
    }
}

/// `$replace` stores a text that differs from the present one.
macro_rules! owned_text {
    ($ty:ty, $replace:expr) => {
        impl Persist for $ty {
            const SIZE: usize = sequence::LEN_SIZE;
            const HAS_TAIL: bool = true;

            fn describe(shapes: &mut Describer) -> Description {
                String::describe(shapes)
            }

            #[inline]
            fn tail_len(&self) -> Coded<usize> {
                Ok(self.len())
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                tail.take(self.len())?.copy_from_slice(self.as_bytes());
                sequence::write_len(self.len(), cell)
            }

            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                Ok(sequence::utf8(tail.take(sequence::read_len(cell))?)?.to_owned().into())
            }

            #[inline]
            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                let bytes = tail.take(sequence::read_len(cell))?;
                if bytes != self.as_bytes() {
                    $replace(self, sequence::utf8(bytes)?);
                }
                Ok(())
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                tail.take(sequence::read_len(cell)).is_ok_and(|bytes| bytes == self.as_bytes())
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> Ordering {
                left.cmp(right)
            }
        }
    };
}

owned_text!(Arc<str>, |old: &mut Arc<str>, text: &str| *old = text.into());
owned_text!(Box<str>, |old: &mut Box<str>, text: &str| {
    if old.len() == text.len() {
        let mut room = take(old).into_string();
        text.clone_into(&mut room);
        *old = room.into_boxed_str();
    } else {
        *old = text.into();
    }
});

owned_text!(Cow<'static, str>, |old: &mut Cow<'static, str>, text: &str| match old {
    Cow::Owned(room) => text.clone_into(room),
    Cow::Borrowed(_) => *old = Cow::Owned(text.into()),
});
