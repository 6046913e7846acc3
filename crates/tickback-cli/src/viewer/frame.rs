//! One state, kept with what the page's questions about it need.

use std::collections::BTreeSet;

use tickback::inspect::{Row, Value};
use tickback::{Diff, PersistentId, Snapshot, Tick};

use super::fields::{self, Field, Next};
use crate::error::Result;
use crate::source::{Moment, Source};

/// How much of an entity's text a search reads.
const SEARCHED_BYTES: usize = 4096;
const MAX_VECTOR_FIELDS: usize = 100;
const MAX_MARKED_CHANGES: usize = 200_000;

pub struct Frame {
    pub snapshot: Snapshot,
    /// The tick that the snapshot is of, which for a replay of inputs may be before the one asked for.
    pub stored_tick: Option<Tick>,
    pub is_exact: bool,
    /// Each entity's id, table and row, by id.
    order: Vec<(PersistentId, u32, u32)>,
}

/// What the page can select.
#[derive(Clone, Copy)]
pub enum Subject {
    Entity(PersistentId),
    Resources,
}

pub type Values<'a> = Box<dyn Iterator<Item = (&'a str, Value<'a>)> + 'a>;

pub fn values_of(row: Row<'_>) -> Values<'_> {
    Box::new(row.values().map(|(ty, value)| (ty.name(), value)))
}

impl Subject {
    /// `find` looks an entity up.
    pub fn values<'a>(
        self,
        snapshot: &'a Snapshot,
        find: impl FnOnce(PersistentId) -> Option<Row<'a>>,
    ) -> Option<Values<'a>> {
        match self {
            Self::Entity(id) => find(id).map(values_of),
            Self::Resources => Some(Box::new(
                snapshot
                    .resources()
                    .filter_map(|column| Some((column.saved_type().name(), column.value(0)?))),
            )),
        }
    }
}

pub fn summary(row: Row<'_>, limit: usize) -> String {
    let text = std::fmt::from_fn(|f| {
        row.values().try_for_each(|(ty, value)| write!(f, "{} {value}  ", ty.name()))
    });
    fields::clipped(text, limit)
}

impl Frame {
    /// A save has one state, which stands for every tick.
    pub fn read(source: &mut Source, tick: Tick) -> Result<Self> {
        let moment = if source.log().is_some() { Moment::Tick(tick) } else { Moment::End };
        let state = source.state(&moment)?;
        let tables = (0..).zip(state.snapshot.tables());
        let mut order: Vec<_> = tables
            .flat_map(|(table, rows)| (0..).zip(rows.ids()).map(move |(row, id)| (*id, table, row)))
            .collect();
        order.sort();
        Ok(Self {
            snapshot: state.snapshot.clone(),
            stored_tick: state.tick,
            is_exact: state.shortfall.is_none(),
            order,
        })
    }

    /// The entity at this position in id order.
    pub fn nth(&self, position: usize) -> Option<Row<'_>> {
        let (_, table, row) = *self.order.get(position)?;
        self.snapshot.tables().nth(table as usize)?.row(row as usize)
    }

    pub fn find(&self, id: PersistentId) -> Option<Row<'_>> {
        self.nth(self.order.binary_search_by_key(&id, |entry| entry.0).ok()?)
    }

    pub fn fields(&self, subject: Subject) -> Option<Vec<Field>> {
        subject.values(&self.snapshot, |id| self.find(id)).map(fields::flatten)
    }

    /// The positions of the entities that match every word: an id, or any text in their values.
    /// `is:changed` and `is:different` compare with `previous` and `other`.
    pub fn search(&self, query: &str, previous: Option<&Self>, other: Option<&Self>) -> Vec<usize> {
        let differing = |other: Option<&Self>| -> BTreeSet<_> {
            let diff = other
                .map(|other| Diff::with_limit(&other.snapshot, &self.snapshot, MAX_MARKED_CHANGES));
            diff.iter().flat_map(Diff::changes).filter_map(|change| change.entity()).collect()
        };
        let mut positions: Vec<usize> = (0..self.order.len()).collect();
        for word in query.to_lowercase().split_whitespace() {
            let ids = match (word, word.parse::<PersistentId>()) {
                ("is:changed", _) => Some(differing(previous)),
                ("is:different", _) => Some(differing(other)),
                (_, Ok(id)) if word.starts_with('#') => Some([id].into()),
                _ => None,
            };
            positions.retain(|position| match &ids {
                Some(ids) => ids.contains(&self.order[*position].0),
                None => self.nth(*position).is_some_and(|row| {
                    row.id().to_string() == word
                        || summary(row, SEARCHED_BYTES).to_lowercase().contains(word)
                }),
            });
        }
        positions
    }

    /// The paths that can be plotted, with their number of axes, from the first row of each table.
    pub fn vector_fields(&self) -> BTreeSet<(String, usize)> {
        let mut found = BTreeSet::new();
        for (name, value) in
            self.snapshot.tables().filter_map(|table| table.row(0)).flat_map(values_of)
        {
            let mut budget = fields::MAX_FIELDS;
            fields::walk(value, &mut name.into(), &mut |path, value| {
                found.extend(
                    fields::vector(value)
                        .filter(|_| found.len() < MAX_VECTOR_FIELDS)
                        .map(|axes| (path.to_owned(), axes.len())),
                );
                budget -= 1;
                if budget == 0 { Next::Stop } else { Next::Enter }
            });
        }
        found
    }
}
