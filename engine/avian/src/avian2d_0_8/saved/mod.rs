//! What is saved, and under which names.

mod bodies;
mod contacts;
mod joints;
mod settings;
mod shapes;

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::SchemaBuilder;
use tickback::bevy_0_20::Bevy;
use tickback::bevy_0_20::prelude::*;

pub(super) use contacts::{Contact, Contacts};
pub(super) use shapes::{SCALING_DETAIL, as_loaded};

use super::bounds::Footprint;
use super::events::CollisionEvents;
use super::poses::AgreedPose;
use super::sleeping::Slumber;

type Builder = SchemaBuilder<Bevy>;

pub(super) fn register(schema: Builder) -> Builder {
    let own = schema
        .transform()
        .hierarchy()
        .disabled()
        .component::<AgreedPose>()
        .component::<Footprint>()
        .component::<Slumber>()
        .resource::<Contacts>()
        .resource::<CollisionEvents>();
    [bodies::register, shapes::register, joints::register, settings::register]
        .into_iter()
        .fold(own, |schema, register| register(schema))
}

/// Registers structs that are markers or have one public field, with `component_as` or `resource_as`.
macro_rules! simple {
    ($schema:ident.$register:ident: $($name:literal $ty:ident $(($field:ty))?,)*) => {$(
        let $schema = {
            #[derive(tickback::Persist)]
            #[persist(remote = $ty)]
            struct Def $(($field))?;
            $schema.$register(tickback::Saved::<$ty>::with::<Def>($name))
        };
    )*};
}
use simple;

#[derive(Persist)]
#[persist(remote = Rotation)]
pub(super) struct RotationDef {
    cos: f32,
    sin: f32,
}

#[derive(Persist)]
#[persist(remote = Rot2)]
pub(super) struct Rot2Def {
    cos: f32,
    sin: f32,
}

fn require(holds: bool, reason: &'static str) -> Result<(), tickback::ValueError> {
    if holds { Ok(()) } else { Err(tickback::ValueError::new(reason)) }
}
