//! Input delay that follows the round trip.

use std::time::Duration;

use super::PacingOptions;

const BETWEEN_STEPS: Duration = Duration::from_millis(500);
const AVERAGED_OVER: Duration = Duration::from_secs(1);
/// In ticks. A player feels each change, so a round trip near a boundary must not cause many.
const SLACK: f64 = 0.5;

#[derive(Debug, Clone)]
pub(super) struct Delay {
    ticks: u32,
    /// The average so far, and when it was taken.
    journey: Option<(f64, Duration)>,
    /// Since when the delay has been too short (`true`) or too long.
    off_since: Option<(bool, Duration)>,
}

impl Delay {
    pub fn new(options: &PacingOptions) -> Self {
        Self {
            ticks: options.input_delay.map_or(0, |(least, _)| least),
            journey: None,
            off_since: None,
        }
    }

    pub fn ticks(&self) -> u32 {
        self.ticks
    }

    /// `journey` is how many ticks an input takes to the farthest peer, if any is heard.
    pub fn follow(&mut self, now: Duration, journey: Option<f64>, options: &PacingOptions) {
        let Some(((least, most), journey)) = options.input_delay.zip(journey) else {
            (self.journey, self.off_since) = (None, None);
            return;
        };
        let journey = self.journey.map_or(journey, |(old, at)| {
            old + (journey - old) * (now - at).div_duration_f64(AVERAGED_OVER).min(1.0)
        });
        self.journey = Some((journey, now));
        let uncovered = journey - f64::from(options.predicted_ticks) - f64::from(self.ticks);
        let is_short = uncovered > 0.0 && self.ticks < most;
        let is_long = uncovered < -1.0 - SLACK && self.ticks > least;
        let since = self.off_since.filter(|(was_short, _)| *was_short == is_short);
        self.off_since = (is_short || is_long).then(|| since.unwrap_or((is_short, now)));
        if self.off_since.take_if(|(_, since)| now - *since >= BETWEEN_STEPS).is_some() {
            self.ticks = if is_short { self.ticks + 1 } else { self.ticks - 1 };
        }
    }
}
