//! Values as text.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Fields, Items, Value, ValueKind};

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ValueKind::Bool(value) => write!(f, "{value}"),
            ValueKind::Unsigned(value) => write!(f, "{value}"),
            ValueKind::Signed(value) => write!(f, "{value}"),
            ValueKind::F32(value) => write!(f, "{value:?}"),
            ValueKind::F64(value) => write!(f, "{value:?}"),
            ValueKind::Char(value) => write!(f, "{value:?}"),
            ValueKind::Id(id) => write!(f, "{id:?}"),
            ValueKind::Text(text) => write!(f, "{text:?}"),
            ValueKind::Opaque(bytes) => write!(f, "<{} opaque bytes>", bytes.len()),
            ValueKind::Option(None) => f.write_str("None"),
            ValueKind::Option(Some(value)) => write!(f, "Some({value})"),
            ValueKind::List(items) => Debug::fmt(&items, f),
            ValueKind::Set(items) => f.debug_set().entries(items).finish(),
            ValueKind::Map(entries) => {
                f.debug_map().entries(entries.filter_map(Value::as_pair)).finish()
            }
            ValueKind::Struct(fields) => write_fields("", fields, f),
            ValueKind::Variant(name, fields) => write_fields(name, fields, f),
        }
    }
}

fn write_fields(name: &str, fields: Fields<'_>, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(name)?;
    let Some((first, _)) = fields.clone().next() else {
        return f.write_str(if name.is_empty() { "()" } else { "" });
    };
    let is_tuple = first == "0";
    f.write_str(match (is_tuple, name) {
        (true, _) => "(",
        (false, "") => "{ ",
        (false, _) => " { ",
    })?;
    for (index, (field, value)) in fields.enumerate() {
        let separator = if index == 0 { "" } else { ", " };
        match is_tuple {
            true => write!(f, "{separator}{value}")?,
            false => write!(f, "{separator}{field}: {value}")?,
        }
    }
    f.write_str(if is_tuple { ")" } else { " }" })
}

impl Debug for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Debug for Items<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl Debug for Fields<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_fields("", self.clone(), f)
    }
}
