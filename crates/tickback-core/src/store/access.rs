//! Reading a world that is borrowed either way. An ECS may skip its own checks for `&mut`.

use std::ops::Range;

use crate::PersistentId;
use crate::backend::{Backend, Values};
use crate::inspect::TypeIndex;

/// A borrowed world.
pub enum Access<'w, W> {
    /// Others may be reading it.
    Shared(&'w W),
    /// Nothing else can reach it.
    Exclusive(&'w mut W),
}

impl<W> Access<'_, W> {
    #[inline]
    pub(crate) fn world(&self) -> &W {
        match self {
            Self::Shared(world) => world,
            Self::Exclusive(world) => world,
        }
    }

    #[inline]
    pub(crate) fn read_ids<B: Backend<World = W>>(
        &mut self,
        backend: &B,
        archetype: usize,
        visit: impl FnMut(&[PersistentId]),
    ) {
        match self {
            Self::Shared(world) => backend.read_ids(world, archetype, visit),
            Self::Exclusive(world) => backend.read_ids_exclusive(world, archetype, visit),
        }
    }

    #[inline]
    pub(crate) fn read<B: Backend<World = W>>(
        &mut self,
        backend: &B,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        match self {
            Self::Shared(world) => backend.read(world, archetype, ty, rows, visit),
            Self::Exclusive(world) => backend.read_exclusive(world, archetype, ty, rows, visit),
        }
    }
}
