//! The one message of the game.

use tickback::pacing::PacingNote;
use tickback::prelude::*;
use tickback::rollback::HashReport;
use tickback::{decode_value, encode_value};

use crate::rules::Input;

/// It keeps out other programs' packets, and those of other rules.
const MAGIC: &[u8] = b"comet1";

/// Each says all that the other peer may lack, so none is ever sent again.
#[derive(Debug, Clone, Persist)]
pub(super) struct Packet {
    /// Its sender has every input before this tick.
    pub needs: Tick,
    /// The tick of the first input.
    pub first: Tick,
    pub inputs: Vec<Input>,
    pub note: PacingNote,
    pub hash: Option<HashReport>,
}

impl Packet {
    /// Whether its sender is at the start of a match, and not left over from another.
    pub fn is_greeting(&self) -> bool {
        self.needs == Tick(0)
    }

    pub fn encode(&self) -> Option<Vec<u8>> {
        let mut bytes = MAGIC.to_vec();
        encode_value(self, &mut bytes).ok().map(|()| bytes)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        decode_value(bytes.strip_prefix(MAGIC)?).ok()
    }
}
