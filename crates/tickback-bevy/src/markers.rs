//! The private components that the adapter puts on entities.

use bevy_ecs::component::Component;

/// Inserting it moves an entity to a twin table, and removing it makes the entity its own table's
/// last row. The entity keeps its handle, its components and their change ticks.
#[derive(Component)]
pub(crate) struct Aside;

/// A disabling component, on a parked entity and on the transients below it.
#[derive(Component)]
pub(crate) struct Parked;

/// On the entity that adopts persistent children whose own parent cannot be had.
#[derive(Component)]
pub(crate) struct FosterParent;

/// Never on an entity. It is registered in a world where inserting a dynamic bundle has panicked:
/// unlike a resource, a registration cannot be removed.
#[derive(Component)]
pub(crate) struct InterruptedInsert;
