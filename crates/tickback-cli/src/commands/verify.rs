//! `tickback verify`

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use serde_json::json;
use tickback::replay::{Audit, ReadError};
use tickback::{DecodeError, Tick};

use crate::error::{About, Cause, Error, Result};
use crate::source::{NEEDS_GAME, Source};
use crate::terminal::{printable, progress};
use crate::{Verdict, json};

pub fn run(path: &Path, as_json: bool, out: &mut impl Write) -> Result<Verdict> {
    let (mut audit, mut save_damage, mut needs_game) = (Audit::default(), None, false);
    // Damage that stops a file from opening is a finding. Any other failure is an error.
    let kind = match Source::open(path) {
        Ok(source) => {
            needs_game = source.needs_game();
            audit = source
                .log()
                .map_or(Ok(audit), |log| log.verify(progress("verifying")))
                .about(path)?;
            if source.log().is_some() { "replay" } else { "save" }
        }
        Err(Error::File { cause: Cause::Replay(ReadError::Damaged(damage)), .. }) => {
            audit.damage.push(damage);
            "replay"
        }
        Err(Error::File { cause: Cause::Save(error), .. })
            if !matches!(error, DecodeError::Version { .. }) =>
        {
            save_damage = Some(error.to_string());
            "save"
        }
        Err(error) => return Err(error),
    };
    let is_sound = audit.is_sound() && save_damage.is_none();

    if as_json {
        let span = |ticks: &RangeInclusive<Tick>| json!({ "first_tick": json::tick(*ticks.start()), "last_tick": json::tick(*ticks.end()) });
        let in_replay = audit.damage.iter().map(|damage| {
            json!({ "offset": json::unsigned(damage.offset), "cause": damage.kind.to_string(), "lost": damage.lost.as_ref().map(span) })
        });
        let in_save =
            save_damage.iter().map(|cause| json!({ "offset": null, "cause": cause, "lost": null }));
        let report = json!({
            "kind": kind,
            "sound": is_sound,
            "damage": in_replay.chain(in_save).collect::<Vec<_>>(),
            "lost": audit.lost.iter().map(span).collect::<Vec<_>>(),
            "last_tick": audit.last_tick.map(json::tick),
            "outcomes": audit.outcomes,
            "inputs": audit.inputs,
            "checkpoints": audit.checkpoints,
            "needs_game": needs_game,
        });
        json::print(out, &report)?;
    } else {
        writeln!(out, "{} {kind}", if is_sound { "sound" } else { "damaged" })?;
        save_damage.iter().try_for_each(|cause| writeln!(out, "{}", printable(cause)))?;
        if kind == "replay" {
            print_audit(&audit, out)?;
        }
        if needs_game {
            writeln!(out, "{NEEDS_GAME} Those were not checked.")?;
        }
    }
    Ok(if is_sound { Verdict::Good } else { Verdict::Bad })
}

pub fn print_audit(audit: &Audit, out: &mut impl Write) -> Result<()> {
    audit
        .damage
        .iter()
        .try_for_each(|damage| writeln!(out, "{}", printable(&damage.to_string())))?;
    audit
        .lost
        .iter()
        .try_for_each(|ticks| writeln!(out, "lost: ticks {} to {}", ticks.start(), ticks.end()))?;
    let through = audit.last_tick.map(|tick| format!(", through tick {tick}")).unwrap_or_default();
    let Audit { outcomes, inputs, checkpoints, .. } = audit;
    Ok(writeln!(
        out,
        "intact: {outcomes} outcomes, {inputs} inputs, {checkpoints} checkpoints{through}"
    )?)
}
