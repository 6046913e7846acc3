//! The order in which the target of a relationship lists its sources.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::slice;

use bevy_ecs::prelude::*;
use bevy_ecs::relationship::{Relationship, RelationshipSourceCollection};
use tickback_core::backend::{HoldsResource, Source, Values};
use tickback_core::{Persist, PersistentId};

use crate::binding::{Binding, Gathered};
use crate::ids::IdIndex;
use crate::{Bevy, Persistent};

/// The persistent sources of each target that has several, target by target in id order.
#[derive(Persist)]
#[persist(crate = tickback_core, name = "bevy.source_order")]
pub(crate) struct SourceOrder<R> {
    sources: Vec<PersistentId>,
    #[persist(skip)]
    relationship: PhantomData<fn() -> R>,
}

type Target = (PersistentId, Entity);

thread_local! {
    /// The targets and the sources, kept for their capacity.
    static SCRATCH: RefCell<(Vec<Target>, Vec<PersistentId>)> = RefCell::default();
}

fn id_of(world: &World, entity: Entity) -> Option<PersistentId> {
    world.get::<Persistent>(entity).map(|persistent| persistent.id())
}

/// It is absent while no target has several.
fn read<R: Relationship>(world: &World, visit: &mut dyn FnMut(Values<'_>)) {
    let Some(component) = world.component_id::<R::RelationshipTarget>() else { return };
    let (mut targets, mut sources) = SCRATCH.take();
    let holders = world.archetypes().iter().filter(|archetype| archetype.contains(component));
    let holders = holders.flat_map(|archetype| archetype.entities()).map(|entity| entity.id());
    targets.extend(holders.filter_map(|entity| Some((id_of(world, entity)?, entity))));
    targets.sort_unstable_by_key(|(id, _)| *id);
    for list in targets.drain(..).filter_map(|(_, it)| world.get::<R::RelationshipTarget>(it)) {
        let first = sources.len();
        sources.extend(list.iter().filter_map(|source| id_of(world, source)));
        sources.truncate(if sources.len() > first + 1 { sources.len() } else { first });
    }
    let mut order = SourceOrder::<R> { sources, relationship: PhantomData };
    if !order.sources.is_empty() {
        visit(Values::new(slice::from_ref(&order)));
    }
    order.sources.clear();
    SCRATCH.set((targets, order.sources));
}

/// Persistent sources trade places among themselves, and transient ones keep theirs.
fn write<R: Relationship>(world: &mut World, source: Source<'_>) {
    let index = world.resource::<IdIndex>();
    let saved =
        source.value::<SourceOrder<R>>(0).sources.into_iter().filter_map(|id| index.get(id));
    let links: Vec<_> = saved.filter_map(|it| Some((world.get::<R>(it)?.get(), it))).collect();
    for family in links.chunk_by(|a, b| a.0 == b.0) {
        let Some(list) = world.get::<R::RelationshipTarget>(family[0].0) else { continue };
        let mut wanted = family.iter().map(|(_, source)| *source);
        let mended = list.iter().map(|it| id_of(world, it).map_or(Some(it), |_| wanted.next()));
        let Some(mended) = mended.collect::<Option<Vec<_>>>() else { continue };
        // A scope or a forged order may name others than there are.
        let [mut old, mut new] = [list.iter().collect::<Vec<_>>(), mended.clone()];
        let differs = old != new;
        old.sort_unstable();
        new.sort_unstable();
        if differs
            && old == new
            && let Some(mut list) = world.get_mut::<R::RelationshipTarget>(family[0].0)
        {
            list.collection_mut_risky().clear();
            list.collection_mut_risky().extend_from_iter(mended);
        }
    }
}

impl<R: Relationship> HoldsResource<SourceOrder<R>> for Bevy {
    fn bind_resource() -> Binding {
        Binding(None, Some(Gathered { read: read::<R>, write: write::<R> }))
    }
}
