//! What an ECS adapter implements. Games do not need this module.
//!
//! An adapter exposes archetypes, columns and a few structural operations. Deciding what to change,
//! and in which order, is the store's work.

mod adoption;
pub(crate) mod binding;
mod blueprint;
pub(crate) mod order;
mod resources;

use std::fmt::Debug;
use std::ops::{Range, RangeInclusive};

pub use adoption::Selects;
#[doc(hidden)]
pub use adoption::{Unadopted, filters};
pub use blueprint::{Blueprint, Source};
pub use resources::{ResourceHost, ResourceMut, ResourceRef, StoreResources};

pub use crate::erased::{Values, ValuesMut};
use crate::inspect::TypeIndex;
#[doc(hidden)]
pub use crate::snapshot::Clones;
use crate::{DecodeError, IdSource, PersistentId, RestoredOrder, Schema, Snapshot, Tick};

/// How many archetypes of transients may appear after warm-up before tracking them allocates.
pub const SPARE_ARCHETYPES: usize = 256;

/// Identifies a set of unsaved component types within one process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct UnsavedKey(u64);

impl UnsavedKey {
    /// The key of the empty set.
    pub const NONE: Self = Self(0);

    /// The key with one more type in the set. The order of types does not matter.
    #[must_use]
    pub fn with(self, component_type: impl std::hash::Hash) -> Self {
        use std::hash::BuildHasher;
        Self(
            self.0.wrapping_add(
                foldhash::quality::FixedState::default().hash_one(component_type) | 1,
            ),
        )
    }
}

/// An archetype of persistent entities.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Archetype {
    pub(crate) types: Box<[TypeIndex]>,
    pub(crate) unsaved: UnsavedKey,
}

impl Archetype {
    /// Describes an archetype by its saved and local `types`, in any order, and its other ones.
    pub fn new(mut types: Vec<TypeIndex>, unsaved: UnsavedKey) -> Self {
        types.sort_unstable();
        Self { types: types.into(), unsaved }
    }

    /// Its saved and local types, sorted.
    pub fn types(&self) -> &[TypeIndex] {
        &self.types
    }

    /// Its other types.
    pub fn unsaved(&self) -> UnsavedKey {
        self.unsaved
    }

    pub(crate) fn is_pure(&self) -> bool {
        self.unsaved == UnsavedKey::NONE
    }
}

/// The room that [`Backend::reserve`] makes for one archetype.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Reservation<'a> {
    /// The archetype's position in the world.
    pub index: usize,
    /// The archetype.
    pub archetype: &'a Archetype,
    /// The rows that it must hold in all. As many may be set aside at once.
    pub rows: usize,
    /// How many of its entities may be parked at once.
    pub parked: usize,
}

/// The operations that a store needs from an ECS.
///
/// Archetypes are named by their position in the order in which queries visit them. Rows are dense:
/// a new entity goes last, and the last one takes the place of one that leaves.
///
/// The store passes only archetypes, rows and entities that exist, and only types that they have.
pub trait Backend: Sized + Send + 'static {
    /// The ECS's world.
    type World;
    /// The ECS's entity handle.
    type Entity: Copy + Eq + Debug + Send + Sync + 'static;
    /// What the adapter keeps for each registered type, usually function pointers.
    type Binding: Send + Sync;
    /// A parked entity.
    type Parked: Send;
    /// Where resources live: [`StoreResources`] for an ECS that has none.
    type Resources: ResourceHost<Self>;

    /// Whether [`create_archetype`](Self::create_archetype) and
    /// [`reorder_archetypes`](Self::reorder_archetypes) are implemented. Without them, snapshots
    /// leave out empty archetypes, and only the order within each archetype is restored.
    const CAN_REORDER_ARCHETYPES: bool = false;

    /// Whether one structural change can cause others, as through hooks or relationships.
    ///
    /// A restore then checks its own work, and goes over the world again where it was disturbed.
    /// In return, the methods that take an entity must do nothing if a hook has despawned it.
    const RUNS_HOOKS: bool = false;

    /// Makes the adapter's state for one store, whose ids come from `ids`.
    fn new(schema: &Schema<Self>, ids: &IdSource) -> Self;

    /// Brings `archetypes` up to date, one entry per archetype, and says whether it changed.
    ///
    /// An entry is `None` unless the archetype holds persistent entities that are neither set aside
    /// nor parked. The store calls this before it reads, and the world may be another than last time.
    /// If it is known to be, that counts as a change.
    fn survey(&mut self, world: &Self::World, archetypes: &mut Vec<Option<Archetype>>) -> bool;

    /// The number of rows in an archetype.
    fn len(&self, world: &Self::World, archetype: usize) -> usize;

    /// Passes an archetype's ids to `visit`, in row order, in one run or several.
    fn read_ids(&self, world: &Self::World, archetype: usize, visit: impl FnMut(&[PersistentId]));

    /// Passes the values of `ty` in `rows` to `visit`, in row order, in one run or several.
    fn read(
        &self,
        world: &Self::World,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    );

    /// Like [`read_ids`](Self::read_ids), for an ECS that can skip checks when nothing else reads.
    fn read_ids_exclusive(
        &self,
        world: &mut Self::World,
        archetype: usize,
        visit: impl FnMut(&[PersistentId]),
    ) {
        self.read_ids(world, archetype, visit);
    }

    /// Like [`read`](Self::read), for an ECS that can skip checks when nothing else reads.
    fn read_exclusive(
        &self,
        world: &mut Self::World,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        self.read(world, archetype, ty, rows, visit);
    }

    /// Gives each of an archetype's columns that is one run, to be read side by side.
    #[doc(hidden)]
    fn lend<'w>(
        &self,
        _world: &'w mut Self::World,
        _archetype: usize,
    ) -> impl Fn(TypeIndex) -> Option<Values<'w>> {
        |_| None
    }

    /// Overwrites `rows` of the column of `source`'s type. No row may move meanwhile.
    fn write(
        &mut self,
        world: &mut Self::World,
        archetype: usize,
        rows: Range<usize>,
        source: Source<'_>,
    );

    /// The entity in a row.
    fn entity_at(&self, world: &Self::World, archetype: usize, row: usize) -> Self::Entity;

    /// The entities in an archetype's rows, in order.
    #[doc(hidden)]
    fn entities_at(
        &self,
        world: &Self::World,
        archetype: usize,
    ) -> impl Iterator<Item = Self::Entity> {
        (0..self.len(world, archetype)).map(move |row| self.entity_at(world, archetype, row))
    }

    /// One more than the highest index of any handle so far.
    #[doc(hidden)]
    fn handle_end(&self, _world: &Self::World) -> usize {
        0
    }

    /// Whether a handle still names an entity.
    fn is_alive(&self, world: &Self::World, entity: Self::Entity) -> bool;

    /// The id of an entity, if it is alive, persistent and not parked.
    fn id_of(&self, world: &Self::World, entity: Self::Entity) -> Option<PersistentId>;

    /// Whether some entity has this id, if the ECS can tell for certain without a search. Otherwise
    /// the store compares the id columns before it calls an id absent.
    fn holds_id(&self, world: &Self::World, id: PersistentId) -> Option<bool> {
        let _ = (world, id);
        None
    }

    /// Appends an entity's saved and local types to `types`, in any order, and returns its other ones.
    fn inspect(
        &self,
        world: &Self::World,
        entity: Self::Entity,
        types: &mut Vec<TypeIndex>,
    ) -> UnsavedKey;

    /// Passes one entity's value of `ty` to `visit`.
    fn read_one(
        &self,
        world: &Self::World,
        entity: Self::Entity,
        ty: TypeIndex,
        visit: &mut dyn FnMut(Values<'_>),
    );

    /// Overwrites one entity's value of `source`'s type.
    fn write_one(&mut self, world: &mut Self::World, entity: Self::Entity, source: Source<'_>);

    /// The unsaved types of an archetype, each with its name if the ECS knows one.
    fn unsaved_types(
        &self,
        world: &Self::World,
        archetype: usize,
    ) -> Vec<(UnsavedKey, Option<String>)>;

    /// Finds the names for [`unsaved_types`](Self::unsaved_types) that the ECS tells only to whoever
    /// may change the world. The archetype has rows, and the world is left as it was.
    #[doc(hidden)]
    fn find_unsaved_names(&mut self, _world: &mut Self::World, _archetype: usize) {}

    /// Spawns an entity with the blueprint's id and components.
    fn spawn(&mut self, world: &mut Self::World, blueprint: Blueprint<'_>) -> Self::Entity;

    /// Despawns an entity.
    fn despawn(&mut self, world: &mut Self::World, entity: Self::Entity);

    /// Despawns the entities that [`TransientPolicy::Despawn`](crate::TransientPolicy) covers, and
    /// counts them.
    fn despawn_transients(&mut self, world: &mut Self::World) -> usize;

    /// Called before an adoption looks for entities.
    #[doc(hidden)]
    fn begin_adoption(&mut self, _world: &mut Self::World) {}

    /// Appends the entities that match a filter of the schema and have no id, in the order of
    /// queries. Call it after a survey.
    #[doc(hidden)]
    fn unadopted(&mut self, _world: &Self::World, _found: &mut Vec<Self::Entity>) {}

    /// Gives one of those its id.
    #[doc(hidden)]
    fn adopt(&mut self, _world: &mut Self::World, _entity: Self::Entity, _id: PersistentId) {}

    /// Takes an entity out of its archetype, keeping its handle and all its components.
    fn set_aside(&mut self, world: &mut Self::World, entity: Self::Entity);

    /// Gives an entity that is set aside exactly the blueprint's saved and local types, keeping the
    /// values that it has. It creates no archetype that [`survey`](Self::survey) would report.
    fn mend(&mut self, world: &mut Self::World, entity: Self::Entity, blueprint: Blueprint<'_>);

    /// Makes an entity that is set aside the last row of its archetype.
    fn put_back(&mut self, world: &mut Self::World, entity: Self::Entity);

    /// Makes an entity the last row of its archetype, after mending it if there is a blueprint. An
    /// ECS that can do so in one move need not set it aside.
    fn move_last(
        &mut self,
        world: &mut Self::World,
        entity: Self::Entity,
        blueprint: Option<Blueprint<'_>>,
    ) {
        self.set_aside(world, entity);
        if let Some(blueprint) = blueprint {
            self.mend(world, entity, blueprint);
        }
        self.put_back(world, entity);
    }

    /// Puts back whatever a panic left set aside.
    fn put_all_back(&mut self, world: &mut Self::World);

    /// Hides an entity from queries, with the effect on row order that despawning it has.
    fn park(&mut self, world: &mut Self::World, entity: Self::Entity) -> Self::Parked;

    /// Whether a parked entity can return into `world`, which may be another than it left. If not,
    /// it is released, and revived like a despawned one.
    fn can_unpark(&self, world: &Self::World, parked: &Self::Parked) -> bool {
        let _ = (world, parked);
        true
    }

    /// Brings a parked entity back, set aside.
    fn unpark(&mut self, world: &mut Self::World, parked: Self::Parked) -> Self::Entity;

    /// Drops a parked entity, now or at the next call that can change the world.
    fn release(&mut self, parked: Self::Parked);

    /// Says which ticks an arena now holds, or with `None` that nothing is to be kept for a revival.
    #[doc(hidden)]
    fn note_window(&mut self, _ticks: Option<RangeInclusive<Tick>>) {}

    /// Clones the state that has no bytes, for a whole snapshot to carry.
    #[doc(hidden)]
    fn capture_clones(&self, _world: &Self::World) -> Option<Clones> {
        None
    }

    /// Puts that back, once every entity exists. Says whether any has gained or lost a component.
    #[doc(hidden)]
    fn restore_clones(&mut self, _world: &mut Self::World, _clones: &Clones) -> bool {
        false
    }

    /// Creates the empty archetype of persistent entities with exactly these types, after all others.
    fn create_archetype(&mut self, world: &mut Self::World, types: &[TypeIndex]) {
        let _ = (world, types);
    }

    /// Makes these the only archetypes of persistent entities, in this order; the others are empty.
    /// Handles and row order stay. It is called only if `CAN_REORDER_ARCHETYPES` is set.
    fn reorder_archetypes(&mut self, world: &mut Self::World, order: &[&[TypeIndex]]) {
        let _ = (world, order);
    }

    /// Sizes the ECS's storage so that no other method allocates for these archetypes. It leaves
    /// values and query order alone. It is called again after each
    /// [`reorder_archetypes`](Self::reorder_archetypes), for the same archetypes.
    fn reserve(&mut self, world: &mut Self::World, reservations: &[Reservation<'_>]);

    /// Checks a snapshot of this schema against the ECS's own rules, before a restore changes anything.
    ///
    /// # Errors
    /// If the ECS could not hold that state, as with a cycle of parents. The restore is refused.
    fn check_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), DecodeError> {
        let _ = snapshot;
        Ok(())
    }

    /// Called when a restore has passed its checks, before it changes anything.
    fn begin_restore(&mut self, world: &mut Self::World) {
        let _ = world;
    }

    /// Does the work that had to wait until every entity existed and every column was written,
    /// and says whether there was any. It is called after each pass, if `RUNS_HOOKS` is set.
    fn apply_deferred(&mut self, world: &mut Self::World) -> bool {
        let _ = world;
        false
    }

    /// Whether values of `ty` follow from other entities, so that a scope may be unable to restore them.
    #[doc(hidden)]
    fn depends_on_others(&self, ty: TypeIndex) -> bool {
        let _ = ty;
        false
    }

    /// Whether [`changes_since`](Self::changes_since) is to be trusted for every type, and not only
    /// for those that the game has declared.
    #[doc(hidden)]
    fn vouches_for_changes(&self) -> bool {
        false
    }

    /// A moment to ask [`changes_since`](Self::changes_since) about.
    #[doc(hidden)]
    fn moment(&self, _world: &Self::World) -> u64 {
        0
    }

    /// Passes on the rows in which the ECS has seen `ty` change. A resource has no archetype.
    #[doc(hidden)]
    fn changes_since(
        &self,
        _world: &Self::World,
        _archetype: Option<usize>,
        _ty: TypeIndex,
        _moment: u64,
        _visit: impl FnMut(usize),
    ) {
    }

    /// The most that a report may promise about the world last surveyed, when every row is in place.
    fn best_order(&self) -> RestoredOrder {
        if Self::CAN_REORDER_ARCHETYPES {
            RestoredOrder::Exact
        } else {
            RestoredOrder::WithinArchetypes
        }
    }

    /// Called when a restore, whole or scoped, has changed everything else.
    fn finish_restore(&mut self, world: &mut Self::World) {
        let _ = world;
    }

    /// Called while a panic leaves a restore, which may not have begun. It must run none of the
    /// game's code.
    #[doc(hidden)]
    fn abandon_restore(&mut self, _world: &mut Self::World) {}
}

/// A backend whose entities can have a `T`.
#[diagnostic::on_unimplemented(message = "`{T}` is not a component type of this ECS")]
pub trait Holds<T>: Backend {
    /// What the adapter needs to handle `T` later, without knowing it.
    fn bind() -> Self::Binding;
}

/// A backend that can have a resource `T`.
#[diagnostic::on_unimplemented(message = "`{T}` is not a resource type of this ECS")]
pub trait HoldsResource<T>: Backend {
    /// What the adapter needs to handle `T` later, without knowing it.
    fn bind_resource() -> Self::Binding;
}

/// A backend that can spawn an entity from a `T`, the ECS's kind of bundle.
pub trait Spawns<T>: Backend {
    /// Spawns `bundle` with `id` straight into its archetype.
    fn spawn_bundle(
        &mut self,
        world: &mut Self::World,
        id: PersistentId,
        bundle: T,
    ) -> Self::Entity;
}
