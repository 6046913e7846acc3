//! Identities of entities and worlds.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use twox_hash::XxHash3_64;

use crate::Persist;
use crate::persist::shape::{Describer, Description, Scalar, Shape};
use crate::persist::{Coded, Plain, Reader, Writer, array};

const DERIVED: u64 = 1 << 63;
const SERIAL_BITS: u32 = 47;
pub(crate) const SERIAL_END: u64 = 1 << SERIAL_BITS;

/// An entity's identity across restores, worlds, peers and files.
///
/// It is also the component that makes an entity persistent, and the way one saved value refers to
/// another entity. An id is either *counted*, handed out by a store for an [`Issuer`], or *derived*
/// from a key.
///
/// It prints and parses as `12` (default issuer), `3:12` (issuer 3) or `k` and 16 hex digits.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let knight = store.spawn(&mut world, (Health(10),));
/// let old_handle = store.entity(&world, knight);
/// let snapshot = store.capture(&world)?;
///
/// // The ECS gives a revived entity a new handle. The id still finds it.
/// store.despawn(&mut world, knight);
/// store.restore(&mut world, &snapshot, TransientPolicy::Keep)?;
/// assert!(store.entity(&world, knight).is_some_and(|handle| Some(handle) != old_handle));
///
/// // Every peer works this one out alike, whatever else it has spawned.
/// let gate = PersistentId::derived("castle gate", 0);
/// store.spawn_with_id(&mut world, gate, (Health(500),))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct PersistentId(u64);

impl PersistentId {
    /// The id for `key` and `index`, the same on every peer whatever the order of events.
    ///
    /// It is a 63-bit hash, so among a million derived ids two collide with a chance of about one
    /// in 18 million. A collision is reported as a duplicate id.
    pub fn derived(key: impl AsRef<[u8]>, index: u64) -> Self {
        let key = XxHash3_64::oneshot(key.as_ref());
        let pair = u128::from(key) | u128::from(index) << 64;
        Self(XxHash3_64::oneshot(&pair.to_le_bytes()) | DERIVED)
    }

    /// The issuer of a counted id, or `None` for a derived one.
    pub const fn issuer(self) -> Option<Issuer> {
        match self.0 & DERIVED {
            0 => Some(Issuer((self.0 >> SERIAL_BITS) as u16)),
            _ => None,
        }
    }

    /// The id as it is stored.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(crate) const fn counted(issuer: Issuer, serial: u64) -> Self {
        Self((issuer.0 as u64) << SERIAL_BITS | serial)
    }

    pub(crate) const fn serial(self) -> u64 {
        self.0 & (SERIAL_END - 1)
    }
}

impl Persist for PersistentId {
    const SIZE: usize = size_of::<Self>();
    const HAS_TAIL: bool = false;
    const PLAIN: Plain<Self> = Plain::of_pod();

    fn describe(_: &mut Describer) -> Description {
        Shape::Scalar(Scalar::Id).into()
    }

    #[inline]
    fn write(&self, cell: &mut [u8], _: &mut Writer<'_>) -> Coded<()> {
        cell.copy_from_slice(&self.0.to_le_bytes());
        Ok(())
    }

    #[inline]
    fn read(cell: &[u8], _: &mut Reader<'_>) -> Coded<Self> {
        Ok(Self(u64::from_le_bytes(array(cell))))
    }

    #[inline]
    fn matches(&self, cell: &[u8], _: &mut Reader<'_>) -> bool {
        self.0.to_le_bytes() == array(cell)
    }

    #[inline]
    fn key_order(left: &Self, right: &Self) -> Ordering {
        left.cmp(right)
    }
}

impl fmt::Display for PersistentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.issuer() {
            Some(Issuer::DEFAULT) => write!(f, "{}", self.serial()),
            Some(issuer) => write!(f, "{}:{}", issuer.0, self.serial()),
            None => write!(f, "k{:016x}", self.0 & !DERIVED),
        }
    }
}

impl fmt::Debug for PersistentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{self}")
    }
}

/// Text that is not a [`PersistentId`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an entity id: write it as 12, 3:12, or k and 16 hex digits")]
pub struct ParseIdError(String);

impl FromStr for PersistentId {
    type Err = ParseIdError;

    /// Also accepts the `#` that reports put in front of an id, and spaces around it.
    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        let parse = |text: &str| {
            if let Some(hex) = text.strip_prefix(['k', 'K']) {
                let bits = u64::from_str_radix(hex, 16).ok()?;
                return (hex.len() == 16 && bits < DERIVED).then_some(Self(bits | DERIVED));
            }
            let (issuer, serial) = text.split_once(':').unwrap_or(("0", text));
            let serial = serial.parse().ok().filter(|serial| *serial < SERIAL_END)?;
            Some(Self::counted(Issuer(issuer.parse().ok()?), serial))
        };
        let trimmed = text.trim();
        parse(trimmed.strip_prefix('#').unwrap_or(trimmed)).ok_or_else(|| ParseIdError(text.into()))
    }
}

/// One of a world's independent sequences of counted ids.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
pub struct Issuer(pub u16);

impl Issuer {
    /// The issuer that spawning uses unless told otherwise.
    pub const DEFAULT: Self = Self(0);
}

/// Names a world, so that another world's snapshot is refused. Peers in one match share one.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let level = store.capture(&world)?;
/// let mut other = Store::new(store.schema().clone(), WorldId(2));
/// let mut other_world = hecs::World::new();
/// assert!(other.restore(&mut other_world, &level, TransientPolicy::Keep).is_err());
///
/// other.restore(&mut other_world, &level.with_world_id(WorldId(2)), TransientPolicy::Keep)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
pub struct WorldId(pub u64);

impl fmt::Display for WorldId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
