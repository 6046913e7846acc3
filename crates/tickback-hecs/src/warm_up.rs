//! Makes hecs allocate now everything that a restore would make it allocate later.

use std::collections::HashSet;

use hecs::{Entity, EntityBuilder, World};
use tickback_core::PersistentId;
use tickback_core::backend::Reservation;
use tickback_core::inspect::{Role, TypeIndex};

use crate::Schema;
use crate::hollow::Hollow;
use crate::rows::{Aside, archetype_at};

pub(crate) fn reserve(
    world: &mut World,
    parked: &mut World,
    schema: &Schema,
    reservations: &[Reservation<'_>],
) {
    let known: HashSet<&[TypeIndex]> =
        reservations.iter().map(|room| room.archetype.types()).collect();
    for room in reservations {
        let missing = room.rows.saturating_sub(archetype_at(world, room.index).len() as usize);
        let mut hollow = Hollow::new(world, room.index);
        hollow.stretch(missing);
        hollow.insert::<Aside>();
        hollow.remove::<Aside>();
        hollow.insert::<Aside>();
        hollow.stretch(room.rows);
        walk_routes(&mut hollow, schema, room.archetype.types(), &known);
        if room.parked > 0 {
            hollow.move_to(parked).stretch(room.parked);
        }
    }
    // A restore may revive a full set of entities before it has despawned the others.
    reserve_handles(world, reservations.iter().map(|room| room.rows).sum());
    reserve_handles(parked, reservations.iter().map(|room| room.parked).max().unwrap_or(0));
}

/// Takes, in both directions, every step that `route` can ask for on the way from or to `types`.
fn walk_routes(
    hollow: &mut Hollow<'_>,
    schema: &Schema,
    types: &[TypeIndex],
    known: &HashSet<&[TypeIndex]>,
) {
    for (position, ty) in types.iter().enumerate() {
        if known.contains(&[&types[..position], &types[position + 1..]].concat()[..]) {
            (schema.binding(*ty).remove_hollow)(hollow);
            (schema.binding(*ty).insert_hollow)(hollow);
        }
    }
    types.iter().rev().for_each(|ty| (schema.binding(*ty).remove_hollow)(hollow));
    types.iter().for_each(|ty| (schema.binding(*ty).insert_hollow)(hollow));
}

/// Makes room for `spare` more entities, and for all entities in the list of free handles.
fn reserve_handles(world: &mut World, spare: usize) {
    // Setting the list would forget handles that are only reserved.
    world.flush();
    let spawned: Vec<Entity> = (0..spare).map(|_| world.spawn(())).collect();
    spawned.into_iter().rev().for_each(|entity| world.despawn(entity).expect("it is alive"));
    let free: Vec<Entity> = world.freelist().collect();
    // The padded list names handles twice, but nothing is spawned from it.
    let padded: Vec<Entity> =
        free.iter().copied().cycle().take(free.len() + world.len() as usize).collect();
    world.set_freelist(&padded);
    world.set_freelist(&free);
}

/// Makes room for an entity with every component.
pub(crate) fn reserve_builder(builder: &mut EntityBuilder, schema: &Schema) {
    builder.add(PersistentId::from_bits(0));
    for ty in schema.types().iter().filter(|ty| ty.role() != Role::Resource) {
        (schema.binding(ty.index()).build_blank)(builder);
    }
    drop(builder.build());
}
