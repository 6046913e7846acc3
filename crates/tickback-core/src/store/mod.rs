//! The link between one world and its snapshots.

mod access;
mod adoption;
mod archetype_index;
mod archetype_order;
mod arrange;
mod by_id;
mod capture;
mod columns;
mod converge;
mod coverage;
mod entities;
mod errors;
mod handles;
mod hash;
mod hash_maps;
mod homes;
mod id_map;
mod id_order;
mod mirror;
mod notes;
mod options;
mod parking;
mod parking_lot;
mod plan;
mod reading;
mod reconcile;
mod relink;
mod report;
mod resources;
mod restore;
mod revive;
mod row_watch;
mod rows;
mod scoped;
mod scoped_restore;
mod shared_capture;
mod sharing;
mod spare;
mod tracker;
mod values;
mod verify;
mod warm_up;
mod watch;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use access::Access;
pub use arrange::{Direction, arrange};
pub use by_id::places_by_id;
pub(crate) use capture::Size;
pub use coverage::UnsavedComponent;
pub use errors::{AdoptError, CaptureError, ResourceError, RestoreError, SpawnError};
pub use handles::holds_handles;
pub use hash::state_hash_by;
pub use hash_maps::{HashMapField, hash_map_fields, scramble_hash_maps};
pub use id_order::IdOrder;
pub use mirror::Place;
pub use notes::{counts_on_sharing, unnoted_changes};
pub use options::{QueryOrder, RestoreMode, RestoreOptions, TransientPolicy};
pub use parking::keep_parked;
pub use reading::read_component;
pub use relink::keep_references;
pub use report::RestoreReport;
pub(crate) use shared_capture::Share;
pub use watch::{EntityChange, EntityWatch};

use crate::backend::{Backend, ResourceHost};
use crate::{IdSource, Limits, RestoredOrder, Schema, WorldId};
use tracker::Tracker;

/// Captures, hashes and restores one world, and maps its ids to its entities.
///
/// The world stays the ECS's own, and the game goes on querying and editing it directly. Use one
/// store per world.
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Health(u32);
///
/// let mut store = Store::new(Schema::builder().component::<Health>().build()?, WorldId(1));
/// let mut world = hecs::World::new();
/// let knight = store.spawn(&mut world, (Health(10),));
/// let before = store.capture(&world)?;
///
/// world.query_mut::<&mut Health>().into_iter().for_each(|health| health.0 -= 3);
/// store.spawn(&mut world, (Health(1),));
///
/// store.restore(&mut world, &before, TransientPolicy::Keep)?;
/// let entity = store.entity(&world, knight).unwrap();
/// assert_eq!((world.len(), world.get::<&Health>(entity)?.0), (1, 10));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Store<B: Backend> {
    schema: Schema<B>,
    world_id: WorldId,
    order: QueryOrder,
    limits: Limits,
    ids: IdSource,
    pub(crate) resources: B::Resources,
    /// Locked so that a look-up, which may have to catch up with the world, takes `&self`.
    tracker: Mutex<Tracker<B>>,
    /// Set while a restore changes the world, and so still set if a panic or hooks kept it from ending.
    is_half_restored: bool,
    report: RestoreReport<B::Entity>,
    capacity: Option<warm_up::Capacity>,
    pub(crate) spare: spare::Spare,
    handles: handles::Handles<B::Entity>,
    // Working memory, kept for its capacity.
    capturing: capture::Scratch,
    lending: shared_capture::Scratch,
    hashing: Vec<u8>,
    homes: homes::Homes,
    plan: plan::Plan,
    scoping: scoped::Scratch<B::Entity>,
    adopting: adoption::Scratch<B::Entity>,
    outdated: relink::Outdated<B::Entity>,
}

impl<B: Backend> Store<B> {
    /// A store for the world called `world_id`. Peers in one match use the same one.
    pub fn new(schema: Schema<B>, world_id: WorldId) -> Self {
        let ids = IdSource::default();
        Self {
            world_id,
            order: QueryOrder::Exact,
            limits: Limits::default(),
            resources: B::Resources::new(&schema),
            tracker: Mutex::new(Tracker::new(&schema, ids.clone())),
            ids,
            is_half_restored: false,
            report: RestoreReport::new(&schema),
            capacity: None,
            spare: spare::Spare::new(&schema),
            capturing: Default::default(),
            lending: Default::default(),
            hashing: Vec::new(),
            homes: Default::default(),
            plan: Default::default(),
            scoping: Default::default(),
            adopting: Default::default(),
            outdated: Default::default(),
            handles: handles::Handles::new(&schema),
            schema,
        }
    }

    /// Chooses how the game gets a deterministic order. Choose before warming up, and the same on
    /// every peer.
    #[must_use]
    pub fn with_order(mut self, order: QueryOrder) -> Self {
        self.order = order;
        self.capturing.outline.invalidate();
        self
    }

    /// What [`with_order`](Self::with_order) chose.
    pub fn order(&self) -> QueryOrder {
        self.order
    }

    /// The saved types.
    pub fn schema(&self) -> &Schema<B> {
        &self.schema
    }

    /// The world that this store's snapshots belong to.
    pub fn world_id(&self) -> WorldId {
        self.world_id
    }

    /// The limits that captures keep to.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Replaces the default limits. A capture past their size is refused.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// The adapter, for options of its own.
    pub fn backend_mut(&mut self) -> &mut B {
        &mut unlocked(&mut self.tracker).backend
    }

    fn lock(&self) -> MutexGuard<'_, Tracker<B>> {
        self.tracker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unlocked<T>(mutex: &mut Mutex<T>) -> &mut T {
    mutex.get_mut().unwrap_or_else(PoisonError::into_inner)
}

/// Makes room for `capacity` items in all.
fn reserve_total<T>(items: &mut Vec<T>, capacity: usize) {
    items.reserve_exact(capacity.saturating_sub(items.len()));
}

impl<B: Backend> fmt::Debug for Store<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("world_id", &self.world_id)
            .field("schema", &self.schema)
            .finish_non_exhaustive()
    }
}
