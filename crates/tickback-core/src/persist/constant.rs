//! Shared constants, saved as their keys.

use std::any::type_name;
use std::cmp::Ordering;
use std::sync::Arc;

use super::context::{ConstantTable, Context, Pointer};
use super::shape::{Describer, Description, Shape};
use super::{Coded, Persist, Reader, ValueError, Writer, sequence};

/// A definition that never changes, and that saved state refers to by `&'static` or `Arc`.
///
/// Such a reference is saved as the key under which
/// [`SchemaBuilder::constants`](crate::SchemaBuilder::constants) has registered the value. The value
/// itself is neither saved nor hashed, so it may hold anything.
///
/// ```
/// use tickback::Constant;
/// use tickback::prelude::*;
///
/// struct Spell {
///     cast: fn(u32) -> u32,
/// }
///
/// impl Constant for Spell {}
///
/// static HEAL: Spell = Spell { cast: |health| health + 5 };
///
/// #[derive(Persist)]
/// struct Casting(&'static Spell);
///
/// let schema = Schema::builder().component::<Casting>().constants([("heal", &HEAL)]).build()?;
/// let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let priest = store.spawn(&mut world, (Casting(&HEAL),));
///
/// let saved: Casting = store.capture(&world)?.find(priest).unwrap().get().unwrap();
/// assert_eq!((saved.0.cast)(10), 15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a shared `{Self}` cannot be saved by Tickback",
    note = "if it never changes, write `impl Constant for {Self} {{}}` and register the values with `SchemaBuilder::constants`",
    note = "if it is state, give it one owner: a resource, or a component of an entity that others refer to"
)]
pub trait Constant: Send + Sync + 'static {
    /// Whether `other`, which lies at another address, is the same constant.
    ///
    /// By default it is not, which is right for a `static` and an `Arc`. Each use of a `const` item
    /// may have an address of its own, and values without a size may all have the same, so
    /// compare a name here.
    fn is_same(&self, other: &Self) -> bool {
        let _ = other;
        false
    }
}

impl<T: PartialEq + Send + Sync + 'static> Constant for [T] {
    fn is_same(&self, other: &Self) -> bool {
        self == other
    }
}

/// `&'static T` or `Arc<T>`, where `T` is a [`Constant`]. It cannot be implemented outside Tickback.
#[allow(private_bounds, reason = "that seals it")]
pub trait ConstantRef: Persist + Pointer {}

fn place_of<T: ?Sized>(value: &T) -> (usize, usize) {
    (std::ptr::from_ref(value).addr(), size_of_val(value))
}

/// How a kind of constant finds its key.
trait Keyed: Pointer {
    fn key<'a>(&'a self, table: &'a ConstantTable) -> Option<&'a str> {
        table.key_of(self)
    }

    fn unregistered(&self) -> String {
        let name = type_name::<Self>();
        format!("a `{name}` is not among the schema's constants: register it with `constants`")
    }
}

impl Pointer for &'static str {
    /// Equal strings are one constant, wherever they lie.
    fn place(&self) -> (usize, usize) {
        let digest = twox_hash::XxHash3_64::oneshot(self.as_bytes());
        (digest as usize, (digest >> 32) as usize)
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        self == other
    }
}

impl Keyed for &'static str {
    fn key<'a>(&'a self, table: &'a ConstantTable) -> Option<&'a str> {
        table.get::<Self>(self).copied()
    }

    fn unregistered(&self) -> String {
        format!("the string {self:?} is not among the schema's: register it with `strings`")
    }
}

fn with_table<R>(work: impl FnOnce(&ConstantTable) -> Option<R>) -> Option<R> {
    Context::read(|context| work(context.constants.as_deref()?)).flatten()
}

/// Outside any store, registering would not help.
#[cold]
fn not_found(reason: String) -> ValueError {
    match Context::read(|_| ()) {
        Some(()) => ValueError::new(reason),
        None => ValueError::new(
            "a constant means nothing outside its schema: put its key in an input, an edit or a message",
        ),
    }
}

fn with_key<P: Keyed, R>(pointer: &P, work: impl FnOnce(&str) -> R) -> Coded<R> {
    with_table(|table| pointer.key(table).map(work))
        .ok_or_else(|| not_found(pointer.unregistered()))
}

fn read<P: Keyed>(cell: &[u8], tail: &mut Reader<'_>) -> Coded<P> {
    let key = sequence::utf8(tail.take(sequence::read_len(cell))?)?;
    with_table(|table| table.get(key).cloned()).ok_or_else(|| {
        // The key may come from outside, and be of any length.
        let key: String = key.chars().take(256).collect();
        not_found(format!("the schema has no `{}` with the key {key:?}", type_name::<P>()))
    })
}

macro_rules! persist_constant {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> Persist for $ty {
            const SIZE: usize = sequence::LEN_SIZE;
            const HAS_TAIL: bool = true;

            fn describe(shapes: &mut Describer) -> Description {
                shapes.note_typed_rule();
                shapes.notes.constants.push(shapes.noted::<Self>());
                Shape::Text { max_len: u32::MAX }.into()
            }

            fn tail_len(&self) -> Coded<usize> {
                with_key(self, str::len)
            }

            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                with_key(self, |key| {
                    tail.take(key.len())?.copy_from_slice(key.as_bytes());
                    sequence::write_len(key.len(), cell)
                })?
            }

            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                read(cell, tail)
            }

            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                tail.take(sequence::read_len(cell)).is_ok_and(|saved| {
                    with_table(|table| Some(self.key(table)?.as_bytes() == saved)) == Some(true)
                })
            }

            fn key_order(left: &Self, right: &Self) -> Ordering {
                with_table(|table| Some(left.key(table).cmp(&right.key(table))))
                    .unwrap_or(Ordering::Equal)
            }
        }
    };
}

persist_constant!([] &'static str);

macro_rules! constant_refs {
    ($($ty:ty),*) => {$(
        impl<T: Constant + ?Sized> Pointer for $ty {
            fn place(&self) -> (usize, usize) {
                place_of::<T>(self)
            }

            fn is_copy_of(&self, other: &Self) -> bool {
                T::is_same(self, other)
            }
        }

        impl<T: Constant + ?Sized> Keyed for $ty {}
        impl<T: Constant + ?Sized> ConstantRef for $ty {}
        persist_constant!([T: Constant + ?Sized] $ty);
    )*};
}

constant_refs!(&'static T, Arc<T>);
