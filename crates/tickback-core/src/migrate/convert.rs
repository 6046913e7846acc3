//! Turns a value of one shape into the bytes of another.

use std::collections::BTreeSet;

use super::pair::{Goal, Pair, Passed, find_variant, take_by_name};
use super::report::LoadReport;
use super::route::{Route, Router};
use super::scalars::widened;
use crate::Limits;
use crate::inspect::{Fields, Value, ValueKind};
use crate::persist::sequence::write_len;
use crate::persist::shape::{Field, Shape, ShapeId, Variant, split_tag, tag_size};
use crate::persist::stride;
use crate::value::{Path, Step};

/// A path and a reason.
pub(super) type Refusal = (String, String);

pub(super) fn refuse<T>(path: &Path<'_>, reason: impl ToString) -> Result<T, Refusal> {
    Err((path.to_string(), reason.to_string()))
}

/// It must not outlive a table of shapes that it has seen: see [`Router`].
pub(super) struct Converter {
    router: Router,
    limits: Limits,
    dropped: Names,
    defaulted: Names,
    migrated: Names,
}

#[derive(Default)]
struct Names {
    all: BTreeSet<String>,
    scratch: String,
}

impl Names {
    /// It runs for every value, so it allocates only for a new name.
    fn note<const N: usize>(&mut self, parts: [&str; N]) {
        self.scratch.clear();
        self.scratch.extend(parts);
        if !self.all.contains(&self.scratch) {
            self.all.insert(self.scratch.clone());
        }
    }
}

/// Where a value goes: its cell is at `at` in `out`, zeroed, and its tail is appended.
struct Target<'a, 'o> {
    goal: Goal<'a>,
    shape: ShapeId,
    out: &'o mut Vec<u8>,
    at: usize,
    /// The boxes and collections around it.
    nesting: u32,
    passed: Passed,
    /// The name of the enum, if these are a variant's fields.
    owner: Option<&'a str>,
}

impl<'a> Target<'a, '_> {
    fn part(&mut self, shape: ShapeId, at: usize) -> Target<'a, '_> {
        let (goal, nesting, passed) = (self.goal, self.nesting, Passed::default());
        Target { goal, shape, out: self.out, at, nesting, passed, owner: None }
    }

    fn size(&self, shape: ShapeId) -> usize {
        self.goal.shapes.size(shape)
    }

    /// Takes a cell followed by its tail.
    fn put(&mut self, cell: &[u8], tail: &[u8]) {
        self.out[self.at..][..cell.len()].copy_from_slice(cell);
        self.out.extend_from_slice(tail);
    }

    fn put_encoded(&mut self, value: &[u8]) {
        let (cell, tail) = value.split_at(self.size(self.shape));
        self.put(cell, tail);
    }

    fn put_len(&mut self, len: usize, capacity: u32, path: &Path<'_>) -> Result<(), Refusal> {
        if len > capacity as usize {
            let reason = format!("its length of {len} is above the new capacity of {capacity}");
            return refuse(path, reason);
        }
        write_len(len, &mut self.out[self.at..][..4]).or_else(|error| refuse(path, error))
    }
}

impl Converter {
    pub fn new(limits: Limits) -> Self {
        let (router, dropped, defaulted, migrated) = Default::default();
        Self { router, limits, dropped, defaulted, migrated }
    }

    pub fn report(&self) -> LoadReport {
        let list = |names: &Names| names.all.iter().cloned().collect();
        LoadReport {
            dropped_fields: list(&self.dropped),
            defaulted_fields: list(&self.defaulted),
            migrated_types: list(&self.migrated),
            ..LoadReport::default()
        }
    }

    /// Replaces `out` with the cell and the tail of `value` as a `shape`. Keys may be out of order.
    pub fn convert(
        &mut self,
        value: Value<'_>,
        goal: Goal<'_>,
        shape: ShapeId,
        path: &Path<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        out.clear();
        out.resize(goal.shapes.size(shape), 0);
        let passed = Passed::default();
        self.value(value, Target { goal, shape, out, at: 0, nesting: 0, passed, owner: None }, path)
    }

    fn value(
        &mut self,
        value: Value<'_>,
        mut to: Target<'_, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let (value, goal, passed) = (value.unboxed(), to.goal, to.passed);
        let pair = Pair { saved: value.shapes, old: value.shape, goal, new: to.shape, passed };
        let route = match pair.shapes() {
            (Shape::Scalar(old), Shape::Scalar(new)) if old == new => {
                to.put(value.cell, &[]);
                return Ok(());
            }
            (_, Shape::Boxed(item)) => {
                let at = self.append_cells(&mut to, *item, 1, path)?;
                return self.value(value, Target { passed, ..to.part(*item, at) }, path);
            }
            _ => self.router.route(pair),
        };
        match route {
            Route::Direct => self.direct(value, to, path),
            Route::Migrate(index) => self.migrate(value, index, to, path),
            Route::Wrap => match pair.wrapped() {
                Some(inner) => self.items([value].into_iter(), inner.passed, to, path),
                None => refuse(path, mismatch(pair)),
            },
            Route::Unwrap => match pair.unwrapped().zip(only_part(value)) {
                Some((inner, value)) => {
                    self.value(value, Target { passed: inner.passed, ..to }, path)
                }
                None => refuse(path, mismatch(pair)),
            },
            Route::Refuse => refuse(path, mismatch(pair)),
        }
    }

    /// The router has made sure that the two kinds go together.
    fn direct(
        &mut self,
        value: Value<'_>,
        mut to: Target<'_, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let (shapes, passed) = (to.goal.shapes, Passed::default());
        match (value.kind(), &shapes[to.shape]) {
            (_, Shape::Scalar(new) | Shape::NonZero(new)) => {
                to.put(&widened(value, *new)[..new.size()], &[])
            }
            (ValueKind::Char(character), Shape::Text { max_len }) => {
                to.put_len(character.len_utf8(), *max_len, path)?;
                to.put(&[], character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            (_, Shape::Text { max_len }) => {
                to.put_len(value.tail.len(), *max_len, path)?;
                to.put(&[], value.tail);
            }
            (ValueKind::Struct(saved), Shape::Struct(definition, fields)) => {
                self.fields(saved, to.owner.unwrap_or(&definition.name), fields, to, path)?
            }
            (ValueKind::Variant(name, _), Shape::Enum(definition, variants)) => {
                self.variant(name, value, &definition.name, variants, to, path)?
            }
            (ValueKind::Option(inner), _) => self.items(inner.into_iter(), passed, to, path)?,
            (ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Map(items), _) => {
                self.items(items, passed, to, path)?
            }
            (ValueKind::Struct(saved), _) => {
                self.items(saved.map(|(_, value)| value), passed, to, path)?
            }
            _ => to.put(value.cell, value.tail),
        }
        Ok(())
    }

    /// Runs the last step of the chain, after getting the value into that step's old shape.
    fn migrate(
        &mut self,
        value: Value<'_>,
        index: usize,
        mut to: Target<'_, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let Target { goal, shape, passed, .. } = to;
        let (step, new) = (&goal.migrations[index], &goal.shapes[shape]);
        let (mut before, mut after) = (vec![0; to.size(step.from)], Vec::new());
        self.value(value, Target { out: &mut before, passed, ..to.part(step.from, 0) }, path)?;
        (step.run)(&before, &mut after).or_else(|error| {
            refuse(path, format!("the migration to version {} failed: {error}", new.version()))
        })?;
        if let Some(definition) = new.definition() {
            self.migrated.note([&definition.name]);
        }
        to.put_encoded(&after);
        Ok(())
    }

    /// Goes one level down, and returns where the cells start.
    fn append_cells(
        &self,
        to: &mut Target<'_, '_>,
        item: ShapeId,
        len: usize,
        path: &Path<'_>,
    ) -> Result<usize, Refusal> {
        to.nesting += 1;
        if to.nesting > self.limits.nesting() {
            return refuse(path, "boxes and collections are nested past the limit");
        }
        let start = to.out.len();
        let end = start as u64 + len as u64 * stride(to.size(item)) as u64;
        let end = self.limits.check_bytes(end).or_else(|error| refuse(path, error))?;
        to.out.try_reserve(end - start).or_else(|error| refuse(path, error))?;
        to.out.resize(end, 0);
        Ok(start)
    }

    /// Fills an option, an array, a collection or a struct's fields with `items`, in their order.
    fn items<'v>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = Value<'v>>,
        passed: Passed,
        mut to: Target<'_, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let shapes = to.goal.shapes;
        let (item, capacity) = match &shapes[to.shape] {
            Shape::Option(item) => {
                let Some(value) = items.next() else { return Ok(()) };
                to.put(&[1], &[]);
                return self.value(value, Target { passed, ..to.part(*item, to.at + 1) }, path);
            }
            Shape::Struct(_, fields) => {
                let mut at = to.at;
                for (value, field) in items.zip(fields) {
                    let part = Target { passed, ..to.part(field.shape, at) };
                    self.value(value, part, &path.then(Step::Name(&field.name)))?;
                    at += shapes.size(field.shape);
                }
                return Ok(());
            }
            Shape::Array { item, .. } => (*item, None),
            Shape::List { item, max_len } => (*item, Some(*max_len)),
            Shape::Paged(item) | Shape::Set(item) | Shape::Map(item) => (*item, Some(u32::MAX)),
            _ => return refuse(path, "it was saved with parts, and now has none"),
        };
        let (mut at, mut step) = (to.at, shapes.size(item));
        if let Some(capacity) = capacity {
            to.put_len(items.len(), capacity, path)?;
            (at, step) = (self.append_cells(&mut to, item, items.len(), path)?, stride(step));
        }
        items.enumerate().try_for_each(|(index, value)| {
            let part = Target { passed, ..to.part(item, at + index * step) };
            self.value(value, part, &path.then(Step::Index(index)))
        })
    }

    fn fields(
        &mut self,
        saved: Fields<'_>,
        owner: &str,
        fields: &[Field],
        mut to: Target<'_, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let (mut saved, mut at) = (saved.collect(), to.at);
        for (value, field) in take_by_name(&mut saved, fields).into_iter().zip(fields) {
            let (path, mut part) = (path.then(Step::Name(&field.name)), to.part(field.shape, at));
            at += part.size(field.shape);
            match (value, &field.default) {
                (Some(value), _) => self.value(value, part, &path)?,
                (None, Some(default)) => {
                    part.put_encoded(default);
                    self.defaulted.note([owner, ".", &field.name]);
                }
                (None, None) => {
                    return refuse(
                        &path,
                        "the save has no such field: give it `#[persist(default)]` or `renamed_from`",
                    );
                }
            }
        }
        saved.into_iter().for_each(|(name, _)| self.dropped.note([owner, ".", name]));
        Ok(())
    }

    fn variant<'a>(
        &mut self,
        name: &str,
        value: Value<'_>,
        owner: &'a str,
        variants: &[Variant],
        mut to: Target<'a, '_>,
        path: &Path<'_>,
    ) -> Result<(), Refusal> {
        let path = path.then(Step::Name(name));
        let Some((index, fields)) = find_variant(variants, name).zip(variant_fields(value)) else {
            return refuse(
                &path,
                "this build has no such variant: name it in `renamed_from`, or add a migration",
            );
        };
        let tag_size = tag_size(variants);
        to.put(&index.to_le_bytes()[..tag_size], &[]);
        let part = to.part(variants[index].fields, to.at + tag_size);
        self.value(fields, Target { owner: Some(owner), ..part }, &path)
    }
}

/// The fields of an enum's current variant, as one struct.
fn variant_fields(value: Value<'_>) -> Option<Value<'_>> {
    let Shape::Enum(_, variants) = &value.shapes[value.shape] else { return None };
    let (index, rest) = split_tag(variants, value.cell);
    let shape = variants[index].fields;
    Some(Value { shape, cell: &rest[..value.shapes.size(shape)], ..value })
}

fn only_part(value: Value<'_>) -> Option<Value<'_>> {
    match value.kind() {
        ValueKind::Struct(mut fields) => fields.next().map(|(_, value)| value),
        ValueKind::List(mut items) => items.next(),
        _ => None,
    }
}

fn mismatch(pair: Pair<'_>) -> String {
    let (old, new) = pair.shapes();
    if old.version() != new.version() && new.definition().is_some() {
        let (old, new) = (old.version(), new.version());
        return format!(
            "it was saved at version {old}, and no migration leads from there to version {new}"
        );
    }
    let (old, new) = (pair.saved.describe(pair.old), pair.goal.shapes.describe(pair.new));
    format!(
        "it was saved as `{old}` and is now `{new}`: raise the version of the type that holds it, and add a migration"
    )
}
