//! Parked entities that nothing will revive. Each waits until its own world can next be changed.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use crate::ids::Serial;

/// The store may never see those worlds again. Past this many, the oldest stay hidden for good.
const MAX_ELSEWHERE: usize = 4096;

#[derive(Default)]
pub(crate) struct Released {
    world: Option<Serial>,
    here: Vec<Entity>,
    elsewhere: VecDeque<(Serial, Entity)>,
}

impl Released {
    pub fn push(&mut self, home: Serial, entity: Entity) {
        if self.world == Some(home) {
            return self.here.push(entity);
        }
        if self.elsewhere.len() == MAX_ELSEWHERE {
            self.elsewhere.pop_front();
        }
        self.elsewhere.push_back((home, entity));
    }

    /// Makes `world` the one that [`pop`](Self::pop) is about, and says whether it is another.
    pub fn enter(&mut self, world: Serial) -> bool {
        let Some(left) = self.world.replace(world).filter(|left| *left != world) else {
            return false;
        };
        while let Some(entity) = self.here.pop() {
            self.push(left, entity);
        }
        let returning = self.elsewhere.iter().filter(|(home, _)| *home == world);
        self.here.extend(returning.map(|(_, entity)| *entity));
        self.elsewhere.retain(|(home, _)| *home != world);
        true
    }

    pub fn pop(&mut self) -> Option<Entity> {
        self.here.pop()
    }

    pub fn reserve(&mut self, entities: usize) {
        self.here.reserve(entities);
    }
}
