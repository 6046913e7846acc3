//! The choices of a store, and of one restore.

/// How a game gets the same order of entities on every peer, before and after a rollback.
///
/// Both use the same snapshots, files and hashes. [`Store::with_order`](crate::Store::with_order)
/// chooses.
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Name(char);
///
/// let schema = Schema::builder().component::<Name>().build()?;
/// let mut store = Store::new(schema, WorldId(1)).with_order(QueryOrder::ById);
/// let mut world = hecs::World::new();
/// let ids = ['a', 'b', 'c'].map(|name| store.spawn(&mut world, (Name(name),)));
///
/// // A sprite moves its entity in plain queries, but not in id order.
/// world.insert_one(store.entity(&world, ids[0]).unwrap(), "a sprite")?;
/// let names: String = store.query_mut_by_id::<&Name>(&mut world).map(|name| name.0).collect();
/// assert_eq!(names, "abc");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryOrder {
    /// The game uses plain queries, and a restore brings their order back as far as the ECS allows.
    ///
    /// Local components must then be attached at the same tick on every peer, and undoing the first
    /// use of a component set takes the [cold path](crate::RestoreReport::ran_cold_path).
    #[default]
    Exact,
    /// The game uses id-ordered queries wherever order matters, and a restore mends no order.
    ///
    /// There is no cold path, and no archetype to declare. Local and unsaved components come and go
    /// freely: a restore leaves those of surviving entities alone.
    ById,
}

/// What a restore does with entities that have no [`PersistentId`](crate::PersistentId).
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// let snapshot = store.capture(&world)?;
/// let spark = world.spawn(("a spark, with no id",));
///
/// store.restore(&mut world, &snapshot, TransientPolicy::Keep)?;
/// assert!(world.contains(spark));
/// store.restore(&mut world, &snapshot, TransientPolicy::Despawn)?;
/// assert!(!world.contains(spark));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransientPolicy {
    /// Leaves them alone.
    #[default]
    Keep,
    /// Despawns them.
    Despawn,
}

/// How a restore gets from the world to the snapshot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreMode {
    /// Changes only what differs. Survivors keep their handles and their local and unsaved components.
    #[default]
    Reconcile,
    /// Despawns every persistent entity and spawns the snapshot's. It is slow and simple, and so a
    /// check on `Reconcile`. The report lists every entity as removed and as revived.
    Spawn,
}

/// The options of a restore. A [`TransientPolicy`] converts into it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct RestoreOptions {
    pub(super) transients: TransientPolicy,
    pub(super) mode: RestoreMode,
}

impl RestoreOptions {
    /// Sets what happens to transients.
    pub fn with_transients(self, transients: TransientPolicy) -> Self {
        Self { transients, ..self }
    }

    /// Sets the mode.
    pub fn with_mode(self, mode: RestoreMode) -> Self {
        Self { mode, ..self }
    }
}

impl From<TransientPolicy> for RestoreOptions {
    fn from(transients: TransientPolicy) -> Self {
        Self::default().with_transients(transients)
    }
}

impl From<RestoreMode> for RestoreOptions {
    fn from(mode: RestoreMode) -> Self {
        Self::default().with_mode(mode)
    }
}
