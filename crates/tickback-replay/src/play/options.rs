//! How to play, and whether this build may.

use std::borrow::Cow;

use tickback_core::__private::FormerType;
use tickback_core::{LoadOptions, Persist, SchemaInfo, Scope, Snapshot, WorldId};
use tickback_sync::rollback::Inputs;

use super::inputs::{InputDecoder, InputType};
use crate::{BuildMismatch, Header, PlayError};

/// The options of a [`Player`](crate::Player) or a [`Ghost`](crate::Ghost).
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// # let options = tickback::replay::RecordOptions::new("my game 1.0");
/// # let mut recorder = tickback::replay::Recorder::in_memory(&store, options)?;
/// # for tick in 0..100 {
/// #     store.insert_resource(Score(tick))?;
/// #     recorder.record_outcome(Tick(tick), &mut store, &world)?;
/// # }
/// # let log = recorder.finish()?;
/// use tickback::replay::{PlayOptions, Player};
///
/// let viewer = Store::new(store.schema().clone(), WorldId(2));
/// let options = || PlayOptions::new("my game 1.0");
/// assert!(Player::new(&log, &viewer, options()).is_err());
/// assert!(Player::new(&log, &viewer, options().allow_other_world()).is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct PlayOptions {
    build: String,
    allows_other_build: bool,
    pub(super) allows_other_world: bool,
    pub(super) checks_hashes: bool,
    pub(super) max_steps: u64,
    load: LoadOptions,
    former_inputs: Vec<FormerType>,
    /// Once the options have met a log, the scope that it plays in, if it has one.
    pub(super) scope: Option<Scope>,
}

impl PlayOptions {
    /// The defaults for the game's `build`, named as for [`RecordOptions`](crate::RecordOptions).
    pub fn new(build: impl Into<String>) -> Self {
        Self {
            build: build.into(),
            allows_other_build: false,
            allows_other_world: false,
            checks_hashes: true,
            max_steps: 1 << 20,
            load: LoadOptions::default(),
            former_inputs: Vec::new(),
            scope: None,
        }
    }

    /// Plays inputs even if the build or the schema differs. Recorded hashes still catch a
    /// divergence, unless it is the schema that differs. Another input type takes
    /// [`with_former_input`](Self::with_former_input).
    pub fn allow_other_build(self) -> Self {
        Self { allows_other_build: true, ..self }
    }

    /// Plays a log whose inputs were recorded as `Old`, or under rollback as `Inputs<Old>`. Each is
    /// converted to today's type by name, as saved state is, and the schema's migrations apply.
    ///
    /// `Old` is an exact copy of the type as it was, with its saved names, since a log holds only
    /// its fingerprint. Call this once for each type that there has been.
    pub fn with_former_input<Old: Persist>(mut self) -> Self {
        self.former_inputs.extend([FormerType::of::<Old>(), FormerType::of::<Inputs<Old>>()]);
        self
    }

    /// Plays a scoped log of another schema within `scope` instead of the recorded one, for when a
    /// state migration moves values out of that. Any other log plays as it was recorded.
    pub fn with_migrated_scope(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Plays into a store with another [`WorldId`]. A ghost always does.
    pub fn allow_other_world(self) -> Self {
        Self { allows_other_world: true, ..self }
    }

    /// Plays on when the world diverges from the recorded hashes. Stored states are still checked.
    pub fn ignore_divergence(self) -> Self {
        Self { checks_hashes: false, ..self }
    }

    /// Sets how many steps may run from one stored state: 2^20 by default, which is almost five
    /// hours at 60 Hz. It keeps a forged tick from hanging the game.
    pub fn with_max_steps(self, steps: u64) -> Self {
        Self { max_steps: steps, ..self }
    }

    /// Sets how states of another schema are migrated.
    pub fn with_load_options(self, load: LoadOptions) -> Self {
        Self { load, ..self }
    }

    /// Settles the scope and lists what differs, which can be an error if `input` is to be played.
    pub(super) fn meet(
        &mut self,
        header: &Header,
        schema: &SchemaInfo,
        input: Option<InputType>,
    ) -> Result<(Vec<BuildMismatch>, InputDecoder), PlayError> {
        let mut mismatches = Vec::new();
        if header.build_fingerprint() != Header::fingerprint_of_build(&self.build) {
            mismatches.push(BuildMismatch::Build {
                recorded: header.build().into(),
                current: self.build.clone(),
            });
        }
        let (recorded, current) = (header.schema().fingerprint(), schema.fingerprint());
        if recorded != current {
            mismatches.push(BuildMismatch::Schema { recorded, current });
        }
        let migrated = self.scope.take().filter(|_| recorded != current);
        self.scope = header.scope().map(|recorded| migrated.unwrap_or_else(|| recorded.clone()));

        let Some((recorded, input)) = header.input_fingerprint().zip(input) else {
            return Ok((mismatches, InputDecoder::default()));
        };
        let may_play = mismatches.is_empty() || self.allows_other_build;
        let decoder = if recorded == input.fingerprint {
            Some(InputDecoder::default())
        } else {
            // Bytes read as another type could be other commands than were recorded.
            mismatches.push(BuildMismatch::Input { recorded, current: input.fingerprint });
            let former = self.former_inputs.iter().find(|former| former.fingerprint == recorded);
            former.map(|former| input.decoder(*former, schema)).transpose()?
        };
        match decoder {
            Some(decoder) if may_play => Ok((mismatches, decoder)),
            _ => Err(PlayError::WrongBuild { mismatches }),
        }
    }

    /// A recorded state as the store of `schema` and `world` takes it.
    pub(super) fn load<'a>(
        &self,
        snapshot: &'a Snapshot,
        schema: &SchemaInfo,
        world: WorldId,
    ) -> Result<Cow<'a, Snapshot>, PlayError> {
        let (expected, found) = (schema.fingerprint(), snapshot.schema().fingerprint());
        let mut snapshot = Cow::Borrowed(snapshot);
        if found != expected {
            let loaded = snapshot.migrate(schema, self.load);
            let loaded =
                loaded.map_err(|source| PlayError::WrongSchema { expected, found, source })?;
            if let Some(scope) = &self.scope
                && loaded.snapshot.is_scoped()
                && !loaded.report.state_migrations.is_empty()
                && extent(&loaded.snapshot.narrowed(scope)?) != extent(&loaded.snapshot)
            {
                return Err(PlayError::MigratedOutOfScope);
            }
            snapshot = Cow::Owned(loaded.snapshot);
        }
        Ok(if snapshot.world_id() == world {
            snapshot
        } else {
            Cow::Owned(snapshot.with_world_id(world))
        })
    }
}

/// The number of components and resources. Narrowing only ever takes some away.
fn extent(state: &Snapshot) -> usize {
    let components: usize = state.tables().map(|table| table.len() * table.columns().len()).sum();
    components + state.resources().len()
}
