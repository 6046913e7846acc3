//! The work of each frame that all presenters share.

use bevy_app::{App, FixedFirst, FixedLast, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Real, Time};
use bevy_transform::TransformSystems;

#[cfg(feature = "replay")]
use super::playback::{self, ReplayPlayback};
use crate::watchers::{self, Notice, Watchers};
use crate::world::has_store;
use crate::{StoreWorldExt, TickFraction};

/// The systems that bring each [`Presented`](crate::Presented) up to date. They run in `PostUpdate`,
/// before transforms are propagated, so a camera can follow what is drawn in between.
#[derive(SystemSet, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct PresentSystems;

pub(super) fn install(app: &mut App) {
    if app.world().contains_resource::<Watchers>() {
        return;
    }
    let in_fixed_loop =
        |is_in| move |mut watchers: ResMut<Watchers>| watchers.set_in_fixed_loop(is_in);
    app.init_resource::<Watchers>()
        .configure_sets(PostUpdate, PresentSystems.before(TransformSystems::Propagate))
        .add_systems(PostUpdate, present.in_set(PresentSystems))
        .add_systems(FixedFirst, in_fixed_loop(true))
        .add_systems(FixedLast, in_fixed_loop(false));
    // Early, so that the game's views see what it has spawned in the same frame.
    #[cfg(feature = "replay")]
    app.add_systems(bevy_app::PreUpdate, playback::play);
}

fn present(world: &mut World) {
    #[cfg(feature = "replay")]
    if world.contains_resource::<ReplayPlayback>() {
        return;
    }
    if has_store(world) {
        // Corrections fade in a pause too.
        let elapsed = world.get_resource::<Time<Real>>().map(Time::delta);
        let elapsed = elapsed.or(world.get_resource::<Time>().map(Time::delta)).unwrap_or_default();
        let notice = Notice::Frame { fraction: fraction(world), elapsed };
        world.with_store(|store, world| watchers::tell(store, world, notice));
    }
}

fn fraction(world: &World) -> f32 {
    if let Some(fraction) = world.get_resource::<TickFraction>() {
        return fraction.get();
    }
    // No plugin runs the ticks, so the game does.
    let fixed = world.get_resource::<Time<Fixed>>();
    let fixed = fixed.filter(|_| world.resource::<Watchers>().has_stepped_in_fixed_loop());
    fixed.map_or(1.0, Time::overstep_fraction)
}
