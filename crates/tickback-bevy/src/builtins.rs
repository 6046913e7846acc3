//! Saving Bevy's own components.

use bevy_ecs::entity_disabling::Disabled;
#[cfg(feature = "app")]
use bevy_transform::components::Transform;
use tickback_core::backend::{Backend, Holds};
use tickback_core::{Adapter, Saved, SchemaBuilder};

use crate::ParentLink;

/// Registers Bevy's own components. It cannot be implemented outside Tickback.
///
/// It works for any ECS that can hold them, so that a server on hecs can share a Bevy game's schema.
pub trait SchemaBuilderExt<B: Backend>: sealed::Sealed {
    /// Saves `ChildOf` and the order of `Children`, as `bevy.child_of`.
    fn hierarchy(self) -> SchemaBuilder<B>
    where
        B: Holds<ParentLink>;

    /// Saves whether an entity is `Disabled`, as `bevy.disabled`. Disabled entities themselves are
    /// saved either way.
    fn disabled(self) -> SchemaBuilder<B>
    where
        B: Holds<Disabled>;

    /// Saves `Transform`, as `bevy.transform`. Bevy derives `GlobalTransform` from it.
    #[cfg(feature = "app")]
    fn transform(self) -> SchemaBuilder<B>
    where
        B: Holds<Transform>;
}

mod sealed {
    pub trait Sealed {}
}

impl<B: Backend> sealed::Sealed for SchemaBuilder<B> {}

impl<B: Backend> SchemaBuilderExt<B> for SchemaBuilder<B> {
    fn hierarchy(self) -> Self
    where
        B: Holds<ParentLink>,
    {
        self.component::<ParentLink>()
    }

    fn disabled(self) -> Self
    where
        B: Holds<Disabled>,
    {
        self.component_as(Saved::with::<DisabledAdapter>("bevy.disabled"))
    }

    #[cfg(feature = "app")]
    fn transform(self) -> Self
    where
        B: Holds<Transform>,
    {
        self.component_as(Saved::with::<crate::transform::TransformAdapter>("bevy.transform"))
    }
}

struct DisabledAdapter;

impl Adapter for DisabledAdapter {
    type Value = Disabled;
    type Saved = ();

    fn save(_: &Disabled) {}

    fn load((): ()) -> Disabled {
        Disabled
    }
}
