//! Queries that visit persistent entities in id order.
#![allow(unsafe_code)]

use std::fmt;

use bevy_ecs::entity::UniqueEntityIter;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{IterQueryData, QueryData, QueryFilter, ROQueryItem};
use bevy_ecs::resource::IsResource;
use bevy_ecs::system::SystemParam;

use crate::ids::IdIndex;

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
    pub fn iter(&self) -> impl Iterator<Item = ROQueryItem<'_, 's, D>> {
        self.index.pairs_in_order().filter_map(|(_, entity)| self.query.get(entity).ok())
    }

    /// Visits the matching persistent entities, lowest id first.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = D::Item<'_, 's>>
    where
        D: IterQueryData,
    {
        let entities = self.index.pairs_in_order().map(|(_, entity)| entity);
        // SAFETY: the index lists no entity twice.
        let entities = unsafe { UniqueEntityIter::from_iter_unchecked(entities) };
        self.query.iter_many_unique_mut(entities).flatten()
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

impl<D: QueryData + 'static, F: QueryFilter + 'static> fmt::Debug for QueryById<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryById").finish_non_exhaustive()
    }
}
