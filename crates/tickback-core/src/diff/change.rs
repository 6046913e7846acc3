//! One difference, as data and as text.

use std::fmt::{self, Write};

use crate::inspect::{Value, ValueKind};
use crate::{Issuer, PersistentId};

const MAX_SUMMARY_BYTES: usize = 200;

/// One difference between a left and a right snapshot. An `entity` of `None` means a resource.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// Only the right has the entity.
    EntityAdded(PersistentId),
    /// Only the left has the entity.
    EntityRemoved(PersistentId),
    /// Only the right has the component or resource.
    #[non_exhaustive]
    Added {
        /// Who has it.
        entity: Option<PersistentId>,
        /// Its saved name.
        type_name: String,
        /// Its value.
        value: Side,
    },
    /// Only the left has the component or resource.
    #[non_exhaustive]
    Removed {
        /// Who had it.
        entity: Option<PersistentId>,
        /// Its saved name.
        type_name: String,
        /// Its value.
        value: Side,
    },
    /// A field or an item differs.
    #[non_exhaustive]
    Field {
        /// Who has it.
        entity: Option<PersistentId>,
        /// The saved name of the component or resource.
        type_name: String,
        /// That name and the way to the field, such as `inventory.items[2].count`.
        path: String,
        /// The value on the left.
        left: Side,
        /// The value on the right.
        right: Side,
        /// Whether the field counts towards the state hash.
        is_hashed: bool,
    },
    /// An issuer has handed out another number of ids.
    #[non_exhaustive]
    Counter {
        /// The issuer.
        issuer: Issuer,
        /// How many on the left.
        left: u64,
        /// How many on the right.
        right: u64,
    },
    /// Both have the same entities with the same components, but queries visit them in another order.
    #[non_exhaustive]
    Order {
        /// The first position in the order at which they part.
        position: usize,
        /// The entity there on the left.
        left: PersistentId,
        /// The entity there on the right.
        right: PersistentId,
    },
}

/// A value on one side of a [`Change`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Side {
    /// This side has no such item, key or field.
    Absent,
    /// A `bool`.
    Bool(bool),
    /// An unsigned integer.
    Unsigned(u128),
    /// A signed integer.
    Signed(i128),
    /// An `f32`, with its exact bits.
    F32(f32),
    /// An `f64`, with its exact bits.
    F64(f64),
    /// A reference to an entity.
    Id(PersistentId),
    /// A string, whole and unescaped.
    Text(String),
    /// Anything else, as escaped text cut to about 200 bytes.
    Summary(String),
}

impl Side {
    pub(super) fn of(value: Value<'_>) -> Self {
        match value.kind() {
            ValueKind::Bool(value) => Self::Bool(value),
            ValueKind::Unsigned(value) => Self::Unsigned(value),
            ValueKind::Signed(value) => Self::Signed(value),
            ValueKind::F32(value) => Self::F32(value),
            ValueKind::F64(value) => Self::F64(value),
            ValueKind::Id(id) => Self::Id(id),
            ValueKind::Text(text) => Self::Text(text.into()),
            _ => Self::Summary(summary(value)),
        }
    }

    /// A float's bits in hex, such as `0x80000000`.
    pub fn bits(&self) -> Option<String> {
        match self {
            Self::F32(value) => Some(format!("{:#010x}", value.to_bits())),
            Self::F64(value) => Some(format!("{:#018x}", value.to_bits())),
            _ => None,
        }
    }

    fn as_float(&self) -> Option<f64> {
        match self {
            Self::F32(value) => Some(f64::from(*value)),
            Self::F64(value) => Some(*value),
            _ => None,
        }
    }
}

/// Stops printing at the limit, so that a huge value costs no more than a small one.
pub(super) fn summary(value: impl fmt::Display) -> String {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let room = MAX_SUMMARY_BYTES - self.0.len();
            self.0.push_str(&text[..text.floor_char_boundary(room)]);
            if text.len() > room { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut bounded = Bounded(String::new());
    if write!(bounded, "{value}").is_err() {
        bounded.0.push('…');
    }
    bounded.0
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("(absent)"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Id(id) => write!(f, "{id:?}"),
            Self::Text(text) => f.write_str(&summary(format_args!("{text:?}"))),
            Self::Summary(text) => f.write_str(text),
        }
    }
}

impl Change {
    /// The entity that it concerns, if it concerns one.
    pub fn entity(&self) -> Option<PersistentId> {
        match self {
            Self::EntityAdded(id) | Self::EntityRemoved(id) => Some(*id),
            Self::Added { entity, .. }
            | Self::Removed { entity, .. }
            | Self::Field { entity, .. } => *entity,
            Self::Counter { .. } | Self::Order { .. } => None,
        }
    }

    /// The path of the field, or the saved name of the type that was added or removed.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Field { path, .. } => Some(path),
            Self::Added { type_name, .. } | Self::Removed { type_name, .. } => Some(type_name),
            _ => None,
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holder = self.entity().map_or("resource".into(), |id| format!("entity {id}"));
        match self {
            Self::EntityAdded(_) => write!(f, "{holder}: added"),
            Self::EntityRemoved(_) => write!(f, "{holder}: removed"),
            Self::Added { type_name, value, .. } => {
                write!(f, "{holder}: {type_name} added: {value}")
            }
            Self::Removed { type_name, value, .. } => {
                write!(f, "{holder}: {type_name} removed: was {value}")
            }
            Self::Field { path, left, right, is_hashed, .. } => {
                write!(f, "{holder}: {path}: {left} -> {right}")?;
                explain_lookalikes(left, right, f)?;
                f.write_str(if *is_hashed { "" } else { " (not hashed)" })
            }
            Self::Counter { issuer, left, right } => {
                write!(f, "ids handed out by issuer {}: {left} -> {right}", issuer.0)
            }
            Self::Order { position, left, right } => write!(
                f,
                "same entities, different order: at position {position}, queries visit entity {left} -> entity {right}"
            ),
        }
    }
}

fn explain_lookalikes(left: &Side, right: &Side, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if let (Side::Text(a), Side::Text(b)) = (left, right)
        && left.to_string() == right.to_string()
    {
        return write!(
            f,
            " (from byte {})",
            a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
        );
    }
    let Some(((a, b), (a_bits, b_bits))) =
        left.as_float().zip(right.as_float()).zip(left.bits().zip(right.bits()))
    else {
        return Ok(());
    };
    let reason = match () {
        () if a_bits.len() != b_bits.len() => "floats of different widths",
        () if a.is_nan() && b.is_nan() => "NaNs with different bits",
        () if a == b => "zeros with different signs",
        () => return Ok(()),
    };
    write!(f, " (bits {a_bits} -> {b_bits}: {reason})")
}
