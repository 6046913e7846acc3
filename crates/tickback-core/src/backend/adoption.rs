//! What an adapter needs to give ids to entities that the game has spawned without one.

use std::any::Any;

use super::Backend;
use crate::SchemaInfo;
use crate::inspect::TypeIndex;

/// A backend that can select entities by the filter `F`. Its items are hidden and may change.
#[diagnostic::on_unimplemented(
    message = "`{F}` is not a filter of this ECS",
    note = "on hecs write a query, such as `&Position`; on Bevy a filter that starts with a `With`"
)]
pub trait Selects<F>: Backend {
    #[doc(hidden)]
    fn filter() -> Box<dyn Any + Send + Sync>;

    /// The binding of [`Unadopted`], if the ECS restores the order of archetypes.
    #[doc(hidden)]
    fn bind_unadopted() -> Option<Self::Binding> {
        None
    }
}

/// What [`Selects::filter`] gave for each filter of the schema.
#[doc(hidden)]
pub fn filters<T: 'static>(schema: &SchemaInfo) -> impl Iterator<Item = &T> {
    schema.filters().iter().filter_map(|filter| filter.downcast_ref())
}

/// A local type that no entity has. It marks the table of an archetype whose entities have no id.
///
/// From its spawn to its adoption an entity stands in such an archetype, and queries visit it
/// there. So the archetype's place in the order is state, and is saved as an empty table.
#[doc(hidden)]
pub struct Unadopted;

impl Unadopted {
    pub(crate) const NAME: &str = "tickback::Unadopted";

    /// The types of the table for the entities that will have `types`. Those with no components
    /// need none.
    pub(crate) fn twin(marker: TypeIndex, types: &[TypeIndex]) -> Option<Box<[TypeIndex]>> {
        let mut twin = [types, &[marker]].concat();
        twin.sort_unstable();
        (!types.is_empty()).then(|| twin.into())
    }
}
