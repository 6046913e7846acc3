//! The backend trait for Bevy.

use std::any::Any;
use std::fmt;
use std::ops::{Range, RangeInclusive};

use bevy_ecs::prelude::*;
use bevy_ecs::query::ArchetypeFilter;
use bytemuck::TransparentWrapper;
use tickback_core::backend::{
    Archetype, Backend, Blueprint, Clones, Holds, Reservation, Selects, Source, Spawns, UnsavedKey,
    Values,
};
use tickback_core::inspect::TypeIndex;
use tickback_core::{DecodeError, IdSource, PersistentId, RestoredOrder, Snapshot, Tick};

use crate::adoption::{Adoption, Filter};
use crate::archetypes::{Archetypes, archetype_at};
use crate::binding::{Binding, Ops};
use crate::despawning::Despawner;
use crate::entities::{despawn, edit};
use crate::hierarchy::Hierarchy;
use crate::ids::{self, IdIndex, Serial};
use crate::links::LinkCheck;
use crate::markers::{Aside, Parked};
use crate::mending::Mender;
use crate::parking::Hidden;
use crate::phase::Restoring;
use crate::released::Released;
use crate::resources::WorldResources;
use crate::transients::{self, Selector, Transient, TransientFilter};
use crate::{ParentLink, Persistent, Schema, changes, clones, column, keepsakes, progress};

/// The Bevy backend.
pub struct Bevy {
    schema: Schema,
    archetypes: Archetypes,
    hierarchy: Hierarchy,
    mender: Mender,
    despawner: Despawner,
    links: LinkCheck,
    ids: IdSource,
    serial: Serial,
    transients: Selector,
    adoption: Adoption,
    trusts_change_ticks: bool,
    is_restoring: bool,
    has_queued_commands: bool,
    released: Released,
    /// What the store last said of its window, until the world has heard of it.
    window: Option<Option<RangeInclusive<Tick>>>,
    /// Working memory, kept for its capacity.
    selected: Vec<Entity>,
}

impl Bevy {
    /// Sets which transients [`TransientPolicy::Despawn`](tickback_core::TransientPolicy) covers.
    /// By default it is `With<Transient>`.
    ///
    /// Whatever the filter, resources, observers and registered systems stay.
    pub fn set_transient_filter<F: TransientFilter>(&mut self) {
        self.transients = transients::selector::<F>();
    }

    /// Takes Bevy's change ticks as the word on what has changed in every large table and resource,
    /// in place of comparing values. What is declared to
    /// [change seldom](tickback_core::SchemaBuilder::seldom_changed) always goes by them.
    ///
    /// They miss `bypass_change_detection` and interior mutability. Such a change may be neither
    /// saved nor undone; a sync test names it. Choose before the first capture or warm-up.
    pub fn trust_change_ticks(&mut self) {
        self.trusts_change_ticks = true;
    }

    /// Called first by everything that can change the world.
    pub(crate) fn prepare(&mut self, world: &mut World) {
        self.install(world);
        self.adoption.register(&self.schema, world);
        while let Some(entity) = self.released.pop() {
            self.despawner.despawn_sparing(world, entity, &mut self.hierarchy);
        }
        if let Some(window) = self.window.take() {
            keepsakes::expire(world, window);
        }
        keepsakes::drop_expired(world);
    }

    fn set_restoring(&mut self, world: &mut World, is_restoring: bool) {
        self.is_restoring = is_restoring;
        if let Some(mut restoring) = world.get_resource_mut::<Restoring>() {
            restoring.0 = is_restoring;
        }
    }

    fn install(&mut self, world: &mut World) -> Serial {
        let serial = ids::install(world, &self.ids, self.serial);
        if self.released.enter(serial) {
            // A panic may have left handles of the last world.
            self.hierarchy.forget_moves();
            self.despawner.forget_doomed();
        }
        serial
    }

    /// Gives `entity` exactly the blueprint's types, and `id`.
    fn fit_to(
        &mut self,
        world: &mut World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
        id: Option<Persistent>,
    ) {
        let Self { schema, archetypes, hierarchy, mender, .. } = self;
        let ops = |ty| schema.binding(ty).0.as_ref();
        if let Some(link) = mender.insert_missing(world, entity, blueprint, id, archetypes, ops) {
            hierarchy.want(world, entity, link);
        }
        mender.remove_surplus(world, entity, blueprint, archetypes);
    }

    #[inline]
    fn ops(&self, ty: TypeIndex) -> Option<&Ops> {
        self.schema.binding(ty).0.as_ref()
    }
}

impl Backend for Bevy {
    type World = World;
    type Entity = Entity;
    type Binding = Binding;
    type Parked = Hidden;
    type Resources = WorldResources;

    const RUNS_HOOKS: bool = true;

    fn new(schema: &Schema, ids: &IdSource) -> Self {
        let archetypes = Archetypes::new(schema);
        let saves_links = archetypes.link.is_some();
        Self {
            schema: schema.clone(),
            archetypes,
            hierarchy: Hierarchy::default(),
            mender: Mender::new(schema.types().len()),
            despawner: Despawner::new(saves_links),
            links: LinkCheck::default(),
            ids: ids.clone(),
            serial: Serial::default(),
            transients: transients::selector::<With<Transient>>(),
            adoption: Adoption::default(),
            trusts_change_ticks: false,
            is_restoring: false,
            has_queued_commands: false,
            released: Released::default(),
            window: None,
            selected: Vec::new(),
        }
    }

    fn survey(&mut self, world: &World, archetypes: &mut Vec<Option<Archetype>>) -> bool {
        self.archetypes.survey(world, archetypes)
    }

    #[inline]
    fn len(&self, world: &World, archetype: usize) -> usize {
        archetype_at(world, archetype).len() as usize
    }

    #[inline]
    fn read_ids(&self, world: &World, archetype: usize, mut visit: impl FnMut(&[PersistentId])) {
        let (place, rows) =
            (self.archetypes.place(world, archetype, None), 0..self.len(world, archetype));
        column::read(world, &place, rows, |ids| visit(Persistent::peel_slice(ids)));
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
        match self.ops(ty) {
            Some(ops) => {
                (ops.read)(world, &self.archetypes.place(world, archetype, Some(ty)), rows, visit)
            }
            None => rows.for_each(|row| {
                self.hierarchy.read(world, self.entity_at(world, archetype, row), visit)
            }),
        }
    }

    #[inline]
    fn write(
        &mut self,
        world: &mut World,
        archetype: usize,
        rows: Range<usize>,
        source: Source<'_>,
    ) {
        if let Some(ops) = self.ops(source.type_index()) {
            let place = self.archetypes.place(world, archetype, Some(source.type_index()));
            self.has_queued_commands |= (ops.write)(world, &place, rows, source);
            return;
        }
        for (offset, row) in rows.enumerate() {
            self.hierarchy.write(world, self.entity_at(world, archetype, row), source, offset);
        }
    }

    #[inline]
    fn entity_at(&self, world: &World, archetype: usize, row: usize) -> Entity {
        archetype_at(world, archetype).entities()[row].id()
    }

    #[inline]
    fn entities_at(&self, world: &World, archetype: usize) -> impl Iterator<Item = Entity> {
        archetype_at(world, archetype).entities().iter().map(|entity| entity.id())
    }

    fn handle_end(&self, world: &World) -> usize {
        world.entities().len() as usize
    }

    #[inline]
    fn is_alive(&self, world: &World, entity: Entity) -> bool {
        world.get_entity(entity).is_ok()
    }

    #[inline]
    fn id_of(&self, world: &World, entity: Entity) -> Option<PersistentId> {
        world.get::<Persistent>(entity).map(|persistent| persistent.id())
    }

    fn holds_id(&self, world: &World, id: PersistentId) -> Option<bool> {
        world.get_resource::<IdIndex>().map(|index| index.get(id).is_some())
    }

    fn inspect(&self, world: &World, entity: Entity, types: &mut Vec<TypeIndex>) -> UnsavedKey {
        let found = world.get_entity(entity);
        found.map_or(UnsavedKey::NONE, |found| {
            self.archetypes.classify(world, found.archetype(), types)
        })
    }

    fn read_one(
        &self,
        world: &World,
        entity: Entity,
        ty: TypeIndex,
        visit: &mut dyn FnMut(Values<'_>),
    ) {
        match self.ops(ty) {
            Some(ops) => (ops.read_one)(world, entity, visit),
            None => self.hierarchy.read(world, entity, visit),
        }
    }

    fn write_one(&mut self, world: &mut World, entity: Entity, source: Source<'_>) {
        match self.ops(source.type_index()) {
            Some(ops) => self.has_queued_commands |= (ops.write_one)(world, entity, source, 0),
            None => self.hierarchy.write(world, entity, source, 0),
        }
    }

    fn unsaved_types(&self, world: &World, archetype: usize) -> Vec<(UnsavedKey, Option<String>)> {
        self.archetypes.unsaved(world, archetype)
    }

    fn spawn(&mut self, world: &mut World, blueprint: Blueprint<'_>) -> Entity {
        keepsakes::revive(world, blueprint.id(), |world| {
            let entity = world.spawn_empty().id();
            self.fit_to(world, entity, &blueprint, Some(Persistent::new(blueprint.id())));
            entity
        })
    }

    fn despawn(&mut self, world: &mut World, entity: Entity) {
        if self.is_restoring {
            self.despawner.despawn_in_restore(world, entity)
        } else {
            despawn(world, entity)
        }
    }

    fn despawn_transients(&mut self, world: &mut World) -> usize {
        self.selected.clear();
        (self.transients)(world, &mut self.selected);
        let count = self.selected.len();
        while let Some(entity) = self.selected.pop() {
            self.despawner.despawn_sparing(world, entity, &mut self.hierarchy);
        }
        count
    }

    fn begin_adoption(&mut self, world: &mut World) {
        world.flush();
        self.prepare(world);
    }

    fn unadopted(&mut self, world: &World, found: &mut Vec<Entity>) {
        self.adoption.find(&self.schema, world, found);
    }

    fn adopt(&mut self, world: &mut World, entity: Entity, id: PersistentId) {
        edit(world, entity, |entity| _ = entity.insert_if_new(Persistent::new(id)));
    }

    fn set_aside(&mut self, world: &mut World, entity: Entity) {
        edit(world, entity, |entity| _ = entity.insert(Aside));
    }

    fn mend(&mut self, world: &mut World, entity: Entity, blueprint: Blueprint<'_>) {
        self.fit_to(world, entity, &blueprint, None);
    }

    fn put_back(&mut self, world: &mut World, entity: Entity) {
        edit(world, entity, |entity| _ = entity.remove::<Aside>());
    }

    /// An entity that changes its archetype is the last there, and is spared the way through a twin.
    fn move_last(&mut self, world: &mut World, entity: Entity, blueprint: Option<Blueprint<'_>>) {
        if let Some(blueprint) = blueprint {
            let archetype =
                |world: &World| world.get_entity(entity).map(|it| it.archetype().id()).ok();
            let before = archetype(world);
            self.fit_to(world, entity, &blueprint, None);
            if archetype(world) != before {
                return;
            }
        }
        self.set_aside(world, entity);
        self.put_back(world, entity);
    }

    /// Undoes what a panic in the middle of a restore left behind.
    fn put_all_back(&mut self, world: &mut World) {
        self.install(world);
        self.hierarchy.forget_moves();
        self.despawner.despawn_doomed(world, &mut self.hierarchy);
        let mut aside = transients::query_all::<(With<Aside>, Without<Parked>)>(world);
        for entity in aside.iter(world).collect::<Vec<_>>() {
            edit(world, entity, |entity| _ = entity.remove::<Aside>());
        }
    }

    fn park(&mut self, world: &mut World, entity: Entity) -> Hidden {
        let home = self.install(world);
        let hidden = Hidden::of(world, home, entity);
        self.prepare(world);
        hidden.hide(world, &mut self.despawner.descendants);
        hidden
    }

    fn can_unpark(&self, world: &World, hidden: &Hidden) -> bool {
        hidden.is_in(world)
    }

    fn unpark(&mut self, world: &mut World, hidden: Hidden) -> Entity {
        hidden.reveal(world, &mut self.despawner.descendants)
    }

    fn release(&mut self, hidden: Hidden) {
        self.released.push(hidden.home, hidden.entity);
    }

    /// A request to drop everything stands until it is carried out.
    fn note_window(&mut self, ticks: Option<RangeInclusive<Tick>>) {
        if self.window != Some(None) {
            self.window = Some(ticks);
        }
    }

    fn capture_clones(&self, world: &World) -> Option<Clones> {
        Some(clones::capture(&self.schema, world))
    }

    fn restore_clones(&mut self, world: &mut World, clones: &Clones) -> bool {
        clones::restore(&self.schema, world, clones)
    }

    /// Bevy sizes tables only for bundles known at compile time, so those grow as they are used.
    fn reserve(&mut self, world: &mut World, reservations: &[Reservation<'_>]) {
        self.prepare(world);
        // Setting a table's last row aside and back creates its twin, and moves no other row.
        for room in reservations {
            let last = archetype_at(world, room.index).entities().last().map(|last| last.id());
            if let Some(last) =
                last.filter(|_| self.archetypes.place(world, room.index, None).owns_table)
            {
                self.set_aside(world, last);
                self.put_back(world, last);
            }
        }
        let rows = reservations.iter().map(|room| room.rows).sum();
        world.resource_mut::<IdIndex>().reserve(rows);
        self.released.reserve(reservations.iter().map(|room| room.parked).max().unwrap_or(0));
        if self.archetypes.link.is_some() {
            self.hierarchy.reserve(world.entities().len() as usize + rows);
            self.links.reserve(rows);
        }
    }

    fn check_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), DecodeError> {
        self.archetypes.link.map_or(Ok(()), |link| self.links.check(snapshot, link))
    }

    fn begin_restore(&mut self, world: &mut World) {
        world.flush();
        self.prepare(world);
        self.set_restoring(world, true);
        progress::note_restore(world);
    }

    fn apply_deferred(&mut self, world: &mut World) -> bool {
        let changed_hierarchy =
            self.hierarchy.apply(world) | self.despawner.despawn_doomed(world, &mut self.hierarchy);
        world.flush();
        std::mem::take(&mut self.has_queued_commands) || changed_hierarchy
    }

    /// A link names a parent and a sibling, and a gathered resource other entities.
    fn depends_on_others(&self, ty: TypeIndex) -> bool {
        self.ops(ty).is_none()
    }

    fn vouches_for_changes(&self) -> bool {
        self.trusts_change_ticks
    }

    fn moment(&self, world: &World) -> u64 {
        changes::moment(world)
    }

    fn changes_since(
        &self,
        world: &World,
        archetype: Option<usize>,
        ty: TypeIndex,
        moment: u64,
        mut visit: impl FnMut(usize),
    ) {
        if let Some(archetype) = archetype {
            let place = self.archetypes.place(world, archetype, Some(ty));
            changes::rows_since(world, &place, moment, visit);
        } else if changes::resource_since(world, self.schema.get(ty).rust_type(), moment) {
            visit(0);
        }
    }

    /// Archetypes that differ only in sparse sets share a table, whose order no snapshot holds.
    fn best_order(&self) -> RestoredOrder {
        if self.archetypes.has_sparse {
            RestoredOrder::Unpromised
        } else {
            RestoredOrder::WithinArchetypes
        }
    }

    fn finish_restore(&mut self, world: &mut World) {
        self.apply_deferred(world);
        self.set_restoring(world, false);
    }
}

impl<T: Component> Holds<T> for Bevy {
    fn bind() -> Binding {
        Binding(Some(Ops::of::<T>()), None)
    }
}

impl Holds<ParentLink> for Bevy {
    fn bind() -> Binding {
        Binding(None, None)
    }
}

impl<F: TransientFilter + ArchetypeFilter> Selects<F> for Bevy {
    fn filter() -> Box<dyn Any + Send + Sync> {
        Box::new(Filter::of::<F>())
    }
}

impl<T: Bundle> Spawns<T> for Bevy {
    fn spawn_bundle(&mut self, world: &mut World, id: PersistentId, bundle: T) -> Entity {
        self.prepare(world);
        world.spawn((Persistent::new(id), bundle)).id()
    }
}

impl fmt::Debug for Bevy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bevy").finish_non_exhaustive()
    }
}
