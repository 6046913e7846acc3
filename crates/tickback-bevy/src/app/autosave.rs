//! Autosaving in an app.

use std::fmt;
use std::time::Duration;

use bevy_app::{App, AppExit, Last, MainScheduleOrder, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use tickback_core::{SnapshotBuffer, Tick};
use tickback_files::autosave::{Autosaver, Report};
use tickback_sync::rollback::Advance;

use crate::excused::excuse;
use crate::ids::IdIndex;
use crate::progress::Progress;
use crate::{Bevy, StoreWorldExt, Timestep};

/// Saves at the end of a frame, for as long as the world has the resource [`Autosaving`]. It writes
/// an [`AutosaveMessage`] for each save. It needs [`TickbackPlugin`](crate::TickbackPlugin).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AutosavePlugin;

/// It follows `Last`, since a system there may still write `AppExit`.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct EndOfFrame;

impl Plugin for AutosavePlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<AutosaveMessage>().init_resource::<Progress>();
        app.add_systems(EndOfFrame, end_frame).edit_schedule(EndOfFrame, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        });
        let world = app.world_mut();
        world.resource_mut::<MainScheduleOrder>().insert_after(Last, EndOfFrame);
        excuse::<Autosaving>(world);
    }
}

/// An autosave has been written, or has failed.
#[derive(Message, Debug)]
pub struct AutosaveMessage(pub Report);

/// Has [`AutosavePlugin`] save at an interval, on request, and when the app exits. Insert it when
/// play starts, and [`finish`](Self::finish) it before the world is cleared for a menu or a replay.
///
/// Under a rollback driver it saves the newest confirmed state, and never the predicted world.
///
/// ```
/// # use std::time::Duration;
/// # use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::Autosaving;
/// use tickback::autosave::{AutosaveOptions, Autosaver};
///
/// fn start_playing(mut commands: Commands) -> Result {
///     let autosaver = Autosaver::new(&AutosaveOptions::new("saves"))?;
///     commands.insert_resource(Autosaving::new(autosaver).with_interval(Duration::from_secs(30)));
///     Ok(())
/// }
///
/// fn leave_for_the_menu(mut commands: Commands) {
///     commands.queue(Autosaving::finish);
/// }
/// ```
#[derive(Resource)]
pub struct Autosaving {
    autosaver: Autosaver,
    interval: Duration,
    patience: Duration,
    saves_at_finish: bool,
    is_requested: bool,
    /// The final ticks since the last save.
    unsaved_ticks: u64,
    /// Whether a save has failed since the last was asked for.
    has_failed: bool,
    /// A copy, since the match may be gone by the time that it is wanted.
    confirmed: SnapshotBuffer,
    confirmed_tick: Option<Tick>,
    /// Whether a driver has reported in this frame.
    is_driven: bool,
}

impl Autosaving {
    /// Saves after every minute of simulated time, and at exit, where it waits for up to 10 seconds.
    #[must_use]
    pub fn new(autosaver: Autosaver) -> Self {
        Self {
            autosaver,
            interval: Duration::from_secs(60),
            patience: Duration::from_secs(10),
            saves_at_finish: true,
            is_requested: false,
            unsaved_ticks: 0,
            has_failed: false,
            confirmed: SnapshotBuffer::new(),
            confirmed_tick: None,
            is_driven: false,
        }
    }

    /// Sets the time between saves. It counts final ticks, so a paused game does not push its older
    /// saves out. `Duration::MAX` means never.
    #[must_use]
    pub fn with_interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Sets whether [`finish`](Self::finish) and the app's exit save what has been played since the
    /// last save. They wait for a save that was requested or is under way in any case.
    #[must_use]
    pub fn with_final_save(self, saves_at_finish: bool) -> Self {
        Self { saves_at_finish, ..self }
    }

    /// Sets how long [`finish`](Self::finish) and the app's exit wait for the disk.
    #[must_use]
    pub fn with_timeout(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Asks for a save at the end of this frame, or as soon as a driver has confirmed a state.
    pub fn request(&mut self) {
        self.is_requested = true;
    }

    /// The autosaver, to change the label or to save a snapshot of your own.
    pub fn autosaver_mut(&mut self) -> &mut Autosaver {
        &mut self.autosaver
    }

    /// Takes the newest final state from a driver that the game advances itself, with
    /// [`run_step`](crate::run_step). The plugins that run a match call it for theirs.
    pub fn confirm<I, E>(&mut self, advance: &Advance<'_, Bevy, I, E>) {
        self.is_driven = true;
        let ticks = advance.confirmed().count() as u64;
        self.unsaved_ticks += ticks + u64::from(advance.has_recovered());
        let at_confirmed = advance.confirmed_state().map(|it| (advance.confirmed_tick(), it));
        // With ggrs's sparse saving, only some ticks have a state.
        let earlier =
            || advance.confirmed().filter_map(|it| Some((it.tick(), it.snapshot()?))).last();
        if let Some((tick, snapshot)) = at_confirmed.or_else(earlier)
            && (ticks > 0 || advance.has_recovered() || self.confirmed_tick != Some(tick))
        {
            self.confirmed.copy_from(snapshot);
            self.confirmed_tick = Some(tick);
        }
    }

    /// Makes the last save, waits for it, writes the messages and removes the resource, if there is
    /// one. The plugin calls it when the app exits. Since no system may run after that, it logs
    /// failures too.
    ///
    /// # Panics
    /// If the world has no store, or it is lent out, as it is inside the simulation.
    pub fn finish(world: &mut World) {
        let Some(mut this) = world.remove_resource::<Self>() else { return };
        this.unsaved_ticks += take_final_ticks(world);
        this.announce(world, |_| {});
        let is_behind = this.unsaved_ticks > 0 || this.has_failed;
        if this.is_requested || (this.saves_at_finish && is_behind) {
            this.save(world);
        }
        let is_done = this.autosaver.wait(this.patience);
        this.announce(world, |error| log::error!("the last autosave failed: {error}"));
        if !is_done {
            log::error!("the last autosave was not written within {:?}", this.patience);
            this.autosaver.abandon();
        }
    }

    fn is_due(&self, timestep: Duration) -> bool {
        let played = timestep.as_nanos().saturating_mul(self.unsaved_ticks.into());
        self.is_requested || (self.unsaved_ticks > 0 && played >= self.interval.as_nanos())
    }

    fn is_predicted(&self, world: &World) -> bool {
        self.is_driven
            || world.get_resource::<Progress>().is_some_and(Progress::is_predicted)
            || world.get_resource::<IdIndex>().is_some_and(IdIndex::is_in_match)
    }

    fn save(&mut self, world: &mut World) {
        if !self.is_predicted(world) {
            let tick = world.get_resource::<Progress>().and_then(Progress::next_tick);
            world.with_store(|store, world| self.autosaver.save(tick, store, world));
        } else if let Some(snapshot) = self.confirmed.get() {
            self.autosaver.save_snapshot(self.confirmed_tick, snapshot);
        } else {
            return;
        }
        (self.is_requested, self.unsaved_ticks, self.has_failed) = (false, 0, false);
    }

    fn announce(&mut self, world: &mut World, on_failure: fn(&dyn fmt::Display)) {
        while let Some(report) = self.autosaver.next_report() {
            self.has_failed = report.result().inspect_err(|error| on_failure(error)).is_err();
            world.write_message(AutosaveMessage(report));
        }
    }
}

fn take_final_ticks(world: &mut World) -> u64 {
    world.get_resource_mut::<Progress>().map_or(0, |mut progress| progress.take_final_ticks())
}

fn end_frame(world: &mut World) {
    if world.get_resource::<Messages<AppExit>>().is_some_and(|exits| !exits.is_empty()) {
        return Autosaving::finish(world);
    }
    let ticks = take_final_ticks(world);
    let timestep = world.get_resource::<Timestep>().map_or(Duration::ZERO, |it| it.get());
    world.try_resource_scope(|world, autosaving: Mut<'_, Autosaving>| {
        let this = autosaving.into_inner();
        this.unsaved_ticks += ticks;
        this.announce(world, |_| {});
        if !this.is_predicted(world) {
            this.confirmed.clear();
            this.confirmed_tick = None;
        }
        if this.is_due(timestep) {
            this.save(world);
        }
        this.is_driven = false;
    });
}

impl fmt::Debug for Autosaving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Autosaving")
            .field("interval", &self.interval)
            .field("unsaved_ticks", &self.unsaved_ticks)
            .finish_non_exhaustive()
    }
}
