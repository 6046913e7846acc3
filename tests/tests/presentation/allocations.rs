//! Exact counts.

use tickback::prelude::*;
use tickback::presentation::PresentOptions;
use tickback_allocations::count;

use crate::rig::*;

const ENTITIES: u64 = 112;

/// Ids never return, the world is often full, and every third tick is a correction.
fn allocations(options: PresentOptions) -> u64 {
    let (mut rig, mut random, mut allocations) = (Rig::new(options), Random(9), 0);
    for (round, tick) in (0..600).zip(10..) {
        let numbers = round * 5..round * 5 + ENTITIES - random.below(2) * 30;
        let things = Vec::from_iter(numbers.map(|number| (number, random.below(9) as f32)));
        rig.set(&things);
        things.iter().for_each(|thing| rig.set_warps(thing.0, (random.below(20) / 19) as u32));
        // The store's own memory of the world is not the presenter's.
        rig.store.state_hash(&rig.world).unwrap();
        let Rig { store, world, presenter } = &mut rig;
        let first = if round % 3 == 0 { tick - random.below(6) } else { tick };
        allocations += count(|| {
            (first..=tick).for_each(|tick| presenter.after_step(store, world, Tick(tick)));
            presenter.update(0.5, TICK);
            assert_eq!(presenter.iter().count(), things.len());
        });
    }
    allocations
}

#[test]
fn nothing_allocates_within_the_capacity() {
    assert_eq!(allocations(PresentOptions::default().with_capacity(ENTITIES as usize)), 0);
    assert!(allocations(PresentOptions::default()) > 0);
}
