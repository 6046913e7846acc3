//! Putting a world's hash maps into other orders, to find code that depends on them.

use std::any::TypeId;

use super::values::{Pass, saved_resources};
use super::{Store, unlocked};
use crate::backend::{Backend, ResourceHost};
use crate::inspect::{SavedType, TypeIndex};
use crate::persist::context::Mode;
use crate::persist::maps::Scramble;
use crate::{SchemaInfo, Snapshot};

/// A field that holds a hash map or set.
pub struct HashMapField<'a> {
    /// Such as `Cooldowns.by_spell`.
    pub path: &'a str,
    /// Fields with an equal key are scrambled together.
    pub key: (TypeIndex, TypeId),
}

fn fields_of(ty: &SavedType) -> impl Iterator<Item = HashMapField<'_>> {
    let maps = ty.rust.iter().flat_map(|rust| &rust.hash_maps);
    maps.map(|(map, path)| HashMapField { path, key: (ty.index(), *map) })
}

/// All of them in a schema.
pub fn hash_map_fields(schema: &SchemaInfo) -> impl Iterator<Item = HashMapField<'_>> {
    schema.types().iter().flat_map(fields_of)
}

/// Gives the hash maps, or `only` those with one key, the order that follows from `seed` and their
/// hashers. Call it right after restoring `snapshot`.
pub fn scramble_hash_maps<B: Backend>(
    store: &mut Store<B>,
    world: &mut B::World,
    snapshot: &Snapshot,
    seed: u32,
    only: Option<(TypeIndex, TypeId)>,
) {
    let schema = store.schema.clone();
    let covers = |ty: &SavedType| fields_of(ty).any(|it| only.is_none_or(|only| only == it.key));
    if !schema.types().iter().any(covers) {
        return;
    }
    let store = &mut *store.enter();
    let tracker = unlocked(&mut store.tracker);
    tracker.sync(world);
    store.homes.assign(tracker, snapshot);
    store.follow_handles(world, Mode::Restoring);
    Scramble { seed, only: only.map(|(_, map)| map) }.during(|| {
        store.write_pass(world, snapshot, Pass::Only(&covers));
        let saved = saved_resources(&schema, snapshot);
        let covered = saved.filter_map(|(ty, source)| source.filter(|_| covers(schema.get(ty))));
        covered.for_each(|source| store.resources.write(world, source));
    });
    if B::RUNS_HOOKS {
        unlocked(&mut store.tracker).backend.apply_deferred(world);
    }
}
