//! ggrs sessions over an in-memory network that delays by a number of polls, and so needs no clock.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use ggrs::{DesyncDetection, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder};
use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::ggrs_0_13::{GgrsDriver, ServeError, Session};
use tickback::rollback::{Advance, Desync, PlayerId, RollbackOptions, Step};

use crate::brawl::{self, A, Audience, B, Cue, Fighter, new_world, on_time, script, scripted};

const DELAY_POLLS: u64 = 3;
const SPECTATOR: usize = 2;

pub struct Types;

impl ggrs::Config for Types {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

#[derive(Default)]
pub struct Inbox {
    polls: u64,
    messages: VecDeque<(u64, usize, Message)>,
}

pub type Network = Rc<RefCell<[Inbox; 3]>>;

pub struct Socket(pub usize, pub Network);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        let inbox = &mut self.1.borrow_mut()[*to];
        inbox.messages.push_back((inbox.polls + DELAY_POLLS, self.0, message.clone()));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let inbox = &mut self.1.borrow_mut()[self.0];
        inbox.polls += 1;
        let due = inbox.messages.partition_point(|(due, ..)| *due <= inbox.polls);
        inbox.messages.drain(..due).map(|(_, from, message)| (from, message)).collect()
    }
}

pub struct Node<S> {
    pub session: S,
    pub store: Store,
    pub world: World,
    pub driver: GgrsDriver<Hecs, u8, Cue>,
    pub audience: Audience,
    goes_astray_at: Option<Tick>,
    pub desyncs: Vec<Desync>,
}

pub type Player = Node<P2PSession<Types>>;

impl<S: Session<Config = Types>> Node<S> {
    pub fn new(session: S) -> Self {
        let (mut store, mut world) = new_world();
        let driver = GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
        let audience = Audience::default();
        Self { session, store, world, driver, audience, goes_astray_at: None, desyncs: Vec::new() }
    }

    fn advance(&mut self) -> Advance<'_, Hecs, u8, Cue> {
        let step = |store: &mut Store, world: &mut World, step: &mut Step<u8, Cue>| {
            brawl::step(store, world, step);
            if Some(step.tick()) == self.goes_astray_at {
                world.query_mut::<&mut Fighter>().into_iter().next().unwrap().wounds += 1;
            }
        };
        let advance =
            self.driver.advance(&mut self.session, &mut self.store, &mut self.world, step);
        let advance = advance.unwrap();
        self.audience.watch(&advance, &self.world);
        self.desyncs.extend_from_slice(advance.desyncs());
        advance
    }

    /// Checks all that is final against a game with no driver, and says how many snapshots there were.
    fn assert_on_time(&self) -> usize {
        let confirmed = self.driver.confirmed_tick().0;
        let (seen, expected) = (&self.audience, on_time(confirmed, |tick| scripted(2, tick)));
        assert!(seen.history.ticks.iter().all(|(tick, entry)| expected.ticks[tick] == *entry));
        assert!(seen.confirmed_inputs.iter().eq(expected.ticks.values().map(|(_, inputs)| inputs)));
        assert_eq!(seen.history.effects, expected.effects);
        assert!(self.desyncs.is_empty() && confirmed >= 100);
        seen.history.ticks.len()
    }
}

impl Player {
    pub fn play(&mut self) -> Advance<'_, Hecs, u8, Cue> {
        let events: Vec<_> = self.session.events().collect();
        let desyncs = events.iter().filter_map(|event| self.driver.desync(&self.session, event));
        self.desyncs.extend(desyncs);
        for handle in self.session.local_player_handles() {
            let input = script(PlayerId(handle as u32), self.driver.tick());
            self.session.add_local_input(handle, input).unwrap();
        }
        self.advance()
    }
}

fn sessions(
    network: &Network,
    configure: impl Fn(usize, SessionBuilder<Types>) -> SessionBuilder<Types>,
) -> [P2PSession<Types>; 2] {
    [0, 1].map(|own| {
        let builder = SessionBuilder::new()
            .with_desync_detection_mode(DesyncDetection::On { interval: 10 })
            .with_disconnect_timeout(Duration::from_secs(600))
            .add_player(PlayerType::Local, own)
            .and_then(|builder| builder.add_player(PlayerType::Remote(1 - own), 1 - own));
        configure(own, builder.unwrap()).start_p2p_session(Socket(own, network.clone())).unwrap()
    })
}

fn players(configure: impl Fn(SessionBuilder<Types>) -> SessionBuilder<Types>) -> [Player; 2] {
    sessions(&Network::default(), |_, builder| configure(builder)).map(Node::new)
}

/// With a window of 0, ggrs cannot decode an input that was sent before the last was acknowledged,
/// and resends it only on a timer.
fn await_acknowledgements(players: &mut [Player; 2]) {
    for _ in 0..2 * DELAY_POLLS {
        players.iter_mut().for_each(|player| player.session.poll_remote_clients());
    }
}

fn play_until(players: &mut [Player; 2], tick: u64) {
    for _ in 0..20 * tick {
        if players.iter().all(|player| player.driver.confirmed_tick() >= Tick(tick)) {
            return;
        }
        players.iter_mut().for_each(|player| _ = player.play());
        if players[0].session.in_lockstep_mode() {
            await_acknowledgements(players);
        }
    }
    panic!("{:?} did not reach tick {tick}", players.each_ref().map(|player| &player.driver));
}

#[test]
fn every_window_ends_as_if_on_time_with_a_snapshot_of_every_final_tick() {
    for window in [0, 1, 2, 8] {
        let mut players = players(|builder| builder.with_max_prediction_window(window));
        play_until(&mut players, 120);
        for player in &players {
            assert_eq!(player.assert_on_time() as u64, player.driver.confirmed_tick().0);
            assert_eq!(player.audience.rollbacks > 0, window > 0);
        }
    }
}

#[test]
fn a_lockstep_session_that_is_advanced_by_hand_is_served() {
    let mut players = players(|builder| builder.with_max_prediction_window(0));
    play_until(&mut players, 1);
    for _ in 0..250 {
        for (own, Node { session, store, world, driver, audience, .. }) in (0..).zip(&mut players) {
            session.add_local_input(own as usize, script(PlayerId(own), driver.tick())).unwrap();
            let requests = session.advance_frame_with_wait_timeout(Duration::ZERO).unwrap();
            let advance = driver.serve(session, requests, store, world, brawl::step).unwrap();
            audience.watch(&advance, world);
        }
        await_acknowledgements(&mut players);
    }
    for player in &players {
        assert_eq!(player.assert_on_time() as u64, player.driver.tick().0);
    }
}

#[test]
fn sparse_saving_keeps_effects_and_captures_less() {
    let mut players = players(|builder| builder.with_sparse_saving_mode(true));
    play_until(&mut players, 200);
    for player in &players {
        assert!((10..150).contains(&player.assert_on_time()) && player.audience.rollbacks > 0);
    }
}

#[test]
fn a_spectator_catches_up_and_sees_only_what_is_final() {
    let network = Network::default();
    let mut players = sessions(&network, |own, builder| match own {
        0 => builder.add_player(PlayerType::Spectator(SPECTATOR), SPECTATOR).unwrap(),
        _ => builder,
    })
    .map(Node::new);
    let builder = SessionBuilder::<Types>::new().with_catchup_speed(5).unwrap();
    let mut spectator = Node::new(builder.start_spectator_session(0, Socket(SPECTATOR, network)));
    let mut most_at_once = 0;
    for frame in 0..250 {
        players.iter_mut().for_each(|player| _ = player.play());
        if (100..130).contains(&frame) {
            spectator.session.poll_remote_clients();
        } else {
            most_at_once = most_at_once.max(spectator.advance().new_ticks());
        }
    }
    assert_eq!(spectator.assert_on_time() as u64, spectator.driver.tick().0);
    assert_eq!((most_at_once, spectator.audience.cancelled), (5, 0));
}

#[test]
fn a_sync_test_session_gets_checksums_that_catch_a_fault() {
    let session = SessionBuilder::<Types>::new().with_check_distance(4).start_synctest_session();
    let mut node = Node::new(session.unwrap());
    let add_inputs = |node: &mut Node<ggrs::SyncTestSession<Types>>| {
        for player in [A, B] {
            let input = script(player, node.driver.tick());
            node.session.add_local_input(player.0 as usize, input).unwrap();
        }
    };
    for _ in 0..110 {
        add_inputs(&mut node);
        node.advance();
    }
    assert_eq!(node.assert_on_time(), 106);

    let error = (0..3).find_map(|_| {
        add_inputs(&mut node);
        node.driver.advance(&mut node.session, &mut node.store, &mut node.world, |_, _, _| {}).err()
    });
    assert!(matches!(error, Some(ServeError::Ggrs(ggrs::GgrsError::MismatchedChecksum { .. }))));
}

fn assert_names_the_wound(players: &[Player; 2]) {
    let left = &players[0].desyncs[0];
    let right = players[1].desyncs.iter().find(|desync| desync.tick() == left.tick()).unwrap();
    assert_eq!((left.peer(), right.peer()), (B, A));
    let [left, right] = [left, right].map(|desync| {
        let file = tickback::SaveFile::parse(&desync.dump().unwrap().unwrap()).unwrap();
        assert_eq!(file.snapshot().state_hash(), desync.local_hash());
        file.into_snapshot()
    });
    assert_eq!(left.diff(&right).changes()[0].path(), Some("fighter.wounds"));
}

#[test]
fn a_desync_is_dumped_on_both_sides_with_dense_or_sparse_saving() {
    for is_sparse in [false, true] {
        let mut players = players(|builder| builder.with_sparse_saving_mode(is_sparse));
        players[1].goes_astray_at = Some(Tick(25));
        play_until(&mut players, 300);
        assert_names_the_wound(&players);
        assert!(is_sparse || players[0].desyncs[0].tick() == Tick(30));
        assert!(
            players.iter().flat_map(|player| &player.desyncs).all(|it| it.snapshot().is_some())
        );
    }
}

#[test]
fn lockstep_peers_find_a_desync_by_exchanging_hashes_themselves() {
    let mut players = players(|builder| builder.with_max_prediction_window(0));
    players[1].goes_astray_at = Some(Tick(25));
    for own in [0, 1].repeat(250) {
        for report in players[own].play().hash_reports().to_vec() {
            players[1 - own].driver.add_hash(PlayerId(own as u32), report).unwrap();
        }
        await_acknowledgements(&mut players);
    }
    assert_names_the_wound(&players);
}

#[test]
fn peers_recover_by_starting_ggrs_again_from_the_authoritys_snapshot() {
    let mut players = players(|builder| builder);
    players[1].goes_astray_at = Some(Tick(25));
    play_until(&mut players, 55);
    let (tick, snapshot) = players[0].driver.confirmed_snapshot().unwrap();
    let snapshot = snapshot.clone();
    for (player, session) in players.iter_mut().zip(sessions(&Network::default(), |_, it| it)) {
        let Node { store, world, driver, audience, .. } = player;
        store.restore(world, &snapshot, TransientPolicy::Keep).unwrap();
        audience.watch(&driver.restart(&session, store, world, tick), world);
        assert!(audience.playing.is_empty());
        audience.history.ticks.clear();
        (player.session, player.desyncs) = (session, Vec::new());
    }
    play_until(&mut players, 150);
    let expected = on_time(150, |tick| scripted(2, tick));
    for player in &players {
        assert!(player.audience.history.ticks.range(..Tick(150)).eq(expected.ticks.range(tick..)));
        assert!(player.desyncs.is_empty());
    }
}

#[test]
fn a_disconnected_player_leaves_once() {
    let mut players = players(|builder| builder);
    play_until(&mut players, 30);
    let [host, _] = &mut players;
    host.session.disconnect_player(1).unwrap();
    (0..20).for_each(|_| _ = host.play());
    assert_eq!(
        host.audience.confirmed_inputs.iter().flat_map(|it| it.left()).collect::<Vec<_>>(),
        [B]
    );
    assert_eq!(host.world.query_mut::<&Fighter>().into_iter().len(), 1);
}

#[test]
fn requests_that_were_never_served_are_noticed() {
    let mut players = players(|builder| builder);
    play_until(&mut players, 30);
    let [Node { session, store, world, driver, .. }, _] = &mut players;
    session.add_local_input(0, 0).unwrap();
    drop(session.advance_frame().unwrap());
    session.add_local_input(0, 0).unwrap();
    let served = driver.advance(session, store, world, brawl::step);
    assert!(matches!(served, Err(ServeError::OutOfStep { .. })));
}

#[test]
fn confirmed_ticks_are_recorded_with_or_without_sparse_saving() {
    for is_sparse in [false, true] {
        let mut players = players(|builder| builder.with_sparse_saving_mode(is_sparse));
        let (mut recorders, mut hashes) =
            (crate::recording::recorders(&players[0].store), Vec::new());
        for _ in 0..200 {
            players[1].play();
            let advance = players[0].play();
            hashes.extend(
                advance.confirmed().filter_map(|tick| Some((tick.tick(), tick.state_hash()?))),
            );
            recorders.iter_mut().for_each(|recorder| recorder.record_confirmed(&advance).unwrap());
        }
        players[0].assert_on_time();
        for recorder in recorders {
            crate::recording::assert_plays(&recorder.finish().unwrap(), &hashes);
        }
    }
}
