//! Going on from a saved world.

use std::collections::BTreeMap;

use super::{Change, Host};
use crate::editing::{Rules, SetupError, Store, World};

impl<R: Rules> Host<R> {
    /// Takes over a world that was loaded from a save. `edited` is what
    /// [`edited_regions`](Self::edited_regions) gave when it was saved; the world alone would not
    /// tell an emptied region from an unvisited one. Other regions are despawned, and come back
    /// from the seed.
    ///
    /// # Errors
    /// If the host has already been used, or a region holds an entity with a counted id. The world
    /// is then unchanged.
    pub fn adopt(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        edited: impl IntoIterator<Item = R::Region>,
    ) -> Result<(), SetupError> {
        if self.revision > 0 || !self.players.is_empty() || self.regions().iter().len() > 0 {
            return Err(SetupError::AlreadyStarted);
        }
        let mut members: BTreeMap<_, _> =
            edited.into_iter().map(|region| (region, Vec::new())).collect();
        let mut unedited = Vec::new();
        for &(id, entity) in &store.in_id_order(world) {
            let Some(region) = self.replica.rules.region_of(world, entity) else { continue };
            if id.issuer().is_some() {
                return Err(SetupError::CountedId(id));
            }
            members.get_mut(&region).unwrap_or(&mut unedited).push(id);
        }
        for id in unedited {
            store.despawn(world, id);
        }
        self.revision = 1;
        for (region, members) in members {
            self.replica.regions.set_members(region, members);
            self.history.insert(region, Change { revision: 1, digest: None, is_pristine: false });
        }
        Ok(())
    }
}
