//! How a game says that an entity was teleported.

use bevy_ecs::prelude::*;
use tickback_core::Persist;

/// Counts an entity's teleports, so that none is drawn as motion. Save it with
/// `save_component::<Teleports>()`, and every [`PresentPlugin`](crate::PresentPlugin) reads it.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_transform::prelude::*;
/// use tickback::bevy_0_20::Teleports;
///
/// fn wrap_around(mut ships: Query<(&mut Transform, &mut Teleports)>) {
///     for (mut transform, mut teleports) in &mut ships {
///         if transform.translation.x > 100.0 {
///             transform.translation.x -= 200.0;
///             teleports.note();
///         }
///     }
/// }
/// # bevy_ecs::system::assert_is_system(wrap_around);
/// ```
#[derive(Component, Persist, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[persist(crate = tickback_core, name = "tickback.teleports")]
pub struct Teleports {
    count: u32,
}

impl Teleports {
    /// Says that the entity was teleported in this tick.
    pub fn note(&mut self) {
        self.count = self.count.wrapping_add(1);
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }
}
