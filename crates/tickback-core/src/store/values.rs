//! Writing a snapshot's values into the rows that its entities stand in.

use std::ops::Range;

use super::mirror::Place;
use super::sharing::Shelves;
use super::{Access, Store, unlocked};
use crate::backend::{Backend, ResourceHost, Source};
use crate::bulk::Copier;
use crate::compare::for_each_differing_row;
use crate::inspect::{SavedType, Table, TypeIndex};
use crate::{PersistentId, SchemaInfo, Snapshot};

/// Which columns are written.
#[derive(Clone, Copy)]
pub(super) enum Pass<'a> {
    /// Those without handles, where the world may differ.
    Values,
    /// These, in every row.
    Only(&'a dyn Fn(&SavedType) -> bool),
}

impl Pass<'_> {
    #[inline]
    fn covers(self, ty: &SavedType) -> bool {
        match self {
            Self::Values => !ty.holds_handles,
            Self::Only(covers) => covers(ty),
        }
    }
}

impl<B: Backend> Store<B> {
    /// Every entity stands in its saved row.
    pub(super) fn write_in_place(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        self.doubt_before_writing(world, snapshot);
        let (backend, _, _, shelves) = unlocked(&mut self.tracker).split();
        let mut writer = ValueWriter::new(backend, world, &self.schema, snapshot, Pass::Values);
        for (table, home) in snapshot.pieced_tables().zip(&self.homes.archetype_of) {
            let Some(archetype) = *home else { continue };
            shelves.for_each_doubted(table, *home, |first, piece| {
                writer.write(piece, 0..piece.len(), Place::new(archetype, first), |_| true);
            });
        }
        true
    }

    /// Homes may have changed, and hooks may have written, since the restore began.
    #[inline]
    fn doubt_before_writing(&mut self, world: &B::World, snapshot: &Snapshot) {
        let tracker = unlocked(&mut self.tracker);
        if !tracker.shelves.is_empty() {
            tracker.shelves.doubt_strangers(snapshot.parts(), &self.homes.table_of);
            tracker.lender(&self.resources, &mut Access::Shared(world)).hear_changes();
        }
    }

    /// Writes each entity's values where it stands, as far as it has the components. Call it after
    /// a sync. Says whether every entity stood in its saved row.
    pub(super) fn write_anywhere(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        self.doubt_before_writing(world, snapshot);
        self.write_pass(world, snapshot, Pass::Values)
    }

    /// Like [`write_anywhere`](Self::write_anywhere), for any pass.
    #[inline]
    pub(super) fn write_pass(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        pass: Pass<'_>,
    ) -> bool {
        let (backend, archetypes, rows, shelves) = unlocked(&mut self.tracker).split();
        let (is_partial, none) = (matches!(pass, Pass::Only(_)), Shelves::default());
        let shelves = if is_partial { &none } else { shelves };
        let mut writer = ValueWriter::new(backend, world, &self.schema, snapshot, pass);
        let tables = snapshot.pieced_tables().zip(&self.homes.archetype_of);
        let tables = tables.filter(|(table, _)| {
            let is_covered = || table.types().any(|ty| pass.covers(self.schema.get(ty)));
            !table.is_empty() && (!is_partial || is_covered())
        });
        let present = |home: Option<usize>, first: usize| {
            home.and_then(|home| rows.mirror()[home].get(first..)).unwrap_or_default()
        };
        for (table, &home) in tables.clone() {
            let Some(archetype) = home else { continue };
            shelves.for_each_doubted(table, home, |first, piece| {
                writer.write_at_home(piece, Place::new(archetype, first), present(home, first));
            });
        }
        let mut rows_are_ordered = true;
        for (table, &home) in tables {
            shelves.for_each_doubted(table, home, |first, piece| {
                let (saved, present, mut written) = (piece.ids(), present(home, first), 0);
                let mut write_stray = |row: usize| {
                    rows_are_ordered = false;
                    let Some(place) = (row >= written).then(|| rows.place_of(saved[row])).flatten()
                    else {
                        return;
                    };
                    let neighbours = &rows.mirror()[place.archetype as usize][place.row as usize..];
                    let run = neighbours.iter().zip(&saved[row..]).take_while(|(a, b)| a == b);
                    written = row + run.count();
                    let types = archetypes.get(place.archetype as usize).types();
                    writer.write(piece, row..written, place, |ty| types.contains(&ty.index()));
                };
                for_each_differing_row(present, saved, &mut write_stray);
                (present.len()..saved.len()).for_each(write_stray);
            });
            rows_are_ordered &= present(home, 0).len() == table.len();
        }
        rows_are_ordered
    }

    /// Says whether hooks may have run.
    pub(super) fn restore_resources(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        selected: impl Fn(TypeIndex) -> bool,
    ) -> bool {
        let mut ran_hooks = false;
        for (ty, source) in saved_resources(&self.schema, snapshot).filter(|(ty, _)| selected(*ty))
        {
            let shelves = &unlocked(&mut self.tracker).shelves;
            let shared = snapshot.parts().and_then(|parts| parts.resource(ty));
            let is_held = |shared| shelves.holds_resource(ty, shared);
            if shared.is_some_and(is_held) && !self.schema.get(ty).holds_handles {
                continue;
            }
            let Comparison { differs, is_present } = self.compare_resource(world, ty, source);
            if !differs {
                continue;
            }
            if !(B::RUNS_HOOKS && self.report.changed_resources.contains(&ty)) {
                self.report.changed_resources.push(ty);
            }
            unlocked(&mut self.tracker).shelves.note_resource(ty);
            match source {
                Some(source) => self.resources.write(world, source),
                None => self.resources.remove(world, ty),
            }
            ran_hooks |= B::RUNS_HOOKS
                && (is_present != source.is_some() || self.resources.overwriting_runs_hooks(ty));
        }
        ran_hooks
    }

    #[inline]
    pub(super) fn compare_resource(
        &self,
        world: &B::World,
        ty: TypeIndex,
        source: Option<Source<'_>>,
    ) -> Comparison {
        let mut found = Comparison { differs: source.is_some(), is_present: false };
        self.resources.read(world, ty, &mut |current| {
            let differs = source.is_none_or(|source| source.first_difference(0, current).is_some());
            found = Comparison { differs, is_present: true };
        });
        found
    }
}

/// How a world's resource stands to a snapshot's.
pub(super) struct Comparison {
    pub differs: bool,
    is_present: bool,
}

/// Every resource of the schema, with its value if the snapshot has one.
pub(super) fn saved_resources<'a>(
    schema: &'a SchemaInfo,
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = (TypeIndex, Option<Source<'a>>)> {
    let mut saved = snapshot.held_resources().peekable();
    schema.resources().map(SavedType::index).map(move |ty| {
        let column = saved.next_if(|column| column.saved_type().index() == ty);
        (ty, column.and_then(|column| Source::new(schema, column, 0)))
    })
}

struct ValueWriter<'a, B: Backend> {
    backend: &'a mut B,
    world: &'a mut B::World,
    schema: &'a SchemaInfo,
    copier: Copier,
    pass: Pass<'a>,
}

impl<'a, B: Backend> ValueWriter<'a, B> {
    fn new(
        backend: &'a mut B,
        world: &'a mut B::World,
        schema: &'a SchemaInfo,
        snapshot: &Snapshot,
        pass: Pass<'a>,
    ) -> Self {
        let copier = Copier::for_snapshot(snapshot.own_bytes().len());
        Self { backend, world, schema, copier, pass }
    }

    /// Writes the `selected` columns of the table's `rows` to as many rows from `to` on.
    #[inline]
    fn write(
        &mut self,
        table: Table<'_>,
        rows: Range<usize>,
        to: Place,
        selected: impl Fn(&SavedType) -> bool,
    ) {
        if rows.is_empty() {
            return;
        }
        let target = to.row as usize..to.row as usize + rows.len();
        for column in table.columns().filter(|column| column.ty.row_bytes() > 0) {
            let ty = self.schema.get(column.ty.index());
            if self.pass.covers(ty)
                && selected(ty)
                && let Some(mut source) = Source::new(self.schema, column, rows.start)
            {
                source.copier = self.copier;
                self.backend.write(self.world, to.archetype as usize, target.clone(), source);
            }
        }
    }

    /// Writes the entities that stand in their saved rows from `home` on, which hold the ids `present`.
    ///
    /// A plain column is copied whole, over the strays between them too, which are written or
    /// despawned afterwards. Only a hook or a destructor could see their values meanwhile.
    fn write_at_home(&mut self, table: Table<'_>, home: Place, present: &[PersistentId]) {
        let goes_whole = |ty: &SavedType| !B::RUNS_HOOKS && ty.plain.is_some();
        let len = present.len().min(table.len());
        self.write(table, 0..len, home, goes_whole);
        let mut types = table.types().map(|ty| self.schema.get(ty));
        if types.all(|ty| goes_whole(ty) || ty.row_bytes() == 0 || !self.pass.covers(ty)) {
            return;
        }
        let mut start = 0;
        let mut end_run = |end: usize| {
            let to = Place { row: home.row + start as u32, ..home };
            self.write(table, start..end, to, |ty| !goes_whole(ty));
            start = end + 1;
        };
        for_each_differing_row(present, table.ids(), &mut end_run);
        end_run(len);
    }
}
