//! Reads the private state of a generator that shows it only to serde, without allocating.

use std::fmt::Error;

use bytemuck::Pod;
use serde::ser::{Impossible, Serialize, SerializeStruct, SerializeTuple, Serializer};

/// The generator's integers in the order of its fields. They must fill `W`.
#[inline]
pub(super) fn words_of<W: Pod>(generator: &impl Serialize) -> W {
    let mut words = W::zeroed();
    let mut room = Room(bytemuck::bytes_of_mut(&mut words));
    let is_filled = generator.serialize(&mut room).is_ok() && room.0.is_empty();
    assert!(is_filled, "a generator's serde form stays the same within a version of its crate");
    words
}

/// The bytes that are still to be filled.
struct Room<'a>(&'a mut [u8]);

macro_rules! words {
    ($($method:ident: $ty:ty),*) => {$(
        #[inline]
        fn $method(self, word: $ty) -> Result<(), Error> {
            let place = self.0.split_off_mut(..size_of::<$ty>()).ok_or(Error)?;
            place.copy_from_slice(&word.to_le_bytes());
            Ok(())
        }
    )*};
}

macro_rules! refused {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method$(<$value: Serialize + ?Sized>)?(self, $(_: $argument),*) -> Result<$output, Error> {
            Err(Error)
        }
    )*};
}

type Name = &'static str;
type Never = Impossible<(), Error>;

impl Serializer for &mut Room<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeStruct = Self;
    type SerializeTuple = Self;
    type SerializeSeq = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    words!(serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);

    #[inline]
    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        Ok(self)
    }

    refused! {
        serialize_bool(bool) -> ();
        serialize_u8(u8) -> ();
        serialize_u16(u16) -> ();
        serialize_i8(i8) -> ();
        serialize_i16(i16) -> ();
        serialize_i32(i32) -> ();
        serialize_i64(i64) -> ();
        serialize_f32(f32) -> ();
        serialize_f64(f64) -> ();
        serialize_char(char) -> ();
        serialize_str(&str) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_none() -> ();
        serialize_some<T>(&T) -> ();
        serialize_unit() -> ();
        serialize_unit_struct(Name) -> ();
        serialize_unit_variant(Name, u32, Name) -> ();
        serialize_newtype_struct<T>(Name, &T) -> ();
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
}

impl SerializeStruct for &mut Room<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, _: Name, value: &T) -> Result<(), Error> {
        value.serialize(&mut **self)
    }

    #[inline]
    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

impl SerializeTuple for &mut Room<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        value.serialize(&mut **self)
    }

    #[inline]
    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}
