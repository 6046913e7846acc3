//! The part of a client's world that its server decides, and the predictions made of it.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use tickback_core::__private::with_resources_of;
use tickback_core::backend::Backend;
use tickback_core::{
    CaptureError, EntityChange, EntityWatch, PersistentId, RestoreError, Scope, Snapshot,
    SnapshotBuffer, Store, Tick,
};

use crate::view::{Control, State};

pub(super) struct Replica<B: Backend> {
    /// The entities that came from the server or from a step. The game's own, such as a level that
    /// it has loaded, are left alone.
    members: BTreeSet<PersistentId>,
    watch: EntityWatch<B::Entity>,
    /// The last that was written to the world.
    applied: Option<Arc<State>>,
    /// The predicted entities, at each of the last ticks.
    history: VecDeque<(Tick, SnapshotBuffer)>,
    depth: usize,
}

impl<B: Backend> Replica<B> {
    pub fn new(store: &Store<B>, depth: usize) -> Self {
        let (members, applied, history) = Default::default();
        Self { members, watch: EntityWatch::new(store), applied, history, depth }
    }

    /// Notes what has come and gone since the last look.
    pub fn look(&mut self, store: &mut Store<B>, world: &B::World, are_members: bool) {
        for change in self.watch.update(store, world) {
            match *change {
                EntityChange::Appeared { id, .. } if are_members => _ = self.members.insert(id),
                EntityChange::Vanished { id, .. } => _ = self.members.remove(&id),
                _ => {}
            }
        }
    }

    pub fn predicted_at(&self, tick: Tick) -> Option<&Snapshot> {
        self.history.iter().rfind(|(other, _)| *other == tick)?.1.get()
    }

    pub fn forget_history(&mut self) {
        self.history.clear();
    }

    pub fn record(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
        control: &Control,
    ) -> Result<(), CaptureError> {
        self.look(store, world, true);
        let oldest = (self.history.len() >= self.depth).then(|| self.history.pop_front()).flatten();
        let mut buffer = oldest.map(|(_, buffer)| buffer).unwrap_or_default();
        let predicted = self.members.iter().copied().filter(|id| control.covers(*id));
        store.capture_scoped(
            world,
            &Scope::entities(predicted).counter(control.issuer),
            &mut buffer,
        )?;
        self.history.push_back((tick, buffer));
        Ok(())
    }

    /// Writes the server's state to the world: all of it, or all that is not predicted.
    pub fn apply(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        state: &Arc<State>,
        keeps_prediction: bool,
    ) -> Result<(), RestoreError> {
        let (snapshot, control) = (&state.snapshot, &state.control);
        // What a step has spawned for no player may have an id that means something else to the server.
        let was_sent = |id| self.applied.as_ref().is_some_and(|it| it.row(id).is_some());
        for &id in self.members.iter().filter(|id| !control.covers(**id) && !was_sent(**id)) {
            store.despawn(world, id);
        }

        let ids = self.members.iter().copied().chain(snapshot.ids());
        let mut scope = match keeps_prediction {
            true => Scope::entities(ids.filter(|id| !control.covers(*id))),
            false => Scope::entities(ids).counter(control.issuer),
        };
        // The earlier state names the resources that are no longer sent.
        for state in self.applied.iter().chain([state]) {
            scope = with_resources_of(scope, &state.snapshot);
        }
        let result = store.restore_scoped(world, snapshot, &scope).map(drop);
        self.look(store, world, true);
        self.members.extend(snapshot.ids());
        self.applied = Some(state.clone());
        result
    }
}
