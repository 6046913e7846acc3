//! The bounds that are no options. `docs/prediction.md` says what happens at each.

/// Of an encoded input.
pub(super) const INPUT_BYTES: usize = 256;
pub(super) const INPUTS_IN_A_PACKET: usize = 32;
/// Of a client's packet.
pub(super) const INPUT_PACKET_BYTES: usize = 1100;
/// How far ahead of its own tick a server keeps inputs.
pub(super) const INPUT_LEAD: u64 = 256;

/// Of an encoded effect.
pub(super) const EFFECT_BYTES: usize = 1024;
/// In each queue of one client's effects.
pub(super) const EFFECTS: usize = 1024;

/// The entities that one player is given, besides those of its issuer.
pub(super) const GIVEN: usize = 4096;

/// The states that each end keeps of one client.
pub(super) const STATES: usize = 128;
pub(super) const DEFAULT_STATE_BYTES: usize = 16 << 20;

/// The most that a server's packet holds besides its part of an update.
pub(super) const HEADER_BYTES: usize = 48;
pub(super) const SMALLEST_FRAGMENT: usize = 16;
/// Of the bitmap of fragments that a client has.
pub(super) const RECEIPT_BYTES: usize = 64;

/// The most that an update with a state of `state_bytes` takes. A delta can be larger than its state.
pub(super) fn update_bytes(state_bytes: usize) -> usize {
    state_bytes.saturating_add(EFFECTS * (EFFECT_BYTES + 16) + GIVEN * 8 + 128)
}
