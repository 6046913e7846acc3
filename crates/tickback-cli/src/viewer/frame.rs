//! One state, kept with what the page's questions about it need.

use std::collections::BTreeSet;

use tickback::inspect::Row;
use tickback::replay::Position;
use tickback::{PersistentId, Snapshot, Tick};

use crate::error::Result;
use crate::fields::{self, Values};
use crate::source::{Moment, Source};

const MAX_VECTOR_FIELDS: usize = 100;
/// How many parts of a component are looked at for vectors.
const SURVEYED_PARTS: usize = 2000;

pub struct Frame {
    pub snapshot: Snapshot,
    /// The tick that the snapshot is of, which for a replay of inputs may be before the one asked for.
    pub tick: Option<Tick>,
    /// The entry that it follows, if it is not the state that stands for its tick.
    pub entry: Option<u32>,
    pub is_exact: bool,
    /// Each entity's id, table and row, by id.
    order: Vec<(PersistentId, u32, u32)>,
}

/// A state, and those that it is compared with. Where one is missing, that comparison is unknown.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub frame: &'a Frame,
    pub previous: Option<&'a Frame>,
    pub other: Option<&'a Frame>,
}

impl Frame {
    pub fn read(source: &mut Source, moment: &Moment) -> Result<Self> {
        let state = source.state(moment)?;
        let (snapshot, tick, shortfall) = (state.snapshot.clone(), state.tick, state.shortfall);
        let position: Option<Position> = match (shortfall, moment) {
            (Some((stored_at, _)), _) => Some(stored_at),
            (None, Moment::Position(position)) => Some(*position),
            _ => None,
        };
        let entry = position.filter(|at| !source.is_state_of_tick(*at)).map(Position::sequence);
        let mut order: Vec<_> = (0..)
            .zip(snapshot.tables())
            .flat_map(|(table, rows)| (0..).zip(rows.ids()).map(move |(row, id)| (*id, table, row)))
            .collect();
        order.sort();
        Ok(Self { snapshot, tick, entry, is_exact: shortfall.is_none(), order })
    }

    /// The entity at this position in id order.
    pub fn nth(&self, position: usize) -> Option<Row<'_>> {
        let (_, table, row) = *self.order.get(position)?;
        self.snapshot.tables().nth(table as usize)?.row(row as usize)
    }

    pub fn position_of(&self, id: PersistentId) -> Option<usize> {
        self.order.binary_search_by_key(&id, |entry| entry.0).ok()
    }

    pub fn find(&self, id: PersistentId) -> Option<Row<'_>> {
        self.nth(self.position_of(id)?)
    }

    /// An entity's components, or else the resources.
    pub fn values(&self, entity: Option<PersistentId>) -> Option<Values<'_>> {
        match entity {
            Some(id) => self.find(id).map(fields::components),
            None => Some(fields::resources(&self.snapshot)),
        }
    }

    /// Whether it lacks the entity of `row`, which is of another state, or has other values for it.
    pub fn differs_from(&self, row: Row<'_>) -> bool {
        self.values(Some(row.id())).is_none_or(|own| {
            !fields::have_same_fields(fields::components(row).into_iter(), own.iter().copied())
        })
    }

    /// The paths that can be plotted, with their number of axes, from the first row of each table.
    pub fn vector_fields(&self) -> BTreeSet<(String, usize)> {
        let mut found = BTreeSet::new();
        let rows = self.snapshot.tables().filter_map(|table| table.row(0));
        for (name, value) in rows.flat_map(fields::components) {
            let mut budget = SURVEYED_PARTS;
            fields::walk(value, &mut name.into(), &mut |path, value| {
                let axes = fields::vector(value).filter(|_| found.len() < MAX_VECTOR_FIELDS);
                found.extend(axes.map(|axes| (path.to_owned(), axes.len())));
                budget -= 1;
                budget > 0
            });
        }
        found
    }
}
