//! Saving a type through Bevy's reflection.

use std::any::type_name;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::time::Duration;

use bevy_ecs::entity::Entity;
use bevy_reflect::array::DynamicArray;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, VariantType};
use bevy_reflect::list::DynamicList;
use bevy_reflect::map::DynamicMap;
use bevy_reflect::set::DynamicSet;
use bevy_reflect::structs::DynamicStruct;
use bevy_reflect::tuple::DynamicTuple;
use bevy_reflect::tuple_struct::DynamicTupleStruct;
use bevy_reflect::{FromReflect, PartialReflect, ReflectRef};
use tickback_core::__private::{Coded, Describer, Description, Reader, Writer};
use tickback_core::{Adapter, Persist, ValueError};

/// Saves `T` through reflection. Name it in `#[persist(with = Reflected<T>)]` on a field, or register
/// a whole component with [`reflected`](crate::BevySchemaExt::reflected).
///
/// It is hashed, diffed and saved in files, and an `Entity` inside is mended. It allocates, and saves
/// the names of fields with every value. A field that reflection ignores gets its default. A capture
/// refuses a value with an opaque part other than numbers, text and `Duration`.
pub struct Reflected<T>(PhantomData<fn() -> T>);

impl<T: FromReflect> Adapter for Reflected<T> {
    type Value = T;
    type Saved = Tree;

    fn save(value: &T) -> Tree {
        Tree(Node::of(value))
    }

    fn load(saved: Tree) -> T {
        saved.rebuild().expect("it was made from such a value, or has been checked")
    }

    fn check(saved: &Tree) -> Result<(), ValueError> {
        let unfit = || ValueError::new(format!("it does not fit `{}`", type_name::<T>()));
        saved.rebuild::<T>().map(drop).ok_or_else(unfit)
    }
}

/// What is saved for a reflected value.
#[doc(hidden)]
#[derive(Persist)]
#[persist(crate = tickback_core, name = "bevy.reflected")]
pub struct Tree(Node);

impl Tree {
    fn rebuild<T: FromReflect>(&self) -> Option<T> {
        T::from_reflect(&*self.0.to_dynamic()?)
    }
}

// The order of variants in this file is part of the file format.

macro_rules! leaves {
    ($($variant:ident($ty:ty)),*) => {
        #[derive(Persist)]
        #[persist(crate = tickback_core, name = "bevy.reflected.leaf")]
        enum Leaf {
            $($variant($ty)),*
        }

        impl Leaf {
            fn of(value: &dyn PartialReflect) -> Option<Self> {
                None$(.or_else(|| value.try_downcast_ref::<$ty>().cloned().map(Self::$variant)))*
            }

            fn to_dynamic(&self) -> Box<dyn PartialReflect> {
                match self {
                    $(Self::$variant(value) => Box::new(<$ty>::clone(value))),*
                }
            }
        }
    };
}

leaves!(
    F32(f32),
    F64(f64),
    Bool(bool),
    Char(char),
    Entity(Entity),
    Duration(Duration),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    U128(u128),
    Usize(usize),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    I128(i128),
    Isize(isize),
    String(String),
    Text(Cow<'static, str>)
);

#[derive(Persist)]
#[persist(crate = tickback_core, name = "bevy.reflected.node")]
enum Node {
    Leaf(Leaf),
    Struct(BTreeMap<String, Node>),
    TupleStruct(Vec<Node>),
    Tuple(Vec<Node>),
    List(Vec<Node>),
    Array(Vec<Node>),
    /// Sorted, as is the next.
    Set(Vec<Leaf>),
    Map(Vec<(Leaf, Node)>),
    /// With a struct or a tuple, unless it has no fields.
    Variant(String, Option<Box<Node>>),
    Opaque(Unsavable),
}

impl Node {
    fn of(value: &dyn PartialReflect) -> Self {
        Self::try_of(value)
            .unwrap_or_else(|| Self::Opaque(Unsavable(value.reflect_type_path().into())))
    }

    fn try_of(value: &dyn PartialReflect) -> Option<Self> {
        let named = |(name, field): (&str, _)| (name.to_owned(), Self::of(field));
        Some(match value.reflect_ref() {
            ReflectRef::Struct(it) => Self::Struct(it.iter_fields().map(named).collect()),
            ReflectRef::TupleStruct(it) => {
                Self::TupleStruct(it.iter_fields().map(Self::of).collect())
            }
            ReflectRef::Tuple(it) => Self::Tuple(it.iter_fields().map(Self::of).collect()),
            ReflectRef::List(it) => Self::List(it.iter().map(Self::of).collect()),
            ReflectRef::Array(it) => Self::Array(it.iter().map(Self::of).collect()),
            ReflectRef::Set(it) => Self::Set(sorted(it.iter().map(Leaf::of))?),
            ReflectRef::Map(it) => Self::Map(sorted(
                it.iter().map(|(key, value)| Some((Leaf::of(key)?, Self::of(value)))),
            )?),
            ReflectRef::Enum(it) => {
                let fields =
                    it.iter_fields().map(|field| (field.name().unwrap_or(""), field.value()));
                let fields = match it.variant_type() {
                    VariantType::Unit => None,
                    VariantType::Tuple => {
                        Some(Self::Tuple(fields.map(|it| Self::of(it.1)).collect()))
                    }
                    VariantType::Struct => Some(Self::Struct(fields.map(named).collect())),
                };
                Self::Variant(it.variant_name().into(), fields.map(Box::new))
            }
            _ => Self::Leaf(Leaf::of(value)?),
        })
    }

    fn to_dynamic(&self) -> Option<Box<dyn PartialReflect>> {
        // Bevy panics at a key without a hash.
        let key = |leaf: &Leaf| Some(leaf.to_dynamic()).filter(|key| key.reflect_hash().is_some());
        Some(match self {
            Self::Leaf(leaf) => leaf.to_dynamic(),
            Self::Struct(fields) => Box::new(named_fields(fields)?),
            Self::TupleStruct(fields) => Box::new(all::<DynamicTupleStruct>(fields)?),
            Self::Tuple(fields) => Box::new(all::<DynamicTuple>(fields)?),
            Self::List(items) => Box::new(all::<DynamicList>(items)?),
            Self::Array(items) => Box::new(all::<DynamicArray>(items)?),
            Self::Set(keys) => Box::new(keys.iter().map(key).collect::<Option<DynamicSet>>()?),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(leaf, value)| key(leaf).zip(value.to_dynamic()));
                Box::new(entries.collect::<Option<DynamicMap>>()?)
            }
            Self::Variant(name, fields) => {
                let fields = match fields.as_deref() {
                    None => DynamicVariant::Unit,
                    Some(Self::Tuple(fields)) => DynamicVariant::Tuple(all(fields)?),
                    Some(Self::Struct(fields)) => DynamicVariant::Struct(named_fields(fields)?),
                    Some(_) => return None,
                };
                Box::new(DynamicEnum::new(name, fields))
            }
            Self::Opaque(_) => return None,
        })
    }
}

fn sorted<T: Persist>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    let mut items: Vec<T> = items.collect::<Option<_>>()?;
    items.sort_unstable_by(T::key_order);
    Some(items)
}

fn all<C: FromIterator<Box<dyn PartialReflect>>>(nodes: &[Node]) -> Option<C> {
    nodes.iter().map(Node::to_dynamic).collect()
}

fn named_fields(fields: &BTreeMap<String, Node>) -> Option<DynamicStruct> {
    fields.iter().map(|(name, field)| Some((name.clone(), field.to_dynamic()?))).collect()
}

/// The name of a type that reflection cannot see into. It fails a capture.
struct Unsavable(String);

impl Persist for Unsavable {
    const SIZE: usize = 0;
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        <()>::describe(shapes)
    }

    fn tail_len(&self) -> Coded<usize> {
        let name = &self.0;
        Err(ValueError::new(format!(
            "reflection cannot save a `{name}`: use an adapter, or `cloned`"
        )))
    }

    fn write(&self, _: &mut [u8], _: &mut Writer<'_>) -> Coded<()> {
        self.tail_len().map(drop)
    }

    fn read(_: &[u8], _: &mut Reader<'_>) -> Coded<Self> {
        Ok(Self(String::new()))
    }

    fn matches(&self, _: &[u8], _: &mut Reader<'_>) -> bool {
        false
    }
}
