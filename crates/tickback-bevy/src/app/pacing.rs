//! What the plugins that run a match have in common.

use std::any::{TypeId, type_name};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_app::{App, FixedUpdate, PreStartup};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Fixed, Time};
use tickback_core::__private::restart_ids;
use tickback_core::IdSource;

use super::fraction::keep_fraction;
use super::pacer::Pacing;
use crate::ids::{FreshStart, IdIndex};
use crate::{StoreWorldExt, Timestep};

/// `FixedUpdate` has yet to get Tickback's timestep.
#[derive(Resource)]
struct TimestepDue;

/// Call [`set_fixed_timestep`] in `finish` too. An app that is driven by `update` alone never gets there.
pub(crate) fn follow_timestep(app: &mut App, schedule: InternedScheduleLabel) {
    keep_fraction(app, schedule);
    if schedule == FixedUpdate.intern() {
        app.insert_resource(TimestepDue).add_systems(PreStartup, set_fixed_timestep);
    }
}

pub(crate) fn set_fixed_timestep(world: &mut World) {
    let timestep = world.get_resource::<Timestep>().copied();
    if let Some(timestep) = world.remove_resource::<TimestepDue>().and(timestep) {
        world.insert_resource(Time::<Fixed>::from_duration(timestep.get()));
    }
}

/// The types of match that plugins look for.
#[derive(Resource, Default)]
struct Expected(Vec<(TypeId, &'static str)>);

pub(crate) fn expect_match<M: 'static>(app: &mut App) {
    app.world_mut()
        .get_resource_or_init::<Expected>()
        .0
        .push((TypeId::of::<M>(), type_name::<M>()));
}

/// A match holds it for as long as it lasts.
pub(crate) struct Ticket {
    is_world_emptied: Arc<AtomicBool>,
    ids: IdSource,
}

/// So it does not matter whether a game removes the match or its entities first.
impl Drop for Ticket {
    fn drop(&mut self) {
        if self.is_world_emptied.load(Ordering::Relaxed) {
            restart_ids(&self.ids);
        }
    }
}

#[track_caller]
pub(crate) fn begin_match<M: 'static>(world: &mut World) -> Ticket {
    if let Some(Expected(expected)) = world.get_resource() {
        assert!(
            expected.iter().any(|(id, _)| *id == TypeId::of::<M>()),
            "no plugin would advance a `{}`: the app has one for `{}`",
            type_name::<M>(),
            expected[0].1,
        );
    }
    if let Some(mut pacing) = world.get_resource_mut::<Pacing>() {
        pacing.reset();
    }
    let ids = world.with_store(|store, world| {
        crate::watchers::snap(store, world);
        store.id_source().clone()
    });
    let is_world_emptied = Arc::default();
    if let Some(mut index) = world.get_resource_mut::<IdIndex>() {
        let last = index.last_match.replace(Arc::downgrade(&is_world_emptied));
        // One that this replaces must leave the ids alone when it goes.
        last.and_then(|it| it.upgrade()).inspect(|it| it.store(false, Ordering::Relaxed));
        if std::mem::take(&mut index.was_emptied_in_match) {
            world.trigger(FreshStart);
        }
    }
    Ticket { is_world_emptied, ids }
}
