//! Saving a type that does not implement [`Persist`] itself.

use std::cmp::Ordering;

use super::shape::{Describer, ShapeId};
use super::{Coded, Label, Persist, Plain, Reader, ValueError, Writer, order_by_bytes};

/// Saves a foreign type as a stand-in of your own, with no fork and no newtype.
///
/// Name the adapter in `#[persist(with = ...)]` on a field, or in [`Saved::with`](crate::Saved::with)
/// for a whole component or resource. It allocates only if `save` or `load` does.
///
/// ```
/// use std::net::Ipv4Addr;
/// use tickback::{Adapter, Persist, decode_value, encode_value};
///
/// struct AsBits;
///
/// impl Adapter for AsBits {
///     type Value = Ipv4Addr;
///     type Saved = u32;
///     fn save(address: &Ipv4Addr) -> u32 { address.to_bits() }
///     fn load(bits: u32) -> Ipv4Addr { Ipv4Addr::from_bits(bits) }
/// }
///
/// #[derive(Persist)]
/// struct Terminal(#[persist(with = AsBits)] Ipv4Addr);
///
/// let mut bytes = Vec::new();
/// encode_value(&Terminal(Ipv4Addr::LOCALHOST), &mut bytes)?;
/// assert_eq!(decode_value::<Terminal>(&bytes)?.0, Ipv4Addr::LOCALHOST);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Adapter: 'static {
    /// The foreign type.
    type Value;
    /// What is saved in its place.
    type Saved: Persist;

    /// Takes everything that the simulation depends on out of `value`.
    fn save(value: &Self::Value) -> Self::Saved;

    /// Rebuilds the value, so that saving it again gives the same bits.
    fn load(saved: Self::Saved) -> Self::Value;

    /// Refuses a stand-in from outside that `save` could not have made and `load` cannot take.
    ///
    /// # Errors
    /// The reason is shown with the type's name when the bytes are refused.
    fn check(saved: &Self::Saved) -> Result<(), ValueError> {
        let _ = saved;
        Ok(())
    }
}

/// A way to save `T`: a type with `#[persist(remote = T)]`, any [`Adapter`], or `Serde`. An `Option`,
/// a `Vec` or an array of a codec saves the same of `T`. Its items are hidden and may change.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot save `{T}`",
    note = "`with` takes a type that has `#[persist(remote = {T})]` or implements `Adapter<Value = {T}>`, or `Serde` if `{T}` has serde support",
    note = "inside an `Option`, a `Vec` or an array, wrap it likewise: `with = Option<YourDef>`",
    note = "a type that `bitflags!` made needs the feature `bitflags-2`"
)]
pub trait Codec<T>: 'static {
    #[doc(hidden)]
    const LABEL: Label = Label::ANONYMOUS;
    #[doc(hidden)]
    const SIZE: usize;
    #[doc(hidden)]
    const HAS_TAIL: bool;
    #[doc(hidden)]
    const PLAIN: Plain<T> = Plain::NO;
    #[doc(hidden)]
    const REUSES: bool = false;
    #[doc(hidden)]
    const HAS_HANDLE: bool = false;
    #[doc(hidden)]
    fn shape(shapes: &mut Describer) -> ShapeId;
    #[doc(hidden)]
    fn tail_len(value: &T) -> Coded<usize>;
    #[doc(hidden)]
    fn write(value: &T, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()>;
    #[doc(hidden)]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<T>;
    #[doc(hidden)]
    #[inline]
    fn read_into(value: &mut T, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        *value = Self::read(cell, tail)?;
        Ok(())
    }
    #[doc(hidden)]
    fn matches(value: &T, cell: &[u8], tail: &mut Reader<'_>) -> bool;
    #[doc(hidden)]
    fn key_order(left: &T, right: &T) -> Ordering {
        order_by_bytes::<T, Self>(left, right)
    }
}

/// Saves a type through its own [`Persist`].
#[doc(hidden)]
pub struct Native;

impl<T: Persist> Codec<T> for Native {
    const LABEL: Label = T::LABEL;
    const SIZE: usize = T::SIZE;
    const HAS_TAIL: bool = T::HAS_TAIL;
    const PLAIN: Plain<T> = T::PLAIN;
    const REUSES: bool = T::REUSES;
    const HAS_HANDLE: bool = T::HAS_HANDLE;

    fn shape(shapes: &mut Describer) -> ShapeId {
        shapes.shape::<T>()
    }

    #[inline]
    fn tail_len(value: &T) -> Coded<usize> {
        value.tail_len()
    }

    #[inline]
    fn write(value: &T, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        value.write(cell, tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<T> {
        T::read(cell, tail)
    }

    #[inline]
    fn read_into(value: &mut T, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        value.read_into(cell, tail)
    }

    #[inline]
    fn matches(value: &T, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        value.matches(cell, tail)
    }

    #[inline]
    fn key_order(left: &T, right: &T) -> Ordering {
        T::key_order(left, right)
    }
}

impl<A: Adapter> Codec<A::Value> for A {
    const SIZE: usize = A::Saved::SIZE;
    const HAS_TAIL: bool = A::Saved::HAS_TAIL;
    const HAS_HANDLE: bool = A::Saved::HAS_HANDLE;

    fn shape(shapes: &mut Describer) -> ShapeId {
        shapes.note_typed_rule();
        shapes.saw_adapter = true;
        shapes.shape::<A::Saved>()
    }

    #[inline]
    fn tail_len(value: &A::Value) -> Coded<usize> {
        if A::Saved::HAS_TAIL { A::save(value).tail_len() } else { Ok(0) }
    }

    #[inline]
    fn write(value: &A::Value, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        A::save(value).write(cell, tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<A::Value> {
        let saved = A::Saved::read(cell, tail)?;
        if !tail.is_trusted() {
            A::check(&saved)?;
        }
        Ok(A::load(saved))
    }

    #[inline]
    fn matches(value: &A::Value, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        A::save(value).matches(cell, tail)
    }

    fn key_order(left: &A::Value, right: &A::Value) -> Ordering {
        Persist::key_order(&A::save(left), &A::save(right))
    }
}
