//! A saved shape beside the shape that it is to become, and the steps that may be taken from there.

use std::{iter, ptr};

use crate::persist::shape::{Definition, Field, Shape, ShapeId, Variant};
use crate::schema::Migration;
use crate::shape_table::Shapes;

/// How many wrappers may come or go around one value. A type can wrap itself without end.
const MAX_WRAPPERS: u8 = 8;
/// A table from a file can hold a box of itself.
const MAX_SPINE: usize = 64;

/// The shapes that values become, and the migrations among them.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub shapes: &'a Shapes,
    pub migrations: &'a [Migration],
}

/// The wrappers that have been passed since the last step down into a field or an item.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Passed {
    count: u8,
    old: Side,
    new: Side,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Side {
    a_struct: bool,
    a_named_field: bool,
    /// A wrapper on the other side had this side's version, so what it wraps need not have it.
    is_version_met: bool,
}

/// Identifies a pair for as long as both tables live.
pub(super) type PairKey = (usize, ShapeId, usize, ShapeId, Passed);

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub saved: &'a Shapes,
    pub old: ShapeId,
    pub goal: Goal<'a>,
    pub new: ShapeId,
    pub passed: Passed,
}

impl<'a> Pair<'a> {
    pub fn key(self) -> PairKey {
        let [saved, goal] = [self.saved, self.goal.shapes].map(|table| ptr::from_ref(table).addr());
        (saved, self.old, goal, self.new, self.passed)
    }

    pub fn shapes(self) -> (&'a Shape, &'a Shape) {
        (&self.saved[self.old], &self.goal.shapes[self.new])
    }

    /// A field or an item of each.
    pub fn parts(self, old: ShapeId, new: ShapeId) -> Self {
        self.with(old, new, Passed::default())
    }

    fn with(self, old: ShapeId, new: ShapeId, passed: Passed) -> Self {
        Self { old: unboxed(self.saved, old), new: unboxed(self.goal.shapes, new), passed, ..self }
    }

    pub fn has_passed_wrappers(self) -> bool {
        self.passed.count > 0
    }

    pub fn versions(self) -> (u32, u32) {
        let version =
            |shape: &Shape, side: Side| if side.is_version_met { 1 } else { shape.version() };
        let (old, new) = self.shapes();
        (version(old, self.passed.old), version(new, self.passed.new))
    }

    /// Whether the new type is a wrapper that the old one is named in.
    pub fn new_holds_old(self) -> bool {
        holds(self.goal.shapes, self.new, self.shapes().0)
    }

    pub fn old_holds_new(self) -> bool {
        holds(self.saved, self.old, self.shapes().1)
    }

    /// The last step of the chain of migrations from `version` to the new type.
    pub fn migration_from(self, version: u32) -> Option<usize> {
        let start = |(_, step): &(usize, &Migration)| self.goal.shapes[step.from].version();
        let steps = self.goal.migrations.iter().enumerate();
        let steps = steps.filter(|step| step.1.to == self.new && start(step) >= version);
        steps.min_by_key(start).map(|(index, _)| index)
    }

    /// The old type beside what that migration takes.
    pub fn before_migration(self, index: usize) -> Self {
        self.with(self.old, self.goal.migrations[index].from, self.passed)
    }

    fn one_more(self) -> Option<Passed> {
        let count = self.passed.count + 1;
        (count <= MAX_WRAPPERS).then_some(Passed { count, ..self.passed })
    }

    /// The old type beside the only field or the item of the new one.
    pub fn wrapped(self) -> Option<Self> {
        let (mut passed, (old_version, version)) = (self.one_more()?, self.versions());
        passed.new.is_version_met = false;
        let inner = match self.shapes().1 {
            Shape::Option(item)
            | Shape::List { item, .. }
            | Shape::Paged(item)
            | Shape::Set(item)
            | Shape::Array { item, len: 1 } => *item,
            Shape::Struct(definition, fields) => {
                let inner = pass_field(fields, &mut passed.new, passed.old)?;
                let meets_version = version > 1 && version == old_version && !self.new_holds_old();
                passed.old.is_version_met |= meets_version;
                // A raised version says that the meaning has changed, and wrapping must not skip that.
                let needs_no_migration = version == 1
                    || meets_version
                    || (self.new_holds_old()
                        && !passed.old.a_struct
                        && self.migration_from(1).is_none());
                (needs_no_migration && !has_other_version(self.saved, self.old, definition))
                    .then_some(inner)?
            }
            _ => return None,
        };
        Some(self.with(self.old, inner, passed))
    }

    /// The only field or item of the old type beside the new one.
    pub fn unwrapped(self) -> Option<Self> {
        let (mut passed, (version, new_version)) = (self.one_more()?, self.versions());
        passed.old.is_version_met = false;
        let inner = match self.shapes().0 {
            Shape::Array { item, len: 1 } => *item,
            Shape::Struct(_, fields) => {
                let inner = pass_field(fields, &mut passed.old, passed.new)?;
                let meets_version = version > 1 && version == new_version && !self.old_holds_new();
                passed.new.is_version_met |= meets_version;
                (meets_version || self.may_dissolve_old()).then_some(inner)?
            }
            _ => return None,
        };
        Some(self.with(inner, self.new, passed))
    }

    /// Whether the old struct may go. It may not if another version of it could be taking its place.
    pub fn may_dissolve_old(self) -> bool {
        let Some(definition) = self.shapes().0.definition() else { return true };
        let is_held = |new: &Definition| {
            named_along(self.saved, self.old).any(|inner| inner.name == new.name)
        };
        !has_other_version(self.goal.shapes, self.new, definition)
            && (self.versions().0 == 1
                || (!self.passed.new.a_struct
                    && named_along(self.goal.shapes, self.new).next().is_none_or(is_held)))
    }
}

/// Leaving a field `a` and entering a field `b` would take an unrelated field for a renamed one.
fn pass_field(fields: &[Field], side: &mut Side, other: Side) -> Option<ShapeId> {
    let [field] = fields else { return None };
    side.a_struct = true;
    side.a_named_field |= !is_tuple(fields);
    (!(side.a_named_field && other.a_named_field)).then_some(field.shape)
}

pub(super) fn is_tuple(fields: &[Field]) -> bool {
    fields.iter().enumerate().all(|(index, field)| field.name.parse() == Ok(index))
}

fn unboxed(shapes: &Shapes, id: ShapeId) -> ShapeId {
    let inner = |id: &ShapeId| match shapes[*id] {
        Shape::Boxed(item) => Some(item),
        _ => None,
    };
    iter::successors(Some(id), inner).take(MAX_SPINE).last().unwrap_or(id)
}

/// The named types among `id` and all that it merely wraps, from the outside in.
fn named_along(shapes: &Shapes, id: ShapeId) -> impl Iterator<Item = &Definition> {
    let inner = |shape: &&Shape| match shape {
        Shape::Struct(_, fields) if fields.len() == 1 => Some(&shapes[fields[0].shape]),
        Shape::Option(item)
        | Shape::Boxed(item)
        | Shape::Set(item)
        | Shape::List { item, .. }
        | Shape::Paged(item)
        | Shape::Array { item, .. } => Some(&shapes[*item]),
        _ => None,
    };
    let spine = iter::successors(Some(&shapes[id]), inner).take(MAX_SPINE);
    spine.filter_map(Shape::definition).filter(|definition| !definition.name.is_empty())
}

fn holds(shapes: &Shapes, outer: ShapeId, inner: &Shape) -> bool {
    inner.definition().is_some_and(|inner| {
        shapes[outer].definition().is_none_or(|outer| outer.name != inner.name)
            && named_along(shapes, outer).any(|held| held.name == inner.name)
    })
}

fn has_other_version(shapes: &Shapes, id: ShapeId, of: &Definition) -> bool {
    named_along(shapes, id).any(|other| other.name == of.name && other.version != of.version)
}

/// Takes out of `saved` what each of `fields` is loaded from.
pub(super) fn take_by_name<T>(saved: &mut Vec<(&str, T)>, fields: &[Field]) -> Vec<Option<T>> {
    let mut take = |name: &str| {
        saved.iter().position(|(other, _)| *other == name).map(|position| saved.remove(position).1)
    };
    // Current names first, so that a former name cannot take another field's value.
    let mut taken: Vec<_> = fields.iter().map(|field| take(&field.name)).collect();
    for (taken, field) in taken.iter_mut().zip(fields).filter(|(taken, _)| taken.is_none()) {
        *taken = field.former_names.iter().find_map(|name| take(name));
    }
    taken
}

pub(super) fn find_variant(variants: &[Variant], name: &str) -> Option<usize> {
    let by_former_name = || variants.iter().position(|other| other.former_names.contains(&name));
    variants.iter().position(|other| other.name == name).or_else(by_former_name)
}
