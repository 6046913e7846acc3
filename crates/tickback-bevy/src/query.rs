//! Queries that visit persistent entities in id order.
#![allow(unsafe_code)]

use std::fmt;

use bevy_ecs::entity::UniqueEntityIter;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Allow, IterQueryData, QueryData, QueryFilter, ROQueryItem};
use bevy_ecs::system::SystemParam;

use crate::ids::{IdIndex, Persistent};

/// A `Query` that visits persistent entities in id order: an order that is the same on every peer,
/// before and after a rollback. It works under either [`QueryOrder`](tickback_core::QueryOrder).
///
/// It also reads every [`Persistent`], so it conflicts with `EntityMut`. [`iter_mut`](Self::iter_mut)
/// skips entities that have a disabling component other than `Disabled`, even if `F` allows it. For
/// either, pass [`Ids::in_order`](crate::Ids::in_order) to a plain query.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use tickback_bevy::QueryById;
/// # #[derive(Component)]
/// # struct Turn(u32);
/// fn deal_turns(mut creatures: QueryById<&mut Turn>) {
///     for (mut turn, number) in creatures.iter_mut().zip(1..) {
///         turn.0 = number;
///     }
/// }
/// # bevy_ecs::system::assert_is_system(deal_turns);
/// ```
#[derive(SystemParam)]
pub struct QueryById<'w, 's, D: QueryData + 'static, F: QueryFilter + 'static = ()> {
    query: Query<'w, 's, D, F>,
    ids: Query<'w, 's, &'static Persistent, Allow<Disabled>>,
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
        let ids = &self.ids;
        let has_id = |(id, entity): &(_, Entity)| ids.get(*entity).is_ok_and(|own| own.id() == *id);
        let entities = self.index.pairs_in_order().filter(has_id).map(|(_, entity)| entity);
        // SAFETY: no id is listed twice, and each of these entities has the one id that it is listed by.
        let entities = unsafe { UniqueEntityIter::from_iter_unchecked(entities) };
        self.query.iter_many_unique_mut(entities).flatten()
    }

    /// The plain query, for look-ups.
    pub fn plain(&mut self) -> &mut Query<'w, 's, D, F> {
        &mut self.query
    }
}

impl<D: QueryData + 'static, F: QueryFilter + 'static> fmt::Debug for QueryById<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryById").finish_non_exhaustive()
    }
}
