//! Which rows of the base a table is made of, and the column that this predicts.

use crate::Snapshot;
use crate::inspect::{Column, SavedType};
use crate::snapshot::ColumnBuilder;

#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The base's table and first row; `None` for entities that the base lacks.
    pub from: Option<(usize, usize)>,
    pub len: usize,
}

/// A value that the base lacks is predicted as a cell of zeros with no tail.
pub(super) fn predict_column(
    base: &Snapshot,
    runs: &[Run],
    ty: &SavedType,
    builder: &mut ColumnBuilder,
) {
    builder.start(ty);
    for Run { from, len } in runs {
        match from.and_then(|(table, row)| Some((base.table(table).column_of(ty.index())?, row))) {
            Some((column, row)) => builder.push_rows(column.bytes, row..row + len),
            None => builder.push_zeroed(*len),
        }
    }
}

pub(super) fn predict_resource(base: &Snapshot, ty: &SavedType, builder: &mut ColumnBuilder) {
    builder.start(ty);
    match base.resources().find(|column| column.ty.index() == ty.index()) {
        Some(Column { bytes, .. }) => builder.push_rows(bytes, 0..1),
        None => builder.push_zeroed(1),
    }
}
