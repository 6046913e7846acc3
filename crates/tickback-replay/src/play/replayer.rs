//! The game's part in playing inputs.

use tickback_core::backend::Backend;
use tickback_core::{Persist, Store, Tick};

use crate::Position;

/// Whatever a [`Replayer`] fails with.
pub type ReplayerError = Box<dyn std::error::Error + Send + Sync>;

/// Does to a world what the game did while it recorded inputs.
///
/// Each tick plays as its entries in order and then one [`step`](Self::step). A seek may start from
/// any outcome or checkpoint, so what an input leaves for the step must be saved state, unless all
/// of those lie before their ticks' inputs.
pub trait Replayer<B: Backend> {
    /// The type that was recorded.
    type Input: Persist;

    #[doc(hidden)]
    const SIMULATES: bool = true;

    /// Applies the input recorded at `position`.
    ///
    /// # Errors
    /// Stops playback.
    fn apply(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        position: Position,
        input: Self::Input,
    ) -> Result<(), ReplayerError>;

    /// Runs the game's systems from `tick` to the next, whether or not it had entries.
    ///
    /// # Errors
    /// Stops playback.
    fn step(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
    ) -> Result<(), ReplayerError>;

    /// Called after each restore, to drop inputs that were kept for a step and to act on
    /// [`Store::last_restore`].
    fn restored(&mut self, store: &mut Store<B>, world: &mut B::World) {
        let _ = (store, world);
    }
}

/// Stands in for a [`Replayer`] where only stored states are played.
#[derive(Debug, Clone, Copy, Default)]
pub struct OutcomesOnly;

impl<B: Backend> Replayer<B> for OutcomesOnly {
    type Input = ();

    const SIMULATES: bool = false;

    fn apply(
        &mut self,
        _: &mut Store<B>,
        _: &mut B::World,
        _: Position,
        (): (),
    ) -> Result<(), ReplayerError> {
        Ok(())
    }

    fn step(&mut self, _: &mut Store<B>, _: &mut B::World, _: Tick) -> Result<(), ReplayerError> {
        Ok(())
    }
}
