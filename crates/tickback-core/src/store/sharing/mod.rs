//! Sharing what has not changed between snapshots, so that cost follows change.
//!
//! Each large or declared archetype, and each such resource, has a *shelf*: its last version as a
//! tree of pieces, and the set of pieces that are still *clean*. A piece stops being clean when
//! the game notes a change, the ECS reports one, a sync finds another id, or a comparison another
//! value. A capture writes only those pieces and shares the rest. A restore takes the snapshot's
//! tree as the base, and touches only the rows of pieces that are not clean against it.

mod history;
mod ids;
mod lender;
mod shelf;
mod shelves;

pub(super) use history::Look;
pub(super) use ids::read_ids_in;
pub(super) use lender::{Allowance, Lender};
pub(super) use shelf::Shelf;
pub(super) use shelves::Shelves;

pub(super) use crate::cut::{Declared, SHARED_FROM_BYTES};
