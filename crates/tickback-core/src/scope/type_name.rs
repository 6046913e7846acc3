//! How a scope names a type, before there is a schema to find it in.

use std::any::{TypeId, type_name};
use std::borrow::Cow;

use crate::SchemaInfo;
use crate::inspect::{Role, TypeIndex};

/// A scope names a type that the schema lacks in that role.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the scope names `{name}`, which is not a {role} of the schema")]
#[non_exhaustive]
pub struct ScopeError {
    /// The type's Rust name or saved name.
    pub name: String,
    /// What the scope takes it for.
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct TypeName {
    /// `None` if `name` is a saved name and not a Rust one.
    rust_type: Option<TypeId>,
    name: Cow<'static, str>,
}

impl TypeName {
    pub fn of<T: 'static>() -> Self {
        Self { rust_type: Some(TypeId::of::<T>()), name: type_name::<T>().into() }
    }

    pub fn saved(name: String) -> Self {
        Self { rust_type: None, name: name.into() }
    }

    pub fn resolve(&self, schema: &SchemaInfo, role: Role) -> Result<TypeIndex, ScopeError> {
        let ty = match self.rust_type {
            Some(rust_type) => schema.index_of(rust_type).map(|index| schema.get(index)),
            None => schema.find(&self.name).or_else(|| schema.find_by_former_name(&self.name)),
        };
        let ty = ty.filter(|ty| (ty.role() == Role::Resource) == (role == Role::Resource));
        ty.map(|ty| ty.index())
            .ok_or_else(|| ScopeError { name: self.name.escape_debug().collect(), role })
    }
}
