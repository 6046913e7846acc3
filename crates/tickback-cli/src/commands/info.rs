//! `tickback info`

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use tickback::replay::Log;
use tickback::{SaveFile, SchemaInfo, Snapshot, StateHash};

use crate::error::{About, Result};
use crate::source::{Contents, Moment, NEEDS_GAME, Source};
use crate::terminal::{key_text, printable};
use crate::{Verdict, json};

/// How many checkpoints and events the text lists. JSON has them all.
const LISTED: usize = 20;

pub fn run(path: &Path, as_json: bool, out: &mut impl Write) -> Result<Verdict> {
    let mut source = Source::open(path)?;
    let schema = source.schema().clone();
    let mut info = match &source.contents {
        Contents::Save(save) => describe_save(save),
        Contents::Replay(reader) => describe_replay(reader.log(), path)?,
    };
    info["file_bytes"] = json::unsigned(source.input.byte_len().about(path)?);
    info["hash_version"] = json!(StateHash::VERSION);
    info["schema_fingerprint"] = json!(schema.fingerprint().to_string());

    // What the header and the index say is worth showing even if the last state is damaged.
    let is_empty = source.log().is_some_and(|log| log.end().is_none());
    let state = (!is_empty).then(|| source.state(&Moment::End)).transpose();
    let shown = state.as_ref().ok().and_then(Option::as_ref);
    info["state"] = json!(shown.map(|state| json!({
        "tick": state.tick.map(json::tick),
        "hash": state.snapshot.state_hash().to_string(),
        "entities": state.snapshot.entity_count(),
        "bytes": state.snapshot.byte_len(),
    })));
    info["types"] = describe_types(&schema, shown.map(|state| state.snapshot));
    if as_json {
        json::print(out, &info)?
    } else {
        print_text(&info, out)?
    }
    state.map(|_| Verdict::Good)
}

fn describe_save(save: &SaveFile) -> Value {
    json!({
        "kind": "save",
        "format_version": save.snapshot().schema().format_version(),
        "label": save.label(),
        "world": json::unsigned(save.snapshot().world_id().0),
        "scoped": save.snapshot().is_scoped(),
        "compressed": save.is_compressed(),
        "tick": save.tick().map(json::tick),
    })
}

fn describe_replay(log: &Log, path: &Path) -> Result<Value> {
    let (header, events) = (log.header(), log.events().about(path)?);
    let events = events.iter().map(|event| {
        let mut entry = json::position(event.position);
        entry["key"] = json!(key_text(&event.key));
        entry
    });
    Ok(json!({
        "kind": "replay",
        "format_version": header.version(),
        "label": header.label(),
        "world": json::unsigned(header.world_id().0),
        "scoped": header.scope().is_some(),
        "build": header.build(),
        "build_fingerprint": header.build_fingerprint().to_string(),
        "input_fingerprint": header.input_fingerprint().map(|fingerprint| fingerprint.to_string()),
        "needs_game": header.input_fingerprint().is_some(),
        "finished": log.is_finished(),
        "first_tick": log.first_tick().map(json::tick),
        "last_tick": log.last_tick().map(json::tick),
        "entry_bytes": json::unsigned(log.entry_bytes()),
        "checkpoint_bytes": json::unsigned(log.checkpoint_bytes()),
        "checkpoints": log.checkpoints().into_iter().map(json::position).collect::<Value>(),
        "events": events.collect::<Value>(),
    }))
}

fn describe_types(schema: &SchemaInfo, snapshot: Option<&Snapshot>) -> Value {
    let mut usage = BTreeMap::<_, (usize, usize)>::new();
    if let Some(snapshot) = snapshot {
        let columns = snapshot
            .tables()
            .flat_map(|table| table.columns().map(move |column| (column, table.len())));
        for (column, rows) in columns.chain(snapshot.resources().map(|column| (column, 1))) {
            let (count, bytes) = usage.entry(column.saved_type().index()).or_default();
            (*count, *bytes) = (*count + rows, *bytes + column.byte_len());
        }
    }
    let types = schema.types().iter().map(|ty| {
        let (count, bytes) = usage.get(&ty.index()).copied().unwrap_or_default();
        json!({
            "name": ty.name(), "role": ty.role().to_string(), "version": ty.version(), "hashed": ty.is_hashed(),
            "count": count, "bytes": bytes, "fields": ty.describe(),
        })
    });
    types.collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Bool(value) => if *value { "yes" } else { "no" }.into(),
        other => other.to_string(),
    }
}

fn print_text(info: &Value, out: &mut impl Write) -> Result<()> {
    let items = |name: &str| info[name].as_array().map_or(&[][..], Vec::as_slice);
    for (name, value) in info.as_object().into_iter().flatten() {
        if !(value.is_null() || value.is_array() || value.is_object() || value == "") {
            writeln!(out, "{:<19} {}", name.replace('_', " "), text(value))?;
        }
    }
    for name in ["checkpoints", "events"].into_iter().filter(|name| !items(name).is_empty()) {
        writeln!(out, "\n{name}: {}", items(name).len())?;
        for item in items(name).iter().take(LISTED) {
            let key = item.get("key").map(|key| format!("  {}", text(key))).unwrap_or_default();
            writeln!(out, "  tick {}{key}", text(&item["tick"]))?;
        }
        if items(name).len() > LISTED {
            writeln!(out, "  and {} more, which --json lists", items(name).len() - LISTED)?;
        }
    }
    if let Some(state) = info["state"].as_object() {
        let at = if state["tick"].is_null() {
            String::new()
        } else {
            format!(" at tick {}", text(&state["tick"]))
        };
        writeln!(
            out,
            "\nstate{at}: {} entities, {} bytes, hash {}",
            state["entities"],
            state["bytes"],
            text(&state["hash"])
        )?;
    }
    let width =
        items("types").iter().map(|ty| text(&ty["name"]).chars().count()).fold(4, usize::max);
    writeln!(
        out,
        "\n{:<width$}  {:<15}  {:>7}  {:>9}  {:>11}  fields",
        "type", "role", "version", "count", "bytes"
    )?;
    for ty in items("types") {
        let [name, role, version, count, bytes, fields] =
            ["name", "role", "version", "count", "bytes", "fields"].map(|key| text(&ty[key]));
        writeln!(
            out,
            "{name:<width$}  {role:<15}  {version:>7}  {count:>9}  {bytes:>11}  {fields}"
        )?;
    }
    if info["needs_game"] == true {
        writeln!(
            out,
            "\n{NEEDS_GAME}\n`dump --tick N` shows the last stored state, and the inputs and hashes since."
        )?;
    }
    Ok(())
}
