//! Registering types.

use std::any::{Any, TypeId, type_name};
use std::collections::HashSet;
use std::error::Error;

use super::{ComponentSet, Saved, Schema};
use crate::backend::resources::NewResourceSlot;
use crate::backend::{Backend, Holds, HoldsResource};
use crate::erased::ValueOps;
use crate::migrate::{Draft, state_migration};
use crate::persist::shape::Describer;
use crate::schema::{
    Extras, Factory, Migration, Role, RustType, SchemaInfo, StateMigration, Stored, StoredType,
    TypeIndex,
};
use crate::{Persist, PersistentId, ValueError};

/// Why a schema could not be built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemaError {
    /// Two types claim one saved name, now or as a former name.
    #[error("`{first}` and `{second}` are both saved as `{name}`: give one another name")]
    #[non_exhaustive]
    DuplicateName {
        /// The saved name.
        name: String,
        /// One Rust type.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// One Rust type is registered twice, or is `PersistentId`, which is always saved.
    #[error("`{0}` is registered twice")]
    DuplicateType(&'static str),
    /// A type such as `u32` has no name of its own.
    #[error("`{0}` has no saved name: register it with `Saved::named`")]
    Unnamed(&'static str),
    /// A declared archetype holds a type that is not a registered component.
    #[error("a declared archetype holds `{0}`, which is not a registered component")]
    NotAComponent(&'static str),
    /// A migration does not lead to a higher version.
    #[error("the migration from `{from}` to `{to}` must lead to a higher `#[persist(version)]`")]
    #[non_exhaustive]
    MigrationOrder {
        /// The old Rust type.
        from: &'static str,
        /// The new one.
        to: &'static str,
    },
    /// A name or a type is beyond what the format can describe.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A migration of the whole state would also run on the saves of this very schema.
    #[error(
        "the state migration for `{old}` would run on new saves too: raise the `#[persist(version)]` of `{name}`"
    )]
    #[non_exhaustive]
    StateMigrationNotOld {
        /// The Rust type that it was declared for.
        old: &'static str,
        /// The saved name that the schema still has, at that type's version or a lower one.
        name: String,
    },
    /// What is declared to change seldom is not registered, or is a resource that is to mark entities.
    #[error("`{0}` is declared to change seldom, but is not registered in a role that can")]
    CannotChangeSeldom(&'static str),
}

/// Collects the types of a [`Schema`]. Mistakes are reported by [`build`](Self::build).
#[must_use]
pub struct SchemaBuilder<B: Backend> {
    types: Vec<Registration<B>>,
    archetypes: Vec<Vec<(TypeId, &'static str)>>,
    seldom_changed: Vec<(TypeId, &'static str)>,
    seldom_markers: Vec<(TypeId, &'static str)>,
    migrations: Vec<PendingMigration>,
    /// Each with the Rust name of its old type.
    state_migrations: Vec<(StateMigration, &'static str)>,
}

type PendingMigration =
    Box<dyn FnOnce(&mut Describer) -> Result<Migration, SchemaError> + Send + Sync>;

struct Registration<B: Backend> {
    name: String,
    former_names: Vec<String>,
    role: Role,
    hashed: bool,
    id: TypeId,
    rust_name: &'static str,
    ops: Option<Box<dyn ValueOps>>,
    factory: Option<Factory>,
    new_slot: Option<NewResourceSlot>,
    binding: B::Binding,
}

impl<B: Backend> SchemaBuilder<B> {
    pub(super) fn new() -> Self {
        Self {
            types: Vec::new(),
            archetypes: Vec::new(),
            seldom_changed: Vec::new(),
            seldom_markers: Vec::new(),
            migrations: Vec::new(),
            state_migrations: Vec::new(),
        }
    }

    /// Saves the component `T`.
    pub fn component<T: Persist + Send + Sync>(self) -> Self
    where
        B: Holds<T>,
    {
        self.component_as(Saved::<T>::named(T::LABEL.name))
    }

    /// Saves the component `T` with options.
    pub fn component_as<T: 'static>(self, saved: Saved<T>) -> Self
    where
        B: Holds<T>,
    {
        self.register(saved, Role::Component, B::bind())
    }

    /// Saves the resource `T`.
    pub fn resource<T: Persist + Send + Sync>(self) -> Self
    where
        B: HoldsResource<T>,
    {
        self.resource_as(Saved::<T>::named(T::LABEL.name))
    }

    /// Saves the resource `T` with options.
    pub fn resource_as<T: 'static>(self, saved: Saved<T>) -> Self
    where
        B: HoldsResource<T>,
    {
        self.register(saved, Role::Resource, B::bind_resource())
    }

    /// Saves only whether an entity has a `T`, such as a sprite handle. It is not hashed.
    ///
    /// An entity that survives a restore keeps its value. One that needs a `T` gets it from `factory`.
    /// Under [`QueryOrder::ById`](crate::QueryOrder::ById) only a revived entity does: a survivor
    /// neither gains nor loses one.
    pub fn local<T: 'static>(
        mut self,
        name: impl Into<String>,
        factory: impl Fn(PersistentId) -> T + Send + Sync + 'static,
    ) -> Self
    where
        B: Holds<T>,
    {
        let fill = move |id, out: &mut dyn Any| {
            if let Some(out) = out.downcast_mut() {
                *out = Some(factory(id));
            }
        };
        self.types.push(Registration {
            name: name.into(),
            former_names: Vec::new(),
            role: Role::Local,
            hashed: false,
            id: TypeId::of::<T>(),
            rust_name: type_name::<T>(),
            ops: None,
            factory: Some(Box::new(fill)),
            new_slot: None,
            binding: B::bind(),
        });
        self
    }

    /// Declares a set of components that entities will have, such as `(Position, Velocity)`.
    ///
    /// A store creates declared archetypes up front, so a rollback across their first use is as
    /// fast as any other and does not allocate. Declaring does not change the fingerprint.
    pub fn archetype<S: ComponentSet>(mut self) -> Self {
        self.archetypes.push(S::members());
        self
    }

    /// Declares that the entities with the component `T`, such as walls, seldom change. They then
    /// cost a capture, a hash and a restore nothing until they do.
    ///
    /// In return the game notes every change to one. It spawns, despawns and parks them through
    /// the store, and reaches them through [`Store::edit`](crate::Store::edit) to change a value or
    /// to add or remove a component. On Bevy, change detection does the noting. A change that is
    /// not noted may be neither saved nor undone; a sync test names it.
    ///
    /// Declaring changes no fingerprint, byte or hash.
    pub fn seldom_changed_entities<T: 'static>(mut self) -> Self {
        self.seldom_markers.push((TypeId::of::<T>(), type_name::<T>()));
        self
    }

    /// Declares that the component or resource `T` seldom changes. It is then neither compared nor
    /// encoded again until it does.
    ///
    /// Changes to a component are noted as for
    /// [`seldom_changed_entities`](Self::seldom_changed_entities), though its entities may come and
    /// go in any way. Only one that is spawned again under its old id needs a note, unless the
    /// store spawns it. It saves most where all of an entity's components are declared, since rows
    /// are shared whole. Borrowing a resource mutably notes it.
    pub fn seldom_changed<T: 'static>(mut self) -> Self {
        self.seldom_changed.push((TypeId::of::<T>(), type_name::<T>()));
        self
    }

    /// Loads values saved as `Old` into `New`, wherever they lie in a component or resource.
    ///
    /// `Old` is a copy of the type as it was, with its old `#[persist(version)]`. Migrations chain.
    pub fn migration<Old: Persist, New: Persist>(
        mut self,
        migrate: impl Fn(Old) -> Result<New, ValueError> + Send + Sync + 'static,
    ) -> Self {
        self.migrations.push(Box::new(|shapes| match Old::LABEL.version < New::LABEL.version {
            true => Ok(Migration::new(shapes, migrate)),
            false => Err(SchemaError::MigrationOrder {
                from: type_name::<Old>(),
                to: type_name::<New>(),
            }),
        }));
        self
    }

    /// Lets `migrate` read and write the whole of any state that was saved with `Old`: to move a
    /// field to another type, split or merge components, or spawn and despawn entities.
    ///
    /// `Old` is a copy of a component or resource as it was. The step runs if the saved schema has
    /// that name at that version or a lower one, or an earlier step has inserted such a value. So
    /// this schema must lack the name, or have it at a higher version. Steps run in the order of
    /// their declaration, and what they leave is then loaded like any save.
    ///
    /// It runs on each state of a replay, in any order, so it must depend on nothing but the draft.
    /// Declaring it does not change the fingerprint.
    pub fn state_migration<Old: Persist>(
        mut self,
        migrate: impl Fn(&mut Draft<'_>) -> Result<(), Box<dyn Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.state_migrations
            .push((state_migration(Old::LABEL, Box::new(migrate)), type_name::<Old>()));
        self
    }

    fn register<T: 'static>(mut self, saved: Saved<T>, role: Role, binding: B::Binding) -> Self {
        let Saved { name, former_names, hashed, ops, new_slot, .. } = saved;
        let (id, rust_name, ops) = (TypeId::of::<T>(), type_name::<T>(), Some(ops));
        self.types.push(Registration {
            name,
            former_names,
            role,
            hashed,
            id,
            rust_name,
            ops,
            factory: None,
            new_slot: (role == Role::Resource).then_some(new_slot),
            binding,
        });
        self
    }

    /// Finishes the schema.
    ///
    /// # Errors
    /// If a name or a type is registered twice, or a declaration or a migration is unsound.
    pub fn build(mut self) -> Result<Schema<B>, SchemaError> {
        self.types.sort_by(|a, b| a.name.cmp(&b.name));
        self.check_unique()?;
        let mut extras = Extras { archetypes: self.resolve_archetypes()?, ..Extras::default() };
        self.check_seldom_changed()?;
        extras.declares_seldom_changed = self.seldom_changed.len() + self.seldom_markers.len() > 0;
        let slot_makers = self.types.iter().map(|ty| ty.new_slot).collect();

        let (mut shapes, mut types, mut bindings) = (Describer::default(), Vec::new(), Vec::new());
        for Registration { name, former_names, role, hashed, id, ops, factory, binding, .. } in
            self.types
        {
            // The shared describer skips types that it has seen, so it cannot say what this one holds.
            let mut alone = Describer::default();
            let shape = match &ops {
                Some(ops) => {
                    ops.shape(&mut alone);
                    ops.shape(&mut shapes)
                }
                None => shapes.shape::<()>(),
            };
            let (has_typed_rule, has_opaque) = (alone.saw_typed_rule, alone.saw_opaque);
            extras.rust_types.push(RustType {
                id,
                former_names,
                ops,
                factory,
                has_typed_rule,
                has_opaque,
                has_adapter: alone.saw_adapter,
                is_seldom_changed: self.seldom_changed.iter().any(|it| it.0 == id),
                marks_seldom_changed: self.seldom_markers.iter().any(|it| it.0 == id),
            });
            types.push(StoredType { name, role, hashed, shape });
            bindings.push(binding);
        }
        for (step, old) in self.state_migrations {
            if step.old.name.is_empty() {
                return Err(SchemaError::Unsupported(
                    "a state migration needs an old type with a saved name: derive `Persist` for a stand-in",
                ));
            }
            let is_old =
                |ty: &&StoredType| step.is_for(&ty.name, shapes.shapes[ty.shape.index()].version());
            if let Some(ty) = types.iter().find(is_old) {
                return Err(SchemaError::StateMigrationNotOld { old, name: ty.name.clone() });
            }
            extras.state_migrations.push(step);
        }
        let stored_shapes = shapes.shapes.len();
        for migration in self.migrations {
            extras.migrations.push(migration(&mut shapes)?);
        }
        extras.later_shapes = shapes.shapes.split_off(stored_shapes);
        let info = SchemaInfo::new(Stored { types, shapes: shapes.shapes }, extras)
            .map_err(SchemaError::Unsupported)?;
        Ok(Schema { info, bindings: bindings.into(), slot_makers })
    }

    fn check_unique(&self) -> Result<(), SchemaError> {
        let mut ids = HashSet::from([TypeId::of::<PersistentId>()]);
        let mut names = std::collections::HashMap::new();
        for ty in &self.types {
            if !ids.insert(ty.id) {
                return Err(SchemaError::DuplicateType(ty.rust_name));
            }
            if ty.name.is_empty() {
                return Err(SchemaError::Unnamed(ty.rust_name));
            }
            for name in ty.former_names.iter().chain([&ty.name]) {
                if let Some(first) = names.insert(name, ty).filter(|first| first.id != ty.id) {
                    let (first, second) = (first.rust_name, ty.rust_name);
                    return Err(SchemaError::DuplicateName { name: name.clone(), first, second });
                }
            }
        }
        Ok(())
    }

    fn check_seldom_changed(&self) -> Result<(), SchemaError> {
        let lacks = |id, unfit| !self.types.iter().any(|ty| ty.id == id && ty.role != unfit);
        let value = self.seldom_changed.iter().find(|(id, _)| lacks(*id, Role::Local));
        let marker = self.seldom_markers.iter().find(|(id, _)| lacks(*id, Role::Resource));
        value.or(marker).map_or(Ok(()), |(_, name)| Err(SchemaError::CannotChangeSeldom(name)))
    }

    fn resolve_archetypes(&self) -> Result<Vec<Box<[TypeIndex]>>, SchemaError> {
        let resolve = |&(id, name): &(TypeId, &'static str)| {
            let position =
                self.types.iter().position(|ty| ty.id == id && ty.role != Role::Resource);
            position
                .map(|position| TypeIndex(position as u32))
                .ok_or(SchemaError::NotAComponent(name))
        };
        let mut archetypes = Vec::new();
        for members in &self.archetypes {
            let members = members.iter().filter(|(id, _)| *id != TypeId::of::<PersistentId>());
            let mut types = members.map(resolve).collect::<Result<Vec<_>, _>>()?;
            types.sort();
            types.dedup();
            archetypes.push(types.into_boxed_slice());
        }
        archetypes.sort();
        archetypes.dedup();
        Ok(archetypes)
    }
}
