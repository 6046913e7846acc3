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
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use hecs::World;
/// use tickback::hecs_0_11::Hecs;
/// use tickback::replay::{
///     PlayOptions, Player, Position, RecordOptions, Recorder, Replayer, ReplayerError,
/// };
///
/// /// An input adds points, and every tick doubles the score.
/// struct Game;
///
/// impl Replayer<Hecs> for Game {
///     type Input = u64;
///
///     fn apply(
///         &mut self,
///         store: &mut Store,
///         _: &mut World,
///         _: Position,
///         points: u64,
///     ) -> Result<(), ReplayerError> {
///         store.resource_mut::<Score>()?.0 += points;
///         Ok(())
///     }
///
///     fn step(&mut self, store: &mut Store, _: &mut World, _: Tick) -> Result<(), ReplayerError> {
///         store.resource_mut::<Score>()?.0 *= 2;
///         Ok(())
///     }
/// }
///
/// let mut recorder = Recorder::in_memory(&store, RecordOptions::new("1.0").with_inputs::<u64>())?;
/// for tick in (0..5).map(Tick) {
///     recorder.record_tick(tick, &mut store, &world)?;
///     let position = recorder.record_input(tick, &1u64)?;
///     Game.apply(&mut store, &mut world, position, 1)?;
///     Game.step(&mut store, &mut world, tick)?;
/// }
///
/// let log = recorder.finish()?;
/// let mut player = Player::with_replayer(&log, &store, PlayOptions::new("1.0"), Game)?;
/// player.seek(&mut store, &mut world, Tick(2), TransientPolicy::Keep)?;
/// assert_eq!(store.resource::<Score>()?.0, 6);
/// # Ok::<(), ReplayerError>(())
/// ```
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
