//! What an adapter's author implements.

use tickback_core::backend::Backend;
use tickback_core::{Persist, PersistentId, RestoredOrder, SchemaBuilder, Store};

/// A type that the suite uses as a component or a resource.
pub trait Sample: Persist + Clone + Send + Sync {}

impl<T: Persist + Clone + Send + Sync> Sample for T {}

/// A subject's world.
pub type WorldOf<S> = <<S as Subject>::Backend as Backend>::World;
/// A subject's entity handle.
pub type EntityOf<S> = <<S as Subject>::Backend as Backend>::Entity;

/// How a game uses the ECS. Go to the ECS itself and not through the adapter, since these methods
/// are what the adapter is checked against.
///
/// If the ECS wants a trait on its components, wrap each `T` in a generic type of your own that has
/// that trait and derives `Persist`, and use the wrapper in every method.
///
/// A method that a later release adds will have a default.
pub trait Subject {
    /// The adapter.
    type Backend: Backend;

    /// The least that a restore may report when no entity has unsaved components. Whatever it reports
    /// is checked against [`query`](Self::query).
    const ORDER: RestoredOrder;

    /// An empty world.
    fn new_world() -> WorldOf<Self>;

    /// Registers the component `T` under `name`.
    fn register<T: Sample>(
        schema: SchemaBuilder<Self::Backend>,
        name: &str,
    ) -> SchemaBuilder<Self::Backend>;

    /// Registers `T` as a local component.
    fn register_local<T: Sample>(
        schema: SchemaBuilder<Self::Backend>,
        name: &str,
        factory: fn(PersistentId) -> T,
    ) -> SchemaBuilder<Self::Backend>;

    /// Registers the resource `T` under `name`.
    fn register_resource<T: Sample>(
        schema: SchemaBuilder<Self::Backend>,
        name: &str,
    ) -> SchemaBuilder<Self::Backend>;

    /// Spawns an entity that has only this id.
    fn spawn(world: &mut WorldOf<Self>, id: PersistentId) -> EntityOf<Self>;

    /// Spawns a transient that `TransientPolicy::Despawn` covers.
    fn spawn_transient(world: &mut WorldOf<Self>) -> EntityOf<Self>;

    /// Despawns a live entity.
    fn despawn(world: &mut WorldOf<Self>, entity: EntityOf<Self>);

    /// Whether the handle names an entity.
    fn is_alive(world: &WorldOf<Self>, entity: EntityOf<Self>) -> bool;

    /// The persistent entities, in the order in which a query visits them.
    fn query(world: &mut WorldOf<Self>) -> Vec<(PersistentId, EntityOf<Self>)>;

    /// A live entity's `T`, if it has one.
    fn get<T: Sample>(world: &WorldOf<Self>, entity: EntityOf<Self>) -> Option<T>;

    /// Inserts or replaces a live entity's `T`, or with `None` makes sure that it has none.
    fn set<T: Sample>(world: &mut WorldOf<Self>, entity: EntityOf<Self>, value: Option<T>);

    /// The resource `T`, if it is present.
    fn resource<T: Sample>(store: &Store<Self::Backend>, world: &WorldOf<Self>) -> Option<T>;

    /// Inserts or replaces the resource `T`, or with `None` makes sure that it is absent.
    fn set_resource<T: Sample>(
        store: &mut Store<Self::Backend>,
        world: &mut WorldOf<Self>,
        value: Option<T>,
    );
}
