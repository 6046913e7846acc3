//! Queries that visit persistent entities in id order.
#![allow(unsafe_code)]

use std::fmt;

use bevy_ecs::entity::UniqueEntityIter;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{IterQueryData, QueryData, QueryFilter, QueryManyUniqueIter};
use bevy_ecs::resource::IsResource;
use bevy_ecs::system::SystemParam;

use crate::ids::{IdIndex, PairsInOrder};

/// A `Query` that visits persistent entities in id order: an order that is the same on every peer,
/// before and after a rollback. It works under either [`QueryOrder`](tickback_core::QueryOrder).
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Component, Persist)]
/// struct Turn(u32);
///
/// fn deal_turns(mut creatures: QueryById<&mut Turn>) {
///     for (mut turn, number) in creatures.iter_mut().zip(1..) {
///         turn.0 = number;
///     }
/// }
/// # bevy_ecs::system::assert_is_system(deal_turns);
/// ```
#[derive(SystemParam)]
pub struct QueryById<'w, 's, D: QueryData + 'static, F: QueryFilter + 'static = ()> {
    /// The index is on an entity too, which `EntityMut` would otherwise claim.
    query: Query<'w, 's, D, (F, Without<IsResource>)>,
    index: Res<'w, IdIndex>,
}

impl<'w, 's, D: QueryData + 'static, F: QueryFilter + 'static> QueryById<'w, 's, D, F> {
    /// Reads the matching persistent entities, lowest id first.
    pub fn iter(&self) -> QueryByIdIter<'_, 's, D::ReadOnly, F> {
        QueryByIdIter(self.query.iter_many_unique(self.entities()))
    }

    /// Visits the matching persistent entities, lowest id first.
    pub fn iter_mut(&mut self) -> QueryByIdIter<'_, 's, D, F>
    where
        D: IterQueryData,
    {
        QueryByIdIter(self.query.iter_many_unique_mut(self.entities()))
    }

    fn entities(&self) -> UniqueEntityIter<Entities> {
        // SAFETY: the index lists no entity twice.
        unsafe { UniqueEntityIter::from_iter_unchecked(Entities(self.index.pairs_in_order())) }
    }

    /// The plain query, for look-ups.
    pub fn plain(&self) -> &Query<'w, 's, D, (F, Without<IsResource>)> {
        &self.query
    }

    /// The plain query, for look-ups that write.
    pub fn plain_mut(&mut self) -> &mut Query<'w, 's, D, (F, Without<IsResource>)> {
        &mut self.query
    }
}

impl<'q, 's, D: QueryData, F: QueryFilter> IntoIterator for &'q QueryById<'_, 's, D, F> {
    type Item = <D::ReadOnly as QueryData>::Item<'q, 's>;
    type IntoIter = QueryByIdIter<'q, 's, D::ReadOnly, F>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, 's, D: IterQueryData, F: QueryFilter> IntoIterator for &'q mut QueryById<'_, 's, D, F> {
    type Item = D::Item<'q, 's>;
    type IntoIter = QueryByIdIter<'q, 's, D, F>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// The items of a [`QueryById`], lowest id first.
#[must_use]
pub struct QueryByIdIter<'q, 's, D: IterQueryData, F: QueryFilter = ()>(
    QueryManyUniqueIter<'q, 's, D, (F, Without<IsResource>), UniqueEntityIter<Entities>>,
);

impl<'q, 's, D: IterQueryData, F: QueryFilter> Iterator for QueryByIdIter<'q, 's, D, F> {
    type Item = D::Item<'q, 's>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.find_map(Result::ok)
    }
}

struct Entities(PairsInOrder);

impl Iterator for Entities {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        self.0.next().map(|(_, entity)| entity)
    }
}

impl<D: IterQueryData, F: QueryFilter> fmt::Debug for QueryByIdIter<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryByIdIter").finish_non_exhaustive()
    }
}

impl<D: QueryData + 'static, F: QueryFilter + 'static> fmt::Debug for QueryById<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryById").finish_non_exhaustive()
    }
}
