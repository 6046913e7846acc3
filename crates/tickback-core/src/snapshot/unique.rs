//! Checks that a snapshot's ids are unique and below their counters.

use super::{PiecedTable, Snapshot};
use crate::compare::for_each_differing_row;
use crate::counters::FIRST_SERIAL;
use crate::{DecodeError, Issuer, PersistentId};

/// The ids piece by piece, so that nothing is joined.
fn id_runs(snapshot: &Snapshot) -> impl Iterator<Item = &[PersistentId]> {
    snapshot.pieced_tables().flat_map(PiecedTable::pieces).map(|(_, piece)| piece.ids())
}

/// Like [`check_ids`], at the cost of what differs from `sound` where that settles it.
pub(super) fn check_ids_beside(snapshot: &Snapshot, sound: &Snapshot) -> Result<(), DecodeError> {
    match only_moves_and_issues(sound, snapshot) {
        Some(true) => Ok(()),
        _ => check_ids(snapshot),
    }
}

/// Whether each id that stands in a new row stands in no other: it has left its old one, or has
/// been issued since. It gives up where so many have moved that checking all is faster.
fn only_moves_and_issues(old: &Snapshot, new: &Snapshot) -> Option<bool> {
    let keeps_counters = old.counters().len() <= new.counters().len()
        && old.counters().zip(new.counters()).all(|(a, b)| a.0 == b.0 && a.1 <= b.1);
    // A scoped snapshot can hold ids that its counters do not bound.
    if !keeps_counters || old.is_scoped() || new.is_scoped() {
        return None;
    }
    let (mut left, mut came, most) = (Vec::new(), Vec::new(), 64 + new.entity_count() / 64);
    let mut compare = |[old, new]: [&[PersistentId]; 2]| {
        for_each_differing_row(old, new, |row| {
            left.push(old[row]);
            came.push(new[row]);
        });
        left.extend(old.iter().skip(new.len()));
        came.extend(new.iter().skip(old.len()));
        (left.len().max(came.len()) <= most).then_some(())
    };
    for index in 0..old.own_tables().len().max(new.own_tables().len()) {
        let tables =
            [old, new].map(|it| (index < it.own_tables().len()).then(|| it.pieced_table(index)));
        let ids = |piece| tables.map(|it| it.and_then(|it| it.piece(piece)));
        let ids = |piece| ids(piece).map(|piece| piece.map_or(&[][..], |(_, rows)| rows.ids()));
        match tables.map(|table| table?.shared()) {
            [Some(a), Some(b)] => a.unshared(b).try_for_each(|piece| compare(ids(piece)))?,
            [None, None] => compare(ids(0))?,
            _ => return None,
        }
    }
    left.sort_unstable();
    came.sort_unstable();
    let [old, new] = [old, new].map(|snapshot| Vec::from_iter(snapshot.counters()));
    let is_new = |id: &PersistentId| {
        let at = id.issuer().and_then(|issuer| new.binary_search_by_key(&issuer, |it| it.0).ok());
        let first = |at: usize| old.get(at).map_or(FIRST_SERIAL, |counter| counter.1);
        at.is_some_and(|at| (first(at)..new[at].1).contains(&id.serial()))
    };
    let has_a_right = |id| is_new(id) || left.binary_search(id).is_ok();
    Some(came.is_sorted_by(|a, b| a < b) && came.iter().all(has_a_right))
}

pub(super) fn check_ids(snapshot: &Snapshot) -> Result<(), DecodeError> {
    let counters: Vec<(Issuer, u64)> = snapshot.counters().collect();
    let next = |issuer| {
        counters.binary_search_by_key(&issuer, |counter| counter.0).map(|at| counters[at].1)
    };

    // Most ids are small serials of the default issuer. Marking those in a table is many times
    // faster than hashing, and a byte each spares neighbours a read-modify-write of one word.
    let budget = 16 * snapshot.entity_count() as u64;
    let mut seen = vec![false; next(Issuer::DEFAULT).map_or(0, |next| next.min(budget)) as usize];
    let marked = seen.get_mut(FIRST_SERIAL as usize..).unwrap_or_default();
    if fill_distinct_marks(snapshot, marked) {
        return Ok(());
    }
    marked.fill(false);
    let mut others = Vec::new();
    for ids in id_runs(snapshot) {
        for &id in ids {
            match marked.get_mut(position(id)) {
                Some(true) => return Err(DecodeError::DuplicateId(id)),
                Some(mark) => *mark = true,
                None => others.push(id),
            }
        }
    }

    let is_issued = |id: PersistentId| match id.issuer().map(next) {
        None => true,
        Some(Ok(next)) => (FIRST_SERIAL..next).contains(&id.serial()),
        // A scope may leave the counter out.
        Some(Err(_)) => {
            snapshot.is_scoped()
                && (FIRST_SERIAL..super::untrusted::MAX_COUNTER).contains(&id.serial())
        }
    };
    if let Some(id) = others.iter().find(|id| !is_issued(**id)) {
        return Err(DecodeError::UnissuedId(*id));
    }
    others.sort_unstable();
    match others.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(DecodeError::DuplicateId(pair[0])),
        None => Ok(()),
    }
}

fn position(id: PersistentId) -> usize {
    usize::try_from(id.to_bits().wrapping_sub(FIRST_SERIAL)).unwrap_or(usize::MAX)
}

/// Says whether every id has a mark of its own. It only stores, and counts the marks afterwards.
fn fill_distinct_marks(snapshot: &Snapshot, marked: &mut [bool]) -> bool {
    for ids in id_runs(snapshot) {
        let (groups, rest) = ids.as_chunks::<8>();
        let mut mark = |id: &PersistentId| marked.get_mut(position(*id)).map(|mark| *mark = true);
        let marked_all = groups.iter().try_for_each(|group| group.iter().try_for_each(&mut mark));
        if marked_all.and_then(|()| rest.iter().try_for_each(mark)).is_none() {
            return false;
        }
    }
    let count = |marks: &[bool]| usize::from(marks.iter().map(|mark| u8::from(*mark)).sum::<u8>());
    marked.chunks(128).map(count).sum::<usize>() == snapshot.entity_count()
}
