//! The transient children and the observers of a despawned entity, which wait for it.

use bevy_ecs::observer::ObservedBy;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::Persistent;
use crate::descendants::Descendants;
use crate::entities::{despawn, edit};
use crate::hierarchy::{children_of, parent_of};
use crate::markers::Parked;
use crate::parking::{hide_below, show};

pub(super) struct Followers {
    parent: Option<Entity>,
    children: Vec<Entity>,
    observers: Vec<Entity>,
}

/// On an observer, how many despawned entities keep it.
#[derive(Component)]
struct Keepers(usize);

fn count_keepers(world: &mut World, observer: Entity, change: isize) -> usize {
    let count = world.get::<Keepers>(observer).map_or(0, |it| it.0).saturating_add_signed(change);
    edit(world, observer, |observer| _ = observer.insert(Keepers(count)));
    count
}

fn is_transient(world: &World, entity: Entity) -> bool {
    world.get::<Persistent>(entity).is_none()
}

impl Followers {
    /// Takes them out of the lists by which Bevy's hooks would despawn them.
    pub fn detach(world: &mut DeferredWorld<'_>, entity: Entity) -> Self {
        let parent = parent_of(world, entity);
        let children = children_of(world, entity).iter().copied();
        let children: Vec<_> = children.filter(|child| is_transient(world, *child)).collect();
        if let Some(mut all) = world.get_mut::<Children>(entity).filter(|_| !children.is_empty()) {
            let mut leaving = children.iter().peekable();
            all.collection_mut_risky().retain(|child| leaving.next_if_eq(&child).is_none());
        }
        for &child in &children {
            world.commands().queue(move |world: &mut World| {
                edit(world, child, |child| _ = child.remove::<ChildOf>().insert(Parked));
                hide_below(world, child, &mut Descendants::default());
            });
        }
        let observers = world.get_mut::<ObservedBy>(entity).map(|mut it| std::mem::take(&mut *it));
        let observers: Vec<_> = observers.map(|it| it.get().into()).unwrap_or_default();
        for &observer in &observers {
            world.commands().queue(move |world: &mut World| _ = count_keepers(world, observer, 1));
        }
        Self { parent, children, observers }
    }

    pub fn is_empty(&self) -> bool {
        self.parent.is_none() && !self.would_be_repeated()
    }

    /// Whether a system that dresses up new entities would add them a second time.
    pub fn would_be_repeated(&self) -> bool {
        self.children.len() + self.observers.len() > 0
    }

    /// An observer of the revival may have made new ones already. Those then stay instead.
    pub fn attach(mut self, world: &mut World, entity: Entity) {
        let Ok(found) = world.get_entity(entity) else { return self.discard(world) };
        let (has_parent, has_observers) =
            (found.contains::<ChildOf>(), found.contains::<ObservedBy>());
        if !children_of(world, entity).iter().any(|child| is_transient(world, *child)) {
            let mut descendants = Descendants::default();
            for child in self.children.drain(..) {
                let below = descendants.list(world, child, |_| false).iter();
                below.chain([&child]).for_each(|hidden| show(world, *hidden));
                edit(world, child, |child| _ = child.insert(ChildOf(entity)));
            }
        }
        if !has_observers {
            self.observers.iter().for_each(|observer| watch_again(world, *observer, entity));
        }
        if let Some(parent) = self.parent.filter(|it| !has_parent && world.get_entity(*it).is_ok())
        {
            edit(world, entity, |entity| _ = entity.insert(ChildOf(parent)));
        }
        self.discard(world);
    }

    pub fn discard(self, world: &mut World) {
        self.children.into_iter().for_each(|child| despawn(world, child));
        for observer in self.observers {
            if count_keepers(world, observer, -1) == 0 && watched(world, observer).next().is_none()
            {
                despawn(world, observer);
            }
        }
    }
}

fn watched(world: &World, observer: Entity) -> impl Iterator<Item = Entity> {
    let all = world.get::<Observer>(observer).into_iter().flat_map(|it| it.descriptor().entities());
    all.copied().filter(|entity| world.get_entity(*entity).is_ok())
}

/// Bevy looks at what an observer watches only as it is added, and clears that as it is removed.
fn watch_again(world: &mut World, observer: Entity, entity: Entity) {
    let entities: Vec<_> = watched(world, observer).chain([entity]).collect();
    edit(world, observer, |holder| {
        if let Some(mut observer) = holder.take::<Observer>() {
            observer.watch_entities(entities);
            holder.insert(observer);
        }
    });
}
