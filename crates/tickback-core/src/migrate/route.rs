//! Chooses how values of one shape become values of another.
//!
//! It looks only at shapes, so all values of a type go the same way, and a change that could lose
//! something is refused even where the value at hand would survive it.

use foldhash::HashMap;

use super::pair::{Pair, PairKey, find_variant, is_tuple, take_by_name};
use super::scalars::widens;
use crate::persist::shape::{Field, Scalar, Shape, ShapeId};

/// How far ahead a choice looks. What lies deeper is judged when a value gets there.
const MAX_DEPTH: u32 = 48;
/// A route costs 1 for each change of form, and this for each field or variant that it leaves out.
const LOSS: u32 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Route {
    /// Scalar to scalar, item to item, or field to field.
    Direct,
    /// Through the migration with this index.
    Migrate(usize),
    /// As the only field or item of the new type.
    Wrap,
    /// From the only field or item of the old type.
    Unwrap,
    Refuse,
}

/// Remembers its choices, so it must not outlive a table of shapes that it has seen.
#[derive(Default)]
pub(super) struct Router {
    routes: HashMap<PairKey, Route>,
    /// `None` where no route leads.
    costs: HashMap<PairKey, Option<u32>>,
    depth: u32,
}

impl Router {
    pub fn route(&mut self, pair: Pair<'_>) -> Route {
        if let Some(known) = self.routes.get(&pair.key()) {
            return *known;
        }
        let route = unchanged_route(pair)
            .or_else(|| self.cheapest(pair).map(|(route, _)| route))
            .unwrap_or_else(|| failing_route(pair));
        self.routes.insert(pair.key(), route);
        route
    }

    fn cost(&mut self, pair: Pair<'_>) -> Option<u32> {
        if let Some(known) = self.costs.get(&pair.key()) {
            return *known;
        }
        if self.depth == MAX_DEPTH {
            return Some(0);
        }
        // A type that holds itself fits if the rest of it does.
        self.costs.insert(pair.key(), Some(0));
        self.depth += 1;
        let cost = match unchanged_route(pair) {
            Some(route) => self.cost_by(route, pair),
            None => self.cheapest(pair).map(|(_, cost)| cost),
        };
        self.depth -= 1;
        self.costs.insert(pair.key(), cost);
        cost
    }

    fn cheapest(&mut self, pair: Pair<'_>) -> Option<(Route, u32)> {
        let (old, new) = pair.versions();
        // A wrapper around a type is not another version of that type.
        let (wraps, unwraps) = (pair.new_holds_old(), pair.old_holds_new());
        let migration = (new > 1 && !unwraps && (wraps || old != new))
            .then(|| pair.migration_from(if wraps { 1 } else { old }));
        let is_direct = match pair.shapes() {
            (Shape::Struct(..), Shape::Struct(..)) => old == new && !wraps && !unwraps,
            (Shape::Struct(..), _) => pair.may_dissolve_old(),
            _ => old == new,
        };
        let routes = [
            migration.flatten().map(Route::Migrate),
            Some(Route::Wrap),
            is_direct.then_some(Route::Direct),
            Some(Route::Unwrap),
        ];
        let routes = routes.into_iter().flatten();
        routes.filter_map(|route| Some((route, self.cost_by(route, pair)?))).min_by_key(|way| way.1)
    }

    fn cost_by(&mut self, route: Route, pair: Pair<'_>) -> Option<u32> {
        match route {
            Route::Direct => self.direct_cost(pair),
            Route::Migrate(index) => self.cost(pair.before_migration(index)),
            Route::Wrap => Some(self.cost(pair.wrapped()?)?.saturating_add(1)),
            Route::Unwrap => Some(self.cost(pair.unwrapped()?)?.saturating_add(1)),
            Route::Refuse => None,
        }
    }

    fn direct_cost(&mut self, pair: Pair<'_>) -> Option<u32> {
        use Shape::{Array, Enum, List, Map, Opaque, Paged, Set, Struct, Text};
        let is_row = |fields: &[Field]| fields.len() > 1 && is_tuple(fields);
        let fills = |fields: &[Field], len: &u32| is_row(fields) && fields.len() == *len as usize;
        let (old, new) = pair.shapes();
        let (parts, own): (Vec<_>, _) = match (old, new) {
            _ if widens(old, new) => return Some(0),
            (Opaque, Opaque) | (Text { .. } | Shape::Scalar(Scalar::Char), Text { .. }) => {
                return Some(0);
            }
            (Struct(_, old), Struct(_, new)) => return self.fields_cost(pair, old, new),
            (Enum(_, old), Enum(_, new)) => {
                let costs = old.iter().map(|old| {
                    self.cost(pair.parts(old.fields, new[find_variant(new, &old.name)?].fields))
                });
                let costs: Vec<_> = costs.collect();
                let sum =
                    costs.iter().map(|cost| cost.unwrap_or(LOSS)).fold(0, u32::saturating_add);
                return costs.iter().any(Option::is_some).then_some(sum);
            }
            (Shape::Option(old), Shape::Option(new))
            | (List { item: old, .. } | Paged(old), List { item: new, .. } | Paged(new))
            | (Set(old), Set(new))
            | (Map(old), Map(new)) => (vec![(*old, *new)], 0),
            (Array { item: old, len: a }, Array { item: new, len: b }) if a == b => {
                (vec![(*old, *new)], 0)
            }
            (Shape::Option(old) | Map(old), List { item: new, .. } | Paged(new) | Set(new))
            | (Array { item: old, .. } | Set(old), List { item: new, .. } | Paged(new)) => {
                (vec![(*old, *new)], 1)
            }
            (Struct(_, old), List { item, .. } | Paged(item)) if is_row(old) => {
                (old.iter().map(|old| (old.shape, *item)).collect(), 1)
            }
            (Struct(_, old), Array { item, len }) if fills(old, len) => {
                (old.iter().map(|old| (old.shape, *item)).collect(), 1)
            }
            (Array { item, len }, Struct(_, new)) if fills(new, len) => {
                (new.iter().map(|new| (*item, new.shape)).collect(), 1)
            }
            _ => return None,
        };
        self.sum(pair, parts, own)
    }

    fn fields_cost(&mut self, pair: Pair<'_>, old: &[Field], new: &[Field]) -> Option<u32> {
        let parts = matched(old, new)?;
        // A struct that shares no field with the old one is not what was wrapped or unwrapped.
        if parts.is_empty() && !old.is_empty() && pair.has_passed_wrappers() {
            return None;
        }
        let dropped = (old.len() - parts.len()) as u32;
        self.sum(pair, parts, dropped.saturating_mul(LOSS))
    }

    fn sum(&mut self, pair: Pair<'_>, parts: Vec<(ShapeId, ShapeId)>, own: u32) -> Option<u32> {
        parts.into_iter().try_fold(own, |sum, (old, new)| {
            Some(sum.saturating_add(self.cost(pair.parts(old, new))?))
        })
    }
}

/// The shapes of the fields that match by name, unless a new field has neither match nor default.
fn matched(old: &[Field], new: &[Field]) -> Option<Vec<(ShapeId, ShapeId)>> {
    let mut old = old.iter().map(|field| (&*field.name, field.shape)).collect();
    let mut parts = Vec::new();
    for (old, new) in take_by_name(&mut old, new).into_iter().zip(new) {
        match old {
            Some(old) => parts.push((old, new.shape)),
            None => _ = new.default.as_ref()?,
        }
    }
    Some(parts)
}

/// The route that needs no change of form. It wins over any other, even one that drops less, so
/// that names and migrations always mean what they say.
fn unchanged_route(pair: Pair<'_>) -> Option<Route> {
    (!pair.has_passed_wrappers() && keeps_form(pair, 0)).then(|| own_route(pair))
}

fn own_route(pair: Pair<'_>) -> Route {
    match pair.versions() {
        (old, new) if old == new => Route::Direct,
        (old, _) => pair.migration_from(old).map_or(Route::Refuse, Route::Migrate),
    }
}

fn keeps_form(pair: Pair<'_>, depth: u32) -> bool {
    match (own_route(pair), pair.shapes()) {
        (Route::Migrate(index), _) => keeps_form(pair.before_migration(index), depth),
        (Route::Refuse, _) => false,
        (_, (Shape::Scalar(a), Shape::Scalar(b)) | (Shape::NonZero(a), Shape::NonZero(b))) => {
            a == b
        }
        (_, (Shape::Array { len: a, .. }, Shape::Array { len: b, .. })) => a == b,
        (_, (Shape::Struct(_, old), Shape::Struct(_, new))) => {
            let is_kept =
                |(old, new)| depth == MAX_DEPTH || keeps_form(pair.parts(old, new), depth + 1);
            matched(old, new).is_some_and(|parts| parts.into_iter().all(is_kept))
        }
        (_, (old, new)) => std::mem::discriminant(old) == std::mem::discriminant(new),
    }
}

/// Where nothing fits, going on by name finds the field to blame.
fn failing_route(pair: Pair<'_>) -> Route {
    match (own_route(pair), pair.shapes()) {
        (route @ Route::Migrate(_), _) | (route, (Shape::Struct(..), Shape::Struct(..))) => route,
        _ => Route::Refuse,
    }
}
