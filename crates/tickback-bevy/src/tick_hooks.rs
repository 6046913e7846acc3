//! What the plugin does around each run of the simulation's schedule.

use bevy_ecs::prelude::*;

/// Those before a tick run in this order, and those after it in the opposite one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(feature = "app"), allow(dead_code, reason = "only the plugin adds any"))]
pub(crate) enum Stage {
    Drawn,
    Transforms,
    Messages,
    Audit,
    States,
}

pub(crate) type Hook = fn(&mut World);

#[derive(Resource, Default)]
pub(crate) struct TickHooks(Vec<(Stage, Hook, Hook)>);

/// A stage has one pair.
#[cfg(feature = "app")]
pub(crate) fn add(world: &mut World, stage: Stage, before: Hook, after: Hook) {
    let hooks = &mut world.get_resource_or_init::<TickHooks>().into_inner().0;
    if let Err(position) = hooks.binary_search_by_key(&stage, |hook| hook.0) {
        hooks.insert(position, (stage, before, after));
    }
}

pub(crate) fn around(world: &mut World, run: impl FnOnce(&mut World)) {
    fn from(position: usize, world: &mut World, run: impl FnOnce(&mut World)) {
        let hook =
            world.get_resource::<TickHooks>().and_then(|hooks| hooks.0.get(position).copied());
        let Some((_, before, after)) = hook else { return run(world) };
        before(world);
        from(position + 1, world, run);
        after(world);
    }
    from(0, world, run);
}
