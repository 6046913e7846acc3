//! The choices of a client.

use super::tolerance::Tolerances;
use crate::prediction::limits::{DEFAULT_STATE_BYTES, INPUT_LEAD};

/// The tolerances and bounds of a [`Client`](super::Client).
#[derive(Debug, Clone)]
#[must_use]
pub struct ClientOptions {
    pub(super) tolerances: Tolerances,
    pub(super) window: u64,
    pub(super) margin: u32,
    pub(super) state_bytes: usize,
}

impl Default for ClientOptions {
    fn default() -> Self {
        let tolerances = Tolerances::default();
        Self { tolerances, window: 64, margin: 1, state_bytes: DEFAULT_STATE_BYTES }
    }
}

impl ClientOptions {
    /// Lets a predicted `T` stand while `is_close(predicted, servers)` holds. Any other component
    /// must have the server's very bits, unless the state hash leaves it out.
    pub fn with_tolerance<T: 'static>(
        mut self,
        is_close: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.tolerances.set(is_close);
        self
    }

    /// Sets how many ticks the client may run past the last that it has heard the server reach,
    /// before it waits. It must cover a round trip. The default is 64, and it is from 8 to 256.
    pub fn with_window(self, ticks: u32) -> Self {
        Self { window: u64::from(ticks).clamp(8, INPUT_LEAD), ..self }
    }

    /// Sets how many ticks early an input should reach the server, beyond what the measured jitter
    /// needs. More means fewer late inputs, and a longer prediction. The default is 1, and at most 32.
    pub fn with_margin(self, ticks: u32) -> Self {
        Self { margin: ticks.min(32), ..self }
    }

    /// Sets the size of the largest state that it accepts. The default is 16 MiB.
    pub fn with_state_bytes(self, bytes: usize) -> Self {
        Self { state_bytes: bytes, ..self }
    }
}
