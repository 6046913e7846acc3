//! The world's archetypes of persistent entities.

use foldhash::HashMap;

use crate::backend::{Archetype, Backend, SPARE_ARCHETYPES};
use crate::inspect::TypeIndex;

/// What a survey found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Survey {
    Same,
    /// Every archetype that was known has kept its position.
    Grown,
    /// This is another world, or a rebuilt one.
    Replaced,
}

/// Both of its lists always describe the archetypes of the last survey.
#[derive(Default)]
pub(super) struct ArchetypeIndex {
    surveyed: Vec<Option<Archetype>>,
    /// The positions of the archetypes of persistent entities, in query order.
    persistent: Vec<usize>,
    /// Those without unsaved components, by their types.
    pure: HashMap<Box<[TypeIndex]>, usize>,
}

impl ArchetypeIndex {
    /// How many archetypes the world has, of any kind.
    #[inline]
    pub fn world_len(&self) -> usize {
        self.surveyed.len()
    }

    #[inline]
    pub fn positions(&self) -> &[usize] {
        &self.persistent
    }

    #[inline]
    pub fn get(&self, position: usize) -> &Archetype {
        self.surveyed[position].as_ref().expect("the archetype holds persistent entities")
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Archetype)> + Clone {
        self.persistent.iter().map(|position| (*position, self.get(*position)))
    }

    /// The position of the archetype with exactly these types and no unsaved ones.
    pub fn find_pure(&self, types: &[TypeIndex]) -> Option<usize> {
        self.pure.get(types).copied()
    }

    #[inline]
    pub fn survey<B: Backend>(&mut self, backend: &mut B, world: &B::World) -> Survey {
        if backend.survey(world, &mut self.surveyed) { self.catch_up() } else { Survey::Same }
    }

    fn catch_up(&mut self) -> Survey {
        let current = (self.surveyed.iter().enumerate())
            .filter_map(|(position, entry)| Some((position, entry.as_ref()?)));
        let positions = current.clone().map(|(position, _)| position);
        let are_kept = positions.take(self.persistent.len()).eq(self.persistent.iter().copied())
            && self.pure.iter().all(|(types, position)| {
                self.get(*position).is_pure() && self.get(*position).types == *types
            });
        if !are_kept {
            self.persistent.clear();
            self.pure.clear();
        }
        for (position, archetype) in current.skip(self.persistent.len()) {
            self.persistent.push(position);
            if archetype.is_pure() {
                self.pure.entry(archetype.types.clone()).or_insert(position);
            }
        }
        if are_kept { Survey::Grown } else { Survey::Replaced }
    }

    pub fn reserve_spare(&mut self) {
        self.surveyed.reserve(SPARE_ARCHETYPES);
    }
}
