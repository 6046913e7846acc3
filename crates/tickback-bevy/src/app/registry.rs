//! What plugins have registered, until the store is built from it.

use bevy_ecs::prelude::*;
use tickback_core::SchemaBuilder;

use crate::ids::Counters;
use crate::{Bevy, Schema};

#[derive(Resource, Default)]
pub(super) struct Registry {
    pub schema: Option<SchemaBuilder<Bevy>>,
}

/// As Bevy does for its own setup, it panics at a mistake that no player could cause.
#[track_caller]
pub(super) fn register(world: &mut World, part: SchemaBuilder<Bevy>) {
    assert!(!world.contains_resource::<Counters>(), "{TOO_LATE}");
    let schema = &mut world.get_resource_or_init::<Registry>().into_inner().schema;
    *schema = Some(schema.take().unwrap_or_else(Schema::builder).with(part));
}

pub(super) const TOO_LATE: &str = "the schema is already built: use `TickbackPlugin::default()`, \
    and register types while plugins are built, before a persistent entity is spawned";
