//! What the game supplies.

use std::fmt::Debug;

use tickback_core::Persist;
use tickback_core::backend::Backend;

use super::{EditId, Entity, Generation, Seed, Site, World};

/// A game's regions and edits. Every method but [`permit`](Self::permit) must give the same result
/// on every peer.
pub trait Rules: Sized {
    /// The ECS adapter.
    type Backend: Backend;
    /// Names a part of the world, such as a chunk's coordinates. Its encoding has a fixed size.
    type Region: Persist + Copy + Ord + Debug;
    /// What a player does. The host gets it from the network, so any value may turn up.
    type Edit: Persist;
    /// Something to show or play once, when an edit is first applied.
    type Effect;
    /// Why the game refuses an edit.
    type Refusal: Persist + Debug;

    /// Raise it when the meaning of edits or regions changes. A client refuses a host with another.
    const VERSION: u32 = 1;

    /// Spawns what `region` holds before any edit. The result depends on the arguments alone, not
    /// on which other regions exist.
    fn generate(&self, seed: Seed, region: Self::Region, generation: &mut Generation<'_, Self>);

    /// The region that a persistent entity belongs to, or `None` if edits have no part in it.
    fn region_of(&self, world: &World<Self>, entity: Entity<Self>) -> Option<Self::Region>;

    /// The regions that `edit` may read or change, in any order.
    ///
    /// Only one more than [the limit](super::EditLimits::with_regions_per_edit) is taken, repeats
    /// included, so a lazy iterator makes an absurd radius harmless.
    fn touched(&self, edit: &Self::Edit) -> impl Iterator<Item = Self::Region>;

    /// Applies `edit`. It reads and changes only the entities of the site, and may run many times.
    ///
    /// # Errors
    /// If the edit does not fit the world as it is now. What it had changed is restored.
    fn apply(&self, edit: &Self::Edit, site: &mut Site<'_, Self>) -> Result<(), Self::Refusal>;

    /// Whether the world has such a region. By default it is endless.
    fn has_region(&self, region: Self::Region) -> bool {
        let _ = region;
        true
    }

    /// Decides whether its author may make `edit`. It runs once, on the host alone, so it may use
    /// what only the host knows. By default everything is permitted.
    ///
    /// # Errors
    /// The author is given the refusal.
    fn permit(
        &mut self,
        world: &World<Self>,
        id: EditId,
        edit: &Self::Edit,
    ) -> Result<(), Self::Refusal> {
        let _ = (world, id, edit);
        Ok(())
    }
}
