//! Compares two opaque values field by field, once the game's serde code has opened them.

use foldhash::HashMap;

use super::Side;
use super::change::summary;
use crate::compare::first_difference;
use crate::persist::opened::Opened;
use crate::value::{Path, Step};

/// Gets the place of a difference, and a way to have its two sides.
pub(super) trait Report: FnMut(&Path<'_>, &dyn Fn() -> (Side, Side)) {}
impl<F: FnMut(&Path<'_>, &dyn Fn() -> (Side, Side))> Report for F {}

/// Reports at least one difference between bytes that differ. It is the first byte if either side
/// is not `opened`, or if they differ in no field, as when only the order of a map does.
pub(super) fn compare(
    [left, right]: [&[u8]; 2],
    opened: Option<(Opened<'_>, Opened<'_>)>,
    path: &Path<'_>,
    report: &mut impl Report,
) {
    let mut has_reported = false;
    if let Some((left, right)) = opened {
        values(Some(&left), Some(&right), path, &mut |path: &Path<'_>, sides: &dyn Fn() -> _| {
            has_reported = true;
            report(path, sides);
        });
    }
    if !has_reported {
        first_byte(left, right, &path.then(Step::Name("bytes")), report);
    }
}

fn first_byte(left: &[u8], right: &[u8], path: &Path<'_>, report: &mut impl Report) {
    let offset = first_difference(left, right).unwrap_or(left.len().min(right.len()));
    let byte =
        |bytes: &[u8]| bytes.get(offset).map_or(Side::Absent, |it| Side::Unsigned((*it).into()));
    report(&path.then(Step::Index(offset)), &|| (byte(left), byte(right)));
}

fn values(
    left: Option<&Opened<'_>>,
    right: Option<&Opened<'_>>,
    path: &Path<'_>,
    report: &mut impl Report,
) {
    let sides = || (side(left), side(right));
    let Some(both) = left.zip(right) else { return report(path, &sides) };
    let are_equal = match both {
        (Opened::Option(Some(a)), Opened::Option(Some(b))) => {
            return values(Some(a), Some(b), path, report);
        }
        (Opened::Struct(names, a), Opened::Struct(others, b)) if names == others => {
            for ((name, a), b) in names.iter().zip(a).zip(b) {
                values(Some(a), Some(b), &path.then(Step::Name(name)), report);
            }
            return;
        }
        (Opened::Variant(name, a), Opened::Variant(other, b)) if name == other => {
            return values(Some(a), Some(b), &path.then(Step::Member(name)), report);
        }
        (Opened::List(a), Opened::List(b)) => {
            for index in 0..a.len().max(b.len()) {
                values(a.get(index), b.get(index), &path.then(Step::Index(index)), report);
            }
            return;
        }
        (Opened::Map(a), Opened::Map(b)) => return maps(a, b, path, report),
        (Opened::Bytes(a), Opened::Bytes(b)) if a != b => return first_byte(a, b, path, report),
        (Opened::Bytes(_), Opened::Bytes(_))
        | (Opened::Unit, Opened::Unit)
        | (Opened::Option(None), Opened::Option(None)) => true,
        (Opened::Bool(a), Opened::Bool(b)) => a == b,
        (Opened::Unsigned(a), Opened::Unsigned(b)) => a == b,
        (Opened::Signed(a), Opened::Signed(b)) => a == b,
        (Opened::F32(a), Opened::F32(b)) => a.to_bits() == b.to_bits(),
        (Opened::F64(a), Opened::F64(b)) => a.to_bits() == b.to_bits(),
        (Opened::Char(a), Opened::Char(b)) => a == b,
        (Opened::Text(a), Opened::Text(b)) => a == b,
        _ => false,
    };
    if !are_equal {
        report(path, &sides);
    }
}

type Entries<'a> = [(Opened<'a>, Opened<'a>)];

/// Keys are matched by their text. One that is repeated is matched in order.
fn maps(left: &Entries<'_>, right: &Entries<'_>, path: &Path<'_>, report: &mut impl Report) {
    let mut unmatched = HashMap::<_, Vec<_>>::default();
    for (at, (key, _)) in right.iter().enumerate().rev() {
        unmatched.entry(key.to_string()).or_default().push(at);
    }
    for (key, value) in left {
        let other = unmatched.get_mut(&key.to_string()).and_then(Vec::pop);
        values(Some(value), other.map(|at| &right[at].1), &path.then(Step::Label(key)), report);
    }
    let mut added = Vec::from_iter(unmatched.into_values().flatten());
    added.sort_unstable();
    for (key, value) in added.into_iter().map(|at| &right[at]) {
        values(None, Some(value), &path.then(Step::Label(key)), report);
    }
}

fn side(value: Option<&Opened<'_>>) -> Side {
    match value {
        None => Side::Absent,
        Some(Opened::Bool(value)) => Side::Bool(*value),
        Some(Opened::Unsigned(value)) => Side::Unsigned(*value),
        Some(Opened::Signed(value)) => Side::Signed(*value),
        Some(Opened::F32(value)) => Side::F32(*value),
        Some(Opened::F64(value)) => Side::F64(*value),
        Some(Opened::Text(text)) => Side::Text((*text).into()),
        Some(other) => Side::Summary(summary(other)),
    }
}
