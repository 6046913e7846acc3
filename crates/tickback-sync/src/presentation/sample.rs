//! Reading what is presented out of a world.

use std::any::{TypeId, type_name};

use tickback_core::__private::read_component;
use tickback_core::backend::Backend;
use tickback_core::inspect::Role;
use tickback_core::{PersistentId, SchemaInfo, Store};

/// A type that was to be presented is not a saved component, so no rollback would correct it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a saved component: register it in the schema to present it")]
pub struct NotSaved(&'static str);

/// One look at the world. Its rows are in the world's order.
pub(super) struct Sample<V> {
    pub ids: Vec<PersistentId>,
    pub values: Vec<V>,
    /// The entities that count their teleports, and their counts.
    pub counted: Vec<PersistentId>,
    pub counts: Vec<u32>,
}

impl<V> Sample<V> {
    pub fn with_capacity(entities: usize) -> Self {
        Self {
            ids: Vec::with_capacity(entities),
            values: Vec::with_capacity(entities),
            counted: Vec::with_capacity(entities),
            counts: Vec::with_capacity(entities),
        }
    }
}

type Column<B, V> = Box<
    dyn Fn(&Store<B>, &<B as Backend>::World, &mut Vec<PersistentId>, &mut Vec<V>) + Send + Sync,
>;

/// Takes samples. It hides the types of the components that it reads.
pub(super) struct Sampler<B: Backend, V> {
    schema: SchemaInfo,
    values: Column<B, V>,
    counts: Option<Column<B, u32>>,
}

impl<B: Backend, V> Sampler<B, V> {
    pub fn new<C: 'static>(
        schema: &SchemaInfo,
        view: impl Fn(&C) -> V + Send + Sync + 'static,
    ) -> Result<Self, NotSaved> {
        Ok(Self { schema: schema.clone(), values: column(schema, view)?, counts: None })
    }

    pub fn count_by<C: 'static>(
        &mut self,
        count: impl Fn(&C) -> u32 + Send + Sync + 'static,
    ) -> Result<(), NotSaved> {
        self.counts = Some(column(&self.schema, count)?);
        Ok(())
    }

    pub fn take(&self, store: &Store<B>, world: &B::World, sample: &mut Sample<V>) {
        (self.values)(store, world, &mut sample.ids, &mut sample.values);
        if let Some(counts) = &self.counts {
            counts(store, world, &mut sample.counted, &mut sample.counts);
        }
    }
}

fn column<B: Backend, C: 'static, V>(
    schema: &SchemaInfo,
    view: impl Fn(&C) -> V + Send + Sync + 'static,
) -> Result<Column<B, V>, NotSaved> {
    let saved = schema.index_of(TypeId::of::<C>()).map(|index| schema.get(index));
    if saved.is_none_or(|saved| saved.role() != Role::Component) {
        return Err(NotSaved(type_name::<C>()));
    }
    Ok(Box::new(move |store, world, ids, values| {
        ids.clear();
        values.clear();
        read_component(store, world, ids, |run: &[C]| values.extend(run.iter().map(&view)));
    }))
}
