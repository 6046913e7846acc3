//! One snapshot encoded against another. `docs/format.md` has the bytes.
//!
//! The encoder says which rows of the base each table is made of. That predicts every column, and
//! only the words that differ from the prediction are stored.

mod apply;
mod chain;
mod edit;
mod encode;
mod error;
mod pages;
mod patch;
mod pieces;
pub(crate) mod playhead;
mod rows;
mod sharer;
mod unpacked;
mod varint;

use twox_hash::XxHash3_64;

pub use apply::DeltaDecoder;
pub use encode::DeltaEncoder;
pub use error::SchemaMismatch;

use crate::envelope::Envelope;
use crate::persist::array;
use crate::{DecodeError, Limits, Snapshot, SnapshotBuffer};

const ENVELOPE: Envelope = Envelope { magic: *b"TICKDLTA", name: "delta" };

/// The version of the encoding, for a container that stores bare bodies.
pub const VERSION: u32 = 1;

// The first byte of a body says which of these follow.
const NEW_IDENTITY: u8 = 1;
const NEW_COUNTERS: u8 = 2;
const NEW_DIRECTORY: u8 = 4;

// The first byte of a table.
const UNCHANGED: u8 = 0;
const SAME_ROWS: u8 = 1;
const NEW_ROWS: u8 = 2;

fn digest(snapshot: &Snapshot) -> u64 {
    XxHash3_64::oneshot(snapshot.archive_bytes())
}

impl Snapshot {
    /// Encodes this snapshot against `base`, with a version and checksums. The size follows what
    /// changed.
    ///
    /// # Errors
    /// If the two have different schemas, or this snapshot would fail [`check`](Self::check) under
    /// the limits of the store or the reader that it came from.
    pub fn delta_from(&self, base: &Self) -> Result<Vec<u8>, SchemaMismatch> {
        let (mut bytes, mut result) = (Vec::new(), Ok(()));
        ENVELOPE.seal(self.schema().format_version(), &mut bytes, |out| {
            out.extend(
                [base, self].into_iter().flat_map(|snapshot| digest(snapshot).to_le_bytes()),
            );
            result = DeltaEncoder::default().encode_body(base, self, out);
        });
        result?;
        let refusal = |cause| SchemaMismatch::of(base, self).because(&cause);
        self.check_readable(self.limits).map(|()| bytes).map_err(refusal)
    }

    /// Rebuilds, byte for byte, the snapshot that `delta` was made from, within the default limits.
    /// The delta need not be trusted.
    ///
    /// # Errors
    /// If the delta is damaged, or was made against another snapshot.
    pub fn apply_delta(&self, delta: &[u8]) -> Result<Self, DecodeError> {
        self.apply_delta_with_limits(delta, Limits::default())
    }

    /// Like [`apply_delta`](Self::apply_delta), within `limits`.
    ///
    /// # Errors
    /// If the delta is damaged, or was made against another snapshot.
    pub fn apply_delta_with_limits(
        &self,
        delta: &[u8],
        limits: Limits,
    ) -> Result<Self, DecodeError> {
        let payload = ENVELOPE.open(delta, self.schema().format_version())?;
        let (digests, body) = payload.split_at_checked(16).ok_or_else(varint::cut_short)?;
        if u64::from_le_bytes(array(digests)) != digest(self) {
            return Err(DecodeError::WrongBase);
        }
        let mut buffer = SnapshotBuffer::new();
        let result = DeltaDecoder::with_limits(limits).apply_body(self, body, &mut buffer)?;
        if u64::from_le_bytes(array(&digests[8..])) != digest(result) {
            return Err(DecodeError::malformed(
                "the delta does not give the snapshot that it records",
            ));
        }
        Ok(buffer.into_snapshot().expect("the delta was applied"))
    }
}
