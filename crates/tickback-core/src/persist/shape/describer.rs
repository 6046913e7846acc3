//! Builds a table of shapes from Rust types.

use std::any::{TypeId, type_name};
use std::collections::HashMap;

use super::{Definition, Field, Noted, Notes, Shape, ShapeId, Variant};
use crate::Persist;
use crate::persist::opened::Opener;
use crate::persist::{Codec, Label, encode_with};

#[doc(hidden)]
#[derive(Default)]
pub struct Describer {
    pub(crate) shapes: Vec<Shape>,
    by_type: HashMap<TypeId, ShapeId>,
    /// Some type seen has a rule that only its own code can check.
    pub(crate) saw_typed_rule: bool,
    pub(crate) saw_opaque: bool,
    pub(crate) saw_adapter: bool,
    pub(crate) notes: Notes,
    /// For each opaque shape, in their order.
    pub(crate) openers: Vec<(ShapeId, Opener)>,
}

#[doc(hidden)]
pub struct Description(Shape);

impl From<Shape> for Description {
    fn from(shape: Shape) -> Self {
        Self(shape)
    }
}

impl Description {
    pub fn of_struct(label: Label, fields: Vec<Field>) -> Self {
        Self(Shape::Struct(label.into(), fields))
    }

    pub fn of_enum(label: Label, variants: Vec<Variant>) -> Self {
        Self(Shape::Enum(label.into(), variants))
    }
}

impl From<Label> for Definition {
    fn from(Label { name, version, hashed, .. }: Label) -> Self {
        Self { name: name.into(), version, hashed }
    }
}

impl Describer {
    pub fn shape<T: Persist>(&mut self) -> ShapeId {
        if let Some(known) = self.by_type.get(&TypeId::of::<T>()) {
            return *known;
        }
        // The id is taken first, so that a type can refer to itself.
        let id = self.push(Shape::Opaque);
        self.by_type.insert(TypeId::of::<T>(), id);
        self.shapes[id.index()] = T::describe(self).0;
        id
    }

    pub fn field<T, C: Codec<T>>(
        &mut self,
        name: &str,
        former_names: &'static [&'static str],
        hashed: bool,
        default: Option<T>,
    ) -> Field {
        let default = default.and_then(|value| {
            let mut bytes = Vec::new();
            encode_with::<T, C>(&value, &mut bytes).ok().map(|()| bytes)
        });
        Field { name: name.into(), shape: C::shape(self), hashed, former_names, default }
    }

    pub fn variant(
        &mut self,
        name: &str,
        former_names: &'static [&'static str],
        fields: Vec<Field>,
    ) -> Variant {
        let fields = self.push(Shape::Struct(Label::ANONYMOUS.into(), fields));
        Variant { name: name.into(), fields, former_names }
    }

    /// `T` is being described.
    pub(crate) fn noted<T: 'static>(&self) -> Noted {
        let id = TypeId::of::<T>();
        Noted { id, name: type_name::<T>(), shape: self.by_type.get(&id).copied() }
    }

    pub(crate) fn note_typed_rule(&mut self) {
        self.saw_typed_rule = true;
    }

    #[cfg(feature = "serde")]
    pub(crate) fn opaque(&mut self, opener: Opener) -> ShapeId {
        self.note_typed_rule();
        self.saw_opaque = true;
        let id = self.push(Shape::Opaque);
        self.openers.push((id, opener));
        id
    }

    pub(crate) fn push(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() as u32 - 1)
    }
}
