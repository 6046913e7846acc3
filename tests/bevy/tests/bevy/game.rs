//! A Bevy world with one component of each kind.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Allow, QueryFilter};
use tickback::bevy_0_20::prelude::*;
use tickback::{RestoreOptions, RestoreReport};

#[derive(Component, Debug, Clone, Copy, Default, PartialEq, Persist)]
pub struct Health(pub u32);

#[derive(Component, Debug, Clone, PartialEq, Persist)]
pub struct Title(pub String);

#[derive(Component, Debug, Clone, Copy, PartialEq, Persist)]
#[component(storage = "SparseSet")]
pub struct Burning(pub u32);

#[derive(Component, Debug, Clone, Copy, PartialEq, Persist)]
#[component(immutable)]
pub struct Team(pub u8);

/// It requires one saved component and one unsaved.
#[derive(Component, Debug, Clone, Copy, PartialEq, Persist)]
#[require(Health, Aura)]
pub struct Hero;

/// Unsaved.
#[derive(Component, Debug, Clone, Copy, Default, PartialEq)]
pub struct Aura(pub u32);

/// Unsaved.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Sprite(pub u32);

#[derive(Resource, Debug, Clone, Copy, PartialEq, Persist)]
pub struct Score(pub u32);

pub fn schema() -> Schema {
    let schema =
        Schema::builder().component::<Health>().component::<Title>().component::<Burning>();
    let schema = schema.component::<Team>().component::<Hero>().resource::<Score>();
    schema.hierarchy().disabled().transform().build().unwrap()
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(3_037_000_493);
        (self.0 >> 33) as usize % end
    }
}

pub struct Game {
    pub world: World,
    pub store: Store,
}

impl Game {
    pub fn new() -> Self {
        Self::with_order(QueryOrder::Exact)
    }

    pub fn with_order(order: QueryOrder) -> Self {
        let mut world = World::new();
        world.insert_store(Store::new(schema(), WorldId(1)).with_order(order));
        Self { store: world.remove_store().unwrap(), world }
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        let id = self.store.spawn(&mut self.world, bundle);
        self.entity(id)
    }

    pub fn entity(&self, id: PersistentId) -> Entity {
        self.store.entity(&self.world, id).unwrap()
    }

    pub fn id(&self, entity: Entity) -> PersistentId {
        self.world.get::<Persistent>(entity).unwrap().id()
    }

    /// The persistent entities in query order.
    pub fn rows<F: QueryFilter>(&mut self) -> Vec<PersistentId> {
        let mut query = self.world.query_filtered::<&Persistent, (F, Allow<Disabled>)>();
        query.iter(&self.world).map(|persistent| persistent.id()).collect()
    }

    pub fn count<F: QueryFilter>(&mut self) -> usize {
        self.world.query_filtered::<(), F>().iter(&self.world).count()
    }

    pub fn capture(&mut self) -> Snapshot {
        self.store.capture(&self.world).unwrap()
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> RestoreReport<Entity> {
        self.restore_with(snapshot, TransientPolicy::Keep)
    }

    /// It also checks the hash.
    #[track_caller]
    pub fn restore_with(
        &mut self,
        snapshot: &Snapshot,
        options: impl Into<RestoreOptions>,
    ) -> RestoreReport<Entity> {
        let report = self.store.restore(&mut self.world, snapshot, options).unwrap().clone();
        assert_eq!(self.store.state_hash(&self.world).unwrap(), snapshot.state_hash());
        report
    }
}
