//! Bevy's table columns as slices. Its safe route to them is a query, which cannot be held to one
//! archetype, and which marks a value changed as soon as it is borrowed mutably.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::UnsafeCell;
use std::iter;
use std::ops::Range;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::component::{Component, ComponentId, Mutable};
use bevy_ecs::storage::Table;
use bevy_ecs::world::World;
use tickback_core::backend::{Source, ValuesMut};

/// Some rows of one component of one archetype.
pub(crate) struct Place {
    pub archetype: ArchetypeId,
    pub component: ComponentId,
    /// Whether the archetype has its table to itself, so that their rows are the same.
    pub owns_table: bool,
}

/// The table rows of the archetype's `rows`, in the longest runs that there are.
#[inline]
fn runs(
    world: &World,
    place: &Place,
    mut rows: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let (entities, owns_table) = (world.archetypes()[place.archetype].entities(), place.owns_table);
    iter::from_fn(move || {
        let rest = &entities[rows.clone()];
        let start = rest.first()?.table_row().index();
        let len = if owns_table {
            rest.len()
        } else {
            rest.iter()
                .zip(start..)
                .take_while(|(entity, row)| entity.table_row().index() == *row)
                .count()
        };
        rows.start += len;
        Some(start..start + len)
    })
}

#[inline]
fn cells<'w, T: Component>(world: &'w World, place: &Place) -> (&'w Table, &'w [UnsafeCell<T>]) {
    let found = world.components().get_info(place.component).and_then(|info| info.type_id());
    assert_eq!(found, Some(TypeId::of::<T>()), "the component is of another world");
    let table = &world.storages().tables[world.archetypes()[place.archetype].table_id()];
    // SAFETY: the component is a `T`, as just checked.
    let cells = unsafe { table.get_data_slice_for::<T>(place.component) };
    (table, cells.expect("the store asks only for components that are there"))
}

/// Passes the values of a table component to `visit`, in the archetype's row order.
#[inline]
pub(crate) fn read<T: Component>(
    world: &World,
    place: &Place,
    rows: Range<usize>,
    mut visit: impl FnMut(&[T]),
) {
    let (_, cells) = cells::<T>(world, place);
    // SAFETY: `UnsafeCell<T>` is laid out as `T`, and nothing writes while `world` is shared.
    let values = unsafe { std::slice::from_raw_parts(cells.as_ptr().cast::<T>(), cells.len()) };
    runs(world, place, rows).for_each(|run| visit(&values[run]));
}

/// Overwrites the values of a mutable table component that differ, and marks those changed.
#[inline]
pub(crate) fn write<T: Component>(
    world: &mut World,
    place: &Place,
    rows: Range<usize>,
    source: Source<'_>,
) {
    let now = world.change_tick();
    let (table, cells) = cells::<T>(world, place);
    let ticks = table.get_changed_ticks_slice_for(place.component).expect("the column is there");
    let (mut offset, mut any_changed) = (0, false);
    for run in runs(world, place, rows) {
        let (cells, ticks) = (&cells[run.clone()], &ticks[run]);
        // SAFETY: the cells may be written through, and `world` is borrowed exclusively.
        let values = unsafe {
            std::slice::from_raw_parts_mut(UnsafeCell::raw_get(cells.as_ptr()), cells.len())
        };
        source.overwrite_differing(offset, ValuesMut::new(values), &mut |changed| {
            any_changed = true;
            // SAFETY: `world` is borrowed exclusively.
            ticks[changed].iter().for_each(|tick| unsafe { *tick.get() = now });
        });
        offset += cells.len();
    }
    if let Some(summary) = table.get_summary_tick(place.component).filter(|_| any_changed) {
        summary.set(now);
    }
}

/// Whether `T` may be changed without running its hooks.
pub(crate) fn is_mutable<T: Component>() -> bool {
    TypeId::of::<T::Mutability>() == TypeId::of::<Mutable>()
}
