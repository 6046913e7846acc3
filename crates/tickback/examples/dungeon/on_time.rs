//! The same game with every input on time. It has no driver and is never restored.

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::Inputs;

use crate::Result;
use crate::players::{LOCAL, REMOTE, Turn};
use crate::rules::{self, Rules};
use crate::view::View;

pub struct OnTime {
    store: Store,
    world: World,
    rules: Rules,
    view: View,
    pub hashes_compared: u64,
}

impl OnTime {
    pub fn new(view: View) -> Result<Self> {
        let (store, world) = rules::new_game()?;
        Ok(Self { store, world, rules: Rules::default(), view, hashes_compared: 0 })
    }

    pub fn play(&mut self, turn: &Turn) -> Result<()> {
        let inputs = Inputs::new()
            .with_player(LOCAL, Some(turn.local))
            .with_player(REMOTE, Some(turn.remote));
        self.rules.step(&mut self.store, &mut self.world, &inputs)?;
        self.view.update(turn.tick.0, &mut self.world)
    }

    /// Fails, and prints the fields that differ, unless the late game was where this one is now.
    pub fn compare(&mut self, tick: Tick, late: &Snapshot) -> Result<()> {
        let (hash, late_hash) = (self.store.state_hash(&self.world)?, late.state_hash());
        if hash != late_hash {
            let on_time = self.store.capture(&self.world)?;
            // Unlike the snapshot's diff, the store's leaves out sprites and the order of rows.
            eprint!("on time -> late\n{}", self.store.diff(&on_time, late));
            return Err(format!("tick {tick} has hash {hash} on time, but {late_hash} late").into());
        }
        self.hashes_compared += 1;
        Ok(())
    }
}
