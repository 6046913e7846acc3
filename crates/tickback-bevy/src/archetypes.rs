//! What Bevy's archetypes are in the schema's terms.
//!
//! A component that a saved one requires comes back by itself when an entity is revived. So an
//! archetype counts as having unsaved components only where it differs from that set.

use std::any::TypeId;

use bevy_ecs::archetype::{self, ArchetypeId};
use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::hierarchy::{ChildOf, Children};
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_ecs::world::{World, WorldId};
use tickback_core::SchemaInfo;
use tickback_core::backend::{Archetype, UnsavedKey};
use tickback_core::inspect::{Role, TypeIndex};

use crate::clones::is_cloned;
use crate::column::Place;
use crate::markers::{Aside, Parked};
use crate::{ParentLink, Persistent};

pub(crate) struct Archetypes {
    schema: SchemaInfo,
    /// The type that stands for `ChildOf`, if the schema has it.
    pub link: Option<TypeIndex>,
    /// The world that the rest is about.
    world: Option<WorldId>,
    /// By type. Those of every surveyed archetype are known.
    components: Vec<Option<ComponentId>>,
    id_component: Option<ComponentId>,
    /// By table, how many archetypes of persistent entities lie in it.
    sharers: Vec<u32>,
    /// Whether a persistent entity has ever had a sparse-set component.
    pub has_sparse: bool,
}

#[inline]
pub(crate) fn archetype_at(world: &World, index: usize) -> &archetype::Archetype {
    &world.archetypes()[ArchetypeId::new(index)]
}

/// The components that `component` requires, directly or not.
pub(crate) fn required_by(
    world: &World,
    component: ComponentId,
) -> impl Iterator<Item = ComponentId> {
    let info = world.components().get_info(component);
    info.into_iter().flat_map(|info| info.required_components().iter_ids())
}

/// For the target side of a relationship, the component that it follows from.
pub(crate) fn source_side(world: &World, component: ComponentId) -> Option<ComponentId> {
    match world.components().get_info(component)?.relationship_accessor()? {
        RelationshipAccessor::RelationshipTarget { relationship, .. } => Some(*relationship),
        RelationshipAccessor::Relationship { .. } => None,
    }
}

fn rust_type(world: &World, component: ComponentId) -> Option<TypeId> {
    world.components().get_info(component).and_then(ComponentInfo::type_id)
}

pub(crate) fn is_ours(rust_type: TypeId) -> bool {
    [TypeId::of::<Persistent>(), TypeId::of::<Aside>(), TypeId::of::<Parked>()].contains(&rust_type)
}

impl Archetypes {
    pub fn new(schema: &SchemaInfo) -> Self {
        Self {
            schema: schema.clone(),
            link: schema.index_of(TypeId::of::<ParentLink>()),
            world: None,
            components: vec![None; schema.types().len()],
            id_component: None,
            sharers: Vec::new(),
            has_sparse: false,
        }
    }

    /// Bevy only ever adds archetypes, so only the new ones are looked at.
    pub fn survey(&mut self, world: &World, described: &mut Vec<Option<Archetype>>) -> bool {
        if self.world != Some(world.id()) {
            *self = Self { world: Some(world.id()), ..Self::new(&self.schema) };
            described.clear();
        }
        let new = described.len()..world.archetypes().len();
        if new.is_empty() {
            return false;
        }
        self.id_component = world.component_id::<Persistent>();
        self.sharers.resize(world.storages().tables.len(), 0);
        described.extend(new.map(|index| self.describe(world, archetype_at(world, index))));
        true
    }

    fn describe(&mut self, world: &World, archetype: &archetype::Archetype) -> Option<Archetype> {
        let is_aside = world.component_id::<Aside>().is_some_and(|aside| archetype.contains(aside));
        if is_aside || !archetype.contains(self.id_component?) {
            return None;
        }
        self.sharers[archetype.table_id().as_usize()] += 1;
        self.has_sparse |= archetype.sparse_set_components().next().is_some();
        for &component in archetype.components() {
            if let Some(ty) = self.type_of(world, component) {
                self.components[ty.get()] = Some(component);
            }
        }
        let mut types = Vec::new();
        let unsaved = self.classify(world, archetype, &mut types);
        Some(Archetype::new(types, unsaved))
    }

    /// The saved or local type that a component is.
    pub fn type_of(&self, world: &World, component: ComponentId) -> Option<TypeIndex> {
        let rust_type = rust_type(world, component)?;
        let ty = self.schema.index_of(rust_type);
        let ty = ty.or(self.link.filter(|_| rust_type == TypeId::of::<ChildOf>()))?;
        (self.schema.get(ty).role() != Role::Resource).then_some(ty)
    }

    pub fn is_local(&self, world: &World, component: ComponentId) -> bool {
        self.type_of(world, component).is_some_and(|ty| self.schema.get(ty).role() == Role::Local)
    }

    pub fn is_unsaved(&self, world: &World, component: ComponentId) -> bool {
        self.type_of(world, component).is_none()
            && !rust_type(world, component).is_some_and(is_ours)
    }

    /// Appends the saved and local types, and returns how the rest differs from what those require.
    pub fn classify(
        &self,
        world: &World,
        archetype: &archetype::Archetype,
        types: &mut Vec<TypeIndex>,
    ) -> UnsavedKey {
        let components = || archetype.iter_components();
        types.extend(components().filter_map(|component| self.type_of(world, component)));
        let implied = || {
            components()
                .filter(|component| self.type_of(world, *component).is_some())
                .flat_map(|component| required_by(world, component))
        };
        let extra = components().filter(|component| {
            self.is_unsaved(world, *component) && !implied().any(|other| other == *component)
        });
        let missing = implied().filter(|component| {
            !archetype.contains(*component) && self.is_unsaved(world, *component)
        });
        extra.chain(missing).fold(UnsavedKey::NONE, UnsavedKey::with)
    }

    /// The unsaved components, apart from those that Bevy derives from saved ones.
    pub fn unsaved(&self, world: &World, archetype: usize) -> Vec<(UnsavedKey, Option<String>)> {
        let is_derived = |rust_type: TypeId| {
            #[cfg(feature = "app")]
            if crate::transform::is_derived_from_transform(rust_type) {
                return true;
            }
            is_cloned(&self.schema, rust_type)
                || self.link.is_some() && rust_type == TypeId::of::<Children>()
        };
        // Without Bevy's feature `debug`, every name is a notice in angle brackets.
        let name = |component| {
            let name = world.components().get_name(component)?.to_string();
            (!name.starts_with('<')).then_some(name)
        };
        (archetype_at(world, archetype).iter_components())
            .filter(|component| self.is_unsaved(world, *component))
            .filter(|component| !rust_type(world, *component).is_some_and(is_derived))
            .filter(|component| {
                source_side(world, *component).is_none_or(|it| self.type_of(world, it).is_none())
            })
            .map(|component| (UnsavedKey::NONE.with(component), name(component)))
            .collect()
    }

    /// Where a surveyed archetype has the values of `ty`, or with `None` its ids.
    #[inline]
    pub fn place(&self, world: &World, archetype: usize, ty: Option<TypeIndex>) -> Place {
        let component = ty.map_or(self.id_component, |ty| self.components[ty.get()]);
        Place {
            archetype: ArchetypeId::new(archetype),
            component: component.expect("the store asks only for surveyed components"),
            owns_table: self.sharers[archetype_at(world, archetype).table_id().as_usize()] == 1,
        }
    }
}
