//! `tickback recover`

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tickback::replay::{Audit, DamageKind};

use super::verify::print_audit;
use crate::Verdict;
use crate::error::{About, Cause, Result};
use crate::output::write_new;
use crate::source::Source;
use crate::terminal::progress;

pub fn run(input: &Path, output: &Path, out: &mut impl Write) -> Result<Verdict> {
    // A save has one checksum, so it either opens whole or has nothing that can be trusted.
    let source = Source::open(input)?;
    let audit = write_new(output, |file| copy_intact(&source, file, output))?;
    let Some(audit) = audit else {
        writeln!(out, "the save is sound, and was copied whole")?;
        return Ok(Verdict::Good);
    };

    print_audit(&audit, out)?;
    let is_cut_short = audit.damage.iter().any(|damage| damage.kind == DamageKind::CutShort);
    if let Some(tick) = audit.last_tick.filter(|_| is_cut_short) {
        writeln!(out, "lost: whatever followed tick {tick}")?;
    }
    // Gaps in a sound file are those of an earlier recovery.
    if is_cut_short || (!audit.is_sound() && !audit.lost.is_empty()) {
        return Ok(Verdict::WithLoss);
    }
    writeln!(out, "no tick was lost in this recovery")?;
    Ok(Verdict::Good)
}

fn copy_intact(source: &Source, mut file: &File, output: &Path) -> Result<Option<Audit>> {
    let audit = match source.log() {
        None => io::copy(&mut source.input.rewound().about(&source.path)?, &mut file)
            .map(|_| None)
            .about(output)?,
        Some(log) => {
            let mut buffered = BufWriter::new(file);
            let audit = log.write_intact(&mut buffered, progress("recovering")).about(output)?;
            buffered.flush().about(output)?;
            if audit.last_tick.is_none() && !audit.is_sound() {
                return Err(Cause::NothingIntact).about(&source.path);
            }
            Some(audit)
        }
    };
    Ok(audit)
}
