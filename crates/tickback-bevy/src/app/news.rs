//! What passes between a running match and the systems outside the simulation.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tickback_core::EntityChange;
use tickback_sync::rollback::{Advance, Desync, EffectEvent, PlayerId};

use super::fraction::note_tick;
use super::pacer::Pacing;
use crate::Bevy;

/// What this peer's players are doing. An input holds until it is set again. Until it is first
/// set, the player has the default under ggrs, and none otherwise.
#[derive(Resource, Debug)]
pub struct LocalInputs<I: Send + Sync + 'static>(pub(crate) BTreeMap<PlayerId, I>);

impl<I: Send + Sync> Default for LocalInputs<I> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<I: Send + Sync> LocalInputs<I> {
    /// Sets a local player's input.
    pub fn set(&mut self, player: PlayerId, input: I) {
        self.0.insert(player, input);
    }
}

/// An effect was delivered, cancelled or confirmed.
#[derive(Message, Debug, Clone)]
pub struct EffectMessage<E: Send + Sync + 'static>(pub EffectEvent<E>);

/// A persistent entity appeared, vanished or got a new handle.
#[derive(Message, Debug, Clone, Copy)]
pub struct EntityMessage(pub EntityChange<Entity>);

/// A peer's state differs from this one's.
#[derive(Message, Debug, Clone)]
pub struct DesyncMessage(pub Desync);

pub(crate) fn add_news<I: Send + Sync + 'static, E: Send + Sync + 'static>(app: &mut App) {
    app.init_resource::<LocalInputs<I>>()
        .add_message::<EffectMessage<E>>()
        .add_message::<EntityMessage>()
        .add_message::<DesyncMessage>();
}

pub(crate) fn announce<I, E: Clone + Send + Sync + 'static>(
    advance: &Advance<'_, Bevy, I, E>,
    world: &mut World,
) {
    if advance.new_ticks() > 0 {
        note_tick(world);
    }
    if let Some(mut pacing) = world.get_resource_mut::<Pacing>() {
        pacing.observe(advance);
    }
    world.write_message_batch(advance.entities().iter().copied().map(EntityMessage));
    world.write_message_batch(advance.effects().iter().cloned().map(EffectMessage));
    world.write_message_batch(advance.desyncs().iter().cloned().map(DesyncMessage));
}
