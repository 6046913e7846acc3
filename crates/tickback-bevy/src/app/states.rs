//! States whose transitions happen inside the simulation, by Bevy's own systems.

use std::marker::PhantomData;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleConfigs, ScheduleLabel, SingleThreadedExecutor};
use bevy_ecs::system::ScheduleSystem;
use bevy_state::prelude::*;
use bevy_state::state::{FreelyMutableState, PreviousState, StateTransitionSystems as Phase};
use bevy_state::state_scoped::*;
use tickback_core::{Adapter, Persist, Saved, SchemaBuilder};

use crate::entities::despawn;
use crate::excused::excuse;
use crate::tick_hooks::{self, Stage};
use crate::{Bevy, Persistent};

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct Transitions;

/// Present once the first state has been entered.
#[derive(Resource, Persist)]
#[persist(crate = tickback_core, name = "bevy.entered")]
struct Entered<S> {
    #[persist(skip)]
    state: PhantomData<fn() -> S>,
}

#[derive(Persist)]
#[persist(crate = tickback_core, remote = NextState<S>, name = "NextState")]
enum NextStateDef<S: FreelyMutableState> {
    Unchanged,
    Pending(S),
    PendingIfDifferent(S),
}

/// Saves a `T` as the state that it wraps.
struct Inner<T>(PhantomData<fn() -> T>);

macro_rules! wrappers {
    ($($wrapper:ident: $save:expr, $load:expr;)*) => {$(
        impl<S: States + Persist> Adapter for Inner<$wrapper<S>> {
            type Value = $wrapper<S>;
            type Saved = S;

            fn save(value: &$wrapper<S>) -> S {
                let save: fn(&$wrapper<S>) -> &S = $save;
                save(value).clone()
            }

            fn load(state: S) -> $wrapper<S> {
                $load(state)
            }
        }
    )*};
}

wrappers! {
    State: State::get, State::new;
    PreviousState: PreviousState::get, previous;
    DespawnOnExit: |scope| &scope.0, DespawnOnExit;
    DespawnOnEnter: |scope| &scope.0, DespawnOnEnter;
    DisableOnExit: |scope| &scope.0, DisableOnExit;
    DisableOnEnter: |scope| &scope.0, DisableOnEnter;
    EnableOnExit: |scope| &scope.0, EnableOnExit;
    EnableOnEnter: |scope| &scope.0, EnableOnEnter;
}

/// Bevy has no constructor for it.
#[allow(unsafe_code)]
fn previous<S: States>(state: S) -> PreviousState<S> {
    const { assert!(size_of::<S>() == size_of::<PreviousState<S>>()) };
    // SAFETY: it has a field of this type, which by their sizes is all of it, and no invariant.
    unsafe { std::mem::transmute_copy(&std::mem::ManuallyDrop::new(state)) }
}

/// Names it like `State<Round>`, now and formerly.
fn named<S: Persist, T: Send + Sync + 'static>(
    kind: &str,
    new: fn(String) -> Saved<T>,
) -> Saved<T> {
    let name = |name| format!("{kind}<{name}>");
    S::LABEL
        .former_names
        .iter()
        .copied()
        .map(name)
        .fold(new(name(S::LABEL.name)), Saved::renamed_from)
}

pub(super) fn register<S: States + Persist>(schema: SchemaBuilder<Bevy>) -> SchemaBuilder<Bevy> {
    schema
        .resource_as(named::<S, _>("State", Saved::with::<Inner<State<S>>>))
        .resource_as(named::<S, _>("PreviousState", Saved::with::<Inner<PreviousState<S>>>))
        .resource_as(named::<S, Entered<S>>("Entered", Saved::named))
        .component_as(named::<S, _>("DespawnOnExit", Saved::with::<Inner<DespawnOnExit<S>>>))
        .component_as(named::<S, _>("DespawnOnEnter", Saved::with::<Inner<DespawnOnEnter<S>>>))
        .component_as(named::<S, _>("DisableOnExit", Saved::with::<Inner<DisableOnExit<S>>>))
        .component_as(named::<S, _>("DisableOnEnter", Saved::with::<Inner<DisableOnEnter<S>>>))
        .component_as(named::<S, _>("EnableOnExit", Saved::with::<Inner<EnableOnExit<S>>>))
        .component_as(named::<S, _>("EnableOnEnter", Saved::with::<Inner<EnableOnEnter<S>>>))
}

pub(super) fn register_mutable<S: FreelyMutableState + Persist>(
    schema: SchemaBuilder<Bevy>,
) -> SchemaBuilder<Bevy> {
    register::<S>(schema)
        .resource_as(named::<S, NextState<S>>("NextState", Saved::with::<NextStateDef<S>>))
}

/// Events are read in the tick in which they are written, so no reader has a place to restore.
fn begin<S: States>(
    mut commands: Commands,
    mut events: ResMut<Messages<StateTransitionEvent<S>>>,
    state: Option<Res<State<S>>>,
    entered: Option<Res<Entered<S>>>,
) {
    events.clear();
    if entered.is_none() {
        let entered = state.map(|state| state.get().clone());
        events.write(StateTransitionEvent {
            exited: None,
            entered,
            allow_same_state_transitions: true,
        });
        commands.insert_resource(Entered::<S> { state: PhantomData });
    }
}

/// Bevy's own systems despawn in the order of a query, which observers would see. So this goes first,
/// and leaves them only the transient entities.
fn despawn_by_id<S: States, Scope: Component>(
    ends: fn(&Scope, &StateTransitionEvent<S>) -> bool,
) -> ScheduleConfigs<ScheduleSystem> {
    let system = move |mut commands: Commands,
                       mut events: MessageReader<StateTransitionEvent<S>>| {
        let last = events.read().last().cloned();
        let Some(event) =
            last.filter(|it| it.allow_same_state_transitions || it.entered != it.exited)
        else {
            return;
        };
        commands.queue(move |world: &mut World| {
            let mut scoped =
                world.query_filtered::<(&Persistent, Entity, &Scope), Allow<Disabled>>();
            let ended = scoped.iter(world).filter(|(.., scope)| ends(scope, &event));
            let mut ended: Vec<_> = ended.map(|(id, entity, _)| (*id, entity)).collect();
            ended.sort_unstable();
            ended.into_iter().for_each(|(_, entity)| despawn(world, entity));
        });
    };
    system.into_configs()
}

pub(super) fn add<S: States>(world: &mut World, add_transitions: fn(&mut Schedule)) {
    if world.contains_resource::<Messages<StateTransitionEvent<S>>>() {
        let name = std::any::type_name::<S>();
        let is_ours = world.contains_resource::<Ticked<S>>();
        return assert!(
            is_ours,
            "`{name}` already changes by frames: save it in place of adding it"
        );
    }
    world.insert_resource(Ticked::<S>(PhantomData));
    world.init_resource::<Messages<StateTransitionEvent<S>>>();
    excuse::<Messages<StateTransitionEvent<S>>>(world);
    tick_hooks::add(world, Stage::States, |world| world.run_schedule(Transitions), |_| {});

    let schedule = world.get_resource_or_init::<Schedules>().into_inner().entry(Transitions);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule.configure_sets(
        (
            Phase::DependentTransitions,
            Phase::ExitSchedules,
            Phase::TransitionSchedules,
            Phase::EnterSchedules,
        )
            .chain(),
    );
    add_transitions(schedule);
    schedule.add_systems((
        begin::<S>.before(Phase::DependentTransitions),
        (
            despawn_by_id(|it: &DespawnOnExit<S>, event| event.exited.as_ref() == Some(&it.0))
                .before_ignore_deferred(despawn_entities_on_exit_state::<S>),
            despawn_entities_on_exit_state::<S>,
            disable_entities_on_exit_state::<S>,
            enable_entities_on_exit_state::<S>,
        )
            .in_set(Phase::ExitSchedules),
        (
            despawn_entities_when_state::<S>,
            disable_entities_when_state::<S>,
            enable_entities_when_state::<S>,
        )
            .in_set(Phase::TransitionSchedules),
        (
            despawn_by_id(|it: &DespawnOnEnter<S>, event| event.entered.as_ref() == Some(&it.0))
                .before_ignore_deferred(despawn_entities_on_enter_state::<S>),
            despawn_entities_on_enter_state::<S>,
            disable_entities_on_enter_state::<S>,
            enable_entities_on_enter_state::<S>,
        )
            .in_set(Phase::EnterSchedules),
    ));
}

#[derive(Resource)]
struct Ticked<S>(PhantomData<fn() -> S>);
