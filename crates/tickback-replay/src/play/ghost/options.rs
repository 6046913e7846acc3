//! What a ghost is made of, and how closely it follows.

use std::any::TypeId;

use tickback_core::{Issuer, Persist, PersistentId, Scope};

use crate::PlayOptions;
use crate::play::inputs::InputType;

/// How a ghost's clones follow the recording.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GhostMode {
    /// They are set to the recorded state on every tick.
    #[default]
    Held,
    /// They get only what the scope covers, in recorded ids, and the game's systems move the rest.
    /// They are still spawned and despawned as recorded.
    Driven(Scope),
    /// They are left to the game. The recording runs on, and its inputs are still delivered.
    Free,
}

/// What [`Ghost::snap`](crate::Ghost::snap) sets back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Snap {
    /// The ghost's clones.
    Clones,
    /// Those, and the live entities that recorded ids are bound to.
    ClonesAndBound,
}

/// The options of a [`Ghost`](crate::Ghost).
#[derive(Debug, Clone)]
#[must_use]
pub struct GhostOptions {
    pub(super) play: PlayOptions,
    pub(super) scope: Scope,
    pub(super) bindings: Vec<(PersistentId, PersistentId)>,
    pub(super) issuer: Option<Issuer>,
    pub(super) mode: GhostMode,
    pub(super) input: Option<(TypeId, InputType)>,
}

impl GhostOptions {
    /// Clones every recorded entity and holds it to the recording.
    pub fn new(play: PlayOptions) -> Self {
        Self {
            play,
            scope: Scope::all_entities(),
            bindings: Vec::new(),
            issuer: None,
            mode: GhostMode::Held,
            input: None,
        }
    }

    /// Clones only the entities and components that `scope` covers, in recorded ids. A ghost never
    /// touches a resource.
    pub fn with_scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Lets the `live` entity stand for the `recorded` one, which is then not cloned. References to
    /// it, in states and in inputs, lead to the live one.
    pub fn with_binding(mut self, recorded: PersistentId, live: PersistentId) -> Self {
        self.bindings.push((recorded, live));
        self
    }

    /// Takes the clones' ids from `issuer`. By default it is the highest that is unused.
    pub fn with_issuer(self, issuer: Issuer) -> Self {
        Self { issuer: Some(issuer), ..self }
    }

    /// Sets the mode that it starts in.
    pub fn with_mode(self, mode: GhostMode) -> Self {
        Self { mode, ..self }
    }

    /// Declares the type that [`Ghost::advance_with`](crate::Ghost::advance_with) delivers.
    pub fn with_inputs<I: Persist>(self) -> Self {
        Self { input: Some((TypeId::of::<I>(), InputType::of::<I>())), ..self }
    }
}
