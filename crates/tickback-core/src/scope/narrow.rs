//! The part of a snapshot that a scope covers.

use super::{Members, Scope, ScopeError, Selection};
use crate::inspect::Row;
use crate::snapshot::{ArchiveWriter, ColumnBuilder, Rewrite, TooLarge};
use crate::{SchemaInfo, Snapshot};

impl Snapshot {
    /// The rows that `scope` covers.
    pub(crate) fn rows_in<'a>(
        &'a self,
        scope: &'a Scope,
        selection: &'a Selection,
    ) -> impl Iterator<Item = Row<'a>> {
        let tables = self
            .tables()
            .filter(|table| selection.covers_saved_types(table.types(), self.is_scoped()));
        tables.flat_map(|table| table.rows()).filter(|row| scope.covers_id(row.id()))
    }

    /// The part that `scope` covers: the bytes that a scoped capture of the same world gives.
    ///
    /// # Errors
    /// If the scope names a type that the schema lacks.
    pub fn narrowed(&self, scope: &Scope) -> Result<Self, ScopeError> {
        let (mut selection, mut members) = (Selection::default(), Members::default());
        selection.resolve(scope, self.schema())?;
        for row in self.rows_in(scope, &selection) {
            members.push(
                row.id(),
                [row],
                row.table().types().filter(|ty| selection.covers_component(*ty)),
            );
        }
        members.sort();

        let counters = self.counters().filter(|(issuer, _)| scope.counters.contains(issuer));
        let resources =
            self.resources().filter(|column| selection.covers_resource(column.ty.index()));
        let part = Rewrite { is_scoped: true, ..Rewrite::of(self) }.write(counters, |writer| {
            write_tables(writer, self.schema(), &members)?;
            writer.copy_resources(resources)
        });
        Ok(part.expect("a part is no larger than the whole"))
    }
}

/// A member takes each value from the first of its rows that has one.
pub(super) fn write_tables<'a>(
    writer: &mut ArchiveWriter<'_>,
    schema: &SchemaInfo,
    members: &Members<impl AsRef<[Row<'a>]>>,
) -> Result<(), TooLarge> {
    let mut builder = ColumnBuilder::default();
    for (types, members) in members.tables() {
        writer.begin_table(&members.iter().map(|member| member.id).collect::<Vec<_>>(), false)?;
        for ty in types.iter().map(|ty| schema.get(*ty)) {
            builder.start(ty);
            for member in members {
                let value = |row: &Row<'a>| Some((row.table().column_of(ty.index())?, row.index()));
                let found = member.handle.as_ref().iter().find_map(value);
                let (column, row) = found.expect("the type is from these rows");
                builder.push_rows(column.bytes, row..row + 1);
            }
            writer.copy_column(ty, builder.bytes())?;
        }
    }
    Ok(())
}
