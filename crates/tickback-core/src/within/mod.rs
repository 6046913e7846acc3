//! State that lives beside the world, in the game's own struct.

mod fields;
mod forwarding;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub use fields::{Field, FieldResources, inner_store};

use crate::SchemaBuilder;
use crate::backend::Backend;

/// A game's own struct that holds its world, and more state beside it. Derive it.
///
/// Mark the world with `#[persist(world)]`. Every other field is saved like a resource, under the
/// field's name, and takes the options of a [`Persist`](trait@crate::Persist) field: `skip` leaves it
/// out. [`SchemaBuilder::within`] then makes the struct what a store captures and restores.
///
/// ```
/// use std::time::Instant;
/// use tickback::HoldsWorld;
/// use tickback::hecs_0_11::StoreWithin;
/// use tickback::prelude::*;
///
/// #[derive(HoldsWorld)]
/// struct Game {
///     #[persist(world)]
///     world: hecs::World,
///     turn: u32,
///     #[persist(skip)]
///     started: Instant,
/// }
///
/// let mut store = StoreWithin::new(Schema::builder().within::<Game>().build()?, WorldId(1));
/// let mut game = Game { world: hecs::World::new(), turn: 1, started: Instant::now() };
/// let snapshot = store.capture(&game)?;
///
/// game.turn += 1;
/// store.restore(&mut game, &snapshot, TransientPolicy::Keep)?;
/// assert_eq!(game.turn, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait HoldsWorld: Sized + 'static {
    /// The ECS's world.
    type World;

    #[doc(hidden)]
    fn world_of(holder: &Self) -> &Self::World;
    #[doc(hidden)]
    fn world_of_mut(holder: &mut Self) -> &mut Self::World;
    #[doc(hidden)]
    fn saved_fields<T>() -> Vec<Field<Self, T>>;
}

/// The backend `B`, whose world lies within the game's struct `G`. It derefs to `B`.
///
/// Wherever a store, a driver or a recorder asks for the world, it then takes the whole of `G`.
pub struct Within<B, G> {
    inner: B,
    /// By type index.
    is_field: Box<[bool]>,
    holder: PhantomData<fn() -> G>,
}

impl<B: Backend> SchemaBuilder<B> {
    /// Saves the fields of `G` too, where they are, and atomically with the world that it holds.
    pub fn within<G: HoldsWorld<World = B::World>>(mut self) -> SchemaBuilder<Within<B, G>> {
        self.0.types.extend(G::saved_fields().into_iter().map(|field| field.registration));
        SchemaBuilder(self.0)
    }
}

impl<B, G> Deref for Within<B, G> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.inner
    }
}

impl<B, G> DerefMut for Within<B, G> {
    fn deref_mut(&mut self) -> &mut B {
        &mut self.inner
    }
}

impl<B: fmt::Debug, G> fmt::Debug for Within<B, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Within").field(&self.inner).finish()
    }
}
