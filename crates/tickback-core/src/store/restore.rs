//! From a snapshot into a live world: check, mend the structure, then write the values.

use std::ops::Range;

use super::reconcile::Reconciler;
use super::tracker::{Place, Tracker};
use super::{RestoreError, RestoreReport, RestoredOrder, Store, unlocked};
use crate::backend::{Backend, Blueprint, ResourceHost, Source};
use crate::bulk::Copier;
use crate::compare::same_ids;
use crate::inspect::{SavedType, Table, TypeIndex};
use crate::{SchemaInfo, Snapshot};

/// What a restore does with entities that have no [`PersistentId`](crate::PersistentId).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransientPolicy {
    /// Leaves them alone.
    #[default]
    Keep,
    /// Despawns them.
    Despawn,
}

/// How a restore gets from the world to the snapshot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreMode {
    /// Changes only what differs. Survivors keep their handles and their local and unsaved components.
    #[default]
    Reconcile,
    /// Despawns every persistent entity and spawns the snapshot's. It is slow and simple, and so a
    /// check on `Reconcile`. The report lists every entity as removed and as revived.
    Spawn,
}

/// The options of a restore. A [`TransientPolicy`] converts into it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct RestoreOptions {
    transients: TransientPolicy,
    mode: RestoreMode,
}

impl RestoreOptions {
    /// Sets what happens to transients.
    pub fn with_transients(self, transients: TransientPolicy) -> Self {
        Self { transients, ..self }
    }

    /// Sets the mode.
    pub fn with_mode(self, mode: RestoreMode) -> Self {
        Self { mode, ..self }
    }
}

impl From<TransientPolicy> for RestoreOptions {
    fn from(transients: TransientPolicy) -> Self {
        Self::default().with_transients(transients)
    }
}

impl From<RestoreMode> for RestoreOptions {
    fn from(mode: RestoreMode) -> Self {
        Self::default().with_mode(mode)
    }
}

impl<B: Backend> Store<B> {
    /// Makes the world what it was in `snapshot`: entities, components, resources, the next ids and
    /// the order of queries.
    ///
    /// # Errors
    /// If the snapshot is of another world or schema, or scoped, or two entities in the world have
    /// one id. Everything is checked first, so the world is then untouched.
    pub fn restore(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        options: impl Into<RestoreOptions>,
    ) -> Result<&RestoreReport<B::Entity>, RestoreError> {
        self.restore_with(world, snapshot, options.into())?;
        Ok(&self.report)
    }

    /// What the last successful restore did.
    pub fn last_restore(&self) -> &RestoreReport<B::Entity> {
        &self.report
    }

    fn restore_with(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        options: RestoreOptions,
    ) -> Result<(), RestoreError> {
        self.check_snapshot(snapshot)?;
        if snapshot.is_scoped() {
            return Err(RestoreError::ScopedSnapshot);
        }
        let tracker = unlocked(&mut self.tracker);
        if self.is_half_restored {
            tracker.backend.put_all_back(world);
        }
        tracker.catch_up_before_counters_change(world);
        tracker.survey(world);
        self.homes.assign(tracker, snapshot);
        let reconciles = options.mode == RestoreMode::Reconcile;
        let is_in_place = reconciles && self.homes.hold_same_rows(tracker, world, snapshot);
        if !reconciles || !(is_in_place || self.plan.build(tracker, world, &self.homes, snapshot)) {
            tracker.sync(world);
            if let Some(id) = tracker.duplicate.filter(|_| reconciles) {
                return Err(RestoreError::DuplicateId(id));
            }
        }

        self.begin_changes(world);
        self.ids.lock().replace(snapshot.counters());
        if options.transients == TransientPolicy::Despawn {
            self.report.despawned_transients =
                unlocked(&mut self.tracker).backend.despawn_transients(world);
        }
        if self.create_missing_archetypes(world, snapshot) && reconciles && !is_in_place {
            self.plan.build(unlocked(&mut self.tracker), world, &self.homes, snapshot);
        }
        let rows_are_ordered = if B::RUNS_HOOKS {
            self.converge(world, snapshot, options.mode)
        } else if is_in_place {
            self.write_in_place(world, snapshot)
        } else {
            match options.mode {
                RestoreMode::Reconcile => self.reconcile(world, snapshot),
                RestoreMode::Spawn => self.respawn(world, snapshot),
            }
        };
        // The next capture compares the id columns anyway, so the id map catches up then.
        unlocked(&mut self.tracker).expect_unseen();
        self.restore_resources(world, snapshot, |_| true);
        self.report.order = match rows_are_ordered {
            true if !B::CAN_REORDER_ARCHETYPES => unlocked(&mut self.tracker).backend.best_order(),
            true if self.order_archetypes(world, snapshot) => {
                unlocked(&mut self.tracker).backend.best_order()
            }
            true => RestoredOrder::WithinArchetypes,
            false => RestoredOrder::Unpromised,
        };
        self.finish_changes(world);
        Ok(())
    }

    pub(super) fn check_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), RestoreError> {
        let (expected, found) = (self.schema.fingerprint(), snapshot.schema().fingerprint());
        if expected != found {
            let difference = self.schema.explain_difference(snapshot.schema());
            return Err(RestoreError::WrongSchema { expected, found, difference });
        }
        if snapshot.world_id() != self.world_id {
            return Err(RestoreError::WrongWorld {
                expected: self.world_id,
                found: snapshot.world_id(),
            });
        }
        // Serde may fail on bytes that it wrote itself. The other rules were checked, or kept by the
        // capture, unless the snapshot was read without the game's types.
        let needs_check = |ty: &SavedType| {
            let was_typed = self.schema.is_same_build(snapshot.schema())
                || snapshot.schema().get(ty.index()).rust_type() == ty.rust_type();
            ty.rust
                .as_ref()
                .is_some_and(|rust| rust.has_opaque || (rust.has_typed_rule && !was_typed))
        };
        if self.schema.types().iter().any(needs_check) {
            snapshot.check_with_types(&self.schema, needs_check)?;
        }
        Ok(unlocked(&mut self.tracker).backend.check_snapshot(snapshot)?)
    }

    pub(super) fn begin_changes(&mut self, world: &mut B::World) {
        self.is_half_restored = true;
        self.report.clear();
        unlocked(&mut self.tracker).backend.begin_restore(world);
    }

    pub(super) fn finish_changes(&mut self, world: &mut B::World) {
        unlocked(&mut self.tracker).backend.finish_restore(world);
        self.is_half_restored = false;
    }

    /// Creates them in the snapshot's order, which in a fresh world is all that order takes.
    /// Says whether there were any.
    fn create_missing_archetypes(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let mut created = false;
        for (index, table) in snapshot.tables().enumerate() {
            if self.homes.archetype_of[index].is_none() && !table.holds_unsaved() {
                tracker.backend.create_archetype(world, self.homes.types_of(table));
                created = true;
            }
        }
        if created {
            tracker.survey(world);
            self.homes.assign(tracker, snapshot);
        }
        created
    }

    pub(super) fn write_in_place(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let (tracker, values) = (unlocked(&mut self.tracker), Writing::new(&self.schema, snapshot));
        for (table, home) in snapshot.tables().zip(&self.homes.archetype_of) {
            if let Some(home) = *home {
                write_rows(tracker, world, values, table, 0..table.len(), Place::new(home, 0));
            }
        }

        true
    }

    pub(super) fn reconcile(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Self { plan, homes, report, schema, .. } = self;
        Reconciler { plan, tracker, homes, report, schema, snapshot, world }.run();
        report.revived.iter().for_each(|(id, entity)| tracker.note_new_handle(*id, *entity));
        tracker.survey(world);
        if homes.hold_same_rows(tracker, world, snapshot) {
            return self.write_in_place(world, snapshot);
        }
        tracker.sync(world);
        let values = Writing::new(schema, snapshot);

        // Values go where each entity stands now, so they are right even where order is not.
        let mut rows_are_ordered = true;
        for (table, home) in
            snapshot.tables().zip(&homes.archetype_of).filter(|(table, _)| !table.is_empty())
        {
            match *home {
                Some(home) if same_ids(&tracker.mirror[home], table.ids()) => {
                    write_rows(tracker, world, values, table, 0..table.len(), Place::new(home, 0));
                }
                home => {
                    write_scattered(tracker, world, values, table, home);
                    rows_are_ordered = false;
                }
            }
        }
        rows_are_ordered
    }

    pub(super) fn respawn(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let Tracker { backend, persistent, mirror, .. } = unlocked(&mut self.tracker);
        for &archetype in &*persistent {
            for (row, id) in mirror[archetype].iter().enumerate() {
                self.report.removed.push((*id, backend.entity_at(world, archetype, row)));
            }
        }
        self.report.removed.iter().for_each(|(_, entity)| backend.despawn(world, *entity));
        let tracker = unlocked(&mut self.tracker);
        // Otherwise an id that returns to its old row would keep its old handle in the map.
        tracker.sync(world);
        for table in snapshot.tables() {
            let types = self.homes.types_of(table);
            for row in table.rows() {
                let entity = tracker.backend.spawn(world, Blueprint::new(&self.schema, row, types));
                self.report.revived.push((row.id(), entity));
            }
        }
        tracker.sync(world);
        let mut tables = snapshot.tables().zip(&self.homes.archetype_of);
        tables.all(|(table, home)| {
            same_ids(home.map_or(&[], |home| &tracker.mirror[home]), table.ids())
        })
    }

    pub(super) fn restore_resources(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        selected: impl Fn(TypeIndex) -> bool,
    ) {
        let mut saved = snapshot.resources().peekable();
        for ty in self.schema.resources().map(SavedType::index) {
            let column = saved.next_if(|column| column.saved_type().index() == ty);
            if !selected(ty) {
                continue;
            }
            let source = column.and_then(|column| Source::new(&self.schema, column, 0));
            let mut differs = source.is_some();
            self.resources.read(world, ty, &mut |current| {
                differs = source.is_none_or(|source| source.first_difference(0, current).is_some());
            });
            if differs {
                self.report.changed_resources.push(ty);
                match source {
                    Some(source) => self.resources.write(world, source),
                    None => self.resources.remove(world, ty),
                }
            }
        }
    }

    /// Says whether the archetypes are now in the snapshot's order, with none that it lacks.
    ///
    /// Even an empty one from an undone branch matters: it would be visited before archetypes that
    /// the resimulation creates first.
    fn order_archetypes(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let is_warm = self.capacity.is_some();
        let tracker = unlocked(&mut self.tracker);
        if is_warm {
            tracker.create_declared(world);
        }
        let holds_unsaved = snapshot.tables().any(|table| table.holds_unsaved())
            || tracker.archetypes().any(|(index, archetype)| {
                !archetype.is_pure() && tracker.backend.len(world, index) > 0
            });
        if holds_unsaved || self.homes.archetype_of.contains(&None) {
            return false;
        }

        // A warm world keeps the declared archetypes that the snapshot lacks, after all others.
        let declared = if is_warm { self.schema.declared_archetypes() } else { &[] };
        let is_extra = |index: &usize| self.homes.table_of.get(*index).is_none_or(Option::is_none);
        let expected = (self.homes.archetype_of.iter().flatten().copied()).chain(
            declared.iter().filter_map(|types| tracker.pure.get(types).copied()).filter(is_extra),
        );
        let actual = tracker
            .archetypes()
            .filter(|(_, archetype)| archetype.is_pure())
            .map(|(index, _)| index);
        if expected.clone().eq(actual.clone()) {
            return true;
        }

        let types = |index| tracker.archetype(index).types.clone();
        let order: Vec<_> = expected.map(types).collect();
        let names = |types: Box<[TypeIndex]>| {
            types.iter().map(|ty| self.schema.get(*ty).name().to_owned()).collect()
        };
        let undeclared =
            actual.filter(is_extra).map(types).filter(|types| !declared.contains(types));
        self.report.undeclared_archetypes.extend(undeclared.map(names));
        self.report.ran_cold_path = true;
        tracker
            .backend
            .reorder_archetypes(world, &order.iter().map(|types| &**types).collect::<Vec<_>>());
        tracker.sync(world);
        self.reserve_capacity(world);
        true
    }
}

#[derive(Clone, Copy)]
struct Writing<'a> {
    schema: &'a SchemaInfo,
    copier: Copier,
}

impl<'a> Writing<'a> {
    fn new(schema: &'a SchemaInfo, snapshot: &Snapshot) -> Self {
        Self { schema, copier: Copier::for_snapshot(snapshot.byte_len()) }
    }
}

/// Writes the table's `rows` to as many rows from `to` on.
#[inline]
fn write_rows<B: Backend>(
    tracker: &mut Tracker<B>,
    world: &mut B::World,
    values: Writing<'_>,
    table: Table<'_>,
    rows: Range<usize>,
    to: Place,
) {
    if rows.is_empty() {
        return;
    }
    let target = to.row as usize..to.row as usize + rows.len();
    for column in table.columns().filter(|column| column.saved_type().row_bytes() > 0) {
        if let Some(mut source) = Source::new(values.schema, column, rows.start) {
            source.copier = values.copier;
            tracker.backend.write(world, to.archetype as usize, target.clone(), source);
        }
    }
}

/// Writes a table whose entities are not all in their rows, in the longest runs that there are.
fn write_scattered<B: Backend>(
    tracker: &mut Tracker<B>,
    world: &mut B::World,
    values: Writing<'_>,
    table: Table<'_>,
    home: Option<usize>,
) {
    let (ids, mut row) = (table.ids(), 0);
    while row < ids.len() {
        let in_home = home.filter(|home| tracker.mirror[*home].get(row) == Some(&ids[row]));
        let place = in_home
            .map(|home| Place::new(home, row))
            .or_else(|| Some(tracker.map.get(&ids[row])?.place));
        // A hook of the game's may have despawned the entity, or changed its components.
        let Some(place) = place
            .filter(|place| table.has_types(&tracker.archetype(place.archetype as usize).types))
        else {
            row += 1;
            continue;
        };
        let present = &tracker.mirror[place.archetype as usize][place.row as usize..];
        let len = present.iter().zip(&ids[row..]).take_while(|(a, b)| a == b).count();
        write_rows(tracker, world, values, table, row..row + len, place);
        row += len;
    }
}
