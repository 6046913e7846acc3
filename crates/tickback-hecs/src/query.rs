//! Queries that visit persistent entities in id order.
//!
//! The store lists each entity's archetype and row, sorted by id. A query prepares each archetype
//! once, as a plain one does, and then follows that list.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use hecs::{Archetype, EntityMeta, Fetch, Query, World};
use tickback_core::__private::{Access, Place, inner_store, places_by_id};
use tickback_core::{HoldsWorld, PersistentId};

use crate::query_memory::{FEW_ROWS, Memory, Slot};
use crate::rows::meta_of;
use crate::{Store, StoreWithin};

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::Store {}
    impl<G: super::HoldsWorld<World = hecs::World>> Sealed for crate::StoreWithin<G> {}
}

/// Queries in id order: an order that is the same on every peer, before and after a rollback.
///
/// They visit only persistent entities, and work under either
/// [`QueryOrder`](tickback_core::QueryOrder). They do not keep the store borrowed.
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Turn(u32);
///
/// let schema = Schema::builder().component::<Turn>().build()?;
/// let mut store = Store::new(schema, WorldId(1)).with_order(QueryOrder::ById);
/// let mut world = hecs::World::new();
/// store.spawn(&mut world, (Turn(0),));
/// let second = store.spawn(&mut world, (Turn(0), "a sprite"));
/// store.spawn(&mut world, (Turn(0),));
///
/// for (turn, number) in store.query_mut_by_id::<&mut Turn>(&mut world).zip(1..) {
///     turn.0 = number;
/// }
/// assert_eq!(world.get::<&Turn>(store.entity(&world, second).unwrap())?.0, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait StoreQueryExt: sealed::Sealed {
    /// Like `World::query`: other queries and look-ups can run beside it.
    ///
    /// # Panics
    /// If a component is borrowed in a way that conflicts with the query, or an id mutably.
    fn query_by_id<'w, Q: Query>(&self, world: &'w World) -> QueryById<'w, Q>;

    /// Like `World::query_mut`.
    ///
    /// # Panics
    /// If the query names a component twice, and once mutably.
    fn query_mut_by_id<'w, Q: Query>(&self, world: &'w mut World) -> QueryByIdIter<'w, Q>;
}

impl StoreQueryExt for Store {
    fn query_by_id<'w, Q: Query>(&self, world: &'w World) -> QueryById<'w, Q> {
        let mut query = QueryById {
            world,
            walk: Walk::new::<Q>(world).with_rows(|| places_by_id(self, Access::Shared(world))),
            borrowed: 0,
            marker: PhantomData,
        };
        for archetype in world.archetypes() {
            if let Some(state) = state_of::<Q>(archetype) {
                Q::Fetch::borrow(archetype, state);
            }
            query.borrowed += 1;
        }
        query
    }

    #[inline]
    fn query_mut_by_id<'w, Q: Query>(&self, world: &'w mut World) -> QueryByIdIter<'w, Q> {
        assert_no_aliasing::<Q>();
        let walk = Walk::new::<Q>(world).with_rows(|| places_by_id(self, Access::Exclusive(world)));
        // SAFETY: the world is borrowed exclusively, and the iterator keeps the walk.
        let steps = unsafe { walk.steps::<Q>() };
        QueryByIdIter { steps, _walk: Some(walk) }
    }
}

/// It takes the bare world, so that the fields beside it can be used meanwhile.
impl<G: HoldsWorld<World = World>> StoreQueryExt for StoreWithin<G> {
    fn query_by_id<'w, Q: Query>(&self, world: &'w World) -> QueryById<'w, Q> {
        inner_store(self).query_by_id(world)
    }

    #[inline]
    fn query_mut_by_id<'w, Q: Query>(&self, world: &'w mut World) -> QueryByIdIter<'w, Q> {
        inner_store(self).query_mut_by_id(world)
    }
}

/// hecs does not borrow empty archetypes either.
#[inline]
fn state_of<Q: Query>(archetype: &Archetype) -> Option<<Q::Fetch as Fetch>::State> {
    if archetype.is_empty() { None } else { Q::Fetch::prepare(archetype) }
}

#[inline]
fn assert_no_aliasing<Q: Query>() {
    Q::Fetch::for_each_borrow(|ty, is_unique| {
        let mut uses = 0;
        Q::Fetch::for_each_borrow(|other, _| uses += usize::from(other == ty));
        assert!(!is_unique || uses == 1, "the query borrows a component mutably and again");
    });
}

/// The rows to visit, each listed once, and a slot for each archetype of one world.
struct Walk {
    memory: Memory,
    /// Few rows are listed in `memory`, and need no list of `all`.
    are_few: bool,
    all: Option<Arc<Vec<(PersistentId, Place)>>>,
    meta: *const [EntityMeta],
}

impl Walk {
    #[inline]
    fn new<Q: Query>(world: &World) -> Self {
        let (mut memory, mut matching) = (Memory::take(), 0);
        memory.set_slots(world.archetypes().map(|archetype| {
            let Some(state) = state_of::<Q>(archetype) else { return Slot::NO_MATCH };
            matching += archetype.len() as usize;
            Slot::new(Q::Fetch::execute(archetype, state), archetype.len())
        }));
        // Sorting a few rows is faster than passing all others by.
        let are_few = matching <= FEW_ROWS.min(world.len() as usize / 16);
        if are_few {
            let matches = |(_, archetype): &(_, &Archetype)| state_of::<Q>(archetype).is_some();
            memory.sort_rows(world.archetypes().enumerate().filter(matches));
        }
        Self { memory, are_few, all: None, meta: meta_of(world) }
    }

    /// `all` must change nothing in the world.
    #[inline]
    fn with_rows(self, all: impl FnOnce() -> Arc<Vec<(PersistentId, Place)>>) -> Self {
        Self { all: (!self.are_few).then(all), ..self }
    }

    /// # Safety
    /// It must have been made for `Q`, with its rows. For all of `'q`, it must stay alive and unchanged, the world
    /// must stay borrowed, and nothing else may use what `Q` borrows in a conflicting way.
    #[inline]
    unsafe fn steps<'q, Q: Query>(&self) -> Steps<'q, Q> {
        let rows =
            std::ptr::from_ref(self.all.as_deref().map_or(self.memory.rows(), Vec::as_slice));
        // SAFETY: both are on the heap, and stay as they are by the caller's promise.
        unsafe { Steps { rows: (*rows).iter(), slots: self.memory.slots(), meta: &*self.meta } }
    }
}

struct Steps<'q, Q: Query> {
    rows: std::slice::Iter<'q, (PersistentId, Place)>,
    /// Not a reference, since the iterator may own them.
    slots: *const [Slot<Q::Fetch>],
    meta: &'q [EntityMeta],
}

impl<'q, Q: Query> Steps<'q, Q> {
    #[inline]
    fn next(&mut self) -> Option<Q::Item<'q>> {
        // SAFETY: `Walk::steps` was promised that they stay.
        let (slots, meta) = (unsafe { &*self.slots }, self.meta);
        self.rows.find_map(|(_, place)| {
            let fetch = slots[place.archetype as usize].fetch_for(place.row)?;
            // SAFETY: the row exists, `Walk::steps` has the borrows, and no row is listed twice.
            Some(unsafe { Q::get(meta, fetch, place.row as usize) })
        })
    }
}

/// A query in id order that holds its borrows. [`StoreQueryExt::query_by_id`] makes it.
pub struct QueryById<'w, Q: Query> {
    world: &'w World,
    walk: Walk,
    /// The archetypes before this one are borrowed.
    borrowed: usize,
    marker: PhantomData<fn(Q) -> Q>,
}

impl<Q: Query> QueryById<'_, Q> {
    /// Visits the matching persistent entities, lowest id first.
    #[inline]
    pub fn iter(&mut self) -> QueryByIdIter<'_, Q> {
        // SAFETY: hecs has granted the borrows, and the iterator borrows them and the walk.
        QueryByIdIter { steps: unsafe { self.walk.steps() }, _walk: None }
    }
}

impl<'q, Q: Query> IntoIterator for &'q mut QueryById<'_, Q> {
    type Item = Q::Item<'q>;
    type IntoIter = QueryByIdIter<'q, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<Q: Query> Drop for QueryById<'_, Q> {
    fn drop(&mut self) {
        for archetype in self.world.archetypes().take(self.borrowed) {
            if let Some(state) = state_of::<Q>(archetype) {
                Q::Fetch::release(archetype, state);
            }
        }
    }
}

/// The items of a query, lowest id first.
#[must_use]
pub struct QueryByIdIter<'q, Q: Query> {
    steps: Steps<'q, Q>,
    _walk: Option<Walk>,
}

impl<'q, Q: Query> Iterator for QueryByIdIter<'q, Q> {
    type Item = Q::Item<'q>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.steps.next()
    }

    #[inline]
    fn fold<A, F: FnMut(A, Self::Item) -> A>(self, mut folded: A, mut visit: F) -> A {
        // Apart from the walk, whose destructor takes its address, the cursor stays in a register.
        let Self { mut steps, _walk } = self;
        while let Some(item) = steps.next() {
            folded = visit(folded, item);
        }
        folded
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.steps.rows.len()))
    }
}

impl<Q: Query> fmt::Debug for QueryById<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryById").finish_non_exhaustive()
    }
}

impl<Q: Query> fmt::Debug for QueryByIdIter<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryByIdIter").finish_non_exhaustive()
    }
}
