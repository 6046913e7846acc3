//! How large a world may become.

use crate::inspect::{Role, TypeIndex};
use crate::limits::MAX_ARCHIVE_BYTES;
use crate::snapshot::layout::{
    BLOCK_BYTES, COLUMN_ENTRY_BYTES, COUNTER_BYTES, ROOT_BYTES, TABLE_ENTRY_BYTES,
};
use crate::{Limits, SchemaInfo, SnapshotBuffer};

pub(crate) const SPARE_ISSUERS: usize = 8;
const SPARE_TABLES: usize = 4;
/// A column's entry and the padding after its data.
const COLUMN_OVERHEAD: usize = COLUMN_ENTRY_BYTES + BLOCK_BYTES;
/// A table's entry and the padding after its ids.
const TABLE_OVERHEAD: usize = TABLE_ENTRY_BYTES + BLOCK_BYTES;

/// With its id, and without its tails.
pub(crate) fn row_bytes(schema: &SchemaInfo, types: &[TypeIndex]) -> usize {
    8 + types.iter().map(|ty| schema.get(*ty).row_bytes()).sum::<usize>()
}

/// The most that a table takes besides its rows.
pub(crate) fn table_overhead(types: &[TypeIndex]) -> usize {
    TABLE_OVERHEAD + types.len() * COLUMN_OVERHEAD
}

/// The capacity that an [`Arena`](crate::Arena) and [`warm_up`](crate::Store::warm_up) prepare for.
///
/// Start from [`Store::size_bound`](crate::Store::size_bound) or [`for_capacity`](Self::for_capacity).
/// Every bound has room for all resources, 8 more issuers and the directory of 4 more archetypes.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let bound = store.size_bound(&world).with_spare_entities(500).with_spare_heap_bytes(4096);
/// let mut arena = Arena::new(8, bound);
/// store.warm_up(&mut world, bound);
///
/// for _ in 0..500 {
///     store.spawn(&mut world, (Health(10),));
/// }
/// assert!(arena.capture(Tick(0), &mut store, &world)?.bytes <= bound.bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct SizeBound {
    fixed_bytes: usize,
    heap_bytes: usize,
    spare_heap_bytes: usize,
    spare_entities: usize,
    parked_entities: Option<usize>,
    /// Of the archetypes that are known, if any is.
    widest_row: Option<usize>,
    /// Of an entity with every component.
    fullest_row: usize,
    /// Of the tables and resources that snapshots are expected to share.
    shared_bytes: usize,
    tables: usize,
    types: usize,
}

impl SizeBound {
    /// A bound for a world of up to `entities` that need not exist yet. Each is taken to be of the
    /// widest declared archetype, or, if none is declared, to have every component.
    pub fn for_capacity(schema: &SchemaInfo, entities: usize) -> Self {
        Self::empty(schema, 0).with_spare_entities(entities)
    }

    /// Sets how many more entities there may be. Each is taken to be of the widest archetype that
    /// exists or is declared. An entity that moves to another archetype counts as one more there.
    ///
    /// It is capped at the default limit of 16 million.
    pub fn with_spare_entities(self, entities: usize) -> Self {
        Self { spare_entities: entities.min(Limits::default().entities()), ..self }
    }

    /// Sets how many more bytes all strings, boxes, collections and opaque values may hold together.
    pub fn with_spare_heap_bytes(self, bytes: usize) -> Self {
        Self { spare_heap_bytes: bytes.min(MAX_ARCHIVE_BYTES), ..self }
    }

    /// Sets how many entities [`park`](crate::Store::park) keeps, and makes warm-up prepare for them.
    pub fn with_parked_entities(self, entities: usize) -> Self {
        Self { parked_entities: Some(entities.min(Limits::default().entities())), ..self }
    }

    /// The size of the largest snapshot within the bound.
    pub fn bytes(&self) -> usize {
        let spare_rows =
            self.spare_entities.saturating_mul(self.widest_row.unwrap_or(self.fullest_row));
        self.fixed_bytes
            .saturating_add(spare_rows)
            .saturating_add(self.heap_bytes())
            .min(MAX_ARCHIVE_BYTES)
    }

    /// What [`with_spare_entities`](Self::with_spare_entities) set.
    pub fn spare_entities(&self) -> usize {
        self.spare_entities
    }

    pub(crate) fn parked_entities(&self) -> Option<usize> {
        self.parked_entities
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.heap_bytes.saturating_add(self.spare_heap_bytes)
    }

    pub(crate) fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// The size of the largest snapshot within the bound, less what it is expected to share.
    pub(crate) fn own_bytes(&self) -> usize {
        self.bytes().saturating_sub(self.shared_bytes)
    }

    pub(crate) fn with_heap_bytes(self, heap_bytes: usize) -> Self {
        Self { heap_bytes, ..self }
    }

    pub(crate) fn empty(schema: &SchemaInfo, issuers: usize) -> Self {
        let components = schema.types().iter().filter(|ty| ty.role() != Role::Resource);
        let resources: usize = schema.resources().map(|ty| ty.row_bytes() + COLUMN_OVERHEAD).sum();
        let spare_tables =
            SPARE_TABLES * (TABLE_OVERHEAD + components.clone().count() * COLUMN_OVERHEAD);
        let mut bound = Self {
            fixed_bytes: ROOT_BYTES
                + BLOCK_BYTES
                + (issuers + SPARE_ISSUERS) * COUNTER_BYTES
                + resources
                + spare_tables,
            heap_bytes: 0,
            spare_heap_bytes: 0,
            spare_entities: 0,
            parked_entities: None,
            widest_row: None,
            shared_bytes: 0,
            tables: SPARE_TABLES,
            types: schema.types().len(),
            fullest_row: 8 + components.map(|ty| ty.row_bytes()).sum::<usize>(),
        };
        schema.declared_archetypes().iter().for_each(|types| bound.add_table(schema, types, 0));
        bound
    }

    pub(crate) fn add_table(&mut self, schema: &SchemaInfo, types: &[TypeIndex], rows: usize) {
        let row_bytes = row_bytes(schema, types);
        self.tables += 1;
        self.widest_row = self.widest_row.max(Some(row_bytes));
        self.fixed_bytes = self
            .fixed_bytes
            .saturating_add(rows.saturating_mul(row_bytes))
            .saturating_add(table_overhead(types));
    }
}

impl SnapshotBuffer {
    /// An empty buffer that holds any snapshot within `bound` without allocating.
    pub fn with_bound(bound: SizeBound) -> Self {
        let mut buffer = Self::with_capacity(bound.bytes());
        if bound.shared_bytes > 0 {
            buffer.reserve_side(bound.own_bytes(), bound.tables, bound.types);
        }
        buffer
    }
}
