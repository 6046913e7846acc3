//! Visiting a map's entries in the order in which they are saved, without allocating.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::Deref;

use arrayvec::ArrayVec;

use super::{Map, Order};
use crate::Persist;

/// So many entries are sorted on the stack.
const FEW: usize = 32;

thread_local! {
    /// Empty lists with the layout of two references. A map inside a map takes the next.
    static SPARE: RefCell<Vec<Vec<[usize; 2]>>> = const { RefCell::new(Vec::new()) };
}

/// Prepares this thread for maps of so many entries, `depth` of them inside one another.
pub(crate) fn reserve_sorting(entries: usize, depth: usize) {
    SPARE.with_borrow_mut(|spare| {
        spare.resize_with(spare.len().max(depth), Vec::new);
        let lists = spare.iter_mut().rev().take(depth).filter(|_| entries > FEW);
        lists.for_each(|list| list.reserve_exact(entries));
    });
}

/// Keys that differ can be saved alike, as dead handles are.
pub(super) fn entry_order<K: Persist, V: Persist>(left: (&K, &V), right: (&K, &V)) -> Ordering {
    K::key_order(left.0, right.0).then_with(|| V::key_order(left.1, right.1))
}

/// `R` is a reference to a value, of either kind.
pub(super) fn in_order<'a, M: Map, R: Deref<Target = M::Value>, E>(
    len: usize,
    mut entries: impl Iterator<Item = (&'a M::Key, R)>,
    mut visit: impl FnMut(&M::Key, R) -> Result<(), E>,
) -> Result<(), E> {
    let visit = |(key, value)| visit(key, value);
    let sort = |entries: &mut [(&M::Key, R)]| {
        entries.sort_unstable_by(|a, b| entry_order((a.0, &*a.1), (b.0, &*b.1)));
    };
    if M::ORDER == Order::Own || len < 2 {
        return entries.try_for_each(visit);
    }
    if len <= FEW {
        let mut few: ArrayVec<_, FEW> = entries.collect();
        sort(&mut few);
        return few.drain(..).try_for_each(visit);
    }
    let mut many = recycled(SPARE.with_borrow_mut(Vec::pop).unwrap_or_default());
    many.extend(entries);
    sort(&mut many);
    let result = many.drain(..).try_for_each(visit);
    SPARE.with_borrow_mut(|spare| spare.push(recycled(many)));
    result
}

/// Collecting keeps the memory of a list whose items have the same layout.
fn recycled<A, B>(empty: Vec<A>) -> Vec<B> {
    empty.into_iter().map(|_| unreachable!("it is empty")).collect()
}
