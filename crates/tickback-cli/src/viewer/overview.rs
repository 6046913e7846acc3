//! What the page learns once: the files, and where they part.

use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};
use tickback::Tick;

use super::series::Known;
use crate::error::{About, Result};
use crate::json;
use crate::parting::{Comparison, Reason, compare};
use crate::source::{Contents, NEEDS_GAME, Source};
use crate::terminal::{key_text, printable, progress};

const MAX_MARKS: usize = 5_000;
/// The page counts in doubles.
const LAST_EXACT_TICK: Tick = Tick((1 << 53) - 1);

pub fn describe(sources: &mut [Source], known: &[Known]) -> Result<Value> {
    let files = sources.iter().zip(known).map(|(source, known)| describe_file(source, known));
    let mut overview = json!({ "files": files.collect::<Result<Vec<_>>>()? });
    if let [left, right] = sources {
        for (index, title) in titles([&left.path, &right.path]).iter().enumerate() {
            overview["files"][index]["name"] = json!(printable(title));
        }
        let has_inputs = left.needs_game() || right.needs_game();
        overview["parting"] = match compare([left, right], progress("comparing")) {
            Ok(comparison) => describe_parting(&comparison, has_inputs),
            Err(error) => json!({ "text": printable(&format!("cannot compare: {error}")) }),
        };
    }
    Ok(overview)
}

/// The shortest ends of the paths that tell them apart.
fn titles(paths: [&Path; 2]) -> [String; 2] {
    let whole = paths.map(|path| path::absolute(path).unwrap_or_else(|_| path.into()));
    let [left, right] = whole.each_ref().map(|path| path.components().rev());
    let ends = |kept| {
        whole.each_ref().map(|path| {
            let skipped = path.components().count().saturating_sub(kept);
            path.components().skip(skipped).collect::<PathBuf>().display().to_string()
        })
    };
    match left.zip(right).position(|(left, right)| left != right) {
        Some(shared) => ends(shared + 1),
        None => [1, 2].map(|number| format!("{} ({number})", ends(1)[0])),
    }
}

fn describe_parting(comparison: &Comparison, has_inputs: bool) -> Value {
    let Some(parting) = &comparison.parting else {
        let text = match comparison.compared {
            0 => "unknown whether they differ: they store no state or hash of the same tick".into(),
            count if has_inputs => {
                format!(
                    "no differences in the {count} states and hashes that both store; the rest is unknown"
                )
            }
            _ => "no differences".into(),
        };
        return json!({ "text": text, "is_equal": true });
    };
    let first = parting.diff.as_ref().and_then(|diff| diff.changes().next());
    // Only a tick with stored states has anything to show.
    let stored = parting.diff.as_ref().and_then(|diff| diff.tick);
    let tick = match parting.reason {
        Reason::Range([Some((a, _)), Some((b, _))]) if a != b => Some(a.max(b)),
        _ => stored.or(parting.tick),
    };
    let later = stored.filter(|_| stored != parting.tick);
    let later =
        later.map(|tick| format!("; in the stored states of tick {tick}")).unwrap_or_default();
    let text = first.map_or(parting.to_string(), |change| format!("{parting}{later}: {change}"));
    let aside = comparison.aside().map(|aside| format!("; {aside}")).unwrap_or_default();
    json!({
        "tick": tick.map(json::tick),
        "mark": parting.tick.filter(|_| !matches!(parting.reason, Reason::Range(_))).map(json::tick),
        "entity": first.and_then(|change| change.entity()).map(|id| id.to_string()),
        "path": first.and_then(|change| change.path()),
        "text": printable(&(text + &aside)),
    })
}

fn describe_file(source: &Source, known: &Known) -> Result<Value> {
    let (events, is_scoped) = match &source.contents {
        Contents::Save(save) => (Vec::new(), save.snapshot().is_scoped()),
        Contents::Replay(reader) => {
            (reader.log().events().about(&source.path)?, reader.log().header().scope().is_some())
        }
    };
    let listed = events.iter().take(MAX_MARKS).map(|event| {
        let mut entry = json::position(event.position);
        // To the page, empty text means no event.
        entry["key"] =
            json!(if event.key.is_empty() { "hex:".into() } else { key_text(&event.key) });
        entry
    });
    let stride = known.marks().len().div_ceil(MAX_MARKS).max(1);
    let notes = [
        source.needs_game().then(|| NEEDS_GAME.to_owned()),
        is_scoped.then(|| "Only a part of the world was saved.".into()),
        (events.len() > MAX_MARKS)
            .then(|| format!("Only the first {MAX_MARKS} of {} events are listed.", events.len())),
        (stride > 1).then(|| format!("The bar marks 1 in {stride} stored states.")),
        (source.log().and_then(|log| log.last_tick()) > Some(LAST_EXACT_TICK)).then(|| {
            format!("Ticks past {LAST_EXACT_TICK} are rounded here; `tickback dump` is exact.")
        }),
    ];
    Ok(json!({
        "name": printable(&source.path.file_name().unwrap_or_default().to_string_lossy()),
        "is_replay": source.log().is_some(),
        "needs_game": source.needs_game(),
        "ticks": source.ticks().map(|(first, last)| [first, last].map(json::tick)),
        "marks": known.marks().iter().step_by(stride).copied().map(json::tick).collect::<Value>(),
        "events": listed.collect::<Value>(),
        "notes": notes.into_iter().flatten().collect::<Vec<_>>(),
    }))
}
