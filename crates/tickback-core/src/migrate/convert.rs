//! Turns a value of one shape into the bytes of another.

use std::collections::BTreeSet;

use super::LoadReport;
use crate::inspect::{Fields, Items, SavedType, Value, ValueKind};
use crate::persist::sequence::write_len;
use crate::persist::shape::{Field, Shape, ShapeId, Variant, tag_size};
use crate::persist::stride;
use crate::schema::Migration;
use crate::shape_table::Shapes;
use crate::value::{Path, Step};
use crate::{Limits, SchemaInfo};

/// A path and a reason.
type Refusal = (String, String);

fn refuse<T>(path: &Path<'_>, reason: impl ToString) -> Result<T, Refusal> {
    Err((path.to_string(), reason.to_string()))
}

pub(super) struct Converter<'a> {
    migrations: &'a [Migration],
    limits: Limits,
    /// A type's name and a field's.
    dropped: BTreeSet<(&'a str, String)>,
    defaulted: BTreeSet<(&'a str, &'a str)>,
    migrated: BTreeSet<&'a str>,
}

/// Where a value goes: its cell is at `at` in `out`, zeroed, and its tail is appended.
struct Target<'a, 'o> {
    shapes: &'a Shapes,
    shape: ShapeId,
    out: &'o mut Vec<u8>,
    at: usize,
}

impl<'a> Target<'a, '_> {
    fn part(&mut self, shape: ShapeId, at: usize) -> Target<'a, '_> {
        Target { shapes: self.shapes, shape, out: self.out, at }
    }

    /// Takes a cell followed by its tail.
    fn put(&mut self, cell: &[u8], tail: &[u8]) {
        self.out[self.at..][..cell.len()].copy_from_slice(cell);
        self.out.extend_from_slice(tail);
    }

    fn put_encoded(&mut self, value: &[u8]) {
        let (cell, tail) = value.split_at(self.shapes.size(self.shape));
        self.put(cell, tail);
    }
}

impl<'a> Converter<'a> {
    pub fn new(schema: &'a SchemaInfo, limits: Limits) -> Self {
        let (dropped, defaulted, migrated) = Default::default();
        Self { migrations: schema.migrations(), limits, dropped, defaulted, migrated }
    }

    pub fn into_report(self) -> LoadReport {
        LoadReport {
            dropped_fields: self
                .dropped
                .iter()
                .map(|(owner, field)| format!("{owner}.{field}"))
                .collect(),
            defaulted_fields: self
                .defaulted
                .iter()
                .map(|(owner, field)| format!("{owner}.{field}"))
                .collect(),
            migrated_types: self.migrated.into_iter().map(String::from).collect(),
            ..LoadReport::default()
        }
    }

    /// Replaces `out` with the cell and the tail of `value` as a `ty`.
    pub fn convert(
        &mut self,
        value: Value<'_>,
        ty: &'a SavedType,
        path: &Path<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        out.clear();
        out.resize(ty.size, 0);
        self.value(value, Target { shapes: &ty.shapes, shape: ty.shape, out, at: 0 }, path)
    }

    fn value(
        &mut self,
        value: Value<'_>,
        mut to: Target<'a, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let value = value.unboxed();
        let (old, new) = (&value.shapes[value.shape], &to.shapes[to.shape]);
        if let Shape::Boxed(item) = new {
            let at = self.append_cells(&mut to, *item, 1, path)?;
            return self.value(value, to.part(*item, at), path);
        }
        if old.version() != new.version() {
            return self.migrate(value, to, path);
        }
        let owner = new.definition().map_or("", |definition| &definition.name);
        match (value.kind(), old, new) {
            (_, Shape::Scalar(a), Shape::Scalar(b)) | (_, Shape::NonZero(a), Shape::NonZero(b))
                if a == b =>
            {
                to.put(value.cell, &[])
            }
            (_, Shape::Opaque, Shape::Opaque) => to.put(value.cell, value.tail),
            (ValueKind::Text(text), _, Shape::Text { max_len }) => {
                check_capacity(text.len(), *max_len, path)?;
                to.put(value.cell, value.tail);
            }
            (ValueKind::Option(inner), _, Shape::Option(item)) => {
                if let Some(inner) = inner {
                    to.put(&[1], &[]);
                    self.value(inner, to.part(*item, to.at + 1), path)?;
                }
            }
            (
                ValueKind::List(items),
                Shape::Array { len: a, .. },
                Shape::Array { item, len: b },
            ) if a == b => {
                let size = to.shapes.size(*item);
                self.items(items, to.part(*item, to.at), size, path)?;
            }
            (ValueKind::List(items), Shape::List { .. }, Shape::List { item, max_len }) => {
                check_capacity(items.len(), *max_len, path)?;
                self.collection(items, to, *item, path)?;
            }
            (ValueKind::Set(items), _, Shape::Set(item))
            | (ValueKind::Map(items), _, Shape::Map(item)) => {
                self.collection(items, to, *item, path)?;
            }
            (ValueKind::Struct(saved), _, Shape::Struct(_, fields)) => {
                self.fields(saved, owner, fields, to, path)?
            }
            (ValueKind::Variant(name, saved), _, Shape::Enum(_, variants)) => {
                self.variant(name, saved, owner, variants, to, path)?
            }
            _ => {
                let (old, new) = (value.shapes.describe(value.shape), to.shapes.describe(to.shape));
                return refuse(
                    path,
                    format!(
                        "it was saved as `{old}` and is now `{new}`: raise the version of the type that holds it, and add a migration"
                    ),
                );
            }
        }
        Ok(())
    }

    /// Runs the last step of the chain, after getting the value into that step's old shape.
    fn migrate(
        &mut self,
        value: Value<'_>,
        mut to: Target<'a, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let (old, new) = (value.shapes[value.shape].version(), to.shapes[to.shape].version());
        let start = |step: &&Migration| to.shapes[step.from].version();
        let steps = self.migrations.iter().filter(|step| step.to == to.shape && start(step) >= old);
        let Some(step) = steps.min_by_key(start) else {
            return refuse(
                path,
                format!(
                    "it was saved at version {old}, and no migration leads from there to version {new}"
                ),
            );
        };
        let (mut before, mut after) = (vec![0; to.shapes.size(step.from)], Vec::new());
        self.value(
            value,
            Target { shapes: to.shapes, shape: step.from, out: &mut before, at: 0 },
            path,
        )?;
        (step.run)(&before, &mut after).or_else(|error| {
            refuse(path, format!("the migration to version {new} failed: {error}"))
        })?;
        self.migrated.extend(to.shapes[to.shape].definition().map(|definition| &*definition.name));
        to.put_encoded(&after);
        Ok(())
    }

    /// Returns where the cells start.
    fn append_cells(
        &self,
        to: &mut Target<'_, '_>,
        item: ShapeId,
        len: usize,
        path: &Path<'_>,
    ) -> Result<usize, Refusal> {
        let start = to.out.len();
        let end = start as u64 + len as u64 * stride(to.shapes.size(item)) as u64;
        let end = self.limits.check_bytes(end).or_else(|error| refuse(path, error))?;
        to.out.try_reserve(end - start).or_else(|error| refuse(path, error))?;
        to.out.resize(end, 0);
        Ok(start)
    }

    fn collection(
        &mut self,
        items: Items<'_>,
        mut to: Target<'a, '_>,
        item: ShapeId,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        write_len(items.len(), &mut to.out[to.at..][..4]).or_else(|error| refuse(path, error))?;
        let (at, step) =
            (self.append_cells(&mut to, item, items.len(), path)?, stride(to.shapes.size(item)));
        self.items(items, to.part(item, at), step, path)
    }

    fn items(
        &mut self,
        items: Items<'_>,
        mut first: Target<'a, '_>,
        step: usize,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        items.enumerate().try_for_each(|(index, item)| {
            self.value(
                item,
                first.part(first.shape, first.at + index * step),
                &path.then(Step::Index(index)),
            )
        })
    }

    fn fields(
        &mut self,
        saved: Fields<'_>,
        owner: &'a str,
        fields: &'a [Field],
        mut to: Target<'a, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let mut saved: Vec<_> = saved.collect();
        // Current names first, so that a former name cannot take another field's value.
        let mut take = |name: &str| {
            saved
                .iter()
                .position(|(other, _)| *other == name)
                .map(|position| saved.remove(position).1)
        };
        let mut values: Vec<_> = fields.iter().map(|field| take(&field.name)).collect();
        for (value, field) in values.iter_mut().zip(fields).filter(|(value, _)| value.is_none()) {
            *value = field.former_names.iter().find_map(|name| take(name));
        }
        let mut at = to.at;
        for (value, field) in values.into_iter().zip(fields) {
            let (path, mut part) = (path.then(Step::Name(&field.name)), to.part(field.shape, at));
            at += part.shapes.size(field.shape);
            match (value, &field.default) {
                (Some(value), _) => self.value(value, part, &path)?,
                (None, Some(default)) => {
                    part.put_encoded(default);
                    self.defaulted.insert((owner, &field.name));
                }
                (None, None) => {
                    return refuse(
                        &path,
                        "the save has no such field: give it `#[persist(default)]` or `renamed_from`",
                    );
                }
            }
        }
        self.dropped.extend(saved.into_iter().map(|(name, _)| (owner, name.to_owned())));
        Ok(())
    }

    fn variant(
        &mut self,
        name: &str,
        saved: Fields<'_>,
        owner: &'a str,
        variants: &'a [Variant],
        mut to: Target<'a, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let path = path.then(Step::Name(name));
        let by_former_name =
            || variants.iter().position(|variant| variant.former_names.contains(&name));
        let Some(index) =
            variants.iter().position(|variant| variant.name == name).or_else(by_former_name)
        else {
            return refuse(
                &path,
                "this build has no such variant: name it in `renamed_from`, or add a migration",
            );
        };
        let (tag_size, shape) = (tag_size(variants), variants[index].fields);
        to.put(&index.to_le_bytes()[..tag_size], &[]);
        match &to.shapes[shape] {
            Shape::Struct(_, fields) => {
                self.fields(saved, owner, fields, to.part(shape, to.at + tag_size), &path)
            }
            _ => Ok(()),
        }
    }
}

fn check_capacity(len: usize, capacity: u32, path: &Path<'_>) -> Result<(), Refusal> {
    if len > capacity as usize {
        refuse(path, format!("its length of {len} is above the new capacity of {capacity}"))
    } else {
        Ok(())
    }
}
