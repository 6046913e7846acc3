//! Bevy's timers and stopwatches.

use std::time::Duration;

use bevy_time::{Stopwatch, Timer, TimerMode};

use crate::persist::forward::{persist_remote, persist_stand_in};
use crate::{Persist, ValueError};

#[derive(Persist)]
#[persist(remote = TimerMode)]
enum TimerModeDef {
    Once,
    Repeating,
}

persist_remote!([] TimerMode as TimerModeDef);

#[derive(Persist)]
#[persist(name = "Stopwatch")]
struct SavedStopwatch {
    elapsed: Duration,
    is_paused: bool,
}

persist_stand_in!([] Stopwatch as SavedStopwatch,
    save: |watch| SavedStopwatch { elapsed: watch.elapsed(), is_paused: watch.is_paused() },
    load: |saved| {
        let mut watch = Stopwatch::new();
        watch.set_elapsed(saved.elapsed);
        if saved.is_paused {
            watch.pause();
        }
        Ok(watch)
    },
);

#[derive(Persist)]
#[persist(name = "Timer")]
struct SavedTimer {
    elapsed: Duration,
    duration: Duration,
    mode: TimerMode,
    is_paused: bool,
    is_finished: bool,
    times_finished_this_tick: u32,
}

impl SavedTimer {
    /// Only a tick sets the last two fields. One of `n` nanoseconds finishes a timer of one `n`
    /// times, and Bevy counts those in 32 bits.
    fn load(self) -> Timer {
        let mut timer = Timer::new(Duration::from_nanos(1), TimerMode::Repeating);
        if self.is_finished {
            timer.tick(Duration::from_nanos(1 << 32 | u64::from(self.times_finished_this_tick)));
        }
        timer.set_mode(self.mode);
        timer.set_duration(self.duration);
        timer.set_elapsed(self.elapsed);
        if self.is_paused {
            timer.pause();
        }
        timer
    }
}

persist_stand_in!([] Timer as SavedTimer,
    save: |timer| SavedTimer {
        elapsed: timer.elapsed(),
        duration: timer.duration(),
        mode: timer.mode(),
        is_paused: timer.is_paused(),
        is_finished: timer.is_finished(),
        times_finished_this_tick: timer.times_finished_this_tick(),
    },
    load: |saved| Ok(saved.load()),
    check: |saved| match saved.is_finished || saved.times_finished_this_tick == 0 {
        true => Ok(()),
        false => Err(ValueError::new("a timer has just finished, but is not finished")),
    },
);
