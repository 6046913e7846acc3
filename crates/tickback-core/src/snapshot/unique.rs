//! Checks that a snapshot's ids are unique and below their counters.

use super::Snapshot;
use crate::counters::FIRST_SERIAL;
use crate::{DecodeError, Issuer, PersistentId};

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
    for table in snapshot.tables() {
        for &id in table.ids() {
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
    for table in snapshot.tables() {
        let (groups, rest) = table.ids().as_chunks::<8>();
        let mut mark = |id: &PersistentId| marked.get_mut(position(*id)).map(|mark| *mark = true);
        let marked_all = groups.iter().try_for_each(|group| group.iter().try_for_each(&mut mark));
        if marked_all.and_then(|()| rest.iter().try_for_each(mark)).is_none() {
            return false;
        }
    }
    let count = |marks: &[bool]| usize::from(marks.iter().map(|mark| u8::from(*mark)).sum::<u8>());
    marked.chunks(128).map(count).sum::<usize>() == snapshot.entity_count()
}
