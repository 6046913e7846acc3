//! Getting past the checksum, to test what lies behind it.

use tickback::{Limits, SchemaInfo, UntrustedSnapshot};
use twox_hash::XxHash3_64;

pub const HEADER_BYTES: usize = 16;

/// What lies between the header and the checksum of a snapshot, a delta or a save file.
pub fn payload(sealed: &[u8]) -> &[u8] {
    &sealed[HEADER_BYTES..sealed.len() - 8]
}

/// Wraps `payload` as `docs/format.md` describes.
pub fn seal(magic: &[u8], version: u32, payload: &[u8]) -> Vec<u8> {
    let mut bytes =
        [magic, &version.to_le_bytes(), &(payload.len() as u32).to_le_bytes(), payload].concat();
    bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
    bytes
}

/// A copy of `sealed` with an edited payload and a checksum to match.
pub fn edited(sealed: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut payload = payload(sealed).to_vec();
    edit(&mut payload);
    seal(&sealed[..8], 1, &payload)
}

/// Overwrites the one occurrence of `old`.
pub fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let found: Vec<usize> =
        (0..bytes.len()).filter(|start| bytes[*start..].starts_with(old)).collect();
    assert_eq!(found.len(), 1, "occurrences of {old:?}");
    bytes[found[0]..][..new.len()].copy_from_slice(new);
}

/// Makes the fingerprint and the state hash in an uncompressed save's payload fit what it holds,
/// if it holds enough for that. The offsets are those of `docs/format.md`.
pub fn mend_save(payload: &[u8], limits: Limits) -> Vec<u8> {
    const HEADER_CELL: usize = 30;
    let mut payload = payload.to_vec();
    let mut mend = || {
        let len = |at: usize| Some(u32::from_le_bytes(*payload.get(at..)?.first_chunk()?) as usize);
        let schema_start = HEADER_CELL + len(22)?;
        let archive_start = schema_start + len(26)?;
        let schema = SchemaInfo::from_bytes(payload.get(schema_start..archive_start)?).ok()?;
        let root = payload
            .len()
            .checked_sub(48)
            .filter(|root| *root >= archive_start && payload[0] == 0)?;
        payload[root + 16..][..8].copy_from_slice(&schema.fingerprint().0.to_le_bytes());
        let sealed = seal(b"TICKSNAP", schema.format_version(), &payload[archive_start..]);
        let snapshot =
            UntrustedSnapshot::new(&sealed).with_limits(limits).validate(&schema).ok()?;
        payload[5..13].copy_from_slice(&snapshot.state_hash().to_bits().to_le_bytes());
        Some(())
    };
    mend();
    payload
}
