//! States that a server has sent to a client, and the moments between them.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use tickback_core::__private::Blend;
use tickback_core::inspect::Row;
use tickback_core::{Issuer, PersistentId, Snapshot, Tick};

/// A time in parts of a tick. It is whole, so that both ends blend by the same fraction.
pub(crate) type Moment = i128;
pub(crate) const TICK: Moment = 256;

pub(crate) fn moment(tick: Tick) -> Moment {
    Moment::from(tick.0) * TICK
}

/// Which entities a client predicts.
#[derive(Debug, Clone)]
pub(crate) struct Control {
    pub issuer: Issuer,
    /// Sorted.
    pub given: Arc<[PersistentId]>,
}

impl Control {
    pub fn covers(&self, id: PersistentId) -> bool {
        id.issuer() == Some(self.issuer) || self.given.binary_search(&id).is_ok()
    }
}

/// A client's scope at one tick.
pub(crate) struct State {
    /// The server's round in which it was made. Several can be of one tick.
    pub serial: u64,
    pub tick: Tick,
    pub snapshot: Snapshot,
    pub control: Control,
    /// Each id with its table and row, sorted.
    places: OnceLock<Vec<(PersistentId, u32, u32)>>,
}

// It never changes, and a `Step` that holds one has always been safe to unwind past.
impl RefUnwindSafe for State {}

impl State {
    pub fn new(serial: u64, tick: Tick, snapshot: Snapshot, control: Control) -> Self {
        Self { serial, tick, snapshot, control, places: OnceLock::new() }
    }

    pub fn row(&self, id: PersistentId) -> Option<Row<'_>> {
        let places = self.places.get_or_init(|| {
            let mut places = Vec::with_capacity(self.snapshot.entity_count());
            for (index, table) in (0..).zip(self.snapshot.tables()) {
                places.extend((0..).zip(table.ids()).map(|(row, id)| (*id, index, row)));
            }
            places.sort_unstable();
            places
        });
        let (_, table, row) = places[places.binary_search_by_key(&id, |place| place.0).ok()?];
        self.snapshot.tables().nth(table as usize)?.row(row as usize)
    }
}

/// A client's scope at a moment between two states that its server sent.
///
/// A client [draws](crate::prediction::Client::view) from it what it does not predict, and the
/// server [judges](crate::rollback::Step::seen_by) the client's shots by it. It holds the entities
/// of the earlier state. One that the later state lacks stands still.
#[derive(Clone)]
pub struct View {
    pub(crate) from: Arc<State>,
    pub(crate) to: Arc<State>,
    /// Since `from`, and not past `to`.
    pub(crate) offset: Moment,
    /// From `to` on, if this is for drawing. A step must not see them, since its server cannot.
    pub(crate) upcoming: Vec<Arc<State>>,
    teleport_distance: f32,
}

impl View {
    pub(crate) fn between(from: &Arc<State>, to: &Arc<State>, offset: Moment) -> Self {
        let offset = offset.min(moment(to.tick) - moment(from.tick)).max(0);
        let (from, to, upcoming) = (from.clone(), to.clone(), Vec::new());
        Self { from, to, offset, upcoming, teleport_distance: f32::INFINITY }
    }

    /// As near to `time` as `states` reach. They are in order.
    pub(crate) fn at<'a>(
        mut states: impl DoubleEndedIterator<Item = &'a Arc<State>> + Clone,
        time: Moment,
    ) -> Option<Self> {
        let from = states.clone().rfind(|state| moment(state.tick) <= time);
        let to = states.find(|state| moment(state.tick) > time).or(from)?;
        let from = from.unwrap_or(to);
        Some(Self::between(from, to, time - moment(from.tick)))
    }

    pub(crate) fn moment(&self) -> Moment {
        moment(self.from.tick) + self.offset
    }

    /// Does not blend a value that has [moved](Blend::distance_to) more than `distance` a tick.
    #[must_use]
    pub fn with_teleport_distance(self, distance: f32) -> Self {
        Self { teleport_distance: distance, ..self }
    }

    /// The last tick that is not after this moment.
    pub fn tick(&self) -> Tick {
        self.from.tick + (self.offset / TICK) as u64
    }

    /// The earlier of the two states, for what cannot be blended.
    pub fn snapshot(&self) -> &Snapshot {
        &self.from.snapshot
    }

    /// The component `T` of an entity.
    pub fn get<T: Blend + 'static>(&self, id: PersistentId) -> Option<T> {
        self.blend(self.from.row(id)?, Row::get, |_, _| true)
    }

    /// Every entity's `T`, in an order that both ends share.
    pub fn iter<T: Blend + 'static>(&self) -> impl Iterator<Item = (PersistentId, T)> {
        self.iter_with(Row::get)
    }

    /// Like [`iter`](Self::iter), for what `read` takes from each entity: a part of a component
    /// that cannot be blended whole, or several components.
    pub fn iter_with<'a, V: Blend>(
        &'a self,
        read: impl Fn(Row<'a>) -> Option<V>,
    ) -> impl Iterator<Item = (PersistentId, V)> {
        let rows = self.snapshot().rows();
        rows.filter_map(move |row| Some((row.id(), self.blend(row, &read, |_, _| true)?)))
    }

    /// What to draw of an entity in the client's world, unless it is predicted. One that the view
    /// has not reached yet waits where it starts.
    #[doc(hidden)]
    pub fn drawn<'a, V: Blend>(
        &'a self,
        id: PersistentId,
        read: impl Fn(Row<'a>) -> Option<V>,
        is_continuous: impl Fn(Row<'a>, Row<'a>) -> bool,
    ) -> Option<V> {
        if self.upcoming.last()?.control.covers(id) {
            return None;
        }
        let blended = self.from.row(id).and_then(|row| self.blend(row, &read, is_continuous));
        blended.or_else(|| self.upcoming.iter().find_map(|state| read(state.row(id)?)))
    }

    fn blend<'a, V: Blend>(
        &'a self,
        row: Row<'a>,
        read: impl Fn(Row<'a>) -> Option<V>,
        is_continuous: impl Fn(Row<'a>, Row<'a>) -> bool,
    ) -> Option<V> {
        let (from, ticks) = (read(row)?, self.to.tick.since(self.from.tick) as f32);
        let later =
            self.to.row(row.id()).filter(|later| self.offset > 0 && is_continuous(row, *later));
        Some(match later.and_then(read) {
            Some(to) if from.distance_to(&to) > self.teleport_distance * ticks => from,
            Some(to) => from.blend(&to, self.offset as f32 / (ticks * TICK as f32)),
            None => from,
        })
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("from", &self.from.tick)
            .field("to", &self.to.tick)
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
