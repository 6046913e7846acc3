//! The edits that the host has not decided on, and their undoing and redoing.

use std::collections::{BTreeSet, VecDeque};

use crate::editing::replica::{Replica, Stage, Undo};
use crate::editing::wire::Checksum;
use crate::editing::{EditId, RegionError, Rules};

pub(super) struct PendingEdit<R: Rules> {
    pub id: EditId,
    pub edit: R::Edit,
    pub encoded: Vec<u8>,
    pub touched: Vec<R::Region>,
    pub state: State<R::Region>,
    /// The host decided on it during an earlier connection, and its regions have come since.
    pub is_superseded: bool,
}

#[allow(clippy::large_enum_variant, reason = "nearly every pending edit is applied")]
pub(super) enum State<K> {
    /// With the checksums that the host should arrive at.
    Applied(Undo<K>, Vec<Checksum>),
    /// It does not apply to the predicted world, though it may yet to the host's.
    Failed,
    /// So is every later edit that shares a region with it.
    Undone,
}

/// Oldest first.
pub(super) struct Pending<R: Rules>(pub VecDeque<PendingEdit<R>>);

impl<R: Rules> Pending<R> {
    pub fn touches(&self, region: R::Region) -> bool {
        self.0.iter().any(|pending| pending.touched.contains(&region))
    }

    /// Takes `regions` back to their confirmed state, and says whether that undid anything. Edits
    /// that neither touch them nor build on one that does are left alone.
    pub fn undo(
        &mut self,
        replica: &mut Replica<R>,
        stage: &mut Stage<'_, R>,
        regions: impl IntoIterator<Item = R::Region>,
    ) -> Result<bool, RegionError> {
        let mut affected = BTreeSet::from_iter(regions);
        let mut chosen = Vec::new();
        for pending in &mut self.0 {
            if pending.touched.iter().any(|region| affected.contains(region)) {
                affected.extend(&pending.touched);
                chosen.push(pending);
            }
        }
        let mut has_undone = false;
        for pending in chosen.into_iter().rev() {
            if let State::Applied(undo, _) = &pending.state {
                replica.undo(stage, undo)?;
                has_undone = true;
            }
            pending.state = State::Undone;
        }
        Ok(has_undone)
    }

    pub fn undo_all(
        &mut self,
        replica: &mut Replica<R>,
        stage: &mut Stage<'_, R>,
    ) -> Result<bool, RegionError> {
        let regions: Vec<_> = self.0.iter().flat_map(|pending| &pending.touched).copied().collect();
        self.undo(replica, stage, regions)
    }

    /// Their effects fired when they were submitted, and are dropped here.
    pub fn redo(
        &mut self,
        replica: &mut Replica<R>,
        stage: &mut Stage<'_, R>,
    ) -> Result<(), RegionError> {
        for pending in self.0.iter_mut().filter(|pending| matches!(pending.state, State::Undone)) {
            pending.state = State::Failed;
            if !pending.is_superseded
                && let Ok(applied) =
                    replica.apply(stage, pending.id, &pending.edit, &pending.touched)?
            {
                pending.state = State::Applied(applied.undo, applied.checksums);
            }
        }
        Ok(())
    }
}
