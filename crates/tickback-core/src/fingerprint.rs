//! The digest by which two builds know that they save the same types.

use std::fmt;

use twox_hash::XxHash3_64;

use crate::persist::shape::Describer;
use crate::{Persist, encode_value};

/// A digest of a schema's names, versions and fields. Equal fingerprints mean equal bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// A digest of the names, versions and fields of `T`, for a value that is stored outside any
    /// snapshot.
    pub fn of<T: Persist>() -> Self {
        let (mut describer, mut description) = (Describer::default(), Vec::new());
        describer.shape::<T>();
        encode_value(&describer.shapes, &mut description).expect("shapes have no opaque part");
        Self(XxHash3_64::oneshot(&description))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
