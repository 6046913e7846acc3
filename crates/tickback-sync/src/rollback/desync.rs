//! What peers exchange to find a desync, and what they learn.

use std::fmt;

use tickback_core::{DecodeError, Persist, SaveFile, SaveOptions, Snapshot, StateHash, Tick};

use super::PlayerId;

/// The hash of a final tick, to send to the other peers.
///
/// [`encode_value`](tickback_core::encode_value) gives 20 bytes: the `u64` tick, the `u64` hash and
/// the `u32` version of the hash's definition, each little-endian.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "tickback.hash_report")]
pub struct HashReport {
    /// The tick.
    pub tick: Tick,
    /// The state hash before its step.
    pub hash: StateHash,
    pub(super) version: u32,
}

impl HashReport {
    /// A report of a hash that this release has computed, for a transport with its own encoding.
    pub const fn new(tick: Tick, hash: StateHash) -> Self {
        Self { tick, hash, version: StateHash::VERSION }
    }
}

/// Two peers have different states at a tick that is final on both.
///
/// It owns this peer's snapshot, so it can be kept until the other peer's has arrived.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::rollback::{Driver, HashReport, PlayerId, RollbackOptions};
///
/// // The other peer has started with another score.
/// store.insert_resource(Score(1))?;
/// let theirs = store.capture(&world)?;
/// store.insert_resource(Score(0))?;
///
/// let mut driver = Driver::<_, u8>::new(&mut store, &mut world, RollbackOptions::default())?;
/// driver.add_hash(PlayerId(1), HashReport::new(Tick(0), theirs.state_hash()))?;
/// let advance = driver.advance(&mut store, &mut world, |_, _, _| {})?;
///
/// let desync = &advance.desyncs()[0];
/// assert_eq!(desync.snapshot().unwrap().diff(&theirs).to_string(), "resource: Score.0: 0 -> 1\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Desync {
    pub(super) tick: Tick,
    pub(super) peer: PlayerId,
    pub(super) local_hash: StateHash,
    pub(super) remote_hash: StateHash,
    pub(super) snapshot: Option<Snapshot>,
}

impl Desync {
    /// The tick that was compared. The cause lies between it and the last tick that agreed.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The other peer.
    pub fn peer(&self) -> PlayerId {
        self.peer
    }

    /// This peer's hash.
    pub fn local_hash(&self) -> StateHash {
        self.local_hash
    }

    /// The other peer's hash.
    pub fn remote_hash(&self) -> StateHash {
        self.remote_hash
    }

    /// This peer's state at the tick. `None` if the other's hash came after it was no longer retained.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// Options that put the tick and both hashes into a save file of the [`snapshot`](Self::snapshot).
    pub fn save_options(&self) -> SaveOptions {
        SaveOptions::default().with_tick(self.tick).with_label(self.to_string())
    }

    /// The [`snapshot`](Self::snapshot) as the bytes of a [`SaveFile`], to write or to send.
    ///
    /// # Errors
    /// If it is past the default limits. Encode it yourself then, with higher ones.
    pub fn dump(&self) -> Result<Option<Vec<u8>>, DecodeError> {
        self.snapshot().map(|snapshot| SaveFile::encode(snapshot, &self.save_options())).transpose()
    }
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tick, peer, local_hash, remote_hash, .. } = self;
        write!(
            f,
            "desync at tick {tick}: the hash is {local_hash} here and {remote_hash} on peer {peer}"
        )
    }
}
