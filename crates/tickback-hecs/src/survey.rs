//! Which archetypes a world has, at no cost while they stay the same.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::Cell;

use hecs::{Access, Archetype, EntityMeta, Fetch, PreparedQuery, Query, World};
use tickback_core::backend::{SPARE_ARCHETYPES, UnsavedKey};

/// A digest of each archetype that has been seen, in the world's order.
#[derive(Default)]
pub(crate) struct Seen {
    archetypes: Vec<UnsavedKey>,
    probe: PreparedQuery<Probe>,
}

impl Seen {
    /// If the world is another or has more archetypes, says how many of the first are as they were.
    #[inline]
    pub fn update(&mut self, world: &World) -> Option<usize> {
        WAS_PREPARED.set(false);
        drop(self.probe.query(world));
        WAS_PREPARED.get().then(|| self.compare(world))
    }

    fn compare(&mut self, world: &World) -> usize {
        let digest = |archetype: &Archetype| {
            archetype.component_types().fold(UnsavedKey::NONE, UnsavedKey::with)
        };
        let pairs = world.archetypes().zip(&self.archetypes);
        let kept = pairs.take_while(|(archetype, seen)| digest(archetype) == **seen).count();
        self.archetypes.truncate(kept);
        self.archetypes.extend(world.archetypes().skip(kept).map(digest));
        kept
    }

    pub fn reserve_spare(&mut self) {
        self.archetypes.reserve(SPARE_ARCHETYPES);
    }
}

thread_local! {
    static WAS_PREPARED: Cell<bool> = const { Cell::new(false) };
}

/// hecs does not say which world this is. But it prepares a query again exactly when the world is
/// another or has more archetypes, and this query notices that. It has no values, so preparing it
/// allocates nothing.
#[derive(Clone)]
enum Probe {}

impl Query for Probe {
    type Item<'a> = ();
    type Fetch = Self;

    unsafe fn get<'a>(_: &[EntityMeta], _: &Self, _: usize) -> Self::Item<'a> {}
}

// SAFETY: it matches no archetype, and so borrows and reads nothing.
unsafe impl Fetch for Probe {
    type State = ();

    fn dangling() -> Self {
        unreachable!("a probe is never iterated")
    }

    fn access(_: &Archetype) -> Option<Access> {
        None
    }

    fn borrow(_: &Archetype, (): ()) {}

    fn prepare(_: &Archetype) -> Option<()> {
        WAS_PREPARED.set(true);
        None
    }

    fn execute(_: &Archetype, (): ()) -> Self {
        unreachable!("a probe matches no archetype")
    }

    fn release(_: &Archetype, (): ()) {}

    fn for_each_borrow(_: impl FnMut(TypeId, bool)) {}
}
