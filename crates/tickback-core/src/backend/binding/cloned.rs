//! Types that have no bytes, which an adapter rolls back by cloning.

use std::any::Any;

use super::SchemaBuilder;
use crate::SchemaInfo;
use crate::backend::Backend;

/// Registers the type called `name`, with the adapter's `way` to clone it.
pub fn with_cloned<B: Backend>(
    mut builder: SchemaBuilder<B>,
    name: &'static str,
    way: impl Any + Send + Sync,
) -> SchemaBuilder<B> {
    builder.0.cloned.push((name, Box::new(way)));
    builder
}

/// The ways that [`with_cloned`] was given, in the order of their names.
pub fn cloned_types<T: 'static>(schema: &SchemaInfo) -> impl Iterator<Item = &T> {
    schema.cloned().iter().filter_map(|(_, way)| way.downcast_ref())
}

/// Refuses a schema whose states no bytes can hold.
pub fn check_has_bytes(schema: &SchemaInfo) -> Result<(), crate::DecodeError> {
    schema.check_has_bytes()
}
