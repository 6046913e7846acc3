//! Cloning a component of any type out of an entity that is being despawned.
//!
//! Bevy clones only between two entities of one world, and no entity can be spawned during a despawn.
//! So each type gets a small world of its own, with its description but none of its hooks. The value
//! moves there, is cloned, and moves back.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use bevy_ecs::bundle::{BundleFromComponents, DynamicBundle};
use bevy_ecs::component::{ComponentId, Components, ComponentsRegistrator, StorageType};
use bevy_ecs::entity::EntityCloner;
use bevy_ecs::prelude::*;
use bevy_ecs::ptr::{MovingPtr, OwningPtr, PtrMut};
use bevy_ecs::world::WorldId;

/// Holds clones of one component, each on an entity of its own.
pub(super) struct Shelter {
    world: World,
    /// A clone behaviour can replace the world, and in another `component` means another type.
    world_id: WorldId,
    component: ComponentId,
    size: usize,
}

impl Shelter {
    /// `component` is registered in `home`.
    pub fn new(home: &World, component: ComponentId) -> Self {
        let description = home.components().get_descriptor(component).expect("it is registered");
        let mut world = World::new();
        let component = world.register_component_with_descriptor(description.into_owned());
        world.register_bundle::<Forgotten>();
        #[cfg(feature = "reflect")]
        if let Some(registry) = home.get_resource::<AppTypeRegistry>() {
            world.insert_resource(registry.clone());
        }
        let size = world.components().get_info(component).map_or(0, |info| info.layout().size());
        Self { world_id: world.id(), world, component, size }
    }

    /// Gives `None` if the type cannot be cloned.
    ///
    /// # Safety
    /// `value` must be of this shelter's type.
    pub unsafe fn clone_in(&mut self, value: PtrMut<'_>) -> Option<Entity> {
        let (place, mut visitor) = (NonNull::from(value), self.world.spawn_empty());
        // SAFETY: it is of the component's type. Its place is borrowed, and so is not used until
        // the loan ends.
        unsafe { visitor.insert_by_id(self.component, OwningPtr::new(place)) };
        let loan = Loan { visitor: visitor.id(), place, shelter: self };
        let clone = EntityCloner::default().spawn_clone(&mut loan.shelter.world, loan.visitor);
        drop(loan);
        let is_cloned = self.world.get_entity(clone).is_ok_and(|it| it.contains_id(self.component));
        if !is_cloned {
            self.discard(clone);
        }
        is_cloned.then_some(clone)
    }

    /// Hands a clone to `take`, which owns it from then on.
    pub fn give_back(&mut self, clone: Entity, take: impl FnOnce(OwningPtr<'_>)) {
        let layout = self.world.components().get_info(self.component).map(|info| info.layout());
        let align = layout.map_or(1, |layout| layout.align());
        let mut room = vec![MaybeUninit::<u8>::uninit(); self.size + align];
        let start = room.as_ptr().addr().next_multiple_of(align) - room.as_ptr().addr();
        let place = NonNull::from(&mut room[start..]).cast();
        // SAFETY: the place is large enough and aligned. Once it holds the value, nothing else does.
        unsafe {
            if self.move_out(clone, place) {
                take(OwningPtr::new(place));
            }
        }
    }

    pub fn discard(&mut self, clone: Entity) {
        let _ = self.world.try_despawn(clone);
    }

    /// Despawns `holder`, and says whether it had a value.
    ///
    /// # Safety
    /// `place` must be writable for a value of this shelter's type.
    unsafe fn move_out(&mut self, holder: Entity, place: NonNull<u8>) -> bool {
        if self.world.id() != self.world_id {
            return false;
        }
        let Ok(mut holder) = self.world.get_entity_mut(holder) else { return false };
        let Ok(value) = holder.get_by_id(self.component) else { return false };
        // SAFETY: both are places for one value, and the one that is left is forgotten next.
        unsafe { place.as_ptr().copy_from_nonoverlapping(value.as_ptr(), self.size) };
        let _ = holder.take::<Forgotten>();
        holder.despawn();
        true
    }
}

/// Moves a value back, also if cloning it panics.
struct Loan<'a> {
    shelter: &'a mut Shelter,
    visitor: Entity,
    place: NonNull<u8>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let guard = AbortOnUnwind;
        // SAFETY: the value came from that place.
        let is_back = unsafe { self.shelter.move_out(self.visitor, self.place) };
        assert!(is_back, "a component's clone behaviour has destroyed the value that it was given");
        std::mem::forget(guard);
    }
}

/// Unless a loan ends cleanly, the entity that lent the value would drop it a second time.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}

/// Taking it removes a shelter's component without dropping the value. It is never inserted.
struct Forgotten;

fn newest(components: &Components) -> Option<ComponentId> {
    components.iter_registered().map(|(id, _)| id).max_by_key(|id| id.index())
}

// SAFETY: it names one component, and `from_components` takes one. A world asks for the ids once,
// which `Shelter::new` has it do while that component is the newest.
unsafe impl Bundle for Forgotten {
    fn component_ids(
        components: &mut ComponentsRegistrator<'_>,
    ) -> impl Iterator<Item = ComponentId> + use<> {
        newest(components).into_iter()
    }

    fn get_component_ids(components: &Components) -> impl Iterator<Item = Option<ComponentId>> {
        std::iter::once(newest(components))
    }
}

// SAFETY: as above.
unsafe impl BundleFromComponents for Forgotten {
    unsafe fn from_components<T, F>(context: &mut T, take: &mut F) -> Self
    where
        F: for<'a> FnMut(&'a mut T) -> OwningPtr<'a>,
    {
        take(context);
        Self
    }
}

impl DynamicBundle for Forgotten {
    type Effect = ();

    unsafe fn get_components(
        _: MovingPtr<'_, Self>,
        _: &mut impl FnMut(StorageType, OwningPtr<'_>),
    ) {
        unreachable!("it is never inserted")
    }

    unsafe fn apply_effect(_: MovingPtr<'_, MaybeUninit<Self>>, _: &mut EntityWorldMut<'_>) {}
}
