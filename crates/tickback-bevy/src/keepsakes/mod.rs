//! What a despawned entity had besides its saved state, kept for as long as a rollback can revive it.
#![cfg_attr(not(feature = "app"), allow(dead_code, reason = "only the plugin turns it on"))]

mod components;
mod followers;
mod shelter;

use std::any::TypeId;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use foldhash::HashMap;
use tickback_core::{PersistentId, SchemaInfo, Tick};

use crate::Persistent;
use crate::phase::is_restoring;
use components::{Cloner, Kept};
use followers::Followers;

/// Past so many, the oldest is dropped.
const LIMIT: usize = 4096;

struct Keepsake {
    components: Kept,
    followers: Followers,
    /// No snapshot of a later tick holds the entity. It is `None` until an arena has captured.
    last_seen: Option<Tick>,
    serial: u64,
}

#[derive(Resource, Default)]
pub(crate) struct Keepsakes {
    cloner: Cloner,
    by_id: HashMap<PersistentId, Keepsake>,
    /// Those that no revival will ask for, until the world can next be changed.
    expired: Vec<Keepsake>,
    next_serial: u64,
}

pub(crate) fn forget(world: &mut World, component: TypeId) {
    world.get_resource_or_init::<Keepsakes>().cloner.forgotten.push(component);
}

pub(crate) fn install(world: &mut World, schema: &SchemaInfo) {
    world.get_resource_or_init::<Keepsakes>().cloner.schema = Some(schema.clone());
    world.add_observer(keep);
    world.add_observer(expire_replaced);
}

/// The cloner holds all that was kept, so it returns even if the game's code panics.
fn with_cloner<W, R>(
    world: &mut W,
    keepsakes: fn(&mut W) -> Option<Mut<'_, Keepsakes>>,
    work: impl FnOnce(&mut Cloner, &mut W) -> R,
) -> R {
    let cloner = keepsakes(world).map(|mut it| std::mem::take(&mut it.cloner));
    let mut cloner = cloner.unwrap_or_default();
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut cloner, world)));
    if let Some(mut keepsakes) = keepsakes(world) {
        keepsakes.cloner = cloner;
    }
    result.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Observers run before any hook, so the children and the observers are still attached.
fn keep(despawn: On<Despawn<Persistent>>, mut world: DeferredWorld<'_>) {
    let entity = despawn.entity;
    let id = world.get::<Persistent>(entity).filter(|_| !is_restoring(&world)).map(|it| it.id());
    let Some(id) = id.filter(|_| world.contains_resource::<Keepsakes>()) else { return };
    let followers = Followers::detach(&mut world, entity);
    let components = with_cloner(&mut world, DeferredWorld::get_resource_mut, |cloner, world| {
        cloner.clone_unsaved(world, entity, followers.would_be_repeated())
    });
    if components.is_empty() && followers.is_empty() {
        return;
    }
    let Keepsakes { by_id, expired, next_serial, .. } = &mut *world.resource_mut::<Keepsakes>();
    if by_id.len() >= LIMIT {
        let oldest = by_id.iter().min_by_key(|(_, it)| it.serial).map(|(id, _)| *id);
        expired.extend(oldest.and_then(|id| by_id.remove(&id)));
    }
    *next_serial += 1;
    let keepsake = Keepsake { components, followers, last_seen: None, serial: *next_serial };
    expired.extend(by_id.insert(id, keepsake));
}

/// After a rollback, the id may go to another entity.
fn expire_replaced(add: On<Add<Persistent>>, mut world: DeferredWorld<'_>) {
    if let Some(id) = world.get::<Persistent>(add.entity).map(|it| it.id())
        && let Some(mut keepsakes) = world.get_resource_mut::<Keepsakes>()
        && let Some(keepsake) = keepsakes.by_id.remove(&id)
    {
        keepsakes.expired.push(keepsake);
    }
}

/// Has `revive` make the entity, and gives it back what it had.
pub(crate) fn revive(
    world: &mut World,
    id: PersistentId,
    revive: impl FnOnce(&mut World) -> Entity,
) -> Entity {
    let kept = world.get_resource_mut::<Keepsakes>().and_then(|mut it| it.by_id.remove(&id));
    let entity = revive(world);
    if let Some(Keepsake { components, followers, .. }) = kept {
        with_cloner(world, World::get_resource_mut, |cloner, world| {
            cloner.give_back(world, entity, components);
        });
        followers.attach(world, entity);
    }
    entity
}

/// Drops those that no snapshot within `window` can hold, or without one, all.
pub(crate) fn expire(world: &mut World, window: Option<RangeInclusive<Tick>>) {
    if let Some(mut keepsakes) = world.get_resource_mut::<Keepsakes>() {
        let Keepsakes { by_id, expired, .. } = &mut *keepsakes;
        let is_past = |_: &_, keepsake: &mut Keepsake| {
            window.as_ref().is_none_or(|window| {
                let last_seen =
                    keepsake.last_seen.map_or(*window.end(), |it| it.min(*window.end()));
                *keepsake.last_seen.insert(last_seen) < *window.start()
            })
        };
        expired.extend(by_id.extract_if(is_past).map(|(_, keepsake)| keepsake));
    }
}

pub(crate) fn drop_expired(world: &mut World) {
    while let Some(mut keepsakes) = world.get_resource_mut::<Keepsakes>()
        && let Some(Keepsake { components, followers, .. }) = keepsakes.expired.pop()
    {
        keepsakes.cloner.discard(components);
        followers.discard(world);
    }
}
