//! Loading a snapshot under the schema of another build.

mod convert;

use std::collections::{BTreeMap, BTreeSet};

use convert::Converter;

use crate::decode_error::on_entity;
use crate::inspect::{Column, Role, SavedType, Table, TypeIndex};
use crate::snapshot::{ArchiveWriter, ColumnBuilder, Rewrite, TooLarge, push_rewritten};
use crate::value::Path;
use crate::{DecodeError, Limits, PersistentId, SchemaInfo, Snapshot};

/// How a snapshot of another build is loaded.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct LoadOptions {
    skips_unknown: bool,
    limits: Limits,
}

impl LoadOptions {
    /// Drops components and resources that the schema does not know, and reports them. By default
    /// they are an error.
    pub fn skip_unknown_types(self) -> Self {
        Self { skips_unknown: true, ..self }
    }

    /// Replaces the default limits on the result.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

/// A snapshot under this build's schema, and what loading it involved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Loaded {
    /// The snapshot, ready to restore.
    pub snapshot: Snapshot,
    /// What was changed or left out.
    pub report: LoadReport,
}

/// What loading changed or left out. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadReport {
    /// The unknown types that were dropped, each with the number of its values.
    pub skipped_types: Vec<(String, usize)>,
    /// The saved fields that their type no longer has, as `type.field`.
    pub dropped_fields: Vec<String>,
    /// The fields that got their default, as `type.field`.
    pub defaulted_fields: Vec<String>,
    /// The types whose migrations ran.
    pub migrated_types: Vec<String>,
    /// The resources that the saved schema did not have. They are absent after a restore, so
    /// insert them afterwards.
    pub new_resources: Vec<String>,
}

/// Why a snapshot could not be loaded under a schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MigrateError {
    /// The snapshot holds a type that the schema does not know.
    #[error(
        "the save holds the unknown {role} `{name}`: register it, name it in `renamed_from`, or skip unknown types"
    )]
    #[non_exhaustive]
    UnknownType {
        /// Its saved name.
        name: String,
        /// What it was saved as.
        role: Role,
    },
    /// A saved value cannot become a value of this build's type.
    #[error("cannot load `{path}`{}: {reason}", on_entity(*entity))]
    #[non_exhaustive]
    Incompatible {
        /// The type and the field, such as `inventory.items[2].count`.
        path: String,
        /// The entity that holds it; `None` for a resource or a whole type.
        entity: Option<PersistentId>,
        /// What is in the way, or what the migration said.
        reason: String,
    },
    /// The result is unsound or past a limit.
    #[error(transparent)]
    Invalid(#[from] DecodeError),
}

impl From<TooLarge> for MigrateError {
    fn from(error: TooLarge) -> Self {
        Self::Invalid(error.into())
    }
}

impl Snapshot {
    /// This snapshot under `schema`. It touches no world, so a failure changes nothing.
    ///
    /// Types, fields and variants are matched by name or former name. A field that the snapshot
    /// lacks gets its `default`, and one that the schema lacks is dropped. A value of an older
    /// version goes through the schema's migrations.
    ///
    /// # Errors
    /// For any other change, with the type and the field named.
    pub fn migrate(
        &self,
        schema: &SchemaInfo,
        options: LoadOptions,
    ) -> Result<Loaded, MigrateError> {
        let (snapshot, report) = if self.schema().fingerprint() == schema.fingerprint() {
            (self.clone().rebound(schema), LoadReport::default())
        } else {
            let converter = Converter::new(schema, options.limits);
            Loader {
                schema,
                options,
                converter,
                skipped: BTreeMap::new(),
                builder: ColumnBuilder::default(),
                bytes: 0,
            }
            .load(self)?
        };
        snapshot.check(options.limits)?;
        Ok(Loaded { snapshot, report })
    }
}

struct Loader<'a> {
    schema: &'a SchemaInfo,
    options: LoadOptions,
    converter: Converter<'a>,
    skipped: BTreeMap<String, usize>,
    builder: ColumnBuilder,
    bytes: u64,
}

/// Saved columns by the type that they become.
type Columns<'s> = BTreeMap<TypeIndex, Column<'s>>;

impl<'a> Loader<'a> {
    fn load(mut self, saved: &Snapshot) -> Result<(Snapshot, LoadReport), MigrateError> {
        // Tables that differed only in skipped types become one, in the place of the first.
        let mut tables: Vec<Vec<(Table<'_>, Columns<'_>)>> = Vec::new();
        let mut positions = BTreeMap::new();
        for table in saved.tables() {
            let columns = self.match_columns(table.columns())?;
            let key = (
                columns.keys().copied().collect::<Vec<_>>(),
                table.holds_unsaved().then_some(tables.len()),
            );
            let position = *positions.entry(key).or_insert(tables.len());
            tables.resize_with(tables.len().max(position + 1), Vec::new);
            tables[position].push((table, columns));
        }

        let rewrite = Rewrite { schema: self.schema, ..Rewrite::of(saved) };
        let snapshot = rewrite.write(saved.counters(), |writer| {
            for parts in &tables {
                let ids: Vec<PersistentId> =
                    parts.iter().flat_map(|(table, _)| table.ids()).copied().collect();
                writer.begin_table(&ids, parts[0].0.holds_unsaved())?;
                for index in parts[0].1.keys() {
                    let columns =
                        parts.iter().map(|(table, columns)| (columns[index], table.ids()));
                    self.write_column(writer, *index, columns)?;
                }
            }
            writer.begin_resources()?;
            self.match_columns(saved.resources())?.into_iter().try_for_each(|(index, column)| {
                self.write_column(writer, index, [(column, &[][..])].into_iter())
            })
        })?;

        let known: BTreeSet<_> = saved
            .schema()
            .types()
            .iter()
            .filter_map(|ty| Some(self.successor(ty)?.index()))
            .collect();
        let new_resources = self.schema.resources().filter(|ty| !known.contains(&ty.index()));
        let report = LoadReport {
            new_resources: new_resources.map(|ty| ty.name().into()).collect(),
            skipped_types: self.skipped.into_iter().collect(),
            ..self.converter.into_report()
        };
        Ok((snapshot, report))
    }

    fn successor(&self, saved: &SavedType) -> Option<&'a SavedType> {
        self.schema.find(saved.name()).or_else(|| self.schema.find_by_former_name(saved.name()))
    }

    /// An empty column loses nothing, so it is never in the way.
    fn match_columns<'s>(
        &mut self,
        saved: impl Iterator<Item = Column<'s>>,
    ) -> Result<Columns<'s>, MigrateError> {
        let mut columns = Columns::new();
        for column in saved {
            let (from, rows) = (column.ty, column.bytes.rows);
            let refuse = |reason| {
                Err(MigrateError::Incompatible { path: from.name().into(), entity: None, reason })
            };
            match self.successor(from) {
                Some(to) if to.role() == from.role() => {
                    if columns.insert(to.index(), column).is_some() && rows > 0 {
                        return refuse(format!("another saved type also loads as `{}`", to.name()));
                    }
                }
                _ if rows == 0 => {}
                Some(to) => {
                    return refuse(format!(
                        "it was saved as a {} and is now a {}",
                        from.role(),
                        to.role()
                    ));
                }
                None if self.options.skips_unknown => {
                    *self.skipped.entry(from.name().into()).or_default() += rows
                }
                None => {
                    return Err(MigrateError::UnknownType {
                        name: from.name().into(),
                        role: from.role(),
                    });
                }
            }
        }
        Ok(columns)
    }

    fn write_column<'s>(
        &mut self,
        writer: &mut ArchiveWriter<'_>,
        index: TypeIndex,
        parts: impl Iterator<Item = (Column<'s>, &'s [PersistentId])>,
    ) -> Result<(), MigrateError> {
        let ty = self.schema.get(index);
        let (root, mut value) = (Path::root(ty.name()), Vec::new());
        self.builder.start(ty);
        for (column, ids) in parts {
            for row in 0..column.bytes.rows {
                let refusal = |(path, reason)| MigrateError::Incompatible {
                    path,
                    entity: ids.get(row).copied(),
                    reason,
                };
                self.converter
                    .convert(column.value_at(row), ty, &root, &mut value)
                    .map_err(refusal)?;
                self.bytes += value.len() as u64;
                self.options.limits.check_bytes(self.bytes)?;
                push_rewritten(&mut self.builder, ty, &value)
                    .map_err(|error| refusal((root.to_string(), error.to_string())))?;
            }
        }
        Ok(writer.copy_column(ty, self.builder.bytes())?)
    }
}
