//! The game as a player has it: it runs ahead of the remote inputs, and rolls back when they come.

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::{Driver, RollbackOptions, Step};

use crate::Result;
use crate::measure::{Cost, Frame, Memcpy};
use crate::players::{Command, LOCAL, PLAYERS, REMOTE, Turn};
use crate::rules::{self, Rules};
use crate::view::View;

const WINDOW_TICKS: u32 = 8;
/// The driver holds the snapshots of its window, and two more.
const SNAPSHOTS_HELD: usize = WINDOW_TICKS as usize + 2;
/// Room for the projectiles, and for creatures that gain statuses.
const SPARE_ENTITIES: usize = 2_000;

pub struct Late {
    pub store: Store,
    pub world: World,
    pub driver: Driver<Hecs, Command>,
    pub view: View,
    rules: Rules,
    memcpy: Memcpy,
}

impl Late {
    pub fn new(view: View) -> Result<Self> {
        let (mut store, mut world) = rules::new_game()?;
        let bound = store.size_bound(&world).with_spare_entities(SPARE_ENTITIES);
        // Every tick is hashed, and compared at once, so no snapshot needs keeping for a later diff.
        let options = RollbackOptions::default()
            .with_window(WINDOW_TICKS)
            .with_bound(bound)
            .with_hash_interval(1)
            .with_retained_snapshots(0);
        let mut driver = Driver::new(&mut store, &mut world, options)?;
        for player in PLAYERS {
            driver.join(player, Tick(0))?;
        }
        let memcpy = Memcpy::new(SNAPSHOTS_HELD, bound.bytes());
        Ok(Self { store, world, driver, view, rules: Rules::default(), memcpy })
    }

    /// Adds the inputs that are at hand, advances, and draws. After the script's last tick it only
    /// corrects the world.
    pub fn run_frame(&mut self, frame: u64, script: &[Turn]) -> Result<Frame> {
        let Self { store, world, driver, view, rules, memcpy } = self;
        let next_turn = script.get(driver.tick().0 as usize);
        if let Some(turn) = next_turn {
            driver.add_input(LOCAL, turn.tick, Some(turn.local))?;
        }
        for turn in script.iter().filter(|turn| turn.arrival_frame == frame) {
            driver.add_input(REMOTE, turn.tick, Some(turn.remote))?;
        }

        let (mut whole, mut steps, mut outcome) = (Cost::default(), Cost::default(), Ok(()));
        let step = |store: &mut Store, world: &mut World, step: &mut Step<Command>| {
            // The driver's step returns nothing, so the first error waits here.
            if outcome.is_ok() {
                outcome = steps.count(|| rules.step(store, world, step.inputs()));
            }
        };
        let advance = whole.count(|| match next_turn {
            Some(_) => driver.advance(store, world, step),
            None => driver.settle(store, world, step),
        })?;
        outcome?;

        let (restored, Tick(now)) = (advance.rolled_back_to(), advance.tick());
        let ticks_run = advance.resimulated_ticks() + advance.new_ticks();
        let (_, snapshot) = driver.confirmed_snapshot().ok_or("no snapshot is confirmed")?;
        let snapshot_bytes = snapshot.byte_len();
        let memcpy = memcpy.time(snapshot_bytes, restored, now - ticks_run..now);

        view.update(frame, world)?;
        let has_rolled_back = restored.is_some();
        Ok(Frame {
            has_rolled_back,
            ticks_run,
            snapshot_bytes,
            tickback: whole - steps,
            steps,
            memcpy,
        })
    }
}
