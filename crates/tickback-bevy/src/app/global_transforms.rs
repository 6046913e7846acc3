//! `GlobalTransform` as a function of saved state.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;

use crate::Persistent;
use crate::tick_hooks::{self, Stage};

const MAX_DEPTH: usize = 4096;

pub(super) fn install(world: &mut World) {
    let before = |world: &mut World| world.run_system_cached(propagate).expect("it needs nothing");
    tick_hooks::add(world, Stage::Transforms, before, |_| {});
}

/// Bevy's own propagation goes by what has changed, and a restore leaves no trace of what had.
fn propagate(
    mut entities: Query<(Entity, &mut GlobalTransform), With<Persistent>>,
    locals: Query<(&Transform, Option<&ChildOf>)>,
    mut chain: Local<Vec<Transform>>,
) {
    for (entity, mut global) in &mut entities {
        let mut next = Some(entity);
        // Bevy lets a game build a cycle.
        while let Some((local, link)) = next.and_then(|it| locals.get(it).ok()) {
            chain.push(*local);
            next = link.map(ChildOf::parent).filter(|_| chain.len() < MAX_DEPTH);
        }
        if let Some(root) = chain.pop().map(GlobalTransform::from) {
            let wanted = chain.drain(..).rev().fold(root, |above, local| above * local);
            let bits = |it: &GlobalTransform| it.affine().to_cols_array().map(f32::to_bits);
            if bits(&global) != bits(&wanted) {
                *global = wanted;
            }
        }
    }
}
