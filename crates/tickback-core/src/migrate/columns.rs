//! Finds the type that saved values become, and writes them as a column of it.

use std::collections::{BTreeMap, BTreeSet};

use super::convert::Converter;
use super::error::MigrateError;
use super::options::LoadOptions;
use super::pair::Goal;
use super::report::LoadReport;
use crate::inspect::{Role, SavedType, TypeIndex, Value};
use crate::snapshot::{ArchiveWriter, ColumnBuilder, push_rewritten};
use crate::value::Path;
use crate::{PersistentId, SchemaInfo, Snapshot};

pub(super) struct ColumnLoader<'a> {
    schema: &'a SchemaInfo,
    options: LoadOptions,
    converter: Converter,
    skipped: BTreeMap<String, usize>,
    builder: ColumnBuilder,
    bytes: u64,
}

pub(super) fn successor<'a>(schema: &'a SchemaInfo, name: &str) -> Option<&'a SavedType> {
    schema.find(name).or_else(|| schema.find_by_former_name(name))
}

impl<'a> ColumnLoader<'a> {
    pub fn new(schema: &'a SchemaInfo, options: LoadOptions, converter: Converter) -> Self {
        let (skipped, builder, bytes) = Default::default();
        Self { schema, options, converter, skipped, builder, bytes }
    }

    /// Files each source, of `rows` values with a name and a role, under the type that it becomes.
    /// An empty one loses nothing, so it is never in the way.
    pub fn by_successor<'s, T>(
        &mut self,
        sources: impl Iterator<Item = (&'s str, Role, T)>,
        rows: usize,
    ) -> Result<BTreeMap<TypeIndex, T>, MigrateError> {
        let mut matched = BTreeMap::new();
        for (name, role, source) in sources {
            let refuse = |reason| Err(MigrateError::refused(None, (name.into(), reason)));
            match successor(self.schema, name) {
                Some(to) if to.role() == role => {
                    if matched.insert(to.index(), source).is_some() && rows > 0 {
                        return refuse(format!("another saved type also loads as `{}`", to.name()));
                    }
                }
                _ if rows == 0 => {}
                Some(to) => {
                    return refuse(format!("it was saved as a {role} and is now a {}", to.role()));
                }
                None if self.options.skips_unknown => {
                    *self.skipped.entry(name.into()).or_default() += rows
                }
                None => return Err(MigrateError::UnknownType { name: name.into(), role }),
            }
        }
        Ok(matched)
    }

    /// Each value comes with its entity, unless it is a resource.
    pub fn write<'v>(
        &mut self,
        writer: &mut ArchiveWriter<'_>,
        index: TypeIndex,
        values: impl IntoIterator<Item = (Option<PersistentId>, Value<'v>)>,
    ) -> Result<(), MigrateError> {
        let ty = self.schema.get(index);
        let goal = Goal { shapes: &ty.shapes, migrations: self.schema.migrations() };
        let (root, mut bytes) = (Path::root(ty.name()), Vec::new());
        self.builder.start(ty);
        for (entity, value) in values {
            let refused = |refusal| MigrateError::refused(entity, refusal);
            self.converter.convert(value, goal, ty.shape, &root, &mut bytes).map_err(refused)?;
            self.bytes += bytes.len() as u64;
            self.options.limits.check_bytes(self.bytes)?;
            push_rewritten(&mut self.builder, ty, &bytes)
                .map_err(|error| refused((root.to_string(), error.to_string())))?;
        }
        Ok(writer.copy_column(ty, self.builder.bytes())?)
    }

    pub fn into_report(self, saved: &Snapshot, loaded: &Snapshot) -> LoadReport {
        let known =
            saved.schema().types().iter().filter_map(|ty| successor(self.schema, ty.name()));
        let present = loaded.resources().map(|column| column.ty);
        let known: BTreeSet<_> = known.chain(present).map(SavedType::index).collect();
        let new_resources = self.schema.resources().filter(|ty| !known.contains(&ty.index()));
        LoadReport {
            new_resources: new_resources.map(|ty| ty.name().into()).collect(),
            skipped_types: self.skipped.into_iter().collect(),
            ..self.converter.report()
        }
    }
}
