//! Rollback: the game writes a step function, and this module runs the loop around it.
//!
//! | to | use |
//! |---|---|
//! | play over a transport of your own | [`Driver`] |
//! | play over ggrs | `ggrs_0_13::GgrsDriver`, with the feature `ggrs-0-13` |
//! | drop a peer that has crashed | [`Driver::give_up`] |
//! | play each sound once | [`Effect`] |
//! | silence callbacks during resimulation | [`Quiet`] |
//! | find out how two peers came to differ | [`Desync`] |
//! | find nondeterminism without a peer | [`SyncTest`] |
//!
//! A step is any `FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>)`, where `I` is the game's
//! input and `E` its effect. `docs/rollback.md` is the guide.

mod advance;
mod desync;
mod driver;
mod effects;
mod errors;
#[cfg(feature = "ggrs-0-13")]
pub mod ggrs_0_13;
mod hashes;
mod inputs;
mod ledger;
mod map_order;
mod options;
mod quiet;
mod roster;
mod step;
mod sync_test;
mod timeline;

pub use advance::{Advance, ConfirmedTick};
pub use desync::{Desync, HashReport};
pub use driver::{DepartureNote, Driver};
pub use effects::{Effect, EffectEvent, EffectId, EffectStatus};
pub use errors::{AdvanceError, HashError, InputError, RosterError};
pub use inputs::Inputs;
pub(crate) use inputs::Presence;
pub use options::RollbackOptions;
pub use quiet::{Quiet, QuietGuard};
pub(crate) use roster::Predictor;
pub use roster::{Guess, Seat};
pub use step::Step;
pub use sync_test::{Divergence, SyncTest, SyncTestError};

pub use crate::player::PlayerId;
