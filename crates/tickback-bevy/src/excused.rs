//! Tickback's own resources that a step writes, and that need no saving.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use foldhash::HashSet;

#[derive(Resource, Default)]
pub(crate) struct Excused(pub HashSet<TypeId>);

pub(crate) fn excuse<T: 'static>(world: &mut World) {
    world.get_resource_or_init::<Excused>().0.insert(TypeId::of::<T>());
}
