//! Reading one component of every persistent entity, for code that knows no ECS.

use std::any::TypeId;

use super::Store;
use crate::PersistentId;
use crate::backend::Backend;

/// Appends the id of each persistent entity that has a `C` to `ids`, and passes their values to
/// `visit` in the same order, in runs. It finds none unless `C` is a component of the schema.
pub fn read_component<B: Backend, C: 'static>(
    store: &Store<B>,
    world: &B::World,
    ids: &mut Vec<PersistentId>,
    mut visit: impl FnMut(&[C]),
) {
    let Some(ty) = store.schema.index_of(TypeId::of::<C>()) else { return };
    let mut tracker = store.lock();
    tracker.survey(world);
    for (index, archetype) in tracker.archetypes().iter() {
        let rows = tracker.backend.len(world, index);
        if rows > 0 && archetype.types().contains(&ty) {
            tracker.backend.read_ids(world, index, |run| ids.extend_from_slice(run));
            tracker.backend.read(world, index, ty, 0..rows, &mut |values| {
                visit(values.downcast().expect("the schema has this type at this index"));
            });
        }
    }
}
