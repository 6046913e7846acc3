//! The id component, and the index through which systems resolve ids without the store.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_ecs::world::DeferredWorld;
use bytemuck::TransparentWrapper;
use foldhash::HashMap;
use tickback_core::__private::{SortedIds, restart_ids};
use tickback_core::{IdSource, Issuer, PersistentId};

use crate::markers::Parked;
use crate::phase::{Restoring, finish_setup, is_restoring};

/// The component that makes an entity persistent. It sorts by id.
///
/// Its default takes the next id as it is inserted. So a component with `#[require(Persistent)]`
/// makes its entities persistent, and a copy from `clone_and_spawn` gets an id of its own.
///
/// ```
/// use bevy_app::App;
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Component, Persist)]
/// #[require(Persistent)]
/// struct Health(u32);
///
/// let mut app = App::new();
/// app.add_plugins(TickbackPlugin::default()).save_component::<Health>();
/// let world = app.world_mut();
/// let knight = world.spawn(Health(10)).id();
/// let twin = world.entity_mut(knight).clone_and_spawn();
///
/// let id = |entity| world.get::<Persistent>(entity).unwrap().id();
/// assert_ne!(id(knight), id(twin));
/// ```
#[derive(
    Component, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, TransparentWrapper,
)]
#[component(immutable, on_add = take_id, on_insert = enter, on_discard = leave)]
#[component(clone_behavior = Custom(|_, copy| copy.write_target_component(Persistent::default())))]
#[repr(transparent)]
pub struct Persistent(PersistentId);

impl Persistent {
    /// The component for a [reserved](IdsMut::reserve) or [derived](PersistentId::derived) id.
    pub const fn new(id: PersistentId) -> Self {
        Self(id)
    }

    /// The entity's id.
    pub const fn id(self) -> PersistentId {
        self.0
    }
}

impl Default for Persistent {
    fn default() -> Self {
        Self(PersistentId::from_bits(0))
    }
}

/// It runs on `add`, so that every observer and every `on_insert` hook sees the id.
fn take_id(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    if world.get(entity) != Some(&Persistent::default()) {
        return;
    }
    let Some(id) = world.get_resource::<Counters>().map(|counters| counters.0.reserve()) else {
        return world.commands().queue(move |world: &mut World| {
            finish_setup(world);
            if world.contains_resource::<Counters>()
                && world.get(entity) == Some(&Persistent::default())
            {
                world.entity_mut(entity).insert(Persistent::default());
            }
        });
    };
    let cell = world.as_unsafe_world_cell().get_entity(entity).expect("it has the component");
    // SAFETY: the hook has the world to itself. The component is immutable for the sake of the
    // index, which has not seen this value.
    #[allow(unsafe_code)]
    let persistent = unsafe { cell.get_mut_assume_mutable::<Persistent>() };
    persistent.expect("it has the component").0 = id;
}

fn enter(mut world: DeferredWorld<'_>, context @ HookContext { entity, .. }: HookContext) {
    if world.contains_resource::<Counters>() {
        take_id(world.reborrow(), context);
    }
    if let Some(&Persistent(id)) = world.get(entity)
        && let Some(mut index) = world.get_resource_mut::<IdIndex>()
    {
        index.enter(id, entity);
        index.note_emptied_in_match(false);
    }
}

fn leave(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    if let Some(&Persistent(id)) = world.get(entity)
        && let Some(mut index) = world.get_resource_mut::<IdIndex>()
    {
        index.leave(id, entity);
        let is_empty = index.entities.is_empty();
        index.note_emptied_in_match(is_empty);
        if is_empty && index.is_between_matches() && !is_restoring(&world) {
            // Or peers that had spawned more or fewer entities would start the next one unequal.
            world.get_resource::<Counters>().inspect(|counters| restart_ids(&counters.0));
            world.trigger(FreshStart);
        }
    }
}

/// The world has been emptied after a match. Whatever state the game cannot reach must go too.
#[derive(Event)]
pub(crate) struct FreshStart;

/// Tells one value from all others in the process. Each default is a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Serial(u64);

impl Default for Serial {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

type Pair = (PersistentId, Entity);

/// Kept by the hooks of [`Persistent`], so it is right at every moment of a step.
#[derive(Resource, Default)]
pub(crate) struct IdIndex {
    /// Names the world. Unlike Bevy's own id, it changes when the world is cleared, and its handles
    /// come to mean other entities.
    pub world: Serial,
    entities: HashMap<PersistentId, Entity>,
    /// By entity index, the id that lists it in `entities`. So no entity is listed twice, even if
    /// a hook was skipped.
    listed_as: Vec<Option<PersistentId>>,
    /// Entities whose id another had first, as after cloning. One takes over when that one leaves.
    duplicates: Vec<Pair>,
    order: Mutex<SortedIds<Entity>>,
    /// Shared with the last match that a plugin has run, while that lasts. It says whether the
    /// world is empty, for the ids to start again when the match ends.
    pub last_match: Option<Weak<AtomicBool>>,
    /// The last entity went during a match.
    pub was_emptied_in_match: bool,
    /// A step must do the same whether or not this world has seen a match.
    pub is_stepping: bool,
}

impl IdIndex {
    fn note_emptied_in_match(&mut self, is_empty: bool) {
        if is_empty != self.was_emptied_in_match
            && let Some(running) = self.last_match.as_ref().and_then(Weak::upgrade)
        {
            running.store(is_empty, Ordering::Relaxed);
            self.was_emptied_in_match = is_empty;
        }
    }

    fn is_between_matches(&self) -> bool {
        !self.is_stepping && self.last_match.as_ref().is_some_and(|it| it.strong_count() == 0)
    }

    #[cfg(feature = "app")]
    pub fn is_in_match(&self) -> bool {
        self.last_match.as_ref().is_some_and(|it| it.strong_count() > 0)
    }

    pub fn get(&self, id: PersistentId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }

    pub fn enter(&mut self, id: PersistentId, entity: Entity) {
        if self.entities.contains_key(&id) {
            return self.duplicates.push((id, entity));
        }
        let index = entity.index_u32() as usize;
        if index >= self.listed_as.len() {
            self.listed_as.resize(index + 1, None);
        }
        if let Some(stale) = self.listed_as[index].replace(id) {
            self.entities.remove(&stale);
            self.note_change(stale);
        }
        self.entities.insert(id, entity);
        self.note_change(id);
    }

    pub fn leave(&mut self, id: PersistentId, entity: Entity) {
        if self.get(id) != Some(entity) {
            return self.duplicates.retain(|pair| *pair != (id, entity));
        }
        self.entities.remove(&id);
        self.listed_as[entity.index_u32() as usize] = None;
        self.note_change(id);
        if let Some(position) = self.duplicates.iter().position(|(other, _)| *other == id) {
            let (_, heir) = self.duplicates.swap_remove(position);
            self.enter(id, heir);
        }
    }

    pub fn reserve(&mut self, entities: usize) {
        // The map clears its tombstones in place only while it is at most half full.
        self.entities.reserve((2 * entities).saturating_sub(self.entities.len()));
        // Bevy hands out a freed index again only after a while.
        self.listed_as.reserve(2 * entities + 256);
        self.order.get_mut().unwrap_or_else(PoisonError::into_inner).reserve(entities);
    }

    fn note_change(&mut self, id: PersistentId) {
        self.order.get_mut().unwrap_or_else(PoisonError::into_inner).note_change(id);
    }

    /// No entity comes twice.
    pub fn pairs_in_order(&self) -> PairsInOrder {
        let mut order = self.order.lock().unwrap_or_else(PoisonError::into_inner);
        let all = || self.entities.iter().map(|(id, entity)| (*id, *entity));
        let sorted = order.update(all, |id| self.get(id)).clone();
        PairsInOrder { left: 0..sorted.len(), sorted }
    }
}

/// It does not borrow the index.
pub(crate) struct PairsInOrder {
    sorted: Arc<Vec<Pair>>,
    left: Range<usize>,
}

impl Iterator for PairsInOrder {
    type Item = Pair;

    #[inline]
    fn next(&mut self) -> Option<Pair> {
        self.left.next().map(|position| self.sorted[position])
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl DoubleEndedIterator for PairsInOrder {
    #[inline]
    fn next_back(&mut self) -> Option<Pair> {
        self.left.next_back().map(|position| self.sorted[position])
    }
}

impl ExactSizeIterator for PairsInOrder {}

/// The counters of the store that last changed this world, and which store that was.
#[derive(Resource)]
pub(crate) struct Counters(pub IdSource, Serial);

/// Gives `world` what systems and commands need, unless it has that, and returns its serial.
pub(crate) fn install(world: &mut World, ids: &IdSource, store: Serial) -> Serial {
    if world.get_resource::<Counters>().is_none_or(|counters| counters.1 != store) {
        world.insert_resource(Counters(ids.clone(), store));
    }
    install_index(world)
}

/// The part of [`install`] that needs no store.
pub(crate) fn install_index(world: &mut World) -> Serial {
    if let Some(index) = world.get_resource::<IdIndex>() {
        return index.world;
    }
    world.init_resource::<Restoring>();
    world.init_resource::<DefaultQueryFilters>();
    world.register_disabling_component::<Parked>();
    let mut index = IdIndex::default();
    // A query would miss those that a disabling component hides.
    for entity in world.archetypes().iter().flat_map(|archetype| archetype.entities()) {
        if let Some(&Persistent(id)) = world.get(entity.id()) {
            index.enter(id, entity.id());
        }
    }
    let serial = index.world;
    world.insert_resource(index);
    serial
}

/// A system parameter that resolves ids to entities. It conflicts with no query.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Component, Persist)]
/// struct Target(PersistentId);
///
/// fn strike(ids: Ids, hunters: QueryById<&Target>, mut commands: Commands) {
///     for prey in hunters.iter().filter_map(|target| ids.entity(target.0)) {
///         commands.entity(prey).try_despawn();
///     }
/// }
/// # bevy_ecs::system::assert_is_system(strike);
/// ```
#[derive(SystemParam)]
pub struct Ids<'w> {
    index: Res<'w, IdIndex>,
}

impl Ids<'_> {
    /// The entity with this id, in constant time. It may be disabled, but not parked.
    pub fn entity(&self, id: PersistentId) -> Option<Entity> {
        self.index.get(id)
    }

    /// The persistent entities sorted by id, for `Query::iter_many`. Unlike the order of a query,
    /// it is the same on every peer, before and after a rollback.
    ///
    /// It keeps the last result and mends it, so it allocates only to grow.
    pub fn in_order(&self) -> impl ExactSizeIterator<Item = Entity> + DoubleEndedIterator + use<> {
        self.index.pairs_in_order().map(|(_, entity)| entity)
    }
}

/// A system parameter that takes ids before their entities exist, so that other values can refer
/// to them. Spawn each as [`Persistent::new`] in the same step.
///
/// Its access is exclusive, so Bevy's ambiguity detection finds two such systems with no order.
#[derive(SystemParam)]
pub struct IdsMut<'w> {
    counters: ResMut<'w, Counters>,
}

impl IdsMut<'_> {
    /// Takes the default issuer's next id.
    pub fn reserve(&mut self) -> PersistentId {
        self.counters.0.reserve()
    }

    /// Takes the next id of `issuer`.
    pub fn reserve_from(&mut self, issuer: Issuer) -> PersistentId {
        self.counters.0.reserve_from(issuer)
    }
}

impl fmt::Debug for Ids<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ids").finish_non_exhaustive()
    }
}

impl fmt::Debug for IdsMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdsMut").finish_non_exhaustive()
    }
}
