//! The ways to register a type that only Bevy has.

use std::any::type_name;

use bevy_ecs::prelude::*;
use bevy_ecs::relationship::{OrderedRelationshipSourceCollection, Relationship};
use tickback_core::__private::with_cloned;
use tickback_core::{Persist, Saved, SchemaBuilder};

use crate::Bevy;
use crate::clones::Cloned;
use crate::source_order::SourceOrder;

mod sealed {
    pub trait Sealed {}
    impl Sealed for tickback_core::SchemaBuilder<crate::Bevy> {}
}

/// Registers relationships, and types without `Persist`. It cannot be implemented outside Tickback.
pub trait BevySchemaExt: sealed::Sealed {
    /// Saves the relationship `R`, and the order in which each target lists its sources.
    ///
    /// Its targets must be persistent. A relationship whose targets keep no order, such as one to
    /// one, is saved like any other component.
    #[must_use]
    fn relationship<R>(self) -> Self
    where
        R: Relationship + Persist,
        <R::RelationshipTarget as RelationshipTarget>::Collection:
            OrderedRelationshipSourceCollection;

    /// Rolls the component `T` back by cloning it. Handles that it lets Bevy map are mended.
    ///
    /// It is neither hashed nor diffed, and only a whole snapshot in this process holds it. So saves,
    /// replays and snapshots from bytes are refused, and the error names `T`. It allocates.
    #[must_use]
    fn cloned<T: Component + Clone>(self) -> Self;

    /// Like [`cloned`](Self::cloned), for a resource.
    #[must_use]
    fn cloned_resource<T: Resource + Clone>(self) -> Self;

    /// Saves the component `T` as [`Reflected`](crate::Reflected), under its short type path.
    #[cfg(feature = "reflect")]
    #[must_use]
    fn reflected<T: Component + bevy_reflect::FromReflect + bevy_reflect::TypePath>(self) -> Self;
}

impl BevySchemaExt for SchemaBuilder<Bevy> {
    fn relationship<R: Relationship + Persist>(self) -> Self {
        let order = Saved::<SourceOrder<R>>::named(format!("{}.order", R::LABEL.name));
        let renamed = R::LABEL.former_names.iter().map(|name| format!("{name}.order"));
        self.component::<R>().resource_as(renamed.fold(order, Saved::renamed_from))
    }

    fn cloned<T: Component + Clone>(self) -> Self {
        with_cloned(self, type_name::<T>(), Cloned::component::<T>())
    }

    fn cloned_resource<T: Resource + Clone>(self) -> Self {
        with_cloned(self, type_name::<T>(), Cloned::resource::<T>())
    }

    #[cfg(feature = "reflect")]
    fn reflected<T: Component + bevy_reflect::FromReflect + bevy_reflect::TypePath>(self) -> Self {
        self.component_as(Saved::<T>::with::<crate::Reflected<T>>(T::short_type_path()))
    }
}
