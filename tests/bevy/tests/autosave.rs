//! Autosave in a Bevy app, with real files.

use std::time::Duration;

use bevy_app::{App, AppExit, FixedUpdate, Last, Update};
use bevy_ecs::prelude::*;
use tempfile::TempDir;
use tickback::StateHash;
use tickback::autosave::{AutosaveError, AutosaveOptions, Autosaver, Report, load_newest};
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{
    AutosaveMessage, AutosavePlugin, Autosaving, CurrentStep, DriverMatch, DriverPlugin,
    LocalInputs, ServerMatch, ServerPlugin, run_step,
};
use tickback::prediction::{Server, ServerOptions};
use tickback::rollback::{Driver, PlayerId, RollbackOptions};
use tickback_allocations::count;

const TIMESTEP: Duration = Duration::from_millis(10);
const PLAYERS: [PlayerId; 2] = [PlayerId(0), PlayerId(1)];

#[derive(Component, Persist)]
#[require(Persistent)]
struct Sum(u64);

fn add(step: Option<Res<CurrentStep<u8>>>, mut sum: Single<&mut Sum>) {
    let input = |player| step.as_ref()?.inputs().get(player).copied();
    sum.0 =
        sum.0.wrapping_mul(31) ^ PLAYERS.into_iter().filter_map(input).map(u64::from).sum::<u64>();
}

struct Game {
    app: App,
    options: AutosaveOptions,
    folder: TempDir,
}

impl Game {
    fn new(configure: impl FnOnce(Autosaving) -> Autosaving) -> Self {
        Self::with(|_| {}, configure)
    }

    fn with(setup: fn(&mut App), configure: impl FnOnce(Autosaving) -> Autosaving) -> Self {
        let (mut app, folder) = (App::new(), tempfile::tempdir().unwrap());
        let options = AutosaveOptions::new(folder.path().join("saves")).with_kept(100);
        app.add_plugins((
            AutosavePlugin::default(),
            TickbackPlugin::default().with_timestep(TIMESTEP),
        ));
        setup(app.save_component::<Sum>().add_systems(Simulation, add));
        app.world_mut().spawn(Sum(1));
        app.insert_resource(configure(Autosaving::new(Autosaver::new(&options).unwrap())));
        Self { app, options, folder }
    }

    fn step(&mut self, tick: u64) {
        self.app.world_mut().with_store(|store, world| run_simulation(store, world, Tick(tick)));
    }

    /// It waits, so that no save replaces another.
    fn frame(&mut self) -> Vec<Report> {
        self.app.update();
        if let Some(mut autosaving) = self.app.world_mut().get_resource_mut::<Autosaving>() {
            assert!(autosaving.autosaver_mut().wait(Duration::from_secs(120)));
        }
        let mut messages = self.app.world_mut().resource_mut::<Messages<AutosaveMessage>>();
        messages.drain().map(|message| message.0).collect()
    }

    fn request(&mut self) {
        self.app.world_mut().resource_mut::<Autosaving>().request();
    }

    fn exit(&mut self) -> Vec<Report> {
        self.app
            .add_systems(Last, |mut exit: MessageWriter<AppExit>| _ = exit.write(AppExit::Success));
        self.frame()
    }

    fn hash(&mut self) -> StateHash {
        self.app.world_mut().with_store(|store, world| store.state_hash(world).unwrap())
    }
}

fn every(ticks: u32) -> impl FnOnce(Autosaving) -> Autosaving {
    move |autosaving| autosaving.with_interval(TIMESTEP * ticks)
}

fn contents(reports: &[Report]) -> Vec<(Option<u64>, StateHash)> {
    let files = reports.iter().map(|it| tickback::file::open(it.result().unwrap()).unwrap());
    files.map(|file| (file.tick().map(|tick| tick.0), file.snapshot().state_hash())).collect()
}

#[test]
fn it_saves_by_simulated_time_and_at_exit_and_a_new_app_goes_on() {
    let (mut game, mut reports, mut hashes) = (Game::new(every(10)), Vec::new(), Vec::new());
    for tick in 0..25 {
        game.step(tick);
        hashes.push(game.hash());
        (0..3).for_each(|_paused| reports.extend(game.frame()));
    }
    reports.extend(game.exit());
    assert_eq!(
        contents(&reports),
        [10, 20, 25].map(|tick| (Some(tick), hashes[tick as usize - 1]))
    );

    let mut next = Game::new(|it| it);
    next.app.world_mut().with_store(|store, world| {
        let found = load_newest(&game.options, store.schema()).unwrap();
        store.restore(world, found.newest().unwrap().snapshot(), TransientPolicy::Keep).unwrap();
    });
    assert_eq!(next.hash(), game.hash());
}

#[test]
fn a_request_is_served_once_and_names_no_tick_that_it_does_not_know() {
    let mut game = Game::new(|it| it.with_interval(Duration::MAX));
    let start = game.app.world_mut().with_store(|store, world| store.capture(world).unwrap());
    game.step(4);
    let stepped = game.hash();
    game.request();
    let mut reports = game.frame();
    game.app.world_mut().with_store(|store, world| {
        store.restore(world, &start, TransientPolicy::Keep).unwrap();
    });
    game.request();
    (0..3).for_each(|_| reports.extend(game.frame()));
    assert_eq!(contents(&reports), [(Some(5), stepped), (None, start.state_hash())]);
}

#[test]
fn exit_saves_only_what_has_been_played_or_requested() {
    for (plays, saves_at_exit, requests, saves) in [
        (false, true, false, 0),
        (true, true, false, 1),
        (true, false, false, 0),
        (false, false, true, 1),
    ] {
        let mut game = Game::new(|it| it.with_final_save(saves_at_exit));
        plays.then(|| game.step(0));
        requests.then(|| game.request());
        assert_eq!(contents(&game.exit()).len(), saves);
    }
}

#[test]
fn after_finishing_the_menus_empty_world_is_not_saved() {
    let mut game = Game::new(every(1));
    game.step(0);
    let played = game.hash();
    let world = game.app.world_mut();
    let hero = world.query_filtered::<Entity, With<Sum>>().single(world).unwrap();
    world.commands().queue(Autosaving::finish);
    world.commands().entity(hero).despawn();
    world.flush();
    game.step(1);
    assert_eq!(contents(&game.exit()), [(Some(1), played)]);
}

#[test]
fn a_failure_is_a_message_and_exit_tries_again() {
    let mut game = Game::new(every(1));
    let obstacle = game.folder.path().join("saves");
    std::fs::write(&obstacle, "in the way").unwrap();
    game.step(0);
    game.frame();
    assert!(matches!(game.frame()[0].result(), Err(AutosaveError::File(_))));
    std::fs::remove_file(obstacle).unwrap();
    assert_eq!(contents(&game.exit()), [(Some(1), game.hash())]);
}

#[test]
fn a_frame_that_saves_allocates_no_more_than_one_that_does_not() {
    let mut game = Game::new(every(2));
    let allocations: Vec<_> = (0..40)
        .map(|tick| {
            game.step(tick);
            let allocations = count(|| game.app.update());
            let mut autosaving = game.app.world_mut().resource_mut::<Autosaving>();
            assert!(autosaving.autosaver_mut().wait(Duration::from_secs(120)));
            allocations
        })
        .collect();
    assert_eq!(allocations[20..], [0; 20]);
}

/// It never repeats, so every prediction is wrong.
fn script(player: PlayerId, tick: u64) -> u8 {
    (tick * 7 + u64::from(player.0)) as u8
}

/// By tick, the hash at its start.
fn true_hashes() -> Vec<StateHash> {
    let mut sum = 1_u64;
    let mut game = Game::new(|it| it);
    let hash_and_step = |tick| {
        let world = game.app.world_mut();
        world.query::<&mut Sum>().single_mut(world).unwrap().0 = sum;
        sum = sum.wrapping_mul(31)
            ^ PLAYERS.map(|it| u64::from(script(it, tick))).iter().sum::<u64>();
        game.hash()
    };
    (0..64).map(hash_and_step).collect()
}

#[track_caller]
fn assert_final(reports: &[Report], ticks: &[u64]) {
    let hashes = true_hashes();
    let wanted: Vec<_> = ticks.iter().map(|&tick| (Some(tick), hashes[tick as usize])).collect();
    assert_eq!(contents(reports), wanted);
}

fn late_match(frames: u64) -> (Game, Vec<Report>) {
    let setup =
        |app: &mut App| _ = app.add_plugins(DriverPlugin::<u8>::default().with_schedule(Update));
    let (mut game, mut reports) = (Game::with(setup, every(10)), Vec::new());
    let running = DriverMatch::<u8>::new(game.app.world_mut(), RollbackOptions::default());
    let mut running = running.unwrap().with_local_players([PLAYERS[0]], 0);
    PLAYERS.into_iter().for_each(|player| running.driver_mut().join(player, Tick(0)).unwrap());
    game.app.insert_resource(running);
    for tick in 0..frames {
        let world = game.app.world_mut();
        world.resource_mut::<LocalInputs<u8>>().set(PLAYERS[0], script(PLAYERS[0], tick));
        if let Some(late) = tick.checked_sub(4) {
            let mut running = world.resource_mut::<DriverMatch<u8>>();
            running
                .driver_mut()
                .add_input(PLAYERS[1], Tick(late), Some(script(PLAYERS[1], late)))
                .unwrap();
        }
        reports.extend(game.frame());
    }
    assert!(!true_hashes().contains(&game.hash()));
    (game, reports)
}

#[test]
fn a_match_saves_only_confirmed_states() {
    let (mut game, mut reports) = late_match(30);
    game.request();
    reports.extend(game.frame());
    reports.extend(game.exit());
    assert_final(&reports, &[10, 20, 26]);
}

#[test]
fn a_match_that_is_removed_leaves_its_confirmed_state_to_save() {
    let (mut game, mut reports) = late_match(17);
    game.app.world_mut().remove_resource::<DriverMatch<u8>>();
    reports.extend(game.frame());
    reports.extend(game.exit());
    assert_final(&reports, &[10, 13]);
}

#[test]
fn a_driver_of_the_games_own_saves_nothing_until_it_confirms() {
    let (mut game, mut reports) = (Game::new(every(1000)), Vec::new());
    let mut driver: Driver<_, u8> = (game.app.world_mut())
        .with_store(|store, world| Driver::new(store, world, RollbackOptions::default()).unwrap());
    PLAYERS.into_iter().for_each(|player| driver.join(player, Tick(0)).unwrap());
    game.request();
    for tick in 0..7 {
        for player in PLAYERS.into_iter().filter(|_| tick < 3) {
            driver.add_input(player, Tick(tick), Some(script(player, tick))).unwrap();
        }
        game.app.world_mut().with_store(|store, world| {
            let advance = driver.advance(store, world, run_step).unwrap();
            (tick == 5).then(|| world.resource_mut::<Autosaving>().confirm(&advance));
        });
        reports.extend(game.frame());
        assert_eq!(reports.len(), usize::from(tick == 6));
    }
    assert_final(&reports, &[3]);
}

#[test]
fn a_ggrs_match_saves_its_confirmed_states() {
    struct Types;

    impl ggrs::Config for Types {
        type Input = u8;
        type InputPredictor = ggrs::PredictRepeatLast;
        type State = ();
        type Address = u8;
    }

    let setup =
        |app: &mut App| _ = app.add_plugins(GgrsPlugin::<Types>::default().with_schedule(Update));
    let (mut game, mut reports) = (Game::with(setup, every(10)), Vec::new());
    let session = ggrs::SessionBuilder::<Types>::new().start_synctest_session().unwrap();
    let running =
        GgrsMatch::<Types>::new(game.app.world_mut(), session, RollbackOptions::default());
    game.app.insert_non_send(running);
    for tick in 0..28 {
        let mut inputs = game.app.world_mut().resource_mut::<LocalInputs<u8>>();
        PLAYERS.into_iter().for_each(|player| inputs.set(player, script(player, tick)));
        reports.extend(game.frame());
    }
    assert_final(&reports, &[10, 20]);
}

#[test]
fn a_server_saves_every_tick_as_final() {
    let mut game = Game::with(|app| _ = app.add_plugins(ServerPlugin::<u8>::default()), every(10));
    let server = Server::new(ServerOptions::default().with_start(Tick(100)));
    game.app.insert_resource(ServerMatch::<u8>::new(server));
    let (mut reports, mut hashes) = (Vec::new(), Vec::new());
    for _tick in 0..15 {
        game.app.world_mut().run_schedule(FixedUpdate);
        hashes.push(game.hash());
        reports.extend(game.frame());
    }
    reports.extend(game.exit());
    assert_eq!(contents(&reports), [(Some(110), hashes[9]), (Some(115), hashes[14])]);
}
