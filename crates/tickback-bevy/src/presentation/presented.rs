//! A presenter, as a resource.

use std::any::TypeId;
use std::fmt;

use bevy_ecs::prelude::*;
use tickback_core::PersistentId;
use tickback_core::inspect::Row;
use tickback_sync::prediction::View;
use tickback_sync::presentation::{Blend, NotSaved, PresentOptions, Presenter};

use super::teleports::Teleports;
use crate::watchers::{Notice, ServersView};
use crate::{Bevy, Store};

/// What to draw of the component `C` in this frame. Its [`PresentPlugin`](crate::PresentPlugin)
/// inserts it, and it is up to date after [`PresentSystems`](crate::PresentSystems).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_transform::prelude::*;
/// use tickback::bevy_0_20::{Persistent, Presented};
///
/// # #[derive(Component)]
/// # struct Camera;
/// # #[derive(Component)]
/// # struct Hero;
/// fn follow_hero(
///     drawn: Res<Presented<Transform>>,
///     hero: Single<&Persistent, With<Hero>>,
///     mut camera: Single<&mut Transform, With<Camera>>,
/// ) {
///     if let Some(hero) = drawn.get(hero.id()) {
///         camera.translation = hero.translation;
///     }
/// }
/// # bevy_ecs::system::assert_is_system(follow_hero);
/// ```
#[derive(Resource)]
pub struct Presented<C: 'static, V: Send + Sync + 'static = C> {
    /// `None` until there is a store, and while it looks at the world.
    presenter: Option<Box<Presenter<Bevy, V>>>,
    view: fn(&C) -> V,
    options: PresentOptions,
    is_smoothing: bool,
}

impl<C, V: Send + Sync> Presented<C, V> {
    pub(super) fn new(view: fn(&C) -> V, options: PresentOptions) -> Self {
        Self { presenter: None, view, options, is_smoothing: true }
    }

    /// What to draw for a persistent entity, if it has the component.
    pub fn get(&self, id: PersistentId) -> Option<&V> {
        self.presenter.as_ref()?.get(id)
    }

    /// What to draw for each persistent entity that has the component, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (PersistentId, &V)> {
        self.presenter.iter().flat_map(|presenter| presenter.iter())
    }

    /// Whether corrections are eased, as they are at first.
    pub fn is_smoothing(&self) -> bool {
        self.is_smoothing
    }

    /// Switches the easing of corrections on or off. Blending between ticks goes on either way.
    pub fn set_smoothing(&mut self, is_on: bool) {
        self.is_smoothing = is_on;
    }
}

impl<C, V: Blend + Clone + PartialEq + Send + Sync> Presented<C, V> {
    pub(super) fn watch(store: &Store, world: &mut World, notice: Notice) {
        let Some(mut this) = world.get_resource_mut::<Self>() else { return };
        let mut presenter = this.presenter.take().unwrap_or_else(|| {
            // As Bevy does for its own setup, it panics at a mistake that no player could cause.
            Box::new(this.build(store).unwrap_or_else(|error| panic!("{error}")))
        });
        presenter.set_smoothing(this.is_smoothing);
        match notice {
            Notice::Cue(cue) => presenter.follow(store, world, cue),
            Notice::Frame { fraction, elapsed } => {
                // Any system may have spawned, moved or loaded since the last step.
                presenter.after_edits(store, world);
                presenter.update(fraction, elapsed);
                if let Some(ServersView(Some(view))) = world.get_resource() {
                    world.resource::<Self>().draw_unpredicted(&mut presenter, view);
                }
            }
        }
        world.resource_mut::<Self>().presenter = Some(presenter);
    }

    fn draw_unpredicted(&self, presenter: &mut Presenter<Bevy, V>, view: &View) {
        let view = view.clone().with_teleport_distance(self.options.teleport_distance());
        let read = |row: Row<'_>| row.get().map(|component| (self.view)(&component));
        let is_continuous = |from: Row<'_>, to: Row<'_>| from.get::<Teleports>() == to.get();
        presenter.draw_instead(|id| view.drawn(id, read, is_continuous));
    }

    fn build(&self, store: &Store) -> Result<Presenter<Bevy, V>, NotSaved> {
        let presenter = Presenter::new(store, self.view, self.options)?;
        match store.schema().index_of(TypeId::of::<Teleports>()) {
            Some(_) => presenter.with_teleport_count(Teleports::count),
            None => Ok(presenter),
        }
    }
}

impl<C, V: Send + Sync> fmt::Debug for Presented<C, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Presented").field("presenter", &self.presenter).finish_non_exhaustive()
    }
}
