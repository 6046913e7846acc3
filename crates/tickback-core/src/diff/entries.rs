//! Which entry of one map is to be compared with which of another.

use foldhash::HashMap;

use crate::inspect::Value;

type Entry<'v> = (Value<'v>, Value<'v>);

/// Each key with its values: those of `left` in their order, and then the rest of `right`.
///
/// Keys are matched by their bytes, or across schemas by their text. Dead handles make equal keys,
/// and among those, entries with equal values pair first.
pub(super) fn pair_entries<'v>(
    left: &[Entry<'v>],
    right: &[Entry<'v>],
    same_schema: bool,
) -> Vec<(Value<'v>, Option<Value<'v>>, Option<Value<'v>>)> {
    let bytes = |part: Value<'_>| [part.cell, part.tail].concat();
    let identity =
        |key: Value<'_>| if same_schema { bytes(key) } else { key.to_string().into_bytes() };
    let repeats = |side: &[Entry<'_>]| side.windows(2).any(|two| two[0].0.has_same_bytes(two[1].0));
    let passes: &[bool] = if repeats(left) || repeats(right) { &[true, false] } else { &[false] };

    let mut pairs = Vec::from_iter(left.iter().map(|&(key, value)| (key, Some(value), None)));
    let mut is_paired = vec![false; right.len()];
    for by_value in passes {
        let identity = |(key, value)| (identity(key), by_value.then(|| bytes(value)));
        let mut unpaired: HashMap<_, Vec<usize>> = HashMap::default();
        for position in (0..right.len()).rev().filter(|position| !is_paired[*position]) {
            unpaired.entry(identity(right[position])).or_default().push(position);
        }
        for (entry, (.., other)) in left.iter().zip(&mut pairs).filter(|it| it.1.2.is_none()) {
            if let Some(position) = unpaired.get_mut(&identity(*entry)).and_then(Vec::pop) {
                (*other, is_paired[position]) = (Some(right[position].1), true);
            }
        }
    }
    let added = right.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired);
    pairs.extend(added.map(|(&(key, value), _)| (key, None, Some(value))));
    pairs
}
