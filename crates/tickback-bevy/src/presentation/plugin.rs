//! The plugin that presents one component.

use std::any::{TypeId, type_name};
use std::fmt;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use tickback_sync::presentation::{Blend, PresentOptions};

use super::presented::Presented;
use super::{frame, transforms};
use crate::watchers::Watchers;

/// Draws the saved component `C` between ticks, and eases its corrections, whatever runs the
/// simulation. It changes no saved state.
///
/// The values are in the resource [`Presented<C, V>`]. If `V` is `Transform`, the entities and their
/// descendants are also drawn there: their `GlobalTransform` has the drawn place from its
/// propagation to the end of the frame.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_transform::prelude::*;
/// use tickback::bevy_0_20::{PresentPlugin, prelude::*};
///
/// App::new()
///     .add_plugins((TickbackPlugin::default(), PresentPlugin::<Transform>::default()))
///     .save_with(|schema| schema.transform())
///     .update();
/// ```
///
/// # Panics
/// When the app runs, if `C` is not a saved component.
#[must_use]
pub struct PresentPlugin<C, V = C> {
    view: fn(&C) -> V,
    options: PresentOptions,
}

impl<C: Clone> Default for PresentPlugin<C> {
    fn default() -> Self {
        Self::new(C::clone)
    }
}

impl<C, V> PresentPlugin<C, V> {
    /// Presents what `view` takes from the component.
    pub fn new(view: fn(&C) -> V) -> Self {
        Self { view, options: PresentOptions::default() }
    }

    /// Sets the half-life and the distances.
    pub fn with_options(self, options: PresentOptions) -> Self {
        Self { options, ..self }
    }
}

impl<C: Component, V: Blend + Clone + PartialEq + Send + Sync + 'static> Plugin
    for PresentPlugin<C, V>
{
    fn build(&self, app: &mut App) {
        frame::install(app);
        app.insert_resource(Presented::new(self.view, self.options));
        app.world_mut().resource_mut::<Watchers>().add(Presented::<C, V>::watch);
        if TypeId::of::<V>() == TypeId::of::<Transform>() {
            transforms::install::<C>(app);
        }
    }
}

impl<C, V> fmt::Debug for PresentPlugin<C, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PresentPlugin")
            .field("component", &type_name::<C>())
            .field("options", &self.options)
            .finish()
    }
}
