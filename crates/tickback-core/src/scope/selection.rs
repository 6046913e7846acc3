//! Which types a scope covers.

use super::{Scope, ScopeError};
use crate::SchemaInfo;
use crate::inspect::{Role, TypeIndex};

/// A scope's types under one schema.
#[derive(Default)]
pub(crate) struct Selection {
    pub(super) holding: Vec<TypeIndex>,
    pub(super) components: Vec<TypeIndex>,
    pub(super) resources: Vec<TypeIndex>,
}

impl Selection {
    pub fn resolve(&mut self, scope: &Scope, schema: &SchemaInfo) -> Result<(), ScopeError> {
        for (resolved, names, role) in [
            (&mut self.holding, &scope.holding, Role::Component),
            (&mut self.components, &scope.components, Role::Component),
            (&mut self.resources, &scope.resources, Role::Resource),
        ] {
            resolved.clear();
            for name in names {
                resolved.push(name.resolve(schema, role)?);
            }
            resolved.sort_unstable();
        }
        Ok(())
    }

    pub fn covers_component(&self, ty: TypeIndex) -> bool {
        self.components.is_empty() || self.components.binary_search(&ty).is_ok()
    }

    pub fn covers_resource(&self, ty: TypeIndex) -> bool {
        self.resources.binary_search(&ty).is_ok()
    }

    /// Whether a live entity with these types is in the scope.
    pub fn covers_types(&self, types: impl Iterator<Item = TypeIndex> + Clone) -> bool {
        self.covers_saved_types(types, false)
    }

    /// A scoped snapshot has already dropped the components that are not covered.
    pub fn covers_saved_types(
        &self,
        types: impl Iterator<Item = TypeIndex> + Clone,
        is_scoped: bool,
    ) -> bool {
        let has = |wanted: &TypeIndex| types.clone().any(|ty| ty == *wanted);
        self.holding.iter().all(|ty| has(ty) || (is_scoped && !self.covers_component(*ty)))
            && (self.components.is_empty() || self.components.iter().any(has))
    }
}
