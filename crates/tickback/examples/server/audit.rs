//! What each player may know at each tick, worked out from the world and not from its scopes.

use std::collections::BTreeMap;

use hecs::World;
use tickback::prelude::*;
use tickback::presentation::Blend;
use tickback::rollback::PlayerId;

use crate::Outcome;
use crate::rules::{Hare, Position, Quiver, SIGHT, hunter_of};

pub type Knowledge = BTreeMap<PersistentId, (Position, Option<Quiver>)>;

pub fn allowed(world: &World, player: PlayerId) -> Knowledge {
    let Some((_, eye)) = hunter_of(world, player) else { return Knowledge::new() };
    let mut known = Knowledge::new();
    for (id, position, quiver) in &mut world.query::<(&PersistentId, &Position, Option<&Quiver>)>()
    {
        let is_own = id.issuer() == Some(player.issuer());
        if is_own || eye.distance_to(position) < SIGHT {
            known.insert(*id, (*position, quiver.copied().filter(|_| is_own)));
        }
    }
    known
}

/// Fails unless `state` holds all that is `allowed`, to within `tolerance`, and nothing else.
pub fn check(state: &Snapshot, allowed: &Knowledge, tolerance: f32) -> Outcome<()> {
    if state.resources().len() > 0 || state.tables().any(|it| it.has::<Hare>() && !it.is_empty()) {
        return Err("it holds what only the server may know".into());
    }
    for row in state.rows() {
        let (position, quiver) =
            allowed.get(&row.id()).ok_or_else(|| format!("it holds {row:?}"))?;
        let is_close =
            row.get::<Position>().is_some_and(|it| it.distance_to(position) <= tolerance);
        if !is_close || row.get::<Quiver>() != *quiver {
            return Err(format!("it holds {row:?}, not {position:?} and {quiver:?}").into());
        }
    }
    match allowed.keys().find(|id| state.find(**id).is_none()) {
        Some(id) => Err(format!("it lacks entity {id}").into()),
        None => Ok(()),
    }
}
