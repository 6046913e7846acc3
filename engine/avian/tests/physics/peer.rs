//! An app with the plugin, stepped by hand.

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::{StateHash, UntrustedSnapshot};
use tickback_avian::avian2d_0_8::AvianPlugin;

pub struct Peer {
    pub app: App,
    pub tick: u64,
}

impl Peer {
    pub fn new(plugin: AvianPlugin, game: impl FnOnce(&mut App)) -> Self {
        let mut app = App::new();
        game(&mut app);
        app.add_plugins((plugin, TickbackPlugin::default()));
        app.finish();
        app.cleanup();
        Self { app, tick: 0 }
    }

    pub fn plain() -> Self {
        Self::new(AvianPlugin::default(), |_| {})
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        spawn(self.world(), bundle)
    }

    /// Its top is at zero.
    pub fn spawn_ground(&mut self) -> Entity {
        self.spawn((RigidBody::Static, Collider::rectangle(100.0, 2.0), at(0.0, -1.0)))
    }

    pub fn spawn_box(&mut self, x: f32, y: f32) -> Entity {
        self.spawn((RigidBody::Dynamic, Collider::rectangle(1.0, 1.0), at(x, y)))
    }

    pub fn run(&mut self, ticks: u64) {
        for tick in self.tick..self.tick + ticks {
            self.world().with_store(|store, world| run_simulation(store, world, Tick(tick)));
        }
        self.tick += ticks;
    }

    pub fn get<T: Component + Clone>(&self, entity: Entity) -> T {
        self.app.world().get::<T>(entity).unwrap().clone()
    }

    pub fn id(&self, entity: Entity) -> PersistentId {
        self.get::<Persistent>(entity).id()
    }

    pub fn is_asleep(&self, body: Entity) -> bool {
        self.app.world().get::<Sleeping>(body).is_some()
    }

    pub fn hash(&mut self) -> StateHash {
        self.world().with_store(|store, world| store.state_hash(world).unwrap())
    }

    pub fn capture(&mut self) -> (u64, Snapshot) {
        (self.tick, self.world().with_store(|store, world| store.capture(world).unwrap()))
    }

    pub fn restore(&mut self, (tick, snapshot): &(u64, Snapshot)) {
        self.tick = *tick;
        self.world().with_store(|store, world| {
            store.restore(world, snapshot, TransientPolicy::Keep).unwrap();
        });
    }

    /// Takes over the state of `other` through bytes.
    pub fn load_from(&mut self, other: &mut Self) {
        let bytes = other.capture().1.to_bytes();
        let snapshot = self.world().with_store(|store, _| {
            UntrustedSnapshot::new(&bytes).validate(store.schema()).unwrap()
        });
        self.restore(&(other.tick, snapshot));
    }

    #[track_caller]
    pub fn assert_equals(&mut self, other: &mut Self) {
        assert_eq!(self.tick, other.tick);
        if self.hash() != other.hash() {
            let ((tick, ours), (_, theirs)) = (self.capture(), other.capture());
            let diff = self.world().with_store(|store, _| store.diff(&ours, &theirs).to_string());
            panic!("the worlds differ before tick {tick}:\n{diff:.3000}");
        }
    }
}

pub fn spawn(world: &mut World, bundle: impl Bundle) -> Entity {
    world.spawn(bundle).id()
}

pub fn at(x: f32, y: f32) -> Transform {
    Transform::from_xyz(x, y, 0.0)
}

/// SplitMix64.
#[derive(Clone, Copy)]
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.roll() % end as u64) as usize
    }

    /// Between -1 and 1.
    pub fn signed(&mut self) -> f32 {
        self.below(2001) as f32 / 1000.0 - 1.0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())])
    }
}
