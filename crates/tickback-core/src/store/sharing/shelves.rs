//! The shelves of one world.

use super::Shelf;
use crate::inspect::{Table, TypeIndex};
use crate::pool::Pooled;
use crate::snapshot::{PiecedTable, SharedTable};
use crate::store::archetype_index::ArchetypeIndex;
use crate::store::mirror::Place;

/// Each list is sorted by its key, and empty in a world that shares nothing.
#[derive(Default)]
pub(in crate::store) struct Shelves {
    /// By the archetype's position.
    pub(super) tables: Vec<(usize, Shelf)>,
    pub(super) resources: Vec<(TypeIndex, Shelf)>,
}

pub(super) fn position<K: Ord + Copy>(shelves: &[(K, Shelf)], key: K) -> Result<usize, usize> {
    shelves.binary_search_by_key(&key, |(key, _)| *key)
}

impl Shelves {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.resources.is_empty()
    }

    #[inline]
    pub fn table(&self, archetype: usize) -> Option<&Shelf> {
        position(&self.tables, archetype).ok().map(|at| &self.tables[at].1)
    }

    #[inline]
    pub fn table_mut(&mut self, archetype: usize) -> Option<&mut Shelf> {
        position(&self.tables, archetype).ok().map(|at| &mut self.tables[at].1)
    }

    #[inline]
    pub fn resource(&self, ty: TypeIndex) -> Option<&Shelf> {
        position(&self.resources, ty).ok().map(|at| &self.resources[at].1)
    }

    pub fn tables_mut(&mut self) -> impl Iterator<Item = (usize, &mut Shelf)> {
        self.tables.iter_mut().map(|(archetype, shelf)| (*archetype, shelf))
    }

    pub fn all(&self) -> impl Iterator<Item = &Shelf> {
        self.tables.iter().map(|it| &it.1).chain(self.resources.iter().map(|it| &it.1))
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Shelf> {
        let tables = self.tables.iter_mut().map(|it| &mut it.1);
        tables.chain(self.resources.iter_mut().map(|it| &mut it.1))
    }

    pub fn lent_tables(&self) -> impl Iterator<Item = usize> + Clone {
        self.tables.iter().filter(|(_, shelf)| shelf.is_lent).map(|(archetype, _)| *archetype)
    }

    #[inline]
    pub fn lends_table(&self, archetype: usize) -> bool {
        self.table(archetype).is_some_and(|shelf| shelf.is_lent)
    }

    #[inline]
    pub fn lends_resource(&self, ty: TypeIndex) -> bool {
        self.resource(ty).is_some_and(|shelf| shelf.is_lent)
    }

    pub fn note(&mut self, place: Place) {
        if let Some(shelf) = self.table_mut(place.archetype as usize) {
            shelf.note(place.row as usize);
        }
    }

    pub fn note_resource(&mut self, ty: TypeIndex) {
        if let Ok(at) = position(&self.resources, ty) {
            self.resources[at].1.doubt_from(0);
        }
    }

    /// Forgets what was known. The pieces stay, and are shared again if they turn out equal.
    #[inline]
    pub fn doubt_all(&mut self) {
        self.all_mut().for_each(|shelf| shelf.doubt_from(0));
    }

    /// Finds each shelf's archetype again, in a world whose positions may have changed.
    pub fn follow(&mut self, archetypes: &ArchetypeIndex) {
        self.tables.retain_mut(|(position, shelf)| {
            let found = archetypes.iter().find(|(_, other)| **other == shelf.archetype);
            found.map(|(found, _)| *position = found).is_some()
        });
        self.tables.sort_unstable_by_key(|(position, _)| *position);
        self.tables.dedup_by_key(|(position, _)| *position);
    }

    /// Whether the world's resource is known to be this one.
    pub fn holds_resource(&self, ty: TypeIndex, saved: &Pooled<SharedTable>) -> bool {
        self.resource(ty).is_some_and(|shelf| is_based_on(shelf, saved) && shelf.clean().has(0))
    }

    /// Visits the pieces of `table` that the archetype `home` is not known to hold, each with the
    /// number of its first row.
    #[inline(always)]
    pub fn for_each_doubted<'a>(
        &self,
        table: PiecedTable<'a>,
        home: Option<usize>,
        mut visit: impl FnMut(usize, Table<'a>),
    ) {
        match table.whole() {
            Some(whole) => visit(0, whole),
            None => self.for_each_doubted_piece(table, home, &mut visit),
        }
    }

    #[inline(never)]
    fn for_each_doubted_piece<'a>(
        &self,
        table: PiecedTable<'a>,
        home: Option<usize>,
        visit: &mut impl FnMut(usize, Table<'a>),
    ) {
        let known = table.shared().and_then(|shared| {
            self.table(home?).filter(|shelf| is_based_on(shelf, shared)).map(Shelf::clean)
        });
        let next = |start| known.map_or(start, |clean| clean.next_gap(start));
        let mut index = next(0);
        while let Some((first, piece)) = table.piece(index) {
            visit(first, piece);
            index = next(index + 1);
        }
    }
}

pub(super) fn is_based_on(shelf: &Shelf, table: &Pooled<SharedTable>) -> bool {
    shelf.base().is_some_and(|base| base.is_same(table))
}
