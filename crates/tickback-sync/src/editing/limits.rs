//! The bound on every queue and message.

/// The most sequenced messages that the host sends a client ahead of its acknowledgement.
pub(super) const WINDOW_MESSAGES: usize = 1024;

/// The bounds of a session. Values below 1 count as 1.
///
/// Host and client must agree on all but the last three, which concern one end alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EditLimits {
    pub(super) pending_edits: usize,
    pub(super) edit_bytes: usize,
    pub(super) regions_per_edit: usize,
    pub(super) region_bytes: usize,
    pub(super) regions_in_flight: usize,
    pub(super) window_bytes: usize,
    pub(super) backlog_bytes: usize,
    pub(super) waiting_regions: usize,
    pub(super) unread_events: usize,
}

impl Default for EditLimits {
    fn default() -> Self {
        Self {
            pending_edits: 64,
            edit_bytes: 1024,
            regions_per_edit: 16,
            region_bytes: 1 << 20,
            regions_in_flight: 64,
            window_bytes: 256 << 10,
            backlog_bytes: 16 << 20,
            waiting_regions: 4096,
            unread_events: 4096,
        }
    }
}

fn at_least_one(limit: u32) -> usize {
    limit.max(1) as usize
}

impl EditLimits {
    /// Sets how many of a client's edits may await the host's decision (64). `submit` then fails.
    #[must_use]
    pub fn with_pending_edits(self, edits: u32) -> Self {
        Self { pending_edits: at_least_one(edits), ..self }
    }

    /// Sets the size of an encoded edit or refusal (1 KiB). `submit` refuses a larger edit.
    #[must_use]
    pub fn with_edit_bytes(self, bytes: u32) -> Self {
        Self { edit_bytes: at_least_one(bytes), ..self }
    }

    /// Sets how many regions an edit may touch (16). One that touches more is rejected.
    #[must_use]
    pub fn with_regions_per_edit(self, regions: u32) -> Self {
        Self { regions_per_edit: at_least_one(regions), ..self }
    }

    /// Sets the size of a region's snapshot (1 MiB). An edit that would exceed it is rejected.
    #[must_use]
    pub fn with_region_bytes(self, bytes: u32) -> Self {
        Self { region_bytes: at_least_one(bytes), ..self }
    }

    /// Sets how many regions a client may have asked about without an answer (64). Others wait.
    #[must_use]
    pub fn with_regions_in_flight(self, regions: u32) -> Self {
        Self { regions_in_flight: at_least_one(regions), ..self }
    }

    /// Sets the unacknowledged bytes at which the host stops sending to a client (256 KiB).
    #[must_use]
    pub fn with_window_bytes(self, bytes: u32) -> Self {
        Self { window_bytes: at_least_one(bytes), ..self }
    }

    /// Sets how far a client may fall behind the edits (16 MiB). The host then drops it.
    #[must_use]
    pub fn with_backlog_bytes(self, bytes: u32) -> Self {
        Self { backlog_bytes: at_least_one(bytes), ..self }
    }

    /// Sets how many regions may wait on a client to be checked (4,096). `explore` then fails.
    #[must_use]
    pub fn with_waiting_regions(self, regions: u32) -> Self {
        Self { waiting_regions: at_least_one(regions), ..self }
    }

    /// Sets how many events may be unread (4,096). `update` then pauses and `submit` fails.
    #[must_use]
    pub fn with_unread_events(self, events: u32) -> Self {
        Self { unread_events: at_least_one(events), ..self }
    }
}
