//! What the page asks, and the answers.

use serde_json::{Value, json};
use tickback::Tick;
use tickback::replay::ReadError;

use super::check::Check;
use super::frame::{Frame, View};
use super::query::Query;
use super::search::{Found, search, summary};
use super::series::{self, Known};
use super::{details, overview};
use crate::error::{Cause, Error, Result};
use crate::source::{Moment, Source};
use crate::terminal::{key_bytes, printable};
use crate::{fields, json};

const MAX_ROWS: usize = 200;
const MAX_POINTS: usize = 20_000;
const SUMMARY_BYTES: usize = 240;

/// One file at the page's moment.
struct Pane {
    source: Source,
    known: Known,
    check: Check,
    /// Every tick with a stored state, once a scan has needed them.
    stored: Option<Vec<Tick>>,
    frame: std::result::Result<Frame, String>,
    previous: Option<Frame>,
}

pub struct Api {
    panes: Vec<Pane>,
    /// The tick, and the key of an event in it or nothing.
    moment: Option<(Tick, String)>,
    /// Each pane's last search at that moment.
    searches: [Option<(String, Found)>; 2],
    overview: Value,
}

impl Api {
    pub fn new(mut sources: Vec<Source>) -> Result<Self> {
        let known = sources.iter_mut().map(Known::of).collect::<Result<Vec<_>>>()?;
        let overview = overview::describe(&mut sources, &known)?;
        let panes = sources.into_iter().zip(known).map(|(source, known)| Pane {
            check: Check::start(source.log()),
            source,
            known,
            stored: None,
            frame: Err(String::new()),
            previous: None,
        });
        Ok(Self { panes: panes.collect(), moment: None, searches: [None, None], overview })
    }

    /// `None` for a route or a file that does not exist.
    pub fn answer(&mut self, route: &str, query: &str) -> Option<Value> {
        let query = &Query::parse(query);
        let file: usize = query.number("file");
        let Pane { source, known, check, stored, .. } = self.panes.get_mut(file)?;
        Some(match route.strip_prefix("/api/")? {
            "overview" => self.overview.clone(),
            "check" => check.known(),
            "samples" => series::samples(source, known, query),
            "series" => series::values(source, query),
            "scan" => {
                let all = Tick(0)..=Tick(u64::MAX);
                *stored = stored.take().or_else(|| source.stored_ticks(&all).ok());
                series::scan(source, stored.as_deref()?, query)
            }
            route @ ("entities" | "fields" | "plot") => {
                self.go_to(query.tick("tick"), query.text("event"));
                match (view(&self.panes, file), route) {
                    (Err(error), _) => json!({ "error": error }),
                    (Ok(view), "entities") => entities(view, &mut self.searches[file], query),
                    (Ok(view), "fields") => details::describe(view, query),
                    (Ok(view), _) => plot(view.frame, query),
                }
            }
            _ => return None,
        })
    }

    fn go_to(&mut self, tick: Tick, event: &str) {
        let old = self.moment.replace((tick, event.into()));
        if old != self.moment {
            self.searches = [None, None];
            // A save has one state, which is read once.
            let panes =
                self.panes.iter_mut().filter(|pane| old.is_none() || pane.source.log().is_some());
            panes.for_each(|pane| pane.go_to(tick, event));
        }
    }
}

impl Pane {
    fn go_to(&mut self, tick: Tick, event: &str) {
        let shown = std::mem::replace(&mut self.frame, Err(String::new())).ok();
        self.previous = None;
        let mut moment = Moment::End;
        if let Some(log) = self.source.log() {
            // The other file may have the event in another tick, or not at all.
            let entry =
                (!event.is_empty()).then(|| log.find_event(key_bytes(event)).ok()).flatten();
            moment =
                entry.filter(|at| at.tick() == tick).map_or(Moment::Tick(tick), Moment::Position);
            if let Some(before) = tick.0.checked_sub(1).map(Tick) {
                let is_before = |frame: &Frame| {
                    frame.is_exact && (frame.tick, frame.entry) == (Some(before), None)
                };
                let read = || Frame::read(&mut self.source, &Moment::Tick(before)).ok();
                self.previous = shown.filter(is_before).or_else(read).filter(is_before);
            }
        }
        self.frame = Frame::read(&mut self.source, &moment).map_err(|error| match error {
            // One read knows only a part of what is lost. The check of the file gives the whole.
            Error::File {
                cause: Cause::Replay(ReadError::Damaged(_) | ReadError::Missing(_)),
                ..
            } => "this tick is lost".into(),
            Error::File { cause, .. } => printable(&cause.to_string()),
            error => error.to_string(),
        });
    }
}

fn view(panes: &[Pane], file: usize) -> std::result::Result<View<'_>, &String> {
    let frame = panes[file].frame.as_ref()?;
    // Two saves are compared whatever their ticks, as `diff` does.
    let are_saves = panes.iter().all(|pane| pane.source.log().is_none());
    let other = panes.get(1 - file).and_then(|pane| pane.frame.as_ref().ok());
    Ok(View {
        frame,
        previous: panes[file].previous.as_ref().filter(|_| frame.is_exact),
        other: other
            .filter(|other| are_saves || (other.tick, other.entry) == (frame.tick, frame.entry)),
    })
}

fn entities(view: View<'_>, last: &mut Option<(String, Found)>, query: &Query) -> Value {
    let (frame, text) = (view.frame, query.text("search"));
    last.take_if(|(last, _)| last != text);
    let (_, found) = last.get_or_insert_with(|| (text.into(), search(view, text)));
    let positions = found.positions.as_deref().unwrap_or_default();
    let page = positions
        .iter()
        .skip(query.number("offset"))
        .take(query.number::<usize>("limit").min(MAX_ROWS));
    let rows = page.filter_map(|position| frame.nth(*position)).map(|row| {
        let [is_changed, is_different] =
            [view.previous, view.other].map(|then| then.is_some_and(|then| then.differs_from(row)));
        let components = row.values().map(|(ty, _)| ty.name()).collect::<Vec<_>>().join(", ");
        json!({
            "id": row.id().to_string(),
            "components": fields::clipped(components, SUMMARY_BYTES),
            "summary": summary(row, SUMMARY_BYTES),
            "is_changed": is_changed,
            "is_different": is_different,
        })
    });
    json!({
        "total": frame.snapshot.entity_count(),
        "found": found.positions.as_ref().map(Vec::len),
        "remark": found.remark,
        "selected": query.entity().and_then(|id| positions.binary_search(&frame.position_of(id)?).ok()),
        "hash": frame.snapshot.state_hash().to_string(),
        "tick": frame.tick.map(json::tick),
        "entry": frame.entry,
        "is_exact": frame.is_exact,
        "is_compared": view.other.is_some(),
        "rows": rows.collect::<Value>(),
    })
}

fn plot(frame: &Frame, query: &Query) -> Value {
    let choices = frame.vector_fields();
    let by_name = |name: &str| choices.iter().find(|(path, _)| path.to_lowercase().contains(name));
    let default = by_name("position")
        .or_else(|| by_name("translation"))
        .or(choices.first())
        .map_or("", |(path, _)| path);
    let path = Some(query.text("path")).filter(|path| !path.is_empty()).unwrap_or(default);

    // Only entities with the component count, so that a few are not sampled away among many without it.
    let has_it = |name| fields::after(path, name).is_some();
    let tables = frame
        .snapshot
        .tables()
        .filter(|table| table.columns().any(|column| has_it(column.saved_type().name())));
    let step = tables.clone().map(|table| table.len()).sum::<usize>().div_ceil(MAX_POINTS).max(1);
    let selected = query.entity().filter(|_| step > 1).and_then(|id| frame.find(id));
    let points =
        tables.flat_map(|table| table.rows()).step_by(step).chain(selected).filter_map(|row| {
            Some(json!([
                row.id().to_string(),
                fields::vector(fields::find(&fields::components(row), path)?)?
            ]))
        });
    json!({ "path": path, "choices": choices, "step": step, "points": points.collect::<Value>() })
}
