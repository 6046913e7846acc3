//! `tickback dump`

use std::io::Write;
use std::path::Path;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;
use tickback::PersistentId;
use tickback::inspect::Row;
use tickback::replay::{Log, Position, Record, RecordKind};

use crate::error::{About, Cause, Result};
use crate::json::Saved;
use crate::source::{Moment, NEEDS_GAME, Source};
use crate::terminal::{hex, key_text};
use crate::{Verdict, fields, json};

/// One entity a line, which suits `grep` and holds only one in memory.
pub fn run(
    path: &Path,
    moment: Moment,
    entity: Option<PersistentId>,
    out: &mut impl Write,
) -> Result<Verdict> {
    let mut source = Source::open(path)?;
    let log = source.log().filter(|_| source.needs_game()).cloned();
    let state = source.state(&moment)?;
    let snapshot = state.snapshot;
    if let Some(id) = entity.filter(|id| snapshot.find(*id).is_none()) {
        return Err(Cause::NoSuchEntity(id)).about(path);
    }

    let counters =
        snapshot.counters().map(|(issuer, next)| json!({ "issuer": issuer.0, "next": next }));
    let mut head = json!({
        "tick": state.tick.map(json::tick),
        "exact": state.shortfall.is_none(),
        "world": json::unsigned(snapshot.world_id().0),
        "hash": snapshot.state_hash().to_string(),
        "counters": counters.collect::<Vec<_>>(),
    });
    if let Some((_, target)) = state.shortfall {
        head["requested_tick"] = json::tick(target.tick());
        head["note"] = json!(format!(
            "{NEEDS_GAME} This is the last stored state; `records` lead from it to the requested tick."
        ));
    }
    writeln!(out, "{{")?;
    for (name, value) in &json::versioned(&head) {
        write!(out, "  \"{name}\": ")?;
        json::write_compact(out, value)?;
        writeln!(out, ",")?;
    }
    if let Some((log, tick)) = log.zip(state.tick) {
        let (from, to) =
            state.shortfall.unwrap_or((Position::start_of(tick), Position::start_of(tick)));
        write_list(out, "records", records(&log, from, to).map(|record| record.about(path)))?;
        writeln!(out, ",")?;
    }
    write!(out, "  \"resources\": ")?;
    let resources = fields::resources(snapshot);
    json::write_compact(
        out,
        &Map(|| resources.iter().map(|(name, value)| (*name, Saved(*value)))),
    )?;
    writeln!(out, ",")?;
    write_list(
        out,
        "entities",
        snapshot
            .rows()
            .filter(|row| entity.is_none_or(|id| row.id() == id))
            .map(|row| Ok(Entity(row))),
    )?;
    writeln!(out, "\n}}")?;
    Ok(Verdict::Good)
}

/// The inputs and hashes from a stored state through the tick of `to`.
fn records(
    log: &Log,
    from: Position,
    to: Position,
) -> impl Iterator<Item = std::result::Result<serde_json::Value, tickback::replay::ReadError>> {
    let describe = move |Record { position, key, kind, .. }| {
        let mut entry = json::position(position);
        match kind {
            RecordKind::Input { bytes, .. } if position > from => {
                entry["input"] = json!(hex(&bytes))
            }
            RecordKind::Hash { hash, .. } if position >= from => {
                entry["hash"] = json!(hash.to_string())
            }
            _ => return None,
        }
        if let Some(key) = key {
            entry["key"] = json!(key_text(&key));
        }
        Some(entry)
    };
    let is_in_range = move |record: &std::result::Result<Record, _>| {
        record.as_ref().ok().is_none_or(|record| record.position.tick() <= to.tick())
    };
    log.records_from(from.tick())
        .take_while(is_in_range)
        .filter_map(move |record| record.map(describe).transpose())
}

fn write_list<T: Serialize>(
    out: &mut impl Write,
    name: &str,
    items: impl Iterator<Item = Result<T>>,
) -> Result<()> {
    write!(out, "  \"{name}\": [")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n    ", if index == 0 { "" } else { "," })?;
        json::write_compact(out, &item?)?;
    }
    Ok(write!(out, "\n  ]")?)
}

struct Entity<'a>(Row<'a>);

impl Serialize for Entity<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(Some(2))?;
        map.serialize_entry("id", &self.0.id().to_string())?;
        map.serialize_entry(
            "components",
            &Map(|| self.0.values().map(|(ty, value)| (ty.name(), Saved(value)))),
        )?;
        map.end()
    }
}

struct Map<F>(F);

impl<'a, F: Fn() -> I, I: Iterator<Item = (&'a str, Saved<'a>)>> Serialize for Map<F> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        out.collect_map(self.0())
    }
}
