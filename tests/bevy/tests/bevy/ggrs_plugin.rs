//! The ggrs plugin over an in-memory network: spectators, skipped frames, polling and errors.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use bevy_app::{App, PreUpdate, Update};
use bevy_ecs::error::{FallbackErrorHandler, Severity};
use bevy_ecs::prelude::*;
use ggrs::{
    GgrsError, GgrsEvent, NonBlockingSocket, PlayerType, SessionBuilder, SessionState,
    SyncTestSession,
};
use tickback::bevy_0_20::CurrentStep;
use tickback::bevy_0_20::ggrs_0_13::{
    GgrsMatch, GgrsPlugin, GgrsSession, GgrsSystems, LocalInputs, SessionMessage,
};
use tickback::bevy_0_20::prelude::*;
use tickback::rollback::ggrs_0_13::ServeError;
use tickback::rollback::{AdvanceError, PlayerId, RollbackOptions};
use tickback::{CaptureError, StateHash};

use crate::game::{Health, Score, schema};

const SPECTATOR: usize = 2;

struct Types;

impl ggrs::Config for Types {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

type Match = GgrsMatch<Types>;
type Network = Rc<RefCell<[Vec<(usize, ggrs::Message)>; 3]>>;

struct Socket(usize, Network);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &ggrs::Message, to: &usize) {
        self.1.borrow_mut()[*to].push((self.0, message.clone()));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, ggrs::Message)> {
        std::mem::take(&mut self.1.borrow_mut()[self.0])
    }
}

#[derive(Resource, Default)]
struct Seen {
    hashes: Vec<StateHash>,
    frames_to_skip: Vec<u32>,
}

fn press(running: NonSend<Match>, mut inputs: ResMut<LocalInputs<u8>>) {
    for player in [0, 1] {
        inputs.set(PlayerId(player), (running.driver().tick().0 / u64::from(2 + player)) as u8);
    }
}

fn tally(step: Res<CurrentStep<u8>>, mut score: ResMut<Score>) {
    for input in step.inputs().iter().filter_map(|(_, input)| input) {
        score.0 = score.0.wrapping_mul(31).wrapping_add(u32::from(*input) + 1);
    }
}

fn take_notes(
    running: NonSend<Match>,
    mut events: MessageReader<SessionMessage<Types>>,
    mut seen: ResMut<Seen>,
) {
    let confirmed = running.driver().last_advance().confirmed();
    seen.hashes.extend(confirmed.map(|tick| tick.state_hash().unwrap()));
    for SessionMessage(event) in events.read() {
        if let GgrsEvent::WaitRecommendation { skip_frames } = event {
            seen.frames_to_skip.push(*skip_frames);
        }
    }
}

fn new_app(session: impl Into<GgrsSession<Types>>) -> App {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::new(schema(), WorldId(1)))
        .add_plugins(GgrsPlugin::<Types>::default().with_schedule(Update))
        .insert_resource(Score(0))
        .init_resource::<Seen>()
        .add_systems(Simulation, tally)
        .add_systems(Update, (press.before(GgrsSystems), take_notes.after(GgrsSystems)));
    let running = Match::new(app.world_mut(), session, RollbackOptions::default());
    app.world_mut().insert_non_send(running);
    app
}

fn builder() -> SessionBuilder<Types> {
    SessionBuilder::new().with_disconnect_timeout(Duration::from_secs(600))
}

fn player(network: &Network, own: usize, builder: SessionBuilder<Types>) -> App {
    let builder = builder.add_player(PlayerType::Local, own).unwrap();
    let builder = builder.add_player(PlayerType::Remote(1 - own), 1 - own).unwrap();
    new_app(builder.start_p2p_session(Socket(own, network.clone())).unwrap())
}

fn players() -> [App; 2] {
    let network = Network::default();
    [0, 1].map(|own| player(&network, own, builder()))
}

/// Two players, and a spectator of the first.
fn watched_match() -> [App; 3] {
    let network = Network::default();
    let host = builder().add_player(PlayerType::Spectator(SPECTATOR), SPECTATOR).unwrap();
    let spectator = builder().with_catchup_speed(4).unwrap();
    let spectator = spectator.start_spectator_session(0, Socket(SPECTATOR, network.clone()));
    [player(&network, 0, host), player(&network, 1, builder()), new_app(spectator)]
}

fn sync_test() -> SyncTestSession<Types> {
    builder().start_synctest_session().unwrap()
}

fn play(apps: &mut [App], frames: u32) {
    (0..frames).for_each(|_| apps.iter_mut().for_each(App::update));
}

fn running(app: &App) -> &Match {
    app.world().non_send()
}

fn tick(app: &App) -> Tick {
    running(app).driver().tick()
}

fn seen(app: &App) -> &Seen {
    app.world().resource()
}

#[track_caller]
fn assert_agree(left: &App, right: &App, ticks: usize) {
    assert_eq!(seen(left).hashes[..ticks], seen(right).hashes[..ticks]);
    assert_ne!(seen(left).hashes[0], seen(left).hashes[ticks - 1]);
}

#[test]
fn a_spectator_catches_up_and_has_the_players_states() {
    let mut apps = watched_match();
    play(&mut apps, 40);
    play(&mut apps[..SPECTATOR], 30);
    let before = tick(&apps[SPECTATOR]);
    play(&mut apps, 1);
    assert_eq!(tick(&apps[SPECTATOR]).since(before), 4);
    play(&mut apps, 60);
    assert_agree(&apps[0], &apps[SPECTATOR], 100);
}

#[test]
fn a_spectator_that_falls_too_far_behind_stops_without_a_panic() {
    let mut apps = watched_match();
    play(&mut apps, 40);
    play(&mut apps[..SPECTATOR], 80);
    play(&mut apps, 10);
    let (before, hosts) = (tick(&apps[SPECTATOR]), tick(&apps[0]));
    play(&mut apps, 10);
    let error = ServeError::Ggrs(GgrsError::SpectatorTooFarBehind);
    assert_eq!((running(&apps[SPECTATOR]).error(), tick(&apps[SPECTATOR])), (Some(&error), before));
    assert!(tick(&apps[0]) > hosts);
}

#[test]
fn a_player_who_is_ahead_skips_the_frames_that_ggrs_recommends() {
    let mut apps = players();
    play(&mut apps, 20);
    play(&mut apps[..1], 6);
    // Peers tell each other their leads every 200 ms, and ggrs averages them over 30 frames.
    let skip = (0..2000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(2));
        play(&mut apps, 1);
        seen(&apps[0]).frames_to_skip.first().copied()
    });
    let (skip, before) = (skip.unwrap(), apps.each_ref().map(tick));
    for _ in 0..skip {
        play(&mut apps, 1);
        assert!(running(&apps[0]).driver().last_advance().is_waiting());
    }
    assert_eq!(apps.each_ref().map(tick), [before[0], before[1] + u64::from(skip)]);
    play(&mut apps, 1);
    assert_eq!(tick(&apps[0]), before[0].next());
    play(&mut apps, 20);
    assert_agree(&apps[0], &apps[1], before[0].0 as usize + 10);
}

#[test]
fn the_session_is_polled_in_frames_without_a_tick() {
    let mut apps = players();
    for _ in 0..20 {
        apps.iter_mut().for_each(|app| app.world_mut().run_schedule(PreUpdate));
    }
    let GgrsSession::P2p(session) = running(&apps[0]).session() else { panic!("not a player") };
    assert_eq!((session.current_state(), tick(&apps[0])), (SessionState::Running, Tick(0)));
}

#[test]
fn an_error_is_reported_once_and_stops_the_match_until_a_restart() {
    thread_local!(static REPORTED: RefCell<Vec<BevyError>> = const { RefCell::new(Vec::new()) });
    let mut apps = [new_app(sync_test())];
    apps[0].insert_resource(FallbackErrorHandler(|error, _| {
        REPORTED.with_borrow_mut(|reported| reported.push(error));
    }));
    play(&mut apps, 1);
    let world = apps[0].world_mut();
    let id = world.with_store(|store, world| store.spawn(world, Health(1)));
    let twin = world.spawn((Persistent::new(id), Health(2))).id();
    play(&mut apps, 5);

    let error = ServeError::Advance(AdvanceError::Capture(CaptureError::DuplicateId(id)));
    assert_eq!((running(&apps[0]).error(), tick(&apps[0])), (Some(&error), Tick(1)));
    let reported = REPORTED.take();
    let [only] = &reported[..] else { panic!("{reported:?}") };
    assert_eq!((only.downcast_ref(), only.severity()), (Some(&error), Severity::Error));

    let world = apps[0].world_mut();
    world.despawn(twin);
    let mut stopped = world.remove_non_send::<Match>().unwrap();
    stopped.restart(world, sync_test(), Tick(1));
    world.insert_non_send(stopped);
    play(&mut apps, 10);
    assert_eq!((running(&apps[0]).error(), tick(&apps[0])), (None, Tick(11)));
}

#[test]
fn a_failed_advance_reports_no_tick_a_second_time() {
    let mut apps = [new_app(sync_test())];
    let cheat = |mut runs: Local<u32>, tick: Res<SimulationTick>, mut score: ResMut<Score>| {
        *runs += 1;
        if tick.get() >= Tick(10) {
            score.0 ^= *runs;
        }
    };
    apps[0].add_systems(Simulation, cheat.after(tally));
    play(&mut apps, 20);
    let error = running(&apps[0]).error();
    assert!(matches!(error, Some(ServeError::Ggrs(GgrsError::MismatchedChecksum { .. }))));
    assert_eq!(seen(&apps[0]).hashes.len() as u64, running(&apps[0]).driver().confirmed_tick().0);
}

fn disconnect(app: &mut App, handle: usize) {
    match app.world_mut().non_send_mut::<Match>().session_mut() {
        GgrsSession::P2p(session) => session.disconnect_player(handle).unwrap(),
        _ => unreachable!("it is a player's"),
    }
}

#[test]
fn the_last_player_plays_on_when_all_inputs_of_the_leaver_have_been_played() {
    let mut apps = players();
    play(&mut apps, 40);
    let [mut stayer, _] = apps;
    stayer.world_mut().run_schedule(PreUpdate);
    disconnect(&mut stayer, 1);
    let before = tick(&stayer);
    (0..20).for_each(|_| stayer.update());
    assert!(running(&stayer).error().is_none() && tick(&stayer) > before + 15);
    assert_eq!(seen(&stayer).hashes.len() as u64, tick(&stayer).0);
}

#[test]
fn two_of_three_players_play_on_from_a_handover() {
    let session = |network: &Network, own, count| {
        let add = |builder: SessionBuilder<Types>, handle| {
            let kind = if handle == own { PlayerType::Local } else { PlayerType::Remote(handle) };
            builder.add_player(kind, handle).unwrap()
        };
        let builder = (0..count).fold(builder().with_num_players(count).unwrap(), add);
        builder.start_p2p_session(Socket(own, network.clone())).unwrap()
    };
    let network = Network::default();
    let mut apps = [0, 1, 2].map(|own| new_app(session(&network, own, 3)));
    play(&mut apps, 40);
    let [_, first, second] = apps;
    let mut apps = [first, second];
    disconnect(&mut apps[0], 0);
    play(&mut apps, 20);
    assert!(matches!(running(&apps[0]).error(), Some(ServeError::PlayersLeft { .. })));

    let handover = apps[1].world_mut().with_store(|store, world| {
        world.non_send::<Match>().driver().handover(store, &[1, 2].map(PlayerId)).unwrap()
    });
    let network = Network::default();
    for (own, app) in apps.iter_mut().enumerate() {
        let world = app.world_mut();
        let mut running = world.remove_non_send::<Match>().unwrap();
        running.play_on(world, session(&network, own, 2), &handover).unwrap();
        world.insert_non_send(running);
        world.insert_resource(Seen::default());
    }
    play(&mut apps, 40);
    assert_agree(&apps[0], &apps[1], 20);
    // Player 1 now has handle 0, and must still get its own input.
    let last = running(&apps[1]).driver().last_advance().confirmed().last().unwrap();
    assert_eq!(last.inputs().get(PlayerId(1)), Some(&((last.tick().0 / 3) as u8)));
}
