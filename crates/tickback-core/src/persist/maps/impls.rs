//! The hash maps and sets of std, hashbrown, indexmap and Bevy.

use std::hash::{BuildHasher, Hash};

use super::{Map, Order, entry_size, unit};
use crate::persist::shape::{Describer, Description, Shape, ShapeId};
use crate::persist::{Coded, Persist, Reader, Writer, maps, sequence, stride};

fn describe<M: Map>(shapes: &mut Describer, item: ShapeId, of: fn(ShapeId) -> Shape) -> Shape {
    shapes.note_typed_rule();
    if M::ORDER == Order::Own {
        return Shape::List { item, max_len: u32::MAX };
    }
    shapes.notes.hash_maps.push(shapes.noted::<M>());
    shapes.notes.sorted_entries.push(stride(entry_size::<M>()));
    of(item)
}

macro_rules! persist_map {
    (@shared $order:ident) => {
        const ORDER: Order = Order::$order;

        fn empty() -> Self {
            Self::default()
        }

        fn count(&self) -> usize {
            self.len()
        }

        fn clear_for(&mut self, len: usize) {
            self.clear();
            self.reserve(len);
        }
    };
    (@dissolve Own $to_entry:expr) => {};
    (@dissolve Canonical $to_entry:expr) => {
        fn dissolve(&mut self) -> Option<Vec<(Self::Key, Self::Value)>> {
            let entries = self.drain().map($to_entry).collect();
            self.shrink_to_fit();
            Some(entries)
        }
    };
    (@persist [$($generics:tt)*] $ty:ty, $item:ty, $shape:path) => {
        impl<$($generics)*> Persist for $ty {
            const SIZE: usize = sequence::LEN_SIZE;
            const HAS_TAIL: bool = true;

            fn describe(shapes: &mut Describer) -> Description {
                let item = shapes.shape::<$item>();
                describe::<Self>(shapes, item, $shape).into()
            }

            fn tail_len(&self) -> Coded<usize> {
                maps::tail_len(self)
            }

            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                maps::write(self, cell, tail)
            }

            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                maps::read(cell, tail)
            }

            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                maps::read_into(self, cell, tail)
            }

            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                maps::matches(self, cell, tail)
            }
        }
    };
    ($order:ident [$($generics:tt)*] $map:ty, $set:ty) => {
        impl<$($generics)*, V: Persist> Map for $map {
            type Key = K;
            type Value = V;
            persist_map!(@shared $order);
            persist_map!(@dissolve $order std::convert::identity);

            fn entries(&self) -> impl Iterator<Item = (&K, &V)> {
                self.iter()
            }

            fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
                self.iter_mut()
            }

            fn put(&mut self, key: K, value: V) {
                self.insert(key, value);
            }
        }

        impl<$($generics)*> Map for $set {
            type Key = K;
            type Value = ();
            persist_map!(@shared $order);
            persist_map!(@dissolve $order |key| (key, ()));

            fn entries(&self) -> impl Iterator<Item = (&K, &())> {
                self.iter().map(|key| (key, &()))
            }

            fn entries_mut(&mut self) -> impl Iterator<Item = (&K, &mut ())> {
                self.iter().map(|key| (key, unit()))
            }

            fn put(&mut self, key: K, (): ()) {
                self.insert(key);
            }
        }

        persist_map!(@persist [$($generics)*, V: Persist] $map, (K, V), Shape::Map);
        persist_map!(@persist [$($generics)*] $set, K, Shape::Set);
    };
}

macro_rules! with_any_hasher {
    ($order:ident $($module:ident)::+, $map:ident, $set:ident) => {
        persist_map!(
            $order [K: Persist + Eq + Hash, S: BuildHasher + Default + 'static]
            $($module)::+::$map<K, V, S>, $($module)::+::$set<K, S>
        );
    };
}

with_any_hasher!(Canonical std::collections, HashMap, HashSet);
#[cfg(feature = "hashbrown-0-14")]
with_any_hasher!(Canonical hashbrown_0_14, HashMap, HashSet);
#[cfg(feature = "hashbrown-0-15")]
with_any_hasher!(Canonical hashbrown_0_15, HashMap, HashSet);
#[cfg(feature = "hashbrown-0-16")]
with_any_hasher!(Canonical hashbrown_0_16, HashMap, HashSet);
#[cfg(feature = "hashbrown-0-17")]
with_any_hasher!(Canonical hashbrown_0_17, HashMap, HashSet);
#[cfg(feature = "indexmap-2")]
with_any_hasher!(Own indexmap, IndexMap, IndexSet);

#[cfg(feature = "bevy-ecs-0-20")]
mod bevy {
    use bevy_ecs::entity::{
        EntityEquivalent, hash_map::EntityEquivalentHashMap, hash_set::EntityEquivalentHashSet,
        index_map::EntityEquivalentIndexMap, index_set::EntityEquivalentIndexSet,
    };

    use super::*;

    with_any_hasher!(Canonical bevy_platform::collections, HashMap, HashSet);
    persist_map!(
        Canonical [K: Persist + EntityEquivalent + Hash]
        EntityEquivalentHashMap<K, V>, EntityEquivalentHashSet<K>
    );
    persist_map!(
        Own [K: Persist + EntityEquivalent + Hash]
        EntityEquivalentIndexMap<K, V>, EntityEquivalentIndexSet<K>
    );
}
