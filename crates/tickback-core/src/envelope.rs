//! The frame around everything that leaves the process: magic, version, length, payload, checksum.

use twox_hash::XxHash3_64;

use crate::persist::array;
use crate::{Fingerprint, PersistentId, ValueError};

pub(crate) const HEADER_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;

/// Why bytes from outside were refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes do not start as this kind of data does.
    #[error("not a Tickback {0}")]
    Foreign(&'static str),
    /// There are fewer or more bytes than the header declares.
    #[error("{found} bytes where {expected} are expected: cut short, extended or damaged")]
    #[non_exhaustive]
    Length {
        /// The declared length.
        expected: u64,
        /// The actual length.
        found: u64,
    },
    /// The checksum does not match.
    #[error("the checksum does not match: the bytes are damaged")]
    Checksum,
    /// A later release of Tickback wrote the bytes.
    #[error("format version {found} is not supported; this build reads up to version {supported}")]
    #[non_exhaustive]
    Version {
        /// The version of the bytes.
        found: u32,
        /// The newest version that this build reads.
        supported: u32,
    },
    /// The bytes were written under another schema.
    #[error("written under schema {found}, but this build has schema {expected}")]
    #[non_exhaustive]
    Schema {
        /// The fingerprint of the schema given.
        expected: Fingerprint,
        /// The fingerprint in the bytes.
        found: Fingerprint,
    },
    /// A count or a size is past the [`Limits`](crate::Limits).
    #[error("{found} {unit} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// What is counted.
        unit: &'static str,
        /// The count.
        found: u64,
        /// The limit.
        limit: u64,
    },
    /// The memory for data within the limits could not be had.
    #[error("{0} bytes of memory could not be allocated")]
    OutOfMemory(usize),
    /// Two entities have one id.
    #[error("two entities have the id {0}")]
    DuplicateId(PersistentId),
    /// A counted id is not below its issuer's counter.
    #[error("the id {0} was never handed out by its issuer")]
    UnissuedId(PersistentId),
    /// A value is not one that its type can hold.
    #[error("invalid `{type_name}`{}: {source}", on_entity(*entity))]
    #[non_exhaustive]
    Value {
        /// The saved name of the component or resource.
        type_name: String,
        /// The entity that holds it; `None` for a resource.
        entity: Option<PersistentId>,
        /// What is wrong with it.
        source: ValueError,
    },
    /// A delta was applied to another snapshot than it was made against.
    #[error("the delta was made against another snapshot")]
    WrongBase,
    /// The structure is unsound.
    #[error("malformed: {0}")]
    Malformed(String),
}

impl DecodeError {
    #[cold]
    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        Self::Malformed(reason.into())
    }
}

pub(crate) fn on_entity(entity: Option<PersistentId>) -> String {
    entity.map(|id| format!(" on entity {id}")).unwrap_or_default()
}

pub(crate) struct Envelope {
    pub magic: [u8; 8],
    pub version: u32,
    pub name: &'static str,
}

impl Envelope {
    /// Appends a frame around what `write_payload` appends, which stays under 4 GiB.
    pub fn seal(&self, out: &mut Vec<u8>, write_payload: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        out.extend_from_slice(&self.magic);
        out.extend_from_slice(&self.version.to_le_bytes());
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

    pub fn open<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let expected = self.declared_len(bytes)?;
        if bytes.len() as u64 != expected {
            return Err(DecodeError::Length { expected, found: bytes.len() as u64 });
        }
        let (covered, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
        if XxHash3_64::oneshot(covered) != u64::from_le_bytes(array(checksum)) {
            return Err(DecodeError::Checksum);
        }
        match u32::from_le_bytes(array(&bytes[8..])) {
            found if found == self.version => Ok(&covered[HEADER_BYTES..]),
            found => Err(DecodeError::Version { found, supported: self.version }),
        }
    }
}
