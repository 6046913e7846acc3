//! Serves the requests of a ggrs 0.13 session. ggrs keeps the sockets, the inputs and the predictions.

mod session;

use std::fmt;

use ggrs::{Config, Frame, GgrsError, GgrsEvent, GgrsRequest, InputStatus, P2PSession};
use tickback_core::backend::Backend;
use tickback_core::{Snapshot, StateHash, Store, Tick};

pub use session::Session;

use super::inputs::Presence;
use super::timeline::Timeline;
use super::{
    Advance, AdvanceError, Desync, Effect, HashError, HashReport, Inputs, PlayerId, Quiet,
    RollbackOptions, Step,
};

/// Why a session's requests could not be served.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// ggrs refused to advance.
    #[error(transparent)]
    Ggrs(#[from] GgrsError),
    /// The world could not be captured or restored. ggrs has moved on, so start a new session.
    #[error(transparent)]
    Advance(#[from] AdvanceError),
    /// Some requests were not served, or the session is not the one that the driver started with.
    #[error(
        "ggrs is at tick {found} and the world at tick {expected}: serve every request of one session"
    )]
    #[non_exhaustive]
    OutOfStep {
        /// The tick that the world is at.
        expected: Tick,
        /// The tick that the session's requests start at.
        found: Tick,
    },
}

/// Runs a step function for a peer-to-peer, spectator or sync-test session of ggrs.
///
/// Snapshots stay in the driver's arena, so the session's `Config::State` can be `()`. Its checksums
/// are state hashes. A connected player's input is always `Some`, and a disconnected one has
/// [left](Inputs::left).
pub struct GgrsDriver<B: Backend, I, E = ()> {
    timeline: Timeline<B, I, E>,
    /// The tick of ggrs's frame 0.
    start: Tick,
    /// For each player, the first tick in which ggrs calls it disconnected.
    leaves: Vec<Option<Tick>>,
}

impl<B: Backend, I: Clone, E: Effect> GgrsDriver<B, I, E> {
    /// Warms the store up, and sizes the arena for a session that has not advanced yet.
    pub fn new(
        session: &impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &mut B::World,
        mut options: RollbackOptions,
    ) -> Self {
        options.hash_interval = session.hash_interval().unwrap_or(options.hash_interval);
        let timeline = Timeline::new(store, world, &options, slots(session));
        let mut driver = Self { timeline, start: options.start, leaves: Vec::new() };
        driver.begin(session, options.start);
        driver
    }

    /// Advances the session and serves its requests. Add the local inputs to the session first.
    ///
    /// While the session is synchronising, or has no inputs to go on with, the result
    /// [`is_waiting`](Advance::is_waiting). It polls the socket once. A lockstep session needs more:
    /// call `poll_remote_clients` between frames too.
    ///
    /// # Errors
    /// If ggrs fails otherwise, or the world cannot be captured or restored.
    ///
    /// # Panics
    /// ggrs 0.13 itself panics after one of three or more peers is disconnected, if the others have
    /// received different numbers of its inputs. `docs/rollback.md` shows how to avoid that.
    pub fn advance(
        &mut self,
        session: &mut impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &mut B::World,
        step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, ServeError> {
        match session.advance() {
            Ok(requests) => self.serve(session, requests, store, world, step),
            Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => {
                Ok(self.wait(store, world))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Reports a frame in which the session is not advanced, as when ggrs recommends skipping some.
    /// Poll the session yourself in such a frame.
    pub fn wait(&mut self, store: &mut Store<B>, world: &B::World) -> Advance<'_, B, I, E> {
        self.timeline.publish(store, world, self.timeline.confirmed, true)
    }

    /// Serves requests that you got from the session yourself, as from `advance_frame_with_wait`.
    ///
    /// Do not poll the session in between, or it calls ticks final that it has yet to correct.
    ///
    /// # Errors
    /// If earlier requests were not served, or the world cannot be captured or restored.
    pub fn serve<S: Session<Config: Config<Input = I>>>(
        &mut self,
        session: &S,
        requests: Vec<GgrsRequest<S::Config>>,
        store: &mut Store<B>,
        world: &mut B::World,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, ServeError> {
        let before = self.timeline.now;
        // A session that never rolls back asks for no saves, but its confirmed ticks need snapshots.
        let saves_unasked = session.window() == 0;
        self.check_frame(session, &requests)?;
        if saves_unasked && requests.len() > self.timeline.arena.slots() {
            self.timeline.set_slots(requests.len());
        }
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let arena = &mut self.timeline.arena;
                    let saved = arena.capture_and_hash_mut(self.timeline.world_tick, store, world);
                    let (_, hash) = saved.map_err(AdvanceError::from)?;
                    cell.save(frame, None, Some(hash.to_bits().into()));
                }
                GgrsRequest::LoadGameState { frame, .. } => {
                    self.timeline.roll_back(store, world, self.tick_of(frame))?;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    if saves_unasked {
                        self.timeline.capture(store, world)?;
                    }
                    let tick = self.timeline.world_tick;
                    let fill = |out: &mut _| translate(tick, inputs, &mut self.leaves, out);
                    self.timeline.run(store, world, fill, &mut step);
                }
            }
        }
        let (confirmed, is_waiting) =
            (self.tick_of(session.first_open_frame()), self.timeline.now == before);
        Ok(self.timeline.publish(store, world, confirmed, is_waiting))
    }

    /// Goes on with a new session, whose frame 0 is `tick`, from the world as it is.
    ///
    /// To recover or to let a player in, every peer restores the authority's
    /// [`confirmed_snapshot`](Self::confirmed_snapshot), builds a new session and calls this.
    /// Effects that were not final are cancelled.
    pub fn restart(
        &mut self,
        session: &impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
    ) -> Advance<'_, B, I, E> {
        self.timeline.set_slots(slots(session));
        let hashes = &mut self.timeline.hashes;
        hashes.interval = session.hash_interval().unwrap_or(hashes.interval);
        self.begin(session, tick);
        self.timeline.restart(store, world, tick)
    }

    /// If `event` is ggrs's `DesyncDetected`, the desync with this peer's snapshot of it.
    pub fn desync<T: Config>(
        &self,
        session: &P2PSession<T>,
        event: &GgrsEvent<T>,
    ) -> Option<Desync> {
        let GgrsEvent::DesyncDetected { frame, local_checksum, remote_checksum, addr } = event
        else {
            return None;
        };
        let peer = session.handles_by_address(addr.clone()).into_iter().min()?;
        let [local, hash] =
            [local_checksum, remote_checksum].map(|sum| StateHash::from_bits(*sum as u64));
        let remote = HashReport::new(self.tick_of(*frame), hash);
        Some(self.timeline.hashes.desync(PlayerId(peer as u32), remote, local))
    }

    /// Adds one of a peer's [`hash_reports`](Advance::hash_reports), sent over a channel of your own.
    /// Lockstep sessions and spectators need that, since ggrs exchanges no checksums for them.
    ///
    /// # Errors
    /// If this peer has no hash to compare it with.
    pub fn add_hash(&mut self, peer: PlayerId, report: HashReport) -> Result<(), HashError> {
        self.timeline.add_hash(peer, report)
    }

    /// What the last call reported, for code that runs after it.
    pub fn last_advance(&self) -> Advance<'_, B, I, E> {
        Advance { timeline: &self.timeline }
    }

    /// The tick that the world is at: the next to run.
    pub fn tick(&self) -> Tick {
        self.timeline.now
    }

    /// The first tick that is not final.
    pub fn confirmed_tick(&self) -> Tick {
        self.timeline.confirmed
    }

    /// The newest final state that has been captured, with its tick.
    pub fn confirmed_snapshot(&self) -> Option<(Tick, &Snapshot)> {
        self.timeline.arena.iter().rfind(|(tick, _)| *tick <= self.confirmed_tick())
    }

    /// The snapshot of a compared tick, while it is retained.
    pub fn retained_snapshot(&self, tick: Tick) -> Option<&Snapshot> {
        self.timeline.hashes.retained()?.get(tick).ok()
    }

    /// How many hashes from [`add_hash`](Self::add_hash) have been compared.
    pub fn hashes_compared(&self) -> u64 {
        self.timeline.hashes.compared
    }

    /// The switch that is on while this driver restores and resimulates.
    pub fn quiet(&self) -> &Quiet {
        &self.timeline.quiet
    }

    fn begin(&mut self, session: &impl Session, start: Tick) {
        self.start = start;
        self.leaves = vec![None; session.players()];
        self.timeline.reserve_players(session.players());
        // ggrs compares no checksum of frame 0.
        self.timeline.hashes.reset(start, start.next());
    }

    fn tick_of(&self, frame: Frame) -> Tick {
        self.start + u64::try_from(frame).unwrap_or(0)
    }

    /// Works out from the session's frame where it stood before these requests.
    fn check_frame<S: Session>(
        &self,
        session: &S,
        requests: &[GgrsRequest<S::Config>],
    ) -> Result<(), ServeError> {
        let expected = self.timeline.world_tick.since(self.start);
        let end = requests.iter().fold(expected as i64, |frame, request| match request {
            GgrsRequest::SaveGameState { .. } => frame,
            GgrsRequest::LoadGameState { frame, .. } => i64::from(*frame),
            GgrsRequest::AdvanceFrame { .. } => frame + 1,
        });
        // A session gains at most one frame in a batch that rolls back.
        let loads =
            requests.iter().any(|request| matches!(request, GgrsRequest::LoadGameState { .. }));
        let missed = if loads {
            let gained = end - expected as i64;
            gained - gained.clamp(0, 1)
        } else {
            i64::from(session.next_frame()) - end
        };
        let expected = self.timeline.world_tick;
        let found = Tick(expected.0.saturating_add_signed(missed));
        if missed == 0 { Ok(()) } else { Err(ServeError::OutOfStep { expected, found }) }
    }
}

/// ggrs keeps one state more than its window.
fn slots(session: &impl Session) -> usize {
    session.window() + 1
}

fn translate<I>(
    tick: Tick,
    inputs: Vec<(I, InputStatus)>,
    leaves: &mut [Option<Tick>],
    out: &mut Inputs<I>,
) {
    for ((player, leaves), (input, status)) in (0..).map(PlayerId).zip(leaves).zip(inputs) {
        if status != InputStatus::Disconnected {
            let presence = if tick == Tick(0) { Presence::Joined } else { Presence::Playing };
            out.set(player, presence, Some(input));
        } else if leaves.is_none_or(|leaves| tick <= leaves) {
            *leaves = Some(tick);
            out.set(player, Presence::Left, None);
        }
    }
}

impl<B: Backend, I, E> fmt::Debug for GgrsDriver<B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GgrsDriver")
            .field("tick", &self.timeline.now)
            .field("confirmed_tick", &self.timeline.confirmed)
            .finish_non_exhaustive()
    }
}
