//! Values whose large paged parts lie outside them, in pages that snapshots share.

use super::Side;
use crate::inspect::{SavedType, Value};
use crate::persist::opened::Opened;
use crate::persist::paged::{PageTree, items_per_page};
use crate::persist::shape::Shape;
use crate::snapshot::Rope;
use crate::{SchemaInfo, Snapshot};

/// The component or resource that one side's values are parts of.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub snapshot: &'a Snapshot,
    pub ty: &'a SavedType,
    /// The snapshot's schema, with the game's types if any at hand has them.
    pub types: &'a SchemaInfo,
}

impl<'a> Origin<'a> {
    /// The value's tail, if it has stubs. Such a value cannot be printed or compared as it is.
    pub fn stubbed<'v>(self, value: Value<'v>) -> Option<Rope<'v>>
    where
        'a: 'v,
    {
        let may_have = value.shapes.has_stubs && value.shapes.facts(value.shape).holds_paged;
        may_have.then(|| self.snapshot.own_rope(value.tail)).filter(|rope| !rope.holes.is_empty())
    }

    /// Lends the value with its pages in the places of their stubs.
    pub fn with_whole<T>(self, value: Value<'_>, read: impl FnOnce(Value<'_>) -> T) -> T {
        let Some(rope) = self.stubbed(value) else { return read(value) };
        let mut tail = Vec::with_capacity(rope.byte_len());
        rope.for_each_slice(|bytes| tail.extend_from_slice(bytes));
        read(Value { shapes: &self.ty.shapes, tail: &tail, ..value })
    }

    pub fn side(self, value: Option<Value<'_>>) -> Side {
        value.map_or(Side::Absent, |value| self.with_whole(value, Side::of))
    }

    /// What an opaque value holds, if the game's code is at hand and can read it.
    pub fn open<'v>(self, value: Value<'v>) -> Option<Opened<'v>> {
        self.types.opener(value.shape)?(value.tail)
    }

    /// Whether the value can be taken apart with its stubs in place. Keys have to be whole.
    pub fn can_descend(self, value: Value<'_>) -> bool {
        let shapes = value.shapes;
        self.stubbed(value).is_none()
            || match &shapes[value.shape] {
                Shape::Paged(_) | Shape::Set(_) => false,
                Shape::Map(entry) => !shapes.facts(shapes[*entry].children()[0]).holds_paged,
                _ => true,
            }
    }

    /// The pages of a paged value.
    pub fn pages<'v>(self, value: Value<'v>) -> Option<Pages<'v>>
    where
        'a: 'v,
    {
        let Shape::Paged(item) = value.shapes[value.shape] else { return None };
        let size = value.shapes.size(item);
        Some(match self.stubbed(value) {
            Some(rope) => Pages::Tree(&rope.holes[0].pages),
            None => Pages::Flat { cells: value.tail, page_bytes: items_per_page(size) * size },
        })
    }
}

/// The cells of a paged value's items.
#[derive(Clone, Copy)]
pub(super) enum Pages<'a> {
    Tree(&'a PageTree),
    Flat { cells: &'a [u8], page_bytes: usize },
}

impl<'a> Pages<'a> {
    fn count(self) -> usize {
        match self {
            Self::Tree(tree) => tree.page_count(),
            Self::Flat { cells, page_bytes } => cells.len().div_ceil(page_bytes),
        }
    }

    /// It is empty past the end.
    fn page(self, index: usize) -> &'a [u8] {
        match self {
            Self::Tree(tree) if index < tree.page_count() => tree.page(index),
            Self::Tree(_) => &[],
            Self::Flat { cells, page_bytes } => {
                cells.chunks(page_bytes).nth(index).unwrap_or_default()
            }
        }
    }

    /// Visits, in order, the pages that the two do not share. Both have items of one size.
    pub fn for_each_unshared(self, other: Self, mut visit: impl FnMut(usize, [&'a [u8]; 2])) {
        let mut visit = |index| visit(index, [self.page(index), other.page(index)]);
        let mut done = 0;
        if let (Self::Tree(own), Self::Tree(others)) = (self, other) {
            own.all_unshared(Some(others), |index, _| {
                visit(index);
                true
            });
            done = self.count();
        }
        (done..self.count().max(other.count())).for_each(visit);
    }
}
