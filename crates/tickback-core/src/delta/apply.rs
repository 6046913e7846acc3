//! Applying a delta that may come from anywhere.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::chain::Chain;
use super::varint::Input;
use crate::snapshot::Directory;
use crate::{DecodeError, Limits, Snapshot, SnapshotBuffer};

/// Applies the bare deltas of a [`DeltaEncoder`](super::DeltaEncoder). It keeps its working memory
/// between calls. For a delta that stands alone, use [`Snapshot::apply_delta`].
#[derive(Default)]
pub struct DeltaDecoder {
    limits: Limits,
    directory: Directory,
    chain: Chain,
}

// The last base's schema holds the game's closures, but every call begins anew with its own base.
impl UnwindSafe for DeltaDecoder {}
impl RefUnwindSafe for DeltaDecoder {}

impl DeltaDecoder {
    /// A decoder whose results keep to `limits`.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Puts the snapshot that `body` makes of `base` into `buffer`, checked like any from outside.
    ///
    /// A body does not say which base it is for. Applied to another, it gives an error or a sound
    /// but wrong snapshot.
    ///
    /// # Errors
    /// If the body or the result is unsound. The buffer is then empty.
    pub fn apply_body<'b>(
        &mut self,
        base: &Snapshot,
        body: &[u8],
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, DecodeError> {
        buffer.clear();
        self.chain.begin(base);
        self.chain.apply(Input(body), self.limits)?;
        self.chain.pack_into(buffer, &mut self.directory, self.limits)
    }
}

impl fmt::Debug for DeltaDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeltaDecoder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
