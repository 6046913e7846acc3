//! Drivers and pacers on a seeded network, each with a clock and a frame rate of its own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::pacing::{Pacer, PacingOptions};
use tickback::prelude::*;
use tickback::rollback::{Driver, PlayerId, RollbackOptions, Step};
use tickback::{StateHash, decode_value, encode_value};
use tickback_tests::game::Rng;

pub const TIMESTEP: Duration = Duration::from_nanos(16_666_667);

#[derive(Persist)]
pub struct Sum(u64);

pub fn new_world() -> (Store, World) {
    let schema = Schema::builder().component::<Sum>().build().unwrap();
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
    store.spawn(&mut world, (Sum(0),));
    (store, world)
}

pub fn step(_: &mut Store, world: &mut World, step: &mut Step<u32>) {
    for sum in world.query_mut::<&mut Sum>() {
        for (_, input) in step.inputs().iter() {
            sum.0 = sum.0.wrapping_mul(31).wrapping_add(input.copied().unwrap_or(0).into());
        }
    }
}

#[derive(Clone)]
pub struct Setup {
    /// Its seconds in a true one.
    pub clock: f64,
    pub fps: f64,
    pub starts_at: f64,
    pub stall: Range<f64>,
    pub options: PacingOptions,
    pub window: u32,
    /// It sends a note in every so many frames, or with 0 in none.
    pub note_every: u64,
    /// It reads the same input so many times running.
    pub holds: u32,
}

impl Setup {
    pub fn clock(clock: f64) -> Self {
        let options = PacingOptions::default();
        Self {
            clock,
            fps: 60.0,
            starts_at: 0.0,
            stall: 0.0..0.0,
            options,
            window: 16,
            note_every: 1,
            holds: 1,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub rollbacks: u64,
    pub resimulated: u64,
    pub waits: u64,
    pub ticks: u64,
    pub most_in_a_frame: u32,
    pub delay_changes: u32,
    /// The least and the most that the drawn time moved in a frame, over what the frame lasted.
    pub speeds: Option<(f64, f64)>,
}

#[derive(Clone)]
struct Packet {
    from: usize,
    to: usize,
    confirmed: Tick,
    inputs: Vec<(Tick, u32)>,
    note: Option<Vec<u8>>,
}

pub struct Peer {
    setup: Setup,
    store: Store,
    world: World,
    pub driver: Driver<Hecs, u32>,
    pub pacer: Pacer,
    pub tally: Tally,
    /// The final ticks' hashes, and this peer's input in each.
    pub history: Vec<(StateHash, u32)>,
    reads: u32,
    frames: u64,
    last_frame: f64,
    next_frame: f64,
    acknowledged: Vec<Tick>,
}

impl Peer {
    fn drawn(&self) -> f64 {
        self.driver.tick().0 as f64 + f64::from(self.pacer.fraction())
    }

    fn frame(&mut self, own: usize, now: f64, packets: Vec<Packet>) {
        let (me, drawn, delay) = (PlayerId(own as u32), self.drawn(), self.pacer.input_delay());
        let elapsed = Duration::from_secs_f64((now - self.last_frame) * self.setup.clock);
        let ticks = self.pacer.update(elapsed);
        for packet in packets {
            let from = PlayerId(packet.from as u32);
            self.acknowledged[packet.from] = self.acknowledged[packet.from].max(packet.confirmed);
            for (tick, input) in packet.inputs {
                self.driver.add_input(from, tick, Some(input)).unwrap();
            }
            if let Some(Ok(note)) = packet.note.map(|bytes| decode_value(&bytes)) {
                self.pacer.add_note(from, &note);
            }
        }
        for _ in 0..ticks {
            for tick in self.pacer.input_ticks(&self.driver, me) {
                self.driver.add_input(me, tick, Some(self.reads / self.setup.holds)).unwrap();
                self.reads += 1;
            }
            let advance = self.driver.advance(&mut self.store, &mut self.world, step).unwrap();
            self.pacer.observe(&advance);
            self.tally.rollbacks += u64::from(advance.rolled_back_to().is_some());
            self.tally.resimulated += advance.resimulated_ticks();
            self.tally.waits += u64::from(advance.is_waiting());
            self.tally.ticks += advance.new_ticks();
            for tick in advance.confirmed() {
                self.history.push((tick.state_hash().unwrap(), *tick.inputs().get(me).unwrap()));
            }
        }
        assert!(self.drawn() >= drawn, "the picture went back");
        if !elapsed.is_zero() {
            let speed = (self.drawn() - drawn) / elapsed.div_duration_f64(TIMESTEP);
            let (least, most) = self.tally.speeds.unwrap_or((speed, speed));
            self.tally.speeds = Some((least.min(speed), most.max(speed)));
        }
        self.tally.most_in_a_frame = self.tally.most_in_a_frame.max(ticks);
        self.tally.delay_changes += self.pacer.input_delay().abs_diff(delay);
        (self.last_frame, self.frames) = (now, self.frames + 1);
    }

    fn packet(&self, from: usize, to: usize) -> Packet {
        let input = |tick| Some((tick, *self.driver.input(PlayerId(from as u32), tick)??));
        let inputs = (self.acknowledged[to].0..).map(Tick).map_while(input).collect();
        let note = (self.setup.note_every > 0 && self.frames.is_multiple_of(self.setup.note_every))
            .then(|| {
                let mut bytes = Vec::new();
                encode_value(&self.pacer.note_for(PlayerId(to as u32)), &mut bytes).unwrap();
                bytes
            });
        Packet { from, to, confirmed: self.driver.confirmed_tick(), inputs, note }
    }
}

pub struct Network {
    pub peers: Vec<Peer>,
    /// One way, in seconds.
    pub delay: Range<f64>,
    pub loss: f64,
    pub repeats: f64,
    /// The share of the notes in which a bit is flipped.
    pub damage: f64,
    now: f64,
    rng: Rng,
    /// By the microsecond of arrival, and a serial number.
    in_flight: BTreeMap<(u64, u64), Packet>,
}

impl Network {
    /// Its delay is 100 ms, give or take 30.
    pub fn new(seed: u64, setups: impl IntoIterator<Item = Setup>) -> Self {
        let setups = Vec::from_iter(setups);
        let peer = |setup: &Setup| {
            let (mut store, mut world) = new_world();
            let options =
                RollbackOptions::default().with_window(setup.window).with_hash_interval(0);
            let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
            (0..setups.len() as u32).for_each(|it| driver.join(PlayerId(it), Tick(0)).unwrap());
            Peer {
                store,
                world,
                driver,
                pacer: Pacer::new(TIMESTEP, setup.options.clone()),
                tally: Tally::default(),
                history: Vec::new(),
                reads: 0,
                frames: 0,
                last_frame: setup.starts_at,
                next_frame: setup.starts_at,
                acknowledged: vec![Tick(0); setups.len()],
                setup: setup.clone(),
            }
        };
        let (peers, rng, in_flight) =
            (setups.iter().map(peer).collect(), Rng(seed), BTreeMap::new());
        Self {
            peers,
            delay: 0.07..0.13,
            loss: 0.0,
            repeats: 0.0,
            damage: 0.0,
            now: 0.0,
            rng,
            in_flight,
        }
    }

    /// Plays on, checks that the peers agree, and says what each did meanwhile.
    pub fn run(&mut self, seconds: f64) -> Vec<Tally> {
        let end = self.now + seconds;
        loop {
            let frames = self.peers.iter().map(|peer| peer.next_frame).enumerate();
            let (own, now) = frames.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            self.now = now.min(end);
            if now > end {
                break;
            }
            self.frame(own);
        }
        for peer in &self.peers {
            assert!(peer.history.iter().zip(&self.peers[0].history).all(|(a, b)| a.0 == b.0));
        }
        self.peers.iter_mut().map(|peer| std::mem::take(&mut peer.tally)).collect()
    }

    /// By how many ticks peer `a` truly leads peer `b`.
    pub fn lead(&self, a: usize, b: usize) -> f64 {
        let at = |peer: &Peer| peer.drawn() + (self.now - peer.last_frame) / TIMESTEP.as_secs_f64();
        at(&self.peers[a]) - at(&self.peers[b])
    }

    fn frame(&mut self, own: usize) {
        let due = ..((self.now * 1e6) as u64, 0);
        let packets = self.in_flight.extract_if(due, |_, it| it.to == own).map(|(_, it)| it);
        self.peers[own].frame(own, self.now, packets.collect());
        for to in (0..self.peers.len()).filter(|to| *to != own) {
            let packet = self.peers[own].packet(own, to);
            if self.chance() < self.repeats {
                self.send(packet.clone(), 0.5);
            }
            self.send(packet, 0.0);
        }
        let length = 0.9 + 0.2 * self.chance();
        let Peer { setup, next_frame, .. } = &mut self.peers[own];
        *next_frame += length / setup.fps / setup.clock;
        if setup.stall.contains(next_frame) {
            *next_frame = setup.stall.end;
        }
    }

    fn send(&mut self, mut packet: Packet, most_extra: f64) {
        if let Some(bytes) = packet.note.as_mut().filter(|_| self.chance() < self.damage) {
            let bit = self.rng.below(bytes.len() * 8);
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
        let spread = self.delay.end - self.delay.start + most_extra;
        let arrives = self.now + self.delay.start + spread * self.chance();
        if self.chance() >= self.loss {
            self.in_flight.insert(((arrives * 1e6) as u64, self.rng.draw()), packet);
        }
    }

    fn chance(&mut self) -> f64 {
        self.rng.below(1 << 20) as f64 / f64::from(1 << 20)
    }
}

/// The largest share that one peer has of something.
pub fn largest_share(tallies: &[Tally], count: impl Fn(&Tally) -> u64) -> f64 {
    let total: u64 = tallies.iter().map(&count).sum();
    assert!(total > 100, "too little to compare: {tallies:?}");
    tallies.iter().map(count).max().unwrap() as f64 / total as f64
}
