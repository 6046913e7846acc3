//! Watching a replay by the app's clock.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::Time;
use tickback_replay::{Playback, Player, Replayer};
use tickback_sync::presentation::Cue;

use crate::watchers::{self, Notice, Watchers};
use crate::{Bevy, ReplayWorldExt, Store, StoreWorldExt};

type Play = Box<dyn FnMut(&mut Playback, &mut World, Duration) -> Result + Send + Sync>;

/// Plays a replay in `PreUpdate`, for as long as it is a resource of an app with a
/// [`PresentPlugin`](crate::PresentPlugin). It dereferences to its [`Playback`], for the speed and
/// for seeks. A failure pauses it, and goes to Bevy's error handler.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::{ReplayPlayback, Timestep};
/// use tickback::replay::{OutcomesOnly, Playback};
///
/// fn watch_in_slow_motion(mut commands: Commands, timestep: Res<Timestep>) {
///     let mut playback = Playback::new(timestep.get());
///     playback.set_speed(0.25);
///     commands.insert_resource(ReplayPlayback::of_resource::<OutcomesOnly>(playback));
/// }
/// # bevy_ecs::system::assert_is_system(watch_in_slow_motion);
/// ```
#[derive(Resource)]
pub struct ReplayPlayback {
    playback: Playback,
    play: Play,
}

impl ReplayPlayback {
    /// Plays the log of `player`.
    pub fn new<R: Replayer<Bevy> + Send + Sync + 'static>(
        playback: Playback,
        mut player: Player<R>,
    ) -> Self {
        let play = move |playback: &mut Playback, world: &mut World, elapsed| {
            world
                .with_store(|store, world| playback.update(&mut player, store, world, elapsed, cue))
                .map_err(BevyError::error)
        };
        Self { playback, play: Box::new(play) }
    }

    /// Plays the world's own history, from its [`ReplayResource<R>`](crate::ReplayResource).
    ///
    /// # Panics
    /// When it plays, if the world has no such replay.
    pub fn of_resource<R: Replayer<Bevy> + Send + Sync + 'static>(playback: Playback) -> Self {
        let play = |playback: &mut Playback, world: &mut World, elapsed| {
            world
                .with_replay::<R, _>(|it, store, world| {
                    it.play(playback, store, world, elapsed, cue)
                })
                .map_err(BevyError::error)
        };
        Self { playback, play: Box::new(play) }
    }
}

fn cue(store: &Store, world: &mut World, cue: Cue) {
    watchers::tell(store, world, Notice::Cue(cue));
}

pub(super) fn play(world: &mut World) -> Result {
    let play = |world: &mut World, mut this: Mut<'_, ReplayPlayback>| {
        let elapsed = world.get_resource::<Time>().map(Time::delta).unwrap_or_default();
        let ReplayPlayback { playback, play } = &mut *this;
        world.resource_mut::<Watchers>().set_muted(true);
        let result = play(playback, world, elapsed);
        world.resource_mut::<Watchers>().set_muted(false);
        result
    };
    world.try_resource_scope(play).unwrap_or(Ok(()))
}

impl Deref for ReplayPlayback {
    type Target = Playback;

    fn deref(&self) -> &Playback {
        &self.playback
    }
}

impl DerefMut for ReplayPlayback {
    fn deref_mut(&mut self) -> &mut Playback {
        &mut self.playback
    }
}

impl fmt::Debug for ReplayPlayback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplayPlayback").field("playback", &self.playback).finish_non_exhaustive()
    }
}
