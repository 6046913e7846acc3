//! From the paths that were typed to the columns of the table.

use std::collections::BTreeSet;

use tickback::inspect::{Row, Value, ValueKind};
use tickback::{PersistentId, SchemaInfo, Snapshot};

use super::states::States;
use crate::error::{About, Cause, Result};
use crate::fields::{self, clipped};
use crate::terminal::progress;

const HINT_BYTES: usize = 600;

pub struct Column {
    pub path: String,
    pub type_name: String,
    pub is_resource: bool,
}

/// The entities among `ids`, or among all if there are none, that have a wanted type.
pub fn chosen_rows<'a>(
    snapshot: &'a Snapshot,
    ids: &[PersistentId],
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Row<'a>> {
    let tables = snapshot.tables();
    tables
        .filter(move |table| table.columns().any(|column| is_wanted(column.saved_type().name())))
        .flat_map(|table| table.rows())
        .filter(move |row| ids.is_empty() || ids.contains(&row.id()))
}

/// Reads on until it has met every path and entity, so a slip of the keys is an error and not an empty column.
pub fn find(
    states: &mut States<'_>,
    typed: &[String],
    ids: &[PersistentId],
) -> Result<Vec<Column>> {
    let file = states.source.path.clone();
    let mut wanted = Vec::new();
    for path in typed.iter().flat_map(|list| split(list)) {
        wanted.push((path, type_of(states.source.schema(), path).about(&file)?, Vec::new()));
    }
    if wanted.is_empty() {
        return Err(Cause::NeverStored("a field with no name".into())).about(&file);
    }
    let mut unseen: BTreeSet<_> = ids.iter().copied().collect();
    states.visit(progress("finding the fields"), |_, snapshot| {
        unseen.retain(|id| snapshot.find(*id).is_none());
        for (path, type_name, columns) in
            wanted.iter_mut().filter(|(.., columns)| columns.is_empty())
        {
            let rows = chosen_rows(snapshot, ids, |name| name == type_name);
            let holders = rows.map(|row| (fields::components(row), false));
            for (values, is_resource) in holders.chain([(fields::resources(snapshot), true)]) {
                if let Some(value) = value_at(&values, path).about(&file)? {
                    add_leaves(value, path.to_string(), &mut |path| {
                        columns.push(Column { path, type_name: type_name.clone(), is_resource });
                    });
                    break;
                }
            }
        }
        Ok(!unseen.is_empty() || wanted.iter().any(|(.., columns)| columns.is_empty()))
    })?;

    let of_whom = if ids.is_empty() { "" } else { " in the chosen entities" };
    let unmet = wanted.iter().find(|(.., columns)| columns.is_empty());
    let unmet = unmet.map(|(path, ..)| format!("{path}{of_whom}"));
    match unseen.first().map(|id| format!("the entity {id}")).or(unmet) {
        Some(what) => Err(Cause::NeverStored(what)).about(&file),
        None => Ok(wanted.into_iter().flat_map(|(.., columns)| columns).collect()),
    }
}

/// At the commas that are not in a key or in a type's name.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |c| {
        depth += i32::from("[<(".contains(c)) - i32::from("]>)".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_between).map(str::trim).filter(|path| !path.is_empty())
}

fn type_of(schema: &SchemaInfo, path: &str) -> std::result::Result<String, Cause> {
    let names = schema.types().iter().map(|ty| ty.name());
    let found = names
        .clone()
        .filter(|name| fields::after(path, name).is_some())
        .max_by_key(|name| name.len());
    found.map(String::from).ok_or_else(|| {
        let names = clipped(names.collect::<Vec<_>>().join(", "), HINT_BYTES);
        let hint = match path.to_lowercase().ends_with(".csv") {
            true => "the table goes to standard output, so put > before a file's name".into(),
            false => {
                format!("a path starts with one of {names}; `tickback info` lists their fields")
            }
        };
        Cause::NoSuchField { path: path.into(), hint }
    })
}

/// `None` if another entity or tick may yet have it.
fn value_at<'a>(
    values: &fields::Values<'a>,
    path: &str,
) -> std::result::Result<Option<Value<'a>>, Cause> {
    use ValueKind as K;
    let Some((value, rest)) = fields::follow(values, path) else { return Ok(None) };
    let reached = &path[..path.len() - rest.len()];
    let hint = match value.kind() {
        _ if rest.is_empty() => return Ok(Some(value)),
        K::Option(_) | K::Variant(..) => return Ok(None),
        K::List(_) | K::Set(_) | K::Map(_) if rest.starts_with('[') => return Ok(None),
        K::List(_) | K::Set(_) | K::Map(_) => format!("an item is written as {reached}[0]"),
        K::Struct(fields) if fields.len() > 0 => {
            let names = fields.map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            format!("{reached} has {}", clipped(names, HINT_BYTES))
        }
        _ => format!("{reached} has no parts"),
    };
    Err(Cause::NoSuchField { path: path.into(), hint })
}

/// Only a struct is split, since only its parts are the same in every state.
fn add_leaves(value: Value<'_>, path: String, add: &mut impl FnMut(String)) {
    match value.kind() {
        ValueKind::Struct(fields) if fields.len() > 0 => {
            fields.for_each(|(name, field)| add_leaves(field, format!("{path}.{name}"), add));
        }
        _ => add(path),
    }
}
