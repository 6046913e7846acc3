//! Values as cells that a spreadsheet takes for what they are.

use tickback::PersistentId;
use tickback::inspect::{Value, ValueKind};

use crate::fields::number;
use crate::terminal::{hex, printable};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// With its `#`, since `3:12` would be read as a time of day.
pub fn id(id: PersistentId) -> String {
    format!("#{id}")
}

pub fn value(value: Value<'_>) -> String {
    match value.kind() {
        _ if number(value).is_some_and(f64::is_finite) => value.to_string(),
        ValueKind::Bool(flag) => flag.to_string(),
        ValueKind::Id(entity) => id(entity),
        ValueKind::Option(None) => String::new(),
        ValueKind::Text(own) => text(own),
        ValueKind::Char(own) => text(&own.to_string()),
        ValueKind::Opaque(bytes) => format!("hex:{}", hex(bytes)),
        ValueKind::Struct(fields) if fields.len() == 0 => "present".into(),
        _ => text(&value.to_string()),
    }
}

/// Puts an apostrophe before all that could pass for a formula, a number, a date or a truth value.
pub fn text(text: &str) -> String {
    let (text, lower) = (printable(text), text.trim_end().to_lowercase());
    let may_be_date =
        MONTHS.iter().any(|month| lower.starts_with(month)) && lower.contains(char::is_numeric);
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || c == '[' || c == '{')
        && !may_be_date
        && !matches!(&*lower, "true" | "false");
    if is_plain { text } else { format!("'{text}") }
}
