//! Applying a delta that may come from anywhere.

use std::fmt;

use super::chain::Chain;
use super::varint::Input;
use crate::snapshot::{ArchiveWriter, Directory};
use crate::{DecodeError, Limits, Snapshot, SnapshotBuffer};

/// Applies the bare deltas of a [`DeltaEncoder`](super::DeltaEncoder). It keeps its working memory
/// between calls. For a delta that stands alone, use [`Snapshot::apply_delta`].
#[derive(Default)]
pub struct DeltaDecoder {
    limits: Limits,
    directory: Directory,
    chain: Chain,
}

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
        self.begin_chain(base);
        self.extend_chain(body)?;
        self.finish_chain(buffer)
    }

    /// Starts from `base`, for deltas of which only the last result is wanted.
    #[doc(hidden)]
    pub fn begin_chain(&mut self, base: &Snapshot) {
        self.chain.begin(base);
    }

    /// Applies one more delta, at the cost of its size. An error ends the chain.
    #[doc(hidden)]
    pub fn extend_chain(&mut self, body: &[u8]) -> Result<(), DecodeError> {
        self.chain.apply(Input(body), self.limits)
    }

    /// Checks the state that the chain has reached.
    #[doc(hidden)]
    pub fn finish_chain<'b>(
        &mut self,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, DecodeError> {
        let storage = buffer.storage();
        storage.try_grow_to(self.chain.packed_bytes(self.limits)?)?;
        let packed = self.chain.pack(ArchiveWriter::new(storage, &mut self.directory), self.limits);
        buffer.hold_checked(packed?, self.limits)
    }
}

impl fmt::Debug for DeltaDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeltaDecoder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
