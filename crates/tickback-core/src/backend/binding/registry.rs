//! What has been registered so far, from any number of parts.

use std::any::{Any, TypeId, type_name};

use super::SchemaError;
use crate::backend::resources::NewResourceSlot;
use crate::erased::ValueOps;
use crate::persist::context::ConstantTable;
use crate::persist::shape::Describer;
use crate::schema::{Factory, Migration, Role, StateMigration};

pub(super) type NamedType = (TypeId, &'static str);

type PendingMigration =
    Box<dyn FnOnce(&mut Describer) -> Result<Migration, SchemaError> + Send + Sync>;

/// Encodes the default of a field of the game's own struct, if it has one.
pub(crate) type FieldDefault = Box<dyn FnOnce() -> Option<Vec<u8>> + Send + Sync>;

/// `T` is the adapter's binding.
pub(crate) struct Registration<T> {
    pub name: String,
    pub former_names: Vec<String>,
    pub role: Role,
    pub hashed: bool,
    pub id: TypeId,
    pub rust_name: &'static str,
    pub ops: Option<Box<dyn ValueOps>>,
    pub codec: Option<TypeId>,
    pub factory: Option<Factory>,
    pub new_slot: Option<NewResourceSlot>,
    /// A field has this, and no binding.
    pub field: Option<FieldDefault>,
    pub binding: Option<T>,
    pub part: usize,
}

impl<T> Registration<T> {
    pub(super) fn local<L: 'static>(name: String, binding: T) -> Self {
        Self {
            name,
            former_names: Vec::new(),
            role: Role::Local,
            hashed: false,
            id: TypeId::of::<L>(),
            rust_name: type_name::<L>(),
            ops: None,
            codec: None,
            factory: None,
            new_slot: None,
            field: None,
            binding: Some(binding),
            part: 0,
        }
    }

    /// Two factories cannot be compared.
    fn is_like(&self, other: &Self) -> bool {
        let traits = |it: &Self| (it.id, it.codec, it.role, it.hashed, it.factory.is_some());
        self.factory.is_none()
            && traits(self) == traits(other)
            && (&self.name, &self.former_names) == (&other.name, &other.former_names)
    }
}

pub(super) struct StateStep {
    pub step: StateMigration,
    /// The Rust name of its old type.
    pub old: &'static str,
    /// That type, and the closure's.
    pub identity: (TypeId, TypeId),
    pub part: usize,
}

pub(crate) struct Registry<T> {
    pub types: Vec<Registration<T>>,
    pub(super) archetypes: Vec<Vec<NamedType>>,
    pub(super) seldom_changed: Vec<NamedType>,
    pub(super) seldom_markers: Vec<NamedType>,
    pub(super) migrations: Vec<PendingMigration>,
    pub(super) state_migrations: Vec<StateStep>,
    pub(super) constants: Option<ConstantTable>,
    pub(super) filters: Vec<Box<dyn Any + Send + Sync>>,
    pub(super) cloned: Vec<(&'static str, Box<dyn Any + Send + Sync>)>,
    /// What is registered directly is part 0.
    last_part: usize,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self {
            types: Vec::new(),
            archetypes: Vec::new(),
            seldom_changed: Vec::new(),
            seldom_markers: Vec::new(),
            migrations: Vec::new(),
            state_migrations: Vec::new(),
            constants: None,
            filters: Vec::new(),
            cloned: Vec::new(),
            last_part: 0,
        }
    }
}

impl<T> Registry<T> {
    pub(super) fn merge(&mut self, other: Self) {
        let first = self.last_part + 1;
        self.last_part = first + other.last_part;
        let types = other.types.into_iter();
        self.types.extend(types.map(|ty| Registration { part: first + ty.part, ..ty }));
        let steps = other.state_migrations.into_iter();
        self.state_migrations.extend(steps.map(|it| StateStep { part: first + it.part, ..it }));
        self.archetypes.extend(other.archetypes);
        self.seldom_changed.extend(other.seldom_changed);
        self.seldom_markers.extend(other.seldom_markers);
        self.migrations.extend(other.migrations);
        self.filters.extend(other.filters);
        self.cloned.extend(other.cloned);
        if let Some(constants) = other.constants {
            self.constants.get_or_insert_default().merge(constants);
        }
    }

    /// Sorts, and keeps one of what several parts have registered alike.
    pub(super) fn settle(&mut self) {
        self.types.sort_by(|a, b| (&a.name, a.part).cmp(&(&b.name, b.part)));
        self.types.dedup_by(|later, kept| {
            later.is_like(kept) && std::mem::replace(&mut kept.part, later.part) != later.part
        });

        self.cloned.sort_by_key(|(name, _)| *name);
        self.cloned.dedup_by_key(|(name, _)| *name);

        let mut firsts = vec![None; self.last_part + 1];
        for StateStep { step, old, part, .. } in &self.state_migrations {
            firsts[*part].get_or_insert((step.old.name, step.old.version, *old));
        }
        self.state_migrations.sort_by_key(|it| (firsts[it.part], it.part));
        let mut parts = std::collections::HashMap::new();
        self.state_migrations.retain(|it| *parts.entry(it.identity).or_insert(it.part) == it.part);
    }
}
