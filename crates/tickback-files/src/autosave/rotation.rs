//! Removing the autosaves that newer ones have made needless.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tickback_core::{DecodeError, Fingerprint, Limits, LoadOptions, MigrateError, SchemaInfo};

use super::reading::read;
use super::{SkipReason, Skipped};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// This build loads all of it.
    Sound,
    Broken,
    /// It may hold what no save of this build does.
    Spared,
}

/// A verdict holds while the file and the schema are the same. The time is only compared for equality.
type Stamp = (u64, SystemTime, Fingerprint);

pub(super) struct Rotation {
    kept: usize,
    limits: Limits,
    /// So that each file is read once, and reported once.
    verdicts: HashMap<PathBuf, (Option<Stamp>, Verdict)>,
}

impl Rotation {
    pub fn new(kept: usize, limits: Limits) -> Self {
        Self { kept, limits, verdicts: HashMap::new() }
    }

    /// Call it only after a sound save, with those that are `older`, newest first. Gives the files
    /// that it has newly decided to leave, or has failed to remove.
    pub fn run(
        &mut self,
        older: impl Iterator<Item = PathBuf>,
        schema: &SchemaInfo,
    ) -> Vec<Skipped> {
        let mut known = std::mem::take(&mut self.verdicts);
        let (mut sound, mut spared) = (1, Vec::new());
        for path in older {
            let stamp = fs::metadata(&path)
                .ok()
                .and_then(|file| Some((file.len(), file.modified().ok()?, schema.fingerprint())));
            let mut spare = |reason| spared.push(Skipped { path: path.clone(), reason });
            let verdict = match known.remove(&path).filter(|it| stamp.is_some() && it.0 == stamp) {
                Some((_, verdict)) => verdict,
                None => match self.check(&path, schema) {
                    Ok(()) => Verdict::Sound,
                    // It may pass, so the file is tried again after the next save.
                    Err(reason @ SkipReason::Io(_)) => {
                        spare(reason);
                        continue;
                    }
                    Err(reason) if is_broken_save(&reason) => Verdict::Broken,
                    Err(reason) => {
                        spare(reason);
                        Verdict::Spared
                    }
                },
            };
            if verdict != Verdict::Spared && sound >= self.kept {
                match fs::remove_file(&path) {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        spare(SkipReason::Io(error))
                    }
                    _ => continue,
                }
            }
            sound += usize::from(verdict == Verdict::Sound);
            self.verdicts.insert(path, (stamp, verdict));
        }
        spared
    }

    /// A file does not say whether its build is older or newer. So what counts is whether anything
    /// in it would be lost.
    fn check(&self, path: &Path, schema: &SchemaInfo) -> Result<(), SkipReason> {
        let file = read(path, self.limits)?;
        if file.snapshot().schema().fingerprint() == schema.fingerprint() {
            return Ok(());
        }
        let options = LoadOptions::default().with_limits(self.limits);
        let loaded = catch_unwind(AssertUnwindSafe(|| file.load(schema, options)));
        let panicked =
            || MigrateError::from(DecodeError::Malformed("a migration panicked on it".into()));
        let loaded = loaded.unwrap_or_else(|_| Err(panicked())).map_err(SkipReason::OtherBuild)?;
        let dropped = loaded.report.dropped_fields;
        if dropped.is_empty() { Ok(()) } else { Err(SkipReason::UnknownFields(dropped)) }
    }
}

/// What does not even start as a save may be somebody's other file.
fn is_broken_save(reason: &SkipReason) -> bool {
    match reason {
        SkipReason::Damaged(DecodeError::Foreign(_)) => false,
        reason => matches!(reason, SkipReason::Truncated | SkipReason::Damaged(_)),
    }
}
