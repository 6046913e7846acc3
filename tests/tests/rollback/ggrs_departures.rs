//! ggrs peers leave, crash and come back, on networks that lose, delay and reorder.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use ggrs::{GgrsEvent, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder};
use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::Recorder;
use tickback::rollback::ggrs_0_13::{GgrsDriver, Handover, ServeError};
use tickback::rollback::{Advance, Inputs, PlayerId, RollbackOptions, Step};
use tickback::{StateHash, decode_value, encode_value};
use tickback_tests::game::Rng;

use crate::brawl::{self, Cue, new_world, on_time, script};
use crate::ggrs_sessions::Types;
use crate::lossy::{Lossy, Shared};
use crate::recording::{assert_plays, recorders};

struct Socket(usize, Shared<Message>);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        self.1.borrow_mut().send(self.0, *to, message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        self.1.borrow_mut().receive(self.0)
    }
}

thread_local! {
    static PANICS: Cell<u32> = const { Cell::new(0) };
}

/// Even one that is caught would end a game that is built to abort.
fn without_any_panic(work: impl FnOnce()) {
    static COUNTING: Once = Once::new();
    COUNTING.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            usual(panic);
        }));
    });
    work();
    assert_eq!(PANICS.get(), 0);
}

#[derive(Debug, Clone, Copy)]
struct Setup {
    seed: u64,
    window: usize,
    delay: usize,
    is_sparse: bool,
    /// Whether the game polls the session itself, behind the driver's back.
    polls: bool,
    timeout: Duration,
}

impl Setup {
    fn random(seed: u64) -> Self {
        let mut rng = Rng(seed);
        let (window, delay) = (4 + rng.below(6), rng.below(3));
        let (is_sparse, polls) = (rng.below(4) == 0, rng.below(2) == 0);
        Self { seed, window, delay, is_sparse, polls, timeout: Duration::from_secs(600) }
    }

    /// Each has a network of its own, as with a new port.
    fn sessions(self, players: &[PlayerId]) -> (Shared<Message>, Vec<P2PSession<Types>>) {
        let network = Rc::new(RefCell::new(Lossy::new(self.seed, 0, 0)));
        let session = |own| {
            let builder = SessionBuilder::new()
                .with_num_players(players.len())
                .unwrap()
                .with_max_prediction_window(self.window)
                .with_input_delay(self.delay)
                .with_sparse_saving_mode(self.is_sparse)
                .with_disconnect_timeout(self.timeout);
            let add = |builder: SessionBuilder<Types>, handle| {
                let kind =
                    if handle == own { PlayerType::Local } else { PlayerType::Remote(handle) };
                builder.add_player(kind, handle).unwrap()
            };
            let builder = (0..players.len()).fold(builder, add);
            builder.start_p2p_session(Socket(own, network.clone())).unwrap()
        };
        let mut sessions = Vec::from_iter((0..players.len()).map(session));
        // ggrs repeats a lost handshake only on a timer.
        (0..12).for_each(|_| sessions.iter_mut().for_each(P2PSession::poll_remote_clients));
        let mut rng = Rng(!self.seed);
        *network.borrow_mut() = Lossy::new(self.seed, rng.below(3) * 8, rng.below(4));
        (network, sessions)
    }
}

struct Peer {
    session: P2PSession<Types>,
    store: Store,
    world: World,
    driver: GgrsDriver<Hecs, u8, Cue>,
    seen: Seen,
    events: Vec<GgrsEvent<Types>>,
}

struct Seen {
    ticks: BTreeMap<Tick, (Option<StateHash>, Inputs<u8>)>,
    recorders: [Recorder; 2],
}

impl Seen {
    fn watch(&mut self, advance: &Advance<'_, Hecs, u8, Cue>) {
        let ticks =
            advance.confirmed().map(|it| (it.tick(), (it.state_hash(), it.inputs().clone())));
        self.ticks.extend(ticks);
        self.ticks.split_off(&advance.confirmed_tick());
        self.recorders.iter_mut().for_each(|it| it.record_confirmed(advance).unwrap());
    }
}

impl Peer {
    fn new(session: P2PSession<Types>) -> Self {
        let (mut store, mut world) = new_world();
        let driver = GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
        let seen = Seen { ticks: BTreeMap::new(), recorders: recorders(&store) };
        Self { session, store, world, driver, seen, events: Vec::new() }
    }

    fn frame(&mut self, setup: Setup, kicks: &[usize]) -> Result<(), ServeError> {
        let Self { session, store, world, driver, .. } = self;
        if setup.polls {
            session.poll_remote_clients();
        }
        self.events.extend(session.events());
        kicks.iter().for_each(|handle| _ = session.disconnect_player(*handle));
        for handle in session.local_player_handles() {
            let input = script(driver.players()[handle], driver.tick());
            session.add_local_input(handle, input).unwrap();
        }
        driver.advance(session, store, world, brawl::step).map(|it| self.seen.watch(&it))
    }

    fn play_on(&mut self, session: P2PSession<Types>, handover: &Handover) {
        let mut bytes = Vec::new();
        encode_value(handover, &mut bytes).unwrap();
        let (Self { store, world, driver, seen, .. }, handover) =
            (&mut *self, decode_value(&bytes).unwrap());
        let advance = driver.play_on(&session, store, world, &handover).unwrap();
        seen.watch(&advance);
        self.session = session;
    }

    fn departures(&self) -> Vec<PlayerId> {
        self.seen.ticks.values().flat_map(|(_, inputs)| inputs.left()).collect()
    }

    /// Its states are those of a game with no driver that has the same inputs, and its logs show them.
    fn check(self) {
        let Seen { ticks, recorders: [inputs, _] } = self.seen;
        let expected = on_time(ticks.len() as u64, |tick| ticks[&tick].1.clone()).ticks;
        assert!(ticks.iter().all(|(tick, (hash, _))| hash.is_none_or(|it| it == expected[tick].0)));
        let hashes = Vec::from_iter(expected.iter().map(|(tick, (hash, _))| (*tick, *hash)));
        assert_plays(&inputs.finish().unwrap(), &hashes[hashes.len() - 11..]);
    }
}

/// Plays until all have made `tick` final. ggrs mends a stall after losses only on a timer.
fn play_until(peers: &mut [Peer], network: &Shared<Message>, setup: Setup, tick: Tick) {
    for frame in 0..5000 {
        if peers.iter().all(|peer| peer.driver.confirmed_tick() >= tick) {
            return;
        }
        network.borrow_mut().next_frame();
        peers.iter_mut().for_each(|peer| peer.frame(setup, &[]).unwrap());
        if frame > 300 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    panic!("{setup:?} has stalled");
}

fn start(setup: Setup, count: u32) -> (Shared<Message>, Vec<Peer>) {
    let (network, sessions) = setup.sessions(&Vec::from_iter((0..count).map(PlayerId)));
    (network, sessions.into_iter().map(Peer::new).collect())
}

#[test]
fn the_last_peer_plays_on_whenever_the_other_is_disconnected() {
    without_any_panic(|| {
        for setup in (0..150).map(Setup::random) {
            let ((network, mut peers), mut rng) = (start(setup, 2), Rng(setup.seed));
            play_until(&mut peers, &network, setup, Tick(rng.below(20) as u64));
            peers.truncate(1);
            for _ in 0..rng.below(4) * rng.below(5) {
                network.borrow_mut().next_frame();
                peers[0].frame(setup, &[]).unwrap();
            }
            let confirmed = peers[0].seen.ticks.clone();
            peers[0].frame(setup, &[1]).unwrap();
            play_until(&mut peers, &network, setup, Tick(45));
            let peer = peers.remove(0);
            assert!(confirmed.iter().all(|(tick, entry)| peer.seen.ticks[tick] == *entry));
            assert_eq!(peer.session.current_frame() as u64, peer.driver.tick().0);
            assert_eq!(peer.departures().len(), usize::from(!confirmed.is_empty()), "{setup:?}");
            peer.check();
        }
    });
}

#[test]
fn a_peer_that_times_out_is_reported_and_leaves_once() {
    without_any_panic(|| {
        for (count, polls) in [(2, false), (2, true), (3, false), (3, true)] {
            let setup = Setup { polls, timeout: Duration::from_millis(700), ..Setup::random(1) };
            let (network, mut peers) = start(setup, count);
            play_until(&mut peers, &network, setup, Tick(20));
            peers.pop();
            let mut errors = BTreeMap::new();
            while errors.len() < 2 && peers[0].driver.confirmed_tick() < Tick(60) {
                network.borrow_mut().next_frame();
                for (own, peer) in peers.iter_mut().enumerate() {
                    errors
                        .extend(peer.frame(setup, &[]).err().map(|error| (own, error.to_string())));
                }
            }
            if count == 3 {
                assert!(errors.values().all(|error| error.contains("2 ha")), "{errors:?}");
                continue;
            }
            let peer = peers.remove(0);
            assert!(peer.events.iter().any(|it| matches!(it, GgrsEvent::Disconnected { addr: 1 })));
            assert_eq!((peer.departures(), errors.len()), (vec![PlayerId(1)], 0));
            // Where the driver saw it happen, the session need not be replaced.
            assert!(polls || peer.session.remote_player_handles() == [1]);
            peer.check();
        }
    });
}

#[test]
fn a_peer_can_time_out_in_a_pause_with_all_of_its_inputs_played() {
    without_any_panic(|| {
        let timeout = Duration::from_millis(700);
        let setup = Setup { delay: 0, is_sparse: false, polls: false, timeout, ..Setup::random(1) };
        let (network, mut peers) = start(setup, 2);
        *network.borrow_mut() = Lossy::new(0, 0, 0);
        play_until(&mut peers, &network, setup, Tick(20));
        // It is the second in each frame, so it has played the first one's last input.
        let Peer { session, driver, .. } = &mut peers[1];
        assert_eq!(session.confirmed_frame(), session.current_frame() - 1);
        while !session.events().any(|it| matches!(it, GgrsEvent::Disconnected { .. })) {
            std::thread::sleep(Duration::from_millis(10));
            driver.poll(session);
        }
        play_until(&mut peers[1..], &network, setup, Tick(40));
        assert_eq!(peers[1].departures(), [PlayerId(0)]);
        peers.remove(1).check();
    });
}

fn hand_over(peers: &mut [Peer], maker: usize, players: &[PlayerId], setup: Setup) -> Tick {
    let handover = peers[maker].driver.handover(&peers[maker].store, players).unwrap();
    let (network, sessions) = setup.sessions(players);
    peers.iter_mut().zip(sessions).for_each(|(peer, session)| peer.play_on(session, &handover));
    let end = handover.tick() + 15;
    play_until(peers, &network, setup, end);
    let shared = |peer: &Peer| {
        Vec::from_iter(peer.seen.ticks.range(handover.tick()..end).map(|(_, it)| it.1.clone()))
    };
    assert!(peers.iter().all(|peer| shared(peer) == shared(&peers[maker])), "{setup:?}");
    handover.tick()
}

#[test]
fn those_who_stay_agree_and_a_leaver_can_come_back() {
    let mut uneven = 0;
    without_any_panic(|| {
        for setup in (0..60).map(Setup::random) {
            let mut rng = Rng(setup.seed);
            let (count, mut players) = (3 + rng.below(3), Vec::new());
            let (network, mut peers) = start(setup, count as u32);
            play_until(&mut peers, &network, setup, Tick(5 + rng.below(10) as u64));
            let leavers = [rng.below(count), rng.below(count)];
            let leavers = &leavers[..if count > 3 { 2 } else { 1 }];
            players.extend(
                (0..count).filter(|it| !leavers.contains(it)).map(|it| PlayerId(it as u32)),
            );
            let mut handles = 0..;
            peers.retain(|_| !leavers.contains(&handles.next().unwrap()));

            // Each notices at a time of its own, or never.
            let notices = Vec::from_iter(peers.iter().map(|_| rng.below(30)));
            for frame in 0..20 {
                network.borrow_mut().next_frame();
                for (peer, notice) in peers.iter_mut().zip(&notices) {
                    let played = peer.frame(setup, if frame == *notice { leavers } else { &[] });
                    assert_eq!(
                        matches!(played, Err(ServeError::PlayersLeft { .. })),
                        frame >= *notice
                    );
                }
            }
            let confirmed = Vec::from_iter(peers.iter().map(|peer| peer.driver.confirmed_tick()));
            uneven += usize::from(confirmed.iter().any(|tick| *tick != confirmed[0]));
            let maker = rng.below(peers.len());
            let left_at = hand_over(&mut peers, maker, &players, setup);
            assert_eq!(peers[0].seen.ticks[&left_at].1.left().count(), count - players.len());

            let back = PlayerId(leavers[0] as u32);
            players.push(back);
            peers.push(Peer::new(setup.sessions(&players).1.remove(0)));
            let joined_at = hand_over(&mut peers, maker, &players, setup);
            assert!(peers[0].seen.ticks[&joined_at].1.joined().eq([back]));
            let first_hash = |peer: &Peer| peer.seen.ticks[&joined_at].0.unwrap();
            assert!(peers.iter().all(|peer| first_hash(peer) == first_hash(&peers[maker])));
            // The others have skipped the ticks that only the maker had made final.
            peers.remove(maker).check();
        }
    });
    assert!(uneven > 10, "{uneven}");
}

#[test]
fn the_smallest_windows_do_not_stall() {
    for (seed, window) in (0..24).zip([1, 2, 3].into_iter().cycle()) {
        let setup = Setup { window, ..Setup::random(seed) };
        let (network, mut peers) = start(setup, 2);
        *network.borrow_mut() = Lossy::new(seed, 0, 0);
        play_until(&mut peers, &network, setup, Tick(30));
        peers.remove(0).check();
    }
}

#[test]
fn the_last_peer_plays_on_at_full_speed_with_the_smallest_windows() {
    for (seed, window) in (0..12).zip([1, 2, 3].into_iter().cycle()) {
        let setup = Setup { window, ..Setup::random(seed) };
        let (network, mut peers) = start(setup, 2);
        *network.borrow_mut() = Lossy::new(seed, 0, 0);
        play_until(&mut peers, &network, setup, Tick(12));
        let mut peer = peers.remove(0);
        (0..2).for_each(|_| peer.frame(setup, &[1]).unwrap());
        let alone_from = peer.driver.tick();
        (0..20).for_each(|_| peer.frame(setup, &[]).unwrap());
        assert_eq!(peer.driver.tick(), alone_from + 20, "{setup:?}");
        peer.check();
    }
}

#[test]
fn a_host_of_spectators_can_throw_out_a_peer_that_has_just_caught_up() {
    without_any_panic(|| {
        let network = Rc::new(RefCell::new(Lossy::new(0, 0, 0)));
        let session = |own, kinds: &[PlayerType<usize>]| {
            let add = |it: SessionBuilder<Types>, (handle, kind): (_, &PlayerType<usize>)| {
                it.add_player(*kind, handle).unwrap()
            };
            let builder = SessionBuilder::new().with_disconnect_timeout(Duration::from_secs(600));
            let builder = (0..).zip(kinds).fold(builder, add);
            Peer::new(builder.start_p2p_session(Socket(own, network.clone())).unwrap())
        };
        let mut host =
            session(0, &[PlayerType::Local, PlayerType::Remote(1), PlayerType::Spectator(2)]);
        let mut other = session(1, &[PlayerType::Remote(0), PlayerType::Local]);
        let mut spectator =
            SessionBuilder::<Types>::new().start_spectator_session(0, Socket(2, network.clone()));
        // A wrong prediction would roll back further, and hide the panic.
        let idle = |Peer { session, store, world, driver, .. }: &mut Peer| {
            session.add_local_input(session.local_player_handles()[0], 0).unwrap();
            driver.advance(session, store, world, brawl::step).map(drop)
        };
        while host.driver.tick() < Tick(10) {
            spectator.poll_remote_clients();
            [&mut host, &mut other].into_iter().for_each(|it| idle(it).unwrap());
        }
        (0..12).for_each(|_| idle(&mut host).unwrap());
        while other.driver.tick() < host.driver.tick() {
            idle(&mut other).unwrap();
            host.driver.poll(&mut host.session);
        }
        assert_eq!(host.session.confirmed_frame(), host.session.current_frame() - 1);
        host.session.disconnect_player(1).unwrap();
        assert!(matches!(idle(&mut host), Err(ServeError::PlayersLeft { .. })));
    });
}

#[test]
fn a_handover_that_does_not_fit_changes_nothing() {
    let setup = Setup::random(0);
    let (network, mut peers) = start(setup, 2);
    play_until(&mut peers, &network, setup, Tick(15));
    let Peer { session, store, world, driver, .. } = &mut peers[0];
    assert!(driver.handover(store, &[PlayerId(0); 2]).is_err());
    let alone = driver.handover(store, &[PlayerId(0)]).unwrap();
    let refused = driver.play_on(session, store, world, &alone);
    assert!(matches!(refused, Err(ServeError::PlayerCount { expected: 1, found: 2, .. })));

    let mut bytes = Vec::new();
    encode_value(&driver.handover(store, &[0, 1].map(PlayerId)).unwrap(), &mut bytes).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    let refused = driver.play_on(session, store, world, &decode_value(&bytes).unwrap());
    assert!(matches!(refused, Err(ServeError::Handover(_))));
    play_until(&mut peers, &network, setup, Tick(30));
    peers.remove(0).check();
}

#[test]
fn inputs_of_varying_size_are_an_error_where_ggrs_would_split_them_wrongly() {
    struct Optional;
    impl ggrs::Config for Optional {
        type Input = Option<u8>;
        type InputPredictor = ggrs::PredictRepeatLast;
        type State = ();
        type Address = usize;
    }

    let (local, remote) = (PlayerType::Local, PlayerType::Remote(1));
    for (kinds, players, fails) in [
        (&[local, remote][..], 2, false),
        (&[local, local, remote], 3, true),
        (&[local, local, PlayerType::Spectator(1)], 2, true),
    ] {
        let network = Rc::new(RefCell::new(Lossy::new(0, 0, 0)));
        let builder = || SessionBuilder::<Optional>::new().with_num_players(players).unwrap();
        let with = |kinds: &[_]| {
            (0..)
                .zip(kinds)
                .fold(builder(), |it, (handle, kind)| it.add_player(*kind, handle).unwrap())
        };
        let mut session = with(kinds).start_p2p_session(Socket(0, network.clone())).unwrap();
        // It only answers the handshake.
        let mut other = builder().start_spectator_session(0, Socket(1, network));
        let (mut store, mut world) = new_world();
        let mut driver =
            GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
        let error = (0..30).find_map(|_| {
            other.poll_remote_clients();
            for handle in session.local_player_handles() {
                let is_idle = handle == 0 && driver.tick() >= Tick(3);
                session.add_local_input(handle, (!is_idle).then_some(1)).unwrap();
            }
            let step = |_: &mut Store, _: &mut World, _: &mut Step<Option<u8>>| {};
            driver.advance(&mut session, &mut store, &mut world, step).err()
        });
        assert!(driver.tick() > Tick(3));
        let is_named = matches!(
            error,
            Some(ServeError::UnevenInputs { tick: Tick(3), smallest: 1, largest: 2, .. })
        );
        assert_eq!((is_named, error.is_some()), (fails, fails), "{error:?}");
    }
}
