//! Registering types.

use std::any::{Any, TypeId, type_name};
use std::error::Error;

use super::registry::{Registration, Registry, StateStep};
use super::{ComponentSet, Saved, Schema, SchemaError};
use crate::backend::{Backend, Holds, HoldsResource, Selects, Unadopted};
use crate::migrate::{Draft, state_migration};
use crate::schema::{Migration, Role};
use crate::{ConstantRef, Persist, PersistentId, ValueError};

/// Collects the types of a [`Schema`]. Mistakes are reported by [`build`](Self::build).
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Position(f32, f32);
///
/// #[derive(Persist)]
/// struct Weather { wind: f32 }
///
/// struct Sprite(&'static str);
///
/// let schema = Schema::builder()
///     .component::<Position>()
///     .resource::<Weather>()
///     // Its value is not saved. An entity that a restore brings back gets this one.
///     .local("sprite", |_id| Sprite("ship.png"))
///     .build()?;
/// assert_eq!(schema.types().len(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct SchemaBuilder<B: Backend>(pub(crate) Registry<B::Binding>);

impl<B: Backend> SchemaBuilder<B> {
    pub(super) fn new() -> Self {
        Self(Registry::default())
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
        let local = Registration::local::<T>(name.into(), B::bind());
        self.0.types.push(Registration { factory: Some(Box::new(fill)), ..local });
        self
    }

    /// Declares a set of components that entities will have, such as `(Position, Velocity)`.
    ///
    /// A store creates declared archetypes up front, so a rollback across their first use is as
    /// fast as any other and does not allocate. Declaring does not change the fingerprint.
    pub fn archetype<S: ComponentSet>(mut self) -> Self {
        self.0.archetypes.push(S::members());
        self
    }

    /// Declares that the entities with the component `T`, such as walls, seldom change. They then
    /// cost a capture, a hash and a restore nothing until they do.
    ///
    /// In return the game notes every change to one. It spawns, despawns and parks them through
    /// the store, and reaches them through [`Store::entity_to_change`](crate::Store::entity_to_change)
    /// to change a value or to add or remove a component. On Bevy, change detection does the
    /// noting. A change that is not noted may be neither saved nor undone; a sync test names it.
    ///
    /// Declaring changes no fingerprint, byte or hash.
    pub fn seldom_changed_entities<T: 'static>(mut self) -> Self {
        self.0.seldom_markers.push((TypeId::of::<T>(), type_name::<T>()));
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
        self.0.seldom_changed.push((TypeId::of::<T>(), type_name::<T>()));
        self
    }

    /// Loads values saved as `Old` into `New`, wherever they lie in a component or resource.
    ///
    /// `Old` is a copy of the type as it was, with its old `#[persist(version)]`. Migrations chain.
    pub fn migration<Old: Persist, New: Persist>(
        mut self,
        migrate: impl Fn(Old) -> Result<New, ValueError> + Send + Sync + 'static,
    ) -> Self {
        self.0.migrations.push(Box::new(|shapes| match Old::LABEL.version < New::LABEL.version {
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
        let identity = (TypeId::of::<Old>(), migrate.type_id());
        let step = state_migration(Old::LABEL, Box::new(migrate));
        self.0.state_migrations.push(StateStep {
            step,
            old: type_name::<Old>(),
            identity,
            part: 0,
        });
        self
    }

    /// Says that the entities which match the filter `F` are persistent, however they are spawned.
    /// [`Store::adopt`](crate::Store::adopt) gives them their ids. Several filters add up.
    ///
    /// On hecs `F` is a query, such as `&Position` or `Without<&Position, &Spark>`. On Bevy it is a
    /// query filter that starts with a `With`.
    pub fn persistent<F>(mut self) -> Self
    where
        B: Selects<F>,
    {
        if self.0.filters.is_empty() {
            let marker =
                |binding| Registration::local::<Unadopted>(Unadopted::NAME.into(), binding);
            self.0.types.extend(B::bind_unadopted().map(marker));
        }
        self.0.filters.push(B::filter());
        self
    }

    /// Registers the values that a `&'static T` or an `Arc<T>` in saved state may refer to, each
    /// under the key that is saved in its place. `T` is a [`Constant`](crate::Constant).
    ///
    /// A capture refuses a value that is not registered, and a load an unknown key. The keys do not
    /// change the fingerprint.
    pub fn constants<C: ConstantRef>(
        mut self,
        constants: impl IntoIterator<Item = (impl Into<String>, C)>,
    ) -> Self {
        let keyed = constants.into_iter().map(|(key, constant)| (key.into(), constant));
        self.0.constants.get_or_insert_default().add(keyed);
        self
    }

    /// Registers the strings that a `&'static str` in saved state may be. Each is its own key, as
    /// in [`constants`](Self::constants).
    pub fn strings(mut self, strings: impl IntoIterator<Item = &'static str>) -> Self {
        let keyed = strings.into_iter().map(|text| (text.into(), text));
        self.0.constants.get_or_insert_default().add(keyed);
        self
    }

    /// Adds all that a module or a plugin has registered.
    ///
    /// Several parts may register one component or resource, if they do so alike. The order of
    /// parts does not matter: state migrations run part by part, by the name of each part's first
    /// old type.
    pub fn with(mut self, part: Self) -> Self {
        self.0.merge(part.0);
        self
    }

    fn register<T: 'static>(mut self, saved: Saved<T>, role: Role, binding: B::Binding) -> Self {
        self.0.types.push(saved.into_registration(role, Some(binding)));
        self
    }

    /// Finishes the schema.
    ///
    /// # Errors
    /// If a name or a type is registered twice, or a declaration or a migration is unsound.
    pub fn build(self) -> Result<Schema<B>, SchemaError> {
        super::building::build(self.0)
    }
}
