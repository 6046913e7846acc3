//! The part of a schema that needs no ECS, and that files carry.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use twox_hash::XxHash3_64;

use super::{Migration, StateMigration, TypeKeys};
use crate::erased::ValueOps;
use crate::persist::PlainType;
use crate::persist::context::{ConstantTable, Detached};
use crate::persist::opened::Opener;
use crate::persist::shape::{Shape, ShapeId};
use crate::shape_table::{Shapes, is_printable_name};
use crate::{DecodeError, Fingerprint, Persist, PersistentId, decode_value, encode_value};

pub(crate) const PAGED_FORMAT_VERSION: u32 = 2;
const MAX_TYPES: usize = 65_536;
const MAX_DESCRIPTION_BYTES: usize = 4 << 20;

/// A type's position in its schema, where types are sorted by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeIndex(pub(crate) u32);

impl TypeIndex {
    /// The position, for indexing a list of one's own.
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// What a type is saved as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
#[non_exhaustive]
pub enum Role {
    /// A component with its value.
    Component,
    /// A component of which only the presence is saved.
    Local,
    /// A resource.
    Resource,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Component => "component",
            Self::Local => "local component",
            Self::Resource => "resource",
        })
    }
}

/// The stored form of a schema. The order of fields is part of the file format.
#[derive(Persist)]
pub(crate) struct Stored {
    pub types: Vec<StoredType>,
    pub shapes: Vec<Shape>,
}

#[derive(Persist)]
pub(crate) struct StoredType {
    pub name: String,
    pub role: Role,
    pub hashed: bool,
    pub shape: ShapeId,
}

/// Fills the `Option` of a local component that it is given.
pub(crate) type Factory = Box<dyn Fn(PersistentId, &mut dyn Any) + Send + Sync>;

/// What only the game's own build knows about a type.
pub(crate) struct RustType {
    pub id: TypeId,
    pub former_names: Vec<String>,
    /// `None` for a local component.
    pub ops: Option<Box<dyn ValueOps>>,
    pub factory: Option<Factory>,
    pub has_typed_rule: bool,
    pub has_opaque: bool,
    pub has_adapter: bool,
    pub has_handles: bool,
    /// The schema's constants, if a value can refer to one.
    pub constants: Option<Arc<ConstantTable>>,
    /// Each type of hash map inside it, with a field that holds one.
    pub hash_maps: Vec<(TypeId, String)>,
    /// Set for a resource that is a field of the game's own struct.
    pub field: Option<StateField>,
    /// The game notes every change to a value of it.
    pub is_seldom_changed: bool,
    /// The game notes every change to an entity that has it.
    pub marks_seldom_changed: bool,
}

pub(crate) struct StateField {
    /// A cell and its tail, for a save that lacks the field.
    pub default: Option<Vec<u8>>,
}

/// One component or resource type of a schema.
pub struct SavedType {
    name: String,
    index: TypeIndex,
    role: Role,
    pub(crate) shapes: Arc<Shapes>,
    pub(crate) shape: ShapeId,
    pub(crate) size: usize,
    pub(crate) has_tail: bool,
    /// Whether a value is hashed part by part, since some part is left out or paged.
    pub(crate) is_walked: bool,
    pub(crate) holds_paged: bool,
    /// Whether the game's type has ECS handles where its shape has ids.
    pub(crate) holds_handles: bool,
    /// Set if values have bytes, which are saved as they lie in memory.
    pub(crate) plain: Option<PlainType>,
    /// `None` if the type is left out of the hash.
    pub(crate) keys: Option<TypeKeys>,
    pub(crate) rust: Option<RustType>,
}

impl SavedType {
    /// The saved name. It holds no control characters.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The position in the schema.
    pub fn index(&self) -> TypeIndex {
        self.index
    }

    /// Whether it is a component, a local component or a resource.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The `#[persist(version = ...)]` of the type.
    pub fn version(&self) -> u32 {
        self.shapes[self.shape].version()
    }

    /// Whether it counts towards the state hash.
    pub fn is_hashed(&self) -> bool {
        self.keys.is_some()
    }

    /// Its fields as Rust-like text, such as `position { x: f32, y: f32 }`.
    pub fn describe(&self) -> String {
        self.shapes.describe(self.shape)
    }

    /// The Rust type, unless the schema was read from a file.
    pub fn rust_type(&self) -> Option<TypeId> {
        self.rust.as_ref().map(|rust| rust.id)
    }

    #[inline]
    pub(crate) fn ops(&self) -> Option<&dyn ValueOps> {
        self.rust.as_ref()?.ops.as_deref()
    }

    pub(crate) fn field(&self) -> Option<&StateField> {
        self.rust.as_ref()?.field.as_ref()
    }

    /// What coding its values takes outside a store, if anything.
    pub(crate) fn detached(&self) -> Option<Detached> {
        let rust = self.rust.as_ref().filter(|it| it.has_handles || it.constants.is_some())?;
        Some(Detached::enter(rust.constants.as_ref()))
    }

    pub(crate) fn is_seldom_changed(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.is_seldom_changed)
    }

    pub(crate) fn marks_seldom_changed(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.marks_seldom_changed)
    }

    /// The bytes of a column per row, tails aside.
    pub(crate) fn row_bytes(&self) -> usize {
        self.size + if self.has_tail { 4 } else { 0 }
    }
}

impl fmt::Debug for SavedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.role, self.name, self.describe())
    }
}

/// The names, versions and fields of the saved types: all that reading a snapshot takes.
///
/// A [`Schema`](crate::Schema) derefs to it, and one read from a file works without the game's
/// types. It is cheap to clone.
#[derive(Clone)]
pub struct SchemaInfo(Arc<Inner>);

struct Inner {
    types: Vec<SavedType>,
    resources: Vec<TypeIndex>,
    by_rust_type: HashMap<TypeId, TypeIndex>,
    holds_paged: bool,
    holds_handles: bool,
    description: Vec<u8>,
    fingerprint: Fingerprint,
    extras: Extras,
}

/// What a build adds to the stored form.
#[derive(Default)]
pub(crate) struct Extras {
    pub rust_types: Vec<RustType>,
    /// The shapes of types that only migrations use.
    pub later_shapes: Vec<Shape>,
    pub openers: Vec<(ShapeId, Opener)>,
    pub migrations: Vec<Migration>,
    pub state_migrations: Vec<StateMigration>,
    pub archetypes: Vec<Box<[TypeIndex]>>,
    pub declares_seldom_changed: bool,
    pub constants: Option<Arc<ConstantTable>>,
    /// The adapter's own descriptions of the entities that are to be persistent.
    pub filters: Vec<Box<dyn Any + Send + Sync>>,
    /// For each type of map that is sorted when it is saved, the least that an entry takes.
    pub sorted_entries: Vec<usize>,
    /// The types that are rolled back by cloning, each with the adapter's way to do so.
    pub cloned: Vec<(&'static str, Box<dyn Any + Send + Sync>)>,
}

impl SchemaInfo {
    pub(crate) fn new(mut stored: Stored, mut extras: Extras) -> Result<Self, &'static str> {
        let mut description = Vec::new();
        encode_value(&stored, &mut description).map_err(|_| "the schema cannot be encoded")?;
        if stored.types.len() > MAX_TYPES || description.len() > MAX_DESCRIPTION_BYTES {
            return Err("the schema has over 65,536 types or 4 MiB of description");
        }
        if !stored.types.is_sorted_by(|a, b| a.name < b.name) {
            return Err("type names are repeated or out of order");
        }
        let shape_count = stored.shapes.len();
        stored.shapes.append(&mut extras.later_shapes);
        let shapes = Arc::new(Shapes::new(stored.shapes)?);

        let mut rust_types = std::mem::take(&mut extras.rust_types).into_iter();
        let mut types = Vec::new();
        for (index, StoredType { name, role, hashed, shape }) in (0..).zip(stored.types) {
            if name.is_empty() || !is_printable_name(&name) {
                return Err(
                    "a type's name is empty, over 256 bytes long or holds a control character",
                );
            }
            if shape.index() >= shape_count {
                return Err("a type has no shape");
            }
            let facts = *shapes.facts(shape);
            if role == Role::Local && (hashed || facts.size > 0 || facts.has_tail) {
                return Err("a local component has a value");
            }
            let rust = rust_types.next();
            let plain = rust.as_ref().and_then(|rust| rust.ops.as_ref()?.plain_type());
            types.push(SavedType {
                keys: (hashed && shapes[shape].is_hashed()).then(|| TypeKeys::new(&name)),
                name,
                index: TypeIndex(index),
                role,
                shapes: shapes.clone(),
                shape,
                size: facts.size,
                has_tail: facts.has_tail,
                is_walked: facts.holds_unhashed || facts.holds_paged,
                holds_paged: facts.holds_paged,
                holds_handles: rust.as_ref().is_some_and(|rust| rust.has_handles),
                plain: plain.filter(|_| facts.size > 0),
                rust,
            });
        }
        Ok(Self(Arc::new(Inner {
            resources: types
                .iter()
                .filter(|ty| ty.role == Role::Resource)
                .map(|ty| ty.index)
                .collect(),
            // Fields are known by name, and several may be of one type.
            by_rust_type: (types.iter().filter(|ty| ty.field().is_none()))
                .filter_map(|ty| Some((ty.rust_type()?, ty.index)))
                .collect(),
            holds_handles: types.iter().any(|ty| ty.holds_handles),
            holds_paged: types.iter().any(|ty| ty.holds_paged),
            types,
            fingerprint: Fingerprint(XxHash3_64::oneshot(&description)),
            description,
            extras,
        })))
    }

    /// Reads what [`as_bytes`](Self::as_bytes) gave. The bytes need not be trusted.
    ///
    /// # Errors
    /// If they are not a sound schema.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let unsound =
            |reason: &dyn fmt::Display| DecodeError::malformed(format!("schema: {reason}"));
        if bytes.len() > MAX_DESCRIPTION_BYTES {
            let (found, limit) = (bytes.len() as u64, MAX_DESCRIPTION_BYTES as u64);
            return Err(DecodeError::OverLimit { unit: "bytes of schema", found, limit });
        }
        let stored = decode_value(bytes).map_err(|error| unsound(&error))?;
        let schema = Self::new(stored, Extras::default()).map_err(|reason| unsound(&reason))?;
        if schema.as_bytes() == bytes {
            Ok(schema)
        } else {
            Err(unsound(&"an unused byte is not zero"))
        }
    }

    /// The description that files embed. The file around it supplies a version and a checksum.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.description
    }

    /// A digest of the description.
    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    /// The version of the formats that its snapshots, deltas, saves and replays have: 2 if a type
    /// holds a [`Paged`](crate::Paged), and otherwise 1.
    pub fn format_version(&self) -> u32 {
        if self.holds_paged() { PAGED_FORMAT_VERSION } else { 1 }
    }

    #[inline]
    pub(crate) fn holds_paged(&self) -> bool {
        self.0.holds_paged
    }

    #[inline]
    pub(crate) fn holds_handles(&self) -> bool {
        self.0.holds_handles
    }

    /// All types, sorted by name.
    pub fn types(&self) -> &[SavedType] {
        &self.0.types
    }

    /// The type at `index`.
    ///
    /// # Panics
    /// If `index` comes from another, larger schema.
    #[inline]
    pub fn get(&self, index: TypeIndex) -> &SavedType {
        &self.0.types[index.get()]
    }

    /// The type saved under `name`.
    pub fn find(&self, name: &str) -> Option<&SavedType> {
        self.types()
            .binary_search_by(|ty| ty.name().cmp(name))
            .ok()
            .map(|index| &self.types()[index])
    }

    pub(crate) fn find_by_former_name(&self, name: &str) -> Option<&SavedType> {
        let was_named = |rust: &RustType| rust.former_names.iter().any(|former| former == name);
        self.types().iter().find(|ty| ty.rust.as_ref().is_some_and(was_named))
    }

    /// The position of a Rust type.
    pub fn index_of(&self, rust_type: TypeId) -> Option<TypeIndex> {
        self.0.by_rust_type.get(&rust_type).copied()
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = &SavedType> + Clone {
        self.0.resources.iter().map(|index| self.get(*index))
    }

    /// Sorted, so that the order of declaration does not matter.
    pub(crate) fn declared_archetypes(&self) -> &[Box<[TypeIndex]>] {
        &self.0.extras.archetypes
    }

    /// Whether the game has promised to note the changes to anything.
    #[inline]
    pub(crate) fn declares_seldom_changed(&self) -> bool {
        self.0.extras.declares_seldom_changed
    }

    pub(crate) fn constants(&self) -> Option<&Arc<ConstantTable>> {
        self.0.extras.constants.as_ref()
    }

    #[inline]
    pub(crate) fn filters(&self) -> &[Box<dyn Any + Send + Sync>] {
        &self.0.extras.filters
    }

    pub(crate) fn cloned(&self) -> &[(&'static str, Box<dyn Any + Send + Sync>)] {
        &self.0.extras.cloned
    }

    /// Whether bytes can hold all of a state.
    pub(crate) fn check_has_bytes(&self) -> Result<(), DecodeError> {
        self.cloned().first().map_or(Ok(()), |(name, _)| Err(DecodeError::OnlyCloned(name)))
    }

    pub(crate) fn sorted_entries(&self) -> &[usize] {
        &self.0.extras.sorted_entries
    }

    /// Whether the game built it, and did not read it from a file.
    pub(crate) fn has_rust_types(&self) -> bool {
        !self.0.by_rust_type.is_empty()
    }

    /// What opens the values of an opaque shape, unless the schema was read from a file.
    pub(crate) fn opener(&self, shape: ShapeId) -> Option<Opener> {
        self.0.extras.openers.iter().find(|(id, _)| *id == shape).map(|(_, opener)| *opener)
    }

    pub(crate) fn migrations(&self) -> &[Migration] {
        &self.0.extras.migrations
    }

    pub(crate) fn state_migrations(&self) -> &[StateMigration] {
        &self.0.extras.state_migrations
    }

    pub(crate) fn is_same_build(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Names the first type in which `self` and `other` differ.
    pub(crate) fn explain_difference(&self, other: &Self) -> String {
        let only_in = |a: &Self, b: &Self| {
            a.types().iter().find(|ty| b.find(ty.name()).is_none()).map(|ty| ty.name.clone())
        };
        let summary = |ty: &SavedType| (ty.role, ty.version(), ty.is_hashed(), ty.describe());
        if let Some(name) = only_in(self, other).or_else(|| only_in(other, self)) {
            return format!("only one of them has `{name}`");
        }
        match self.types().iter().zip(other.types()).find(|(a, b)| summary(a) != summary(b)) {
            Some((ty, _)) => format!("they define `{}` differently", ty.name),
            None => "they differ in a nested type".into(),
        }
    }
}

impl fmt::Debug for SchemaInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.types()).finish()
    }
}

#[cfg(test)]
type Describe = fn(&mut crate::persist::shape::Describer) -> ShapeId;

#[cfg(test)]
impl SchemaInfo {
    /// A schema that needs no backend. The names are sorted.
    pub(crate) fn of_types(types: &[(&str, Role, Describe)]) -> Self {
        let mut shapes = crate::persist::shape::Describer::default();
        let types = types.iter().map(|&(name, role, describe)| StoredType {
            name: name.into(),
            role,
            hashed: true,
            shape: describe(&mut shapes),
        });
        Self::new(Stored { types: types.collect(), shapes: shapes.shapes }, Extras::default())
            .unwrap()
    }
}
