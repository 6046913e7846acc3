//! The entity ids inside a snapshot's values.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;

use foldhash::HashSet;

use super::{ArchiveWriter, Column, ColumnBuilder, Rewrite, Snapshot, unique};
use crate::decode_error::on_entity;
use crate::inspect::SavedType;
use crate::persist::Coded;
use crate::persist::context::NO_ENTITY_ID;
use crate::value::{Path, remap_in_place, visit_references};
use crate::{DecodeError, PersistentId, ValueError};

/// A [`PersistentId`] inside a saved value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The entity that holds it; `None` for a resource.
    pub holder: Option<PersistentId>,
    /// Where it lies, such as `squad.members[2]`.
    pub path: String,
    /// The entity that it names.
    pub target: PersistentId,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} refers to {}", self.path, on_entity(self.holder), self.target)
    }
}

impl Snapshot {
    /// The references, at any depth, to entities that the snapshot does not hold. A dead `Entity`
    /// is one, to id 0. The ECS's placeholder is none.
    pub fn dangling_references(&self) -> Vec<Reference> {
        let present: HashSet<PersistentId> = self.ids().collect();
        let mut dangling = Vec::new();
        let Ok(()) = self.try_for_each_column(|column, ids| {
            for row in (0..column.bytes.rows).filter(|_| holds_ids(column.ty)) {
                visit_references(
                    column.value_at(row),
                    &Path::root(column.ty.name()),
                    &mut |target, _, path| {
                        if !present.contains(&target) && target.to_bits() != NO_ENTITY_ID {
                            dangling.push(Reference {
                                holder: ids.get(row).copied(),
                                path: path.to_string(),
                                target,
                            });
                        }
                    },
                );
            }
            Ok::<_, Infallible>(())
        });
        dangling
    }

    /// A copy in which every entity's id and every reference has gone through `map`.
    ///
    /// Unless the snapshot is scoped, its counters move past the new ids. Maps and sets keyed by id
    /// are sorted again if the schema has the game's types.
    ///
    /// # Errors
    /// If `map` gives two entities, or two keys of one map, the same id.
    pub fn remap_ids(
        &self,
        mut map: impl FnMut(PersistentId) -> PersistentId,
    ) -> Result<Self, DecodeError> {
        let ids: Vec<PersistentId> = self.ids().map(&mut map).collect();
        let mut counters: BTreeMap<_, _> = self.counters().collect();
        for id in &ids {
            if let Some(issuer) =
                id.issuer().filter(|issuer| !self.is_scoped() || counters.contains_key(issuer))
            {
                let next = counters.entry(issuer).or_default();
                *next = (*next).max(id.serial() + 1);
            }
        }

        let (mut builder, mut value) = (ColumnBuilder::default(), Vec::new());
        let mut write = |writer: &mut ArchiveWriter<'_>,
                         Column { ty, bytes }: Column<'_>,
                         ids: &[PersistentId]| {
            if !holds_ids(ty) {
                return Ok(writer.copy_column(ty, bytes)?);
            }
            builder.start(ty);
            for row in 0..bytes.rows {
                value.clear();
                value.extend(bytes.cell(row).iter().chain(bytes.tail(row)));
                remap_in_place(&ty.shapes, ty.shape, &mut value, ty.holds_handles, &mut map);
                push_rewritten(&mut builder, ty, &value).map_err(|source| DecodeError::Value {
                    type_name: ty.name().into(),
                    entity: ids.get(row).copied(),
                    source,
                })?;
            }
            Ok::<_, DecodeError>(writer.copy_column(ty, builder.bytes())?)
        };

        let rewrite = Rewrite { capacity: self.byte_len(), ..Rewrite::of(self) };
        let remapped = rewrite.write(counters.into_iter(), |writer| {
            let mut rest = &ids[..];
            for table in self.tables() {
                let ids;
                (ids, rest) = rest.split_at(table.len());
                writer.begin_table(ids, table.holds_unsaved())?;
                table.columns().try_for_each(|column| write(writer, column, table.ids()))?;
            }
            writer.begin_resources()?;
            self.resources().try_for_each(|column| write(writer, column, &[]))
        })?;
        unique::check_ids(&remapped)?;
        Ok(remapped)
    }
}

fn holds_ids(ty: &SavedType) -> bool {
    ty.shapes.facts(ty.shape).holds_ids
}

/// Adds a cell and its tail that were edited as bytes, and so may hold keys out of order.
pub(crate) fn push_rewritten(
    builder: &mut ColumnBuilder,
    ty: &SavedType,
    value: &[u8],
) -> Coded<()> {
    let (cell, tail) = value.split_at(ty.size);
    // Opaque bytes need not come back the same, and their length says nothing about lost keys.
    let (recodes, keeps_len) =
        ty.rust.as_ref().map_or((false, false), |rust| (rust.has_typed_rule, !rust.has_opaque));
    match ty.ops().filter(|_| recodes) {
        None => builder.push(cell, tail),
        Some(ops) => {
            let (mut sorted, _context) = (Vec::new(), ty.detached());
            ops.recode(cell, tail, &mut sorted)?;
            if keeps_len && sorted.len() < value.len() {
                return Err(ValueError::new("two keys of a map or a set became equal"));
            }
            builder.push(&sorted[..ty.size], &sorted[ty.size..]);
        }
    }
    Ok(())
}
