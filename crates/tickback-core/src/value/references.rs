//! Finding and replacing the entity ids inside a value.

use super::{Fields, Path, Step, Value, ValueKind};
use crate::persist::context::is_reserved_id;
use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{Reader, decode_with};
use crate::shape_table::Shapes;
use crate::{Persist, PersistentId, ValueError, encode_value};

/// Calls `visit` with each id, its cell and its path.
pub(crate) fn visit_references(
    value: Value<'_>,
    path: &Path<'_>,
    visit: &mut impl FnMut(PersistentId, &[u8], &Path<'_>),
) {
    if !value.shapes.facts(value.shape).holds_ids {
        return;
    }
    let mut visit_fields = |fields: Fields<'_>, path: &Path<'_>| {
        fields
            .for_each(|(name, field)| visit_references(field, &path.then(Step::Name(name)), visit));
    };
    match value.kind() {
        ValueKind::Struct(fields) => visit_fields(fields, path),
        ValueKind::Variant(name, fields) => visit_fields(fields, &path.then(Step::Name(name))),
        ValueKind::Id(id) => visit(id, value.unboxed().cell, path),
        ValueKind::Option(Some(value)) => visit_references(value, path, visit),
        ValueKind::List(items) | ValueKind::Set(items) => {
            for (index, item) in items.enumerate() {
                visit_references(item, &path.then(Step::Index(index)), visit);
            }
        }
        ValueKind::Map(entries) => {
            for (key, value) in entries.filter_map(Value::as_pair) {
                let path = path.then(Step::Key(key));
                visit_references(key, &path, visit);
                visit_references(value, &path, visit);
            }
        }
        _ => {}
    }
}

/// `bytes` is a cell followed by its tail. Keys may be out of order afterwards.
pub(crate) fn remap_in_place(
    shapes: &Shapes,
    shape: ShapeId,
    bytes: &mut [u8],
    holds_handles: bool,
    map: &mut impl FnMut(PersistentId) -> PersistentId,
) {
    let (cell, tail) = bytes.split_at(shapes.size(shape));
    let mut edits = Vec::new();
    visit_references(Value { shapes, shape, cell, tail }, &Path::root(""), &mut |id, cell, _| {
        // A handle that finds nothing must stay one.
        if !(holds_handles && is_reserved_id(id.to_bits())) {
            edits.push((cell.as_ptr().addr() - bytes.as_ptr().addr(), map(id)));
        }
    });
    for (offset, id) in edits {
        bytes[offset..][..8].copy_from_slice(&id.to_bits().to_le_bytes());
    }
}

/// A copy of `value` in which every [`PersistentId`], at any depth, has gone through `map`.
///
/// It allocates, and skipped fields get their defaults.
///
/// # Errors
/// If an opaque part fails in serde, or an adapter refuses the result.
pub fn remap_references<T: Persist>(
    value: &T,
    mut map: impl FnMut(PersistentId) -> PersistentId,
) -> Result<T, ValueError> {
    let mut describer = Describer::default();
    let shape = describer.shape::<T>();
    let shapes = Shapes::new(describer.shapes).map_err(ValueError::new)?;
    let mut bytes = Vec::new();
    encode_value(value, &mut bytes)?;
    remap_in_place(&shapes, shape, &mut bytes, false, &mut map);
    decode_with(Reader::rewritten(&bytes))
}
