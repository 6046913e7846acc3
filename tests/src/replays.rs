//! Recordings of the test game together with the states that it really had, and storage that fails.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use tickback::Limits;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::{
    Log, Medium, PlayOptions, Player, Position, Reader, RecordOptions, Recorder, Replayer,
    ReplayerError,
};
use twox_hash::XxHash3_64;

use crate::game::{Action, Game, Rng, kind};
use crate::terrain;

pub const BUILD: &str = "test game 1";

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub enum Command {
    Spawn(u8),
    Despawn(u8),
    Insert(u8, u8),
    ToggleGravity,
}

impl Command {
    pub fn random(rng: &mut Rng) -> Self {
        let (pick, kinds) = (rng.draw() as u8, rng.draw() as u8 & kind::KNOWN & !kind::STUNNED);
        match rng.below(8) {
            0..3 => Self::Spawn(kinds),
            3..6 => Self::Despawn(pick),
            6 => Self::Insert(pick, kinds),
            _ => Self::ToggleGravity,
        }
    }

    pub fn apply(self, game: &mut Game) {
        game.act(match self {
            Self::Spawn(kinds) => Action::Spawn { kinds },
            Self::Despawn(pick) => Action::Despawn { pick },
            Self::Insert(pick, kinds) => Action::Insert { pick, kinds },
            Self::ToggleGravity => Action::ToggleGravity,
        });
    }
}

/// Plays [`Command`]s, and counts what it is asked to do.
#[derive(Default)]
pub struct Rules {
    pub steps: u64,
    pub restores: u64,
    pub fails_at: Option<Tick>,
    /// In this tick the step differs from the one that was recorded.
    pub errs_at: Option<Tick>,
    spare: Game,
}

impl Rules {
    fn with_game(
        &mut self,
        store: &mut Store,
        world: &mut hecs::World,
        act: impl FnOnce(&mut Game),
    ) {
        let mut swap = |game: &mut Game| {
            std::mem::swap(store, &mut game.store);
            std::mem::swap(world, &mut game.world);
        };
        swap(&mut self.spare);
        act(&mut self.spare);
        swap(&mut self.spare);
    }
}

impl Replayer<Hecs> for Rules {
    type Input = Command;

    fn apply(
        &mut self,
        store: &mut Store,
        world: &mut hecs::World,
        _: Position,
        command: Command,
    ) -> Result<(), ReplayerError> {
        self.with_game(store, world, |game| command.apply(game));
        Ok(())
    }

    fn step(
        &mut self,
        store: &mut Store,
        world: &mut hecs::World,
        tick: Tick,
    ) -> Result<(), ReplayerError> {
        if self.fails_at == Some(tick) {
            return Err("the step failed".into());
        }
        self.steps += 1;
        self.with_game(store, world, Game::step);
        if self.errs_at == Some(tick) {
            store.resource_mut::<Rng>()?.0 ^= 1;
        }
        Ok(())
    }

    fn restored(&mut self, _: &mut Store, _: &mut hecs::World) {
        self.restores += 1;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Outcomes,
    Inputs,
    /// Some commands are inputs, and the others are known only by their outcomes.
    Mixed,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Outcomes, Self::Inputs, Self::Mixed];

    pub fn options(self, interval: u64) -> RecordOptions {
        let options = RecordOptions::new(BUILD).with_checkpoint_interval(interval);
        if self == Self::Outcomes { options } else { options.with_inputs::<Command>() }
    }
}

/// A game that is being recorded.
pub struct Session {
    pub game: Game,
    pub tick: Tick,
    /// The state at every position, captured from the game itself.
    pub truth: BTreeMap<Position, Snapshot>,
    /// Where the state of each tick is.
    pub ticks: BTreeMap<Tick, Position>,
    pub events: Vec<(String, Position)>,
    /// The most entries in a tick.
    pub most_entries: usize,
    level: Level,
    rng: Rng,
}

impl Session {
    pub fn new(level: Level, seed: u64) -> Self {
        let mut game = Game::default();
        game.act(Action::Spawn { kinds: kind::POSITION });
        game.act(Action::Spawn { kinds: kind::POSITION | kind::MOOD | kind::LOG });
        let (truth, ticks, events) = Default::default();
        Self { game, tick: Tick(3), truth, ticks, events, most_entries: 3, level, rng: Rng(seed) }
    }

    pub fn play(&mut self, recorder: &mut Recorder, ticks: u64) {
        (0..ticks).for_each(|_| self.try_tick(recorder).unwrap());
    }

    pub fn try_tick(
        &mut self,
        recorder: &mut Recorder,
    ) -> Result<(), tickback::replay::RecordError> {
        let (tick, game, start) = (self.tick, &mut self.game, Position::start_of(self.tick));
        let mut entries = self.rng.below(self.most_entries + 1);
        if self.level == Level::Outcomes {
            let previous = self.truth.last_key_value().map(|(_, state)| state.clone());
            entries = entries.max(usize::from(previous.is_none()));
            self.truth.extend(previous.map(|state| (start, state)));
        } else {
            recorder.record_tick(tick, &mut game.store, &game.world)?;
            self.truth.insert(start, game.capture());
        }
        self.ticks.insert(tick, start);
        for _ in 0..entries {
            let (command, key) =
                (Command::random(&mut self.rng), format!("event {:x}", self.rng.draw()));
            let is_outcome = self.level == Level::Outcomes
                || (self.level == Level::Mixed && self.rng.below(3) == 0);
            command.apply(game);
            if is_outcome {
                game.step();
            }
            let has_key = self.rng.below(4) == 0;
            let position = match (is_outcome, has_key) {
                (true, true) => {
                    recorder.keyed(&key).record_outcome(tick, &mut game.store, &game.world)
                }
                (true, false) => recorder.record_outcome(tick, &mut game.store, &game.world),
                (false, true) => recorder.keyed(&key).record_input(tick, &command),
                (false, false) => recorder.record_input(tick, &command),
            }?;
            self.truth.insert(position, game.capture());
            self.ticks.extend(is_outcome.then_some((tick, position)));
            self.events.extend(has_key.then_some((key, position)));
        }
        if self.level != Level::Outcomes {
            game.step();
        }
        self.tick += 1;
        Ok(())
    }

    /// Forgets what lies after `end`.
    pub fn forget_after(&mut self, end: Option<Position>) {
        self.truth.retain(|position, _| Some(*position) <= end);
        self.ticks.retain(|_, position| Some(*position) <= end);
        self.events.retain(|(_, position)| Some(*position) <= end);
    }
}

/// Records `ticks` ticks into a file, with a flush every `flush_every`. Also returns the file's
/// length and its durable position after each flush.
pub fn record(
    mut session: Session,
    interval: u64,
    ticks: u64,
    flush_every: u64,
) -> (Session, Vec<u8>, Vec<(usize, Position)>) {
    let (disk, mut flushes) = (Disk::default(), Vec::new());
    let options = session.level.options(interval);
    let mut recorder = Recorder::on_medium(disk.clone(), &session.game.store, options).unwrap();
    for done in 1..=ticks {
        session.play(&mut recorder, 1);
        if done % flush_every == 0 {
            let durable = recorder.flush().unwrap().unwrap();
            flushes.push((disk.state().synced, durable));
        }
    }
    session.forget_after(recorder.end());
    recorder.finish().unwrap();
    (session, disk.bytes(), flushes)
}

/// A fresh world and a player for it.
pub struct Viewer {
    pub game: Game,
    pub player: Player<Rules>,
}

impl Viewer {
    pub fn new(log: &Log) -> Self {
        let game = Game::default();
        let player =
            Player::with_replayer(log, &game.store, PlayOptions::new(BUILD), Rules::default());
        Self { player: player.unwrap(), game }
    }

    pub fn seek<'a>(
        &mut self,
        target: impl Into<tickback::replay::Target<'a>>,
    ) -> Result<Position, tickback::replay::SeekError> {
        self.player.seek(&mut self.game.store, &mut self.game.world, target, TransientPolicy::Keep)
    }

    pub fn advance(&mut self) -> Result<Option<Position>, tickback::replay::SeekError> {
        self.player.advance(&mut self.game.store, &mut self.game.world)
    }
}

/// Storage in memory that can be made to fail or to stall.
#[derive(Clone, Default)]
pub struct Disk(Arc<(Mutex<DiskState>, Condvar)>);

#[derive(Default)]
pub struct DiskState {
    pub bytes: Vec<u8>,
    pub synced: usize,
    pub bytes_read: usize,
    /// Appends and syncs so far.
    pub writes: usize,
    /// This write fails, after half of its bytes.
    pub failing_write: Option<usize>,
    is_stalled: bool,
}

impl Disk {
    pub fn holding(bytes: &[u8]) -> Self {
        let disk = Self::default();
        disk.state().bytes = bytes.into();
        disk
    }

    pub fn state(&self) -> MutexGuard<'_, DiskState> {
        self.0.0.lock().unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.state().bytes.clone()
    }

    pub fn set_stalled(&self, is_stalled: bool) {
        self.state().is_stalled = is_stalled;
        self.0.1.notify_all();
    }

    fn write(&self, bytes: &[u8]) -> io::Result<MutexGuard<'_, DiskState>> {
        let mut state = self.0.1.wait_while(self.state(), |state| state.is_stalled).unwrap();
        state.writes += 1;
        if state.failing_write == Some(state.writes) {
            state.bytes.extend(&bytes[..bytes.len() / 2]);
            return Err(io::Error::new(io::ErrorKind::StorageFull, "the disk is full"));
        }
        state.bytes.extend(bytes);
        Ok(state)
    }
}

impl Medium for Disk {
    fn byte_len(&self) -> io::Result<u64> {
        Ok(self.state().bytes.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut state = self.state();
        state.bytes_read += buffer.len();
        buffer.copy_from_slice(&state.bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(bytes).map(drop)
    }

    fn sync(&self) -> io::Result<()> {
        self.write(&[]).map(|mut state| state.synced = state.bytes.len())
    }
}

pub const HEAD_BYTES: usize = 80;

/// The kind and the place of each chunk, found as `docs/replay-format.md` describes.
pub fn chunks(file: &[u8]) -> Vec<(u8, Range<usize>)> {
    let (mut chunks, mut start) = (Vec::new(), 12);
    while let Some(head) = file.get(start..start + HEAD_BYTES) {
        let stored_len = u32::from_le_bytes(head[7..11].try_into().unwrap()) as usize;
        if stored_len > file.len() - start - HEAD_BYTES {
            break;
        }
        chunks.push((head[4], start..start + HEAD_BYTES + stored_len));
        start += HEAD_BYTES + stored_len;
    }
    chunks
}

/// Gives every chunk checksums that match, to test what lies behind them.
pub fn mend_checksums(file: &mut [u8]) {
    for (_, place) in chunks(file) {
        let (head, stored) = file[place.clone()].split_at_mut(HEAD_BYTES);
        head[64..72].copy_from_slice(&XxHash3_64::oneshot(stored).to_le_bytes());
        let checksum = XxHash3_64::oneshot_with_seed(place.start as u64, &head[..72]);
        head[72..].copy_from_slice(&checksum.to_le_bytes());
    }
}

/// The fuzz target: whatever opens can be read to its end, and recovers into a sound file with the
/// same states.
pub fn read_replay(input: &[u8]) -> bool {
    let (mut file, limits) = (input.to_vec(), Limits::default().with_snapshot_bytes(1 << 20));
    mend_checksums(&mut file);
    let Ok(log) = Log::from_bytes_with_limits(file, limits) else { return false };
    let mut copy = Vec::new();
    let audit = log.write_intact(&mut copy, |_, _| {}).unwrap();
    let recovered = Log::from_bytes_with_limits(copy, limits).unwrap();
    let again = recovered.verify(|_, _| {}).unwrap();
    assert_eq!(
        (&again.damage[..], again.outcomes, again.inputs),
        (&[][..], audit.outcomes, audit.inputs)
    );

    let (mut reader, mut recovered) = (Reader::new(&log), Reader::new(&recovered));
    let entries = log.records().flatten().map(|record| record.position);
    let events = log.events().unwrap().into_iter().map(|event| event.position);
    for position in
        entries.step_by(3).take(64).chain(events.take(8)).chain(log.checkpoints()).chain(log.end())
    {
        let _ = reader.resolve(position.tick());
        if let (Ok(state), Ok(kept)) = (reader.state_at(position), recovered.state_at(position)) {
            assert!(!audit.is_sound() || state.snapshot == kept.snapshot);
        }
    }
    let Game { store, world } = Game::default();
    for (mut store, mut world) in [(store, world), terrain::new_terrain(1)] {
        if let Ok(mut player) = Player::new(&log, &store, PlayOptions::new(BUILD)) {
            (0..16).for_each(|_| _ = player.advance(&mut store, &mut world));
        }
    }
    audit.outcomes + audit.checkpoints > 0
}

/// Each level, finished and without its index.
pub fn seeds() -> Vec<Vec<u8>> {
    let both = |level| {
        let (_, file, flushes) = record(Session::new(level, 5), 5, 8, 8);
        [file[..flushes[0].0].to_vec(), file]
    };
    Level::ALL.into_iter().flat_map(both).collect()
}

/// Outcomes of a world with paged values, and so a file of format version 2.
pub fn paged_seed() -> Vec<u8> {
    let (disk, (mut store, mut world)) = (Disk::default(), terrain::new_terrain(3000));
    let options = Level::Outcomes.options(5).threadless();
    let mut recorder = Recorder::on_medium(disk.clone(), &store, options).unwrap();
    for tick in 0..8 {
        recorder.record_outcome(Tick(tick), &mut store, &world).unwrap();
        terrain::step(&mut store, &mut world, tick);
    }
    recorder.finish().unwrap();
    disk.bytes()
}
