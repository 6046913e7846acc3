//! A subject's world and store, with short ways to change and read them.

use std::collections::BTreeMap;

use tickback_core::{
    PersistentId, QueryOrder, RestoreReport, Schema, Snapshot, StateHash, Store, TransientPolicy,
    WorldId,
};

use crate::model::{Flag, Log, Parts, Position, Target, Weather, new_sprite};
use crate::{EntityOf, Subject, WorldOf};

pub(crate) struct Rig<S: Subject> {
    pub world: WorldOf<S>,
    pub store: Store<S::Backend>,
}

impl<S: Subject> Rig<S> {
    pub fn new() -> Self {
        Self::with_order(QueryOrder::Exact)
    }

    pub fn with_order(order: QueryOrder) -> Self {
        let schema = S::register::<Position>(Schema::builder(), "position");
        let schema = S::register::<Target>(schema, "target");
        let schema = S::register::<Log>(schema, "log");
        let schema = S::register::<Flag>(schema, "flag");
        let schema = S::register_local(schema, "sprite", new_sprite);
        let schema = S::register_resource::<Weather>(schema, "weather");
        let schema = schema.build().expect("the subject registers each type once");
        Self { world: S::new_world(), store: Store::new(schema, WorldId(1)).with_order(order) }
    }

    pub fn spawn(&mut self, parts: &Parts) -> PersistentId {
        let id = self.store.reserve_id();
        let entity = S::spawn(&mut self.world, id);
        self.set(entity, parts);
        id
    }

    pub fn set(&mut self, entity: EntityOf<S>, parts: &Parts) {
        let Parts { position, target, log, flag, sprite, glow } = parts.clone();
        S::set(&mut self.world, entity, position);
        S::set(&mut self.world, entity, target);
        S::set(&mut self.world, entity, log);
        S::set(&mut self.world, entity, flag);
        S::set(&mut self.world, entity, sprite);
        S::set(&mut self.world, entity, glow);
    }

    pub fn get(&self, entity: EntityOf<S>) -> Parts {
        Parts {
            position: S::get(&self.world, entity),
            target: S::get(&self.world, entity),
            log: S::get(&self.world, entity),
            flag: S::get(&self.world, entity),
            sprite: S::get(&self.world, entity),
            glow: S::get(&self.world, entity),
        }
    }

    #[track_caller]
    pub fn entity(&self, id: PersistentId) -> EntityOf<S> {
        self.store.entity(&self.world, id).expect("the store finds a live entity")
    }

    pub fn despawn(&mut self, id: PersistentId) {
        let entity = self.entity(id);
        S::despawn(&mut self.world, entity);
    }

    /// The persistent entities in query order.
    pub fn rows(&mut self) -> Vec<(PersistentId, Parts)> {
        S::query(&mut self.world).into_iter().map(|(id, entity)| (id, self.get(entity))).collect()
    }

    pub fn state(&mut self) -> BTreeMap<PersistentId, Parts> {
        let rows = self.rows();
        let state = BTreeMap::from_iter(rows.iter().cloned());
        assert_eq!(state.len(), rows.len(), "two entities have one id");
        state
    }

    pub fn weather(&self) -> Option<Weather> {
        S::resource(&self.store, &self.world)
    }

    pub fn set_weather(&mut self, weather: Option<&str>) {
        S::set_resource(&mut self.store, &mut self.world, weather.map(|text| Weather(text.into())));
    }

    pub fn capture(&mut self) -> Snapshot {
        self.store.capture(&self.world).expect("the world is sound")
    }

    pub fn hash(&mut self) -> StateHash {
        self.store.state_hash(&self.world).expect("the world is sound")
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> &RestoreReport<EntityOf<S>> {
        self.store
            .restore(&mut self.world, snapshot, TransientPolicy::Keep)
            .expect("the snapshot is this world's")
    }
}
