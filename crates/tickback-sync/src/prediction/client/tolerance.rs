//! Whether a prediction was close enough.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::Arc;

use tickback_core::__private::have_same_bytes;
use tickback_core::inspect::{Role, Row, SavedType};
use tickback_core::{PersistentId, SchemaInfo, Snapshot, Tick};

use crate::prediction::ClientError;
use crate::view::State;

/// The first thing in which a prediction was further from the server's state than the tolerance.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The tick of the two states.
    pub tick: Tick,
    /// The entity, unless the two differ only in how many the player has spawned.
    pub entity: Option<PersistentId>,
    /// The saved name of the component, unless only one state has the entity.
    pub component: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at tick {}, ", self.tick)?;
        match (self.entity, &self.component) {
            (Some(id), Some(name)) => write!(f, "`{name}` of entity {id} was mispredicted"),
            (Some(id), None) => write!(f, "only one end has entity {id}"),
            (None, _) => f.write_str("the two ends have spawned different numbers of entities"),
        }
    }
}

type IsClose = Arc<dyn Fn(Row<'_>, Row<'_>) -> bool + Send + Sync>;

#[derive(Default, Clone)]
pub(super) struct Tolerances(Vec<(TypeId, &'static str, IsClose)>);

impl Tolerances {
    pub fn set<T: 'static>(&mut self, is_close: impl Fn(&T, &T) -> bool + Send + Sync + 'static) {
        let compare = move |own: Row<'_>, servers: Row<'_>| {
            own.get().zip(servers.get()).is_some_and(|(own, servers)| is_close(&own, &servers))
        };
        self.0.retain(|(ty, ..)| *ty != TypeId::of::<T>());
        self.0.push((TypeId::of::<T>(), type_name::<T>(), Arc::new(compare)));
    }

    pub fn check(&self, schema: &SchemaInfo) -> Result<(), ClientError> {
        let role = |ty| schema.index_of(ty).map(|index| schema.get(index).role());
        let stranger = self.0.iter().find(|(ty, ..)| role(*ty) != Some(Role::Component));
        stranger.map_or(Ok(()), |(_, name, _)| Err(ClientError::NotAComponent(name)))
    }

    /// `own` holds what the client predicted for the tick of `state`.
    pub fn find_mismatch(&self, own: &Snapshot, state: &State) -> Option<Mismatch> {
        let mismatch = |entity, component| Some(Mismatch { tick: state.tick, entity, component });
        for row in own.rows() {
            let Some(servers) = state.row(row.id()) else { return mismatch(Some(row.id()), None) };
            let mut types = row.values().chain(servers.values()).map(|(ty, _)| ty);
            if let Some(ty) = types.find(|ty| !self.agree(ty, row, servers)) {
                return mismatch(Some(row.id()), Some(ty.name().into()));
            }
        }
        let mut own_ids = Vec::from_iter(own.ids());
        own_ids.sort_unstable();
        let is_unforeseen =
            |id: &_| state.control.covers(*id) && own_ids.binary_search(id).is_err();
        if let Some(id) = state.snapshot.ids().find(is_unforeseen) {
            return mismatch(Some(id), None);
        }
        let spawns =
            |it: &Snapshot| it.counters().find(|(issuer, _)| *issuer == state.control.issuer);
        mismatch(None, None).filter(|_| spawns(own) != spawns(&state.snapshot))
    }

    fn agree<'a>(&self, ty: &SavedType, own: Row<'a>, servers: Row<'a>) -> bool {
        let [left, right] =
            [own, servers].map(|row| row.table().column_of(ty.index())?.value(row.index()));
        let Some((left, right)) = left.zip(right) else { return ty.role() == Role::Local };
        let tolerance = self.0.iter().find(|(other, ..)| Some(*other) == ty.rust_type());
        have_same_bytes(left, right)
            || tolerance.map_or(!ty.is_hashed(), |(.., is_close)| is_close(own, servers))
    }
}

impl fmt::Debug for Tolerances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(_, name, _)| name)).finish()
    }
}
