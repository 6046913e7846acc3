//! What a step function is given besides the store and the world.

use tickback_core::{PersistentId, Tick};

use super::{Inputs, PlayerId};
use crate::view::{Control, View};

/// One run of one tick: its number, its inputs, and the effects that it emits.
///
/// It owns its data, so a step can [`take`](std::mem::take) it into an ECS resource for its systems
/// and put it back afterwards.
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// use tickback::rollback::{Inputs, PlayerId, Step};
///
/// fn honk(_: &mut Store, _: &mut hecs::World, step: &mut Step<bool, PlayerId>) {
///     let (inputs, mut emit) = step.inputs_and_emit();
///     for (player, is_honking) in inputs.iter() {
///         if is_honking == Some(&true) {
///             emit(player);
///         }
///     }
/// }
///
/// // A test can run a step function with no driver.
/// let mut step = Step::new(Tick(0), Inputs::new().with_player(PlayerId(3), Some(true)));
/// honk(&mut store, &mut world, &mut step);
/// assert_eq!(step.emitted(), [PlayerId(3)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Step<I, E = ()> {
    pub(crate) tick: Tick,
    pub(crate) inputs: Inputs<I>,
    pub(crate) effects: Vec<E>,
    pub(crate) is_resimulation: bool,
    /// Only on a server.
    pub(crate) is_final: bool,
    /// Only on a client under a server.
    pub(crate) control: Option<Control>,
    pub(crate) views: Vec<(PlayerId, View)>,
}

impl<I, E> Default for Step<I, E> {
    fn default() -> Self {
        Self::new(Tick(0), Inputs::new())
    }
}

impl<I, E> Step<I, E> {
    /// For running a step function with no driver, as in a test or a replay.
    pub fn new(tick: Tick, inputs: Inputs<I>) -> Self {
        let (effects, views) = Default::default();
        Self {
            tick,
            inputs,
            effects,
            is_resimulation: false,
            is_final: false,
            control: None,
            views,
        }
    }

    /// The tick that is being simulated.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The players' inputs.
    pub fn inputs(&self) -> &Inputs<I> {
        &self.inputs
    }

    /// Emits an [`Effect`](super::Effect). Emit it every time the tick runs.
    pub fn emit(&mut self, effect: E) {
        self.effects.push(effect);
    }

    /// The inputs, and a function that emits: for emitting inside a loop over the inputs.
    pub fn inputs_and_emit(&mut self) -> (&Inputs<I>, impl FnMut(E)) {
        (&self.inputs, |effect| self.effects.push(effect))
    }

    /// What this run has emitted so far.
    pub fn emitted(&self) -> &[E] {
        &self.effects
    }

    /// Whether the tick has run before. Saved state and effects must not depend on it.
    pub fn is_resimulation(&self) -> bool {
        self.is_resimulation
    }

    /// Whether the tick is sure never to be undone.
    #[doc(hidden)]
    pub fn is_final(&self) -> bool {
        self.is_final
    }

    /// Whether this runs on a [client](crate::prediction::Client), which should leave to its server
    /// all that it does not [simulate](Self::simulates).
    pub fn is_on_client(&self) -> bool {
        self.control.is_some()
    }

    /// Whether the step may change this entity. That is always so, except on a
    /// [client](crate::prediction::Client), for an entity that it does not predict.
    pub fn simulates(&self, id: PersistentId) -> bool {
        self.control.as_ref().is_none_or(|control| control.covers(id))
    }

    /// The world as `player` saw it when giving this tick's input, to judge a shot by.
    ///
    /// A [server](crate::prediction::Server) and that player's client give the same, up to the
    /// server's [bound](crate::prediction::ServerOptions::with_rewind). It is `None` elsewhere,
    /// and until the client has had a state.
    pub fn seen_by(&self, player: PlayerId) -> Option<&View> {
        self.views.iter().find(|(other, _)| *other == player).map(|(_, view)| view)
    }
}
