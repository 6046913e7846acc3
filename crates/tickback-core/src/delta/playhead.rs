//! Going from state to state of a recording, at the cost of what differs.

use std::fmt;

use super::DeltaEncoder;
use super::chain::Chain;
use super::sharer::{Sharer, is_worth_cutting};
use super::varint::Input;
use crate::{DecodeError, Limits, Snapshot, SnapshotBuffer};

/// Where a playhead stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum At {
    #[default]
    Nowhere,
    /// The chain is wherever it was left.
    Origin,
    /// The chain is at a state that has not been built, so many deltas after the last that was.
    Deltas(u32),
    Built,
}

/// Applies deltas one after another, from a stored state that it keeps: its *origin*.
///
/// The snapshots that it gives of a large world share what has not changed between them, so
/// checking, hashing and restoring the next costs what its deltas have changed.
#[derive(Default)]
pub struct Playhead {
    limits: Limits,
    at: At,
    origin: SnapshotBuffer,
    /// Whether the origin is as shared as it will be.
    is_origin_cut: bool,
    chain: Chain,
    sharer: Sharer,
    /// The last state that was made of the chain, and memory for the next.
    built: SnapshotBuffer,
    spare: SnapshotBuffer,
    /// Whether the chain's state is still the one in `built`.
    is_chain_built: bool,
}

impl Playhead {
    /// A playhead whose states keep to `limits`.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Takes the snapshot in `origin` as its origin and goes there. It leaves other memory behind.
    /// Every origin of one playhead has the same schema.
    pub fn start_at(&mut self, origin: &mut SnapshotBuffer) {
        std::mem::swap(&mut self.origin, origin);
        origin.clear();
        (self.at, self.is_origin_cut) = (At::Origin, false);
    }

    /// Goes back to its origin.
    pub fn rewind(&mut self) {
        // An origin that is passed only once, as by a far seek, is not worth cutting.
        self.cut_origin();
        self.at = At::Origin;
    }

    /// Applies one more delta, at the cost of its size.
    ///
    /// # Errors
    /// If it is unsound. The playhead then stands nowhere, but keeps its origin.
    pub fn apply(&mut self, body: &[u8]) -> Result<(), DecodeError> {
        let deltas = match std::mem::take(&mut self.at) {
            At::Nowhere => return Err(no_state()),
            At::Origin => self.bring_chain_to_origin().map(|()| u32::MAX)?,
            At::Deltas(deltas) => deltas.saturating_add(1),
            At::Built => 1,
        };
        self.is_chain_built = false;
        self.chain.apply(Input(body), self.limits)?;
        self.at = At::Deltas(deltas);
        Ok(())
    }

    /// The state at which it stands, checked like any from outside.
    ///
    /// # Errors
    /// If that is unsound. The playhead then stands nowhere, but keeps its origin.
    pub fn build(&mut self) -> Result<&Snapshot, DecodeError> {
        match self.at {
            At::Origin => self.cut_origin(),
            At::Deltas(deltas) => {
                self.at = At::Nowhere;
                self.build_chain(deltas == 1)?;
                self.at = At::Built;
            }
            At::Nowhere | At::Built => {}
        }
        self.state().ok_or_else(no_state)
    }

    /// The state at which it stands, unless that has yet to be [built](Self::build).
    pub fn state(&self) -> Option<&Snapshot> {
        match self.at {
            At::Origin => self.origin.get(),
            At::Built => self.built.get(),
            At::Nowhere | At::Deltas(_) => None,
        }
    }

    fn build_chain(&mut self, is_step: bool) -> Result<(), DecodeError> {
        let Self { chain, sharer, built, spare, limits, .. } = self;
        // Only what shares is checked faster beside the last. Anything else takes its memory.
        if built.get().is_some_and(|last| last.parts().is_some()) {
            std::mem::swap(built, spare);
        }
        let result = sharer.build(chain, (spare.get(), is_step), built, *limits);
        spare.clear();
        self.is_chain_built = result.is_ok();
        result.inspect_err(|_| chain.abandon())
    }

    /// Replaces the origin by an equal snapshot that shares with those before and after it.
    fn cut_origin(&mut self) {
        let Some(origin) = self.origin.get() else { return };
        if std::mem::replace(&mut self.is_origin_cut, true) || !is_worth_cutting(origin) {
            return;
        }
        self.chain.begin(origin);
        // Without the memory for it, the origin is as good as it was.
        if let (Ok(()), Some(cut)) = (self.build_chain(false), self.built.get()) {
            self.origin.copy_from(cut);
        }
    }

    fn bring_chain_to_origin(&mut self) -> Result<(), DecodeError> {
        let origin = self.origin.get().ok_or_else(no_state)?;
        let shares = |built: &&Snapshot| built.parts().and(origin.parts()).is_some();
        // Between two that share, the way back is a delta like any other.
        let is_back =
            self.built.get().filter(|_| self.is_chain_built).filter(shares).is_some_and(|built| {
                let mut body = Vec::new();
                DeltaEncoder::default().encode_body(built, origin, &mut body).is_ok()
                    && self.chain.apply(Input(&body), self.limits).is_ok()
            });
        if !is_back {
            self.chain.begin(origin);
        }
        Ok(())
    }
}

fn no_state() -> DecodeError {
    DecodeError::malformed("a delta has no base")
}

impl fmt::Debug for Playhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playhead").field("state", &self.state()).finish_non_exhaustive()
    }
}
