//! Bevy's change ticks, as the store's source of what has changed.
#![allow(unsafe_code)]

use std::any::TypeId;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;

use crate::column::Place;

/// Ticks are tested this many at a time, without a branch.
const BLOCK: usize = 64;

/// Whatever changes from now on has a later tick, even if no system runs in between.
pub(crate) fn moment(world: &World) -> u64 {
    world.as_unsafe_world_cell_readonly().increment_change_tick().get().into()
}

/// Ticks wrap, so one that is very old may pass for new, which costs only a comparison.
#[inline]
pub(crate) fn is_after(world: &World, moment: u64) -> impl Fn(Tick) -> bool + use<> {
    let now = world.read_change_tick().get();
    let elapsed = now.wrapping_sub(moment as u32);
    move |tick| now.wrapping_sub(tick.get()) < elapsed
}

pub(crate) fn rows_since(world: &World, place: &Place, moment: u64, mut visit: impl FnMut(usize)) {
    let (archetype, is_new) = (&world.archetypes()[place.archetype], is_after(world, moment));
    let table = &world.storages().tables[archetype.table_id()];
    let Some(ticks) =
        table.get_changed_ticks_slice_for(place.component).filter(|_| place.owns_table)
    else {
        for (row, entity) in archetype.entities().iter().enumerate() {
            let ticks = world.entity(entity.id()).get_change_ticks_by_id(place.component);
            if ticks.is_none_or(|ticks| is_new(ticks.changed)) {
                visit(row);
            }
        }
        return;
    };
    // SAFETY: `UnsafeCell<Tick>` is laid out as `Tick`, and nothing writes while `world` is shared.
    let ticks = unsafe { std::slice::from_raw_parts(ticks.as_ptr().cast::<Tick>(), ticks.len()) };
    for (first, block) in (0..).step_by(BLOCK).zip(ticks.chunks(BLOCK)) {
        if block.iter().fold(false, |any, tick| any | is_new(*tick)) {
            let changed = (first..).zip(block).filter(|(_, tick)| is_new(**tick));
            changed.for_each(|(row, _)| visit(row));
        }
    }
}

/// Also true if the resource is absent.
pub(crate) fn resource_since(world: &World, resource: Option<TypeId>, moment: u64) -> bool {
    let component = resource.and_then(|resource| world.components().get_valid_id(resource));
    let ticks = component.and_then(|component| world.get_resource_change_ticks_by_id(component));
    ticks.is_none_or(|ticks| is_after(world, moment)(ticks.changed))
}
