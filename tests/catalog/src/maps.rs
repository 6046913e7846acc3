//! Hash maps and sets.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::hash::RandomState;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use tickback::Persist;

use crate::{Dice, Sample};

#[derive(Clone, Persist)]
pub struct Maps {
    by_name: HashMap<Arc<str>, Vec<usize>>,
    nested: HashMap<(isize, u8), HashSet<u8>>,
    v14: hashbrown_0_14::HashMap<u8, usize, RandomState>,
    v15: hashbrown_0_15::HashSet<isize, RandomState>,
    v16: hashbrown_0_16::HashMap<Option<u8>, u8, RandomState>,
    v17: hashbrown_0_17::HashSet<String, RandomState>,
    indexed: IndexMap<u8, String>,
    queue: IndexSet<usize>,
}

fn unordered(items: impl IntoIterator<Item: Debug>) -> String {
    format!("{:?}", BTreeSet::from_iter(items.into_iter().map(|item| format!("{item:?}"))))
}

impl Sample for Maps {
    fn new(dice: &mut Dice) -> Self {
        Self {
            by_name: dice.several(|dice| (dice.word().into(), dice.several(Dice::index))),
            nested: dice.several(|dice| ((dice.offset(), 1), dice.several(|dice| dice.below(9)))),
            v14: dice.several(|dice| (dice.below(4), dice.index())),
            v15: dice.several(Dice::offset),
            v16: dice.several(|dice| (dice.below(4).checked_sub(1), dice.below(9))),
            v17: dice.several(|dice| dice.word().into()),
            indexed: dice.several(|dice| (dice.below(4), dice.word().into())),
            queue: dice.several(Dice::index),
        }
    }

    fn observe(&self) -> String {
        let Self { by_name, nested, v14, v15, v16, v17, indexed, queue } = self;
        let nested = nested.iter().map(|(key, set)| (key, unordered(set)));
        let hashbrown = [unordered(v14), unordered(v15), unordered(v16), unordered(v17)];
        format!("{:?}", (unordered(by_name), unordered(nested), hashbrown, indexed, queue))
    }
}
