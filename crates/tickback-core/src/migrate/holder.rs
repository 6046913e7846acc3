//! An entity or the resources in a draft: what was saved, and the edits on top of it.

use std::sync::Arc;

use super::typed::Typed;
use crate::Snapshot;
use crate::inspect::{Role, Row, Value};

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Row(Row<'a>),
    Resources(&'a Snapshot),
    Spawned,
}

struct Inserted {
    ty: Arc<Typed>,
    role: Role,
    bytes: Vec<u8>,
}

/// Saved values stay where they are, so memory follows the edits.
pub(super) struct Holder<'a> {
    pub origin: Origin<'a>,
    removed: Vec<&'a str>,
    inserted: Vec<Inserted>,
}

impl<'a> Holder<'a> {
    pub fn new(origin: Origin<'a>) -> Self {
        Self { origin, removed: Vec::new(), inserted: Vec::new() }
    }

    fn saved(&self) -> impl Iterator<Item = (&'a str, Role, Value<'a>)> {
        let (row, resources) = match self.origin {
            Origin::Row(row) => (Some(row.values()), None),
            Origin::Resources(saved) => (None, Some(saved.resources())),
            Origin::Spawned => (None, None),
        };
        let resources =
            resources.into_iter().flatten().map(|column| (column.ty, column.value_at(0)));
        let values = row.into_iter().flatten().chain(resources);
        let kept = values.filter(|(ty, _)| !self.removed.contains(&ty.name()));
        kept.map(|(ty, value)| (ty.name(), ty.role(), value))
    }

    /// Each with its saved name.
    pub fn values(&self) -> impl Iterator<Item = (&str, Role, Value<'_>)> {
        let saved: Vec<(&str, Role, Value<'_>)> = self.saved().collect();
        let inserted = self.inserted.iter();
        saved
            .into_iter()
            .chain(inserted.map(|new| (new.ty.name(), new.role, new.ty.view(&new.bytes))))
    }

    /// The value under the name of `ty`, or else under a former one.
    pub fn find(&self, ty: &Typed) -> Option<(&str, Role, Value<'_>)> {
        ty.names.iter().find_map(|name| self.values().find(|(other, ..)| other == name))
    }

    /// Removes what [`find`](Self::find) gives, and says whether there was any.
    pub fn remove(&mut self, ty: &Typed) -> bool {
        let Some(name) = self.find(ty).map(|(name, ..)| name.to_owned()) else { return false };
        let saved = self.saved().find(|(other, ..)| *other == name);
        self.removed.extend(saved.map(|(name, ..)| name));
        self.inserted.retain(|new| new.ty.name() != name);
        true
    }

    pub fn insert(&mut self, ty: Arc<Typed>, role: Role, bytes: Vec<u8>) {
        self.remove(&ty);
        self.inserted.push(Inserted { ty, role, bytes });
    }
}
