//! A value as a flat list of paths, which is how the page names, compares and plots fields.

use std::fmt::{self, Write};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tickback::PersistentId;
use tickback::inspect::{Value, ValueKind};

/// The most fields that one entity shows.
pub const MAX_FIELDS: usize = 2000;
const MAX_TEXT_BYTES: usize = 400;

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

pub enum Next {
    Enter,
    Skip,
    Stop,
}

/// Visits `value` and its parts, with the paths that a diff prints. Returns `false` if it was stopped.
pub fn walk<'a>(
    value: Value<'a>,
    path: &mut String,
    visit: &mut impl FnMut(&str, Value<'a>) -> Next,
) -> bool {
    if let ValueKind::Option(Some(inner)) = value.kind() {
        return walk(inner, path, visit);
    }
    match visit(path, value) {
        Next::Enter => {}
        next => return matches!(next, Next::Skip),
    }
    let mut enter = |step: fmt::Arguments<'_>, part| {
        let len = path.len();
        path.push_str(&clipped(step, MAX_TEXT_BYTES));
        let goes_on = walk(part, path, visit);
        path.truncate(len);
        goes_on
    };
    match value.kind() {
        ValueKind::Struct(mut fields) => {
            fields.all(|(name, field)| enter(format_args!(".{name}"), field))
        }
        ValueKind::Variant(variant, mut fields) => {
            fields.all(|(name, field)| enter(format_args!(".{variant}.{name}"), field))
        }
        ValueKind::List(items) | ValueKind::Set(items) => {
            items.enumerate().all(|(index, item)| enter(format_args!("[{index}]"), item))
        }
        ValueKind::Map(entries) => entries
            .filter_map(Value::as_pair)
            .all(|(key, value)| enter(format_args!("[{key}]"), value)),
        _ => true,
    }
}

/// The part of these components or resources at `wanted`.
pub fn find<'a>(
    mut values: impl Iterator<Item = (&'a str, Value<'a>)>,
    wanted: &str,
) -> Option<Value<'a>> {
    let mut found = None;
    let mut visit = |path: &str, value| match wanted.strip_prefix(path) {
        Some("") => {
            found = Some(value);
            Next::Stop
        }
        Some(_) => Next::Enter,
        None => Next::Skip,
    };
    values.all(|(name, value)| {
        !wanted.starts_with(name) || walk(value, &mut name.into(), &mut visit)
    });
    found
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

#[derive(PartialEq)]
pub struct Field {
    pub path: String,
    pub text: String,
    pub target: Option<PersistentId>,
    pub is_number: bool,
}

/// The first [`MAX_FIELDS`] fields.
pub fn flatten<'a>(mut values: impl Iterator<Item = (&'a str, Value<'a>)>) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut visit = |path: &str, value: Value<'_>| {
        // The digest makes a change visible where the text alone would not.
        let digest = |bytes: &[u8]| {
            format!("({:016x})", BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes))
        };
        let text = match value.kind() {
            ValueKind::Struct(parts) if parts.len() > 0 => return Next::Enter,
            ValueKind::Struct(_) => "present".into(),
            ValueKind::Variant(name, _) => name.into(),
            ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Map(items) => {
                match items.len() {
                    2..=4 if vector(value).is_some() => return Next::Enter,
                    len => format!("{len} items"),
                }
            }
            ValueKind::F32(value) if value.is_nan() => format!("NaN ({:#010x})", value.to_bits()),
            ValueKind::F64(value) if value.is_nan() => format!("NaN ({:#018x})", value.to_bits()),
            ValueKind::Opaque(bytes) => format!("{value} {}", digest(bytes)),
            ValueKind::Text(text) if text.len() > MAX_TEXT_BYTES / 2 => {
                format!("{} {}", clipped(value, MAX_TEXT_BYTES), digest(text.as_bytes()))
            }
            _ => value.to_string(),
        };
        let target = if let ValueKind::Id(id) = value.kind() { Some(id) } else { None };
        fields.push(Field { path: path.into(), text, target, is_number: number(value).is_some() });
        if fields.len() < MAX_FIELDS { Next::Enter } else { Next::Stop }
    };
    values.all(|(name, value)| walk(value, &mut name.into(), &mut visit));
    fields
}
