//! The backend trait for hecs.

use std::any::{Any, TypeId};
use std::fmt;
use std::ops::Range;

use hecs::{Component, DynamicBundle, Entity, Query, World};
use tickback_core::backend::{
    Archetype, Backend, Blueprint, Holds, HoldsResource, Reservation, Selects, Source, Spawns,
    StoreResources, Unadopted, UnsavedKey, Values,
};
use tickback_core::inspect::{Role, TypeIndex};
use tickback_core::{IdSource, PersistentId};

use crate::adoption::{Adoption, Filter};
use crate::binding::Binding;
use crate::column::{self, Frozen, Hints};
use crate::despawner::Despawner;
use crate::free_handles::FreeHandles;
use crate::luggage::{Discard, Luggage};
use crate::names::Names;
use crate::plain_row::PlainRows;
use crate::query_memory::Memory;
use crate::rows::{self, Aside, archetype_at};
use crate::survey::Seen;
use crate::warm_up::{self, ParkedRooms};
use crate::{Schema, rebuild};

const ALIVE: &str = "the store passes only live entities";

/// The hecs backend.
pub struct Hecs {
    schema: Schema,
    seen: Seen,
    adoption: Adoption,
    /// By archetype, up to the last one of persistent entities.
    hints: Vec<Hints>,
    /// Parked entities live here, where no query of the game's can see them.
    parked: World,
    parked_rooms: ParkedRooms,
    free_handles: FreeHandles,
    luggage: Luggage,
    names: Names,
    plain_rows: PlainRows,
    despawner: Despawner,
    types: Vec<TypeIndex>,
}

impl Hecs {
    fn component_index(&self, id: TypeId) -> Option<TypeIndex> {
        self.schema.index_of(id).filter(|index| self.schema.get(*index).role() != Role::Resource)
    }

    fn is_unsaved(&self, id: TypeId) -> bool {
        id != TypeId::of::<PersistentId>()
            && id != TypeId::of::<Aside>()
            && self.component_index(id).is_none()
    }

    #[inline]
    fn meet_packed_types(&mut self) {
        for info in self.luggage.packed_types() {
            if self.names.wants(info.id()) && self.is_unsaved(info.id()) {
                self.names.meet(info);
            }
        }
    }

    fn classify(
        &self,
        ids: impl Iterator<Item = TypeId>,
        types: &mut Vec<TypeIndex>,
    ) -> UnsavedKey {
        ids.fold(UnsavedKey::NONE, |unsaved, id| {
            types.extend(self.component_index(id));
            if self.is_unsaved(id) { unsaved.with(id) } else { unsaved }
        })
    }

    /// Describes the archetypes from `first` on.
    fn describe(&mut self, world: &World, first: usize, described: &mut Vec<Option<Archetype>>) {
        self.hints.truncate(first);
        described.truncate(first);
        self.adoption.forget_from(first);
        for (index, archetype) in world.archetypes().enumerate().skip(first) {
            let has_ids = archetype.has::<PersistentId>();
            let is_marked = !has_ids && self.adoption.consider(&self.schema, index, archetype);
            let is_surveyed = is_marked || has_ids && !archetype.has::<Aside>();
            if is_surveyed {
                self.hints.resize(index + 1, Hints::new(archetype, |id| self.schema.index_of(id)));
            }
            described.push(is_surveyed.then(|| {
                let mut types = Vec::from_iter(self.adoption.marker.filter(|_| is_marked));
                let unsaved = self.classify(archetype.component_types(), &mut types);
                Archetype::new(types, unsaved)
            }));
        }
    }

    /// Packs what the entity lacks of the blueprint, and leaves in `types` what it has too much.
    /// Says whether there is either. The game's code runs here, while the entity is still whole.
    fn pack_difference(
        &mut self,
        world: &World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
    ) -> bool {
        self.luggage.clear();
        let mut present = std::mem::take(&mut self.types);
        present.clear();
        let ids = world.entity(entity).expect(ALIVE).component_types();
        present.extend(ids.filter_map(|id| self.component_index(id)));
        let mut lacks_any = false;
        for &ty in blueprint.types().iter().filter(|ty| !present.contains(ty)) {
            (self.schema.binding(ty).pack)(&mut self.luggage, blueprint, ty);
            lacks_any = true;
        }
        present.retain(|ty| !blueprint.types().contains(ty));
        self.types = present;
        lacks_any || !self.types.is_empty()
    }

    /// Spawns the entity again under its handle, with what is packed and without `types`.
    fn respawn(&mut self, world: &mut World, entity: Entity) {
        world.flush();
        self.free_handles.before_move(world);
        let surplus = self.types.iter().map(|ty| self.schema.binding(*ty));
        let leaves = |id| Some(surplus.clone().find(|binding| binding.info.id() == id)?.discard);
        self.luggage.pack_bundle(world.take(entity).expect(ALIVE), leaves);
        self.luggage.spawn(world, Some(entity));
    }

    /// The entity in the last row of the first archetype from `*next` on that has rows and is `selected`.
    fn next_entity(
        world: &World,
        next: &mut usize,
        selected: fn(&hecs::Archetype) -> bool,
    ) -> Option<Entity> {
        let mut archetypes = world.archetypes().enumerate().skip(*next);
        let (index, archetype) =
            archetypes.find(|(_, archetype)| !archetype.is_empty() && selected(archetype))?;
        *next = index;
        Some(rows::entity_at(world, index, archetype.len() as usize - 1))
    }
}

impl Backend for Hecs {
    type World = World;
    type Entity = Entity;
    type Binding = Binding;
    type Parked = Entity;
    type Resources = StoreResources;

    const CAN_REORDER_ARCHETYPES: bool = true;

    fn new(schema: &Schema, _: &IdSource) -> Self {
        Self {
            schema: schema.clone(),
            seen: Seen::default(),
            adoption: Adoption::new(schema),
            hints: Vec::new(),
            parked: World::new(),
            parked_rooms: ParkedRooms::default(),
            free_handles: FreeHandles::default(),
            luggage: Luggage::default(),
            names: Names::new(),
            plain_rows: PlainRows::new(schema),
            despawner: Despawner::new(schema),
            types: Vec::with_capacity(schema.types().len()),
        }
    }

    #[inline]
    fn survey(&mut self, world: &World, archetypes: &mut Vec<Option<Archetype>>) -> bool {
        self.seen.update(world).map(|kept| self.describe(world, kept, archetypes)).is_some()
    }

    #[inline]
    fn len(&self, world: &World, archetype: usize) -> usize {
        let len = archetype_at(world, archetype).len() as usize;
        if self.adoption.is_marked(archetype) { 0 } else { len }
    }

    #[inline]
    fn read_ids(&self, world: &World, archetype: usize, visit: impl FnMut(&[PersistentId])) {
        if self.len(world, archetype) > 0 {
            column::read(world, self.hints[archetype].ids(archetype), visit);
        }
    }

    #[inline]
    fn read_ids_exclusive(
        &self,
        world: &mut World,
        archetype: usize,
        mut visit: impl FnMut(&[PersistentId]),
    ) {
        if !self.adoption.is_marked(archetype) {
            visit(column::exclusive(world, self.hints[archetype].ids(archetype)));
        }
    }

    #[inline]
    fn read(
        &self,
        world: &World,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        (self.schema.binding(ty).read)(
            world,
            self.hints[archetype].column(archetype, ty),
            rows,
            visit,
        );
    }

    #[inline]
    fn read_exclusive(
        &self,
        world: &mut World,
        archetype: usize,
        ty: TypeIndex,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        let place = self.hints[archetype].column(archetype, ty);
        (self.schema.binding(ty).read_exclusive)(world, place, rows, visit);
    }

    #[inline]
    fn lend<'w>(
        &self,
        world: &'w mut World,
        archetype: usize,
    ) -> impl Fn(TypeIndex) -> Option<Values<'w>> {
        let (frozen, hints) = (Frozen::new(world, archetype), &self.hints[archetype]);
        move |ty| Some((self.schema.binding(ty).lend)(frozen, hints.column(archetype, ty).hint))
    }

    #[inline]
    fn write(
        &mut self,
        world: &mut World,
        archetype: usize,
        rows: Range<usize>,
        source: Source<'_>,
    ) {
        let ty = source.type_index();
        (self.schema.binding(ty).write)(
            world,
            self.hints[archetype].column(archetype, ty),
            rows,
            source,
        );
    }

    #[inline]
    fn entity_at(&self, world: &World, archetype: usize, row: usize) -> Entity {
        rows::entity_at(world, archetype, row)
    }

    #[inline]
    fn entities_at(&self, world: &World, archetype: usize) -> impl Iterator<Item = Entity> {
        rows::entities_at(world, archetype)
    }

    fn handle_end(&self, world: &World) -> usize {
        world.len() as usize + world.freelist().len()
    }

    #[inline]
    fn is_alive(&self, world: &World, entity: Entity) -> bool {
        world.contains(entity)
    }

    #[inline]
    fn id_of(&self, world: &World, entity: Entity) -> Option<PersistentId> {
        world.entity(entity).ok()?.get::<&PersistentId>().map(|id| *id)
    }

    fn inspect(&self, world: &World, entity: Entity, types: &mut Vec<TypeIndex>) -> UnsavedKey {
        self.classify(world.entity(entity).expect(ALIVE).component_types(), types)
    }

    fn read_one(
        &self,
        world: &World,
        entity: Entity,
        ty: TypeIndex,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        (self.schema.binding(ty).read_one)(world, entity, visit);
    }

    fn write_one(&mut self, world: &mut World, entity: Entity, source: Source<'_>) {
        (self.schema.binding(source.type_index()).write_one)(world, entity, source);
    }

    fn unsaved_types(&self, world: &World, archetype: usize) -> Vec<(UnsavedKey, Option<String>)> {
        let unsaved =
            archetype_at(world, archetype).component_types().filter(|id| self.is_unsaved(*id));
        unsaved.map(|id| (UnsavedKey::NONE.with(id), self.names.get(id))).collect()
    }

    /// The last row can leave as a bundle and come back without disturbing another.
    fn find_unsaved_names(&mut self, world: &mut World, archetype: usize) {
        let is_wanted = |id| self.names.wants(id) && self.is_unsaved(id);
        if archetype_at(world, archetype).component_types().any(is_wanted) {
            let last = rows::entity_at(world, archetype, self.len(world, archetype) - 1);
            self.luggage.clear();
            self.luggage.pack_bundle(world.take(last).expect(ALIVE), |_| None);
            self.meet_packed_types();
            self.luggage.spawn(world, Some(last));
        }
    }

    fn spawn(&mut self, world: &mut World, blueprint: Blueprint<'_>) -> Entity {
        self.free_handles.before_spawn(world);
        if let Some(entity) = self.plain_rows.spawn(world, &self.schema, &blueprint) {
            return entity;
        }
        self.luggage.clear();
        self.luggage.pack(blueprint.id());
        for &ty in blueprint.types() {
            (self.schema.binding(ty).pack)(&mut self.luggage, &blueprint, ty);
        }
        self.luggage.spawn(world, None)
    }

    #[inline]
    fn despawn(&mut self, world: &mut World, entity: Entity) {
        self.despawner.despawn(world, entity, &self.schema);
    }

    fn despawn_transients(&mut self, world: &mut World) -> usize {
        let (mut next, mut count) = (0, 0);
        while let Some(entity) =
            Self::next_entity(world, &mut next, |archetype| !archetype.has::<PersistentId>())
        {
            self.despawn(world, entity);
            count += 1;
        }
        count
    }

    fn unadopted(&mut self, world: &World, found: &mut Vec<Entity>) {
        let occupied = |index: &&usize| !archetype_at(world, **index).is_empty();
        for &index in self.adoption.selected.iter().filter(occupied) {
            found.extend(rows::entities_at(world, index));
        }
    }

    fn adopt(&mut self, world: &mut World, entity: Entity, id: PersistentId) {
        world.insert_one(entity, id).expect(ALIVE);
    }

    fn set_aside(&mut self, world: &mut World, entity: Entity) {
        world.insert_one(entity, Aside).expect(ALIVE);
    }

    fn mend(&mut self, world: &mut World, entity: Entity, blueprint: Blueprint<'_>) {
        if self.pack_difference(world, entity, &blueprint) {
            self.respawn(world, entity);
        }
    }

    fn put_back(&mut self, world: &mut World, entity: Entity) {
        // An entity that has been unparked is a last row already, and has no marker.
        let _ = world.remove_one::<Aside>(entity);
    }

    fn move_last(&mut self, world: &mut World, entity: Entity, blueprint: Option<Blueprint<'_>>) {
        self.luggage.clear();
        self.types.clear();
        if let Some(blueprint) = blueprint {
            self.pack_difference(world, entity, &blueprint);
        }
        self.respawn(world, entity);
    }

    fn put_all_back(&mut self, world: &mut World) {
        self.luggage.clear();
        let mut next = 0;
        while let Some(entity) = Self::next_entity(world, &mut next, hecs::Archetype::has::<Aside>)
        {
            self.put_back(world, entity);
        }
    }

    fn park(&mut self, world: &mut World, entity: Entity) -> Entity {
        self.parked.spawn(world.take(entity).expect(ALIVE))
    }

    /// A last row can leave again without disturbing another, which is as good as being set aside.
    fn unpark(&mut self, world: &mut World, parked: Entity) -> Entity {
        self.free_handles.before_spawn(world);
        world.spawn(self.parked.take(parked).expect(ALIVE))
    }

    fn release(&mut self, parked: Entity) {
        rows::despawn(&mut self.parked, parked);
    }

    fn create_archetype(&mut self, world: &mut World, types: &[TypeIndex]) {
        rebuild::create_archetype(world, types.iter().map(|ty| self.schema.binding(*ty).mover));
    }

    fn reorder_archetypes(&mut self, world: &mut World, order: &[&[TypeIndex]]) {
        self.free_handles.give_back(world);
        let mover = |ty: &TypeIndex| self.schema.binding(*ty).mover;
        rebuild::rebuild(world, order.iter().map(|types| types.iter().map(mover)));
    }

    fn reserve(&mut self, world: &mut World, reservations: &[Reservation<'_>]) {
        let needs = warm_up::reserve(world, &mut self.parked, &mut self.parked_rooms, reservations);
        // An entity may bring its own components and get a full set of others.
        let components = self.schema.types().iter().filter(|ty| ty.role() != Role::Resource);
        let sizes = components.map(|ty| self.schema.binding(ty.index()).info.layout().size());
        let bytes = needs.row_bytes + size_of::<PersistentId>() + sizes.sum::<usize>();
        self.luggage.reserve(needs.components + 1 + self.schema.types().len(), bytes);
        self.free_handles.reserve(needs.handles);
        self.seen.reserve_spare();
        Memory::reserve(world.archetypes().len());
    }

    fn begin_restore(&mut self, world: &mut World) {
        world.flush();
        self.free_handles.begin();
    }

    fn finish_restore(&mut self, world: &mut World) {
        self.free_handles.give_back(world);
    }

    fn abandon_restore(&mut self, world: &mut World) {
        self.free_handles.give_back(world);
    }
}

impl<T: Component> Holds<T> for Hecs {
    fn bind() -> Binding {
        Binding::of::<T>()
    }
}

impl<T: Component> HoldsResource<T> for Hecs {
    fn bind_resource() -> Binding {
        Binding::of::<T>()
    }
}

impl<Q: Query> Selects<Q> for Hecs {
    fn filter() -> Box<dyn Any + Send + Sync> {
        Box::new(Filter(hecs::Archetype::satisfies::<Q>))
    }

    fn bind_unadopted() -> Option<Binding> {
        Some(Binding::of::<Unadopted>())
    }
}

impl<T: DynamicBundle> Spawns<T> for Hecs {
    fn spawn_bundle(&mut self, world: &mut World, id: PersistentId, bundle: T) -> Entity {
        let are_distinct = bundle.with_ids(|sorted| sorted.windows(2).all(|two| two[0] != two[1]));
        assert!(are_distinct, "a bundle may hold each component type only once");
        self.luggage.clear();
        // An id that was cloned with the bundle gives way to the new one.
        self.luggage.pack_bundle(bundle, |_| Some(Discard::of::<PersistentId>()));
        self.meet_packed_types();
        self.luggage.pack(id);
        self.luggage.spawn(world, None)
    }
}

impl fmt::Debug for Hecs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hecs").finish_non_exhaustive()
    }
}
