//! Keeps a world's list of free handles short while a restore moves entities.
//!
//! An entity keeps its handle through `World::spawn_at`, which scans that whole list.

use hecs::{Entity, World};

/// A list of this length is scanned about as fast as an entity is moved.
const SHORT: usize = 64;
/// So many scans cost about as much as taking the list out and putting it back.
const PATIENCE: usize = 8;

/// Holds free handles of the world that is being restored, and none otherwise. hecs corrupts a
/// world that lacks one of its own in `spawn_at`, or that is given a live one, so they go back even
/// after a panic.
#[derive(Default)]
pub(crate) struct FreeHandles {
    held: Vec<Entity>,
    /// How often a long list has been scanned, or `None` outside a restore.
    long_scans: Option<usize>,
}

impl FreeHandles {
    pub fn reserve(&mut self, handles: usize) {
        self.held.reserve_exact(handles.saturating_sub(self.held.len()));
    }

    /// A backend that wraps this one may have left some here, and this may be another world.
    pub fn begin(&mut self) {
        self.held.clear();
        self.long_scans = Some(0);
    }

    #[inline]
    pub fn before_move(&mut self, world: &mut World) {
        if let Some(scans) = self.long_scans.as_mut().filter(|_| world.freelist().len() > SHORT) {
            *scans += 1;
            if *scans > PATIENCE {
                self.held.extend(world.freelist());
                world.set_freelist(&[]);
            }
        }
    }

    /// Without a free handle, hecs would make a new one.
    #[inline]
    pub fn before_spawn(&mut self, world: &mut World) {
        if !self.held.is_empty() && world.freelist().len() == 0 {
            let kept = self.held.len().saturating_sub(SHORT / 4);
            world.set_freelist(&self.held[kept..]);
            self.held.truncate(kept);
        }
    }

    pub fn give_back(&mut self, world: &mut World) {
        if !self.held.is_empty() {
            self.held.extend(world.freelist());
            world.set_freelist(&self.held);
            self.held.clear();
        }
        self.long_scans = None;
    }
}
