//! Serves the requests of a ggrs 0.13 session. ggrs keeps the sockets, the inputs and the predictions.

mod departure;
mod error;
mod first_runs;
mod guard;
mod handover;
mod seats;
mod session;
mod sizes;

use std::fmt;

use ggrs::{Config, Frame, GgrsError, GgrsEvent, GgrsRequest, P2PSession};
use tickback_core::backend::Backend;
use tickback_core::{Diff, Snapshot, StateHash, Store, Tick};

pub use error::ServeError;
use first_runs::FirstRuns;
use guard::Guard;
pub use handover::Handover;
use seats::Seats;
pub use session::Session;

use super::timeline::Timeline;
use super::{
    Advance, AdvanceError, Desync, Effect, HashError, HashReport, PlayerId, Quiet, RollbackOptions,
    Step,
};

/// Peers' confirmed ticks lie closer together than the length of ggrs's input queue.
const MAX_RECOVERY_TICKS: u64 = 128;

/// Runs a step function for a peer-to-peer, spectator or sync-test session of ggrs.
///
/// Snapshots stay in the driver's arena, so the session's `Config::State` can be `()`. Its checksums
/// are state hashes. A connected player's input is always `Some`, and a disconnected one has
/// [left](super::Inputs::left).
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::rollback::ggrs_0_13::GgrsDriver;
/// use tickback::rollback::{PlayerId, RollbackOptions, Step};
///
/// struct Types;
///
/// impl ggrs::Config for Types {
///     type Input = u8;
///     type InputPredictor = ggrs::PredictRepeatLast;
///     type State = ();
///     type Address = std::net::SocketAddr;
/// }
///
/// fn step(store: &mut Store, _: &mut hecs::World, step: &mut Step<u8>) {
///     if let Some(points) = step.inputs().get(PlayerId(0)) {
///         store.resource_mut::<Score>().unwrap().0 += u64::from(*points);
///     }
/// }
///
/// let builder = ggrs::SessionBuilder::<Types>::new().with_num_players(1)?;
/// let mut session = builder.start_synctest_session()?;
/// let mut driver = GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
/// for _frame in 0..10 {
///     session.add_local_input(0, 2)?;
///     driver.advance(&mut session, &mut store, &mut world, step)?;
/// }
/// assert_eq!(store.resource::<Score>()?.0, 20);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct GgrsDriver<B: Backend, I, E = ()> {
    timeline: Timeline<B, I, E>,
    /// Its start is the tick of ggrs's frame 0.
    seats: Seats,
    guard: Guard,
    /// The next advance replaces the session with one that has no peers.
    is_parting: bool,
    /// The error that has ended the session.
    halt: Option<ServeError>,
    first_runs: FirstRuns,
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
        let (seats, guard, first_runs) = Default::default();
        let mut driver = Self { timeline, seats, guard, is_parting: false, halt: None, first_runs };
        driver.begin(session, store, world, Seats::numbered(options.start, session.players()));
        driver
    }

    /// Advances the session and serves its requests. Add the local inputs to the session first.
    ///
    /// While the session is synchronising, or has no inputs to go on with, the result
    /// [`is_waiting`](Advance::is_waiting). A lockstep session needs
    /// [`poll`](Self::poll) between frames too.
    ///
    /// When the last remote player is disconnected, the match goes on without that player. Where ggrs
    /// might panic at that, `session` is replaced by one in which all players are local, a frame after
    /// its last events have come.
    ///
    /// # Errors
    /// If a player is disconnected while other peers stay: see [`play_on`](Self::play_on). Also if
    /// ggrs fails otherwise, or the world cannot be captured or restored.
    pub fn advance(
        &mut self,
        session: &mut impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &mut B::World,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, ServeError> {
        let requests = match session.as_peers_mut() {
            Some(peers) => self.advance_peers(peers, store, world, &mut step)?,
            None => match session.advance() {
                Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => None,
                requests => Some(requests?),
            },
        };
        match requests {
            Some(requests) => self.serve(session, requests, store, world, step),
            None => Ok(self.wait(store, world)),
        }
    }

    /// Polls the session between advances. Unlike `poll_remote_clients`, it sees a peer time out,
    /// and keeps ggrs from telling the others in a way that makes them panic.
    pub fn poll(&mut self, session: &mut impl Session<Config: Config<Input = I>>) {
        match session.as_peers_mut() {
            Some(peers) => _ = self.poll_peers(peers),
            None => session.poll(),
        }
    }

    /// Reports a frame in which the session is not advanced, as when ggrs recommends skipping some.
    /// [`poll`](Self::poll) the session in such a frame.
    pub fn wait(&mut self, store: &mut Store<B>, world: &B::World) -> Advance<'_, B, I, E> {
        self.timeline.publish(store, world, self.timeline.confirmed, true)
    }

    /// Serves requests that you got from the session yourself, as from `advance_frame_with_wait`.
    ///
    /// Do not poll the session in between, or it calls ticks final that it has yet to correct. Only
    /// [`advance`](Self::advance) can keep a session that rolls back from a panic at a disconnect.
    ///
    /// # Errors
    /// If earlier requests were not served, or as for `advance`.
    pub fn serve<S: Session<Config: Config<Input = I>>>(
        &mut self,
        session: &S,
        requests: Vec<GgrsRequest<S::Config>>,
        store: &mut Store<B>,
        world: &mut B::World,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, ServeError> {
        if let Some(peers) = session.as_peers().filter(|peers| !self.guard.admits(peers)) {
            self.halt_for_lost(peers);
        }
        self.check_running()?;
        let before = self.timeline.now;
        // A session that never rolls back asks for no saves, but its confirmed ticks need snapshots.
        let saves_unasked = session.window() == 0;
        self.check_frame(session, &requests)?;
        if saves_unasked && requests.len() >= self.timeline.arena.slots() {
            self.timeline.set_slots(requests.len() + 1);
        }
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let arena = &mut self.timeline.arena;
                    let saved = arena.capture_and_hash_mut(self.timeline.world_tick, store, world);
                    let (_, hash) = saved.map_err(AdvanceError::from)?;
                    let tick = self.timeline.world_tick;
                    if S::IS_SYNC_TEST
                        && let Ok(state) = self.timeline.arena.get(tick)
                    {
                        self.first_runs.compare(store, (tick, hash, state), slots(session));
                    }
                    cell.save(frame, None, Some(hash.to_bits().into()));
                }
                GgrsRequest::LoadGameState { frame, .. } => {
                    self.timeline.roll_back(store, world, self.tick_of(frame))?;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    let tick = self.timeline.world_tick;
                    // The game may have changed the world since the capture that ended the last frame.
                    if saves_unasked {
                        self.timeline.capture(store, world)?;
                    }
                    let fill = |out: &mut _| self.seats.fill(tick, inputs, out);
                    self.timeline.run(store, world, fill, &mut step);
                }
            }
        }
        let (confirmed, is_waiting) =
            (self.tick_of(session.first_open_frame()), self.timeline.now == before);
        self.halt = self.check_sizes::<S::Config>(before, confirmed).err();
        self.check_running()?;
        // ggrs asks for this state only in the next frame, which a match that ends here never has.
        if confirmed >= self.timeline.now && !is_waiting {
            self.timeline.capture(store, world)?;
        }
        Ok(self.timeline.publish(store, world, confirmed, is_waiting))
    }

    /// Goes on with a new session, whose frame 0 is `tick`, from the world as it is.
    ///
    /// Effects that were not final are cancelled, and each handle is its own player again. To go on
    /// with the same match, use [`play_on`](Self::play_on).
    pub fn restart(
        &mut self,
        session: &impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
    ) -> Advance<'_, B, I, E> {
        let is_recovery = tick > Tick(0) && self.confirmed_tick().since(tick) <= MAX_RECOVERY_TICKS;
        self.begin(session, store, world, Seats::numbered(tick, session.players()));
        self.timeline.restart(store, world, tick, is_recovery)
    }

    /// Under a sync-test session, the first tick whose step turned out differently when it ran again,
    /// and the difference. ggrs reports it as `MismatchedChecksum` a frame later.
    pub fn divergence(&self) -> Option<(Tick, &Diff)> {
        self.first_runs.divergence.as_ref().map(|(tick, diff)| (*tick, diff))
    }

    /// The player that each of the session's handles stands for.
    pub fn players(&self) -> &[PlayerId] {
        self.seats.players()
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
        let peer = self.players().get(peer).copied().unwrap_or(PlayerId(peer as u32));
        Some(self.timeline.hashes.desync(peer, remote, local))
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

    fn begin(
        &mut self,
        session: &impl Session,
        store: &mut Store<B>,
        world: &B::World,
        seats: Seats,
    ) {
        let (timeline, start) = (&mut self.timeline, seats.start());
        if timeline.arena.slots() != slots(session) {
            timeline.set_slots(slots(session));
        }
        timeline.reserve_players(seats.most_entries());
        timeline.hashes.interval = session.hash_interval().unwrap_or(timeline.hashes.interval);
        // ggrs compares no checksum of frame 0.
        timeline.hashes.reset(start, start.next());
        // For a handover before the first frame. That frame captures again, and reports a failure.
        timeline.arena.clear();
        let _ = timeline.arena.capture(start, store, world);
        self.guard = session.as_peers().map(Guard::new).unwrap_or_default();
        (self.seats, self.is_parting, self.halt) = (seats, false, None);
        self.first_runs = FirstRuns::default();
    }

    fn check_running(&self) -> Result<(), ServeError> {
        self.halt.clone().map_or(Ok(()), Err)
    }

    fn tick_of(&self, frame: Frame) -> Tick {
        self.seats.start() + u64::try_from(frame).unwrap_or(0)
    }

    /// Works out from the session's frame where it stood before these requests.
    fn check_frame<S: Session>(
        &self,
        session: &S,
        requests: &[GgrsRequest<S::Config>],
    ) -> Result<(), ServeError> {
        let expected = self.timeline.world_tick.since(self.seats.start());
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

/// ggrs keeps one state more than its window. The other is that after the last final tick.
fn slots(session: &impl Session) -> usize {
    session.window() + 2
}

impl<B: Backend, I, E> fmt::Debug for GgrsDriver<B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GgrsDriver")
            .field("tick", &self.timeline.now)
            .field("confirmed_tick", &self.timeline.confirmed)
            .finish_non_exhaustive()
    }
}
