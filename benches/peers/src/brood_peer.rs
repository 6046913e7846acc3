//! brood 0.9, whose whole world has `clone_from`. It has no hash and no transients.

use brood::query::{Views, result};
use brood::{Query, Registry, World, entity};
use tickback::Tick;
use tickback_benches::live::{Game, WINDOW, slot};
use tickback_benches::workloads::{Health, Position, Random, Rotation, Velocity};

type Components = Registry!(Position, Velocity, Rotation, Health);

/// A clone keeps its entities' identifiers, so the world needs no id column.
#[derive(Default)]
pub struct BroodGame {
    world: World<Components>,
    saved: [World<Components>; WINDOW],
    victims: Vec<entity::Identifier>,
}

impl Game for BroodGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let (at, speed) = (Position(random.floats()), Velocity(random.floats()));
        match shape % 4 {
            0 => self.world.insert(entity!(at, speed)),
            1 => self.world.insert(entity!(at, speed, Rotation(random.floats()))),
            2 => self.world.insert(entity!(at, speed, Health(100))),
            _ => self.world.insert(entity!(at, speed, Rotation(random.floats()), Health(100))),
        };
    }

    fn despawn(&mut self, nth: usize) {
        self.world.remove(self.victims.swap_remove(nth));
    }

    fn move_all(&mut self) {
        self.victims.clear();
        let movers = Query::<Views!(entity::Identifier, &mut Position, &Velocity)>::new();
        for result!(entity, position, velocity) in self.world.query(movers).iter {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
            self.victims.push(entity);
        }
    }

    fn save(&mut self, tick: Tick) {
        self.saved[slot(tick)].clone_from(&self.world);
    }

    fn load(&mut self, tick: Tick) {
        self.world.clone_from(&self.saved[slot(tick)]);
    }
}
