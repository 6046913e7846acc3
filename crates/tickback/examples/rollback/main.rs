//! A ball knocks over a stack of boxes. An input arrives five ticks late, so the game rolls back and
//! resimulates. It ends up bit for bit where a game that had the input on time is, plays no impact
//! sound twice, and allocates nothing.

#[path = "../shared/late_kick.rs"]
mod late_kick;
mod physics;

use hecs::World;
use late_kick::{Impact, Late, OnTime, PLAYER, Push, Result};
use physics::{Body, Gravity, Outline, Position, Solver, Velocity};
use tickback::prelude::*;
use tickback::rollback::{Inputs, Step};

const BOXES: u8 = 10;

/// What the step keeps outside the saved state: working memory, and an id that never changes.
struct Rules {
    solver: Solver,
    ball: PersistentId,
}

impl Rules {
    fn step(&mut self, store: &mut Store, world: &mut World, step: &mut Step<Push, Impact>) {
        if let Some(push) = step.inputs().get(PLAYER) {
            let ball = store.entity(world, self.ball).expect("the ball is never despawned");
            let Velocity(velocity) =
                world.query_one_mut::<&mut Velocity>(ball).expect("the ball has a velocity");
            *velocity = [velocity[0] + push[0], velocity[1] + push[1]];
        }
        let gravity = *store.resource::<Gravity>().expect("gravity is never removed");
        self.solver.step(world, gravity, |ids| step.emit(Impact(ids.map(PersistentId::to_bits))));
    }
}

fn new_game() -> Result<(Store, World, Rules)> {
    let schema = Schema::builder()
        .component::<Position>()
        .component::<Velocity>()
        .component::<Body>()
        .resource::<Gravity>()
        .build()?;
    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    store.insert_resource(Gravity(-9.81))?;
    let mut spawn = |position, outline, inverse_mass| {
        let body = Body { outline, inverse_mass };
        store.spawn(&mut world, (Position(position), Velocity([0.0; 2]), body))
    };
    spawn([0.0, -1.0], Outline::Box { half_size: [100.0, 1.0] }, 0.0);
    for level in 0..BOXES {
        spawn([0.0, 0.5 + f32::from(level)], Outline::Box { half_size: [0.5; 2] }, 1.0);
    }
    let ball = spawn([-6.0, 1.0], Outline::Ball { radius: 0.5 }, 0.2);
    let rules = Rules { solver: Solver::new(world.len() as usize), ball };
    Ok((store, world, rules))
}

fn main() -> Result<()> {
    let (mut store, mut world, mut rules) = new_game()?;
    let on_time =
        OnTime::play(&mut store, &mut world, |store, world, step| rules.step(store, world, step))?;

    let (mut store, mut world, mut rules) = new_game()?;
    let mut late = Late::new(&mut store, &mut world)?;
    // hecs allocates when it first sees a query, so the game's own code gets a trial step.
    let start = store.capture(&world)?;
    let mut trial = Step::new(Tick(0), Inputs::new().with_player(PLAYER, Some([1.0; 2])));
    rules.step(&mut store, &mut world, &mut trial);
    store.restore(&mut world, &start, TransientPolicy::Keep)?;

    let allocations_before = tickback_allocations::so_far();
    late.play(&mut store, &mut world, |store, world, step| rules.step(store, world, step))?;
    let allocations = tickback_allocations::so_far() - allocations_before;

    let compared = late.compare(&on_time);
    println!("allocations after warm-up  {allocations}");
    compared?;
    if allocations == 0 { Ok(()) } else { Err("the game allocated after warm-up".into()) }
}
