//! Drawing entities at their presented `Transform`.
//!
//! The saved `Transform` is never written. Bevy draws by `GlobalTransform`, so that is replaced as
//! the last step of its propagation, and put back before the next frame or tick can read it.

use bevy_app::{App, First, PostUpdate};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use bevy_transform::systems::{propagate_parent_transforms, sync_simple_transforms};

use super::frame::PresentSystems;
use super::presented::Presented;
use crate::Persistent;
use crate::tick_hooks::{self, Stage};

/// Bevy lets a game build a cycle.
const MAX_DEPTH: usize = 4096;

/// The entities that are drawn elsewhere in this frame than their `Transform` says, and where.
#[derive(Resource, Default)]
struct Displaced(EntityHashMap<Transform>);

/// What has been overwritten.
#[derive(Resource, Default)]
struct Replaced(Vec<Replacement>);

struct Replacement {
    entity: Entity,
    real: GlobalTransform,
    drawn: GlobalTransform,
}

pub(super) fn install<C: Component>(app: &mut App) {
    if !app.world().contains_resource::<Displaced>() {
        let last = replace.after(propagate_parent_transforms).after(sync_simple_transforms);
        app.init_resource::<Displaced>()
            .init_resource::<Replaced>()
            .add_systems(PostUpdate, last.in_set(TransformSystems::Propagate))
            .add_systems(First, put_back);
        tick_hooks::add(app.world_mut(), Stage::Drawn, put_back, |_| {});
    }
    app.add_systems(PostUpdate, collect::<C>.after(PresentSystems).before(replace));
}

fn collect<C: Component>(
    presented: Res<Presented<C, Transform>>,
    entities: Query<(Entity, &Persistent, &Transform), With<C>>,
    mut displaced: ResMut<Displaced>,
) {
    for (entity, persistent, real) in &entities {
        if let Some(drawn) = presented.get(persistent.id()).filter(|drawn| *drawn != real) {
            displaced.0.insert(entity, *drawn);
        }
    }
}

fn replace(
    mut displaced: ResMut<Displaced>,
    mut replaced: ResMut<Replaced>,
    mut globals: Query<&mut GlobalTransform>,
    locals: Query<(&Transform, Option<&Children>)>,
    parents: Query<&ChildOf>,
    mut pending: Local<Vec<(Entity, Option<GlobalTransform>)>>,
) {
    let drawn_locals = &mut displaced.0;
    for &top in drawn_locals.keys() {
        // One below another is reached from there, and one in a cycle is below itself.
        let mut above = parents.iter_ancestors(top).enumerate();
        if above.any(|(depth, it)| depth == MAX_DEPTH || drawn_locals.contains_key(&it)) {
            continue;
        }
        let parent = parents.get(top).ok().and_then(|link| globals.get(link.parent()).ok());
        pending.push((top, parent.copied()));
        while let Some((entity, parent)) = pending.pop() {
            let (Ok((local, children)), Ok(mut global)) =
                (locals.get(entity), globals.get_mut(entity))
            else {
                continue;
            };
            let local = *drawn_locals.get(&entity).unwrap_or(local);
            let drawn = parent.map_or_else(|| local.into(), |parent| parent * local);
            let real = std::mem::replace(&mut *global, drawn);
            replaced.0.push(Replacement { entity, real, drawn });
            pending.extend(children.into_iter().flatten().map(|child| (*child, Some(drawn))));
        }
    }
    drawn_locals.clear();
}

fn put_back(world: &mut World) {
    if world.resource::<Replaced>().0.is_empty() {
        return;
    }
    let mut list = std::mem::take(&mut world.resource_mut::<Replaced>().0);
    // By the bits, since a NaN must go too.
    let bits = |it: &GlobalTransform| it.affine().to_cols_array().map(f32::to_bits);
    for Replacement { entity, real, drawn } in list.drain(..).rev() {
        let global = world.get_mut::<GlobalTransform>(entity);
        // What another system has written since is newer than both.
        if let Some(mut global) = global.filter(|global| bits(global) == bits(&drawn)) {
            *global = real;
        }
    }
    world.resource_mut::<Replaced>().0 = list;
}
