//! Under the real drivers.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use hecs::World;
use tickback::StateHash;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::presentation::{PresentOptions, Presenter};
use tickback::rollback::ggrs_0_13::GgrsDriver;
use tickback::rollback::{Driver, Inputs, PlayerId, RollbackOptions, Step, SyncTest};

use crate::rig::*;

const FRAMES_PER_TICK: u32 = 3;
const TICKS: u64 = 600;
/// After these, everyone stands still, for longer than ten half-lives.
const MOVING_TICKS: u64 = 500;
const TOP_SPEED: f32 = 4.0;

/// Draws the same match with smoothing and without.
struct Screens {
    presenters: [Presenter<Hecs, f32>; 2],
    /// Of the remote runner, in one frame.
    largest_jumps: [f32; 2],
    last: [Option<f32>; 2],
}

impl Screens {
    fn new(store: &Store) -> Self {
        let mut presenters = [(); 2].map(|()| new_presenter(store, PresentOptions::default()));
        presenters[1].set_smoothing(false);
        Self { presenters, largest_jumps: [0.0; 2], last: [None; 2] }
    }

    fn step(&mut self, store: &mut Store, world: &mut World, step: &mut Step<i8>) {
        race(store, world, step);
        self.presenters.iter_mut().for_each(|it| it.after_step(store, world, step.tick()));
    }

    fn draw(&mut self, frame: u32) {
        for (screen, presenter) in self.presenters.iter_mut().enumerate() {
            presenter.update(frame as f32 / FRAMES_PER_TICK as f32, TICK / FRAMES_PER_TICK);
            let drawn = presenter.get(id(1)).copied();
            if let Some((last, drawn)) = self.last[screen].zip(drawn) {
                self.largest_jumps[screen] = self.largest_jumps[screen].max((drawn - last).abs());
            }
            self.last[screen] = drawn;
        }
        // The local runner is never mispredicted, so smoothing must leave it alone.
        assert_eq!(self.presenters[0].get(id(0)), self.presenters[1].get(id(0)));
    }

    fn check(&self, store: &Store, world: &World) {
        let [smoothed, bare] = self.largest_jumps;
        assert!(bare > 6.0 * TOP_SPEED, "the rollbacks are too mild: {bare}");
        assert!(smoothed < bare / 8.0, "{smoothed} against {bare}");
        let truth = world.get::<&Place>(store.entity(world, id(1)).unwrap()).unwrap().0;
        assert_eq!(self.last, [Some(truth); 2]);
    }
}

fn strides(random: &mut Random) -> Vec<i8> {
    let mut stride = 0;
    let next = |tick| {
        if random.below(12) == 0 {
            stride = [-4, 0, 4][random.below(3) as usize];
        }
        if tick < MOVING_TICKS { stride } else { 0 }
    };
    (0..TICKS).map(next).collect()
}

/// Inputs come up to 9 ticks late and in any frame, so corrections also fall between ticks.
fn play_under_the_driver(seed: u64, is_watched: bool) -> Vec<StateHash> {
    let (mut store, mut world, mut random) = (new_store(), World::new(), Random(seed));
    let options = RollbackOptions::default().with_window(12);
    let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
    (0..2).for_each(|player| driver.join(PlayerId(player), Tick(0)).unwrap());
    let (local, remote) = (strides(&mut random), strides(&mut random));
    let (mut screens, mut heard, mut hashes) = (Screens::new(&store), 0, Vec::new());
    for tick in 0..TICKS {
        driver.add_input(PlayerId(0), Tick(tick), Some(local[tick as usize])).unwrap();
        for frame in 0..FRAMES_PER_TICK {
            if tick - heard >= 9 || random.below(15) == 0 {
                for late in std::mem::replace(&mut heard, tick)..tick {
                    driver.add_input(PlayerId(1), Tick(late), Some(remote[late as usize])).unwrap();
                }
            }
            let step = |store: &mut _, world: &mut _, step: &mut _| match is_watched {
                true => screens.step(store, world, step),
                false => race(store, world, step),
            };
            match frame {
                0 => driver.advance(&mut store, &mut world, step).unwrap(),
                _ => driver.settle(&mut store, &mut world, step).unwrap(),
            };
            screens.draw(frame);
        }
        hashes.push(store.state_hash(&world).unwrap());
    }
    if is_watched {
        screens.check(&store, &world);
    }
    hashes
}

#[test]
fn random_rollbacks_are_drawn_with_small_jumps_and_end_at_the_truth() {
    (0..10).for_each(|seed| _ = play_under_the_driver(seed, true));
}

#[test]
fn presenting_changes_no_hash() {
    assert_eq!(play_under_the_driver(0, true), play_under_the_driver(0, false));
}

struct Types;

impl ggrs::Config for Types {
    type Input = i8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

type Mail = Rc<RefCell<VecDeque<ggrs::Message>>>;

/// What a peer sends waits until the test carries it over.
struct Socket {
    other: usize,
    outbox: Mail,
    inbox: Mail,
}

impl ggrs::NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &ggrs::Message, _: &usize) {
        self.outbox.borrow_mut().push_back(message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, ggrs::Message)> {
        self.inbox.borrow_mut().drain(..).map(|message| (self.other, message)).collect()
    }
}

#[test]
fn rollbacks_under_ggrs_are_drawn_with_small_jumps() {
    let [outboxes, inboxes]: [[Mail; 2]; 2] = Default::default();
    let carry = |from: usize| inboxes[1 - from].borrow_mut().append(&mut outboxes[from].take());
    let mut sessions = [0, 1].map(|own| {
        let (other, outbox, inbox) = (1 - own, outboxes[own].clone(), inboxes[own].clone());
        ggrs::SessionBuilder::<Types>::new()
            .with_max_prediction_window(12)
            .with_disconnect_timeout(std::time::Duration::from_secs(600))
            .add_player(ggrs::PlayerType::Local, own)
            .and_then(|it| it.add_player(ggrs::PlayerType::Remote(other), other))
            .and_then(|it| it.start_p2p_session(Socket { other, outbox, inbox }))
            .unwrap()
    });
    while sessions.iter().any(|it| it.current_state() != ggrs::SessionState::Running) {
        sessions.iter_mut().for_each(ggrs::P2PSession::poll_remote_clients);
        (0..2).for_each(carry);
    }
    let mut random = Random(5);
    let mut peers = sessions.map(|session| {
        let (mut store, mut world) = (new_store(), World::new());
        let driver = GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
        (Screens::new(&store), strides(&mut random), session, driver, store, world)
    });
    for tick in 0..TICKS as usize {
        for (own, (screens, strides, session, driver, store, world)) in peers.iter_mut().enumerate()
        {
            session.add_local_input(own, strides[tick]).unwrap();
            let step =
                |store: &mut _, world: &mut _, step: &mut _| screens.step(store, world, step);
            driver.advance(session, store, world, step).unwrap();
        }
        (0..FRAMES_PER_TICK).for_each(|frame| peers[0].0.draw(frame));
        carry(0);
        if tick % 9 == 0 {
            carry(1);
        }
    }
    let (screens, .., store, world) = &peers[0];
    screens.check(store, world);
}

#[test]
fn a_sync_test_looks_like_plain_motion() {
    let (mut store, mut world) = (new_store(), World::new());
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let mut screens = Screens::new(&store);
    for tick in 0..20_u8 {
        let add = if tick == 0 { Inputs::with_joined } else { Inputs::with_player };
        let inputs = add(Inputs::new(), PlayerId(1), Some(3));
        let step = |store: &mut _, world: &mut _, step: &mut _| screens.step(store, world, step);
        test.advance(&mut store, &mut world, inputs, step).unwrap();
        screens.draw(1);
        assert_eq!(screens.last, [Some((3.0 * f32::from(tick) + 1.0).max(3.0)); 2]);
    }
}
