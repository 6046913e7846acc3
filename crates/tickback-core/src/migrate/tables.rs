//! Loads a state table by table, which is enough while no entity gains or loses a type.

use std::collections::BTreeMap;

use super::columns::ColumnLoader;
use super::convert::Converter;
use super::error::MigrateError;
use super::options::LoadOptions;
use super::report::LoadReport;
use crate::inspect::{Column, Role, Table, TypeIndex};
use crate::snapshot::Rewrite;
use crate::{PersistentId, SchemaInfo, Snapshot};

/// Saved columns by the type that they become.
type Columns<'s> = BTreeMap<TypeIndex, Column<'s>>;

pub(super) fn as_source(column: Column<'_>) -> (&str, Role, Column<'_>) {
    (column.ty.name(), column.ty.role(), column)
}

pub(super) fn load(
    saved: &Snapshot,
    schema: &SchemaInfo,
    options: LoadOptions,
) -> Result<(Snapshot, LoadReport), MigrateError> {
    let mut loader = ColumnLoader::new(schema, options, Converter::new(options.limits));
    // Tables that differed only in skipped types become one, in the place of the first.
    let mut tables: Vec<Vec<(Table<'_>, Columns<'_>)>> = Vec::new();
    let mut positions = BTreeMap::new();
    for table in saved.tables() {
        let columns = loader.by_successor(table.columns().map(as_source), table.len())?;
        let key = (
            columns.keys().copied().collect::<Vec<_>>(),
            table.holds_unsaved().then_some(tables.len()),
        );
        let position = *positions.entry(key).or_insert(tables.len());
        tables.resize_with(tables.len().max(position + 1), Vec::new);
        tables[position].push((table, columns));
    }

    let snapshot = Rewrite { schema, ..Rewrite::of(saved) }.write(saved.counters(), |writer| {
        for parts in &tables {
            let ids: Vec<PersistentId> =
                parts.iter().flat_map(|(table, _)| table.ids()).copied().collect();
            writer.begin_table(&ids, parts[0].0.holds_unsaved())?;
            for index in parts[0].1.keys() {
                let values = parts.iter().flat_map(|(table, columns)| {
                    let column = columns[index];
                    table.rows().map(move |row| (Some(row.id()), column.value_at(row.index())))
                });
                loader.write(writer, *index, values)?;
            }
        }
        writer.begin_resources()?;
        let resources = loader.by_successor(saved.resources().map(as_source), 1)?;
        resources.into_iter().try_for_each(|(index, column)| {
            loader.write(writer, index, [(None, column.value_at(0))])
        })
    })?;
    let report = loader.into_report(saved, &snapshot);
    Ok((snapshot, report))
}
