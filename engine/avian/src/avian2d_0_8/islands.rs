//! Groups the bodies that sleep and wake together.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;

/// The bodies that can move, joined by contacts and joints. They are found anew in each step.
#[derive(Resource, Default)]
pub(super) struct Islands {
    bodies: Vec<Entity>,
    places: EntityHashMap<usize>,
    /// A forest in which each body points at an earlier one of its island, or at itself.
    parents: Vec<usize>,
}

impl Islands {
    /// Links to anything but `bodies`, such as the ground, join nothing.
    pub fn find(
        &mut self,
        bodies: impl Iterator<Item = Entity>,
        links: impl Iterator<Item = [Entity; 2]>,
    ) {
        self.bodies.clear();
        self.bodies.extend(bodies);
        self.places.clear();
        self.places.extend(self.bodies.iter().copied().zip(0..));
        self.parents.clear();
        self.parents.extend(0..self.bodies.len());
        for link in links {
            if let [Some(a), Some(b)] = link.map(|body| self.places.get(&body).copied()) {
                let (a, b) = (self.root(a), self.root(b));
                self.parents[a.max(b)] = a.min(b);
            }
        }
        for place in 0..self.parents.len() {
            self.parents[place] = self.parents[self.parents[place]];
        }
    }

    fn root(&mut self, mut place: usize) -> usize {
        while self.parents[place] != place {
            self.parents[place] = self.parents[self.parents[place]];
            place = self.parents[place];
        }
        place
    }

    /// Each body, and whether `test` holds for any of its island. It is called for every body.
    pub fn spread(
        &self,
        mut test: impl FnMut(Entity) -> bool,
    ) -> impl Iterator<Item = (Entity, bool)> {
        let mut holds = vec![false; self.bodies.len()];
        for (body, root) in self.bodies.iter().zip(&self.parents) {
            holds[*root] |= test(*body);
        }
        self.bodies.iter().zip(&self.parents).map(move |(body, root)| (*body, holds[*root]))
    }
}
