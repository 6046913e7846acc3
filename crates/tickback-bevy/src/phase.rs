//! What Tickback is doing to a world, for hooks and observers to see.

use bevy_ecs::prelude::*;

/// Tells a restore from the game. It exists from the time that Tickback is set up.
#[derive(Resource, Debug, Default)]
pub struct Restoring(pub(crate) bool);

impl Restoring {
    /// Whether a restore is changing the world now.
    pub fn get(&self) -> bool {
        self.0
    }
}

/// A run condition that holds while a restore changes the world. It keeps a game rule from firing
/// on a revival, or when a spawn is undone.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::restoring;
///
/// #[derive(Component)]
/// struct Bomb;
///
/// fn explode(_: On<Remove<Bomb>>) {}
///
/// World::new().add_observer(explode.run_if(not(restoring)));
/// ```
pub fn restoring(restoring: Option<Res<Restoring>>) -> bool {
    restoring.is_some_and(|restoring| restoring.0)
}

pub(crate) fn is_restoring(world: &World) -> bool {
    world.get_resource::<Restoring>().is_some_and(Restoring::get)
}

/// Builds the store, once every plugin has registered its types.
#[derive(Resource)]
pub(crate) struct PendingStore(pub Box<dyn FnOnce(&mut World) + Send + Sync>);

pub(crate) fn finish_setup(world: &mut World) {
    if world.contains_resource::<PendingStore>()
        && let Some(PendingStore(build)) = world.remove_resource()
    {
        build(world);
    }
}
