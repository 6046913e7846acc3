//! What passes between the game's thread and the writer's.
//!
//! The game captures under the lock. The writer takes it only to swap buffers or to leave a report,
//! so the game never waits for the disk.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tickback_core::{CaptureError, SaveOptions, SnapshotBuffer, Tick};

use super::Report;

const MAX_REPORTS: usize = 64;

pub(super) struct Job {
    pub tick: Option<Tick>,
    pub options: Arc<SaveOptions>,
    pub replaced: u64,
}

struct State {
    /// It holds the snapshot of the job that is `waiting`.
    buffer: SnapshotBuffer,
    waiting: Option<Job>,
    is_writing: bool,
    is_closed: bool,
    reports: VecDeque<Report>,
}

impl State {
    /// When there is no room, the oldest success goes, or else the oldest failure.
    fn push(&mut self, report: Report) {
        if self.reports.len() == MAX_REPORTS {
            let is_dull = |it: &Report| it.result.is_ok() && it.spared.is_empty();
            self.reports.remove(self.reports.iter().position(is_dull).unwrap_or(0));
        }
        self.reports.push_back(report);
    }
}

pub(super) struct Handoff {
    state: Mutex<State>,
    changed: Condvar,
}

impl Handoff {
    pub fn new(buffer: SnapshotBuffer) -> Self {
        let reports = VecDeque::with_capacity(MAX_REPORTS);
        let state = State { buffer, waiting: None, is_writing: false, is_closed: false, reports };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// A capture that panics leaves the buffer as it was, and so the state sound.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If `fill` fails, it must leave the buffer as it was. A waiting job then stays.
    pub fn submit(
        &self,
        tick: Option<Tick>,
        options: &Arc<SaveOptions>,
        fill: impl FnOnce(&mut SnapshotBuffer) -> Result<(), CaptureError>,
    ) {
        let mut state = self.lock();
        if let Err(error) = fill(&mut state.buffer) {
            let result = Err(error.into());
            return state.push(Report { tick, replaced: 0, result, spared: Vec::new() });
        }
        let replaced = state.waiting.take().map_or(0, |job| job.replaced + 1);
        state.waiting = Some(Job { tick, options: options.clone(), replaced });
        drop(state);
        self.changed.notify_all();
    }

    /// Waits for a job, and trades `buffer` for its snapshot. Gives `None` once none can come.
    pub fn take(&self, buffer: &mut SnapshotBuffer) -> Option<Job> {
        let mut state = self.lock();
        // `wait_while` would give up on a poisoned lock.
        while state.waiting.is_none() && !state.is_closed {
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        let job = state.waiting.take()?;
        std::mem::swap(&mut state.buffer, buffer);
        state.is_writing = true;
        Some(job)
    }

    pub fn finish(&self, report: Report) {
        let mut state = self.lock();
        state.is_writing = false;
        state.push(report);
        drop(state);
        self.changed.notify_all();
    }

    pub fn next_report(&self) -> Option<Report> {
        self.lock().reports.pop_front()
    }

    pub fn wait(&self, timeout: Duration) -> bool {
        let is_busy = |state: &mut State| state.is_writing || state.waiting.is_some();
        let mut state = self.lock();
        // A poisoned lock ends a wait at its first wake-up, so that has to be cleared.
        self.state.clear_poison();
        let waited = self.changed.wait_timeout_while(state, timeout, is_busy);
        state = waited.unwrap_or_else(PoisonError::into_inner).0;
        !is_busy(&mut state)
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }
}
