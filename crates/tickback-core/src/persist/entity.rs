//! An ECS's entity handle, saved as the id of its entity.
#![cfg_attr(not(any(feature = "hecs-0-11", feature = "bevy-ecs-0-20")), allow(unused))]

use std::any::Any;
use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::context::{Context, DEAD_ID, NO_ENTITY_ID, RawHandle, Slot, usual_id};
use super::shape::{Describer, Description, Scalar, Shape};
use super::{Coded, Persist, Reader, ValueError, Writer, array};

trait Handle: Copy + Eq {
    /// What the ECS offers for "no entity".
    const PLACEHOLDER: Self;

    fn to_raw(self) -> RawHandle;
    fn from_raw(raw: RawHandle) -> Self;
}

/// It is `None` for the handles of other ECSs, which cannot be saved.
#[inline]
pub(crate) fn raw_handle(entity: &dyn Any) -> Option<RawHandle> {
    let raw = None;
    #[cfg(feature = "hecs-0-11")]
    let raw = raw.or(entity.downcast_ref::<hecs::Entity>().map(|entity| entity.to_raw()));
    #[cfg(feature = "bevy-ecs-0-20")]
    let raw = raw.or(entity.downcast_ref::<bevy_ecs::entity::Entity>().map(|it| it.to_raw()));
    raw
}

#[cold]
fn no_world() -> ValueError {
    ValueError::new(
        "an `Entity` means nothing outside its world: put its `PersistentId` in an input, an edit or a message",
    )
}

#[inline(always)]
fn id_of<H: Handle>(handle: H) -> Option<u64> {
    let usual = Context::read(|context| id_among(context.handles.slots()?, handle));
    usual.flatten().or_else(|| unusual_id(handle))
}

#[inline(always)]
fn id_among<H: Handle>(slots: &[Slot], handle: H) -> Option<u64> {
    let id = usual_id(slots, handle.to_raw())?;
    Some(select_unpredictable(handle == H::PLACEHOLDER, NO_ENTITY_ID, id))
}

#[inline(never)]
fn id_by_context<H: Handle>(handle: H) -> Coded<u64> {
    id_of(handle).ok_or_else(no_world)
}

#[cold]
fn unusual_id<H: Handle>(handle: H) -> Option<u64> {
    if handle == H::PLACEHOLDER {
        return Some(NO_ENTITY_ID);
    }
    Context::with(|context| context.handles.id(handle.to_raw())).flatten()
}

#[inline(always)]
fn matches<H: Handle>(handle: H, id: u64) -> bool {
    let is_outdated = Context::read(|context| context.handles.is_outdated(handle.to_raw(), id));
    (id_of(handle) == Some(id)) & (is_outdated != Some(true))
}

#[inline(never)]
fn handle_for<H: Handle>(id: u64) -> Coded<H> {
    if id == NO_ENTITY_ID {
        return Ok(H::PLACEHOLDER);
    }
    Context::with(|context| H::from_raw(context.handles.handle_for(id))).ok_or_else(no_world)
}

macro_rules! persist_handle {
    ($ty:ty) => {
        impl Persist for $ty {
            const SIZE: usize = 8;
            const HAS_TAIL: bool = false;
            const REUSES: bool = true;
            const HAS_HANDLE: bool = true;

            fn describe(shapes: &mut Describer) -> Description {
                shapes.notes.handles.push(shapes.noted::<Self>());
                Shape::Scalar(Scalar::Id).into()
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                let id = match id_among(tail.slots(), *self) {
                    Some(id) => id,
                    None => id_by_context(*self)?,
                };
                cell.copy_from_slice(&id.to_le_bytes());
                Ok(())
            }

            #[inline]
            fn read(cell: &[u8], _: &mut Reader<'_>) -> Coded<Self> {
                handle_for(u64::from_le_bytes(array(cell)))
            }

            #[inline]
            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                if !self.matches(cell, tail) {
                    *self = Self::read(cell, tail)?;
                }
                Ok(())
            }

            #[inline]
            fn matches(&self, cell: &[u8], _: &mut Reader<'_>) -> bool {
                matches(*self, u64::from_le_bytes(array(cell)))
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> Ordering {
                id_of(*left).unwrap_or(DEAD_ID).cmp(&id_of(*right).unwrap_or(DEAD_ID))
            }
        }
    };
}

#[cfg(feature = "hecs-0-11")]
persist_handle!(hecs::Entity);

#[cfg(feature = "hecs-0-11")]
impl Handle for hecs::Entity {
    const PLACEHOLDER: Self = Self::DANGLING;

    #[inline]
    fn to_raw(self) -> RawHandle {
        RawHandle { index: self.id(), generation: (self.to_bits().get() >> 32) as u32 }
    }

    #[inline]
    fn from_raw(RawHandle { index, generation }: RawHandle) -> Self {
        Self::from_bits(u64::from(generation) << 32 | u64::from(index))
            .expect("neither hecs nor the table has a generation 0")
    }
}

#[cfg(feature = "bevy-ecs-0-20")]
persist_handle!(bevy_ecs::entity::Entity);

#[cfg(feature = "bevy-ecs-0-20")]
impl Handle for bevy_ecs::entity::Entity {
    const PLACEHOLDER: Self = Self::PLACEHOLDER;

    #[inline]
    fn to_raw(self) -> RawHandle {
        RawHandle { index: self.index_u32(), generation: self.generation().to_bits() }
    }

    #[inline]
    fn from_raw(RawHandle { index, generation }: RawHandle) -> Self {
        use bevy_ecs::entity::{EntityGeneration, EntityIndex};
        let index = EntityIndex::from_raw_u32(index).expect("no handle has the highest index");
        Self::from_index_and_generation(index, EntityGeneration::from_bits(generation))
    }
}
