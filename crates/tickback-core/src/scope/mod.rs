//! A part of a world.

mod members;
mod narrow;
mod selection;
mod stored;
mod type_name;
mod union;

pub(crate) use members::Members;
pub(crate) use selection::Selection;
pub use type_name::ScopeError;
pub use union::union;

use crate::inspect::TypeIndex;
use crate::{Issuer, PersistentId, SchemaInfo, Snapshot};
use type_name::TypeName;

/// Selects a part of a world to capture, hash or restore, leaving the rest alone.
///
/// It covers all components of its entities unless it names some, and no resources or id counters
/// unless it names them.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::Scope;
///
/// let [knight, dragon] = [10, 90].map(|points| store.spawn(&mut world, (Health(points),)));
/// let snapshot = store.capture(&world)?;
/// world.query_mut::<&mut Health>().into_iter().for_each(|health| health.0 = 0);
///
/// store.restore_scoped(&mut world, &snapshot, &Scope::entities([knight]))?;
/// let health = |id| world.get::<&Health>(store.entity(&world, id).unwrap()).unwrap().0;
/// assert_eq!((health(knight), health(dragon)), (10, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Scope {
    /// Sorted.
    ids: Option<Vec<PersistentId>>,
    issuer: Option<Issuer>,
    holding: Vec<TypeName>,
    /// Empty for all.
    components: Vec<TypeName>,
    resources: Vec<TypeName>,
    counters: Vec<Issuer>,
}

impl Scope {
    /// Every persistent entity.
    pub fn all_entities() -> Self {
        Self::default()
    }

    /// The entities with these ids, alive or not. Using it costs what they hold, not what the world holds.
    pub fn entities(ids: impl IntoIterator<Item = PersistentId>) -> Self {
        let mut scope = Self::default();
        scope.set_entities(ids);
        scope
    }

    /// Replaces the ids, reusing their memory.
    pub fn set_entities(&mut self, ids: impl IntoIterator<Item = PersistentId>) {
        let own = self.ids.get_or_insert_default();
        own.clear();
        own.extend(ids);
        own.sort_unstable();
        own.dedup();
    }

    /// Keeps only the entities whose ids come from `issuer`.
    pub fn issued_by(self, issuer: Issuer) -> Self {
        Self { issuer: Some(issuer), ..self }
    }

    /// Keeps only the entities that have the registered component `T`.
    pub fn holding<T: 'static>(mut self) -> Self {
        self.holding.push(TypeName::of::<T>());
        self
    }

    /// Covers the component `T`, and none that is not named like this.
    ///
    /// The scope then holds the entities that have one of those. Restoring takes them away from an
    /// entity that the snapshot lacks, and despawns it only if it has no other saved component.
    pub fn component<T: 'static>(mut self) -> Self {
        self.components.push(TypeName::of::<T>());
        self
    }

    /// Like [`component`](Self::component), by saved name.
    pub fn component_named(mut self, name: impl Into<String>) -> Self {
        self.components.push(TypeName::saved(name.into()));
        self
    }

    /// Covers the resource `T`.
    pub fn resource<T: 'static>(mut self) -> Self {
        self.resources.push(TypeName::of::<T>());
        self
    }

    /// Covers the id counter of `issuer`.
    pub fn counter(mut self, issuer: Issuer) -> Self {
        if let Err(position) = self.counters.binary_search(&issuer) {
            self.counters.insert(position, issuer);
        }
        self
    }

    /// The ids that it lists, sorted, if it was made from a list.
    pub fn listed_ids(&self) -> Option<&[PersistentId]> {
        self.ids.as_deref()
    }

    /// The components that it names, sorted. If there are none, it covers all.
    ///
    /// # Errors
    /// If it names a type that `schema` lacks.
    pub fn named_components(&self, schema: &SchemaInfo) -> Result<Vec<TypeIndex>, ScopeError> {
        let mut resolved = Selection::default();
        resolved.resolve(self, schema)?;
        Ok(resolved.components)
    }

    pub(crate) fn counters(&self) -> &[Issuer] {
        &self.counters
    }

    pub(crate) fn covers_id(&self, id: PersistentId) -> bool {
        self.issuer.is_none_or(|issuer| id.issuer() == Some(issuer))
            && self.ids.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok())
    }
}

/// Has `scope` cover the resources that `snapshot` holds, too.
pub fn with_resources_of(mut scope: Scope, snapshot: &Snapshot) -> Scope {
    let names = snapshot.resources().map(|column| column.saved_type().name().into());
    scope.resources.extend(names.map(TypeName::saved));
    scope
}
