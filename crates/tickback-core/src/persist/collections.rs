//! The standard library's strings and collections.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::maps::{self, Map, unit};
use super::sequence::{self, List, persist_list, persist_text, vector_methods};
use super::shape::{Describer, Description, Shape};
use super::{Coded, Persist, Reader, Writer, stride};

persist_text!([] String, u32::MAX as usize);
persist_list!([T: Persist] Vec<T>);
persist_list!([T: Persist] VecDeque<T>);

impl<T: Persist> List for Vec<T> {
    type Item = T;

    fn with_room(len: usize) -> Self {
        Self::with_capacity(len)
    }

    vector_methods!();
}

impl<T: Persist> List for VecDeque<T> {
    type Item = T;

    fn with_room(len: usize) -> Self {
        Self::with_capacity(len)
    }

    fn pieces(&self) -> [&[T]; 2] {
        self.as_slices().into()
    }

    fn as_one_piece(&mut self) -> &mut [T] {
        self.make_contiguous()
    }

    fn cut_to(&mut self, len: usize) {
        self.truncate(len);
    }

    fn append_item(&mut self, item: T) {
        self.push_back(item);
    }
}

/// A map is a list of `(key, value)` in key order. A set is the same with `()` for values.
struct Entries<K, V>(K, V);

impl<K: Persist + Ord, V: Persist> Entries<K, V> {
    const SIZE: usize = K::SIZE + V::SIZE;

    fn note<M: 'static>(shapes: &mut Describer) {
        shapes.note_typed_rule();
        let key = shapes.shape::<K>();
        match K::HAS_HANDLE {
            true => shapes.notes.sorted_entries.push(stride(Self::SIZE)),
            false => shapes.notes.ordered_keys.push((type_name::<M>(), key)),
        }
    }

    fn tail_len<'a>(mut entries: impl Iterator<Item = (&'a K, &'a V)>) -> Coded<usize> {
        entries.try_fold(0usize, |sum, (key, value)| {
            let tails = key.tail_len()?.saturating_add(value.tail_len()?);
            Ok(sum.saturating_add(stride(Self::SIZE)).saturating_add(tails))
        })
    }

    fn write<'a>(
        entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
        cell: &mut [u8],
        tail: &mut Writer<'_>,
    ) -> Coded<()> {
        sequence::write_len(entries.len(), cell)?;
        let cells = sequence::take_cells(tail, entries.len(), Self::SIZE)?;
        entries.zip(cells.chunks_exact_mut(stride(Self::SIZE))).try_for_each(
            |((key, value), cell)| {
                key.write(&mut cell[..K::SIZE], tail)?;
                value.write(&mut cell[K::SIZE..Self::SIZE], tail)
            },
        )
    }

    fn cells<'a>(
        cell: &[u8],
        tail: &mut Reader<'a>,
    ) -> Coded<impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a, K, V>> {
        let cells = sequence::list_cells(cell, Self::SIZE, tail)?.chunks_exact(stride(Self::SIZE));
        Ok(cells.map(|cell| cell[..Self::SIZE].split_at(K::SIZE)))
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Vec<(K, V)>> {
        let entries: Vec<(K, V)> = Persist::read(cell, tail)?;
        if !tail.allows_any_key_order() && !entries.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(maps::bad_keys());
        }
        Ok(entries)
    }

    fn matches<'a>(
        entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
        cell: &[u8],
        tail: &mut Reader<'_>,
    ) -> bool {
        entries.len() == sequence::read_len(cell)
            && Self::cells(cell, tail).is_ok_and(|cells| {
                entries.zip(cells).all(|((key, value), (key_cell, value_cell))| {
                    key.matches(key_cell, tail) && value.matches(value_cell, tail)
                })
            })
    }

    /// Overwrites the values if the keys are the same, and says whether they were.
    fn read_values_into(
        map: &mut BTreeMap<K, V>,
        cell: &[u8],
        tail: &mut Reader<'_>,
    ) -> Coded<bool> {
        if map.len() != sequence::read_len(cell) {
            return Ok(false);
        }
        for ((key, value), (key_cell, value_cell)) in map.iter_mut().zip(Self::cells(cell, tail)?) {
            if !key.matches(key_cell, tail) {
                return Ok(false);
            }
            value.read_into(value_cell, tail)?;
        }
        Ok(true)
    }
}

impl<K: Persist + Ord, V: Persist> Persist for BTreeMap<K, V> {
    const SIZE: usize = sequence::LEN_SIZE;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        let entry = shapes.shape::<(K, V)>();
        Entries::<K, V>::note::<Self>(shapes);
        Shape::Map(entry).into()
    }

    fn tail_len(&self) -> Coded<usize> {
        Entries::tail_len(self.iter())
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        if K::HAS_HANDLE {
            return maps::write(self, cell, tail);
        }
        Entries::write(self.iter(), cell, tail)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        if K::HAS_HANDLE {
            return maps::read(cell, tail);
        }
        Ok(Entries::read(cell, tail)?.into_iter().collect())
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        if K::HAS_HANDLE {
            return maps::read_into(self, cell, tail);
        }
        let start = tail.clone();
        if !Entries::read_values_into(self, cell, tail)? {
            *tail = start;
            *self = Self::read(cell, tail)?;
        }
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        if K::HAS_HANDLE {
            return maps::matches(self, cell, tail);
        }
        Entries::matches(self.iter(), cell, tail)
    }
}

impl<T: Persist + Ord> Persist for BTreeSet<T> {
    const SIZE: usize = sequence::LEN_SIZE;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        Entries::<T, ()>::note::<Self>(shapes);
        Shape::Set(shapes.shape::<T>()).into()
    }

    fn tail_len(&self) -> Coded<usize> {
        Entries::tail_len(self.iter().map(|key| (key, &())))
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        if T::HAS_HANDLE {
            return maps::write(self, cell, tail);
        }
        Entries::write(self.iter().map(|key| (key, &())), cell, tail)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        if T::HAS_HANDLE {
            return maps::read(cell, tail);
        }
        Ok(Entries::read(cell, tail)?.into_iter().map(|(key, ())| key).collect())
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        if T::HAS_HANDLE {
            return maps::read_into(self, cell, tail);
        }
        let start = tail.clone();
        if !self.matches(cell, tail) {
            *tail = start;
            *self = Self::read(cell, tail)?;
        }
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        if T::HAS_HANDLE {
            return maps::matches(self, cell, tail);
        }
        Entries::matches(self.iter().map(|key| (key, &())), cell, tail)
    }
}

/// The order of handles is local to a process, so keys that hold one are saved like a hash map's.
macro_rules! ordered_by_id {
    () => {
        fn empty() -> Self {
            Self::new()
        }

        fn count(&self) -> usize {
            self.len()
        }

        fn clear_for(&mut self, _: usize) {
            self.clear();
        }
    };
}

impl<K: Persist + Ord, V: Persist> Map for BTreeMap<K, V> {
    type Key = K;
    type Value = V;
    ordered_by_id!();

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

impl<T: Persist + Ord> Map for BTreeSet<T> {
    type Key = T;
    type Value = ();
    ordered_by_id!();

    fn entries(&self) -> impl Iterator<Item = (&T, &())> {
        self.iter().map(|key| (key, &()))
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = (&T, &mut ())> {
        self.iter().map(|key| (key, unit()))
    }

    fn put(&mut self, key: T, (): ()) {
        self.insert(key);
    }
}
