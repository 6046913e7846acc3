//! The parts of a value by their paths, as in `inventory.items[2].count`.

use std::fmt::{self, Write};

use tickback::Snapshot;
use tickback::inspect::{Row, Value, ValueKind};

/// A step of a path is cut off here, since a map's key can be of any size.
const MAX_STEP_BYTES: usize = 400;

/// An entity's components, or the resources, by name.
pub type Values<'a> = Vec<(&'a str, Value<'a>)>;

pub fn components(row: Row<'_>) -> Values<'_> {
    row.values().map(|(ty, value)| (ty.name(), value)).collect()
}

pub fn resources(snapshot: &Snapshot) -> Values<'_> {
    let columns = snapshot.resources();
    columns.filter_map(|column| Some((column.saved_type().name(), column.value(0)?))).collect()
}

/// Stops formatting at `limit` bytes, so that a huge value costs no more than a small one.
pub fn clipped(value: impl fmt::Display, limit: usize) -> String {
    struct Clip(String, usize);
    impl Write for Clip {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let room = self.1 - self.0.len();
            self.0.push_str(&text[..text.floor_char_boundary(room)]);
            if text.len() > room { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut clip = Clip(String::new(), limit);
    if write!(clip, "{value}").is_err() {
        clip.0.push('…');
    }
    clip.0
}

/// A path has no step for `Some`.
pub fn unwrapped(mut value: Value<'_>) -> Value<'_> {
    while let ValueKind::Option(Some(inner)) = value.kind() {
        value = inner;
    }
    value
}

/// The parts of `value`, each with the step that a diff prints for it.
pub fn parts<'a>(value: Value<'a>) -> Box<dyn Iterator<Item = (String, Value<'a>)> + 'a> {
    match unwrapped(value).kind() {
        ValueKind::Struct(fields) => {
            Box::new(fields.map(|(name, field)| (format!(".{name}"), field)))
        }
        ValueKind::Variant(variant, fields) => {
            Box::new(fields.map(move |(name, field)| (format!(".{variant}.{name}"), field)))
        }
        ValueKind::List(items) | ValueKind::Set(items) => {
            Box::new(items.enumerate().map(|(index, item)| (format!("[{index}]"), item)))
        }
        ValueKind::Map(entries) => Box::new(
            entries
                .filter_map(Value::as_pair)
                .map(|(key, value)| (format!("[{}]", clipped(key, MAX_STEP_BYTES)), value)),
        ),
        _ => Box::new(std::iter::empty()),
    }
}

/// Visits `value` and its parts while `visit` returns `true`. Says whether it came to the end.
pub fn walk<'a>(
    value: Value<'a>,
    path: &mut String,
    visit: &mut impl FnMut(&str, Value<'a>) -> bool,
) -> bool {
    visit(path, unwrapped(value))
        && parts(value).all(|(step, part)| {
            let len = path.len();
            path.push_str(&step);
            let goes_on = walk(part, path, visit);
            path.truncate(len);
            goes_on
        })
}

/// What follows `start` in `path`, if `start` ends between two steps.
pub fn after<'p>(path: &'p str, start: &str) -> Option<&'p str> {
    path.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Follows `path` as far as it leads. Returns the value there, and the rest of the path.
pub fn follow<'a, 'p>(values: &Values<'a>, path: &'p str) -> Option<(Value<'a>, &'p str)> {
    // A saved name may itself hold a dot, so the longest counts.
    let roots = values.iter().filter_map(|(name, value)| Some((*value, after(path, name)?)));
    let (mut value, mut rest) = roots.min_by_key(|(_, rest)| rest.len())?;
    while let Some(next) = step(value, rest) {
        (value, rest) = next;
    }
    Some((unwrapped(value), rest))
}

fn step<'a, 'p>(value: Value<'a>, path: &'p str) -> Option<(Value<'a>, &'p str)> {
    match unwrapped(value).kind() {
        _ if path.is_empty() => None,
        ValueKind::List(mut items) | ValueKind::Set(mut items) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            Some((items.nth(index.parse().ok()?)?, rest))
        }
        // A shell takes the quotes off a key, and a user leaves out the # of an id.
        _ => parts(value).find_map(|(step, part)| {
            let bare = || after(path, &step.replace(['"', '#'], ""));
            Some((part, after(path, &step).or_else(bare)?))
        }),
    }
}

pub fn find<'a>(values: &Values<'a>, path: &str) -> Option<Value<'a>> {
    follow(values, path).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}

/// Whether two values are equal in every bit, even under two schemas.
pub fn are_same(left: Value<'_>, right: Value<'_>) -> bool {
    use ValueKind as K;
    match (left.kind(), right.kind()) {
        (K::Bool(a), K::Bool(b)) => a == b,
        (K::Unsigned(a), K::Unsigned(b)) => a == b,
        (K::Signed(a), K::Signed(b)) => a == b,
        (K::F32(a), K::F32(b)) => a.to_bits() == b.to_bits(),
        (K::F64(a), K::F64(b)) => a.to_bits() == b.to_bits(),
        (K::Char(a), K::Char(b)) => a == b,
        (K::Id(a), K::Id(b)) => a == b,
        (K::Text(a), K::Text(b)) => a == b,
        (K::Opaque(a), K::Opaque(b)) => a == b,
        (K::Option(Some(a)), K::Option(Some(b))) => are_same(a, b),
        (K::Option(None), K::Option(None)) => true,
        (K::List(a), K::List(b)) | (K::Set(a), K::Set(b)) | (K::Map(a), K::Map(b)) => {
            a.len() == b.len() && a.zip(b).all(|(a, b)| are_same(a, b))
        }
        (K::Struct(a), K::Struct(b)) => have_same_fields(a, b),
        (K::Variant(left, a), K::Variant(right, b)) => left == right && have_same_fields(a, b),
        _ => false,
    }
}

/// By name, since another schema may have them in another order.
pub fn have_same_fields<'a>(
    mut left: impl ExactSizeIterator<Item = (&'a str, Value<'a>)>,
    right: impl ExactSizeIterator<Item = (&'a str, Value<'a>)> + Clone,
) -> bool {
    left.len() == right.len()
        && left.all(|(name, a)| right.clone().any(|(other, b)| name == other && are_same(a, b)))
}

pub fn number(value: Value<'_>) -> Option<f64> {
    match value.kind() {
        ValueKind::Unsigned(value) => Some(value as f64),
        ValueKind::Signed(value) => Some(value as f64),
        ValueKind::F32(value) => Some(value.into()),
        ValueKind::F64(value) => Some(value),
        _ => None,
    }
}

/// The numbers of a struct or a list of two to four of them.
pub fn vector(value: Value<'_>) -> Option<Vec<f64>> {
    match value.kind() {
        ValueKind::Struct(fields) if (2..=4).contains(&fields.len()) => {
            fields.map(|(_, field)| number(field)).collect()
        }
        ValueKind::List(items) if (2..=4).contains(&items.len()) => items.map(number).collect(),
        _ => None,
    }
}
