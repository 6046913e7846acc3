//! fastrand's generator, whose seed is its state.

use crate::Persist;
use crate::persist::forward::persist_stand_in;

/// Not `Rng`, which a game is likely to call a type of its own.
#[derive(Persist)]
struct FastRand {
    state: u64,
}

persist_stand_in!([] fastrand::Rng as FastRand,
    save: |generator| FastRand { state: generator.get_seed() },
    load: |saved| Ok(Self::with_seed(saved.state)),
);
