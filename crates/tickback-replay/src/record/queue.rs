//! The hand-off from the game's thread to the writer.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_queue::ArrayQueue;
use parking_lot::{Condvar, Mutex};
use tickback_core::SnapshotBuffer;

use super::error::Failure;
use super::writer::{Job, Task, Writer};
use super::{RecordError, RecordOptions, WhenBehind};
use crate::Position;

pub(super) const MAX_JOBS: usize = 256;
/// Waking a thread is a system call that costs as much as a small capture. So the writer looks for
/// work this often, and is woken only when the queue is half full or the game waits for it.
const POLL: Duration = Duration::from_millis(10);

struct Shared {
    jobs: ArrayQueue<Job>,
    /// There are as many as there is room for jobs, so whoever has one can push.
    spare_bytes: ArrayQueue<Vec<u8>>,
    spare_states: ArrayQueue<SnapshotBuffer>,
    has_failed: AtomicBool,
    wants_checkpoint: AtomicBool,
    status: Mutex<Status>,
    has_work: Condvar,
    has_progressed: Condvar,
}

#[derive(Default)]
struct Status {
    done: u64,
    durable: Option<Position>,
    failure: Option<Failure>,
    is_closed: bool,
}

impl Shared {
    /// Does the jobs that are waiting. After a failure it only recycles them.
    fn work(&self, writer: &mut Writer) {
        while let Some(mut job) = self.jobs.pop() {
            let result = match self.has_failed.load(Ordering::Relaxed) {
                true => Ok(()),
                false => catch_unwind(AssertUnwindSafe(|| writer.run(&mut job)))
                    .unwrap_or_else(|_| Err(io::Error::other("the writer panicked").into())),
            };
            self.recycle(job);
            if writer.asks_for_checkpoint() {
                self.wants_checkpoint.store(true, Ordering::Relaxed);
            }
            let mut status = self.status.lock();
            (status.done, status.durable) = (status.done + 1, writer.durable);
            if let Err(error) = result {
                status.failure = Some(error);
                self.has_failed.store(true, Ordering::Relaxed);
            }
            self.has_progressed.notify_all();
        }
    }

    fn serve(&self, mut writer: Writer) {
        loop {
            self.work(&mut writer);
            let mut status = self.status.lock();
            if self.jobs.is_empty() {
                if status.is_closed {
                    return;
                }
                self.has_work.wait_for(&mut status, POLL);
            }
        }
    }

    fn recycle(&self, Job { mut bytes, state, .. }: Job) {
        bytes.clear();
        // Each goes back to where it came from, so there is room.
        if let Some(state) = state {
            let _ = self.spare_states.push(state);
        }
        let _ = self.spare_bytes.push(bytes);
    }
}

enum Worker {
    Thread(Option<JoinHandle<()>>),
    Inline(Box<Writer>),
}

pub(super) struct Queue {
    shared: Arc<Shared>,
    worker: Worker,
    sent: u64,
}

impl Queue {
    pub fn new(writer: Writer, options: &RecordOptions) -> io::Result<Self> {
        fn filled<T>(len: usize, item: impl Fn() -> T) -> ArrayQueue<T> {
            let queue = ArrayQueue::new(len);
            while !queue.is_full() && queue.push(item()).is_ok() {}
            queue
        }
        let (jobs, states) =
            if options.has_thread { (MAX_JOBS, options.queued_states) } else { (1, 1) };
        let shared = Arc::new(Shared {
            jobs: ArrayQueue::new(jobs),
            spare_bytes: filled(jobs, || Vec::with_capacity(128)),
            spare_states: filled(states, || {
                options.size_bound.map(SnapshotBuffer::with_bound).unwrap_or_default()
            }),
            has_failed: AtomicBool::new(false),
            wants_checkpoint: AtomicBool::new(false),
            status: Mutex::new(Status { durable: writer.durable, ..Status::default() }),
            has_work: Condvar::new(),
            has_progressed: Condvar::new(),
        });
        let worker = if options.has_thread {
            let (thread, shared) =
                (std::thread::Builder::new().name("tickback-replay".into()), shared.clone());
            Worker::Thread(Some(thread.spawn(move || shared.serve(writer))?))
        } else {
            Worker::Inline(Box::new(writer))
        };
        Ok(Self { shared, worker, sent: 0 })
    }

    /// A job to fill in, which must then be sent or given back.
    pub fn reserve(
        &mut self,
        task: Task,
        has_state: bool,
        when_behind: WhenBehind,
    ) -> Result<Job, RecordError> {
        self.check()?;
        // Only this thread takes from the spares, so what is there now stays there.
        let has_room = |shared: &Shared| {
            !(shared.spare_bytes.is_empty() || has_state && shared.spare_states.is_empty())
        };
        if !has_room(&self.shared) {
            if when_behind == WhenBehind::Fail {
                return Err(RecordError::Behind);
            }
            self.wait_until(|status| has_room(&self.shared) || status.done == self.sent)?;
        }
        // A panic in the game's code while it filled a job in takes that job's buffers along.
        let bytes = self.shared.spare_bytes.pop().unwrap_or_default();
        let state = has_state.then(|| self.shared.spare_states.pop().unwrap_or_default());
        Ok(Job { task, bytes, key_len: None, state })
    }

    /// Whether the writer has asked for a checkpoint since the last one was sent.
    pub fn wants_checkpoint(&self) -> bool {
        self.shared.wants_checkpoint.load(Ordering::Relaxed)
    }

    pub fn give_back(&self, job: Job) {
        self.shared.recycle(job);
    }

    pub fn send(&mut self, job: Job) -> Result<(), RecordError> {
        let shared = &self.shared;
        if job.is_checkpoint() {
            shared.wants_checkpoint.store(false, Ordering::Relaxed);
        }
        shared.jobs.push(job).map_err(|_| RecordError::Behind)?;
        self.sent += 1;
        let is_low = |len: usize, capacity: usize| len * 2 <= capacity;
        match &mut self.worker {
            Worker::Inline(writer) => shared.work(writer),
            Worker::Thread(_)
                if is_low(shared.spare_states.len(), shared.spare_states.capacity())
                    || is_low(shared.spare_bytes.len(), shared.spare_bytes.capacity()) =>
            {
                shared.has_work.notify_one();
            }
            Worker::Thread(_) => {}
        }
        self.check()
    }

    /// Does `task` after all that was sent, and waits for it.
    pub fn complete(&mut self, task: Task) -> Result<(), RecordError> {
        let job = self.reserve(task, false, WhenBehind::Block)?;
        self.send(job)?;
        self.wait_until(|status| status.done == self.sent)
    }

    pub fn durable(&self) -> Option<Position> {
        self.shared.status.lock().durable
    }

    fn check(&self) -> Result<(), RecordError> {
        if self.shared.has_failed.load(Ordering::Relaxed) {
            self.wait_until(|_| true)
        } else {
            Ok(())
        }
    }

    fn wait_until(&self, is_ready: impl Fn(&Status) -> bool) -> Result<(), RecordError> {
        let mut status = self.shared.status.lock();
        while status.failure.is_none() && !is_ready(&status) {
            self.shared.has_work.notify_one();
            self.shared.has_progressed.wait(&mut status);
        }
        status.failure.clone().map_or(Ok(()), |failure| Err(failure.into()))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Worker::Thread(thread) = &mut self.worker {
            self.shared.status.lock().is_closed = true;
            self.shared.has_work.notify_one();
            let _ = thread.take().map(JoinHandle::join);
        }
    }
}
