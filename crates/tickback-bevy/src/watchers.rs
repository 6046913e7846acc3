//! Tells the presenters what has become of the world. It knows none of their types.

use std::time::Duration;

use bevy_ecs::prelude::*;
use tickback_core::Tick;
use tickback_sync::prediction::View;
use tickback_sync::presentation::Cue;

use crate::Store;

#[derive(Clone, Copy)]
pub(crate) enum Notice {
    Cue(Cue),
    Frame { fraction: f32, elapsed: Duration },
}

/// What a client shows in this frame of the entities that it does not predict.
#[derive(Resource, Default)]
pub(crate) struct ServersView(pub Option<View>);

type Watcher = fn(&Store, &mut World, Notice);

#[derive(Resource, Default)]
pub(crate) struct Watchers {
    each: Vec<Watcher>,
    /// A playback is moving the world, and gives its own cues.
    is_muted: bool,
    is_in_fixed_loop: bool,
    has_stepped_in_fixed_loop: bool,
}

impl Watchers {
    pub fn add(&mut self, watcher: Watcher) {
        self.each.push(watcher);
    }

    #[cfg(feature = "replay")]
    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
    }

    pub fn set_in_fixed_loop(&mut self, is_in: bool) {
        self.is_in_fixed_loop = is_in;
    }

    /// Whether the last step ran there.
    pub fn has_stepped_in_fixed_loop(&self) -> bool {
        self.has_stepped_in_fixed_loop
    }
}

/// The step of `tick` has run, for the first time or again. `run_simulation` calls it.
pub(crate) fn after_step(store: &Store, world: &mut World, tick: Tick) {
    if let Some(mut watchers) = world.get_resource_mut::<Watchers>() {
        watchers.has_stepped_in_fixed_loop = watchers.is_in_fixed_loop;
        tell_unless_muted(store, world, Notice::Cue(Cue::Stepped(tick)));
    }
}

/// The world is to be shown as it is.
pub(crate) fn snap(store: &Store, world: &mut World) {
    tell_unless_muted(store, world, Notice::Cue(Cue::Jumped));
}

fn tell_unless_muted(store: &Store, world: &mut World, notice: Notice) {
    if world.get_resource::<Watchers>().is_some_and(|watchers| !watchers.is_muted) {
        tell(store, world, notice);
    }
}

pub(crate) fn tell(store: &Store, world: &mut World, notice: Notice) {
    let watcher = |world: &World, at| world.get_resource::<Watchers>()?.each.get(at).copied();
    for at in 0_usize.. {
        let Some(watcher) = watcher(world, at) else { return };
        watcher(store, world, notice);
    }
}
