//! `tickback trim`

use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use tickback::Tick;
use tickback::replay::{Log, ReadError};

use crate::Verdict;
use crate::error::{About, Cause, Result};
use crate::output::write_new;
use crate::source::Source;
use crate::terminal::progress;

pub fn run(
    input: &Path,
    output: &Path,
    wanted: RangeInclusive<Tick>,
    out: &mut impl Write,
) -> Result<Verdict> {
    let source = Source::open(input)?;
    let log = source.log().ok_or(Cause::SaveHasNoRange).about(input)?;
    let ticks = source.overlap(&wanted)?;
    let (copy, audit, bytes) = write_new(output, |file| {
        match log.write_ticks(ticks.clone(), BufWriter::new(file)) {
            Err(ReadError::Io(error)) => Err(error).about(output),
            Err(ReadError::Damaged(damage)) => Err(Cause::DamagedTicks(damage)).about(input),
            written => written.about(input),
        }?;
        // Deltas are copied unread, so only a check of the copy shows that their states are sound.
        let copy = Log::open(output).about(output)?;
        let audit = copy.verify(progress("verifying")).about(output)?;
        if let Some(damage) = audit.damage.first() {
            return Err(Cause::DamagedCopy(damage.kind.clone())).about(input);
        }
        let held =
            copy.first_tick().zip(copy.last_tick()).ok_or(Cause::NothingIntact).about(input)?;
        Ok((held, audit, file.metadata().about(output)?.len()))
    })?;

    let (first, last) = copy;
    writeln!(out, "wrote ticks {first} to {last} in {bytes} bytes")?;
    if first < *ticks.start() {
        writeln!(out, "it starts early, since the inputs need the stored state of tick {first}")?;
    }
    let after = (last < *ticks.end()).then(|| last.next()..=*ticks.end());
    for gap in audit.lost.iter().chain(&after) {
        writeln!(out, "ticks {} to {} were missing already", gap.start(), gap.end())?;
    }
    Ok(Verdict::Good)
}
