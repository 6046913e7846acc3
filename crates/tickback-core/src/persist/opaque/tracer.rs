//! Opens postcard bytes by noting what the type's `Deserialize` asks of them.
//!
//! Serialising the value again would name its fields too. But it would show the value and not its
//! bytes: a `HashSet` in it would come out in another order, and seem to differ where it does not.

use postcard::de_flavors::Slice;
use postcard::{Error, Result};
use serde::de::{
    Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer,
    MapAccess, SeqAccess, VariantAccess, Visitor,
};

use crate::persist::opened::{Opened, VariantName};

type Names = &'static [&'static str];

/// Opening, comparing and printing all recurse.
const MAX_DEPTH: usize = 128;

pub(super) fn open<T: DeserializeOwned>(bytes: &[u8]) -> Option<Opened<'_>> {
    let mut enums = Vec::new();
    loop {
        let known = enums.len();
        let mut tracer = Tracer {
            input: postcard::Deserializer::from_bytes(bytes),
            values: Vec::new(),
            enums: &mut enums,
            depth: 0,
            // Empty values take no bytes, so a few bytes could stand for endlessly many.
            values_left: bytes.len().saturating_mul(16).saturating_add(4096),
        };
        let opened = tracer.one(|tracer| T::deserialize(tracer).map(drop));
        let is_whole = tracer.input.finalize().is_ok_and(<[u8]>::is_empty);
        // Meeting a new enum spoils the pass, and the next gets further.
        if enums.len() == known {
            return opened.ok().filter(|_| is_whole).map(|((), opened)| opened);
        }
    }
}

struct Tracer<'de, 'e> {
    input: postcard::Deserializer<'de, Slice<'de>>,
    /// A stack of the values that wait for the end of what holds them.
    values: Vec<Opened<'de>>,
    /// The enums met so far, each with whether it has one name for each variant. Serde lists
    /// aliases among the names.
    enums: &'e mut Vec<(Names, bool)>,
    depth: usize,
    values_left: usize,
}

impl<'de> Tracer<'de, '_> {
    fn read<T: Deserialize<'de>>(&mut self) -> Result<T> {
        T::deserialize(&mut self.input)
    }

    fn note(&mut self, value: Opened<'de>) -> Result<()> {
        self.values_left = self.values_left.checked_sub(1).ok_or(Error::WontImplement)?;
        self.values.push(value);
        Ok(())
    }

    /// Runs `read` one level down, and takes the values that it has noted.
    fn all<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Opened<'de>>)> {
        if self.depth == MAX_DEPTH {
            return Err(Error::WontImplement);
        }
        let first = self.values.len();
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        Ok((result?, self.values.split_off(first)))
    }

    /// A `Deserialize` may make its value without asking for any.
    fn one<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Opened<'de>)> {
        self.all(read).map(|(result, mut values)| (result, values.pop().unwrap_or(Opened::Unit)))
    }

    fn items<V: Visitor<'de>>(
        &mut self,
        left: usize,
        visitor: V,
        gather: impl FnOnce(Vec<Opened<'de>>) -> Opened<'de>,
    ) -> Result<V::Value> {
        let (result, values) = self.all(|tracer| visitor.visit_seq(Items { tracer, left }))?;
        self.note(gather(values)).map(|()| result)
    }
}

macro_rules! scalars {
    ($($method:ident $visit:ident $ty:ty => $variant:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let value: $ty = self.read()?;
            self.note(Opened::$variant(value.into()))?;
            visitor.$visit(value)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Tracer<'de, '_> {
    type Error = Error;

    scalars! {
        deserialize_bool visit_bool bool => Bool,
        deserialize_u8 visit_u8 u8 => Unsigned,
        deserialize_u16 visit_u16 u16 => Unsigned,
        deserialize_u32 visit_u32 u32 => Unsigned,
        deserialize_u64 visit_u64 u64 => Unsigned,
        deserialize_u128 visit_u128 u128 => Unsigned,
        deserialize_i8 visit_i8 i8 => Signed,
        deserialize_i16 visit_i16 i16 => Signed,
        deserialize_i32 visit_i32 i32 => Signed,
        deserialize_i64 visit_i64 i64 => Signed,
        deserialize_i128 visit_i128 i128 => Signed,
        deserialize_f32 visit_f32 f32 => F32,
        deserialize_f64 visit_f64 f64 => F64,
        deserialize_char visit_char char => Char,
        deserialize_str visit_borrowed_str &'de str => Text,
        deserialize_string visit_borrowed_str &'de str => Text,
        deserialize_bytes visit_borrowed_bytes &'de [u8] => Bytes,
        deserialize_byte_buf visit_borrowed_bytes &'de [u8] => Bytes,
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn is_human_readable(&self) -> bool {
        false
    }

    /// Postcard's bytes do not say what they are.
    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::WontImplement)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.read()? {
            self.note(Opened::Option(None))?;
            return visitor.visit_none();
        }
        let (result, value) = self.one(|tracer| visitor.visit_some(tracer))?;
        self.note(Opened::Option(Some(value.into()))).map(|()| result)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.note(Opened::Unit)?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let len = self.read()?;
        self.items(len, visitor, Opened::List)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.items(len, visitor, Opened::List)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.items(len, visitor, Opened::List)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.read()?;
        let (result, values) = self.all(|tracer| visitor.visit_map(Items { tracer, left }))?;
        let mut values = values.into_iter();
        let entries = std::iter::from_fn(|| values.next().zip(values.next()));
        self.note(Opened::Map(entries.collect())).map(|()| result)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value> {
        // With aliases among the names there is no telling which is whose.
        self.items(names.len(), visitor, |values| match values.len() == names.len() {
            true => Opened::Struct(names, values),
            false => Opened::List(values),
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value> {
        let position = self.read()?;
        let access = |tracer: &mut _| visitor.visit_enum(Variant { tracer, names, position });
        let (result, fields) = self.one(access)?;
        let has_names = self.enums.contains(&(names, true));
        let name = names.get(position as usize).copied().filter(|_| has_names);
        self.note(Opened::Variant(VariantName(position, name), fields.into())).map(|()| result)
    }
}

/// It notes exactly one value for each item, key and value.
struct Items<'t, 'de, 'e> {
    tracer: &'t mut Tracer<'de, 'e>,
    left: usize,
}

impl<'de> Items<'_, 'de, '_> {
    fn read<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let before = self.tracer.values.len();
        let result = seed.deserialize(&mut *self.tracer)?;
        if self.tracer.values.len() == before {
            self.tracer.note(Opened::Unit)?;
        }
        Ok(result)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.read(seed).map(Some)
    }

    /// A forged length must not be reserved.
    fn size_hint(&self) -> Option<usize> {
        (self.left <= self.tracer.values_left).then_some(self.left)
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.read(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        SeqAccess::size_hint(self)
    }
}

struct Variant<'t, 'de, 'e> {
    tracer: &'t mut Tracer<'de, 'e>,
    names: Names,
    position: u32,
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let choose = |position: u32| seed.deserialize(position.into_deserializer());
        if self.tracer.enums.iter().any(|(names, _)| *names == self.names) {
            return choose(self.position).map(|variant| (variant, self));
        }
        // It has a variant for its last name only if it has no aliases. Asking uses up the seed.
        let has_last = choose((self.names.len() as u32).saturating_sub(1)).is_ok();
        self.tracer.enums.push((self.names, has_last));
        Err(Error::WontImplement)
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.tracer)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.tracer.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Result<V::Value> {
        self.tracer.deserialize_struct("", names, visitor)
    }
}
