//! Shapes as Rust-like text.

use std::collections::HashSet;
use std::fmt::{self, Write};

use super::Shapes;
use crate::persist::shape::{Field, Scalar, Shape, ShapeId};

/// A table from a file can describe a type whose text would never end.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_DEPTH: u32 = 64;

impl Shapes {
    /// Spells out each named type once, and only names it after that.
    pub fn describe(&self, id: ShapeId) -> String {
        let mut printer = Printer { shapes: self, text: String::new(), spelled: HashSet::new() };
        if printer.shape(id, 0).is_err() {
            printer.text.push('…');
        }
        printer.text
    }
}

struct Printer<'a> {
    shapes: &'a Shapes,
    text: String,
    spelled: HashSet<ShapeId>,
}

impl Printer<'_> {
    fn shape(&mut self, id: ShapeId, depth: u32) -> fmt::Result {
        if self.text.len() > MAX_TEXT_BYTES || depth > MAX_DEPTH {
            return Err(fmt::Error);
        }
        let shape = &self.shapes[id];
        if let Some(definition) =
            shape.definition().filter(|definition| !definition.name.is_empty())
        {
            self.text.push_str(&definition.name);
            if !self.spelled.insert(id) {
                return Ok(());
            }
            self.text.push(' ');
        }
        let (open, item, close) = match shape {
            Shape::Scalar(scalar) => return self.text.write_str(&scalar_name(*scalar)),
            Shape::NonZero(scalar) => {
                return write!(self.text, "NonZero<{}>", scalar_name(*scalar));
            }
            Shape::Text { max_len: u32::MAX } => return self.text.write_str("String"),
            Shape::Text { max_len } => return write!(self.text, "String<{max_len}>"),
            Shape::Opaque => return self.text.write_str("opaque"),
            Shape::Struct(_, fields) => return self.fields(fields, depth),
            Shape::Enum(_, variants) => {
                for (index, variant) in variants.iter().enumerate() {
                    write!(self.text, "{}{}", if index == 0 { "{ " } else { " | " }, variant.name)?;
                    match &self.shapes[variant.fields] {
                        Shape::Struct(_, fields) if fields.is_empty() => {}
                        _ => {
                            self.text.push(' ');
                            self.shape(variant.fields, depth + 1)?;
                        }
                    }
                }
                return self.text.write_str(" }");
            }
            Shape::Option(item) => ("Option<", item, ">".into()),
            Shape::Array { item, len } => ("[", item, format!("; {len}]")),
            Shape::List { item, max_len: u32::MAX } => ("Vec<", item, ">".into()),
            Shape::List { item, max_len } => ("Vec<", item, format!(", {max_len}>")),
            Shape::Paged(item) => ("Paged<", item, ">".into()),
            Shape::Set(item) => ("Set<", item, ">".into()),
            Shape::Map(item) => ("Map<", item, ">".into()),
            Shape::Boxed(item) => ("Box<", item, ">".into()),
        };
        self.text.push_str(open);
        self.shape(*item, depth + 1)?;
        self.text.write_str(&close)
    }

    fn fields(&mut self, fields: &[Field], depth: u32) -> fmt::Result {
        self.text.push('{');
        for (index, field) in fields.iter().enumerate() {
            write!(self.text, "{} {}: ", if index == 0 { "" } else { "," }, field.name)?;
            self.shape(field.shape, depth + 1)?;
        }
        self.text.write_str(if fields.is_empty() { "}" } else { " }" })
    }
}

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Id => "PersistentId".into(),
        _ => format!("{scalar:?}").to_lowercase(),
    }
}
