//! Everything but resources goes to the backend within.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use super::{FieldResources, HoldsWorld, Within};
use crate::backend::{
    Archetype, Backend, Blueprint, Clones, Holds, HoldsResource, Reservation, Selects, Source,
    Spawns, UnsavedKey, Values,
};
use crate::inspect::TypeIndex;
use crate::{DecodeError, IdSource, PersistentId, RestoredOrder, Schema, Snapshot, Tick};

#[deny(clippy::missing_trait_methods)]
impl<B: Backend, G: HoldsWorld<World = B::World>> Backend for Within<B, G> {
    type World = G;
    type Entity = B::Entity;
    type Binding = B::Binding;
    type Parked = B::Parked;
    type Resources = FieldResources<B, G>;

    const CAN_REORDER_ARCHETYPES: bool = B::CAN_REORDER_ARCHETYPES;
    const RUNS_HOOKS: bool = B::RUNS_HOOKS;

    fn new(schema: &Schema<Self>, ids: &IdSource) -> Self {
        let is_field = schema.types().iter().map(|ty| ty.field().is_some()).collect();
        Self { inner: B::new(&schema.cast(), ids), is_field, holder: PhantomData }
    }

    /// No ECS sees a field change, so none may vouch for one.
    fn depends_on_others(&self, ty: TypeIndex) -> bool {
        self.is_field[ty.get()] || self.inner.depends_on_others(ty)
    }

    #[inline]
    fn survey(&mut self, holder: &G, archetypes: &mut Vec<Option<Archetype>>) -> bool {
        self.inner.survey(G::world_of(holder), archetypes)
    }

    #[inline]
    fn len(&self, holder: &G, archetype: usize) -> usize {
        self.inner.len(G::world_of(holder), archetype)
    }

    #[inline]
    fn read_ids(&self, holder: &G, archetype: usize, visit: impl FnMut(&[PersistentId])) {
        self.inner.read_ids(G::world_of(holder), archetype, visit);
    }

    #[inline]
    fn read(
        &self,
        holder: &G,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        self.inner.read(G::world_of(holder), archetype, ty, rows, visit);
    }

    #[inline]
    fn read_ids_exclusive(
        &self,
        holder: &mut G,
        archetype: usize,
        visit: impl FnMut(&[PersistentId]),
    ) {
        self.inner.read_ids_exclusive(G::world_of_mut(holder), archetype, visit);
    }

    #[inline]
    fn read_exclusive(
        &self,
        holder: &mut G,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        self.inner.read_exclusive(G::world_of_mut(holder), archetype, ty, rows, visit);
    }

    #[inline]
    fn lend<'w>(
        &self,
        holder: &'w mut G,
        archetype: usize,
    ) -> impl Fn(TypeIndex) -> Option<Values<'w>> {
        self.inner.lend(G::world_of_mut(holder), archetype)
    }

    #[inline]
    fn write(&mut self, holder: &mut G, archetype: usize, rows: Range<usize>, source: Source<'_>) {
        self.inner.write(G::world_of_mut(holder), archetype, rows, source);
    }

    #[inline]
    fn entity_at(&self, holder: &G, archetype: usize, row: usize) -> B::Entity {
        self.inner.entity_at(G::world_of(holder), archetype, row)
    }

    #[inline]
    fn entities_at(&self, holder: &G, archetype: usize) -> impl Iterator<Item = B::Entity> {
        self.inner.entities_at(G::world_of(holder), archetype)
    }

    #[inline]
    fn handle_end(&self, holder: &G) -> usize {
        self.inner.handle_end(G::world_of(holder))
    }

    #[inline]
    fn is_alive(&self, holder: &G, entity: B::Entity) -> bool {
        self.inner.is_alive(G::world_of(holder), entity)
    }

    #[inline]
    fn id_of(&self, holder: &G, entity: B::Entity) -> Option<PersistentId> {
        self.inner.id_of(G::world_of(holder), entity)
    }

    #[inline]
    fn holds_id(&self, holder: &G, id: PersistentId) -> Option<bool> {
        self.inner.holds_id(G::world_of(holder), id)
    }

    #[inline]
    fn inspect(&self, holder: &G, entity: B::Entity, types: &mut Vec<TypeIndex>) -> UnsavedKey {
        self.inner.inspect(G::world_of(holder), entity, types)
    }

    #[inline]
    fn read_one(
        &self,
        holder: &G,
        entity: B::Entity,
        ty: TypeIndex,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        self.inner.read_one(G::world_of(holder), entity, ty, visit);
    }

    #[inline]
    fn write_one(&mut self, holder: &mut G, entity: B::Entity, source: Source<'_>) {
        self.inner.write_one(G::world_of_mut(holder), entity, source);
    }

    #[inline]
    fn unsaved_types(&self, holder: &G, archetype: usize) -> Vec<(UnsavedKey, Option<String>)> {
        self.inner.unsaved_types(G::world_of(holder), archetype)
    }

    #[inline]
    fn find_unsaved_names(&mut self, holder: &mut G, archetype: usize) {
        self.inner.find_unsaved_names(G::world_of_mut(holder), archetype);
    }

    #[inline]
    fn spawn(&mut self, holder: &mut G, blueprint: Blueprint<'_>) -> B::Entity {
        self.inner.spawn(G::world_of_mut(holder), blueprint)
    }

    #[inline]
    fn despawn(&mut self, holder: &mut G, entity: B::Entity) {
        self.inner.despawn(G::world_of_mut(holder), entity);
    }

    #[inline]
    fn despawn_transients(&mut self, holder: &mut G) -> usize {
        self.inner.despawn_transients(G::world_of_mut(holder))
    }

    #[inline]
    fn begin_adoption(&mut self, holder: &mut G) {
        self.inner.begin_adoption(G::world_of_mut(holder));
    }

    #[inline]
    fn unadopted(&mut self, holder: &G, found: &mut Vec<B::Entity>) {
        self.inner.unadopted(G::world_of(holder), found);
    }

    #[inline]
    fn adopt(&mut self, holder: &mut G, entity: B::Entity, id: PersistentId) {
        self.inner.adopt(G::world_of_mut(holder), entity, id);
    }

    #[inline]
    fn set_aside(&mut self, holder: &mut G, entity: B::Entity) {
        self.inner.set_aside(G::world_of_mut(holder), entity);
    }

    #[inline]
    fn mend(&mut self, holder: &mut G, entity: B::Entity, blueprint: Blueprint<'_>) {
        self.inner.mend(G::world_of_mut(holder), entity, blueprint);
    }

    #[inline]
    fn put_back(&mut self, holder: &mut G, entity: B::Entity) {
        self.inner.put_back(G::world_of_mut(holder), entity);
    }

    #[inline]
    fn move_last(&mut self, holder: &mut G, entity: B::Entity, blueprint: Option<Blueprint<'_>>) {
        self.inner.move_last(G::world_of_mut(holder), entity, blueprint);
    }

    #[inline]
    fn put_all_back(&mut self, holder: &mut G) {
        self.inner.put_all_back(G::world_of_mut(holder));
    }

    #[inline]
    fn park(&mut self, holder: &mut G, entity: B::Entity) -> B::Parked {
        self.inner.park(G::world_of_mut(holder), entity)
    }

    #[inline]
    fn can_unpark(&self, holder: &G, parked: &B::Parked) -> bool {
        self.inner.can_unpark(G::world_of(holder), parked)
    }

    #[inline]
    fn unpark(&mut self, holder: &mut G, parked: B::Parked) -> B::Entity {
        self.inner.unpark(G::world_of_mut(holder), parked)
    }

    #[inline]
    fn release(&mut self, parked: B::Parked) {
        self.inner.release(parked);
    }

    fn note_window(&mut self, ticks: Option<RangeInclusive<Tick>>) {
        self.inner.note_window(ticks);
    }

    fn capture_clones(&self, holder: &G) -> Option<Clones> {
        self.inner.capture_clones(G::world_of(holder))
    }

    fn restore_clones(&mut self, holder: &mut G, clones: &Clones) -> bool {
        self.inner.restore_clones(G::world_of_mut(holder), clones)
    }

    #[inline]
    fn create_archetype(&mut self, holder: &mut G, types: &[TypeIndex]) {
        self.inner.create_archetype(G::world_of_mut(holder), types);
    }

    #[inline]
    fn reorder_archetypes(&mut self, holder: &mut G, order: &[&[TypeIndex]]) {
        self.inner.reorder_archetypes(G::world_of_mut(holder), order);
    }

    #[inline]
    fn reserve(&mut self, holder: &mut G, reservations: &[Reservation<'_>]) {
        self.inner.reserve(G::world_of_mut(holder), reservations);
    }

    #[inline]
    fn check_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), DecodeError> {
        self.inner.check_snapshot(snapshot)
    }

    #[inline]
    fn begin_restore(&mut self, holder: &mut G) {
        self.inner.begin_restore(G::world_of_mut(holder));
    }

    #[inline]
    fn apply_deferred(&mut self, holder: &mut G) -> bool {
        self.inner.apply_deferred(G::world_of_mut(holder))
    }

    #[inline]
    fn vouches_for_changes(&self) -> bool {
        self.inner.vouches_for_changes()
    }

    #[inline]
    fn moment(&self, holder: &G) -> u64 {
        self.inner.moment(G::world_of(holder))
    }

    #[inline]
    fn changes_since(
        &self,
        holder: &G,
        archetype: Option<usize>,
        ty: TypeIndex,
        moment: u64,
        visit: impl FnMut(usize),
    ) {
        self.inner.changes_since(G::world_of(holder), archetype, ty, moment, visit);
    }

    #[inline]
    fn best_order(&self) -> RestoredOrder {
        self.inner.best_order()
    }

    #[inline]
    fn finish_restore(&mut self, holder: &mut G) {
        self.inner.finish_restore(G::world_of_mut(holder));
    }

    fn abandon_restore(&mut self, holder: &mut G) {
        self.inner.abandon_restore(G::world_of_mut(holder));
    }
}

impl<T, B: Holds<T>, G: HoldsWorld<World = B::World>> Holds<T> for Within<B, G> {
    fn bind() -> B::Binding {
        B::bind()
    }
}

impl<T, B: HoldsResource<T>, G: HoldsWorld<World = B::World>> HoldsResource<T> for Within<B, G> {
    fn bind_resource() -> B::Binding {
        B::bind_resource()
    }
}

impl<T, B: Spawns<T>, G: HoldsWorld<World = B::World>> Spawns<T> for Within<B, G> {
    fn spawn_bundle(&mut self, holder: &mut G, id: PersistentId, bundle: T) -> B::Entity {
        self.inner.spawn_bundle(G::world_of_mut(holder), id, bundle)
    }
}

impl<F, B: Selects<F>, G: HoldsWorld<World = B::World>> Selects<F> for Within<B, G> {
    fn filter() -> Box<dyn Any + Send + Sync> {
        B::filter()
    }

    fn bind_unadopted() -> Option<B::Binding> {
        B::bind_unadopted()
    }
}
