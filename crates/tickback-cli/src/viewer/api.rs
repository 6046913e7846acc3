//! What the page asks, and the answers.

use std::collections::HashMap;

use serde_json::{Value, json};
use tickback::Tick;

use super::fields::{self, Field};
use super::frame::{Frame, Subject, summary, values_of};
use crate::error::{About, Result};
use crate::json;
use crate::parting::{Comparison, compare};
use crate::source::{Moment, NEEDS_GAME, Source};
use crate::terminal::{key_text, printable, progress};

const MAX_ROWS: usize = 200;
const MAX_POINTS: usize = 20_000;
const MAX_SAMPLES: usize = 64;
const MAX_MARKS: usize = 5_000;
const SUMMARY_BYTES: usize = 240;

struct Query(HashMap<String, String>);

impl Query {
    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn number<T: std::str::FromStr + Default>(&self, name: &str) -> T {
        self.text(name).parse().unwrap_or_default()
    }

    fn subject(&self) -> Subject {
        self.text("entity").parse().map_or(Subject::Resources, Subject::Entity)
    }
}

/// One file at the page's tick.
struct Pane {
    source: Source,
    frame: std::result::Result<Frame, String>,
    previous: Option<Frame>,
    /// The last search and what it found.
    search: Option<(String, Vec<usize>)>,
}

pub struct Api {
    panes: Vec<Pane>,
    tick: Option<Tick>,
    overview: Value,
}

impl Api {
    pub fn new(mut sources: Vec<Source>) -> Result<Self> {
        let files = sources.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let mut overview = json!({ "files": files });
        if let [left, right] = &mut sources[..] {
            overview["parting"] = match compare([left, right], progress("comparing")) {
                Ok(comparison) => describe_parting(&comparison),
                Err(error) => json!({ "text": format!("cannot compare: {error}") }),
            };
        }
        let panes = sources.into_iter().map(|source| Pane {
            source,
            frame: Err(String::new()),
            previous: None,
            search: None,
        });
        Ok(Self { panes: panes.collect(), tick: None, overview })
    }

    /// `None` for a route or a file that does not exist.
    pub fn answer(&mut self, route: &str, query: &str) -> Option<Value> {
        let query = Query(form_urlencoded::parse(query.as_bytes()).into_owned().collect());
        let file = Some(query.number("file")).filter(|file: &usize| *file < self.panes.len())?;
        let about_frame = match route {
            "/api/overview" => return Some(self.overview.clone()),
            "/api/series" => return Some(series(&mut self.panes[file].source, &query)),
            "/api/entities" => entities,
            "/api/fields" => subject_fields,
            "/api/plot" => plot,
            _ => return None,
        };
        self.go_to(Tick(query.number("tick")));
        let mut search = self.panes[file].search.take();
        let (pane, other) =
            (&self.panes[file], self.panes.get(1 - file).and_then(|pane| pane.frame.as_ref().ok()));
        let answer = match &pane.frame {
            Ok(frame) => about_frame(
                View { frame, previous: pane.previous.as_ref(), other, search: &mut search },
                &query,
            ),
            Err(error) => json!({ "error": error }),
        };
        self.panes[file].search = search;
        Some(answer)
    }

    fn go_to(&mut self, tick: Tick) {
        let Some(old) = Some(self.tick.replace(tick)).filter(|old| *old != Some(tick)) else {
            return;
        };
        for pane in
            self.panes.iter_mut().filter(|pane| old.is_none() || pane.source.log().is_some())
        {
            let shown = std::mem::replace(&mut pane.frame, Err(String::new())).ok();
            let has_previous = pane.source.log().is_some()
                && pane.source.ticks().is_some_and(|(first, _)| first < tick);
            pane.previous = None;
            if has_previous {
                let before = tick.saturating_sub(1);
                pane.previous = shown
                    .filter(|_| old == Some(before))
                    .or_else(|| Frame::read(&mut pane.source, before).ok());
            }
            pane.frame = Frame::read(&mut pane.source, tick).map_err(|error| error.to_string());
            pane.previous.take_if(|previous| !previous.is_exact);
        }
        self.panes.iter_mut().for_each(|pane| pane.search = None);
    }
}

fn describe_parting(comparison: &Comparison) -> Value {
    let Some(parting) = &comparison.parting else { return json!({ "text": "no differences" }) };
    let first = parting.diff.as_ref().and_then(|diff| diff.changes().next());
    // Only a tick with stored states has anything to show.
    let tick = parting.diff.as_ref().and_then(|diff| diff.tick).or(parting.tick);
    let text = first.map_or(parting.to_string(), |change| format!("{parting}: {change}"));
    let aside = comparison.aside().map(|aside| format!("; {aside}")).unwrap_or_default();
    json!({
        "tick": tick.map(json::tick),
        "entity": first.and_then(|change| change.entity()).map(|id| id.to_string()),
        "path": first.and_then(|change| change.path()),
        "text": text + &aside,
    })
}

fn describe(source: &Source) -> Result<Value> {
    let (events, checkpoints) = match source.log() {
        Some(log) => (log.events().about(&source.path)?, log.checkpoints()),
        None => Default::default(),
    };
    let listed = events.iter().take(MAX_MARKS).map(
        |event| json!({ "key": key_text(&event.key), "tick": json::tick(event.position.tick()) }),
    );
    let marks = checkpoints.iter().step_by(checkpoints.len().div_ceil(MAX_MARKS).max(1));
    let is_unfinished = source.log().is_some_and(|log| !log.is_finished());
    let notes = [
        source.needs_game().then(|| NEEDS_GAME.to_owned()),
        is_unfinished.then(|| "The recording was cut short, or its index is damaged.".into()),
        (events.len() > MAX_MARKS)
            .then(|| format!("Only the first {MAX_MARKS} of {} events are listed.", events.len())),
    ];
    Ok(json!({
        "name": printable(&source.path.file_name().unwrap_or_default().to_string_lossy()),
        "is_replay": source.log().is_some(),
        "ticks": source.ticks().map(|(first, last)| [first, last].map(json::tick)),
        "checkpoints": marks.map(|position| json::tick(position.tick())).collect::<Value>(),
        "events": listed.collect::<Value>(),
        "notes": notes.into_iter().flatten().collect::<Vec<_>>(),
    }))
}

struct View<'a> {
    frame: &'a Frame,
    previous: Option<&'a Frame>,
    other: Option<&'a Frame>,
    search: &'a mut Option<(String, Vec<usize>)>,
}

fn entities(View { frame, previous, other, search }: View<'_>, query: &Query) -> Value {
    let text = query.text("search");
    search.take_if(|(last, _)| last != text);
    let (_, found) =
        search.get_or_insert_with(|| (text.into(), frame.search(text, previous, other)));
    let page = found
        .iter()
        .skip(query.number("offset"))
        .take(query.number::<usize>("limit").min(MAX_ROWS));
    let rows = page.filter_map(|position| frame.nth(*position)).map(|row| {
        let subject = Subject::Entity(row.id());
        let own = frame.fields(subject);
        let [is_changed, is_different] = [previous, other].map(|then| then.is_some_and(|then| then.fields(subject) != own));
        let components = row.values().map(|(ty, _)| ty.name()).collect::<Vec<_>>().join(", ");
        json!({ "id": row.id().to_string(), "components": fields::clipped(components, SUMMARY_BYTES), "summary": summary(row, SUMMARY_BYTES), "is_changed": is_changed, "is_different": is_different })
    });
    json!({
        "total": frame.snapshot.entity_count(),
        "found": found.len(),
        "hash": frame.snapshot.state_hash().to_string(),
        "stored_tick": frame.stored_tick.filter(|_| !frame.is_exact).map(json::tick),
        "rows": rows.collect::<Value>(),
    })
}

fn subject_fields(View { frame, previous, other, .. }: View<'_>, query: &Query) -> Value {
    let Some(own) = frame.fields(query.subject()) else {
        return json!({ "error": "No such entity at this tick." });
    };
    let [before, beside] = [previous, other]
        .map(|then| then.map(|then| then.fields(query.subject()).unwrap_or_default()));
    let by_path = |fields: &[Field]| {
        fields
            .iter()
            .map(|field| (field.path.clone(), field.text.clone()))
            .collect::<HashMap<_, _>>()
    };
    let (now, then) =
        (by_path(&own), [&before, &beside].map(|fields| fields.as_deref().map(by_path)));

    // A field that is gone is a change too.
    let gone = before
        .iter()
        .flatten()
        .filter(|field| own.len() < fields::MAX_FIELDS && !now.contains_key(&field.path));
    let rows = own.iter().chain(gone).map(|field| {
        let text = |texts: &HashMap<String, String>| texts.get(&field.path).cloned().unwrap_or_else(|| "(absent)".into());
        let [was, other] = then.each_ref().map(|texts| texts.as_ref().map(text).filter(|then| *then != text(&now)));
        let target = field.target.filter(|_| now.contains_key(&field.path));
        json!({
            "path": field.path, "text": text(&now), "was": was, "other": other, "is_number": field.is_number,
            "target": target.map(|id| id.to_string()), "is_dangling": target.is_some_and(|id| frame.find(id).is_none()),
        })
    });
    json!({ "fields": rows.collect::<Value>(), "is_clipped": own.len() == fields::MAX_FIELDS })
}

fn plot(View { frame, .. }: View<'_>, query: &Query) -> Value {
    let choices = frame.vector_fields();
    let by_name = |name: &str| choices.iter().find(|(path, _)| path.to_lowercase().contains(name));
    let default = by_name("position")
        .or_else(|| by_name("translation"))
        .or(choices.first())
        .map_or("", |(path, _)| path);
    let path = Some(query.text("path")).filter(|path| !path.is_empty()).unwrap_or(default);

    let step = frame.snapshot.entity_count().div_ceil(MAX_POINTS).max(1);
    let selected = query.text("entity").parse().ok().and_then(|id| frame.find(id));
    let points = frame.snapshot.rows().step_by(step).chain(selected).filter_map(|row| {
        Some(json!([row.id().to_string(), fields::vector(fields::find(values_of(row), path)?)?]))
    });
    json!({ "path": path, "choices": choices, "step": step, "points": points.collect::<Value>() })
}

/// A number at each of a few ticks; `null` where it is absent, not finite, or not stored.
fn series(source: &mut Source, query: &Query) -> Value {
    let ticks =
        query.text("ticks").split(',').take(MAX_SAMPLES).filter_map(|tick| tick.parse().ok());
    let samples = ticks.map(|tick| {
        let snapshot = source
            .state(&Moment::Tick(Tick(tick)))
            .ok()
            .filter(|state| state.shortfall.is_none())?
            .snapshot;
        fields::number(fields::find(
            query.subject().values(snapshot, |id| snapshot.find(id))?,
            query.text("path"),
        )?)
    });
    json!(samples.collect::<Vec<_>>())
}
