//! How to play, and whether this build may.

use std::borrow::Cow;

use tickback_core::{Fingerprint, LoadOptions, SchemaInfo, Snapshot, WorldId};

use crate::{BuildMismatch, Header, PlayError};

/// The options of a [`Player`](crate::Player) or a [`Ghost`](crate::Ghost).
#[derive(Debug, Clone)]
#[must_use]
pub struct PlayOptions {
    build: String,
    allows_other_build: bool,
    pub(super) allows_other_world: bool,
    pub(super) checks_hashes: bool,
    pub(super) max_steps: u64,
    load: LoadOptions,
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
        }
    }

    /// Plays inputs even if the build, the schema or the input type differs. Recorded hashes still
    /// catch a divergence, unless it is the schema that differs.
    pub fn allow_other_build(self) -> Self {
        Self { allows_other_build: true, ..self }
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

    /// Lists what differs. It is an error if inputs of the type `input` are to be played.
    pub(super) fn compare(
        &self,
        header: &Header,
        schema: &SchemaInfo,
        input: Option<Fingerprint>,
    ) -> Result<Vec<BuildMismatch>, PlayError> {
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
        let Some((recorded, current)) = header.input_fingerprint().zip(input) else {
            return Ok(mismatches);
        };
        if recorded != current {
            mismatches.push(BuildMismatch::Input { recorded, current });
        }
        if mismatches.is_empty() || self.allows_other_build {
            Ok(mismatches)
        } else {
            Err(PlayError::WrongBuild { mismatches })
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
            snapshot = Cow::Owned(loaded.snapshot);
        }
        Ok(if snapshot.world_id() == world {
            snapshot
        } else {
            Cow::Owned(snapshot.with_world_id(world))
        })
    }
}
