//! The plugins that run a match.

use std::sync::Mutex;
use std::time::Duration;

use bevy_app::{App, FixedUpdate, Startup, Update};
use bevy_ecs::error::{ErrorContext, FallbackErrorHandler};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{
    CurrentStep, DriverMatch, DriverPlugin, EffectMessage, LocalInputs, SyncTestPlugin, run_step,
};
use tickback::replay::{Log, PlayOptions, Player, StepReplayer};
use tickback::rollback::{Effect, EffectStatus, PlayerId, RollbackOptions};

use super::harness::*;
use crate::game::{Health, Sprite};

const PLAYERS: [PlayerId; 2] = [PlayerId(0), PlayerId(1)];

struct Types;

impl ggrs::Config for Types {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = u8;
}

#[derive(Clone)]
struct Bang;

impl Effect for Bang {
    type Key = ();
    fn key(&self) {}
}

/// Half of what it spawns has a sprite.
fn shoot(
    mut step: ResMut<CurrentStep<u8, Bang>>,
    all: QueryById<Entity, With<Health>>,
    mut commands: Commands,
) {
    for player in PLAYERS {
        let Some(&input) = step.inputs().get(player) else { continue };
        let mut new = commands.spawn_persistent(Health(input.into()));
        if input & 1 == 1 {
            new.insert(Sprite(0));
            step.emit(Bang);
        }
    }
    all.iter().skip(3).step_by(2).take(2).for_each(|it| commands.entity(it).despawn());
}

fn game(app: &mut App) {
    app.save_component::<Health>().add_systems(Simulation, shoot);
}

fn script(player: PlayerId, tick: Tick) -> u8 {
    (tick.0 / 3 * 7 + u64::from(player.0)) as u8
}

fn start(app: &mut App, local: &[PlayerId]) {
    let running =
        DriverMatch::<u8, Bang>::new(app.world_mut(), RollbackOptions::default()).unwrap();
    let mut running = running.with_local_players(local.iter().copied(), 0);
    PLAYERS.into_iter().for_each(|player| running.driver_mut().join(player, Tick(0)).unwrap());
    app.insert_resource(running);
}

/// The second player's inputs come `delay` frames late, if that player is not local.
fn play(app: &mut App, delay: Option<u64>) -> Vec<tickback::StateHash> {
    let mut hashes = Vec::new();
    for tick in (0..60).map(Tick) {
        let world = app.world_mut();
        for player in PLAYERS {
            world.resource_mut::<LocalInputs<u8>>().set(player, script(player, tick));
        }
        if let Some(late) = delay.and_then(|delay| tick.0.checked_sub(delay)).map(Tick) {
            let mut running = world.resource_mut::<DriverMatch<u8, Bang>>();
            running
                .driver_mut()
                .add_input(PLAYERS[1], late, Some(script(PLAYERS[1], late)))
                .unwrap();
        }
        app.update();
        let advance = app.world().resource::<DriverMatch<u8, Bang>>().driver().last_advance();
        hashes.extend(advance.confirmed().map(|tick| tick.state_hash().unwrap()));
    }
    hashes.truncate(50);
    hashes
}

fn driven() -> App {
    app(|app| {
        _ = app.add_plugins((game, DriverPlugin::<u8, Bang>::default().with_schedule(Update)))
    })
}

#[test]
fn a_driven_match_with_late_inputs_records_what_one_on_time_plays() {
    let (mut on_time, mut late) = (driven(), driven());
    start(&mut on_time, &PLAYERS);
    start(&mut late, &PLAYERS[..1]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.replay");
    late.world_mut().resource_scope(|world, mut running: Mut<DriverMatch<u8, Bang>>| {
        running.record(world, &path, "test").unwrap();
    });
    let hashes = play(&mut on_time, None);
    assert_eq!((hashes.len(), &hashes), (50, &play(&mut late, Some(4))));
    late.world_mut().remove_resource::<DriverMatch<u8, Bang>>();

    let log = Log::open(&path).unwrap();
    driven().world_mut().with_store(|store, world| {
        let rules = StepReplayer::new(run_step::<u8, Bang>);
        let mut player =
            Player::with_replayer(&log, store, PlayOptions::new("test"), rules).unwrap();
        player.seek(store, world, Tick(49), TransientPolicy::Keep).unwrap();
        assert_eq!(store.state_hash(world).unwrap(), hashes[49]);
    });
}

#[test]
fn a_second_match_starts_equal() {
    let mut peers = [driven(), driven()];
    for (position, peer) in peers.iter_mut().enumerate() {
        start(peer, &PLAYERS);
        play(peer, None);
        (0..position * 5).for_each(|_| peer.update());
        // One peer clears its world before it removes the match, and the other after.
        if position == 1 {
            despawn_all(peer.world_mut());
        }
        end_match(peer);
        start(peer, &PLAYERS);
    }
    let [first, second] = peers.each_mut().map(|peer| play(peer, None));
    assert_eq!(first, second);
}

fn ggrs_sync_test<E: Effect + Send + Sync + 'static>(app: &mut App) {
    let session = ggrs::SessionBuilder::<Types>::new().start_synctest_session().unwrap();
    let running = GgrsMatch::<Types, E>::new(app.world_mut(), session, RollbackOptions::default());
    app.insert_non_send(running);
}

#[test]
#[should_panic = "u8, bevy::app::matches::Bang>`: the app has one for"]
fn a_match_that_no_plugin_would_advance_is_refused() {
    let mut app = app(|app| _ = app.add_plugins(GgrsPlugin::<Types, Bang>::default()));
    start(&mut app, &PLAYERS);
}

#[test]
fn a_match_of_another_effect_type_names_both() {
    let panic = std::panic::catch_unwind(|| {
        ggrs_sync_test::<()>(&mut app(|app| {
            _ = app.add_plugins(GgrsPlugin::<Types, Bang>::default())
        }));
    });
    let message = panic.unwrap_err().downcast::<String>().unwrap();
    assert!(
        message.contains("matches::Types>`") && message.contains("matches::Bang>`"),
        "{message}"
    );
}

#[test]
fn an_app_that_is_never_finished_ticks_at_the_timestep() {
    let timestep = Duration::from_millis(20);
    let mut app = App::new();
    app.add_plugins((
        GgrsPlugin::<Types>::default(),
        TickbackPlugin::default().with_timestep(timestep),
    ));
    app.add_plugins(bevy_time::TimePlugin).update();
    assert_eq!(app.world().resource::<Time<Fixed>>().timestep(), timestep);
}

fn run_fixed(app: &mut App, ticks: u64) {
    for tick in (0..ticks).map(Tick) {
        for player in PLAYERS {
            app.world_mut().resource_mut::<LocalInputs<u8>>().set(player, script(player, tick));
        }
        app.world_mut().run_schedule(FixedUpdate);
    }
}

#[test]
fn a_correct_game_with_sprites_passes_the_sync_test_in_either_order() {
    for order in [QueryOrder::ById, QueryOrder::Exact] {
        let mut app = App::new();
        app.add_plugins((
            TickbackPlugin::default().with_order(order),
            game,
            SyncTestPlugin::<u8, Bang>::default(),
        ));
        run_fixed(&mut app, 60);
        assert_eq!(app.world().resource::<SimulationTick>().get(), Tick(59));
        let mut effects = app.world_mut().resource_mut::<Messages<EffectMessage<Bang>>>();
        assert_eq!(effects.drain().filter(|it| it.0.status == EffectStatus::Delivered).count(), 60);
    }
}

#[test]
fn state_in_a_local_is_traced_to_its_field() {
    static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

    fn heal(mut runs: Local<u32>, mut all: Query<&mut Health>) {
        *runs += 1;
        all.iter_mut().for_each(|mut health| health.0 += *runs);
    }

    let own = app(|app| _ = app.add_plugins((game, SyncTestPlugin::<u8, Bang>::default())));
    let mut theirs = app(|app| _ = app.add_plugins((game, GgrsPlugin::<Types, Bang>::default())));
    ggrs_sync_test::<Bang>(&mut theirs);
    for mut app in [own, theirs] {
        let note =
            |error: BevyError, _: ErrorContext| ERRORS.lock().unwrap().push(error.to_string());
        app.insert_resource(FallbackErrorHandler(note)).add_systems(Simulation, heal.after(shoot));
        run_fixed(&mut app, 20);
        let errors = std::mem::take(&mut *ERRORS.lock().unwrap());
        let [error] = &errors[..] else { panic!("{errors:?}") };
        assert!(
            ["tick ", "entity 1: Health.0", "`Health` is written by"]
                .iter()
                .all(|part| error.contains(part)),
            "{error}"
        );
    }
}

fn end_match(app: &mut App) {
    let world = app.world_mut();
    world.remove_resource::<DriverMatch<u8, Bang>>();
    despawn_all(world);
}

fn despawn_all(world: &mut World) {
    let all: Vec<_> = world.query_filtered::<Entity, With<Persistent>>().iter(world).collect();
    all.into_iter().for_each(|entity| _ = world.despawn(entity));
}

#[test]
fn no_message_of_one_match_reaches_the_next() {
    #[derive(Message, Persist)]
    struct Now(u64);

    let hashes = [3, 5].map(|ticks| {
        let mut app = app(|app| {
            let tell = |tick: Res<SimulationTick>, mut messages: MessageWriter<Now>| {
                messages.write(Now(tick.get().0));
            };
            app.add_plugins((game, DriverPlugin::<u8, Bang>::default()));
            app.save_message::<Now>().add_systems(Simulation, tell);
        });
        app.world_mut().spawn(Persistent::default());
        start(&mut app, &PLAYERS);
        (0..ticks).for_each(|_| app.world_mut().run_schedule(FixedUpdate));
        end_match(&mut app);
        hash(&mut app)
    });
    assert_eq!(hashes[0], hashes[1]);
}

/// As when a replay is watched after a match.
#[test]
fn a_step_that_empties_the_world_takes_the_same_ids_after_a_match() {
    fn replace(all: Query<Entity, With<Persistent>>, mut commands: Commands) {
        all.iter().for_each(|entity| commands.entity(entity).despawn());
        commands.spawn_persistent(Health(1));
    }

    let [mut fresh, mut veteran] = [0; 2]
        .map(|_| app(|app| _ = app.save_component::<Health>().add_systems(Simulation, replace)));
    start(&mut veteran, &PLAYERS);
    end_match(&mut veteran);
    for tick in 0..3 {
        step(&mut fresh, tick, 0);
        step(&mut veteran, tick, 0);
        assert_eq!(hash(&mut fresh), hash(&mut veteran), "tick {tick}");
    }
}

#[test]
fn what_startup_spawns_after_the_match_is_made_outlasts_a_rollback() {
    let hashes = [true, false].map(|is_early| {
        let mut app = App::new();
        app.add_plugins((TickbackPlugin::default(), game))
            .add_plugins(DriverPlugin::<u8, Bang>::default().with_schedule(Update))
            .add_systems(Startup, |mut commands: Commands| {
                commands.spawn_persistent(Health(1_000));
            });
        if !is_early {
            app.update();
        }
        start(&mut app, &PLAYERS[..1]);
        play(&mut app, Some(4))
    });
    assert_eq!((hashes[0].len(), &hashes[0]), (50, &hashes[1]));
}

#[test]
fn a_match_that_waits_for_local_inputs_which_it_does_not_read_says_so_once() {
    static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

    for (local, expected) in [(&PLAYERS[..0], 1), (&PLAYERS[..1], 0)] {
        let mut app = app(|app| _ = app.add_plugins((game, DriverPlugin::<u8, Bang>::default())));
        let note =
            |error: BevyError, _: ErrorContext| ERRORS.lock().unwrap().push(error.to_string());
        app.insert_resource(FallbackErrorHandler(note));
        start(&mut app, local);
        run_fixed(&mut app, 20);
        let errors = std::mem::take(&mut *ERRORS.lock().unwrap());
        assert_eq!(errors.len(), expected, "{errors:?}");
        assert!(
            errors.iter().all(|it| it.contains("player 0") && it.contains("with_local_players"))
        );
    }
}
