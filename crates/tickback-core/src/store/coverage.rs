//! Finds components that the schema does not cover.

use std::fmt;

use super::{Store, unlocked};
use crate::PersistentId;
use crate::backend::{Backend, UnsavedKey};

/// A component type that persistent entities have and that the schema does not know.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnsavedComponent {
    /// The type's name, if the ECS knows it: hecs does if it is built with debug assertions, and
    /// Bevy with its feature `debug`.
    pub name: Option<String>,
    /// An entity that has it.
    pub holder: PersistentId,
    /// How many entities have it.
    pub count: usize,
}

impl fmt::Display for UnsavedComponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "`{name}`")?,
            None => f.write_str("a component")?,
        }
        write!(f, " of entity {}", self.holder)?;
        if self.count > 1 {
            write!(f, " and {} more", self.count - 1)?;
        }
        f.write_str(" is not in the schema")
    }
}

impl<B: Backend> Store<B> {
    /// Lists the component types on persistent entities that are neither saved nor local.
    ///
    /// A restore leaves them alone, so one that the simulation reads causes a desync. A forgotten
    /// registration is the commonest cause of one.
    ///
    /// On hecs it names only the types that have come through the store's own spawns, or that
    /// [`unsaved_components_mut`](Self::unsaved_components_mut) has named.
    pub fn unsaved_components(&self, world: &B::World) -> Vec<UnsavedComponent> {
        let mut tracker = self.lock();
        tracker.sync(world);
        let mut found: Vec<(UnsavedKey, UnsavedComponent)> = Vec::new();
        // Even a pure archetype may have some: those that the ECS adds along with a saved one.
        for (index, _) in tracker.archetypes().iter() {
            let ids = &tracker.mirror()[index];
            let Some(&holder) = ids.first() else { continue };
            for (key, name) in tracker.backend.unsaved_types(world, index) {
                match found.iter_mut().find(|(other, _)| *other == key) {
                    Some((_, known)) => known.count += ids.len(),
                    None => found.push((key, UnsavedComponent { name, holder, count: ids.len() })),
                }
            }
        }
        found.into_iter().map(|(_, component)| component).collect()
    }

    /// Like [`unsaved_components`](Self::unsaved_components), and on hecs it also names the types
    /// that the game has added without the store. Values, handles and order stay as they are.
    pub fn unsaved_components_mut(&mut self, world: &mut B::World) -> Vec<UnsavedComponent> {
        let tracker = unlocked(&mut self.tracker);
        tracker.sync(world);
        let (backend, archetypes, rows, _) = tracker.split();
        for &index in archetypes.positions().iter().filter(|at| !rows.mirror()[**at].is_empty()) {
            backend.find_unsaved_names(world, index);
        }
        self.unsaved_components(world)
    }
}
