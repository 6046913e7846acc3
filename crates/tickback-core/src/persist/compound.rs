//! `Option`, arrays, tuples and `Box`.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::shape::{Describer, Description, Shape};
use super::{
    Coded, Label, Native, Persist, Plain, Reader, Writer, no_such_variant, sequence, stride,
};

const ZEROS: [u8; 64] = [0; 64];

impl<T: Persist> Persist for Option<T> {
    const SIZE: usize = 1 + T::SIZE;
    const REUSES: bool = T::REUSES;
    const HAS_HANDLE: bool = T::HAS_HANDLE;
    const HAS_TAIL: bool = T::HAS_TAIL;

    fn describe(shapes: &mut Describer) -> Description {
        Shape::Option(shapes.shape::<T>()).into()
    }

    #[inline]
    fn tail_len(&self) -> Coded<usize> {
        self.as_ref().map_or(Ok(0), T::tail_len)
    }

    #[inline]
    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        cell[0] = u8::from(self.is_some());
        // Whether an option is set is often as good as random, so these paths avoid the branch.
        if let Some(bytes) = T::PLAIN.bytes(self.as_slice()).filter(|_| T::SIZE <= ZEROS.len()) {
            let bytes = select_unpredictable(self.is_some(), bytes, &ZEROS[..T::SIZE]);
            cell[1..].copy_from_slice(&bytes[..T::SIZE]);
            return Ok(());
        }
        match self {
            Some(value) => value.write(&mut cell[1..], tail)?,
            None => cell[1..].fill(0),
        }
        Ok(())
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        if T::PLAIN.holds() && cell[0] <= 1 {
            return Ok(select_unpredictable(cell[0] == 1, Some(T::read(&cell[1..], tail)?), None));
        }
        match cell[0] {
            0 => Ok(None),
            1 => T::read(&cell[1..], tail).map(Some),
            _ => Err(no_such_variant()),
        }
    }

    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        match self {
            Some(value) if T::REUSES && cell[0] == 1 => value.read_into(&cell[1..], tail)?,
            _ => *self = Self::read(cell, tail)?,
        }
        Ok(())
    }

    #[inline]
    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        match self {
            Some(value) => cell[0] == 1 && value.matches(&cell[1..], tail),
            None => cell[0] == 0,
        }
    }

    #[inline]
    fn key_order(left: &Self, right: &Self) -> Ordering {
        sequence::order_of_items(left, right)
    }
}

impl<T: Persist, const N: usize> Persist for [T; N] {
    const SIZE: usize = T::SIZE * N;
    const HAS_TAIL: bool = T::HAS_TAIL;
    const PLAIN: Plain<Self> = T::PLAIN.array();
    const REUSES: bool = T::REUSES;
    const HAS_HANDLE: bool = T::HAS_HANDLE;

    fn describe(shapes: &mut Describer) -> Description {
        Shape::Array { item: shapes.shape::<T>(), len: u32::try_from(N).unwrap_or(u32::MAX) }.into()
    }

    #[inline]
    fn tail_len(&self) -> Coded<usize> {
        sequence::tails_len::<T, Native>(self)
    }

    #[inline]
    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        sequence::write_cells::<T, Native>(self, cell, T::SIZE, tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        sequence::read_array::<T, Native, N>(cell, tail)
    }

    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        sequence::read_cells_into::<T, Native>(self, cell, T::SIZE, tail)
    }

    #[inline]
    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        sequence::cells_match::<T, Native>(self, cell, T::SIZE, tail)
    }

    #[inline]
    fn key_order(left: &Self, right: &Self) -> Ordering {
        sequence::order_of_items(left, right)
    }
}

macro_rules! tuple {
    ($($ty:ident $index:tt),*) => {
        #[allow(unused_variables, unused_mut, clippy::unused_unit)]
        impl<$($ty: Persist),*> Persist for ($($ty,)*) {
            const SIZE: usize = 0 $(+ $ty::SIZE)*;
            const HAS_TAIL: bool = false $(|| $ty::HAS_TAIL)*;
            const REUSES: bool = false $(|| $ty::REUSES)*;
            const HAS_HANDLE: bool = false $(|| $ty::HAS_HANDLE)*;

            fn describe(shapes: &mut Describer) -> Description {
                let fields = vec![$(shapes.field::<$ty, Native>(stringify!($index), &[], true, None)),*];
                Description::of_struct(Label::ANONYMOUS, fields)
            }

            #[inline]
            fn tail_len(&self) -> Coded<usize> {
                Ok(0usize $(.saturating_add(self.$index.tail_len()?))*)
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                let mut cell = Writer::new(cell);
                $(self.$index.write(cell.take($ty::SIZE)?, tail)?;)*
                Ok(())
            }

            #[inline]
            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                let mut cell = Reader::trusted(cell);
                Ok(($($ty::read(cell.take($ty::SIZE)?, tail)?,)*))
            }

            #[inline]
            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                let mut cell = Reader::trusted(cell);
                $(self.$index.read_into(cell.take($ty::SIZE)?, tail)?;)*
                Ok(())
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                let mut cell = Reader::trusted(cell);
                true $(&& cell.take($ty::SIZE).is_ok_and(|part| self.$index.matches(part, tail)))*
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> Ordering {
                Ordering::Equal $(.then_with(|| $ty::key_order(&left.$index, &right.$index)))*
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);

impl<T: ?Sized + 'static> Persist for PhantomData<T> {
    const SIZE: usize = 0;
    const HAS_TAIL: bool = false;
    const PLAIN: Plain<Self> = Plain::of_pod();

    fn describe(shapes: &mut Describer) -> Description {
        <()>::describe(shapes)
    }

    fn write(&self, _: &mut [u8], _: &mut Writer<'_>) -> Coded<()> {
        Ok(())
    }

    fn read(_: &[u8], _: &mut Reader<'_>) -> Coded<Self> {
        Ok(Self)
    }

    fn matches(&self, _: &[u8], _: &mut Reader<'_>) -> bool {
        true
    }

    fn key_order(_: &Self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

/// The whole value lies in the tail, which is what lets a type hold itself.
impl<T: Persist> Persist for Box<T> {
    const SIZE: usize = 0;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        Shape::Boxed(shapes.shape::<T>()).into()
    }

    fn tail_len(&self) -> Coded<usize> {
        Ok(stride(T::SIZE).saturating_add(T::tail_len(self)?))
    }

    fn write(&self, _: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        T::write(self, &mut sequence::take_cells(tail, 1, T::SIZE)?[..T::SIZE], tail)
    }

    fn read(_: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        let cell = &tail.take(stride(T::SIZE))?[..T::SIZE];
        tail.nested(|tail| T::read(cell, tail)).map(Box::new)
    }

    fn read_into(&mut self, _: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        T::read_into(self, &tail.take(stride(T::SIZE))?[..T::SIZE], tail)
    }

    fn matches(&self, _: &[u8], tail: &mut Reader<'_>) -> bool {
        tail.take(stride(T::SIZE)).is_ok_and(|cell| T::matches(self, &cell[..T::SIZE], tail))
    }

    fn key_order(left: &Self, right: &Self) -> Ordering {
        T::key_order(left, right)
    }
}
