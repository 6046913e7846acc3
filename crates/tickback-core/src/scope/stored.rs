//! A scope as bytes.

use super::{Scope, ScopeError, Selection, TypeName};
use crate::inspect::TypeIndex;
use crate::{DecodeError, Issuer, Persist, PersistentId, SchemaInfo, decode_value, encode_value};

/// The order of fields is part of the formats that embed a scope.
#[derive(Persist)]
struct StoredScope {
    ids: Option<Vec<PersistentId>>,
    issuer: Option<Issuer>,
    types: [Vec<String>; 3],
    counters: Vec<Issuer>,
}

impl Scope {
    /// A portable form with saved names, for a file that supplies a version and a checksum.
    ///
    /// # Errors
    /// If it names a type that `schema` lacks.
    pub fn to_bytes(&self, schema: &SchemaInfo) -> Result<Vec<u8>, ScopeError> {
        let mut resolved = Selection::default();
        resolved.resolve(self, schema)?;
        let names = |types: Vec<TypeIndex>| {
            types.iter().map(|ty| schema.get(*ty).name().to_owned()).collect()
        };
        let types = [resolved.holding, resolved.components, resolved.resources].map(names);
        let stored = StoredScope {
            ids: self.ids.clone(),
            issuer: self.issuer,
            types,
            counters: self.counters.clone(),
        };
        let mut bytes = Vec::new();
        encode_value(&stored, &mut bytes)
            .expect("a scope has no opaque part and fewer than 2^32 ids");
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. The bytes need not be trusted.
    ///
    /// # Errors
    /// If they are not a scope.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let StoredScope { ids, issuer, types, mut counters } = decode_value(bytes)
            .map_err(|error| DecodeError::malformed(format!("scope: {error}")))?;
        let [holding, components, resources] =
            types.map(|names| names.into_iter().map(TypeName::saved).collect());
        counters.sort_unstable();
        counters.dedup();
        let ids = ids.and_then(|ids| Self::entities(ids).ids);
        Ok(Self { ids, issuer, holding, components, resources, counters })
    }
}
