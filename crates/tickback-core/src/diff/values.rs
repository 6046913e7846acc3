//! Compares two values field by field.

use foldhash::HashMap;

use super::entries::pair_entries;
use super::origin::{Origin, Pages};
use super::{Change, Collector, Side, opaque};
use crate::PersistentId;
use crate::inspect::{Fields, Items, Value, ValueKind};
use crate::persist::paged::items_per_page;
use crate::persist::shape::Shape;
use crate::value::{Path, Step};

pub(super) fn compare(
    diff: &mut Collector,
    entity: Option<PersistentId>,
    origins: [Origin<'_>; 2],
    left: Value<'_>,
    right: Value<'_>,
    same_schema: bool,
) {
    let ty = origins[0].ty;
    let mut comparer = Comparer { diff, entity, origins, same_schema };
    comparer.values(Some(left), Some(right), &Path::root(ty.name()), ty.is_hashed());
}

struct Comparer<'a> {
    diff: &'a mut Collector,
    entity: Option<PersistentId>,
    origins: [Origin<'a>; 2],
    same_schema: bool,
}

impl Comparer<'_> {
    fn values(
        &mut self,
        left: Option<Value<'_>>,
        right: Option<Value<'_>>,
        path: &Path<'_>,
        is_hashed: bool,
    ) {
        let [of_a, of_b] = self.origins;
        let sides = || (of_a.side(left), of_b.side(right));
        let (Some(a), Some(b)) = (left.map(Value::unboxed), right.map(Value::unboxed)) else {
            return self.report(path, is_hashed, sides);
        };
        let has_stubs = of_a.stubbed(a).or(of_b.stubbed(b)).is_some();
        if self.same_schema && !has_stubs && a.has_same_bytes(b) {
            return;
        }
        if has_stubs && !(of_a.can_descend(a) && of_b.can_descend(b)) {
            return match of_a.pages(a).zip(of_b.pages(b)).filter(|_| self.same_schema) {
                Some(pages) => self.pages(a, pages, path, is_hashed),
                None => of_a.with_whole(a, |a| {
                    of_b.with_whole(b, |b| self.values(Some(a), Some(b), path, is_hashed));
                }),
            };
        }
        let is_hashed = is_hashed && a.shapes[a.shape].is_hashed();
        let are_equal = match (a.kind(), b.kind()) {
            (ValueKind::Option(Some(a)), ValueKind::Option(Some(b))) => {
                return self.values(Some(a), Some(b), path, is_hashed);
            }
            (ValueKind::Struct(a), ValueKind::Struct(b)) => {
                return self.fields(a, b, path, is_hashed);
            }
            (ValueKind::Variant(name, a), ValueKind::Variant(other, b)) if name == other => {
                return self.fields(a, b, &path.then(Step::Name(name)), is_hashed);
            }
            (ValueKind::List(a), ValueKind::List(b)) => {
                return self.lists(a, b, 0, path, is_hashed);
            }
            (ValueKind::Set(a), ValueKind::Set(b)) => {
                return self.keyed(a, b, |item| Some((item, item)), path, is_hashed);
            }
            (ValueKind::Map(a), ValueKind::Map(b)) => {
                return self.keyed(a, b, Value::as_pair, path, is_hashed);
            }
            (ValueKind::Opaque(left), ValueKind::Opaque(right)) if left != right => {
                let opened = of_a.open(a).and_then(|a| Some((a, of_b.open(b)?)));
                let mut report =
                    |path: &Path<'_>, sides: &dyn Fn() -> _| self.report(path, is_hashed, sides);
                return opaque::compare([left, right], opened, path, &mut report);
            }
            (ValueKind::Opaque(_), ValueKind::Opaque(_))
            | (ValueKind::Option(None), ValueKind::Option(None)) => true,
            (ValueKind::Bool(a), ValueKind::Bool(b)) => a == b,
            (ValueKind::Unsigned(a), ValueKind::Unsigned(b)) => a == b,
            (ValueKind::Signed(a), ValueKind::Signed(b)) => a == b,
            (ValueKind::F32(a), ValueKind::F32(b)) => a.to_bits() == b.to_bits(),
            (ValueKind::F64(a), ValueKind::F64(b)) => a.to_bits() == b.to_bits(),
            (ValueKind::Char(a), ValueKind::Char(b)) => a == b,
            (ValueKind::Id(a), ValueKind::Id(b)) => a == b,
            (ValueKind::Text(a), ValueKind::Text(b)) => a == b,
            _ => false,
        };
        if !are_equal {
            self.report(path, is_hashed, sides);
        }
    }

    /// Both are of the shape of `paged`.
    fn pages(
        &mut self,
        paged: Value<'_>,
        (left, right): (Pages<'_>, Pages<'_>),
        path: &Path<'_>,
        is_hashed: bool,
    ) {
        let Shape::Paged(item) = paged.shapes[paged.shape] else { return };
        let page_items = items_per_page(paged.shapes.size(item));
        left.for_each_unshared(right, |index, pages| {
            let [left, right] = pages.map(|cells| Items::of_page(paged.shapes, item, cells));
            self.lists(left, right, index * page_items, path, is_hashed);
        });
    }

    /// `first` is the index of their first items.
    fn lists(
        &mut self,
        mut left: Items<'_>,
        mut right: Items<'_>,
        first: usize,
        path: &Path<'_>,
        is_hashed: bool,
    ) {
        let (mut index, len) = (first, first + left.len().max(right.len()));
        loop {
            index += if self.same_schema { left.skip_same(&mut right) } else { 0 };
            if index == len {
                return;
            }
            self.values(left.next(), right.next(), &path.then(Step::Index(index)), is_hashed);
            index += 1;
        }
    }

    fn fields(
        &mut self,
        mut left: Fields<'_>,
        mut right: Fields<'_>,
        path: &Path<'_>,
        is_hashed: bool,
    ) {
        let mut by_name: HashMap<&str, Value<'_>> =
            if self.same_schema { HashMap::default() } else { right.clone().collect() };
        while let Some((field, value)) = left.next_described() {
            let other = if self.same_schema {
                right.next().map(|(_, value)| value)
            } else {
                by_name.remove(&*field.name)
            };
            self.values(
                Some(value),
                other,
                &path.then(Step::Name(&field.name)),
                is_hashed && field.hashed,
            );
        }
        while let Some((field, value)) = right.next_described() {
            if by_name.contains_key(&*field.name) {
                let path = path.then(Step::Name(&field.name));
                self.values(None, Some(value), &path, is_hashed && field.hashed);
            }
        }
    }

    fn keyed<'v>(
        &mut self,
        left: Items<'v>,
        right: Items<'v>,
        split: fn(Value<'v>) -> Option<(Value<'v>, Value<'v>)>,
        path: &Path<'_>,
        is_hashed: bool,
    ) {
        let [left, right] = [left, right].map(|items| items.filter_map(split).collect::<Vec<_>>());
        for (key, left, right) in pair_entries(&left, &right, self.same_schema) {
            self.values(left, right, &path.then(Step::Key(key)), is_hashed);
        }
    }

    fn report(&mut self, path: &Path<'_>, is_hashed: bool, sides: impl FnOnce() -> (Side, Side)) {
        self.diff.push(is_hashed, || {
            let (left, right) = sides();
            Change::Field {
                entity: self.entity,
                type_name: self.origins[0].ty.name().into(),
                path: path.to_string(),
                left,
                right,
                is_hashed,
            }
        });
    }
}
