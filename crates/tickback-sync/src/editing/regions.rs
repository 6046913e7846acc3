//! Which entities each region holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use tickback_core::{CaptureError, PersistentId, Scope, StateHash};

use super::{Rules, Store, World};

/// The regions that exist in one peer's world.
pub struct Regions<R: Rules> {
    held: BTreeMap<R::Region, Held>,
    /// The inverse of the member lists.
    homes: HashMap<PersistentId, R::Region>,
    changed: BTreeSet<R::Region>,
}

#[derive(Default)]
struct Held {
    /// Sorted.
    members: Vec<PersistentId>,
    /// The digest of the region as the seed gives it, if this peer has seen it so.
    pristine: Option<u64>,
}

impl<R: Rules> Regions<R> {
    pub(super) fn new() -> Self {
        Self { held: BTreeMap::new(), homes: HashMap::new(), changed: BTreeSet::new() }
    }

    /// Whether the region has been generated or received, and not released.
    pub fn contains(&self, region: R::Region) -> bool {
        self.held.contains_key(&region)
    }

    /// The regions in ascending order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = R::Region> {
        self.held.keys().copied()
    }

    /// The ids of a region's entities, sorted. An absent region has none.
    pub fn members(&self, region: R::Region) -> &[PersistentId] {
        self.held.get(&region).map_or(&[], |held| &held.members)
    }

    /// The state hash of a region as it is now, pending edits included.
    ///
    /// # Errors
    /// As for [`Store::scoped_hash`](tickback_core::Store::scoped_hash).
    pub fn state_hash(
        &self,
        store: &mut Store<R>,
        world: &World<R>,
        region: R::Region,
    ) -> Result<StateHash, CaptureError> {
        store.scoped_hash(world, &Scope::entities(self.members(region).iter().copied()))
    }

    pub(super) fn home(&self, id: PersistentId) -> Option<R::Region> {
        self.homes.get(&id).copied()
    }

    pub(super) fn pristine(&self, region: R::Region) -> Option<u64> {
        self.held.get(&region)?.pristine
    }

    pub(super) fn set_pristine(&mut self, region: R::Region, digest: u64) {
        self.held.entry(region).or_default().pristine = Some(digest);
    }

    /// Takes the members from any other region that has them.
    pub(super) fn set_members(&mut self, region: R::Region, mut members: Vec<PersistentId>) {
        members.sort_unstable();
        self.changed.insert(region);
        let held = self.held.entry(region).or_default();
        if held.members == members {
            return;
        }
        for id in std::mem::take(&mut held.members) {
            self.homes.remove(&id);
        }
        for id in &members {
            let Some(former) = self.homes.insert(*id, region) else { continue };
            self.held.entry(former).or_default().members.retain(|other| other != id);
            self.changed.insert(former);
        }
        self.held.entry(region).or_default().members = members;
    }

    /// Returns the members.
    pub(super) fn remove(&mut self, region: R::Region) -> Vec<PersistentId> {
        self.changed.remove(&region);
        let members = self.held.remove(&region).unwrap_or_default().members;
        for id in &members {
            self.homes.remove(id);
        }
        members
    }

    pub(super) fn next_changed(&mut self) -> Option<R::Region> {
        self.changed.pop_first()
    }
}

impl<R: Rules> fmt::Debug for Regions<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.held.keys()).finish()
    }
}
