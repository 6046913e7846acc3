//! The choices of a server.

use tickback_core::Tick;

use crate::prediction::limits::{DEFAULT_STATE_BYTES, HEADER_BYTES, STATES};

/// Leaves a fragment room beside the header, also where the budget is split over two packets.
const SMALLEST_PACKET: usize = 128;

/// The bounds of a [`Server`](super::Server).
#[derive(Debug, Clone)]
#[must_use]
pub struct ServerOptions {
    pub(super) start: Tick,
    pub(super) budget: usize,
    packet_bytes: usize,
    pub(super) rewind: u64,
    pub(super) max_players: usize,
    pub(super) state_bytes: usize,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            start: Tick(0),
            budget: 4400,
            packet_bytes: 1100,
            rewind: 30,
            max_players: 64,
            state_bytes: DEFAULT_STATE_BYTES,
        }
    }
}

impl ServerOptions {
    /// Sets the first tick to run, as after loading a save. The default is 0.
    pub fn with_start(self, start: Tick) -> Self {
        Self { start, ..self }
    }

    /// Sets how many bytes one [`send`](super::Server::send) may give each client: 4,400 by
    /// default, and at least 128. A larger update takes several sends, and so comes less often.
    pub fn with_budget(self, bytes: usize) -> Self {
        Self { budget: bytes.max(SMALLEST_PACKET), ..self }
    }

    /// Sets the size of the largest packet: 1,100 bytes by default, and at least 128.
    pub fn with_packet_bytes(self, bytes: usize) -> Self {
        Self { packet_bytes: bytes.clamp(SMALLEST_PACKET, 1 << 20), ..self }
    }

    /// Sets how many ticks back [`seen_by`](crate::rollback::Step::seen_by) may look: 30 by
    /// default, and at most 120. A player who saw an older moment is judged by the oldest allowed.
    pub fn with_rewind(self, ticks: u32) -> Self {
        Self { rewind: u64::from(ticks).min(STATES as u64 - 8), ..self }
    }

    /// Sets how many players may be connected. The default is 64.
    pub fn with_max_players(self, players: usize) -> Self {
        Self { max_players: players, ..self }
    }

    /// Sets the size of the largest state of one client: 16 MiB by default. Give its
    /// [options](crate::prediction::ClientOptions::with_state_bytes) the same.
    pub fn with_state_bytes(self, bytes: usize) -> Self {
        Self { state_bytes: bytes, ..self }
    }

    /// So that whole fragments use up the budget.
    pub(super) fn fragment_bytes(&self) -> usize {
        self.budget / self.budget.div_ceil(self.packet_bytes) - HEADER_BYTES
    }
}
