//! One snapshot of what several scopes cover.

use super::Members;
use super::narrow::write_tables;
use crate::inspect::TypeIndex;
use crate::snapshot::Rewrite;
use crate::{CaptureError, Snapshot};

/// All that `first` and the `others` hold. They are scoped captures of one world at one moment.
///
/// # Errors
/// If it is past the format's size.
pub fn union(first: &Snapshot, others: &[Snapshot]) -> Result<Snapshot, CaptureError> {
    let parts = || others.iter().chain([first]);
    let mut rows = Vec::from_iter(parts().flat_map(Snapshot::rows));
    rows.sort_unstable_by_key(|row| row.id());
    let (mut members, mut types) = (Members::default(), Vec::<TypeIndex>::new());
    for rows in rows.chunk_by(|a, b| a.id() == b.id()) {
        types.clear();
        types.extend(rows.iter().flat_map(|row| row.table().types()));
        types.sort_unstable();
        types.dedup();
        members.push(rows[0].id(), rows, types.iter().copied());
    }
    members.sort();

    let mut counters = Vec::from_iter(parts().flat_map(Snapshot::counters));
    counters.sort_unstable();
    counters.dedup();
    let mut resources = Vec::from_iter(parts().flat_map(Snapshot::resources));
    resources.sort_unstable_by_key(|column| column.ty.index());
    resources.dedup_by_key(|column| column.ty.index());

    Ok(Rewrite::of(first).write(counters.into_iter(), |writer| {
        write_tables(writer, first.schema(), &members)?;
        writer.copy_resources(resources.into_iter())
    })?)
}
