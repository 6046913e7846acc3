//! Checking a whole log, and copying what is intact.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;

use tickback_core::Tick;

use super::copy::NewFile;
use super::scan::{Depth, scan};
use super::{Damage, Index, Log, ReadError, Reader};
use crate::Position;
use crate::format::{Chunk, DamageKind, Kind, OF_OUTCOME, StoredKeys, Tag};

/// What a check of a whole log found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Audit {
    /// Every damaged place, by offset.
    pub damage: Vec<Damage>,
    /// The ticks that cannot be reached, through damage or because an earlier recovery left them
    /// out. Of a file that was cut short, only the chunk that was cut can be listed.
    pub lost: Vec<RangeInclusive<Tick>>,
    /// The last tick that can be reached.
    pub last_tick: Option<Tick>,
    /// The number of intact outcomes.
    pub outcomes: u64,
    /// The number of intact inputs.
    pub inputs: u64,
    /// The number of intact checkpoints.
    pub checkpoints: u64,
}

impl Audit {
    /// Whether nothing is damaged. A recovered file is sound, even with gaps.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty()
    }
}

impl Log {
    /// Checks every checksum, state and recorded hash, and the index, holding a chunk at a time.
    /// A file that was never finished counts as damaged.
    ///
    /// `progress` is called with the bytes checked and the bytes to check.
    ///
    /// # Errors
    /// Only if the storage fails.
    pub fn verify(&self, progress: impl FnMut(u64, u64)) -> Result<Audit, ReadError> {
        Ok(self.audit(&self.index(), progress)?.audit)
    }

    /// Writes all that is intact to `out` as a finished replay file, and says what was not.
    ///
    /// Payloads are copied with the checksums that they had, and only after [`verify`](Self::verify)'s
    /// checks. This is also how a log in memory is saved.
    ///
    /// # Errors
    /// If reading or writing fails.
    pub fn write_intact(
        &self,
        out: impl Write,
        progress: impl FnMut(u64, u64),
    ) -> Result<Audit, ReadError> {
        let index = self.index();
        let Auditor { audit, intact, keys, .. } = self.audit(&index, progress)?;
        let mut file = NewFile::open(self.header(), out)?;
        for chunk in intact {
            file.add(chunk.head, &self.stored(&index, chunk)?)?;
        }
        file.close(&keys.into_iter().collect())?;
        Ok(audit)
    }

    fn audit<'a>(
        &self,
        index: &'a Index,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<Auditor<'a>, ReadError> {
        let mut auditor = Auditor {
            index,
            reader: Reader::new(self),
            audit: Audit::default(),
            intact: Vec::new(),
            keys: BTreeMap::new(),
            reached: None,
            loss: None,
        };
        let chunks = index.in_order();
        let (mut done, total) = (0, chunks.iter().map(|chunk| chunk.head.chunk_len()).sum());
        for chunk in chunks {
            auditor.visit(chunk)?;
            done += chunk.head.chunk_len();
            progress(done, total);
        }
        auditor.end_loss(index.end().map(Position::tick));
        auditor.check_file(self)?;
        auditor.audit.damage.sort_by_key(|damage| damage.offset);
        Ok(auditor)
    }
}

struct Auditor<'a> {
    index: &'a Index,
    reader: Reader,
    audit: Audit,
    intact: Vec<&'a Chunk>,
    keys: BTreeMap<Vec<u8>, Position>,
    /// The end of the last intact chunk.
    reached: Option<Position>,
    /// While no state can be reached: the first tick lost, and the damage that is to blame.
    loss: Option<(Tick, Option<usize>)>,
}

impl<'a> Auditor<'a> {
    fn visit(&mut self, chunk: &'a Chunk) -> Result<(), ReadError> {
        let head = &chunk.head;
        if self.loss.is_none() && self.reached.is_some_and(|reached| reached != head.from) {
            let blamed = match self.index.gap(self.reached) {
                ReadError::Damaged(damage) => Some(self.report(damage)),
                _ => None,
            };
            self.begin_loss(
                self.reached.map_or(head.first, |reached| reached.tick().next()),
                blamed,
            );
        }
        let is_reached = self.loss.is_none() && self.reached.is_some();
        let checked = match head.kind {
            Kind::Entries => self.check_entries(chunk, is_reached),
            _ => self.check_checkpoint(chunk).map(|()| true),
        };
        let blamed = match checked {
            Ok(true) => {
                self.end_loss(head.first.0.checked_sub(1).map(Tick));
                self.intact.push(chunk);
                (self.reached, self.audit.last_tick) = (Some(head.to), Some(head.to.tick()));
                return Ok(());
            }
            Ok(false) => self
                .index
                .skipped
                .first()
                .map(|(_, damage)| damage.clone())
                .filter(|_| self.loss.is_none()),
            Err(ReadError::Damaged(damage)) => Some(damage),
            Err(error) => return Err(error),
        };
        let blamed = blamed.map(|damage| self.report(damage));
        if self.loss.is_none() && (head.kind == Kind::Entries || !is_reached) {
            self.begin_loss(head.first, blamed);
        }
        Ok(())
    }

    /// Says whether the chunk can be used: it follows on, or starts with a whole outcome.
    fn check_entries(&mut self, chunk: &Chunk, is_reached: bool) -> Result<bool, ReadError> {
        let batch = self.reader.batch(self.index, chunk)?;
        if !is_reached && batch.items.first().is_none_or(|item| item.tag != Tag::Whole) {
            return Ok(false);
        }
        let (mut keys, mut outcomes, mut inputs) = (BTreeMap::new(), 0, 0);
        for item in &batch.items {
            if item.tag.is_outcome() {
                self.reader.next_outcome(self.index, chunk, &batch, item)?;
                outcomes += 1;
            }
            inputs += u64::from(item.tag == Tag::Input);
            if let Some(key) = batch.key(item)
                && (self.keys.contains_key(key)
                    || keys.insert(key.to_vec(), item.position).is_some())
            {
                return Err(self
                    .index
                    .damage(chunk, DamageKind::invalid("an event key is repeated")));
            }
        }
        self.keys.extend(keys);
        self.audit.outcomes += outcomes;
        self.audit.inputs += inputs;
        Ok(true)
    }

    fn check_checkpoint(&mut self, chunk: &Chunk) -> Result<(), ReadError> {
        let outcome = self.reader.held_outcome(self.index, chunk.head.to).ok().cloned();
        match outcome {
            _ if !chunk.head.has(OF_OUTCOME) => _ = self.reader.checkpoint(self.index, chunk)?,
            None => self.reader.start_chain_at(self.index, chunk)?,
            Some(outcome) if *self.reader.checkpoint(self.index, chunk)? == outcome => {}
            Some(_) => {
                let kind = DamageKind::invalid("a checkpoint differs from its outcome");
                return Err(self.index.damage(chunk, kind));
            }
        }
        self.audit.checkpoints += 1;
        Ok(())
    }

    fn begin_loss(&mut self, first: Tick, blamed: Option<usize>) {
        self.reader.break_chain();
        self.loss = Some((first, blamed));
    }

    fn end_loss(&mut self, last: Option<Tick>) {
        if let Some(((first, blamed), last)) = self.loss.take().zip(last)
            && first <= last
        {
            self.audit.lost.push(first..=last);
            if let Some(blamed) = blamed {
                self.audit.damage[blamed].lost = Some(first..=last);
            }
        }
    }

    /// Returns the damage's place in the list.
    fn report(&mut self, damage: Damage) -> usize {
        self.audit.damage.push(Damage { lost: None, ..damage });
        self.audit.damage.len() - 1
    }

    /// Checks what the history does not need: the headers, dropped chunks, the keys and the index.
    fn check_file(&mut self, log: &Log) -> Result<(), ReadError> {
        let Some(source) = log.source()? else { return Ok(()) };
        let scanned = scan(source, Depth::Payloads)?;
        let damage = &mut self.audit.damage;
        damage.extend(scanned.skipped.iter().map(|(_, damage)| damage.clone()));
        // Stable, so the report that knows the ticks is the one that stays.
        damage.sort_by_key(|damage| damage.offset);
        damage.dedup_by_key(|damage| damage.offset);

        // A torn chunk at the end is in no index, but its head may still say what it held.
        let listed = self.index.in_order().iter().map(|chunk| chunk.offset).max();
        for damage in damage.iter_mut().filter(|damage| Some(damage.offset) > listed) {
            if let Ok(head) = source.bare_head(damage.offset)?
                && (head.kind, head.epoch) == (Kind::Entries, self.index.epoch)
                && !self.index.is_finished
            {
                damage.lost = Some(head.first..=head.to.tick());
                self.audit.lost.extend(damage.lost.clone());
            }
        }

        if damage.is_empty() && log.0.opened_len.is_some() {
            let keys: StoredKeys = self.keys.clone().into_iter().collect();
            let is_true = self.index.is_finished
                && scanned.to_stored() == self.index.to_stored()
                && log.stored_keys()? == Some(keys);
            if !is_true {
                let kind = DamageKind::invalid("the index does not describe the chunks");
                damage.push(Damage::new(log.0.keys_offset.unwrap_or(source.len), kind));
            }
        }
        Ok(())
    }
}
