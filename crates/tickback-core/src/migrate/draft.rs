//! A whole state, as a migration sees and edits it.

use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::sync::Arc;

use super::columns::successor;
use super::convert::Converter;
use super::error::MigrateError;
use super::holder::{Holder, Origin};
use super::typed::Typed;
use crate::inspect::Role;
use crate::{DecodeError, Limits, Persist, PersistentId, SchemaInfo, Snapshot, encode_value};

/// An old state on its way to this build, in the hands of a
/// [`state_migration`](crate::SchemaBuilder::state_migration).
///
/// A type stands for its saved name, or failing that a former one, and need not be registered. A
/// value is read as it would be loaded: by names, widened, and through the migrations of its type.
/// For a type without [`Persist`], or a local component, derive a stand-in with its saved name.
///
/// Edits go to the draft alone, so after an error nothing has changed.
///
/// ```
/// use tickback::LoadOptions;
/// use tickback::prelude::*;
///
/// // Each hero had a purse. Now they share a treasury.
/// #[derive(Persist)]
/// struct Purse(u32);
///
/// #[derive(Persist)]
/// struct Treasury(u32);
///
/// let builder = Schema::builder().resource::<Treasury>().state_migration::<Purse>(|draft| {
///     let mut gold = 0;
///     for id in draft.ids() {
///         gold += draft.take::<Purse>(id)?.map_or(0, |purse| purse.0);
///     }
///     Ok(draft.insert_resource(Treasury(gold))?)
/// });
/// let schema = builder.build()?;
///
/// # let mut old = Store::new(Schema::builder().component::<Purse>().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// # let _ = [10, 20].map(|gold| old.spawn(&mut world, (Purse(gold),)));
/// # let saved = old.capture(&world)?;
/// let loaded = saved.migrate(&schema, LoadOptions::default())?;
/// assert!(matches!(loaded.snapshot.resource(), Some(Treasury(30))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Draft<'a> {
    schema: &'a SchemaInfo,
    limits: Limits,
    is_scoped: bool,
    pub(super) entities: BTreeMap<PersistentId, Holder<'a>>,
    pub(super) resources: Holder<'a>,
    /// For values that leave the draft, whose dropped fields are reported.
    pub(super) converter: Converter,
    /// For values that stay.
    peeker: RefCell<Converter>,
    /// Never emptied, since the converters know tables of shapes by their addresses.
    types: RefCell<BTreeMap<TypeId, Arc<Typed>>>,
    /// The types of all that has been inserted.
    pub(super) inserted: BTreeMap<TypeId, Arc<Typed>>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(saved: &'a Snapshot, schema: &'a SchemaInfo, limits: Limits) -> Self {
        Self {
            schema,
            limits,
            is_scoped: saved.is_scoped(),
            entities: saved.rows().map(|row| (row.id(), Holder::new(Origin::Row(row)))).collect(),
            resources: Holder::new(Origin::Resources(saved)),
            converter: Converter::new(limits),
            peeker: RefCell::new(Converter::new(limits)),
            types: RefCell::default(),
            inserted: BTreeMap::new(),
        }
    }

    /// Whether the state holds only what a [`Scope`](crate::Scope) selected. What it lacks may then
    /// exist all the same.
    pub fn is_scoped(&self) -> bool {
        self.is_scoped
    }

    /// The ids of all entities, sorted.
    pub fn ids(&self) -> Vec<PersistentId> {
        self.entities.keys().copied().collect()
    }

    /// Whether the state has this entity, such as the target of a reference.
    pub fn contains(&self, id: PersistentId) -> bool {
        self.entities.contains_key(&id)
    }

    /// Reads a component, if the entity exists and has it.
    ///
    /// # Errors
    /// If `T` has no saved name, or the value cannot be loaded as a `T`.
    pub fn get<T: Persist>(&self, id: PersistentId) -> Result<Option<T>, MigrateError> {
        self.read(Some(id))
    }

    /// Reads a component and removes it.
    ///
    /// # Errors
    /// As for [`get`](Self::get). The component then stays.
    pub fn take<T: Persist>(&mut self, id: PersistentId) -> Result<Option<T>, MigrateError> {
        self.read_out(Some(id))
    }

    /// Gives an entity a component, in place of any that it has under that name. A value of an
    /// older version goes on through later migrations.
    ///
    /// # Errors
    /// If the entity does not exist, `T` has no saved name, or the value cannot be encoded.
    pub fn insert<T: Persist>(&mut self, id: PersistentId, value: T) -> Result<(), MigrateError> {
        self.write(Some(id), &value)
    }

    /// Removes a component without reading it, and says whether there was one.
    ///
    /// # Errors
    /// If `T` has no saved name.
    pub fn remove<T: Persist>(&mut self, id: PersistentId) -> Result<bool, MigrateError> {
        let ty = self.typed::<T>()?;
        Ok(self.entities.get_mut(&id).is_some_and(|holder| holder.remove(&ty)))
    }

    /// Reads a resource, if it is present.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn resource<T: Persist>(&self) -> Result<Option<T>, MigrateError> {
        self.read(None)
    }

    /// Reads a resource and removes it.
    ///
    /// # Errors
    /// As for [`get`](Self::get). The resource then stays.
    pub fn take_resource<T: Persist>(&mut self) -> Result<Option<T>, MigrateError> {
        self.read_out(None)
    }

    /// Sets a resource, in place of any under that name.
    ///
    /// # Errors
    /// If `T` has no saved name, or the value cannot be encoded.
    pub fn insert_resource<T: Persist>(&mut self, value: T) -> Result<(), MigrateError> {
        self.write(None, &value)
    }

    /// Adds an entity with no components and the id [derived](PersistentId::derived) from `key` and
    /// `index`. A counted id could belong to another entity in a later state of a replay.
    ///
    /// # Errors
    /// If the state has that id already, or as many entities as the limits allow.
    pub fn spawn(
        &mut self,
        key: impl AsRef<[u8]>,
        index: u64,
    ) -> Result<PersistentId, MigrateError> {
        let id = PersistentId::derived(key, index);
        self.limits.check_entities(self.entities.len() as u64 + 1)?;
        match self.entities.entry(id) {
            Entry::Occupied(_) => return Err(DecodeError::DuplicateId(id).into()),
            Entry::Vacant(place) => place.insert(Holder::new(Origin::Spawned)),
        };
        Ok(id)
    }

    /// Removes an entity, and says whether it existed. References to it stay, and find nothing.
    pub fn despawn(&mut self, id: PersistentId) -> bool {
        self.entities.remove(&id).is_some()
    }

    fn typed<T: Persist>(&self) -> Result<Arc<Typed>, MigrateError> {
        let refused = |refusal| MigrateError::refused(None, refusal);
        let mut types = self.types.borrow_mut();
        let ty = match types.entry(TypeId::of::<T>()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Arc::new(Typed::of::<T>(self.schema).map_err(refused)?))
            }
        };
        if ty.name().is_empty() {
            let reason = "it has no saved name: register it, or derive `Persist` for a stand-in";
            return Err(refused((type_name::<T>().into(), reason.into())));
        }
        Ok(ty.clone())
    }

    // Below, an entity of `None` means the resources.

    fn read<T: Persist>(&self, entity: Option<PersistentId>) -> Result<Option<T>, MigrateError> {
        let ty = self.typed::<T>()?;
        let holder = entity.map_or(Some(&self.resources), |id| self.entities.get(&id));
        let Some((.., value)) = holder.and_then(|holder| holder.find(&ty)) else { return Ok(None) };
        let value = ty.read(value, &mut self.peeker.borrow_mut());
        value.map(Some).map_err(|refusal| MigrateError::refused(entity, refusal))
    }

    fn read_out<T: Persist>(
        &mut self,
        entity: Option<PersistentId>,
    ) -> Result<Option<T>, MigrateError> {
        let ty = self.typed::<T>()?;
        let holder = entity.map_or(Some(&mut self.resources), |id| self.entities.get_mut(&id));
        let Some(holder) = holder else { return Ok(None) };
        let Some((.., value)) = holder.find(&ty) else { return Ok(None) };
        let value = ty.read(value, &mut self.converter);
        let value = value.map_err(|refusal| MigrateError::refused(entity, refusal))?;
        holder.remove(&ty);
        Ok(Some(value))
    }

    fn write<T: Persist>(
        &mut self,
        entity: Option<PersistentId>,
        value: &T,
    ) -> Result<(), MigrateError> {
        let (ty, mut bytes) = (self.typed::<T>()?, Vec::new());
        let refused = |reason| MigrateError::refused(entity, (ty.name().into(), reason));
        encode_value(value, &mut bytes).map_err(|error| refused(error.to_string()))?;
        let is_local = successor(self.schema, ty.name()).is_some_and(|to| to.role() == Role::Local);
        let role = match entity {
            None => Role::Resource,
            Some(_) if is_local && bytes.is_empty() => Role::Local,
            Some(_) => Role::Component,
        };
        let holder = entity.map_or(Some(&mut self.resources), |id| self.entities.get_mut(&id));
        let holder = holder.ok_or_else(|| refused("the state has no such entity".into()))?;
        holder.insert(ty.clone(), role, bytes);
        self.inserted.insert(TypeId::of::<T>(), ty);
        Ok(())
    }
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("entities", &self.entities.len()).finish_non_exhaustive()
    }
}
