//! The backend trait for hecs.

use std::any::TypeId;
use std::fmt;
use std::ops::Range;

use hecs::{Component, DynamicBundle, Entity, EntityBuilder, World};
use tickback_core::backend::{
    Archetype, Backend, Blueprint, Holds, HoldsResource, Reservation, SPARE_ARCHETYPES, Source,
    Spawns, StoreResources, UnsavedKey, Values,
};
use tickback_core::inspect::{Role, TypeIndex};
use tickback_core::{IdSource, PersistentId};

use crate::binding::{Binding, Stash};
use crate::column::{self, Hints};
use crate::plain_row::PlainRows;
use crate::rows::{self, Aside, archetype_at};
use crate::{Schema, hollow, rebuild, route, warm_up};

const ALIVE: &str = "the store passes only live entities";

/// The hecs backend.
pub struct Hecs {
    schema: Schema,
    /// For each archetype at the last survey, where its component types lie in `surveyed_types`.
    surveyed: Vec<Range<usize>>,
    surveyed_types: Vec<TypeId>,
    hints: Vec<Hints>,
    /// Parked entities live here, where no query of the game's can see them.
    parked: World,
    builder: EntityBuilder,
    plain_rows: PlainRows,
    stashes: Vec<Stash>,
    types: Vec<TypeIndex>,
}

/// A panic in `fill` takes the builder with it, so the next entity inherits nothing.
///
/// `fill` must not replace a value that has a destructor: if that panics, hecs runs it again.
#[inline]
fn spawn_built(
    world: &mut World,
    spare: &mut EntityBuilder,
    fill: impl FnOnce(&mut EntityBuilder),
) -> Entity {
    let mut builder = std::mem::take(spare);
    fill(&mut builder);
    let entity = world.spawn(builder.build());
    *spare = builder;
    entity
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
            surveyed: Vec::new(),
            surveyed_types: Vec::new(),
            hints: Vec::new(),
            parked: World::new(),
            builder: EntityBuilder::new(),
            plain_rows: PlainRows::new(schema),
            stashes: schema
                .types()
                .iter()
                .map(|ty| (schema.binding(ty.index()).new_stash)())
                .collect(),
            types: Vec::with_capacity(schema.types().len()),
        }
    }

    fn survey(&mut self, world: &World, archetypes: &mut Vec<Option<Archetype>>) -> bool {
        // hecs does not say which world this is, so the archetypes themselves are compared. While
        // their number stays, the many empty ones that hold no persistent entities can be skipped.
        let has_same_count = world.archetypes().len() == self.surveyed.len();
        let known = (world.archetypes().zip(&self.surveyed).zip(&*archetypes))
            .take_while(|((archetype, types), described)| {
                (has_same_count && described.is_none() && archetype.is_empty())
                    || archetype
                        .component_types()
                        .eq(self.surveyed_types[(*types).clone()].iter().copied())
            })
            .count();
        if has_same_count && known == self.surveyed.len() {
            return false;
        }
        let known = if has_same_count { 0 } else { known };
        self.surveyed.truncate(known);
        self.surveyed_types.truncate(self.surveyed.last().map_or(0, |types| types.end));
        self.hints.truncate(known);
        archetypes.truncate(known);
        for archetype in world.archetypes().skip(known) {
            let start = self.surveyed_types.len();
            self.surveyed_types.extend(archetype.component_types());
            self.surveyed.push(start..self.surveyed_types.len());
            self.hints.push(Hints::new(archetype, |id| self.schema.index_of(id)));
            archetypes.push((archetype.has::<PersistentId>() && !archetype.has::<Aside>()).then(
                || {
                    let mut types = Vec::new();
                    let unsaved = self.classify(archetype.component_types(), &mut types);
                    Archetype::new(types, unsaved)
                },
            ));
        }
        true
    }

    #[inline]
    fn len(&self, world: &World, archetype: usize) -> usize {
        archetype_at(world, archetype).len() as usize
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
        visit(column::exclusive(world, self.hints[archetype].ids(archetype)));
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
        unsaved.map(|id| (UnsavedKey::NONE.with(id), None)).collect()
    }

    fn spawn(&mut self, world: &mut World, blueprint: Blueprint<'_>) -> Entity {
        if let Some(entity) = self.plain_rows.spawn(world, &self.schema, &blueprint) {
            return entity;
        }
        spawn_built(world, &mut self.builder, |builder| {
            builder.add(blueprint.id());
            for &ty in blueprint.types() {
                (self.schema.binding(ty).build)(builder, &blueprint, ty);
            }
        })
    }

    fn despawn(&mut self, world: &mut World, entity: Entity) {
        hollow::despawn(world, entity);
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

    fn set_aside(&mut self, world: &mut World, entity: Entity) {
        hollow::insert(world, entity, Aside);
    }

    fn mend(&mut self, world: &mut World, entity: Entity, blueprint: Blueprint<'_>) {
        let mut present = std::mem::take(&mut self.types);
        present.clear();
        self.inspect(world, entity, &mut present);
        present.sort_unstable();
        let (removals, insertions) = route::route(&present, blueprint.types());
        for ty in removals.iter().rev() {
            let (binding, stash) = (self.schema.binding(*ty), &mut self.stashes[ty.get()]);
            (binding.remove)(world, entity, stash);
            if !insertions.contains(ty) {
                (binding.clear_stash)(stash);
            }
        }
        for &ty in insertions {
            (self.schema.binding(ty).insert)(
                world,
                entity,
                &mut self.stashes[ty.get()],
                &blueprint,
                ty,
            );
        }
        self.types = present;
    }

    fn put_back(&mut self, world: &mut World, entity: Entity) {
        hollow::remove::<Aside>(world, entity);
    }

    fn put_all_back(&mut self, world: &mut World) {
        for (ty, stash) in self.schema.types().iter().zip(&mut self.stashes) {
            (self.schema.binding(ty.index()).clear_stash)(stash);
        }
        let mut next = 0;
        while let Some(entity) = Self::next_entity(world, &mut next, hecs::Archetype::has::<Aside>)
        {
            self.put_back(world, entity);
        }
    }

    /// It keeps the marker, so that it comes back set aside.
    fn park(&mut self, world: &mut World, entity: Entity) -> Entity {
        self.set_aside(world, entity);
        self.parked.spawn(world.take(entity).expect(ALIVE))
    }

    fn unpark(&mut self, world: &mut World, parked: Entity) -> Entity {
        world.spawn(self.parked.take(parked).expect(ALIVE))
    }

    fn release(&mut self, parked: Entity) {
        hollow::despawn(&mut self.parked, parked);
    }

    fn create_archetype(&mut self, world: &mut World, types: &[TypeIndex]) {
        rebuild::create_archetype(world, &self.schema, types);
    }

    fn reorder_archetypes(&mut self, world: &mut World, order: &[&[TypeIndex]]) {
        rebuild::rebuild(world, &self.schema, order);
    }

    fn reserve(&mut self, world: &mut World, reservations: &[Reservation<'_>]) {
        warm_up::reserve(world, &mut self.parked, &self.schema, reservations);
        warm_up::reserve_builder(&mut self.builder, &self.schema);
        let types: usize =
            world.archetypes().map(|archetype| archetype.component_types().len()).sum();
        self.surveyed.reserve(world.archetypes().len() + SPARE_ARCHETYPES);
        self.hints.reserve(world.archetypes().len() + SPARE_ARCHETYPES);
        self.surveyed_types.reserve(types + 16 * SPARE_ARCHETYPES);
    }

    fn begin_restore(&mut self, world: &mut World) {
        world.flush();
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

impl<T: DynamicBundle> Spawns<T> for Hecs {
    fn spawn_bundle(&mut self, world: &mut World, id: PersistentId, bundle: T) -> Entity {
        let are_distinct = bundle.with_ids(|sorted| sorted.windows(2).all(|two| two[0] != two[1]));
        assert!(are_distinct, "a bundle may hold each component type only once");
        // The id goes in last, so that it replaces one that was cloned with the bundle.
        spawn_built(world, &mut self.builder, |builder| _ = builder.add_bundle(bundle).add(id))
    }
}

impl fmt::Debug for Hecs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hecs").finish_non_exhaustive()
    }
}
