//! The live scenes on hecs alone, for the peers that work on hecs.

use hecs::{EntityBuilder, World};
use serde::{Deserialize, Serialize};
use tickback::Tick;
use tickback_benches::live::{Game, WINDOW, slot};
use tickback_benches::workloads::Random;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Id(u64);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position([f32; 3]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Velocity([f32; 3]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rotation([f32; 4]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Health(u32);

/// One saved state of a plain world.
pub trait SavedWorld: Default {
    /// One that saves handles, which then serve as ids, is spared an id column.
    const KEEPS_HANDLES: bool;

    fn save(&mut self, world: &World);
    fn load(&self, world: &mut World);
}

#[derive(Default)]
pub struct PlainGame<S> {
    world: World,
    spawned: u64,
    saved: [S; WINDOW],
}

impl<S: SavedWorld> Game for PlainGame<S> {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        self.spawned += 1;
        let mut builder = EntityBuilder::new();
        builder.add(Position(random.floats())).add(Velocity(random.floats()));
        if !S::KEEPS_HANDLES {
            builder.add(Id(self.spawned));
        }
        if shape & 1 == 1 {
            builder.add(Rotation(random.floats()));
        }
        if shape & 2 == 2 {
            builder.add(Health(100));
        }
        self.world.spawn(builder.build());
    }

    fn despawn(&mut self, nth: usize) {
        let victim = self.world.iter().nth(nth).expect("there are that many").entity();
        self.world.despawn(victim).expect("it is alive");
    }

    fn move_all(&mut self) {
        for (position, velocity) in self.world.query_mut::<(&mut Position, &Velocity)>() {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
        }
    }

    fn save(&mut self, tick: Tick) {
        self.saved[slot(tick)].save(&self.world);
    }

    fn load(&mut self, tick: Tick) {
        self.saved[slot(tick)].load(&mut self.world);
    }
}

/// Calls a macro with each component type and a number for it.
macro_rules! for_each_component {
    ($apply:ident) => {
        $apply!(0, $crate::plain_world::Id);
        $apply!(1, $crate::plain_world::Position);
        $apply!(2, $crate::plain_world::Velocity);
        $apply!(3, $crate::plain_world::Rotation);
        $apply!(4, $crate::plain_world::Health);
    };
}
pub(crate) use for_each_component;
