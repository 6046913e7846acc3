//! What a state is recorded from.

use tickback_core::backend::Backend;
use tickback_core::{SchemaInfo, Scope, Snapshot, SnapshotBuffer, StateHash, Store, WorldId};

use super::RecordError;

/// A live world or a snapshot.
pub(super) trait Subject {
    fn identity(&self) -> (&SchemaInfo, WorldId);
    fn capture(
        &mut self,
        scope: Option<&Scope>,
        buffer: &mut SnapshotBuffer,
    ) -> Result<(), RecordError>;
    fn hash(&mut self, scope: Option<&Scope>) -> Result<StateHash, RecordError>;
}

impl<B: Backend> Subject for (&mut Store<B>, &B::World) {
    fn identity(&self) -> (&SchemaInfo, WorldId) {
        (self.0.schema(), self.0.world_id())
    }

    fn capture(
        &mut self,
        scope: Option<&Scope>,
        buffer: &mut SnapshotBuffer,
    ) -> Result<(), RecordError> {
        match scope {
            Some(scope) => self.0.capture_scoped(self.1, scope, buffer)?,
            None => self.0.capture_into(self.1, buffer)?,
        };
        Ok(())
    }

    fn hash(&mut self, scope: Option<&Scope>) -> Result<StateHash, RecordError> {
        Ok(match scope {
            Some(scope) => self.0.scoped_hash(self.1, scope)?,
            None => self.0.state_hash(self.1)?,
        })
    }
}

impl Subject for &Snapshot {
    fn identity(&self) -> (&SchemaInfo, WorldId) {
        (self.schema(), self.world_id())
    }

    fn capture(
        &mut self,
        scope: Option<&Scope>,
        buffer: &mut SnapshotBuffer,
    ) -> Result<(), RecordError> {
        match scope {
            Some(scope) => buffer.copy_from(&self.narrowed(scope)?),
            None if self.is_scoped() => return Err(RecordError::ScopedSnapshot),
            None => buffer.copy_from(self),
        };
        Ok(())
    }

    fn hash(&mut self, scope: Option<&Scope>) -> Result<StateHash, RecordError> {
        match scope {
            Some(scope) => Ok(self.narrowed(scope)?.state_hash()),
            None if self.is_scoped() => Err(RecordError::ScopedSnapshot),
            None => Ok(self.state_hash()),
        }
    }
}
