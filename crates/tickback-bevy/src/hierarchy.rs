//! `ChildOf` holds a handle, so it is saved as ids, and mended once every entity exists.

use std::cell::RefCell;
use std::slice;

use bevy_ecs::prelude::*;
use foldhash::{HashMap, HashSet};
use tickback_core::backend::{Source, Values};
use tickback_core::{Persist, PersistentId};

use crate::Persistent;
use crate::ids::IdIndex;
use crate::markers::{Aside, FosterParent};

/// How a `ChildOf` and its place among the parent's `Children` are saved.
///
/// Games on Bevy call [`hierarchy`](crate::SchemaBuilderExt::hierarchy) and never see it. On another
/// ECS, register it as an ordinary component to share snapshots with them. Bevy refuses a snapshot
/// whose links are not a forest in which each parent's children form one chain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "bevy.child_of")]
pub struct ParentLink {
    pub(crate) parent: Option<PersistentId>,
    pub(crate) previous_sibling: Option<PersistentId>,
}

impl ParentLink {
    /// The link of a child of `parent` that comes right after `previous_sibling`, or first.
    pub const fn new(parent: PersistentId, previous_sibling: Option<PersistentId>) -> Self {
        Self { parent: Some(parent), previous_sibling }
    }

    /// The parent, or `None` if that is a transient.
    pub const fn parent(self) -> Option<PersistentId> {
        self.parent
    }

    /// The nearest persistent child before this one.
    pub const fn previous_sibling(self) -> Option<PersistentId> {
        self.previous_sibling
    }
}

/// What is set aside while links are read is about to be despawned.
fn live_id(world: &World, entity: Entity) -> Option<PersistentId> {
    let entity = world.get_entity(entity).ok()?;
    entity.get::<Persistent>().filter(|_| !entity.contains::<Aside>()).map(|found| found.id())
}

pub(crate) fn parent_of(world: &World, child: Entity) -> Option<Entity> {
    world.get::<ChildOf>(child).map(ChildOf::parent)
}

pub(crate) fn children_of(world: &World, parent: Entity) -> &[Entity] {
    world.get::<Children>(parent).map_or(&[], |children| children)
}

#[derive(Default)]
pub(crate) struct Hierarchy {
    /// By entity index, a child's position when its family was last looked at. Without it, reading
    /// a family would be quadratic.
    positions: RefCell<Vec<u32>>,
    /// The links that differ from the snapshot's.
    moves: Vec<(Entity, ParentLink)>,
    foster_parent: Option<Entity>,
    // Working memory, kept for its capacity.
    families: Vec<Entity>,
    visited: HashSet<Entity>,
    climbed: HashMap<Entity, Entity>,
    previous: HashMap<Entity, Option<PersistentId>>,
    next: HashMap<Option<PersistentId>, Entity>,
    order: Vec<Entity>,
}

impl Hierarchy {
    fn link_of(&self, world: &World, child: Entity) -> Option<ParentLink> {
        let parent = parent_of(world, child)?;
        let Some(id) = live_id(world, parent) else { return Some(ParentLink::default()) };
        let siblings = children_of(world, parent);
        let before = &siblings[..self.position(siblings, child).unwrap_or(0)];
        Some(ParentLink::new(id, before.iter().rev().find_map(|sibling| live_id(world, *sibling))))
    }

    fn position(&self, siblings: &[Entity], child: Entity) -> Option<usize> {
        let mut positions = self.positions.borrow_mut();
        let known = |positions: &[u32]| {
            let position = *positions.get(child.index_u32() as usize)? as usize;
            (siblings.get(position) == Some(&child)).then_some(position)
        };
        known(&positions).or_else(|| {
            for (position, sibling) in (0..).zip(siblings) {
                let index = sibling.index_u32() as usize;
                if index >= positions.len() {
                    positions.resize(index + 1, 0);
                }
                positions[index] = position;
            }
            known(&positions)
        })
    }

    pub fn reserve(&mut self, entity_indices: usize) {
        let positions = self.positions.get_mut();
        positions.resize(entity_indices.max(positions.len()), 0);
    }

    pub fn read(&self, world: &World, child: Entity, visit: &mut dyn FnMut(Values<'_>)) {
        visit(Values::new(slice::from_ref(&self.link_of(world, child).unwrap_or_default())));
    }

    pub fn write(&mut self, world: &World, child: Entity, source: Source<'_>, offset: usize) {
        self.want(world, child, source.value(offset));
    }

    /// Notes the link that `child` must have after [`apply`](Self::apply).
    pub fn want(&mut self, world: &World, child: Entity, link: ParentLink) {
        if self.link_of(world, child) != Some(link) {
            self.moves.push((child, link));
        }
    }

    pub fn forget_moves(&mut self) {
        self.moves.clear();
    }

    /// Makes the noted links, and says whether there were any.
    pub fn apply(&mut self, world: &mut World) -> bool {
        if self.moves.is_empty() {
            return false;
        }
        let mut moves = std::mem::take(&mut self.moves);
        self.note_wanted_order(world, &moves);
        for &(child, link) in &moves {
            match resolve(world, link).filter(|parent| *parent != child) {
                Some(parent) => set_parent(world, child, parent),
                None if parent_of(world, child)
                    .is_some_and(|parent| live_id(world, parent).is_none()) => {}
                None => self.foster(world, child),
            }
        }
        self.climbed.clear();
        moves.drain(..).for_each(|(child, _)| self.break_cycle(world, child));
        while let Some(parent) = self.families.pop() {
            self.sort_children(world, parent);
        }
        self.moves = moves;
        true
    }

    /// A child that is not among `moves` already follows the right sibling, but only until they are made.
    fn note_wanted_order(&mut self, world: &World, moves: &[(Entity, ParentLink)]) {
        self.families.clear();
        self.visited.clear();
        self.previous.clear();
        for parent in moves.iter().filter_map(|(_, link)| resolve(world, *link)) {
            if self.visited.insert(parent) {
                self.families.push(parent);
                let mut previous = None;
                for &child in children_of(world, parent) {
                    if let Some(id) = live_id(world, child) {
                        self.previous.insert(child, previous.replace(id));
                    }
                }
            }
        }
        self.previous.extend(moves.iter().map(|(child, link)| (*child, link.previous_sibling)));
    }

    /// A scoped restore can close a cycle with links outside it, which Bevy would walk for ever.
    fn break_cycle(&mut self, world: &mut World, start: Entity) {
        let mut entity = start;
        while !self.climbed.contains_key(&entity) {
            self.climbed.insert(entity, start);
            let Some(parent) = parent_of(world, entity) else { return };
            if self.climbed.get(&parent) == Some(&start) {
                return self.foster(world, entity);
            }
            entity = parent;
        }
    }

    /// Persistent children trade places among themselves, and transient ones keep theirs.
    fn sort_children(&mut self, world: &mut World, parent: Entity) {
        let Self { visited, previous, next, order, .. } = self;
        let persistent = || {
            let children = children_of(world, parent).iter().copied();
            children.filter(|child| live_id(world, *child).is_some())
        };
        next.clear();
        next.extend(persistent().filter_map(|child| Some((*previous.get(&child)?, child))));
        order.clear();
        visited.clear();
        // Following each chain from its head also places those whose sibling is not here.
        let first = next.get(&None).copied();
        for head in first.into_iter().chain(persistent()) {
            let mut child = Some(head);
            while let Some(found) = child.filter(|child| visited.insert(*child)) {
                order.push(found);
                child = next.get(&live_id(world, found)).copied();
            }
        }
        if persistent().ne(order.iter().copied())
            && let Some(mut children) = world.get_mut::<Children>(parent)
        {
            let places =
                children.collection_mut_risky().iter_mut().filter(|child| visited.contains(*child));
            places.zip(&*order).for_each(|(place, child)| *place = *child);
        }
    }

    /// Keeps `child` the child of some transient, which is all that its saved link says.
    pub fn foster(&mut self, world: &mut World, child: Entity) {
        let known =
            self.foster_parent.filter(|parent| world.get::<FosterParent>(*parent).is_some());
        let parent = known.unwrap_or_else(|| world.spawn(FosterParent).id());
        self.foster_parent = Some(parent);
        set_parent(world, child, parent);
    }
}

fn resolve(world: &World, link: ParentLink) -> Option<Entity> {
    world.get_resource::<IdIndex>()?.get(link.parent?)
}

fn set_parent(world: &mut World, child: Entity, parent: Entity) {
    if parent_of(world, child) != Some(parent)
        && let Ok(mut child) = world.get_entity_mut(child)
    {
        child.insert(ChildOf(parent));
    }
}
