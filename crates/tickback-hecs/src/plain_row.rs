//! Reviving an entity whose components are all plain, straight from the snapshot's bytes.
//!
//! Luggage decodes, copies and sorts every entity's components. Here only a change of
//! component set costs a sort.
#![allow(unsafe_code)]

use std::any::TypeId;

use hecs::{DynamicBundle, Entity, TypeInfo, World};
use tickback_core::PersistentId;
use tickback_core::backend::Blueprint;
use tickback_core::inspect::TypeIndex;

use crate::Schema;
use crate::rows::column_order;

/// Counting the id. Wider entities go as luggage.
const MAX_COLUMNS: usize = 16;

/// The component set that was last spawned.
pub(crate) struct PlainRows {
    types: Vec<TypeIndex>,
    /// In hecs's order, with `None` for the id. Empty if the set must go as luggage.
    columns: Vec<(TypeInfo, Option<TypeIndex>)>,
    type_ids: Vec<TypeId>,
}

impl PlainRows {
    pub fn new(schema: &Schema) -> Self {
        let mut rows = Self {
            types: Vec::with_capacity(schema.types().len()),
            columns: Vec::with_capacity(MAX_COLUMNS),
            type_ids: Vec::with_capacity(MAX_COLUMNS),
        };
        rows.lay_out(schema, &[]);
        rows
    }

    /// Gives `None`, and leaves the world alone, if the entity must go as luggage.
    #[inline]
    pub fn spawn(
        &mut self,
        world: &mut World,
        schema: &Schema,
        blueprint: &Blueprint<'_>,
    ) -> Option<Entity> {
        if self.types != blueprint.types() {
            self.lay_out(schema, blueprint.types());
        }
        if self.columns.is_empty() {
            return None;
        }
        let id = blueprint.id();
        let mut values = [(&raw const id).cast::<u8>(); MAX_COLUMNS];
        for (value, &(info, ty)) in values.iter_mut().zip(&self.columns) {
            let Some(ty) = ty else { continue };
            match blueprint.plain_bytes(ty, info.id()) {
                Some(bytes) if bytes.len() == info.layout().size() => *value = bytes.as_ptr(),
                _ => {
                    self.columns.clear();
                    return None;
                }
            }
        }
        Some(world.spawn(Row { layout: self, values: &values }))
    }

    fn lay_out(&mut self, schema: &Schema, types: &[TypeIndex]) {
        self.columns.clear();
        self.type_ids.clear();
        self.types.clear();
        self.types.extend(types);
        if types.len() >= MAX_COLUMNS {
            return;
        }
        self.columns.extend(types.iter().map(|&ty| (schema.binding(ty).info, Some(ty))));
        self.columns.push((TypeInfo::of::<PersistentId>(), None));
        self.columns.sort_unstable_by_key(|(info, _)| column_order(info));
        self.type_ids.extend(self.columns.iter().map(|(info, _)| info.id()));
        if self.type_ids.windows(2).any(|two| two[0] == two[1]) {
            self.columns.clear();
        }
    }
}

struct Row<'a> {
    layout: &'a PlainRows,
    values: &'a [*const u8; MAX_COLUMNS],
}

// SAFETY: the types are distinct and sorted as hecs needs, and `put` hands over one value of each: the
// id, which is `Copy`, or as many bytes as a plain type has. `World::spawn` alone is given a `Row`, and
// it only copies those bytes, so they need be neither aligned nor writable.
unsafe impl DynamicBundle for Row<'_> {
    fn with_ids<R>(&self, f: impl FnOnce(&[TypeId]) -> R) -> R {
        f(&self.layout.type_ids)
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        self.layout.columns.iter().map(|(info, _)| *info).collect()
    }

    unsafe fn put(self, mut f: impl FnMut(*mut u8, TypeInfo)) {
        for (value, (info, _)) in self.values.iter().zip(&self.layout.columns) {
            f(value.cast_mut(), *info);
        }
    }
}
