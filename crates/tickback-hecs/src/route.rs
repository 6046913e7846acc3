//! The way from one component set to another.
//!
//! hecs changes a set without allocating only one component at a time, and each step needs an
//! archetype and a cached edge. Warming the direct way between all pairs of sets would be quadratic.
//! So unless two sets differ in one component, the way leads through their common prefix: it removes
//! from the end and inserts in order, which takes one edge per component of each set.

use tickback_core::inspect::TypeIndex;

/// The types to remove, last first, and then those to insert. Both sets are sorted.
pub(crate) fn route<'a>(
    from: &'a [TypeIndex],
    to: &'a [TypeIndex],
) -> (&'a [TypeIndex], &'a [TypeIndex]) {
    let common = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let (from, to) = (&from[common..], &to[common..]);
    if from.get(1..) == Some(to) {
        (&from[..1], &[])
    } else if to.get(1..) == Some(from) {
        (&[], &to[..1])
    } else {
        (from, to)
    }
}
