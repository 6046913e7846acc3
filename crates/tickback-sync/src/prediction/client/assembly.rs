//! Puts updates together from their fragments.

use std::collections::BTreeMap;

use crate::prediction::PacketError;
use crate::prediction::limits::RECEIPT_BYTES;
use crate::prediction::packets::{Fragment, Receipt};

const PARTIAL_UPDATES: usize = 8;

/// It takes memory only for the fragments that have come, whatever length they claim.
struct Partial {
    len: usize,
    size: usize,
    fragments: BTreeMap<usize, Box<[u8]>>,
    first_missing: usize,
}

#[derive(Default)]
pub(super) struct Assembly {
    partials: BTreeMap<u64, Partial>,
    /// The newest. It is the one update that is sure to be completed, so it is never dropped for room.
    anchor: u64,
}

impl Assembly {
    /// Returns the update, if this was its last fragment.
    pub fn add(&mut self, fragment: Fragment<'_>) -> Result<Option<Vec<u8>>, PacketError> {
        let Fragment { serial, is_anchor, len, size, index, bytes } = fragment;
        let new = || Partial { len, size, fragments: BTreeMap::new(), first_missing: 0 };
        let partial = self.partials.entry(serial).or_insert_with(new);
        if (partial.len, partial.size) != (len, size) {
            // Either may be the false one.
            self.partials.remove(&serial);
            return Err(PacketError::Malformed("its fragment does not fit the others"));
        }
        partial.fragments.entry(index).or_insert_with(|| bytes.into());
        while partial.fragments.contains_key(&partial.first_missing) {
            partial.first_missing += 1;
        }
        if partial.first_missing == len.div_ceil(size) {
            let whole = partial.fragments.values().flatten().copied().collect();
            self.partials.remove(&serial);
            return Ok(Some(whole));
        }
        if is_anchor {
            self.anchor = self.anchor.max(serial);
        }
        if self.partials.len() > PARTIAL_UPDATES {
            let oldest = self.partials.keys().copied().find(|serial| *serial != self.anchor);
            self.partials.retain(|serial, _| Some(*serial) != oldest);
        }
        Ok(None)
    }

    pub fn forget_through(&mut self, serial: u64) {
        self.partials.retain(|other, _| *other > serial);
    }

    /// Fills in the part about the anchor.
    pub fn receipt(&self) -> Receipt {
        let Some(Partial { fragments, first_missing, .. }) = self.partials.get(&self.anchor) else {
            return Receipt::default();
        };
        let mut held = Vec::new();
        for (index, _) in fragments.range(*first_missing..first_missing + RECEIPT_BYTES * 8) {
            let bit = index - first_missing;
            held.resize(bit / 8 + 1, 0);
            held[bit / 8] |= 1 << (bit % 8);
        }
        Receipt { anchor: self.anchor, first_missing: *first_missing, held, ..Receipt::default() }
    }
}
