//! The settings and bounds of a pacer.

use std::ops::RangeInclusive;

const MAX_STRETCH: f32 = 0.5;
const MAX_TICKS_PER_FRAME: u32 = 1 << 10;
/// ggrs panics once the delay and the window together fill its queue of 128 inputs.
const MAX_INPUT_DELAY: u32 = 64;

/// The settings of a [`Pacer`](super::Pacer). Peers need not agree on them.
///
/// ```
/// use tickback::pacing::PacingOptions;
///
/// let options = PacingOptions::default().with_input_delay(1..=4).with_max_stretch(0.02);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct PacingOptions {
    pub(super) max_stretch: f64,
    pub(super) max_ticks_per_frame: u32,
    pub(super) input_delay: Option<(u32, u32)>,
    pub(super) predicted_ticks: u32,
}

impl Default for PacingOptions {
    fn default() -> Self {
        Self { max_stretch: 0.05, max_ticks_per_frame: 8, input_delay: None, predicted_ticks: 2 }
    }
}

impl PacingOptions {
    /// Sets by what share time may run fast or slow to close a small gap: 0.05 by default, 0.5 at most.
    pub fn with_max_stretch(self, share: f32) -> Self {
        let share = if share.is_nan() { 0.0 } else { share.clamp(0.0, MAX_STRETCH) };
        Self { max_stretch: share.into(), ..self }
    }

    /// Sets how many ticks one frame may run: 8 by default, from 1 to 1,024. Time beyond that is dropped.
    pub fn with_max_ticks_per_frame(self, ticks: u32) -> Self {
        Self { max_ticks_per_frame: ticks.clamp(1, MAX_TICKS_PER_FRAME), ..self }
    }

    /// Lets the input delay follow the longest round trip within these bounds, up to 64 ticks. It
    /// starts at the lower one, and stays there if the range is empty. By default there is no delay.
    pub fn with_input_delay(self, ticks: RangeInclusive<u32>) -> Self {
        let least = (*ticks.start()).min(MAX_INPUT_DELAY);
        Self { input_delay: Some((least, (*ticks.end()).clamp(least, MAX_INPUT_DELAY))), ..self }
    }

    /// Sets how many ticks of an input's journey are left to prediction before input delay covers
    /// the rest. It is 2 by default. Lockstep needs 0.
    pub fn with_allowed_prediction(self, ticks: u32) -> Self {
        Self { predicted_ticks: ticks, ..self }
    }
}
