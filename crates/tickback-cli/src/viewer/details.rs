//! The fields of an entity or of the resources, beside those of the tick before and of the other file.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::json;
use tickback::inspect::{Value, ValueKind};

use super::frame::View;
use super::query::Query;
use crate::fields::{self, clipped};

const MAX_FIELDS: usize = 2000;
const MAX_TEXT_BYTES: usize = 400;
/// A longer collection shows only its first items and some that differ, and leaves room for the fields after it.
const SHORT_ITEMS: usize = 32;
const FIRST_ITEMS: usize = 8;
const DIFFERING_ITEMS: usize = 32;
const OPENED_ITEMS: usize = 100;

/// A field now, in the tick before, and in the other file.
type Sides<'a> = [Option<Value<'a>>; 3];

pub fn describe(view: View<'_>, query: &Query) -> serde_json::Value {
    let values =
        [Some(view.frame), view.previous, view.other].map(|frame| frame?.values(query.entity()));
    // `None` where there is no state to compare with.
    let [is_changed, is_different] =
        [(view.previous, &values[1]), (view.other, &values[2])].map(|(frame, then)| {
            frame.map(|_| match (&values[0], then) {
                (Some(own), Some(then)) => {
                    !fields::have_same_fields(own.iter().copied(), then.iter().copied())
                }
                (own, then) => own.is_some() != then.is_some(),
            })
        });
    let mut answer = json!({ "is_changed": is_changed, "is_different": is_different });
    if values[0].is_none() {
        answer["remark"] = json!("No such entity in this state.");
        return answer;
    }
    let mut listing = Listing { view, query, rows: Vec::new(), is_clipped: false };
    let roots = values
        .map(|values| values.into_iter().flatten().map(|(name, value)| (name.to_owned(), value)));
    by_name(roots).into_iter().for_each(|(name, sides)| listing.add(&name, sides));
    if listing.is_clipped {
        answer["remark"] = json!(format!("Only the first {MAX_FIELDS} fields are shown."));
    } else if listing.rows.is_empty() {
        answer["remark"] = json!("Nothing is saved here.");
    }
    answer["fields"] = listing.rows.into();
    answer
}

/// All that any side has, since a field that is gone is a difference too.
fn by_name<'a>(sides: [impl Iterator<Item = (String, Value<'a>)>; 3]) -> Vec<(String, Sides<'a>)> {
    let (mut places, mut all) = (HashMap::new(), Vec::<(String, Sides<'a>)>::new());
    for (side, parts) in sides.into_iter().enumerate() {
        for (name, value) in parts {
            let place = *places.entry(name.clone()).or_insert(all.len());
            if place == all.len() {
                all.push((name, [None; 3]));
            }
            all[place].1[side] = Some(value);
        }
    }
    all
}

struct Listing<'a> {
    view: View<'a>,
    query: &'a Query,
    rows: Vec<serde_json::Value>,
    is_clipped: bool,
}

impl Listing<'_> {
    fn is_known(&self, side: usize) -> bool {
        [true, self.view.previous.is_some(), self.view.other.is_some()][side]
    }

    fn differ(&self, sides: Sides<'_>) -> bool {
        (1..3).filter(|side| self.is_known(*side)).any(|side| match (sides[0], sides[side]) {
            (Some(own), Some(then)) => !fields::are_same(own, then),
            (own, then) => own.is_some() != then.is_some(),
        })
    }

    fn add(&mut self, path: &str, sides: Sides<'_>) {
        if self.rows.len() >= MAX_FIELDS {
            self.is_clipped = true;
            return;
        }
        let sides = sides.map(|side| side.map(fields::unwrapped));
        let row = self.rows.len();
        let has_row = !sides.into_iter().flatten().all(is_only_its_parts);
        if has_row {
            self.rows.push(self.row(path, sides));
        }

        let mut lists = sides.map(|side| match side?.kind() {
            ValueKind::List(items) | ValueKind::Set(items) => Some(items),
            _ => None,
        });
        let shown = if lists.iter().flatten().count() == sides.iter().flatten().count() {
            // By index, so that a million items need no million names.
            let len = lists.iter().flatten().map(ExactSizeIterator::len).max().unwrap_or(0);
            let items = (0..len).map(|_| lists.each_mut().map(|list| list.as_mut()?.next()));
            self.add_items(path, items, |index| format!("[{index}]"))
        } else {
            let parts = by_name(sides.map(|side| side.into_iter().flat_map(fields::parts)));
            if !sides.iter().flatten().any(|side| matches!(side.kind(), ValueKind::Map(_))) {
                return parts
                    .iter()
                    .for_each(|(step, sides)| self.add(&format!("{path}{step}"), *sides));
            }
            self.add_items(path, parts.iter().map(|(_, sides)| *sides), |index| {
                parts[index].0.clone()
            })
        };
        if let Some(shown) = shown.filter(|_| has_row) {
            self.rows[row]["shown"] = json!(shown);
        }
    }

    /// Says which items are shown, unless all are.
    fn add_items<'v>(
        &mut self,
        path: &str,
        items: impl ExactSizeIterator<Item = Sides<'v>>,
        step: impl Fn(usize) -> String,
    ) -> Option<String> {
        let len = items.len();
        let run = match (self.query.text("open"), self.query.number::<usize>("item")) {
            _ if len <= SHORT_ITEMS => 0..len,
            (open, start) if open == path => {
                start.min(len - 1)..start.saturating_add(OPENED_ITEMS).min(len)
            }
            _ => 0..FIRST_ITEMS,
        };
        // What is charted or opened stays in view, wherever it lies.
        let kept = ["chart", "open"]
            .map(|name| fields::after(self.query.text(name), path).filter(|rest| !rest.is_empty()));
        let mut differing = 0;
        for (index, sides) in items.enumerate() {
            let differs = !run.contains(&index) && self.differ(sides);
            differing += usize::from(differs);
            let is_kept = || kept.iter().flatten().any(|rest| rest.starts_with(&step(index)));
            if run.contains(&index) || (differs && differing <= DIFFERING_ITEMS) || is_kept() {
                self.add(&format!("{path}{}", step(index)), sides);
            }
        }
        let others = match differing {
            0 => String::new(),
            1..=DIFFERING_ITEMS => format!(", and {differing} more with a difference"),
            _ => format!(", and {DIFFERING_ITEMS} of the {differing} others with a difference"),
        };
        (run.len() < len)
            .then(|| format!("Showing items {} to {}{others}.", run.start, run.end - 1))
    }

    fn row(&self, path: &str, sides: Sides<'_>) -> serde_json::Value {
        let texts = sides.map(|side| side.map_or_else(|| "(absent)".into(), text));
        let [was, other] = [1, 2].map(|side| {
            Some(&texts[side]).filter(|text| self.is_known(side) && **text != texts[0])
        });
        let target = sides[0].and_then(|value| match value.kind() {
            ValueKind::Id(id) => Some(id),
            _ => None,
        });
        json!({
            "path": path, "text": texts[0], "was": was, "other": other,
            "is_number": sides.into_iter().flatten().any(|value| fields::number(value).is_some()),
            "target": target.map(|id| id.to_string()),
            "is_dangling": target.is_some_and(|id| self.view.frame.find(id).is_none()),
        })
    }
}

fn is_only_its_parts(value: Value<'_>) -> bool {
    matches!(value.kind(), ValueKind::Struct(parts) if parts.len() > 0)
        || fields::vector(value).is_some()
}

fn text(value: Value<'_>) -> String {
    // The digest makes a change visible where the text alone would not.
    let digest = |bytes: &[u8]| {
        format!("({:016x})", BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes))
    };
    match value.kind() {
        ValueKind::Struct(_) => "present".into(),
        ValueKind::Variant(name, _) => name.into(),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Map(items) => match items.len()
        {
            1 => "1 item".into(),
            len => format!("{len} items"),
        },
        ValueKind::F32(value) if value.is_nan() => format!("NaN ({:#010x})", value.to_bits()),
        ValueKind::F64(value) if value.is_nan() => format!("NaN ({:#018x})", value.to_bits()),
        ValueKind::Opaque(bytes) => format!("{value} {}", digest(bytes)),
        ValueKind::Text(text) => match clipped(value, MAX_TEXT_BYTES) {
            start if start.ends_with('…') => format!("{start} {}", digest(text.as_bytes())),
            whole => whole,
        },
        _ => value.to_string(),
    }
}
