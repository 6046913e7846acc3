//! `tickback diff`

use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::difference::Difference;
use crate::error::Result;
use crate::parting::{Comparison, Reason, compare};
use crate::source::{NEEDS_GAME, Source};
use crate::terminal::{printable, progress};
use crate::{Verdict, json};

pub fn run([a, b]: [&Path; 2], as_json: bool, out: &mut impl Write) -> Result<Verdict> {
    let (mut left, mut right) = (Source::open(a)?, Source::open(b)?);
    let comparison = compare([&mut left, &mut right], progress("comparing"))?;
    let Comparison { compared, parting, unhashed } = &comparison;
    let (diff, needs_game) = (
        parting.as_ref().and_then(|parting| parting.diff.as_ref()),
        left.needs_game() || right.needs_game(),
    );
    if as_json {
        let report = json!({
            "equal": parting.is_none(),
            "compared": compared,
            "needs_game": needs_game,
            "reason": parting.as_ref().map(|parting| parting.reason.name()),
            "tick": parting.as_ref().and_then(|parting| parting.tick).map(json::tick),
            "diff_tick": diff.and_then(|diff| diff.tick).map(json::tick),
            "changes": diff.map(json::changes).unwrap_or_default(),
            "omitted": diff.map_or(0, Difference::omitted),
            "hashed": diff.map(|diff| diff.is_hashed),
            "unhashed": unhashed.as_ref().map(|diff| json!({
                "tick": diff.tick.map(json::tick),
                "changes": json::changes(diff),
                "omitted": diff.omitted(),
            })),
        });
        json::print(out, &report)?;
    } else {
        match parting {
            None if *compared == 1 => writeln!(out, "no differences")?,
            None => writeln!(out, "no differences in {compared} states and hashes")?,
            Some(parting) => writeln!(out, "{parting}")?,
        }
        if needs_game {
            writeln!(out, "{NEEDS_GAME}")?;
        }
        if let Some((parting, diff)) = parting.as_ref().zip(diff) {
            if let Some(tick) = diff.tick.filter(|_| !matches!(parting.reason, Reason::State)) {
                writeln!(out, "the first stored states that differ are of tick {tick}")?;
            }
            for change in diff.changes() {
                writeln!(out, "{}", printable(&change.to_string()))?;
            }
            if diff.omitted() > 0 {
                writeln!(out, "and {} more", diff.omitted())?;
            }
        }
        if let Some(aside) = comparison.aside() {
            writeln!(out, "{}", printable(&aside))?;
        }
    }
    Ok(if parting.is_none() { Verdict::Good } else { Verdict::Bad })
}
