//! Bringing back an entity that is despawned or parked.

use super::RestoreReport;
use super::tracker::Tracker;
use crate::PersistentId;
use crate::backend::{Backend, Blueprint};

impl<B: Backend> Tracker<B> {
    /// An entity that comes back from parking still has the values that it was parked with.
    #[inline]
    pub(super) fn revive(
        &mut self,
        world: &mut B::World,
        blueprint: Blueprint<'_>,
        report: &mut RestoreReport<B::Entity>,
    ) -> B::Entity {
        if let Some(entity) = self.unpark(world, blueprint.id()) {
            return self.finish_unparking(world, entity, blueprint, report);
        }
        let entity = self.backend.spawn(world, blueprint);
        report.revived.push((blueprint.id(), entity));
        entity
    }

    #[inline]
    pub(super) fn unpark(&mut self, world: &mut B::World, id: PersistentId) -> Option<B::Entity> {
        self.parking.unpark(&mut self.backend, world, id)
    }

    pub(super) fn finish_unparking(
        &mut self,
        world: &mut B::World,
        entity: B::Entity,
        blueprint: Blueprint<'_>,
        report: &mut RestoreReport<B::Entity>,
    ) -> B::Entity {
        self.backend.mend(world, entity, blueprint);
        self.backend.put_back(world, entity);
        report.unparked.push(blueprint.id());
        report.revived.push((blueprint.id(), entity));
        entity
    }
}
