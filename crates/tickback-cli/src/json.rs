//! Saved values as JSON that loses nothing, even in a reader whose only number is a double.

use std::io::{self, Write};

use serde::ser::{Serialize, Serializer};
use serde_json::json;
use tickback::diff::{Change, Side};
use tickback::inspect::{Fields, Value, ValueKind};
use tickback::replay::Position;
use tickback::{PersistentId, Tick};

use crate::difference::Difference;
use crate::error::Result;
use crate::terminal::{hex, is_control};

/// Raised only if a key is removed or changes its meaning.
const VERSION: u32 = 1;
const LARGEST_EXACT: u128 = (1 << 53) - 1;

/// A number, or its digits as a string if a double could not hold it.
pub fn unsigned(value: impl Into<u128>) -> serde_json::Value {
    match value.into() {
        value @ ..=LARGEST_EXACT => json!(value as u64),
        value => json!(value.to_string()),
    }
}

fn signed(value: i128) -> serde_json::Value {
    if value.unsigned_abs() <= LARGEST_EXACT {
        json!(value as i64)
    } else {
        json!(value.to_string())
    }
}

/// Goes through text, which has the shortest digits for the float's own width.
fn float(side: &Side) -> serde_json::Value {
    match side.to_string().parse::<f64>().unwrap_or(f64::NAN) {
        value if value.is_nan() => json!(format!("NaN:{}", side.bits().unwrap_or_default())),
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        value => json!(value),
    }
}

fn reference(id: PersistentId) -> serde_json::Value {
    json!({ "$entity": id.to_string() })
}

pub fn tick(tick: Tick) -> serde_json::Value {
    unsigned(tick.0)
}

pub fn position(position: Position) -> serde_json::Value {
    json!({ "tick": tick(position.tick()), "sequence": position.sequence() })
}

/// Written as it is walked, so a huge value costs no memory.
pub struct Saved<'a>(pub Value<'a>);

struct SavedFields<'a>(Fields<'a>);

impl Serialize for Saved<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0.kind() {
            ValueKind::Bool(value) => value.serialize(out),
            ValueKind::Unsigned(value) => unsigned(value).serialize(out),
            ValueKind::Signed(value) => signed(value).serialize(out),
            ValueKind::F32(value) => side(&Side::F32(value)).serialize(out),
            ValueKind::F64(value) => side(&Side::F64(value)).serialize(out),
            ValueKind::Char(value) => value.serialize(out),
            ValueKind::Id(id) => reference(id).serialize(out),
            ValueKind::Text(text) => text.serialize(out),
            ValueKind::Opaque(bytes) => out.collect_map([("$opaque", hex(bytes))]),
            ValueKind::Option(Some(inner)) if matches!(inner.kind(), ValueKind::Option(_)) => {
                out.collect_map([("Some", Self(inner))])
            }
            ValueKind::Option(inner) => inner.map(Self).serialize(out),
            ValueKind::List(items) | ValueKind::Set(items) => out.collect_seq(items.map(Self)),
            ValueKind::Map(entries) => out.collect_seq(
                entries.filter_map(Value::as_pair).map(|(key, value)| (Self(key), Self(value))),
            ),
            ValueKind::Struct(fields) => SavedFields(fields).serialize(out),
            ValueKind::Variant(name, fields) if fields.len() == 0 => name.serialize(out),
            ValueKind::Variant(name, fields) => out.collect_map([(name, SavedFields(fields))]),
            _ => out.collect_str(&self.0),
        }
    }
}

impl Serialize for SavedFields<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        out.collect_map(self.0.clone().map(|(name, value)| (name, Saved(value))))
    }
}

fn side(side: &Side) -> serde_json::Value {
    match side {
        Side::Absent => json!(null),
        Side::Bool(value) => json!(value),
        Side::Unsigned(value) => unsigned(*value),
        Side::Signed(value) => signed(*value),
        Side::F32(_) | Side::F64(_) => float(side),
        Side::Id(id) => reference(*id),
        Side::Text(text) => json!(text),
        _ => json!({ "$summary": side.to_string() }),
    }
}

fn change(change: &Change) -> serde_json::Value {
    let (kind, left, right) = match change {
        Change::EntityAdded(_) => ("entity_added", json!(null), json!(null)),
        Change::EntityRemoved(_) => ("entity_removed", json!(null), json!(null)),
        Change::Added { value, .. } => ("added", json!(null), side(value)),
        Change::Removed { value, .. } => ("removed", side(value), json!(null)),
        Change::Field { left, right, .. } => ("field", side(left), side(right)),
        Change::Counter { left, right, .. } => ("counter", unsigned(*left), unsigned(*right)),
        Change::Order { left, right, .. } => ("order", reference(*left), reference(*right)),
        _ => ("other", json!(null), json!(null)),
    };
    let entity = change.entity().map(|id| id.to_string());
    json!({ "kind": kind, "entity": entity, "path": change.path(), "left": left, "right": right, "text": change.to_string() })
}

pub fn changes(diff: &Difference) -> Vec<serde_json::Value> {
    diff.changes().map(change).collect()
}

/// Also escapes the control characters that JSON allows in a string, but a terminal would obey.
struct TerminalSafe<W>(W);

impl<W: Write> Write for TerminalSafe<W> {
    /// serde_json never splits a character between writes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, c)) = rest.char_indices().find(|(_, c)| *c != '\n' && is_control(*c)) {
            write!(self.0, "{}\\u{:04x}", &rest[..at], u32::from(c))?;
            rest = &rest[at + c.len_utf8()..];
        }
        self.0.write_all(rest.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn write_compact(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    Ok(serde_json::to_writer(TerminalSafe(out), value)?)
}

/// The keys of a command's result, after the one that gives their version.
pub fn versioned(result: &serde_json::Value) -> serde_json::Map<String, serde_json::Value> {
    let keys = result.as_object().into_iter().flatten();
    let keys = keys.map(|(key, value)| (key.clone(), value.clone()));
    [("json_version".into(), json!(VERSION))].into_iter().chain(keys).collect()
}

pub fn print(out: &mut impl Write, result: &serde_json::Value) -> Result<()> {
    serde_json::to_writer_pretty(TerminalSafe(&mut *out), &versioned(result))?;
    Ok(writeln!(out)?)
}
