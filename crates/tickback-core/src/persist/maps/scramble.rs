//! Making hash maps iterate in another order, to find code that depends on it.

use std::any::TypeId;
use std::cell::Cell;

use super::sorting::entry_order;
use super::{Map, Order};
use crate::Persist;

/// How many sizes are tried. With a fair hash, each fails at most half the time.
const TRIES: u32 = 8;

/// While it is in force, a hash map matches nothing, and is built anew once it has been read.
#[derive(Clone, Copy)]
pub(crate) struct Scramble {
    /// One seed always gives a map one order. An odd seed gives another first entry than the even
    /// one before it.
    pub seed: u32,
    /// Leaves maps of other types as they are.
    pub only: Option<TypeId>,
}

thread_local! {
    static IN_FORCE: Cell<Option<Scramble>> = const { Cell::new(None) };
}

impl Scramble {
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        struct Reset(Option<Scramble>);
        impl Drop for Reset {
            fn drop(&mut self) {
                IN_FORCE.set(self.0);
            }
        }
        let _reset = Reset(IN_FORCE.replace(Some(self)));
        work()
    }

    pub(super) fn due<M: Map>(map: &M) -> Option<Self> {
        let covers = |scramble: &Self| scramble.only.is_none_or(|only| only == TypeId::of::<M>());
        IN_FORCE.get().filter(|it| M::ORDER == Order::Canonical && map.count() > 1 && covers(it))
    }

    /// An entry's place follows from the low bits of its hash, so each size gives another order.
    pub(super) fn apply<M: Map>(map: &mut M) {
        let Some(Self { seed, .. }) = Self::due(map) else { return };
        let shift = seed / 2 % 3;
        let first = rebuild(map, shift);
        if seed % 2 == 1 && (1..=TRIES).all(|more| rebuild(map, shift + more) == first) {
            rebuild(map, shift);
        }
    }
}

/// Returns how many keys are less than the one that now comes first.
fn rebuild<M: Map>(map: &mut M, shift: u32) -> Option<usize> {
    let mut entries = map.dissolve()?;
    entries.sort_unstable_by(|a, b| entry_order((&a.0, &a.1), (&b.0, &b.1)));
    map.clear_for(entries.len() << shift);
    entries.into_iter().for_each(|(key, value)| map.put(key, value));
    let (first, _) = map.entries().next()?;
    Some(map.entries().filter(|(key, _)| Persist::key_order(*key, first).is_lt()).count())
}
