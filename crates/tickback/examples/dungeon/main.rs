//! Thousands of creatures cast spells at one another, gain and lose status effects, die and rise
//! again, and wear down a map of four million stones, while a view attaches sprites at its own pace.
//! No archetype is declared.
//!
//! One player's inputs arrive up to eight ticks late, so nearly every frame rolls back. The hash of
//! each confirmed tick must be that of a game that had the inputs on time.
//!
//! To see it fail, give `Rules::move_creatures` a plain query.

mod dice;
mod late;
mod map;
mod measure;
mod on_time;
mod players;
mod report;
mod rules;
mod state;
mod statuses;
mod view;

use hecs::{Component, World};
use late::Late;
use map::Map;
use on_time::OnTime;
use players::Turn;
use state::{Grave, Health, Projectile};
use tickback::prelude::*;
use view::{Pace, Sprite, View};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TICKS: u64 = 180;
// The two worlds get their sprites at different ticks, so their archetypes and rows never agree.
const LATE_PACE: Pace = Pace { frames_per_draw: 2, loads_per_draw: 400 };
const ON_TIME_PACE: Pace = Pace { frames_per_draw: 7, loads_per_draw: 150 };

fn main() -> Result<()> {
    let script = players::script(TICKS);
    let mut late = Late::new(View::new(LATE_PACE))?;
    let mut on_time = OnTime::new(View::new(ON_TIME_PACE))?;
    let sets_at_start = component_sets(&late.world);
    let stones_at_start = late.store.resource::<Map>()?.whole_stones();

    let (mut frames, mut predicted_hash) = (Vec::new(), None);
    let last_frame = script.iter().map(|turn| turn.arrival_frame).max().unwrap_or(0);
    for frame in 0..=last_frame {
        frames.push(late.run_frame(frame, &script)?);
        compare_confirmed(&late, &mut on_time, &script)?;
        if predicted_hash.is_none() && late.driver.tick() == Tick(TICKS) {
            predicted_hash = Some(late.store.state_hash(&late.world)?);
        }
    }
    let (_, end) = late.driver.confirmed_snapshot().ok_or("no snapshot is confirmed")?;
    on_time.compare(Tick(TICKS), end)?;

    let rollbacks = frames.iter().filter(|frame| frame.has_rolled_back).count();
    let world = &late.world;
    let broken = stones_at_start - late.store.resource::<Map>()?.whole_stones();
    println!("creatures        {}", count::<Health>(world));
    println!("projectiles      {}", count::<Projectile>(world));
    println!("graves           {}", count::<Grave>(world));
    println!("stones broken    {broken}");
    println!("sprites          {}", count::<Sprite>(world));
    println!("component sets   {}, from {sets_at_start} at the start", component_sets(world));
    println!("ticks            {}", late.driver.tick());
    println!("rollbacks        {rollbacks} in {} frames", frames.len());
    println!("hashes compared  {}, all equal to the on-time game's\n", on_time.hashes_compared);
    report::print_costs(&frames);

    let checks = [
        (on_time.hashes_compared == TICKS + 1, "not every tick was compared"),
        (broken > 0, "the map never changed"),
        (rollbacks > 0, "nothing was rolled back, so this shows nothing"),
        (predicted_hash != Some(end.state_hash()), "the late inputs changed nothing"),
        (late.view.sprites_kept > 0, "no sprite lasted from one draw to the next"),
        (late.store.unsaved_components(world).is_empty(), "a component is not in the schema"),
    ];
    checks.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, fault)| Err((*fault).into()))
}

/// The on-time game keeps level with the confirmed tick, so on a mismatch both states are at hand.
fn compare_confirmed(late: &Late, on_time: &mut OnTime, script: &[Turn]) -> Result<()> {
    for confirmed in late.driver.last_advance().confirmed() {
        let snapshot = confirmed.snapshot().ok_or("a confirmed tick has no snapshot")?;
        on_time.compare(confirmed.tick(), snapshot)?;
        on_time.play(&script[confirmed.tick().0 as usize])?;
    }
    Ok(())
}

fn count<T: Component>(world: &World) -> usize {
    world.query::<&T>().iter().count()
}

/// hecs keeps an archetype for every set of components that an entity has ever had.
fn component_sets(world: &World) -> usize {
    world.archetypes().filter(|archetype| archetype.has::<PersistentId>()).count()
}
