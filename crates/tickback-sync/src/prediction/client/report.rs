//! What one call of a client did.

use tickback_core::{EntityChange, Tick};

use super::Mismatch;
use crate::rollback::{EffectEvent, EffectStatus};

#[derive(Debug, Default)]
pub(super) struct Progress {
    pub new_ticks: u64,
    pub resimulated_ticks: u64,
    pub rolled_back_to: Option<Tick>,
    pub mismatch: Option<Mismatch>,
    pub predicted_ticks: u64,
    pub lead: f32,
}

/// The news since a client's last advance. `H` is the ECS's entity handle, and `E` an effect.
#[derive(Debug)]
pub struct ClientAdvance<'a, H, E = ()> {
    pub(super) progress: Progress,
    pub(super) effects: &'a [EffectEvent<E>],
    pub(super) entities: &'a [EntityChange<H>],
}

impl<'a, H, E> ClientAdvance<'a, H, E> {
    /// Whether no new tick ran, so that the input was not used: no state has come yet, the server
    /// has been silent for a whole window, or the client is too far ahead.
    pub fn is_waiting(&self) -> bool {
        self.progress.new_ticks == 0
    }

    /// How many ticks ran for the first time. It is more than one when the client was too far
    /// behind, and all but the last then have no input.
    pub fn new_ticks(&self) -> u64 {
        self.progress.new_ticks
    }

    /// The tick at which the server's state replaced the prediction, if it did.
    pub fn rolled_back_to(&self) -> Option<Tick> {
        self.progress.rolled_back_to
    }

    /// How many ticks ran again after that.
    pub fn resimulated_ticks(&self) -> u64 {
        self.progress.resimulated_ticks
    }

    /// How many ticks the client is ahead of the server's newest state.
    pub fn predicted_ticks(&self) -> u64 {
        self.progress.predicted_ticks
    }

    /// How many ticks it is ahead of where it should be, or behind if negative. With a pacer to
    /// [mend that](crate::pacing::Pacer::observe_client), it seldom has to wait or jump.
    pub fn lead(&self) -> f32 {
        self.progress.lead
    }

    /// What was mispredicted. A rollback has none if there was no prediction to compare with, as
    /// for the first state.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.progress.mismatch.as_ref()
    }

    /// What to play, stop or commit. An effect is confirmed when the server reports it, and
    /// cancelled when the server has passed its tolerance without.
    pub fn effects(&self) -> &'a [EffectEvent<E>] {
        self.effects
    }

    /// The effects to play now: those of [`effects`](Self::effects) that are delivered.
    pub fn delivered(&self) -> impl Iterator<Item = &'a E> + use<'a, H, E> {
        let is_delivered = |event: &&EffectEvent<E>| event.status == EffectStatus::Delivered;
        self.effects.iter().filter(is_delivered).map(|event| &event.effect)
    }

    /// The net change of the persistent entities, in id order. The first report lists them all.
    pub fn entities(&self) -> &'a [EntityChange<H>] {
        self.entities
    }
}
