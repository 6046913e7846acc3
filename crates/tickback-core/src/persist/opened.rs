//! What an opaque value holds, as the game's serde code has read it.

use std::fmt::{self, Display, Formatter};

/// Reads the bytes of one opaque type. It gives `None` if that type cannot.
pub(crate) type Opener = for<'a> fn(&'a [u8]) -> Option<Opened<'a>>;

/// A value in serde's data model. A newtype struct is seen through.
#[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "only serde opens a value"))]
pub(crate) enum Opened<'a> {
    Unit,
    Bool(bool),
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
    Char(char),
    Text(&'a str),
    Bytes(&'a [u8]),
    Option(Option<Box<Self>>),
    /// A sequence or a tuple, or a struct whose fields cannot be named.
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
    /// There are as many names as values.
    Struct(&'static [&'static str], Vec<Self>),
    Variant(VariantName, Box<Self>),
}

/// A variant's position, and its name if that is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VariantName(pub u32, pub Option<&'static str>);

impl Display for VariantName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self(_, Some(name)) => f.write_str(name),
            Self(position, None) => write!(f, "#{position}"),
        }
    }
}

/// Like Rust's `Debug`, with strings escaped.
impl Display for Opened<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "{bytes:?}"),
            Self::Option(None) => f.write_str("None"),
            Self::Option(Some(value)) => write!(f, "Some({value})"),
            Self::List(items) => f.debug_list().entries(items).finish(),
            Self::Map(entries) => {
                f.debug_map().entries(entries.iter().map(|(key, value)| (key, value))).finish()
            }
            Self::Struct(names, values) => {
                let mut separator = "";
                f.write_str("{")?;
                for (name, value) in names.iter().zip(values) {
                    write!(f, "{} {name}: {value}", std::mem::replace(&mut separator, ","))?;
                }
                f.write_str(" }")
            }
            Self::Variant(name, fields) => match **fields {
                Self::Unit => write!(f, "{name}"),
                Self::Struct(..) => write!(f, "{name} {fields}"),
                _ => write!(f, "{name}({fields})"),
            },
        }
    }
}

impl fmt::Debug for Opened<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
