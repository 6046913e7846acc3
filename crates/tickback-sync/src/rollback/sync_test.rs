//! Finds nondeterminism in one process, by running every tick again.

use std::collections::VecDeque;
use std::fmt;

use tickback_core::__private::{
    Direction, arrange, hash_map_fields, holds_handles, scramble_hash_maps, unnoted_changes,
};
use tickback_core::backend::Backend;
use tickback_core::inspect::{Column, Role};
use tickback_core::{
    Arena, CaptureError, Diff, QueryOrder, RestoreError, Snapshot, SnapshotBuffer, Store, Tick,
    UnsavedComponent,
};

use super::map_order::{Suspects, suspects};
use super::timeline::Sizing;
use super::{Effect, Inputs, RollbackOptions, Step};

/// A tick gave another result when it ran again.
#[derive(Clone)]
#[non_exhaustive]
pub struct Divergence {
    /// The tick whose step differed.
    pub tick: Tick,
    /// The tick that the second run started from.
    pub rolled_back_to: Tick,
    /// From the state after the first run to the state after the second.
    pub diff: Diff,
    /// The position of the first effect whose key differs between the runs, if one does.
    pub first_differing_effect: Option<usize>,
    /// The components that no restore reaches: the first suspects.
    pub unsaved_components: Vec<UnsavedComponent>,
    /// The state after the first run.
    pub first: Snapshot,
    /// The state after the second run.
    pub second: Snapshot,
    order: QueryOrder,
    hash_maps: Suspects,
    /// Saved values hold handles, and the rollback has revived or removed entities.
    has_new_handles: bool,
}

impl Divergence {
    /// The saved hash maps and sets, as paths such as `Cooldowns.by_spell`, whose order of iteration
    /// was shown to change how the tick turns out.
    pub fn order_dependent_maps(&self) -> &[String] {
        &self.hash_maps.proven
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tick, rolled_back_to, diff, .. } = self;
        writeln!(f, "tick {tick} ran differently after a rollback to tick {rolled_back_to}")?;
        if !diff.is_empty() {
            write!(f, "{diff}")?;
        }
        if let Some(position) = self.first_differing_effect {
            writeln!(f, "its effects differ from position {position} on")?;
        }
        self.unsaved_components.iter().try_for_each(|unsaved| writeln!(f, "note: {unsaved}"))?;
        if self.order == QueryOrder::ById {
            writeln!(
                f,
                "note: plain queries ran in the opposite order; use id-ordered ones where it matters"
            )?;
        }
        for path in &self.hash_maps.proven {
            writeln!(
                f,
                "note: the step depends on the order in which `{path}` iterates, which is not restored; sort its entries, or use a `BTreeMap` or an `IndexMap`"
            )?;
        }
        if !self.hash_maps.possible.is_empty() {
            let paths = self.hash_maps.possible.join("`, `");
            writeln!(f, "note: hash maps iterate in another order after a restore: `{paths}`")?;
        }
        if self.has_new_handles && self.hash_maps.proven.is_empty() {
            writeln!(
                f,
                "note: entities got other handles; nothing may sort by `Entity`, or tell two dead ones apart"
            )?;
        }
        Ok(())
    }
}

/// The same report as `Display`, since that is what `unwrap` and a `?` in a test should show.
impl fmt::Debug for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a sync test stopped.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum SyncTestError {
    /// The step is not a function of the saved state and the inputs.
    #[error("{0}")]
    Diverged(Box<Divergence>),
    /// Something that was declared to change seldom has changed without a note.
    #[error("tick {tick} changed what seldom changes, and did not note it\n{diff}")]
    #[non_exhaustive]
    Unnoted {
        /// The tick whose step made the change, unless it was made before that.
        tick: Tick,
        /// From what was captured to what the world holds.
        diff: Box<Diff>,
    },
    /// The world could not be captured.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The world could not be restored.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}

/// After every tick, rolls back a whole window and checks that each tick turns out as before: the
/// hashed state, the order of queries and the keys of the effects.
///
/// Under [`QueryOrder::ById`] it does not compare the order of queries. It reverses that order for
/// the second run instead, so a step that depends on it turns out differently. Rows are reversed
/// everywhere, and archetypes where the ECS allows it.
///
/// Saved hash maps and sets iterate in another order in the second run. If a tick differs, it is run
/// again with one of them changed at a time, to name those that matter.
///
/// After each new tick it also compares what was declared to change seldom, value by value.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::rollback::{Inputs, PlayerId, RollbackOptions, Step, SyncTest};
///
/// fn step(store: &mut Store, _: &mut hecs::World, step: &mut Step<u64>) {
///     if let Some(points) = step.inputs().get(PlayerId(0)) {
///         store.resource_mut::<Score>().unwrap().0 += points;
///     }
/// }
///
/// let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default())?;
/// for points in 0..100 {
///     let inputs = Inputs::new().with_player(PlayerId(0), Some(points));
///     test.advance(&mut store, &mut world, inputs, step)?;
/// }
/// assert!(test.ticks_compared() > 100);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct SyncTest<I, E = ()> {
    /// The states as the first runs left them.
    arena: Arena,
    first_runs: VecDeque<Step<I, E>>,
    second: SnapshotBuffer,
    options: RollbackOptions,
    tick: Tick,
    ticks_compared: u64,
}

impl<I: Clone, E: Effect> SyncTest<I, E> {
    /// Starts from the world as it is. A window of 0 counts as 1, so that there is something to compare.
    ///
    /// # Errors
    /// If the world cannot be captured.
    pub fn new<B: Backend>(
        store: &mut Store<B>,
        world: &mut B::World,
        options: RollbackOptions,
    ) -> Result<Self, SyncTestError> {
        let slots = options.window.max(1) as usize + 1;
        let mut arena = Sizing::warm_up(store, world, &options).arena(slots);
        arena.capture(options.start, store, world)?;
        let (first_runs, second) = (VecDeque::with_capacity(slots), SnapshotBuffer::new());
        Ok(Self { arena, first_runs, second, tick: options.start, options, ticks_compared: 0 })
    }

    /// Runs one new tick, rolls back, and resimulates. Returns the effects of the new tick.
    ///
    /// # Errors
    /// At the first tick that differs. The world is left as the second run made it.
    pub fn advance<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        inputs: Inputs<I>,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<&[E], SyncTestError> {
        let order = store.order();
        let mut step = |store: &mut Store<B>, world: &mut B::World, run: &mut Step<I, E>| {
            if order == QueryOrder::ById {
                let direction =
                    if run.is_resimulation { Direction::Falling } else { Direction::Rising };
                arrange(store, world, direction);
            }
            step(store, world, run);
        };
        let mut run = Step::new(self.tick, inputs);
        step(store, world, &mut run);
        self.arena.capture_mut(self.tick.next(), store, world)?;
        let captured = self.arena.get(self.tick.next()).expect("it has just been captured");
        if let Some(diff) = unnoted_changes(store, world, captured, &mut self.second)? {
            return Err(SyncTestError::Unnoted { tick: self.tick, diff: Box::new(diff) });
        }
        self.tick = self.tick.next();
        if self.first_runs.len() + 1 == self.arena.slots() {
            self.first_runs.pop_front();
        }
        self.first_runs.push_back(run);

        let _quiet = self.options.quiet.enter();
        let mut states = self.arena.iter();
        let (rolled_back_to, oldest) = states.next().expect("the arena is never empty");
        let report = store.restore(world, oldest, self.options.transients)?;
        let has_new_handles = report.revived().len() + report.removed().len() > 0;
        let has_new_handles = has_new_handles && holds_handles(store.schema());
        scramble_hash_maps(store, world, oldest, self.tick.0 as u32, None);
        let mut before = oldest;
        for (first_run, (_, first)) in self.first_runs.iter().zip(states) {
            let mut run_again = |store: &mut Store<B>, world: &mut B::World| {
                let mut run = Step::new(first_run.tick, first_run.inputs.clone());
                run.is_resimulation = true;
                step(store, world, &mut run);
                run
            };
            let run = run_again(store, world);
            let second = store.capture_into(world, &mut self.second)?;
            self.ticks_compared += 1;
            let first_differing_effect = first_difference(&first_run.effects, &run.effects);
            if first_differing_effect.is_some() || differ::<B>(first, second, order) {
                let mut divergence = Box::new(Divergence {
                    tick: first_run.tick,
                    rolled_back_to,
                    diff: store.diff(first, second),
                    first_differing_effect,
                    unsaved_components: store.unsaved_components_mut(world),
                    first: first.clone(),
                    second: second.clone(),
                    order,
                    hash_maps: Suspects::default(),
                    has_new_handles,
                });
                if hash_map_fields(store.schema()).next().is_some() {
                    let transients = self.options.transients;
                    divergence.hash_maps =
                        suspects(store, world, (before, transients), |store, world| {
                            let keys: Vec<_> =
                                run_again(store, world).effects.iter().map(E::key).collect();
                            let state = store.capture(world).ok();
                            (keys, state.map(|state| outcome(&state, order)))
                        });
                    store.restore(world, &divergence.second, transients)?;
                }
                return Err(SyncTestError::Diverged(divergence));
            }
            before = first;
        }
        Ok(self.first_runs.back().map_or(&[], Step::emitted))
    }

    /// The tick that the world is at: the next to run.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// How many resimulated ticks have been compared with their first runs.
    pub fn ticks_compared(&self) -> u64 {
        self.ticks_compared
    }
}

/// Bytes may differ in unhashed fields and empty tables, which do not count.
fn differ<B: Backend>(first: &Snapshot, second: &Snapshot, order: QueryOrder) -> bool {
    // An ECS that cannot order its archetypes promises no order to entities with sprites.
    let is_bare = |state: &Snapshot| {
        let is_local = |column: Column<'_>| column.saved_type().role() == Role::Local;
        state.tables().all(|table| !table.holds_unsaved() && !table.columns().any(is_local))
    };
    let is_promised = || B::CAN_REORDER_ARCHETYPES || (is_bare(first) && is_bare(second));
    let is_reordered =
        || order == QueryOrder::Exact && !first.ids().eq(second.ids()) && is_promised();
    first != second && (first.state_hash() != second.state_hash() || is_reordered())
}

/// All that [`differ`] compares.
fn outcome(state: &Snapshot, order: QueryOrder) -> impl PartialEq + use<> {
    (state.state_hash(), Vec::from_iter(state.ids().filter(|_| order == QueryOrder::Exact)))
}

fn first_difference<E: Effect>(first: &[E], second: &[E]) -> Option<usize> {
    let key = |effects: &[E], position: usize| effects.get(position).map(E::key);
    (0..first.len().max(second.len())).find(|at| key(first, *at) != key(second, *at))
}
