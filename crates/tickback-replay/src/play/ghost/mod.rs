//! A recording played among live entities.

mod cast;
mod options;

use std::any::TypeId;

use cast::Cast;
pub use options::{GhostMode, GhostOptions, Snap};
use tickback_core::backend::Backend;
use tickback_core::{Issuer, Persist, PersistentId, Snapshot, Store, ValueError, remap_references};

use super::inputs::InputDecoder;
use super::next_stop;
use crate::format::Tag;
use crate::{Log, PlayError, PlayOptions, Position, ReadError, Reader, Target};

/// Plays a recording into a live world, as clones under fresh ids with their references remapped.
///
/// It touches only its clones, the counter of its own issuer and, when asked to, the entities that
/// are bound to it. It runs no systems, and any number may play at once. It allocates on every tick.
///
/// ```
/// use tickback::prelude::*;
/// use tickback::replay::{Ghost, GhostOptions, PlayOptions, RecordOptions, Recorder};
///
/// #[derive(Persist)]
/// struct Car { metres: u32 }
///
/// let mut store = Store::new(Schema::builder().component::<Car>().build()?, WorldId(1));
/// let mut world = hecs::World::new();
/// let car = store.spawn(&mut world, (Car { metres: 0 },));
/// let mut recorder = Recorder::in_memory(&store, RecordOptions::new("racer 1.0"))?;
/// for tick in (0..100).map(Tick) {
///     recorder.record_outcome(tick, &mut store, &world)?;
///     world.query_mut::<&mut Car>().into_iter().for_each(|car| car.metres += 2);
/// }
/// let best_lap = recorder.finish()?;
///
/// let options = GhostOptions::new(PlayOptions::new("racer 1.0"));
/// let mut ghost = Ghost::spawn(&best_lap, &mut store, &mut world, options)?;
/// ghost.advance(&mut store, &mut world)?;
///
/// let metres = |id| world.get::<&Car>(store.entity(&world, id).unwrap()).unwrap().metres;
/// assert_eq!((metres(car), metres(ghost.live_id(car).unwrap())), (200, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Ghost {
    reader: Reader,
    options: PlayOptions,
    input: Option<TypeId>,
    inputs: InputDecoder,
    cast: Cast,
    mode: GhostMode,
    position: Position,
}

impl Ghost {
    /// Spawns the clones as they were at the start of `log`.
    ///
    /// # Errors
    /// If the first state cannot be read or migrated, a scope does not fit, or declared inputs are
    /// from another build.
    pub fn spawn<B: Backend>(
        log: &Log,
        store: &mut Store<B>,
        world: &mut B::World,
        mut options: GhostOptions,
    ) -> Result<Self, PlayError> {
        let input = options.input.map(|input| input.1);
        let (_, inputs) = options.play.meet(log.header(), store.schema(), input)?;
        let mut ghost = Self {
            position: log.start().ok_or(ReadError::NothingRecorded)?,
            reader: Reader::with_types(log, store.schema()),
            cast: Cast::new(store, &options)?,
            input: options.input.map(|input| input.0),
            inputs,
            options: options.play,
            mode: options.mode,
        };
        ghost.snap(store, world, Snap::Clones)?;
        Ok(ghost)
    }

    /// Where in the recording it is.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The issuer of its ids.
    pub fn issuer(&self) -> Issuer {
        self.cast.issuer
    }

    /// The live ids of its clones, sorted.
    pub fn clones(&self) -> &[PersistentId] {
        &self.cast.clones
    }

    /// The live id that stands for a recorded one, if that is bound or has come up.
    pub fn live_id(&self, recorded: PersistentId) -> Option<PersistentId> {
        self.cast.known(recorded)
    }

    /// How it follows the recording.
    pub fn mode(&self) -> &GhostMode {
        &self.mode
    }

    /// Changes how it follows the recording, from the next tick on.
    pub fn set_mode(&mut self, mode: GhostMode) {
        self.mode = mode;
    }

    /// Plays one tick and passes over its inputs. Returns `None` at the end of the log.
    ///
    /// # Errors
    /// If the log cannot be read, or a state cannot be migrated or restored.
    pub fn advance<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<Option<Position>, PlayError> {
        self.play(store, world, |_, _, _, _, _, _| Ok(()))
    }

    /// Plays one tick, and hands each input on the way to `deliver` with its ids remapped.
    ///
    /// # Errors
    /// If `I` is not the declared type or an input cannot be read, or as for
    /// [`advance`](Self::advance). No input is delivered twice when it is called again.
    pub fn advance_with<B: Backend, I: Persist>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        mut deliver: impl FnMut(&mut Store<B>, &mut B::World, I),
    ) -> Result<Option<Position>, PlayError> {
        if self.input != Some(TypeId::of::<I>()) {
            let source = ValueError::new("its type was not declared with `with_inputs`");
            return Err(PlayError::Input { position: self.position, source });
        }
        self.play(store, world, |store, world, cast, inputs, position, bytes| {
            let input = inputs
                .decode::<I>(bytes)
                .and_then(|input| remap_references(&input, |id| cast.live_id(id)));
            deliver(store, world, input.map_err(|source| PlayError::Input { position, source })?);
            Ok(())
        })
    }

    fn play<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        mut deliver: impl FnMut(
            &mut Store<B>,
            &mut B::World,
            &mut Cast,
            &InputDecoder,
            Position,
            &[u8],
        ) -> Result<(), PlayError>,
    ) -> Result<Option<Position>, PlayError> {
        let Self { reader, options, inputs, cast, mode, position, .. } = self;
        let (index, from) = (reader.begin(), *position);
        let Some(target) = next_stop(reader, &index, Some(from), true)? else { return Ok(None) };
        let driving = if let GhostMode::Driven(scope) = &*mode { Some(scope) } else { None };
        let follows = *mode != GhostMode::Free;
        let mut has_followed = false;
        for chunk in index.span(from, target)? {
            let batch = reader.batch(&index, chunk)?;
            for item in batch.between(from, target) {
                if item.tag == Tag::Input {
                    deliver(store, world, cast, inputs, item.position, batch.body(item))?;
                } else if item.tag.is_outcome() && follows {
                    let outcome = reader.outcome(&index, item.position)?;
                    let outcome = options.load(outcome, store.schema(), store.world_id())?;
                    cast.follow(store, world, &outcome, driving)?;
                    has_followed = true;
                }
                *position = item.position;
            }
        }
        // With no outcome here, the state is known if nothing else changes it, or a checkpoint has it.
        let checkpoint = index.checkpoints_through(target).last();
        let is_known = reader.log().header().input_fingerprint().is_none()
            || checkpoint.is_some_and(|chunk| chunk.head.to == target);
        if follows && !has_followed && is_known {
            let state = reader.state_in(&index, target)?.snapshot;
            let state = options.load(state, store.schema(), store.world_id())?;
            cast.follow(store, world, &state, driving)?;
        }
        *position = target;
        Ok(Some(target))
    }

    /// Sets the ghost back to the recorded state at its current tick, whatever its mode. A bound
    /// entity that the recording lacks there is left alone.
    ///
    /// # Errors
    /// If the log does not store that state, or as for [`advance`](Self::advance).
    pub fn snap<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        what: Snap,
    ) -> Result<(), PlayError> {
        self.seek(store, world, self.position, what).map(drop)
    }

    /// Jumps to `target` without delivering inputs, and snaps there.
    ///
    /// # Errors
    /// If the log has no such place, or as for [`snap`](Self::snap).
    pub fn seek<'a, B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        target: impl Into<Target<'a>>,
        what: Snap,
    ) -> Result<Position, PlayError> {
        let state = self.reader.state_at(target)?;
        let (target, stored_at) = (state.target, state.stored_at);
        // The inputs that follow a tick's state belong to its step.
        if !state.is_exact && stored_at.tick() < target.tick() {
            return Err(PlayError::NeedsReplayer { target, stored_at });
        }
        snap(&mut self.cast, &self.options, store, world, state.snapshot, what)?;
        self.position = target;
        Ok(target)
    }

    /// Like [`snap`](Self::snap), to a state in recorded ids. For a log of inputs alone, compute it
    /// with a [`Player`](crate::Player) in a world of its own.
    ///
    /// # Errors
    /// If the state cannot be migrated or restored.
    pub fn snap_to<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        state: &Snapshot,
        what: Snap,
    ) -> Result<(), PlayError> {
        snap(&mut self.cast, &self.options, store, world, state, what)
    }

    /// Despawns the clones. Dropping the ghost leaves them in the world.
    pub fn despawn<B: Backend>(self, store: &mut Store<B>, world: &mut B::World) {
        for id in self.cast.clones {
            store.despawn(world, id);
        }
    }
}

fn snap<B: Backend>(
    cast: &mut Cast,
    options: &PlayOptions,
    store: &mut Store<B>,
    world: &mut B::World,
    state: &Snapshot,
    what: Snap,
) -> Result<(), PlayError> {
    let state = options.load(state, store.schema(), store.world_id())?;
    let bound = (what == Snap::ClonesAndBound).then(|| cast.bound_part(&state)).transpose()?;
    cast.follow(store, world, &state, None)?;
    if let Some((part, scope)) = bound {
        store.restore_scoped(world, &part, &scope)?;
    }
    Ok(())
}
