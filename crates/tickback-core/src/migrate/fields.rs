//! A field of the game's own struct is always there, so a whole state must have a value for it.

use super::MigrateError;
use crate::Snapshot;
use crate::inspect::SavedType;
use crate::snapshot::{ColumnBuilder, Rewrite};

impl Snapshot {
    /// The first field of `schema`, which has the same fingerprint, that a whole state lacks.
    pub(crate) fn missing_field<'s>(&self, schema: &'s crate::SchemaInfo) -> Option<&'s SavedType> {
        let is_held = |ty: &SavedType| self.held_resources().any(|it| it.ty.index() == ty.index());
        schema.resources().find(|ty| ty.field().is_some() && !self.is_scoped() && !is_held(ty))
    }
}

/// Gives the missing fields their defaults.
pub(super) fn complete(snapshot: Snapshot) -> Result<Snapshot, MigrateError> {
    let schema = snapshot.schema();
    if snapshot.missing_field(schema).is_none() {
        return Ok(snapshot);
    }
    Rewrite::of(&snapshot).write(snapshot.counters(), |writer| {
        snapshot.tables().try_for_each(|table| writer.copy_table(table))?;
        writer.begin_resources()?;
        let (mut saved, mut builder) = (snapshot.resources().peekable(), ColumnBuilder::default());
        for ty in schema.resources() {
            if let Some(column) = saved.next_if(|column| column.ty.index() == ty.index()) {
                writer.copy_column(ty, column.bytes)?;
            } else if let Some(field) = ty.field() {
                let reason = "the save lacks this field: give it a `#[persist(default)]`";
                let refused = || MigrateError::refused(None, (ty.name().into(), reason.into()));
                let (cell, tail) = field.default.as_ref().ok_or_else(refused)?.split_at(ty.size);
                builder.start(ty);
                builder.push(cell, tail);
                writer.copy_column(ty, builder.bytes())?;
            }
        }
        Ok(())
    })
}
