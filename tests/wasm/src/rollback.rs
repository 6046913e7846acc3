//! The `rollback` example's physics: a ball knocks over a stack, and one push arrives late.

use hecs::World;
use tickback::prelude::*;

use crate::physics::{Body, Gravity, Outline, Position, Solver, Velocity};
use crate::{Outcome, Transcript};

const PUSHES: [(u64, [f32; 2]); 2] = [(60, [9.0, 3.0]), (115, [4.0, 6.0])];
const LATE: u64 = PUSHES[1].0;
const END: u64 = 120;
const GRAVITY: Gravity = Gravity(-9.81);

pub fn play(transcript: &mut Transcript) -> Outcome {
    let schema = Schema::builder().resource::<Gravity>().component::<Body>();
    let schema = schema.component::<Position>().component::<Velocity>().build()?;
    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    store.insert_resource(GRAVITY)?;
    let floor = ([0.0, -1.0], Outline::Box { half_size: [100.0, 1.0] }, 0.0);
    let boxes =
        (0..10).map(|level| ([0.0, 0.5 + level as f32], Outline::Box { half_size: [0.5; 2] }, 1.0));
    let ball = ([-6.0, 1.0], Outline::Ball { radius: 0.5 }, 0.2);
    let ids: Vec<_> = ([ball, floor].into_iter().chain(boxes))
        .map(|(at, outline, inverse_mass)| {
            store.spawn(
                &mut world,
                (Position(at), Velocity([0.0; 2]), Body { outline, inverse_mass }),
            )
        })
        .collect();
    let ball = store.entity(&world, ids[0]).ok_or("the ball is gone")?;

    let (mut arena, mut solver) = (Arena::new(8, store.size_bound(&world)), Solver::new(ids.len()));
    for (run, start, known) in [("predicted", 0, &PUSHES[..1]), ("resimulated", LATE, &PUSHES[..])]
    {
        if start > 0 {
            store.restore(&mut world, arena.get(Tick(start))?, TransientPolicy::Keep)?;
        }
        for tick in start..END {
            let (_, hash) = arena.capture_and_hash(Tick(tick), &mut store, &world)?;
            transcript.note(&format!("{run}_hash_{tick}"), hash);
            if let Some((_, push)) = known.iter().find(|(at, _)| *at == tick) {
                let Velocity(velocity) = world.query_one_mut::<&mut Velocity>(ball)?;
                *velocity = [0, 1].map(|axis| velocity[axis] + push[axis]);
            }
            solver
                .step(&mut world, GRAVITY, |[a, b]| transcript.note("impact", format!("{a} {b}")));
        }
        transcript.note_bytes(&format!("{run}_snapshot"), &store.capture(&world)?.to_bytes());
    }
    Ok(())
}
