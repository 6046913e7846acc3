//! Recording the final ticks of a match under rollback.

use tickback_core::backend::Backend;
use tickback_core::{Persist, Snapshot, SnapshotBuffer, Tick};
use tickback_sync::rollback::{Advance, ConfirmedTick};

use super::{RecordError, Recorder, WhenBehind};
use crate::Position;

/// The state after the last final tick, on which the match may end.
///
/// It waits here until the log is published, since the game may still add entries to the tick before.
#[derive(Default)]
pub(super) struct LastState {
    /// The first tick that was not final in the last report.
    tick: Option<Tick>,
    is_waiting: bool,
    /// Whether the log has it as an outcome.
    is_stored: bool,
    /// Empty if the inputs lead to it.
    state: SnapshotBuffer,
}

impl LastState {
    pub fn forget(&mut self) {
        (self.tick, self.is_waiting, self.is_stored) = (None, false, false);
    }
}

impl Recorder {
    /// Records the ticks that a rollback driver or the ggrs glue has just made final. Give it every
    /// report. However the log ends, it ends on the state after the last of them.
    ///
    /// A log that declares [`Inputs<I>`](tickback_sync::rollback::Inputs) gets each tick's inputs,
    /// and an outcome where a recovery or a restart has replaced the state. Any other gets each
    /// tick's state. If ggrs peers go on from an earlier tick, the log is truncated there.
    ///
    /// # Errors
    /// As for the calls that add entries. The rest of the report's ticks are then not recorded, and
    /// play like ticks that a recovery has skipped: the state stands still.
    pub fn record_confirmed<B: Backend, I: Persist, E>(
        &mut self,
        advance: &Advance<'_, B, I, E>,
    ) -> Result<(), RecordError> {
        self.record_report(advance).inspect_err(|_| self.note_jump())
    }

    fn record_report<B: Backend, I: Persist, E>(
        &mut self,
        advance: &Advance<'_, B, I, E>,
    ) -> Result<(), RecordError> {
        let end = advance.confirmed_tick();
        let first = advance.confirmed().next().map_or(end, |first| first.tick());
        let expected = self.last_state.tick;
        if expected == Some(end) && !advance.has_recovered() {
            return Ok(());
        }
        if expected.is_some_and(|expected| expected != first) {
            self.add_last_state(self.options.when_behind)?;
            self.note_jump();
        }
        if advance.has_recovered() || self.end.is_some_and(|end| first.since(end.tick()) > 1) {
            self.note_jump();
        }
        if advance.revises_final_ticks() {
            self.truncate(Position::start_of(first))?;
        }
        if let Some(end) = self.end.filter(|end| first < end.tick()) {
            return Err(RecordError::OutOfOrder { tick: first, end });
        }

        let mut is_stored = self.last_state.is_stored && !self.has_jumped;
        self.last_state.forget();
        for confirmed in advance.confirmed() {
            self.record_final(&confirmed, std::mem::take(&mut is_stored))?;
        }
        let has_begun = self.end.is_some();
        let follows_inputs = has_begun && self.options.input.is_some() && !self.has_jumped;
        let state = advance.confirmed_state().filter(|_| has_begun && !follows_inputs);
        let last = &mut self.last_state;
        last.state.clear();
        state.inspect(|state| _ = last.state.copy_from(state));
        (last.tick, last.is_waiting) = (Some(end), follows_inputs || state.is_some());
        Ok(())
    }

    fn record_final<I: Persist>(
        &mut self,
        confirmed: &ConfirmedTick<'_, I>,
        is_stored: bool,
    ) -> Result<(), RecordError> {
        match confirmed.snapshot() {
            Some(_) if is_stored => {}
            Some(state) => self.record_state(confirmed.tick(), state)?,
            // Under ggrs's sparse saving, inputs need a tick that was saved to start from.
            None if self.end.is_none() || self.has_jumped => return Ok(()),
            None => {}
        }
        if self.options.input.is_some() {
            self.record_input(confirmed.tick(), confirmed.inputs())?;
        }
        Ok(())
    }

    fn record_state(&mut self, tick: Tick, state: &Snapshot) -> Result<(), RecordError> {
        match self.options.input {
            Some(_) => self.record_tick_from(tick, state).map(drop),
            None => self.record_outcome_from(tick, state).map(drop),
        }
    }

    pub(super) fn add_last_state(&mut self, when_behind: WhenBehind) -> Result<(), RecordError> {
        let is_due = |tick: &Tick| self.end.is_none_or(|end| end.tick() <= *tick);
        let Some(tick) = self.last_state.tick.filter(|_| self.last_state.is_waiting).filter(is_due)
        else {
            return Ok(());
        };
        let usual = std::mem::replace(&mut self.options.when_behind, when_behind);
        let state = std::mem::take(&mut self.last_state.state);
        let added = match state.get() {
            Some(state) => self.record_state(tick, state),
            None => self.reach_unhashed(tick),
        };
        self.options.when_behind = usual;
        let last = &mut self.last_state;
        (last.is_waiting, last.is_stored) =
            (added.is_err(), added.is_ok() && state.get().is_some());
        last.state = state;
        added
    }
}
