//! Which entities `TransientPolicy::Despawn` covers.
//!
//! In Bevy, windows, cameras, resources, observers and registered systems are entities without an
//! id too, so a transient has to be named to be despawned.

use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryFilter;
use bevy_ecs::resource::IsResource;
use bevy_ecs::system::SystemIdMarker;
use bevy_ecs::world::WorldId;

use crate::Persistent;
use crate::markers::{FosterParent, Parked};

/// Marks an entity that [`TransientPolicy::Despawn`](tickback_core::TransientPolicy) despawns,
/// unless [another filter](crate::Bevy::set_transient_filter) is set.
#[derive(Component, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Transient;

/// A query filter that names what it selects: `With<T>`, an `Or` of up to eight such filters, or a
/// pair of one and any other filter. It cannot be implemented outside Tickback.
#[diagnostic::on_unimplemented(
    message = "`{Self}` could select entities that belong to the engine, such as windows",
    note = "start the filter with a `With`, as in `(With<Particle>, Without<Ambient>)`"
)]
pub trait TransientFilter: QueryFilter + sealed::Sealed + 'static {}

mod sealed {
    pub trait Sealed {}
}

impl<T: Component> sealed::Sealed for With<T> {}
impl<T: Component> TransientFilter for With<T> {}
impl<A: TransientFilter, B> sealed::Sealed for (A, B) {}
impl<A: TransientFilter, B: QueryFilter + 'static> TransientFilter for (A, B) {}

macro_rules! alternatives {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> sealed::Sealed for Or<($first, $($rest,)*)> {}
        impl<$first: TransientFilter, $($rest: TransientFilter),*> TransientFilter for Or<($first, $($rest,)*)> {}
        alternatives!($($rest)*);
    };
}

alternatives!(A B C D E F G H);

pub(crate) fn belongs_to_engine(entity: EntityRef<'_>) -> bool {
    entity.contains::<IsResource>()
        || entity.contains::<Observer>()
        || entity.contains::<SystemIdMarker>()
}

/// Appends the entities that a filter covers.
pub(crate) type Selector = Box<dyn FnMut(&mut World, &mut Vec<Entity>) + Send>;

type Covered<F> = (F, Without<Persistent>, Without<Parked>, Without<FosterParent>);

pub(crate) fn selector<F: TransientFilter>() -> Selector {
    let mut cached: Option<(WorldId, QueryState<Entity, Covered<F>>)> = None;
    Box::new(move |world, selected| {
        cached.take_if(|(id, _)| *id != world.id());
        let (_, query) = cached.get_or_insert_with(|| (world.id(), query_all(world)));
        selected
            .extend(query.iter(world).filter(|entity| !belongs_to_engine(world.entity(*entity))));
    })
}

/// A query that no disabling component hides anything from, the game's own included.
pub(crate) fn query_all<F: QueryFilter>(world: &mut World) -> QueryState<Entity, F> {
    let exchange = |world: &mut World, filters| {
        let current = world.get_resource_mut::<DefaultQueryFilters>();
        current.map(|mut it| std::mem::replace(it.bypass_change_detection(), filters))
    };
    let filters = exchange(world, DefaultQueryFilters::empty());
    let query = world.query_filtered();
    filters.map(|filters| exchange(world, filters));
    query
}
