//! Keeping the shelves up with a world: opening them, and bringing them to a capture or a restore.

use super::shelf::Workshop;
use super::shelves::{is_based_on, position};
use super::{Declared, SHARED_FROM_BYTES, Shelf, Shelves};
use crate::backend::{Archetype, Backend, ResourceHost, UnsavedKey, Values};
use crate::bound::row_bytes;
use crate::cut::Cut;
use crate::hash::{Hasher, RESOURCE_ROW};
use crate::inspect::{SavedType, TypeIndex};
use crate::snapshot::{Directory, Parts};
use crate::store::archetype_index::ArchetypeIndex;
use crate::store::columns::{TableRuns, is_present, measure_tails};
use crate::store::mirror::Mirror;
use crate::store::{Access, CaptureError};
use crate::{PersistentId, SchemaInfo};

/// What may be shared, and at what price.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::store) enum Allowance {
    /// Only what is declared, which may always allocate.
    Declared,
    /// The rest too, as far as warm-up has prepared for it.
    Stocked,
    Any,
}

/// The shelves beside a world that has just been synced.
pub(in crate::store) struct Lender<'a, 'w, B: Backend> {
    pub shelves: &'a mut Shelves,
    pub schema: &'a SchemaInfo,
    pub backend: &'a B,
    pub resources: &'a B::Resources,
    pub archetypes: &'a ArchetypeIndex,
    pub mirror: &'a Mirror,
    pub access: &'a mut Access<'w, B::World>,
}

/// Gets a shelf, its ids, and a way to read its rows.
trait Visit:
    FnMut(&mut Shelf, &[PersistentId], &mut dyn TableRuns) -> Result<(), CaptureError>
{
}
impl<F> Visit for F where
    F: FnMut(&mut Shelf, &[PersistentId], &mut dyn TableRuns) -> Result<(), CaptureError>
{
}

impl<B: Backend> Lender<'_, '_, B> {
    /// Gives a shelf to whatever is declared and, if that is allowed, to whatever is large.
    pub fn open_shelves(&mut self, allowance: Allowance) {
        let Self { shelves, schema, backend, resources, archetypes, mirror, access } = self;
        let world = access.world();
        let open = |archetype: &Archetype, rows: usize, read: &mut dyn TableRuns| {
            let is_declared =
                Declared::of(archetype.types.iter().map(|ty| schema.get(*ty))) != Declared::No;
            // Paged values are shared by page.
            let is_paged = || archetype.types.iter().any(|ty| schema.get(*ty).holds_paged);
            if rows == 0 || !(is_declared || allowance == Allowance::Any) || is_paged() {
                return None;
            }
            let tails_of = |ty: &TypeIndex| {
                // A value that cannot be measured is reported by the capture.
                measure_tails(schema.get(*ty), |visit| read(*ty, 0..rows, visit)).unwrap_or(0)
            };
            let tails_len = archetype.types.iter().map(tails_of).sum();
            let bytes = rows * row_bytes(schema, &archetype.types) + tails_len;
            (is_declared || bytes >= SHARED_FROM_BYTES).then(|| {
                let cut = Cut::of(schema, &archetype.types, rows, tails_len);
                Shelf::new(schema, archetype.clone(), cut, |ty: &SavedType, is_declared| {
                    // What a handle is saved as changes with its entity, and no one notes that.
                    (is_declared || backend.vouches_for_changes())
                        && !ty.holds_handles
                        && !backend.depends_on_others(ty.index())
                })
            })
        };
        for (index, archetype) in archetypes.iter() {
            let read = &mut |ty, rows, visit: &mut dyn FnMut(Values<'_>)| {
                backend.read(world, index, ty, rows, visit);
            };
            if let Err(at) = position(&shelves.tables, index)
                && let Some(shelf) = open(archetype, mirror[index].len(), read)
            {
                shelves.tables.insert(at, (index, shelf));
            }
        }
        for ty in schema.resources() {
            let Err(at) = position(&shelves.resources, ty.index()) else { continue };
            let runs = |visit: &mut dyn FnMut(Values<'_>)| resources.read(world, ty.index(), visit);
            let is_large = || ty.size + measure_tails(ty, runs).unwrap_or(0) >= SHARED_FROM_BYTES;
            if !ty.holds_paged
                && (ty.is_seldom_changed() || allowance == Allowance::Any && is_large())
                && is_present(runs)
                && let Some(shelf) = open(
                    &Archetype::new(vec![ty.index()], UnsavedKey::NONE),
                    1,
                    &mut |_, _, visit: &mut dyn FnMut(Values<'_>)| runs(visit),
                )
            {
                shelves.resources.insert(at, (ty.index(), shelf));
            }
        }
    }

    /// Prepares each shelf for so many more rows.
    pub fn stock(&mut self, spare_rows: usize) {
        for (archetype, shelf) in self.shelves.tables_mut() {
            let rows = self.mirror[archetype].len();
            shelf.stock(rows + spare_rows, rows);
        }
        self.shelves.resources.iter_mut().for_each(|(_, shelf)| shelf.stock(1, 1));
    }

    /// Doubts the pieces in which the ECS has seen changes.
    pub fn hear_changes(&mut self) {
        let (backend, world) = (self.backend, self.access.world());
        let Shelves { tables, resources } = self.shelves;
        let tables = tables.iter_mut().map(|(archetype, shelf)| (Some(*archetype), shelf));
        let shelves = tables.chain(resources.iter_mut().map(|(_, shelf)| (None, shelf)));
        let mut now = None;
        for (archetype, shelf) in shelves.filter(|(_, shelf)| !shelf.vouched().is_empty()) {
            let now = *now.get_or_insert_with(|| backend.moment(world));
            for column in 0..shelf.vouched().len() {
                let (ty, moment) = (shelf.vouched()[column], shelf.moment);
                backend.changes_since(world, archetype, ty, moment, |row| shelf.doubt_row(row));
            }
            shelf.moment = now;
        }
    }

    fn visit(&mut self, mut visit: impl Visit) -> Result<(), CaptureError> {
        self.hear_changes();
        let Self { shelves, backend, resources, mirror, access, .. } = self;
        for (archetype, shelf) in shelves.tables_mut() {
            visit(
                shelf,
                &mirror[archetype],
                &mut |ty, rows, visit: &mut dyn FnMut(Values<'_>)| {
                    access.read(*backend, archetype, ty, rows, visit);
                },
            )?;
        }
        for (ty, shelf) in &mut shelves.resources {
            let runs =
                |visit: &mut dyn FnMut(Values<'_>)| resources.read(access.world(), *ty, visit);
            let ids = if is_present(runs) { RESOURCE_ROW } else { &[] };
            visit(shelf, ids, &mut |_, _, visit: &mut dyn FnMut(Values<'_>)| runs(visit))?;
        }
        Ok(())
    }

    /// Brings the shelves up to the world, and says of each whether it [is lent](Shelf::is_lent).
    pub fn lend(
        &mut self,
        allowance: Allowance,
        directory: &mut Directory,
        hasher: &mut Hasher,
    ) -> Result<(), CaptureError> {
        let may_allocate = allowance == Allowance::Any;
        let workshop = &mut Workshop { schema: self.schema, directory, hasher, may_allocate };
        self.visit(|shelf, ids, read| {
            let is_wanted = allowance != Allowance::Declared || shelf.declared != Declared::No;
            shelf.is_lent = is_wanted && shelf.refresh(ids, read, workshop)?;
            Ok(())
        })
    }

    /// Bases the shelves on a snapshot's parts, so that what is clean needs no restoring. `table_of` gives
    /// an archetype's table.
    pub fn meet(&mut self, parts: &Parts, table_of: &[Option<usize>]) {
        let Shelves { tables, resources } = self.shelves;
        let tables = tables.iter_mut().map(|(archetype, shelf)| {
            (table_of[*archetype].and_then(|table| parts.table(table)), shelf)
        });
        let resources = resources.iter_mut().map(|(ty, shelf)| (parts.resource(*ty), shelf));
        for (saved, shelf) in tables.chain(resources) {
            saved.inspect(|saved| shelf.rebase(saved));
        }
        let schema = self.schema;
        let compared = self.visit(|shelf, ids, mut read| {
            // A hook may change any value, so where one can run, only a note or the ECS can be trusted.
            match B::RUNS_HOOKS && !shelf.is_all_vouched() {
                true => shelf.doubt_from(0),
                false => _ = shelf.compare(schema, ids, &mut read),
            }
            Ok(())
        });
        compared.expect("comparing does not fail");
        self.shelves.doubt_strangers(Some(parts), table_of);
    }
}

impl Shelves {
    /// Doubts every shelf that a restore will write from anything but its base.
    pub fn doubt_strangers(&mut self, parts: Option<&Parts>, table_of: &[Option<usize>]) {
        for (archetype, shelf) in self.tables_mut() {
            let table = table_of.get(archetype).copied().flatten();
            let saved = table.and_then(|table| parts?.table(table));
            if !saved.is_some_and(|saved| is_based_on(shelf, saved)) {
                shelf.doubt_from(0);
            }
        }
    }

    pub fn lend_none(&mut self) {
        self.all_mut().for_each(|shelf| shelf.is_lent = false);
    }
}
