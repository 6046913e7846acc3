//! What differs between two snapshots, down to the field.

mod change;
mod entries;
mod opaque;
mod origin;
mod rows;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use change::{Change, Side};
use origin::Origin;

use crate::inspect::{Role, Row, SavedType, Value};
use crate::{PersistentId, SchemaInfo, Snapshot};

const DEFAULT_LIMIT: usize = 10_000;

/// The differences between a left and a right snapshot. It prints one per line.
///
/// Types and fields are matched by name, so the two may have different schemas. World ids and empty
/// tables are not compared. What two snapshots of a large world share is passed over unread.
///
/// A `Serde` value is compared by field if either snapshot has the game's types, as one that was
/// captured or loaded has. Otherwise its first differing byte is named.
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// #[persist(name = "health")]
/// struct Health { points: u32 }
///
/// let mut store = Store::new(Schema::builder().component::<Health>().build()?, WorldId(1));
/// let mut world = hecs::World::new();
/// store.spawn(&mut world, (Health { points: 10 },));
/// let before = store.capture(&world)?;
/// world.query_mut::<&mut Health>().into_iter().for_each(|health| health.points -= 3);
///
/// let diff = before.diff(&store.capture(&world)?);
/// assert_eq!(diff.to_string(), "entity 1: health.points: 10 -> 7\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Diff {
    changes: Vec<Change>,
    limit: usize,
    omitted: usize,
}

/// Collects a diff.
struct Collector {
    diff: Diff,
    /// If set, it takes the changes that the state hash leaves out.
    unhashed: Option<Diff>,
    /// The game's, for snapshots that lack them.
    types: Option<SchemaInfo>,
}

impl Diff {
    /// Compares the snapshots, keeping the first 10,000 changes.
    pub fn between(left: &Snapshot, right: &Snapshot) -> Self {
        Self::with_limit(left, right, DEFAULT_LIMIT)
    }

    /// Compares the snapshots, keeping the first `limit` changes and counting the rest.
    pub fn with_limit(left: &Snapshot, right: &Snapshot, limit: usize) -> Self {
        Collector::new(limit, false).compare(left, right, true).diff
    }

    /// The changes that count towards the state hash, and apart from them those that do not: of
    /// unhashed fields and types, of local components and of order. Each keeps its first 10,000.
    #[doc(hidden)]
    pub fn hashed_and_unhashed(left: &Snapshot, right: &Snapshot) -> (Self, Self) {
        let Collector { diff, unhashed, .. } =
            Collector::new(DEFAULT_LIMIT, true).compare(left, right, true);
        (diff, unhashed.unwrap_or_else(|| Self::empty(DEFAULT_LIMIT)))
    }

    /// With the game's `types` at hand. The layout is the order of entities and their local components.
    pub(crate) fn with_types(
        types: &SchemaInfo,
        [left, right]: [&Snapshot; 2],
        counts_layout: bool,
    ) -> Self {
        let collector = Collector::new(DEFAULT_LIMIT, false);
        Collector { types: Some(types.clone()), ..collector }
            .compare(left, right, counts_layout)
            .diff
    }

    fn empty(limit: usize) -> Self {
        Self { changes: Vec::new(), limit, omitted: 0 }
    }

    /// Whether the snapshots hold the same state in the same order.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.omitted == 0
    }

    /// The changes: of entities by id, then of resources, counters and order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// How many changes were past the limit.
    pub fn omitted(&self) -> usize {
        self.omitted
    }
}

impl Collector {
    fn new(limit: usize, splits: bool) -> Self {
        Self { diff: Diff::empty(limit), unhashed: splits.then(|| Diff::empty(limit)), types: None }
    }

    fn compare(self, left: &Snapshot, right: &Snapshot, counts_layout: bool) -> Self {
        let mut diff = self;
        let same_schema = left.schema().fingerprint() == right.schema().fingerprint();
        let mut same_structure = true;
        let at_hand = diff.types.take();
        let snapshots = [left, right].map(|snapshot| {
            let mut schemas = at_hand.iter().chain([left.schema(), right.schema()]);
            let has_types = |schema: &&SchemaInfo| {
                schema.fingerprint() == snapshot.schema().fingerprint() && schema.has_rust_types()
            };
            let own = Some(snapshot.schema()).filter(has_types);
            (snapshot, own.or_else(|| schemas.find(has_types)).unwrap_or(snapshot.schema()))
        });
        let [left_rows, right_rows] = rows::doubted(left, right, same_schema)
            .map(|rows| rows.into_iter().map(|row| (row.id(), row)));
        let counts = |ty: &SavedType| counts_layout || ty.role() != Role::Local;
        let values = |row| {
            Row::values(row)
                .filter(|(ty, _)| counts(ty))
                .map(|(ty, value)| (ty.name(), (ty, value)))
        };
        for (id, left, right) in pair_sorted(left_rows, right_rows) {
            same_structure &= match (left, right) {
                (Some(left), Some(right)) => {
                    diff.compare_values(Some(id), snapshots, [left, right].map(values), same_schema)
                }
                (None, _) => diff.push(true, || Change::EntityAdded(id)),
                (_, None) => diff.push(true, || Change::EntityRemoved(id)),
            };
        }
        let resources = |snapshot| {
            Snapshot::held_resources(snapshot)
                .map(|column| (column.ty.name(), (column.ty, column.value_at(0))))
        };
        diff.compare_values(None, snapshots, [left, right].map(resources), same_schema);
        diff.compare_counters(left, right);

        // When entities or components differ, a different order follows and is no news.
        if counts_layout
            && same_structure
            && let Some((position, [left, right])) = rows::first_out_of_order(left, right)
        {
            diff.push(false, || Change::Order { position, left, right });
        }
        diff
    }

    /// Returns `false`, for callers that track whether the structure is still the same.
    fn push(&mut self, is_hashed: bool, change: impl FnOnce() -> Change) -> bool {
        let diff = self.unhashed.as_mut().filter(|_| !is_hashed).unwrap_or(&mut self.diff);
        if diff.changes.len() < diff.limit {
            diff.changes.push(change());
        } else {
            diff.omitted += 1;
        }
        false
    }

    /// Says whether both sides have the same types.
    fn compare_values<'a>(
        &mut self,
        entity: Option<PersistentId>,
        snapshots: [(&Snapshot, &SchemaInfo); 2],
        [left, right]: [impl Iterator<Item = (&'a str, (&'a SavedType, Value<'a>))>; 2],
        same_schema: bool,
    ) -> bool {
        let origin =
            |side: usize, ty| Origin { snapshot: snapshots[side].0, types: snapshots[side].1, ty };
        let mut same_types = true;
        for (name, left, right) in pair_sorted(left, right) {
            match (left, right) {
                (Some((ty, left)), Some((other, right))) => {
                    let origins = [origin(0, ty), origin(1, other)];
                    values::compare(self, entity, origins, left, right, same_schema)
                }
                (None, Some((ty, value))) => {
                    same_types = self.push(ty.is_hashed(), || Change::Added {
                        entity,
                        type_name: name.into(),
                        value: origin(1, ty).side(Some(value)),
                    })
                }
                (Some((ty, value)), None) => {
                    same_types = self.push(ty.is_hashed(), || Change::Removed {
                        entity,
                        type_name: name.into(),
                        value: origin(0, ty).side(Some(value)),
                    })
                }
                (None, None) => {}
            }
        }
        same_types
    }

    fn compare_counters(&mut self, left: &Snapshot, right: &Snapshot) {
        let [left, right] =
            [left, right].map(|snapshot| snapshot.counters().collect::<BTreeMap<_, _>>());
        for &issuer in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
            let [left, right] =
                [&left, &right].map(|side| side.get(&issuer).map_or(0, |next| next - 1));
            if left != right {
                self.push(true, || Change::Counter { issuer, left, right });
            }
        }
    }
}

/// Joins two lists that are sorted by key.
fn pair_sorted<K: Ord + Copy, V>(
    left: impl Iterator<Item = (K, V)>,
    right: impl Iterator<Item = (K, V)>,
) -> impl Iterator<Item = (K, Option<V>, Option<V>)> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || {
        let key = left.peek().into_iter().chain(right.peek()).map(|(key, _)| *key).min()?;
        let has_key = |(other, _): &(K, V)| *other == key;
        Some((
            key,
            left.next_if(has_key).map(|item| item.1),
            right.next_if(has_key).map(|item| item.1),
        ))
    })
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return writeln!(f, "no differences");
        }
        self.changes.iter().try_for_each(|change| writeln!(f, "{change}"))?;
        if self.omitted > 0 {
            writeln!(f, "and {} more", self.omitted)?;
        }
        Ok(())
    }
}

impl Snapshot {
    /// What differs from this snapshot, the left, to `right`.
    pub fn diff(&self, right: &Self) -> Diff {
        Diff::between(self, right)
    }
}
