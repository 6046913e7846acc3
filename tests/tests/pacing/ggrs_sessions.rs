//! A pacer under ggrs, on a network that delays by simulated frames.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use ggrs::{Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder, SessionState};
use hecs::World;
use tickback::StateHash;
use tickback::hecs_0_11::Hecs;
use tickback::pacing::ggrs_0_13::DelayedInputs;
use tickback::pacing::{Pacer, PacingNote, PacingOptions};
use tickback::prelude::*;
use tickback::rollback::ggrs_0_13::GgrsDriver;
use tickback::rollback::{PlayerId, RollbackOptions};

use crate::network::{TIMESTEP, new_world, step};

struct Types;

impl ggrs::Config for Types {
    type Input = u32;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

#[derive(Default)]
struct Wire {
    frame: Cell<u64>,
    delay: Cell<u64>,
    messages: [RefCell<VecDeque<(u64, Message)>>; 2],
    notes: [RefCell<VecDeque<(u64, PacingNote)>>; 2],
}

impl Wire {
    fn send<T>(&self, queue: &RefCell<VecDeque<(u64, T)>>, item: T) {
        queue.borrow_mut().push_back((self.frame.get() + self.delay.get(), item));
    }

    fn take<T>(&self, queue: &RefCell<VecDeque<(u64, T)>>) -> Option<T> {
        queue.borrow_mut().pop_front_if(|(due, _)| *due <= self.frame.get()).map(|(_, item)| item)
    }
}

struct Socket(usize, Rc<Wire>);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        self.1.send(&self.1.messages[*to], message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        std::iter::from_fn(|| Some((1 - self.0, self.1.take(&self.1.messages[self.0])?))).collect()
    }
}

struct Node {
    session: P2PSession<Types>,
    store: Store,
    world: World,
    driver: GgrsDriver<Hecs, u32>,
    pacer: Pacer,
    inputs: DelayedInputs<u32>,
    offered: u32,
    /// The final ticks' hashes, and this peer's input in each.
    history: Vec<(StateHash, u32)>,
}

struct Pair {
    wire: Rc<Wire>,
    nodes: [Node; 2],
    has_notes: bool,
}

/// Nothing for four readings, then a press of one reading, numbered from 1.
fn controls(reading: u32) -> u32 {
    if reading % 5 == 4 { reading / 5 + 1 } else { 0 }
}

impl Pair {
    fn new(options: PacingOptions, has_notes: bool) -> Self {
        let wire = Rc::new(Wire::default());
        let mut nodes = [0, 1].map(|own| {
            let session = SessionBuilder::<Types>::new()
                .with_max_prediction_window(24)
                .with_disconnect_timeout(Duration::from_secs(600))
                .add_player(PlayerType::Local, own)
                .and_then(|it| it.add_player(PlayerType::Remote(1 - own), 1 - own))
                .and_then(|it| it.start_p2p_session(Socket(own, wire.clone())))
                .unwrap();
            let (mut store, mut world) = new_world();
            let driver =
                GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
            let (pacer, inputs) = (Pacer::new(TIMESTEP, options.clone()), DelayedInputs::default());
            Node { session, store, world, driver, pacer, inputs, offered: 0, history: Vec::new() }
        });
        for _ in 0..20 {
            nodes.iter_mut().for_each(|node| node.session.poll_remote_clients());
        }
        assert!(nodes.iter().all(|node| node.session.current_state() == SessionState::Running));
        wire.delay.set(6);
        Self { wire, nodes, has_notes }
    }

    fn frame(&mut self, clocks: [f64; 2]) {
        let wire = &self.wire;
        wire.frame.update(|frame| frame + 1);
        for (own, node) in self.nodes.iter_mut().enumerate() {
            let Node { session, store, world, driver, pacer, inputs, offered, history } = node;
            let [me, other] = [own, 1 - own].map(|it| PlayerId(it as u32));
            let ticks = pacer.update(TIMESTEP.mul_f64(clocks[own]));
            while let Some(note) = wire.take(&wire.notes[own]) {
                pacer.add_note(other, &note);
            }
            for _ in 0..ticks {
                if !self.has_notes {
                    pacer.observe_session(session, driver.players());
                }
                inputs.add(session, pacer, |_| controls(*offered)).unwrap();
                let advance = driver.advance(session, store, world, step).unwrap();
                pacer.observe(&advance);
                *offered += advance.new_ticks() as u32;
                for tick in advance.confirmed() {
                    history.push((tick.state_hash().unwrap(), *tick.inputs().get(me).unwrap()));
                }
            }
            if self.has_notes {
                wire.send(&wire.notes[1 - own], pacer.note_for(other));
            }
        }
    }

    fn gap(&self) -> u64 {
        self.nodes[0].driver.tick().0.abs_diff(self.nodes[1].driver.tick().0)
    }
}

#[test]
fn notes_keep_ggrs_peers_together_and_a_changing_delay_keeps_each_press() {
    let mut pair = Pair::new(PacingOptions::default().with_input_delay(1..=8), true);
    // The jump to 40 frames makes the sessions wait while the delay grows.
    for (frames, expected) in [(6, 4..=5), (1, 1..=1), (40, 8..=8), (5, 3..=4)] {
        pair.wire.delay.set(frames);
        (0..600).for_each(|_| pair.frame([1.0025, 0.9975]));
        for node in &pair.nodes {
            assert!(expected.contains(&node.pacer.input_delay()), "{}", node.pacer.input_delay());
        }
    }
    assert!(pair.gap() <= 1);
    let [a, b] = &pair.nodes;
    assert!(a.history.iter().zip(&b.history).all(|(a, b)| a.0 == b.0));
    for node in [a, b] {
        let presses = node.history.iter().zip(0..).filter(|((_, input), _)| *input > 0);
        let presses = Vec::from_iter(presses.map(|((_, input), tick)| (*input, tick)));
        assert!(presses.len() > 300 && presses.iter().zip(1..).all(|(it, count)| it.0 == count));
        // The session really has the delay that the pacer names.
        let (press, tick) = presses[presses.len() - 1];
        assert_eq!(tick - (press * 5 - 1), node.pacer.input_delay());
    }
}

/// ggrs measures by the wall clock, so this takes real time.
#[test]
fn the_sessions_own_measurements_close_a_gap() {
    let mut pair = Pair::new(PacingOptions::default(), false);
    (0..10).for_each(|_| pair.frame([1.0, 0.0]));
    assert_eq!(pair.gap(), 10);
    for _ in 0..600 {
        pair.frame([1.0025, 0.9975]);
        std::thread::sleep(Duration::from_millis(8));
    }
    assert!(pair.gap() <= 2, "{}", pair.gap());
    assert_eq!(pair.nodes[0].pacer.statistics().peers()[0].player, PlayerId(1));
}
