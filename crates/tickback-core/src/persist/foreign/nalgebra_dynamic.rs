//! nalgebra's `DVector` and `DMatrix`, which are restored in the memory that they have.

use std::cmp::Ordering;
use std::mem::replace;

use nalgebra::{DMatrix, DVector, Dyn, U1, VecStorage};

use crate::Persist;
use crate::persist::shape::{Describer, Description};
use crate::persist::slices::{self, saved_as_slice};
use crate::persist::{Coded, Native, Reader, ValueError, Writer, sequence};

fn vector<T>(items: Vec<T>) -> DVector<T> {
    DVector::from_vec_storage(VecStorage::new(Dyn(items.len()), U1, items))
}

impl<T: Persist> Persist for DVector<T> {
    saved_as_slice!(Self::as_slice);

    fn describe(shapes: &mut Describer) -> Description {
        Vec::<T>::describe(shapes)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        Vec::read(cell, tail).map(vector)
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let mut items = Vec::from(replace(self, vector(Vec::new())).data);
        items.read_into(cell, tail)?;
        *self = vector(items);
        Ok(())
    }
}

#[derive(Persist)]
#[persist(name = "DMatrix")]
struct Grid<T> {
    rows: usize,
    columns: usize,
    /// Column by column.
    items: Vec<T>,
}

const SHAPE_SIZE: usize = <(usize, usize)>::SIZE;

impl<T> Grid<T> {
    fn into_matrix(self) -> Coded<DMatrix<T>> {
        let Self { rows, columns, items } = self;
        if rows.checked_mul(columns) != Some(items.len()) {
            return Err(ValueError::new(
                "a matrix has not as many items as its rows and columns need",
            ));
        }
        Ok(DMatrix::from_vec_storage(VecStorage::new(Dyn(rows), Dyn(columns), items)))
    }
}

impl<T: Persist> Persist for DMatrix<T> {
    const SIZE: usize = Grid::<T>::SIZE;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        shapes.note_typed_rule();
        Grid::<T>::describe(shapes)
    }

    fn tail_len(&self) -> Coded<usize> {
        slices::tail_len::<T, Native>(self.as_slice())
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        let (shape, len) = cell.split_at_mut(SHAPE_SIZE);
        self.shape().write(shape, tail)?;
        slices::write::<T, Native>(self.as_slice(), len, tail)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        Grid::read(cell, tail)?.into_matrix()
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let empty = Grid { rows: 0, columns: 0, items: Vec::new() }.into_matrix()?;
        let mut grid = Grid { rows: 0, columns: 0, items: replace(self, empty).data.into() };
        grid.read_into(cell, tail)?;
        *self = grid.into_matrix()?;
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        let (shape, len) = cell.split_at(SHAPE_SIZE);
        self.shape().matches(shape, tail)
            && slices::matches::<T, Native>(self.as_slice(), len, tail)
    }

    fn key_order(left: &Self, right: &Self) -> Ordering {
        let items = || slices::key_order::<T, Native>(left.as_slice(), right.as_slice());
        left.shape().cmp(&right.shape()).then_with(items)
    }
}
