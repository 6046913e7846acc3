//! States inside the simulation, against Bevy's own.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::restoring;

use super::harness::*;
use crate::game::{Health, Random};

#[derive(States, Persist, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Round {
    #[default]
    Warmup,
    Fight,
    Over,
}

#[derive(SubStates, Persist, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[source(Round = Round::Fight)]
enum Pace {
    #[default]
    Calm,
    Frantic,
}

#[derive(Persist, Debug, Clone, PartialEq, Eq, Hash)]
struct Resting;

impl ComputedStates for Resting {
    type SourceStates = Round;

    fn compute(round: Round) -> Option<Self> {
        (round != Round::Fight).then_some(Self)
    }
}

#[derive(Resource, Persist, Debug, Clone, Default, PartialEq)]
struct Log(Vec<String>);

fn note(what: &'static str) -> impl Fn(ResMut<Log>) {
    move |mut log| log.0.push(what.into())
}

fn decide(dice: Res<Dice>, mut round: ResMut<NextState<Round>>, mut pace: ResMut<NextState<Pace>>) {
    match dice.0 % 12 {
        0 => round.set(Round::Warmup),
        1 | 2 => round.set(Round::Fight),
        3 => round.set(Round::Over),
        4 | 5 => pace.set(Pace::Frantic),
        _ => {}
    }
}

fn rules(app: &mut App, schedule: impl bevy_ecs::schedule::ScheduleLabel) {
    let fighter = |mut commands: Commands| {
        commands.spawn((Persistent::default(), Health(1), DespawnOnExit(Round::Fight)));
    };
    let count =
        |all: Query<&Health>, mut log: ResMut<Log>| log.0.push(all.iter().count().to_string());
    let frantic = note("frantic").run_if(in_state(Pace::Frantic));
    let resting = note("resting").run_if(in_state(Resting));
    app.init_resource::<Log>()
        .add_systems(OnEnter(Round::Warmup), note("enter warmup"))
        .add_systems(OnEnter(Round::Fight), (note("enter fight"), fighter))
        .add_systems(OnExit(Round::Fight), note("exit fight"))
        .add_systems(OnTransition { exited: Round::Fight, entered: Round::Over }, note("won"))
        .add_systems(OnEnter(Pace::Frantic), note("enter frantic"))
        .add_systems(schedule, (decide, frantic, resting, count).chain());
}

fn setup(app: &mut App) {
    app.save_state(Round::Warmup).save_sub_state::<Pace>().save_computed_state::<Resting>();
    rules(app.save_resource::<Log>().save_component::<Health>(), Simulation);
}

#[test]
fn a_tick_does_what_a_frame_of_bevy_does() {
    let (mut ours, mut theirs, mut random) = (app(setup), App::new(), Random(3));
    theirs.add_plugins(StatesPlugin).init_state::<Round>().add_sub_state::<Pace>();
    rules(theirs.add_computed_state::<Resting>(), bevy_app::Update);
    for tick in 0..300 {
        let dice = random.below(1000);
        step(&mut ours, tick, dice);
        theirs.insert_resource(Dice(dice)).update();
        assert_eq!(ours.world().resource::<Log>(), theirs.world().resource::<Log>(), "tick {tick}");
    }
}

#[test]
fn transitions_roll_back() {
    let log = assert_rollbacks_leave_no_trace(setup, |world| world.resource::<Log>().clone());
    for entry in ["enter warmup", "exit fight", "won", "enter frantic", "frantic", "resting", "1"] {
        assert!(log.0.iter().any(|it| it == entry), "{entry}");
    }
}

#[test]
fn a_fresh_app_goes_on_from_a_snapshot_without_entering_again() {
    let (mut first, mut second) = (app(setup), app(setup));
    step(&mut first, 0, 1);
    step(&mut first, 1, 3);
    restore(&mut second, &capture(&mut first));
    for app in [&mut first, &mut second] {
        step(app, 2, 11);
    }
    assert_eq!(hash(&mut first), hash(&mut second));
    assert_eq!(*second.world().resource::<State<Round>>().get(), Round::Over);
}

#[test]
#[should_panic = "already changes by frames"]
fn a_state_cannot_change_by_frames_too() {
    App::new().add_plugins(StatesPlugin).init_state::<Round>().save_state(Round::Warmup);
}

#[test]
fn scoped_entities_go_in_the_same_order_after_a_rollback() {
    fn recruit(dice: Res<Dice>, all: QueryById<Entity, With<Health>>, mut commands: Commands) {
        all.iter().nth((dice.0 >> 12) % 12).inspect(|it| commands.entity(*it).despawn());
        let mut new = commands.spawn_persistent(Health(dice.0 as u32));
        match (dice.0 >> 8) % 2 {
            0 => new.insert(DespawnOnExit(Round::Fight)),
            _ => new.insert(DespawnOnEnter(Round::Over)),
        };
    }

    fn mourn(gone: On<Remove<Health>>, all: Query<&Health>, mut log: ResMut<Log>) {
        log.0.push(all.get(gone.entity).unwrap().0.to_string());
    }

    let setup = |app: &mut App| {
        setup(app);
        app.add_systems(Simulation, recruit).add_observer(mourn.run_if(not(restoring)));
    };
    assert_rollbacks_leave_no_trace(setup, |_| ());
}

#[test]
fn what_a_state_disables_and_enables_reaches_a_fresh_app() {
    let setup = |app: &mut App| _ = app.add_plugins(setup).save_with(|it| it.disabled());
    let (mut first, mut second) = (app(setup), app(setup));
    let world = first.world_mut();
    world.spawn((Persistent::default(), DisableOnExit(Round::Warmup), EnableOnExit(Round::Fight)));
    world.spawn((Persistent::default(), DisableOnEnter(Round::Fight), EnableOnEnter(Round::Over)));
    restore(&mut second, &capture(&mut first));
    for (tick, dice) in [1, 3, 11].into_iter().enumerate() {
        step(&mut first, tick as u64, dice);
        step(&mut second, tick as u64, dice);
        assert_eq!(hash(&mut first), hash(&mut second), "tick {tick}");
    }
}
