//! Hashes a value of which some part is paged, or left out of the hash.

use twox_hash::XxHash3_64;

use crate::inspect::{Value, ValueKind};
use crate::persist::array;
use crate::persist::paged::digest_of;
use crate::persist::sequence::read_len;
use crate::persist::shape::{Shape, tag_size};

/// Chains XXH3 over the hashed parts, each seeded with the result so far.
pub(super) fn hash(value: Value<'_>, state: u64) -> u64 {
    let value = value.unboxed();
    let shape = &value.shapes[value.shape];
    let absorb = |state, bytes| XxHash3_64::oneshot_with_seed(state, bytes);
    if !shape.is_hashed() {
        return state;
    }
    if let Shape::Paged(item) = *shape {
        let size = value.shapes.size(item);
        let digest = match value.tail.len() == read_len(value.cell) * size {
            true => digest_of(value.tail, size).to_le_bytes(),
            // A stub begins with it.
            false => array(value.tail),
        };
        return XxHash3_64::oneshot_with_seed(absorb(state, value.cell), &digest);
    }
    let facts = value.shapes.facts(value.shape);
    if !(facts.holds_unhashed || facts.holds_paged) {
        return absorb(absorb(state, value.cell), value.tail);
    }
    // A tag or a length says which parts follow.
    let prefix = match shape {
        Shape::Option(_) => 1,
        Shape::Enum(_, variants) => tag_size(variants),
        Shape::List { .. } | Shape::Set(_) | Shape::Map(_) => value.cell.len(),
        _ => 0,
    };
    let state = absorb(state, &value.cell[..prefix]);
    match value.kind() {
        ValueKind::Option(Some(inner)) => hash(inner, state),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Map(items) => {
            items.fold(state, |state, item| hash(item, state))
        }
        ValueKind::Struct(mut fields) | ValueKind::Variant(_, mut fields) => {
            std::iter::from_fn(|| fields.next_described())
                .filter(|(field, _)| field.hashed)
                .fold(state, |state, (_, field)| hash(field, state))
        }
        _ => state,
    }
}
