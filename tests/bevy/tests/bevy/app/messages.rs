//! Messages inside the simulation, against Bevy's own.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tickback::bevy_0_20::prelude::*;

use super::harness::*;
use crate::game::{Health, Random};

#[derive(Message, Persist, Debug, Clone, Copy)]
struct Hit(u32);

#[derive(Message, Persist)]
struct Kill(Entity);

/// What each reader has read, in order.
#[derive(Resource, Persist, Debug, Clone, Default, PartialEq)]
struct Heard([Vec<u32>; 4]);

fn read<const N: usize>(mut hits: MessageReader<Hit>, mut heard: ResMut<Heard>) {
    heard.0[N].extend(hits.read().map(|hit| hit.0));
}

fn write<const N: u32>(dice: Res<Dice>, mut hits: MessageWriter<Hit>) {
    hits.write_batch((0..(dice.0 as u32 >> N) % 3).map(|n| Hit(dice.0 as u32 * 100 + N * 10 + n)));
}

fn rules(app: &mut App, schedule: impl ScheduleLabel) {
    let command = |dice: Res<Dice>, mut commands: Commands| {
        if dice.0.is_multiple_of(4) {
            commands.write_message(Hit(7));
        }
    };
    let guarded = read::<3>.run_if(on_message::<Hit>);
    let systems = (read::<0>, write::<0>, read::<1>, command, guarded, write::<3>, read::<2>);
    app.init_resource::<Heard>().add_systems(schedule, systems.chain());
}

fn setup(app: &mut App) {
    rules(app.save_message::<Hit>().save_resource::<Heard>(), Simulation);
}

#[test]
fn every_reader_gets_what_it_would_from_bevy() {
    let (mut ours, mut theirs, mut random) = (app(setup), App::new(), Random(3));
    rules(theirs.add_message::<Hit>(), bevy_app::Update);
    for tick in 0..200 {
        let dice = random.below(1000);
        step(&mut ours, tick, dice);
        (0..random.below(4)).for_each(|_| ours.update());
        theirs.insert_resource(Dice(dice)).update();
        assert_eq!(
            ours.world().resource::<Heard>(),
            theirs.world().resource::<Heard>(),
            "tick {tick}"
        );
    }
}

#[test]
fn readers_places_roll_back() {
    let heard = assert_rollbacks_leave_no_trace(setup, |world| world.resource::<Heard>().clone());
    assert!(heard.0.iter().all(|hits| hits.len() > 300));
}

#[test]
fn a_waiting_message_finds_a_revived_entity() {
    fn kill(mut kills: MessageReader<Kill>, mut commands: Commands) {
        kills.read().for_each(|kill| commands.entity(kill.0).despawn());
    }

    fn choose(
        dice: Res<Dice>,
        all: QueryById<Entity, With<Health>>,
        mut kills: MessageWriter<Kill>,
        mut commands: Commands,
    ) {
        kills.write_batch(all.iter().nth(dice.0 % 10).map(Kill));
        commands.spawn_persistent(Health(dice.0 as u32));
    }

    let setup = |app: &mut App| {
        app.save_message::<Kill>()
            .save_component::<Health>()
            .add_systems(Simulation, (kill, choose).chain());
    };
    let alive = assert_rollbacks_leave_no_trace(setup, |world| {
        world.query::<&Health>().iter(world).count()
    });
    assert!((2..20).contains(&alive));
}

#[test]
fn one_written_outside_the_simulation_is_not_state() {
    let mut app = app(setup);
    app.world_mut().write_message(Hit(1));
    step(&mut app, 0, 3);
    assert_eq!(*app.world().resource::<Heard>(), Heard::default());
}

#[test]
fn a_system_that_reads_and_then_writes_hears_itself_in_the_next_tick() {
    fn chain_reaction(
        mut hits: ParamSet<(MessageReader<Hit>, MessageWriter<Hit>)>,
        mut heard: ResMut<Heard>,
    ) {
        let read: Vec<_> = hits.p0().read().map(|hit| hit.0).collect();
        hits.p1().write_batch(read.iter().filter(|hit| **hit > 9).map(|hit| Hit(hit / 1000)));
        heard.0[3].extend(read);
    }

    fn rules(app: &mut App, schedule: impl ScheduleLabel) {
        let systems = (read::<0>, write::<0>, read::<1>, chain_reaction, read::<2>);
        app.init_resource::<Heard>().add_systems(schedule, systems.chain());
    }

    let setup =
        |app: &mut App| rules(app.save_message::<Hit>().save_resource::<Heard>(), Simulation);
    let (mut ours, mut theirs) = (app(setup), App::new());
    rules(theirs.add_message::<Hit>(), bevy_app::Update);
    for (tick, dice) in (1000..1020).enumerate() {
        step(&mut ours, tick as u64, dice);
        theirs.insert_resource(Dice(dice)).update();
        assert_eq!(ours.world().resource::<Heard>(), theirs.world().resource::<Heard>());
    }
    assert_rollbacks_leave_no_trace(setup, |_| ());
}
