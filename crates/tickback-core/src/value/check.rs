//! Walks bytes by their shape: to check them, or to find where a tail ends.

use crate::persist::paged::{STUB_BYTES, has_stub};
use crate::persist::sequence::{check_capacity, list_cells, read_len, utf8};
use crate::persist::shape::{Scalar, Shape, ShapeId, split_tag};
use crate::persist::{Coded, Persist, Reader, ValueError, no_such_variant, stride};
use crate::shape_table::Shapes;

/// Accepts exactly the bytes that writing some value of this shape gives, key order aside.
pub(crate) fn check_value(
    shapes: &Shapes,
    id: ShapeId,
    cell: &[u8],
    tail: &mut Reader<'_>,
) -> Coded<()> {
    walk(shapes, id, cell, tail, &mut |_: ShapeId, _: &[u8]| Ok(false))
}

/// Gets the shape and the cells of each paged value's items. Says whether it has checked them.
pub(crate) trait TakePaged: FnMut(ShapeId, &[u8]) -> Coded<bool> {}
impl<F: FnMut(ShapeId, &[u8]) -> Coded<bool>> TakePaged for F {}

/// Like [`check_value`], but it offers the items of paged values to `paged` first.
pub(crate) fn walk(
    shapes: &Shapes,
    id: ShapeId,
    cell: &[u8],
    tail: &mut Reader<'_>,
    paged: &mut impl TakePaged,
) -> Coded<()> {
    let facts = shapes.facts(id);
    if facts.is_unconstrained || (tail.is_trusted() && !facts.has_tail) {
        return Ok(());
    }
    match &shapes[id] {
        Shape::Scalar(Scalar::Bool) => bool::read(cell, tail).map(drop),
        Shape::Scalar(Scalar::Char) => char::read(cell, tail).map(drop),
        Shape::Scalar(_) => Ok(()),
        Shape::NonZero(_) if is_zero(cell) => Err(ValueError::new("a non-zero number is zero")),
        Shape::NonZero(_) => Ok(()),
        Shape::Opaque => tail.take(read_len(cell)).map(drop),
        Shape::Text { max_len } => {
            check_capacity(read_len(cell), *max_len as usize)?;
            let bytes = tail.take(read_len(cell))?;
            if tail.is_trusted() { Ok(()) } else { utf8(bytes).map(drop) }
        }
        Shape::Option(item) => match cell[0] {
            0 => check_filler(&cell[1..]),
            1 => walk(shapes, *item, &cell[1..], tail, paged),
            _ => Err(no_such_variant()),
        },
        Shape::Array { item, len } => {
            let size = shapes.size(*item);
            (0..*len as usize).try_for_each(|index| {
                walk(shapes, *item, &cell[index * size..][..size], tail, paged)
            })
        }
        Shape::List { item, max_len } => {
            check_capacity(read_len(cell), *max_len as usize)?;
            check_items(shapes, *item, list_cells(cell, shapes.size(*item), tail)?, tail, paged)
        }
        Shape::Paged(item)
            if shapes.has_stubs && has_stub(read_len(cell).saturating_mul(shapes.size(*item))) =>
        {
            tail.nested(|tail| tail.take(STUB_BYTES).map(drop))
        }
        Shape::Paged(item) => match list_cells(cell, shapes.size(*item), tail)? {
            cells if paged(*item, cells)? => tail.nested(|_| Ok(())),
            cells => check_items(shapes, *item, cells, tail, paged),
        },
        Shape::Set(item) | Shape::Map(item) => {
            check_items(shapes, *item, list_cells(cell, shapes.size(*item), tail)?, tail, paged)
        }
        Shape::Boxed(item) => {
            check_items(shapes, *item, tail.take(stride(shapes.size(*item)))?, tail, paged)
        }
        Shape::Struct(_, fields) => {
            let mut cell = Reader::trusted(cell);
            fields.iter().try_for_each(|field| {
                walk(shapes, field.shape, cell.take(shapes.size(field.shape))?, tail, paged)
            })
        }
        Shape::Enum(_, variants) => {
            let (index, rest) = split_tag(variants, cell);
            let fields = variants.get(index).ok_or_else(no_such_variant)?.fields;
            let (cell, filler) = rest.split_at(shapes.size(fields));
            check_filler(filler)?;
            walk(shapes, fields, cell, tail, paged)
        }
    }
}

fn check_items(
    shapes: &Shapes,
    item: ShapeId,
    cells: &[u8],
    tail: &mut Reader<'_>,
    paged: &mut impl TakePaged,
) -> Coded<()> {
    let facts = shapes.facts(item);
    if facts.size == 0 {
        check_filler(cells)?;
    }
    tail.nested(|tail| {
        if facts.is_unconstrained || (tail.is_trusted() && !facts.has_tail) {
            return Ok(());
        }
        (cells.chunks_exact(stride(facts.size)))
            .try_for_each(|cell| walk(shapes, item, &cell[..facts.size], tail, paged))
    })
}

fn check_filler(bytes: &[u8]) -> Coded<()> {
    if is_zero(bytes) { Ok(()) } else { Err(ValueError::new("an unused byte is not zero")) }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

/// How much of `tails` belongs to the sound value whose cell is `cell`.
pub(super) fn tail_len(shapes: &Shapes, id: ShapeId, cell: &[u8], tails: &[u8]) -> usize {
    let mut reader = Reader::trusted(tails);
    check_value(shapes, id, cell, &mut reader).expect("a snapshot's values fit their shapes");
    tails.len() - reader.remaining()
}
