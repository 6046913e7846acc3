//! How a value becomes bytes.
//!
//! A value is a *cell* of fixed size, packed and little-endian, and a *tail* with the contents of
//! its strings, boxes and collections, depth first. Neither holds an offset, so equal values have
//! equal bytes wherever they lie, and hashing, diffing and copying need no types.

mod bytes;
mod codec;
mod collections;
mod compound;
mod constant;
mod containers;
pub(crate) mod context;
pub(crate) mod entity;
mod foreign;
mod forward;
#[cfg(any(
    feature = "glam-0-24",
    feature = "glam-0-27",
    feature = "glam-0-32",
    feature = "glam-0-33",
    feature = "glam-0-34"
))]
mod glam;
#[cfg(any(feature = "arrayvec-0-7", feature = "smallvec-1"))]
mod inline_vectors;
pub(crate) mod maps;
#[cfg(feature = "serde")]
mod opaque;
pub(crate) mod opened;
mod owned;
pub(crate) mod paged;
mod path;
mod plain;
mod plain_fields;
mod pointer_sized;
mod priority_queue;
mod ranges;
mod scalars;
pub(crate) mod sequence;
pub(crate) mod shape;
mod slices;
mod small_std;
mod tail;

use std::borrow::Cow;
use std::cmp::Ordering;

use bytes::order_by_bytes;
pub(crate) use bytes::{DEFAULT_NESTING, decode_with, encode_with, reserve_ordering};
pub use bytes::{decode_value, encode_value};
pub use codec::{Adapter, Codec, Native};
pub use constant::{Constant, ConstantRef};
pub use containers::Boxed;
pub use foreign::FlagBits;
#[cfg(feature = "serde")]
pub use opaque::Serde;
pub use paged::Paged;
pub use plain::Plain;
pub(crate) use plain::PlainType;
use shape::{Describer, Description};
pub use tail::{Reader, Writer};

/// A type that Tickback can save. Derive it: the trait's items are hidden and may change.
///
/// It is implemented for numbers, [`PersistentId`](crate::PersistentId), [`Paged`] and the standard
/// library's plain data and collections, and by feature for the types of maths, random-number and
/// other crates. The manual's `docs/types.md` lists them.
///
/// | `#[persist(...)]` | on | meaning |
/// |---|---|---|
/// | `name = "x"` | type, field, variant | the saved name; the Rust name by default |
/// | `renamed_from = "x"` | type, field, variant | a name under which older saves hold it; may repeat |
/// | `version = 2` | type | raise it when the meaning changes, and add a migration; 1 by default |
/// | `no_hash` | type, field | saved, but left out of the state hash |
/// | `default`, `default = EXPR` | field | the value when an older save lacks the field |
/// | `skip` | field | not saved: a restore leaves it alone, and a new value gets the default |
/// | `with = TYPE` | field | saved through a remote definition, an [`Adapter`] or `Serde` |
/// | `remote = TYPE` | type | this type repeats the fields of a foreign one, and `with` can name it to save that |
/// | `crate = PATH` | type | where Tickback is, if not `::tickback` |
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Debug, PartialEq, Persist)]
/// #[persist(name = "archer")]
/// struct Archer {
///     arrows: Vec<Arrow>,
///     target: Option<PersistentId>,
///     #[persist(skip)]
///     animation_frame: u32,
/// }
///
/// #[derive(Debug, PartialEq, Persist)]
/// enum Arrow {
///     Wooden,
///     Burning { ticks_left: u16 },
/// }
///
/// // Only whole components and resources are registered, and not the types of their fields.
/// let schema = Schema::builder().component::<Archer>().build()?;
/// let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let arrows = vec![Arrow::Wooden, Arrow::Burning { ticks_left: 90 }];
/// let id = store.spawn(&mut world, (Archer { arrows, target: None, animation_frame: 3 },));
///
/// let saved: Archer = store.capture(&world)?.find(id).unwrap().get().unwrap();
/// assert_eq!((saved.arrows.len(), saved.animation_frame), (2, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved by Tickback",
    label = "this type does not implement `Persist`",
    note = "for a type of your own, add `#[derive(Persist)]`",
    note = "an `Instant` means nothing to another process: store a `Tick`, or a `Duration` of game time",
    note = "a trait object, a closure or a function pointer is code, which cannot be saved: store an enum of the cases, with their data",
    note = "glam, nalgebra, hashbrown, random generators and others need a feature of `tickback` that names their version, such as `glam-0-27` or `rand-pcg-0-10`",
    note = "for another foreign type, use `#[persist(with = ...)]` with a `#[persist(remote = ...)]` definition, an `Adapter` or `Serde`; to leave a field out, `#[persist(skip)]`"
)]
pub trait Persist: Sized + 'static {
    #[doc(hidden)]
    const LABEL: Label = Label::ANONYMOUS;
    /// The size of the cell.
    #[doc(hidden)]
    const SIZE: usize;
    #[doc(hidden)]
    const HAS_TAIL: bool;
    #[doc(hidden)]
    const PLAIN: Plain<Self> = Plain::NO;
    /// Whether `read_into` keeps anything. If not, overwriting spares it a branch on the old value.
    #[doc(hidden)]
    const REUSES: bool = Self::HAS_TAIL;
    /// Whether the cell can hold an ECS handle. Tails are left out, so that a type can hold itself.
    #[doc(hidden)]
    const HAS_HANDLE: bool = false;

    #[doc(hidden)]
    fn describe(shapes: &mut Describer) -> Description;

    #[doc(hidden)]
    #[inline]
    fn tail_len(&self) -> Coded<usize> {
        Ok(0)
    }

    /// Fills every byte of `cell`.
    #[doc(hidden)]
    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()>;

    #[doc(hidden)]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self>;

    /// Like `read`, but keeps capacity and skipped fields.
    #[doc(hidden)]
    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        *self = Self::read(cell, tail)?;
        Ok(())
    }

    /// Whether `write` would give these bytes. After `false`, `tail` stands anywhere.
    #[doc(hidden)]
    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool;

    /// The order in which a hash map's keys are saved. It follows from the saved form alone, and is
    /// what deriving `Ord` gives, so that a save can move between a `HashMap` and a `BTreeMap`.
    #[doc(hidden)]
    fn key_order(left: &Self, right: &Self) -> Ordering {
        order_by_bytes::<Self, Native>(left, right)
    }
}

/// What `#[persist(...)]` says about a type.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Label {
    pub name: &'static str,
    pub former_names: &'static [&'static str],
    pub version: u32,
    pub hashed: bool,
}

impl Label {
    pub const ANONYMOUS: Self = Self::named("");

    pub const fn named(name: &'static str) -> Self {
        Self { name, former_names: &[], version: 1, hashed: true }
    }
}

/// Why one value could not be encoded, decoded or migrated.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
// Boxed so that a `Result` in the per-value loops stays one word.
pub struct ValueError(Box<Cow<'static, str>>);

impl ValueError {
    /// An error with this reason, such as `"health is above its maximum"`.
    #[cold]
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(reason.into()))
    }
}

#[doc(hidden)]
pub type Coded<T> = Result<T, ValueError>;

#[doc(hidden)]
#[cold]
pub fn no_such_variant() -> ValueError {
    ValueError::new("the tag names no variant")
}

#[doc(hidden)]
pub const fn largest(sizes: &[usize]) -> usize {
    let (mut largest, mut index) = (0, 0);
    while index < sizes.len() {
        if sizes[index] > largest {
            largest = sizes[index];
        }
        index += 1;
    }
    largest
}

/// The first `N` bytes.
#[doc(hidden)]
#[inline]
pub fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("a cell is as long as its type's size")
}

/// The room an item takes in a tail. It is never 0, so a length is bounded by the bytes behind it.
pub(crate) const fn stride(size: usize) -> usize {
    if size == 0 { 1 } else { size }
}
