//! Makes hecs allocate now everything that a restore would make it allocate later.

use std::any::TypeId;
use std::collections::HashMap;

use hecs::{Entity, World};
use tickback_core::backend::Reservation;

use crate::hollow;
use crate::rows::archetype_at;

/// Transients take handles too, and no bound counts them.
const SPARE_HANDLES: usize = 256;

/// How many rows each archetype of the world of parked entities has room for.
#[derive(Default)]
pub(crate) struct ParkedRooms(HashMap<Vec<TypeId>, usize>);

/// What the adapter's own buffers must hold.
#[derive(Default)]
pub(crate) struct Needs {
    pub handles: usize,
    pub components: usize,
    pub row_bytes: usize,
}

pub(crate) fn reserve(
    world: &mut World,
    parked: &mut World,
    parked_rooms: &mut ParkedRooms,
    reservations: &[Reservation<'_>],
) -> Needs {
    let (mut needs, mut spare, mut parked_handles) = (Needs::default(), 0, 0);
    for room in reservations {
        spare = room.rows.saturating_sub(archetype_at(world, room.index).len() as usize).max(spare);
        let columns = hollow::make_room(world, room.index, room.rows);
        needs.components = needs.components.max(columns.ids().len());
        needs.row_bytes = needs.row_bytes.max(columns.row_bytes());
        if room.parked > parked_rooms.0.get(columns.ids()).copied().unwrap_or(0) {
            parked_rooms.0.insert(columns.ids().to_vec(), room.parked);
            columns.make_room_in(parked, room.parked);
            parked_handles = parked_handles.max(room.parked);
        }
    }
    if parked_handles > 0 {
        reserve_handles(parked, parked_handles);
    }
    needs.handles = reserve_handles(world, 2 * spare + SPARE_HANDLES);
    needs
}

/// Makes room for `spare` more entities, and for all handles in the list of free ones. Returns how
/// many that is.
fn reserve_handles(world: &mut World, spare: usize) -> usize {
    // This also spawns handles that are only reserved, which setting the list would forget.
    world.reserve::<()>(u32::try_from(spare).unwrap_or(u32::MAX));
    let filler = world.spawn(());
    world.despawn(filler).expect("it is alive");
    let free: Vec<Entity> = world.freelist().collect();
    let handles = world.len() as usize + spare.max(free.len());
    // The padded list names a handle many times, but nothing is spawned from it.
    world.set_freelist(&vec![free[0]; handles]);
    world.set_freelist(&free);
    handles
}
