//! The archetypes whose entities have no id.

use std::any::TypeId;

use hecs::Archetype;
use tickback_core::SchemaInfo;
use tickback_core::backend::{Unadopted, filters};
use tickback_core::inspect::{Role, TypeIndex};

pub(crate) struct Filter(pub fn(&Archetype) -> bool);

pub(crate) struct Adoption {
    /// The index of [`Unadopted`], if the schema has a filter.
    pub marker: Option<TypeIndex>,
    /// The positions of those that match a filter.
    pub selected: Vec<usize>,
    /// By position, whether one is surveyed: as empty, whatever it holds, and with the marker.
    is_marked: Vec<bool>,
}

impl Adoption {
    pub fn new(schema: &SchemaInfo) -> Self {
        let marker = schema.index_of(TypeId::of::<Unadopted>());
        Self { marker, selected: Vec::new(), is_marked: Vec::new() }
    }

    pub fn forget_from(&mut self, first: usize) {
        self.selected.retain(|index| *index < first);
        self.is_marked.truncate(first);
    }

    /// Takes in an archetype without ids, and says whether it is to be surveyed.
    pub fn consider(&mut self, schema: &SchemaInfo, index: usize, archetype: &Archetype) -> bool {
        if self.marker.is_none() {
            return false;
        }
        if filters::<Filter>(schema).any(|filter| filter.0(archetype)) {
            self.selected.push(index);
        }
        // A filter has no say here, so that any table of a snapshot has its archetype.
        let is_component =
            |id| schema.index_of(id).is_some_and(|ty| schema.get(ty).role() != Role::Resource);
        let mut types = archetype.component_types();
        let is_marked = types.len() > 0 && types.all(is_component);
        if is_marked {
            self.is_marked.resize(index, false);
            self.is_marked.push(true);
        }
        is_marked
    }

    #[inline]
    pub fn is_marked(&self, archetype: usize) -> bool {
        self.is_marked.get(archetype) == Some(&true)
    }
}
