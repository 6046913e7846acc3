//! Keeping the store in the world, and running the simulation's schedule.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use tickback_core::Tick;

use crate::ids::IdIndex;
use crate::park_requests::hand_over;
use crate::phase::finish_setup;
use crate::{Store, progress, tick_hooks};

pub(crate) const NOT_SET_UP: &str =
    "Tickback is not set up in this world: add `TickbackPlugin` or call `World::insert_store`";

/// The schedule of one simulation step. Only [`run_simulation`] runs it, and under rollback it runs
/// several times for one tick.
///
/// It starts out single-threaded, so systems with no stated order still run in one order.
#[derive(ScheduleLabel, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Simulation;

/// The tick that [`Simulation`] is running, or ran last.
#[derive(Resource, Debug, Clone, Copy, PartialEq, Eq)]
pub struct SimulationTick(Tick);

impl SimulationTick {
    /// The tick.
    pub const fn get(self) -> Tick {
        self.0
    }
}

/// Runs [`Simulation`] once, to take the world from the start of `tick` to the start of the next.
///
/// It is the step to give a rollback driver or a replay, which hold the store outside the world.
/// Under the plugin, systems see a `Time` and a `Time<Fixed>` that depend only on `tick`.
pub fn run_simulation(store: &mut Store, world: &mut World, tick: Tick) {
    run_tick(store, world, tick, false);
}

pub(crate) fn run_tick(store: &mut Store, world: &mut World, tick: Tick, is_predicted: bool) {
    store.backend_mut().prepare(world);
    progress::note_step(world, tick, is_predicted);
    match world.get_resource_mut::<SimulationTick>() {
        Some(mut current) => current.0 = tick,
        None => add_simulation(world, tick),
    }
    #[cfg(feature = "app")]
    let outer_time = crate::time::enter_tick(world, tick);
    set_stepping(world, true);
    tick_hooks::around(world, |world| world.run_schedule(Simulation));
    set_stepping(world, false);
    // It fails only for a schema that has no filter, and so nothing to adopt.
    let _ = store.adopt(world);
    hand_over(store, world);
    #[cfg(feature = "app")]
    crate::time::leave_tick(world, outer_time);
    #[cfg(feature = "app")]
    crate::watchers::after_step(store, world, tick);
}

fn set_stepping(world: &mut World, is_stepping: bool) {
    if let Some(mut index) = world.get_resource_mut::<IdIndex>() {
        index.bypass_change_detection().is_stepping = is_stepping;
    }
}

pub(crate) fn add_simulation(world: &mut World, tick: Tick) {
    world.insert_resource(SimulationTick(tick));
    let mut schedules = world.get_resource_or_init::<Schedules>();
    schedules.entry(Simulation).set_executor(SingleThreadedExecutor::new());
}

/// Empty while the store is lent out. Taking a box moves no entity, as `resource_scope` would.
#[derive(Resource)]
struct StoreSlot(Option<Box<Store>>);

/// Whether `with_store` has one to lend.
#[cfg(feature = "app")]
pub(crate) fn has_store(world: &World) -> bool {
    world.get_resource::<StoreSlot>().is_some_and(|slot| slot.0.is_some())
}

/// Keeps a store in its world. It cannot be implemented outside Tickback.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Component, Persist)]
/// #[require(Persistent)]
/// struct Health(u32);
///
/// // This needs no app and no plugin.
/// let mut world = World::new();
/// world.insert_store(Store::new(Schema::builder().component::<Health>().build()?, WorldId(1)));
/// world.spawn(Health(10));
///
/// let snapshot = world.with_store(|store, world| store.capture(world))?;
/// assert_eq!(snapshot.entity_count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait StoreWorldExt: sealed::Sealed {
    /// Sets Tickback up in this world: the store, the [`Simulation`] schedule, and what
    /// [`Ids`](crate::Ids) and commands need. Call it before any query is built, since only later
    /// ones leave out parked entities.
    fn insert_store(&mut self, store: Store);

    /// Takes the store out for good. The rest stays set up.
    fn remove_store(&mut self) -> Option<Store>;

    /// Lends out the store beside the world, to capture, restore or step.
    ///
    /// # Panics
    /// If the world has no store, or it is lent out already, as it is inside [`Simulation`].
    fn with_store<R>(&mut self, work: impl FnOnce(&mut Store, &mut World) -> R) -> R;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for World {}

impl StoreWorldExt for World {
    fn insert_store(&mut self, mut store: Store) {
        store.backend_mut().prepare(self);
        if !self.contains_resource::<SimulationTick>() {
            add_simulation(self, Tick(0));
        }
        self.insert_resource(StoreSlot(Some(Box::new(store))));
    }

    fn remove_store(&mut self) -> Option<Store> {
        finish_setup(self);
        self.remove_resource::<StoreSlot>()?.0.map(|store| *store)
    }

    #[track_caller]
    fn with_store<R>(&mut self, work: impl FnOnce(&mut Store, &mut World) -> R) -> R {
        finish_setup(self);
        let store = self.get_resource_mut::<StoreSlot>().expect(NOT_SET_UP).0.take();
        let mut loan = Loan { store, world: self };
        let store = loan
            .store
            .as_mut()
            .expect("the store is lent out already: `with_store` cannot be nested");
        // A system outside the simulation may have parked some.
        hand_over(store, loan.world);
        work(store, loan.world)
    }
}

/// Returns the store even after a panic.
struct Loan<'w> {
    store: Option<Box<Store>>,
    world: &'w mut World,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if let Some(mut slot) =
            self.world.get_resource_mut::<StoreSlot>().filter(|slot| slot.0.is_none())
        {
            slot.0 = self.store.take();
        }
    }
}
