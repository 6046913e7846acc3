//! What the plugins that run a match have in common.

use std::any::{TypeId, type_name};
use std::sync::Arc;

use bevy_app::{App, FixedUpdate, PreStartup};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Fixed, Time};

use super::fraction::keep_fraction;
use super::pacer::Pacing;
use crate::ids::IdIndex;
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
pub(crate) struct Ticket(#[expect(dead_code, reason = "only its count is read")] Arc<()>);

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
    world.with_store(|store, world| crate::watchers::snap(store, world));
    let ticket = Arc::new(());
    if let Some(mut index) = world.get_resource_mut::<IdIndex>() {
        index.last_match = Some(Arc::downgrade(&ticket));
    }
    Ticket(ticket)
}
