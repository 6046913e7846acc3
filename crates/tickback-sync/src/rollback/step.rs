//! What a step function is given besides the store and the world.

use tickback_core::Tick;

use super::Inputs;

/// One run of one tick: its number, its inputs, and the effects that it emits.
///
/// It owns its data, so a step can [`take`](std::mem::take) it into an ECS resource for its systems
/// and put it back afterwards.
#[derive(Debug, Clone)]
pub struct Step<I, E = ()> {
    pub(super) tick: Tick,
    pub(super) inputs: Inputs<I>,
    pub(super) effects: Vec<E>,
    pub(super) is_resimulation: bool,
}

impl<I, E> Default for Step<I, E> {
    fn default() -> Self {
        Self::new(Tick(0), Inputs::new())
    }
}

impl<I, E> Step<I, E> {
    /// For running a step function with no driver, as in a test or a replay.
    pub fn new(tick: Tick, inputs: Inputs<I>) -> Self {
        Self { tick, inputs, effects: Vec::new(), is_resimulation: false }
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
}
