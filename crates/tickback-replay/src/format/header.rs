//! What a log says about itself.

use tickback_core::{
    Fingerprint, Persist, SchemaInfo, Scope, ScopeError, StateHash, WorldId, delta,
};
use twox_hash::XxHash3_64;

use super::{DamageKind, MAX_TEXT_BYTES, decode, encoded};

/// The order of fields is part of the file format.
#[derive(Debug, Clone, Persist)]
#[persist(crate = tickback_core)]
struct Stored {
    delta_version: u32,
    hash_version: u32,
    world: WorldId,
    schema_fingerprint: u64,
    build_fingerprint: u64,
    input_fingerprint: Option<u64>,
    build: String,
    label: String,
    schema: Vec<u8>,
    scope: Option<Vec<u8>>,
}

/// What a log was recorded by and of. Its texts are the writer's: escape them before showing them.
#[derive(Debug, Clone)]
pub struct Header {
    stored: Stored,
    bytes: Vec<u8>,
    schema: SchemaInfo,
    scope: Option<Scope>,
}

impl Header {
    /// Neither text may be longer than [`MAX_TEXT_BYTES`].
    pub(crate) fn new(
        schema: &SchemaInfo,
        world: WorldId,
        [build, label]: [&str; 2],
        input: Option<Fingerprint>,
        scope: Option<&Scope>,
    ) -> Result<Self, ScopeError> {
        let stored = Stored {
            delta_version: delta::VERSION,
            hash_version: StateHash::VERSION,
            world,
            schema_fingerprint: schema.fingerprint().0,
            build_fingerprint: Self::fingerprint_of_build(build).0,
            input_fingerprint: input.map(|input| input.0),
            build: build.into(),
            label: label.into(),
            schema: schema.as_bytes().into(),
            scope: scope.map(|scope| scope.to_bytes(schema)).transpose()?,
        };
        // Read back, so that a log is the same whether it was just recorded or opened.
        Ok(Self::from_bytes(encoded(&stored)).expect("a header that was just written is sound"))
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Result<Self, DamageKind> {
        let stored: Stored = decode(&bytes)?;
        if (stored.delta_version, stored.hash_version) != (delta::VERSION, StateHash::VERSION) {
            return Err(DamageKind::invalid("the deltas or hashes are of an unknown version"));
        }
        let schema = SchemaInfo::from_bytes(&stored.schema)?;
        let scope = stored.scope.as_deref().map(Scope::from_bytes).transpose()?;
        if let Some(scope) = &scope {
            scope.named_components(&schema).map_err(DamageKind::invalid)?;
        }
        if schema.fingerprint().0 != stored.schema_fingerprint
            || Self::fingerprint_of_build(&stored.build).0 != stored.build_fingerprint
            || stored.build.len().max(stored.label.len()) > MAX_TEXT_BYTES
        {
            return Err(DamageKind::invalid("the header contradicts itself"));
        }
        Ok(Self { stored, bytes, schema, scope })
    }

    /// What keeps `other`'s recording from going on in this log. The label does not.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let (own, other) = (&self.stored, &other.stored);
        let parts = [
            (own.schema_fingerprint == other.schema_fingerprint, "schema"),
            (own.world == other.world, "world id"),
            (own.build == other.build, "build"),
            (own.input_fingerprint == other.input_fingerprint, "input type"),
            (own.scope == other.scope, "scope"),
        ];
        parts.into_iter().find(|(is_same, _)| !is_same).map(|(_, what)| what)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn fingerprint_of_build(build: &str) -> Fingerprint {
        Fingerprint(XxHash3_64::oneshot(build.as_bytes()))
    }

    /// The version of the file format.
    pub fn version(&self) -> u32 {
        self.schema.format_version()
    }

    /// The recorded types, which also give the schema's fingerprint.
    pub fn schema(&self) -> &SchemaInfo {
        &self.schema
    }

    /// The world that was recorded.
    pub fn world_id(&self) -> WorldId {
        self.stored.world
    }

    /// The text by which the game named its build.
    pub fn build(&self) -> &str {
        &self.stored.build
    }

    /// A digest of [`build`](Self::build).
    pub fn build_fingerprint(&self) -> Fingerprint {
        Fingerprint(self.stored.build_fingerprint)
    }

    /// A digest of the input type. A log that has one needs the game to compute its states.
    pub fn input_fingerprint(&self) -> Option<Fingerprint> {
        self.stored.input_fingerprint.map(Fingerprint)
    }

    /// The game's own text about the recording.
    pub fn label(&self) -> &str {
        &self.stored.label
    }

    /// The part of the world that was recorded, unless all of it was.
    pub fn scope(&self) -> Option<&Scope> {
        self.scope.as_ref()
    }
}
