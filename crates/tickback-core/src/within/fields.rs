//! The fields of the game's struct, as resources.

use std::sync::OnceLock;

use super::{HoldsWorld, Within};
use crate::backend::binding::registry::Registration;
use crate::backend::{Backend, ResourceHost, Source, StoreResources, Values, ValuesMut};
use crate::inspect::{Role, TypeIndex};
use crate::persist::encode_with;
use crate::{Codec, Saved, Schema, Store};

struct Accessors<G> {
    read: fn(&G) -> Values<'_>,
    write: fn(&mut G) -> ValuesMut<'_>,
}

/// One saved field of `G`, for a backend whose bindings are `T`.
pub struct Field<G, T> {
    pub(super) registration: Registration<T>,
    accessors: Accessors<G>,
}

impl<G, T> Field<G, T> {
    /// For a field of type `V`.
    pub fn new<V: Send + Sync + 'static, C: Codec<V>>(
        name: &str,
        former_names: &[&str],
        hashed: bool,
        default: fn() -> Option<V>,
        read: fn(&G) -> Values<'_>,
        write: fn(&mut G) -> ValuesMut<'_>,
    ) -> Self {
        let encode_default = move || {
            let mut bytes = Vec::new();
            encode_with::<V, C>(&default()?, &mut bytes).ok().map(|()| bytes)
        };
        let registration = Registration {
            former_names: former_names.iter().map(|name| (*name).into()).collect(),
            hashed,
            field: Some(Box::new(encode_default)),
            ..Saved::with::<C>(name).into_registration(Role::Resource, None)
        };
        Self { registration, accessors: Accessors { read, write } }
    }
}

/// The fields, and the resources of the backend `B`.
pub struct FieldResources<B: Backend, G> {
    inner: B::Resources,
    /// By type index.
    fields: Vec<Option<Accessors<G>>>,
    inner_store: OnceLock<Box<Store<B>>>,
}

impl<B: Backend, G: HoldsWorld<World = B::World>> ResourceHost<Within<B, G>>
    for FieldResources<B, G>
{
    fn new(schema: &Schema<Within<B, G>>) -> Self {
        let mut fields: Vec<_> = schema.types().iter().map(|_| None).collect();
        for Field { registration, accessors } in G::saved_fields::<()>() {
            if let Some(ty) = schema.find(&registration.name).filter(|ty| ty.field().is_some()) {
                fields[ty.index().get()] = Some(accessors);
            }
        }
        Self { inner: B::Resources::new(&schema.cast()), fields, inner_store: OnceLock::new() }
    }

    fn read(&self, holder: &G, ty: TypeIndex, visit: &mut dyn FnMut(Values<'_>)) {
        match &self.fields[ty.get()] {
            Some(field) => visit((field.read)(holder)),
            None => self.inner.read(G::world_of(holder), ty, visit),
        }
    }

    fn write(&mut self, holder: &mut G, source: Source<'_>) {
        match &self.fields[source.type_index().get()] {
            Some(field) => source.overwrite(0, (field.write)(holder)),
            None => self.inner.write(G::world_of_mut(holder), source),
        }
    }

    fn overwriting_runs_hooks(&self, ty: TypeIndex) -> bool {
        self.fields[ty.get()].is_none() && self.inner.overwriting_runs_hooks(ty)
    }

    /// Only a scoped snapshot can lack a field, which then stays as it is.
    fn remove(&mut self, holder: &mut G, ty: TypeIndex) {
        if self.fields[ty.get()].is_none() {
            self.inner.remove(G::world_of_mut(holder), ty);
        }
    }
}

impl<B: Backend<Resources: AsRef<StoreResources>>, G> AsRef<StoreResources>
    for FieldResources<B, G>
{
    fn as_ref(&self) -> &StoreResources {
        self.inner.as_ref()
    }
}

/// A store that only looks at the bare world, for code that has borrowed the fields beside it.
pub fn inner_store<B: Backend, G: HoldsWorld<World = B::World>>(
    store: &Store<Within<B, G>>,
) -> &Store<B> {
    let new = || Box::new(Store::new(store.schema().cast(), store.world_id()));
    store.resources.inner_store.get_or_init(new)
}
