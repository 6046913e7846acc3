//! One entity's components on their way into an archetype, as bytes.
//!
//! hecs's own `insert` and `remove` change a set by types known at compile time, and allocate for
//! each new pair of sets. Taking the entity and spawning it again reaches any set in one move, and
//! needs only the archetype itself.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::{ManuallyDrop, MaybeUninit};

use hecs::{Component, DynamicBundle, Entity, TypeInfo, World};

use crate::rows::column_order;

/// Drops a value that need not be aligned.
#[derive(Clone, Copy)]
pub(crate) struct Discard {
    id: TypeId,
    drop: unsafe fn(*const u8),
}

impl Discard {
    pub fn of<T: Component>() -> Self {
        // SAFETY: the callers below pass the bytes of a `T` that they own, once.
        Self { id: TypeId::of::<T>(), drop: |at| drop(unsafe { at.cast::<T>().read_unaligned() }) }
    }
}

/// Each of `packed` and `left_behind` names a value in `bytes` that nothing else owns. A panic can
/// leak such a value, but never repeat it.
#[derive(Default)]
pub(crate) struct Luggage {
    bytes: Vec<MaybeUninit<u8>>,
    packed: Vec<Item>,
    left_behind: Vec<(Discard, usize)>,
    ids: Vec<TypeId>,
}

#[derive(Clone, Copy)]
struct Item {
    info: TypeInfo,
    offset: usize,
    /// Only for a value that the game's code may yet strand here by panicking.
    discard: Option<Discard>,
}

impl Luggage {
    pub fn reserve(&mut self, components: usize, bytes: usize) {
        self.clear();
        self.bytes.reserve(bytes);
        self.packed.reserve(components);
        self.left_behind.reserve(components);
        self.ids.reserve(components);
    }

    /// Drops whatever it holds. Call it before packing for another entity.
    #[inline]
    pub fn clear(&mut self) {
        let stranded = self.packed.drain(..).filter_map(|item| Some((item.discard?, item.offset)));
        self.left_behind.extend(stranded);
        while let Some((discard, offset)) = self.left_behind.pop() {
            // SAFETY: these are the bytes of a value of that type, which is no longer listed.
            unsafe { (discard.drop)(self.bytes[offset..].as_ptr().cast()) };
        }
        self.bytes.clear();
    }

    /// # Safety
    /// `value` must point to a value of this type, which the caller gives up.
    #[inline]
    unsafe fn take_over(&mut self, value: *const u8, info: TypeInfo) -> usize {
        let offset = self.bytes.len();
        // SAFETY: a value is that many bytes, and `MaybeUninit` may hold any of them.
        let bytes = unsafe { std::slice::from_raw_parts(value.cast(), info.layout().size()) };
        self.bytes.extend_from_slice(bytes);
        offset
    }

    #[inline]
    pub fn pack<T: Component>(&mut self, value: T) {
        let (value, info) = (ManuallyDrop::new(value), TypeInfo::of::<T>());
        // SAFETY: it is a `T`, and it is never dropped here.
        let offset = unsafe { self.take_over((&raw const value).cast(), info) };
        self.packed.push(Item { info, offset, discard: Some(Discard::of::<T>()) });
    }

    /// Packs all but the components for which `leaves` gives the `Discard` of their type.
    #[inline]
    pub fn pack_bundle(
        &mut self,
        bundle: impl DynamicBundle,
        leaves: impl Fn(TypeId) -> Option<Discard>,
    ) {
        let take = |value: *mut u8, info: TypeInfo| {
            // SAFETY: `put` hands over each value once, with its type.
            let offset = unsafe { self.take_over(value, info) };
            match leaves(info.id()).filter(|discard| discard.id == info.id()) {
                Some(discard) => self.left_behind.push((discard, offset)),
                None => self.packed.push(Item { info, offset, discard: None }),
            }
        };
        // SAFETY: the callback takes over every value.
        unsafe { bundle.put(take) };
    }

    #[inline]
    pub fn packed_types(&self) -> impl Iterator<Item = TypeInfo> {
        self.packed.iter().map(|item| item.info)
    }

    /// Spawns what is packed, under `handle` if there is one, and then drops what was left behind.
    #[inline]
    pub fn spawn(&mut self, world: &mut World, handle: Option<Entity>) -> Entity {
        self.packed.sort_unstable_by_key(|item| column_order(&item.info));
        debug_assert!(self.packed.is_sorted_by_key(|item| item.info));
        self.ids.clear();
        self.ids.extend(self.packed.iter().map(|item| item.info.id()));
        let are_distinct = self.ids.windows(2).all(|two| two[0] != two[1]);
        assert!(are_distinct, "each type is packed once");
        let entity = match handle {
            Some(handle) => {
                world.spawn_at(handle, Packed(self));
                handle
            }
            None => world.spawn(Packed(self)),
        };
        self.clear();
        entity
    }
}

impl Drop for Luggage {
    fn drop(&mut self) {
        self.clear();
    }
}

struct Packed<'a>(&'a mut Luggage);

// SAFETY: the types are distinct and sorted as hecs needs, and `put` hands over each value once.
// Only `spawn` and `spawn_at` are given a `Packed`, and they only copy its bytes, so those need not
// be aligned.
unsafe impl DynamicBundle for Packed<'_> {
    #[inline]
    fn with_ids<R>(&self, f: impl FnOnce(&[TypeId]) -> R) -> R {
        f(&self.0.ids)
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        self.0.packed.iter().map(|item| item.info).collect()
    }

    #[inline]
    unsafe fn put(self, mut f: impl FnMut(*mut u8, TypeInfo)) {
        let Luggage { bytes, packed, .. } = self.0;
        packed.drain(..).for_each(|item| f(bytes[item.offset..].as_mut_ptr().cast(), item.info));
    }
}
