//! Maps and sets that are not saved in the order of their own `Ord`.
//!
//! Like a `BTreeMap`, each is a list of `(key, value)`, and a set has `()` for values.

mod impls;
mod scramble;
mod sorting;

pub(crate) use scramble::Scramble;
pub(crate) use sorting::reserve_sorting;
use sorting::{entry_order, in_order};

use super::context::Context;
use super::sequence::{self, list_cells, read_len};
use super::{Coded, Persist, Reader, ValueError, Writer, stride};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// Entries are saved by [`Persist::key_order`].
    Canonical,
    /// The map keeps the order of insertion, and that is saved.
    Own,
}

pub(super) trait Map: Sized + 'static {
    type Key: Persist;
    type Value: Persist;
    const ORDER: Order = Order::Canonical;

    fn empty() -> Self;
    fn count(&self) -> usize;
    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;
    fn entries_mut(&mut self) -> impl Iterator<Item = (&Self::Key, &mut Self::Value)>;
    /// Empties it, and makes room for `len` entries. It keeps its hasher.
    fn clear_for(&mut self, len: usize);
    fn put(&mut self, key: Self::Key, value: Self::Value);

    /// Takes a hash map's entries, and gives its memory back. Any other map stays as it is.
    fn dissolve(&mut self) -> Option<Vec<(Self::Key, Self::Value)>> {
        None
    }
}

/// The value of a set's entry. It takes no memory.
pub(super) fn unit<'a>() -> &'a mut () {
    Box::leak(Box::new(()))
}

const fn entry_size<M: Map>() -> usize {
    M::Key::SIZE + M::Value::SIZE
}

fn cells<'a, M: Map>(
    cell: &[u8],
    tail: &mut Reader<'a>,
) -> Coded<impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a, M>> {
    let cells = list_cells(cell, entry_size::<M>(), tail)?.chunks_exact(stride(entry_size::<M>()));
    Ok(cells.map(|cell| cell[..entry_size::<M>()].split_at(M::Key::SIZE)))
}

pub(super) fn tail_len<M: Map>(map: &M) -> Coded<usize> {
    let cells = map.count().saturating_mul(stride(entry_size::<M>()));
    if !(M::Key::HAS_TAIL || M::Value::HAS_TAIL) {
        return Ok(cells);
    }
    map.entries().try_fold(cells, |sum, (key, value)| {
        Ok(sum.saturating_add(key.tail_len()?).saturating_add(value.tail_len()?))
    })
}

pub(super) fn write<M: Map>(map: &M, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
    sequence::write_len(map.count(), cell)?;
    let cells = sequence::take_cells(tail, map.count(), entry_size::<M>())?;
    let mut cells = cells.chunks_exact_mut(stride(entry_size::<M>()));
    in_order::<M, _, _>(map.count(), map.entries(), |key, value| {
        let cell = cells.next().expect("there is a cell for each entry");
        let (key_cell, value_cell) = cell[..entry_size::<M>()].split_at_mut(M::Key::SIZE);
        key.write(key_cell, tail)?;
        value.write(value_cell, tail)
    })
}

pub(super) fn matches<M: Map>(map: &M, cell: &[u8], tail: &mut Reader<'_>) -> bool {
    if Scramble::due(map).is_some() || map.count() != read_len(cell) {
        return false;
    }
    let Ok(mut cells) = cells::<M>(cell, tail) else { return false };
    let compared = in_order::<M, _, ()>(map.count(), map.entries(), |key, value| {
        let (key_cell, value_cell) = cells.next().ok_or(())?;
        (key.matches(key_cell, tail) && value.matches(value_cell, tail)).then_some(()).ok_or(())
    });
    compared.is_ok()
}

pub(super) fn read<M: Map>(cell: &[u8], tail: &mut Reader<'_>) -> Coded<M> {
    let mut map = M::empty();
    tail.nested(|tail| refill(&mut map, cell, tail))?;
    Scramble::apply(&mut map);
    Ok(map)
}

/// Values are overwritten in place if the keys are the same.
pub(super) fn read_into<M: Map>(map: &mut M, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
    let (start, mut has_same_keys) = (tail.clone(), map.count() == read_len(cell));
    if has_same_keys {
        let mut cells = cells::<M>(cell, tail)?;
        // The error is `None` for another key.
        let written = in_order::<M, _, _>(map.count(), map.entries_mut(), |key, value| {
            let (_, cell) = cells.next().filter(|cell| key.matches(cell.0, tail)).ok_or(None)?;
            value.read_into(cell, tail).map_err(Some)
        });
        has_same_keys = written.map_or_else(|error| error.map_or(Ok(false), Err), |()| Ok(true))?;
    }
    if !has_same_keys {
        *tail = start;
        refill(map, cell, tail)?;
    }
    Scramble::apply(map);
    Ok(())
}

fn refill<M: Map>(map: &mut M, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
    // Nothing is allocated for a length that the bytes do not back.
    let (cells, len) = (cells::<M>(cell, tail)?, read_len(cell));
    map.clear_for(len);

    let is_checked = !tail.allows_any_key_order();
    let mut last: Option<(M::Key, M::Value)> = None;
    for (position, (key_cell, value_cell)) in cells.enumerate() {
        let key = read_key::<M::Key>(position, key_cell, tail)?;
        let value = M::Value::read(value_cell, tail)?;
        if let Some((last_key, last_value)) = last.take() {
            let is_falling = || entry_order((&last_key, &last_value), (&key, &value)).is_gt();
            if is_checked && M::ORDER == Order::Canonical && is_falling() {
                return Err(bad_keys());
            }
            map.put(last_key, last_value);
        }
        last = Some((key, value));
    }
    last.into_iter().for_each(|(key, value)| map.put(key, value));
    if is_checked && map.count() < len { Err(bad_keys()) } else { Ok(()) }
}

/// Dead handles are all saved alike, but as keys they must come back different.
fn read_key<K: Persist>(position: usize, cell: &[u8], tail: &mut Reader<'_>) -> Coded<K> {
    if !(K::HAS_HANDLE || K::HAS_TAIL) {
        return K::read(cell, tail);
    }
    // It adds up, since a key may itself be a set.
    let shift = |by: u32| {
        Context::with(|it| it.handles.dead_ordinal = it.handles.dead_ordinal.wrapping_add(by))
    };
    shift(position as u32);
    let key = K::read(cell, tail);
    shift((position as u32).wrapping_neg());
    key
}

pub(super) fn bad_keys() -> ValueError {
    ValueError::new("keys are repeated or out of order")
}
