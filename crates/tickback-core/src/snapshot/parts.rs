//! The tables, resources and pages that a snapshot shares with others.

use super::SharedTable;
use crate::SchemaInfo;
use crate::inspect::{Column, TypeIndex};
use crate::persist::paged::Hole;
use crate::pool::{Pooled, Recycle};

/// The snapshot's own archive has an empty table in the place of each table here, and lacks each
/// resource here.
#[derive(Default)]
pub(crate) struct Parts {
    /// By their positions among the snapshot's tables, which rise.
    pub tables: Vec<(usize, Pooled<SharedTable>)>,
    /// By their types, which rise.
    pub resources: Vec<(TypeIndex, Pooled<SharedTable>)>,
    /// For the stubs in its own archive, in their order.
    pub holes: Vec<Hole>,
    /// The size of the whole snapshot.
    pub byte_len: usize,
}

impl Recycle for Parts {
    fn recycle(&mut self) {
        self.tables.clear();
        self.resources.clear();
        self.holes.clear();
    }
}

fn find<K: Ord + Copy, T>(sorted: &[(K, T)], key: K) -> Option<&T> {
    sorted.binary_search_by_key(&key, |(key, _)| *key).ok().map(|at| &sorted[at].1)
}

impl Parts {
    pub fn table(&self, position: usize) -> Option<&Pooled<SharedTable>> {
        find(&self.tables, position)
    }

    pub fn resource(&self, ty: TypeIndex) -> Option<&Pooled<SharedTable>> {
        find(&self.resources, ty)
    }

    pub fn column<'a>(&'a self, ty: TypeIndex, schema: &'a SchemaInfo) -> Option<Column<'a>> {
        self.resource(ty)?.piece(0)?.table(schema).column_of(ty)
    }

    pub fn all(&self) -> impl Iterator<Item = &SharedTable> {
        let tables = self.tables.iter().map(|(_, table)| &**table);
        tables.chain(self.resources.iter().map(|(_, table)| &**table))
    }
}
