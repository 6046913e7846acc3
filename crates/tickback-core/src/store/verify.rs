//! Comparing the world with a snapshot, entity by entity, when hooks may have had the last word.

use super::values::saved_resources;
use super::{RestoreError, Store, unlocked};
use crate::backend::{Backend, Source};
use crate::inspect::{Role, Row, TypeIndex};
use crate::{PersistentId, Snapshot};

impl<B: Backend> Store<B> {
    pub(super) fn verify_whole(
        &mut self,
        world: &B::World,
        snapshot: &Snapshot,
    ) -> Result<(), RestoreError> {
        let tracker = unlocked(&mut self.tracker);
        tracker.sync(world);
        if tracker.count_rows(world) > snapshot.entity_count() {
            let (saved, present) = (snapshot.index(), tracker.mirror().columns());
            let surplus = present.iter().flatten().copied().find(|id| saved.get(*id).is_none());
            let surplus = surplus.or(tracker.duplicate());
            return Err(self.unsettled(surplus, None));
        }
        snapshot.rows().try_for_each(|row| self.verify_row(world, row, true, |_| true))?;
        self.verify_resources(world, snapshot, |_| true)
    }

    /// Local components are not state, and are left out.
    pub(super) fn verify_row(
        &mut self,
        world: &B::World,
        row: Row<'_>,
        is_whole: bool,
        selected: impl Fn(TypeIndex) -> bool,
    ) -> Result<(), RestoreError> {
        let tracker = unlocked(&mut self.tracker);
        let Some(entity) = tracker.find(world, row.id()) else {
            return Err(self.unsettled(Some(row.id()), None));
        };
        let (backend, present) = (&tracker.backend, &mut self.scoping.wanted);
        present.clear();
        backend.inspect(world, entity, present);
        let differs = |ty: &TypeIndex| {
            let column = row.table().column_of(*ty).filter(|_| present.contains(ty));
            let Some(source) = column.and_then(|it| Source::new(&self.schema, it, row.index()))
            else {
                return true;
            };
            let mut differs = false;
            if is_whole || !backend.depends_on_others(*ty) {
                backend.read_one(world, entity, *ty, &mut |value| {
                    differs = source.first_difference(0, value).is_some();
                });
            }
            differs
        };
        let is_state = |ty: &TypeIndex| selected(*ty) && self.schema.get(*ty).role() != Role::Local;
        let surplus = present.iter().copied().filter(|ty| row.table().column_of(*ty).is_none());
        let culprit = row.table().types().chain(surplus).filter(is_state).find(differs);
        culprit.map_or(Ok(()), |ty| Err(self.unsettled(Some(row.id()), Some(ty))))
    }

    pub(super) fn verify_resources(
        &self,
        world: &B::World,
        snapshot: &Snapshot,
        selected: impl Fn(TypeIndex) -> bool,
    ) -> Result<(), RestoreError> {
        let culprit = saved_resources(&self.schema, snapshot).find(|(ty, source)| {
            selected(*ty) && self.compare_resource(world, *ty, *source).differs
        });
        culprit.map_or(Ok(()), |(ty, _)| Err(self.unsettled(None, Some(ty))))
    }

    #[cold]
    pub(super) fn unsettled(
        &self,
        id: Option<PersistentId>,
        ty: Option<TypeIndex>,
    ) -> RestoreError {
        RestoreError::Unsettled { id, type_name: ty.map(|ty| self.schema.get(ty).name().into()) }
    }
}
