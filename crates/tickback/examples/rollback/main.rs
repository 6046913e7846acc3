//! A ball knocks over a stack of boxes. An input arrives five ticks late, so the game rolls back and
//! resimulates, and ends up bit for bit where a game that had the input on time is.

mod physics;

use std::error::Error;
use std::process::ExitCode;

use hecs::World;
use physics::{Body, Gravity, Outline, Position, Solver, Velocity};
use tickback::prelude::*;

const BOXES: u8 = 10;
const PUSH: (Tick, [f32; 2]) = (Tick(60), [9.0, 3.0]);
const LATE_KICK: (Tick, [f32; 2]) = (Tick(115), [4.0, 6.0]);
const NOW: Tick = Tick(120);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Game {
    world: World,
    store: Store,
    solver: Solver,
    ball: PersistentId,
}

impl Game {
    fn new() -> Result<Self> {
        let schema = Schema::builder()
            .component::<Position>()
            .component::<Velocity>()
            .component::<Body>()
            .resource::<Gravity>()
            .build()?;
        let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
        store.insert_resource(Gravity(-9.81))?;
        let mut spawn = |position, outline, inverse_mass| {
            store.spawn(
                &mut world,
                (Position(position), Velocity([0.0; 2]), Body { outline, inverse_mass }),
            )
        };
        spawn([0.0, -1.0], Outline::Box { half_size: [100.0, 1.0] }, 0.0);
        for level in 0..BOXES {
            spawn([0.0, 0.5 + f32::from(level)], Outline::Box { half_size: [0.5; 2] }, 1.0);
        }
        let ball = spawn([-6.0, 1.0], Outline::Ball { radius: 0.5 }, 0.2);
        Ok(Self { solver: Solver::new(world.len() as usize), world, store, ball })
    }

    fn step(&mut self, tick: Tick, inputs: &[(Tick, [f32; 2])]) -> Result<()> {
        for (_, push) in inputs.iter().filter(|(at, _)| *at == tick) {
            let ball = self.store.entity(&self.world, self.ball).ok_or("the ball is gone")?;
            let Velocity(velocity) = self.world.query_one_mut::<&mut Velocity>(ball)?;
            *velocity = [velocity[0] + push[0], velocity[1] + push[1]];
        }
        self.solver.step(&mut self.world, *self.store.resource::<Gravity>()?);
        Ok(())
    }

    /// Runs from `start` to now, capturing each tick before its step.
    fn run(&mut self, arena: &mut Arena, start: Tick, inputs: &[(Tick, [f32; 2])]) -> Result<()> {
        for tick in (start.0..NOW.0).map(Tick) {
            arena.capture(tick, &mut self.store, &self.world)?;
            self.step(tick, inputs)?;
        }
        Ok(())
    }
}

fn main() -> Result<ExitCode> {
    let mut on_time = Game::new()?;
    (0..NOW.0).try_for_each(|tick| on_time.step(Tick(tick), &[PUSH, LATE_KICK]))?;
    let expected = on_time.store.state_hash(&on_time.world)?;

    let mut game = Game::new()?;
    let bound = game.store.size_bound(&game.world);
    let mut arena = Arena::new(8, bound);
    game.store.warm_up(&mut game.world, bound);
    // hecs allocates when it first sees a query, so the game's own code gets a trial step too.
    arena.capture(PUSH.0, &mut game.store, &game.world)?;
    game.step(PUSH.0, &[PUSH])?;
    game.store.restore(&mut game.world, arena.get(PUSH.0)?, TransientPolicy::Keep)?;
    let allocations_before = tickback_allocations::so_far();

    game.run(&mut arena, Tick(0), &[PUSH])?;
    let predicted = game.store.state_hash(&game.world)?;
    game.store.restore(&mut game.world, arena.get(LATE_KICK.0)?, TransientPolicy::Keep)?;
    game.run(&mut arena, LATE_KICK.0, &[PUSH, LATE_KICK])?;
    let resimulated = game.store.state_hash(&game.world)?;
    let allocations = tickback_allocations::so_far() - allocations_before;

    println!("at tick {NOW}, an input for tick {} arrives", LATE_KICK.0);
    println!("hash without the input     {predicted}");
    println!("hash after resimulating    {resimulated}");
    println!("hash of the on-time world  {expected}");
    println!("allocations after warm-up  {allocations}");
    let is_right = resimulated == expected && predicted != expected && allocations == 0;
    Ok(if is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
