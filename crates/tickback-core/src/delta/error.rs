//! Why a delta cannot be made.

use std::fmt;

use arrayvec::ArrayString;

use crate::{DecodeError, Fingerprint, Snapshot};

/// A delta needs two snapshots of one schema, and a target that a reader would accept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct SchemaMismatch {
    /// The base's schema.
    pub base: Fingerprint,
    /// The target's schema. If it is the base's, [`Snapshot::check`] has the whole cause.
    pub target: Fingerprint,
    /// The start of what a reader would say. It is inline, since the error is `Copy`.
    unreadable: ArrayString<100>,
}

impl SchemaMismatch {
    pub(super) fn of(base: &Snapshot, target: &Snapshot) -> Self {
        let [base, target] = [base, target].map(|snapshot| snapshot.schema().fingerprint());
        Self { base, target, unreadable: ArrayString::new() }
    }

    pub(super) fn because(mut self, cause: &DecodeError) -> Self {
        let cause = cause.to_string();
        self.unreadable.push_str(&cause[..cause.floor_char_boundary(self.unreadable.capacity())]);
        self
    }
}

impl fmt::Display for SchemaMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { base, target, unreadable } = self;
        if base == target {
            return write!(f, "the delta could not be applied: {unreadable}");
        }
        write!(
            f,
            "the base has schema {base} and the target has schema {target}: migrate one of them first"
        )
    }
}
