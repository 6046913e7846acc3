//! The names of component types that the schema does not know.
//!
//! hecs keeps a type's name only under debug assertions, in a private field of its `TypeInfo` that
//! `Debug` prints. And it gives a `TypeInfo` only with a bundle, never with an archetype.

use std::alloc::Layout;
use std::any::TypeId;

use hecs::TypeInfo;

/// Whether a `TypeInfo` holds more than an id, a layout and a destructor.
const HAS_NAMES: bool = size_of::<TypeInfo>() > size_of::<(TypeId, Layout, fn())>();
/// So that a warm spawn allocates in a debug build no more than in another.
const EXPECTED_TYPES: usize = 64;

/// The types that have been met in bundles. It holds none if hecs has no names.
pub(crate) struct Names(Vec<TypeInfo>);

impl Names {
    pub fn new() -> Self {
        Self(Vec::with_capacity(if HAS_NAMES { EXPECTED_TYPES } else { 0 }))
    }

    /// Whether meeting the type would tell more of it.
    #[inline]
    pub fn wants(&self, id: TypeId) -> bool {
        HAS_NAMES && self.0.iter().all(|info| info.id() != id)
    }

    pub fn meet(&mut self, info: TypeInfo) {
        self.0.push(info);
    }

    pub fn get(&self, id: TypeId) -> Option<String> {
        let printed = format!("{:?}", self.0.iter().find(|info| info.id() == id)?);
        let name = printed.split_once("type_name: \"")?.1.rsplit_once('"')?.0;
        // One that was made from parts has a notice in its place. `Debug` doubles backslashes.
        (!name.starts_with("<unknown>")).then(|| name.replace("\\\\", "\\"))
    }
}
