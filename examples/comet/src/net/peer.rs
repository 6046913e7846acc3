//! One player's end of a match: Tickback's driver, pacer and presenters, joined in one frame.

use std::time::Duration;

use glam::Vec2;
use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::pacing::{Pacer, PacingOptions};
use tickback::prelude::*;
use tickback::presentation::{Angle, PresentOptions, Presenter};
use tickback::rollback::{Driver, EffectEvent, HashReport, RollbackOptions};

use super::packet::Packet;
use crate::Error;
use crate::rules::{Body, Event, Input, Ship, Side, TIMESTEP, Tape, new_world};

/// How many ticks may run on predicted inputs.
pub const WINDOW: u32 = 24;
/// More than the other peer can lack, and few enough for one datagram.
const INPUTS_PER_PACKET: usize = 128;
const SILENCE: Duration = Duration::from_secs(2);

/// How the other peer is heard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Not yet. The match starts when it is.
    Waiting,
    /// Lately.
    Playing,
    /// Not for two seconds. The match goes on if it comes back.
    Silent,
}

/// A world, and all that keeps it in step with the other peer's. It has no socket or clock.
pub struct Peer {
    side: Side,
    store: Store,
    world: World,
    tape: Tape,
    driver: Driver<Hecs, Input, Event>,
    pacer: Pacer,
    positions: Presenter<Hecs, Vec2>,
    headings: Presenter<Hecs, Angle>,
    events: Vec<EffectEvent<Event>>,
    hashes: Vec<HashReport>,
    rollback_depth: u32,
    newest_hash: Option<HashReport>,
    /// The newest that the other peer has sent. Each packet repeats it.
    newest_other_hash: Option<Tick>,
    other_needs: Tick,
    /// Since the last packet, once there has been one.
    silence: Option<Duration>,
}

impl Peer {
    pub(super) fn new(side: Side) -> Result<Self, Error> {
        let (mut store, mut world) = new_world()?;
        let options = RollbackOptions::default().with_window(WINDOW);
        let mut driver = Driver::new(&mut store, &mut world, options)?;
        Side::BOTH.into_iter().try_for_each(|side| driver.join(side.player(), Tick(0)))?;

        let easing = PresentOptions::default().with_half_life(Duration::from_millis(60));
        let far = easing.with_snap_distance(320.0);
        let mut positions = Presenter::new(&store, |body: &Body| body.position, far)?;
        let heading = |ship: &Ship| Angle::from_radians(ship.facing.to_angle());
        let mut headings = Presenter::new(&store, heading, easing)?;
        positions.snap(&store, &world);
        headings.snap(&store, &world);

        let pacing = PacingOptions::default().with_input_delay(1..=3).with_allowed_prediction(4);
        Ok(Self {
            side,
            tape: Tape::new(&store, &world, WINDOW),
            store,
            world,
            driver,
            pacer: Pacer::new(TIMESTEP, pacing),
            positions,
            headings,
            events: Vec::new(),
            hashes: Vec::new(),
            rollback_depth: 0,
            newest_hash: None,
            newest_other_hash: None,
            other_needs: Tick(0),
            silence: None,
        })
    }

    /// Takes the packets that have come, runs the ticks that are due, and gives the packet to send.
    pub(super) fn frame(
        &mut self,
        elapsed: Duration,
        packets: impl Iterator<Item = Packet>,
        mut controls: impl FnMut(&World) -> Input,
    ) -> Result<Packet, Error> {
        let ticks = self.pacer.update(elapsed);
        self.silence = self.silence.map(|silence| silence.saturating_add(elapsed));
        packets.for_each(|packet| self.read(packet));
        self.events.clear();
        self.hashes.clear();
        self.rollback_depth = 0;
        if self.status() != Status::Waiting {
            (0..ticks).try_for_each(|_| self.advance(&mut controls))?;
        }
        self.positions.update(self.pacer.fraction(), elapsed);
        self.headings.update(self.pacer.fraction(), elapsed);
        Ok(self.packet())
    }

    fn advance(&mut self, controls: &mut impl FnMut(&World) -> Input) -> Result<(), Error> {
        let Self { store, world, tape, driver, pacer, positions, headings, .. } = self;
        for tick in pacer.input_ticks(driver, self.side.player()) {
            driver.add_input(self.side.player(), tick, Some(controls(world)))?;
        }
        let mut outcome = Ok(());
        let advance = driver.advance(store, world, |store, world, step| {
            if outcome.is_ok() {
                outcome = tape.step(store, world, step);
            }
            positions.after_step(store, world, step.tick());
            headings.after_step(store, world, step.tick());
        })?;
        pacer.observe(&advance);
        self.rollback_depth = self.rollback_depth.max(advance.resimulated_ticks() as u32);
        self.events.extend_from_slice(advance.effects());
        self.hashes.extend_from_slice(advance.hash_reports());
        self.newest_hash = self.hashes.last().copied().or(self.newest_hash);
        advance.desyncs().first().map_or(outcome, |desync| Err(desync.to_string().into()))
    }

    /// What the driver refuses is stale or senseless, and changes nothing.
    fn read(&mut self, packet: Packet) {
        if self.status() == Status::Waiting && !packet.is_greeting() {
            return;
        }
        let other = self.side.other().player();
        self.silence = Some(Duration::ZERO);
        self.pacer.add_note(other, &packet.note);
        if self.driver.input(self.side.player(), packet.needs.saturating_sub(1)).is_some() {
            self.other_needs = self.other_needs.max(packet.needs);
        }
        for (offset, input) in (0..).zip(packet.inputs) {
            let _ = self.driver.add_input(other, packet.first + offset, Some(input));
        }
        if let Some(hash) = packet.hash.filter(|hash| Some(hash.tick) > self.newest_other_hash)
            && self.driver.add_hash(other, hash).is_ok()
        {
            self.newest_other_hash = Some(hash.tick);
        }
    }

    fn packet(&self) -> Packet {
        let input =
            |offset| self.driver.input(self.side.player(), self.other_needs + offset)?.copied();
        Packet {
            needs: self.driver.confirmed_tick(),
            first: self.other_needs,
            inputs: (0..).map_while(input).take(INPUTS_PER_PACKET).collect(),
            note: self.pacer.note_for(self.side.other().player()),
            hash: self.newest_hash,
        }
    }

    /// The side that it plays.
    pub fn side(&self) -> Side {
        self.side
    }

    /// How the other peer is heard.
    pub fn status(&self) -> Status {
        match self.silence {
            None => Status::Waiting,
            Some(silence) if silence < SILENCE => Status::Playing,
            Some(_) => Status::Silent,
        }
    }

    /// The first tick of which the other peer may lack an input.
    pub fn other_needs(&self) -> Tick {
        self.other_needs
    }

    /// The world as it is predicted.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// One of its resources.
    pub fn resource<T: Copy + 'static>(&self) -> Option<T> {
        self.store.resource().ok().map(|resource| *resource)
    }

    /// The driver, for its ticks and its final state.
    pub fn driver(&self) -> &Driver<Hecs, Input, Event> {
        &self.driver
    }

    /// The pacer, for its statistics.
    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    /// Where to draw a ship or the comet in this frame.
    pub fn position(&self, id: PersistentId) -> Option<Vec2> {
        self.positions.get(id).copied()
    }

    /// Which way to draw a ship in this frame, as a unit vector.
    pub fn heading(&self, id: PersistentId) -> Option<Vec2> {
        self.headings.get(id).map(|angle| Vec2::from_angle(angle.radians()))
    }

    /// This frame's news of events.
    pub fn events(&self) -> &[EffectEvent<Event>] {
        &self.events
    }

    /// The hashes that became final in this frame: one for each half second of play.
    pub fn hashes(&self) -> &[HashReport] {
        &self.hashes
    }

    /// How many ticks this frame went back.
    pub fn rollback_depth(&self) -> u32 {
        self.rollback_depth
    }

    /// Whether corrections are eased.
    pub fn is_smoothing(&self) -> bool {
        self.positions.is_smoothing()
    }

    /// Switches the easing of corrections on or off.
    pub fn set_smoothing(&mut self, is_on: bool) {
        self.positions.set_smoothing(is_on);
        self.headings.set_smoothing(is_on);
    }
}
