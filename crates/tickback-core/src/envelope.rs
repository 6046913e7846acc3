//! The frame around everything that leaves the process: magic, version, length, payload, checksum.

use twox_hash::XxHash3_64;

use crate::DecodeError;
use crate::persist::array;

pub(crate) const HEADER_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;

pub(crate) struct Envelope {
    pub magic: [u8; 8],
    pub name: &'static str,
}

impl Envelope {
    /// Appends a frame around what `write_payload` appends, which stays under 4 GiB.
    pub fn seal(&self, version: u32, out: &mut Vec<u8>, write_payload: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        out.extend_from_slice(&self.magic);
        out.extend_from_slice(&version.to_le_bytes());
        out.extend_from_slice(&[0; 4]);
        write_payload(out);
        let payload_len = (out.len() - start - HEADER_BYTES) as u32;
        out[start + 12..][..4].copy_from_slice(&payload_len.to_le_bytes());
        let checksum = XxHash3_64::oneshot(&out[start..]);
        out.extend_from_slice(&checksum.to_le_bytes());
    }

    pub fn declared_len(&self, bytes: &[u8]) -> Result<u64, DecodeError> {
        if bytes.is_empty() || !bytes.iter().zip(&self.magic).all(|(byte, magic)| byte == magic) {
            return Err(DecodeError::Foreign(self.name));
        }
        let payload_len =
            bytes.get(12..HEADER_BYTES).map_or(0, |len| u32::from_le_bytes(array(len)));
        Ok(u64::from(payload_len) + (HEADER_BYTES + CHECKSUM_BYTES) as u64)
    }

    /// The payload of a frame of exactly this version.
    pub fn open<'a>(&self, bytes: &'a [u8], version: u32) -> Result<&'a [u8], DecodeError> {
        let (found, payload) = self.open_any(bytes)?;
        check_version(found, version).map(|()| payload)
    }

    /// The version and the payload.
    pub fn open_any<'a>(&self, bytes: &'a [u8]) -> Result<(u32, &'a [u8]), DecodeError> {
        let expected = self.declared_len(bytes)?;
        if bytes.len() as u64 != expected {
            return Err(DecodeError::Length { expected, found: bytes.len() as u64 });
        }
        let (covered, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
        if XxHash3_64::oneshot(covered) != u64::from_le_bytes(array(checksum)) {
            return Err(DecodeError::Checksum);
        }
        Ok((u32::from_le_bytes(array(&bytes[8..])), &covered[HEADER_BYTES..]))
    }
}

pub(crate) fn check_version(found: u32, supported: u32) -> Result<(), DecodeError> {
    if found == supported { Ok(()) } else { Err(DecodeError::Version { found, supported }) }
}
