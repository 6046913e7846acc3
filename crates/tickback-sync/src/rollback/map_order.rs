//! Finding the hash maps on whose order a step depends, by trying other orders.

use tickback_core::__private::{hash_map_fields, scramble_hash_maps};
use tickback_core::backend::Backend;
use tickback_core::{Snapshot, Store, TransientPolicy};

/// The first is the order to compare with.
const SEEDS: std::ops::Range<u32> = 0..6;

/// Paths such as `Cooldowns.by_spell`.
#[derive(Debug, Clone, Default)]
pub(super) struct Suspects {
    /// With these in another order and all else equal, the step turned out differently.
    pub proven: Vec<String>,
    /// All of the schema's, if the step differs even between equal runs, so that nothing is proven.
    pub possible: Vec<String>,
}

/// `run` steps the world, and tells how that turned out. The world is left in any state.
pub(super) fn suspects<B: Backend, O: PartialEq>(
    store: &mut Store<B>,
    world: &mut B::World,
    (before, transients): (&Snapshot, TransientPolicy),
    mut run: impl FnMut(&mut Store<B>, &mut B::World) -> O,
) -> Suspects {
    let schema = store.schema().clone();
    let mut outcome = |changed: Option<(u32, _)>| {
        store.restore(world, before, transients).ok()?;
        scramble_hash_maps(store, world, before, SEEDS.start, None);
        if let Some((seed, key)) = changed {
            scramble_hash_maps(store, world, before, seed, Some(key));
        }
        Some(run(store, world))
    };
    let (usual, mut proven) = (outcome(None), Vec::new());
    for field in hash_map_fields(&schema) {
        let differs = SEEDS.skip(1).any(|seed| outcome(Some((seed, field.key))) != usual);
        if differs && SEEDS.into_iter().any(|_| outcome(None) != usual) {
            let possible = hash_map_fields(&schema).map(|field| field.path.into()).collect();
            return Suspects { proven: Vec::new(), possible };
        }
        proven.extend(differs.then(|| field.path.into()));
    }
    Suspects { proven, possible: Vec::new() }
}
