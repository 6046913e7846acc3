//! Looking for damage in the background, so that a long replay opens at once.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use serde_json::{Value, json};
use tickback::replay::{Audit, Log};

use crate::json;
use crate::terminal::printable;

const LISTED: usize = 3;

/// What is known so far: how far the check has come, or the ticks that are lost and a notice.
pub struct Check(Arc<Mutex<Value>>);

impl Check {
    /// A save has been checked whole by being opened.
    pub fn start(log: Option<&Log>) -> Self {
        let Some(log) = log.cloned() else { return Self(Arc::new(json!({ "lost": [] }).into())) };
        let check = Self(Arc::new(json!({ "percent": 0 }).into()));
        let shared = Self(check.0.clone());
        let started = thread::Builder::new().spawn(move || {
            let audit = log
                .verify(|done, total| shared.set(json!({ "percent": done * 100 / total.max(1) })));
            shared.set(audit.map_or_else(|error| unchecked(&error), |audit| describe(&audit)));
        });
        if let Err(error) = started {
            check.set(unchecked(&error));
        }
        check
    }

    fn set(&self, known: Value) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = known;
    }

    pub fn known(&self) -> Value {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn unchecked(error: &dyn std::error::Error) -> Value {
    json!({ "lost": [], "notice": format!("The file could not be checked for damage: {error}.") })
}

fn describe(audit: &Audit) -> Value {
    let damage =
        audit.damage.iter().map(|damage| format!("at byte {}, {}", damage.offset, damage.kind));
    let lost = audit.lost.iter().map(|ticks| format!("{} to {}", ticks.start(), ticks.end()));
    let sentences = [
        listing(damage).map(|places| format!("This file is damaged: {places}.")),
        listing(lost).map(|spans| format!("Ticks {spans} are lost.")),
    ];
    let spans = audit.lost.iter().map(|ticks| [*ticks.start(), *ticks.end()].map(json::tick));
    json!({
        "lost": spans.collect::<Vec<_>>(),
        "notice": printable(&sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")),
    })
}

fn listing(items: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let more = (items.len() > LISTED).then(|| format!("and {} more", items.len() - LISTED));
    let listed: Vec<_> = items.take(LISTED).chain(more).collect();
    (!listed.is_empty()).then(|| listed.join("; "))
}
