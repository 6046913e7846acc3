//! A recorder and a player for one world.

use std::path::Path;
use std::time::Duration;

use tickback_core::backend::Backend;
use tickback_core::{RestoreOptions, Store};
use tickback_sync::presentation::Cue;

use crate::{
    Log, OutcomesOnly, PlayError, PlayOptions, Playback, Player, Position, RecordError,
    RecordOptions, Recorder, Replayer, SeekError, Standing, Target,
};

/// Why a [`Replay`] could not be set up or moved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The recorder failed. The world is unchanged.
    #[error(transparent)]
    Record(#[from] RecordError),
    /// The replayer does not fit the options.
    #[error(transparent)]
    Play(#[from] PlayError),
    /// Playback failed.
    #[error(transparent)]
    Seek(#[from] SeekError),
}

/// A log with its checkpoints, a recorder and a player, for a world that goes back and forth in its
/// own history.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::replay::{OutcomesOnly, RecordOptions, Replay};
///
/// let mut replay = Replay::in_memory(&store, RecordOptions::new("my game 1.0"), OutcomesOnly)?;
/// for tick in (0..100).map(Tick) {
///     replay.recorder_mut().record_outcome(tick, &mut store, &world)?;
///     store.resource_mut::<Score>()?.0 += 1;
/// }
///
/// // Rewind, and make that the present.
/// replay.seek(&mut store, &mut world, Tick(40), TransientPolicy::Keep)?;
/// replay.resume()?;
/// assert_eq!((store.resource::<Score>()?.0, replay.log().last_tick()), (40, Some(Tick(40))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Replay<R = OutcomesOnly> {
    recorder: Recorder,
    player: Player<R>,
    /// The end of the recording when the player last moved the world. Once that has moved on, the
    /// world is live again.
    played_at: Option<Position>,
}

impl<R> Replay<R> {
    /// Sets up a history in memory. For a log of outcomes, `replayer` is [`OutcomesOnly`].
    ///
    /// # Errors
    /// If the recorder cannot start, or the replayer takes another input type than the options declare.
    pub fn in_memory<B: Backend>(
        store: &Store<B>,
        options: RecordOptions,
        replayer: R,
    ) -> Result<Self, ReplayError>
    where
        R: Replayer<B>,
    {
        Self::from_recorder(Recorder::in_memory(store, options)?, store, replayer)
    }

    /// Like [`in_memory`](Self::in_memory), in a file at `path`, replacing any that is there.
    ///
    /// # Errors
    /// As for [`in_memory`](Self::in_memory).
    pub fn create<B: Backend>(
        path: impl AsRef<Path>,
        store: &Store<B>,
        options: RecordOptions,
        replayer: R,
    ) -> Result<Self, ReplayError>
    where
        R: Replayer<B>,
    {
        Self::from_recorder(Recorder::create(path, store, options)?, store, replayer)
    }

    /// Adds a player to `recorder`.
    ///
    /// # Errors
    /// If the replayer takes another input type than the recorder's options declare.
    pub fn from_recorder<B: Backend>(
        recorder: Recorder,
        store: &Store<B>,
        replayer: R,
    ) -> Result<Self, ReplayError>
    where
        R: Replayer<B>,
    {
        let options = PlayOptions::new(recorder.log().header().build());
        let player = Player::with_replayer(recorder.log(), store, options, replayer)?;
        Ok(Self { recorder, player, played_at: None })
    }

    /// The log.
    pub fn log(&self) -> &Log {
        self.recorder.log()
    }

    /// The recorder.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// The recorder, to add entries.
    pub fn recorder_mut(&mut self) -> &mut Recorder {
        &mut self.recorder
    }

    /// The player.
    pub fn player(&self) -> &Player<R> {
        &self.player
    }

    /// The player, to change. It sees what the recorder has [published](Recorder::publish).
    pub fn player_mut(&mut self) -> &mut Player<R> {
        &mut self.player
    }

    /// Where in its history the world stands: where it was last played to, or else the end.
    pub fn position(&self) -> Option<Position> {
        if self.is_live() { self.recorder.end() } else { self.player.position() }
    }

    /// Publishes all that was recorded, and does [`Player::seek`].
    ///
    /// # Errors
    /// If either fails.
    pub fn seek<'a, B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        target: impl Into<Target<'a>>,
        restore: impl Into<RestoreOptions>,
    ) -> Result<Position, ReplayError>
    where
        R: Replayer<B>,
    {
        if self.is_live() {
            self.recorder.publish()?;
        }
        let result = self.player.seek(store, world, target, restore);
        if !result.as_ref().is_err_and(|error| error.standing == Standing::Unchanged) {
            self.played_at = self.recorder.end();
        }
        Ok(result?)
    }

    /// Does [`Player::advance`] after a seek. A live world is at the end already.
    ///
    /// # Errors
    /// If playback fails.
    pub fn advance<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<Option<Position>, SeekError>
    where
        R: Replayer<B>,
    {
        if self.is_live() { Ok(None) } else { self.player.advance(store, world) }
    }

    /// Publishes all that was recorded, and does [`Playback::update`] with the player.
    ///
    /// # Errors
    /// If either fails.
    pub fn play<B: Backend>(
        &mut self,
        playback: &mut Playback,
        store: &mut Store<B>,
        world: &mut B::World,
        elapsed: Duration,
        mut follow: impl FnMut(&Store<B>, &mut B::World, Cue),
    ) -> Result<(), ReplayError>
    where
        R: Replayer<B>,
    {
        if self.is_live() {
            self.recorder.publish()?;
            // The world has moved on since the player left it.
            playback.forget_world();
        }
        let mut has_moved = false;
        let result =
            playback.update(&mut self.player, store, world, elapsed, |store, world, cue| {
                has_moved |= !matches!(cue, Cue::Draw(_));
                follow(store, world, cue);
            });
        if has_moved {
            self.played_at = self.recorder.end();
        }
        Ok(result?)
    }

    /// Drops the history after [`position`](Self::position), which it returns, so that recording
    /// goes on from there.
    ///
    /// # Errors
    /// If writing has failed.
    pub fn resume(&mut self) -> Result<Option<Position>, RecordError> {
        let position = self.position();
        if let Some(position) = position.filter(|_| !self.is_live()) {
            self.recorder.truncate_after(position)?;
            self.played_at = None;
        }
        Ok(position)
    }

    /// Does [`Recorder::finish`].
    ///
    /// # Errors
    /// If writing has failed.
    pub fn finish(self) -> Result<Log, RecordError> {
        self.recorder.finish()
    }

    fn is_live(&self) -> bool {
        self.played_at.is_none() || self.played_at != self.recorder.end()
    }
}
