//! An app that is stepped by hand, and a match of it against one that never rolls back.

use std::fmt::Debug;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::{OverflowPolicy, StateHash};

use crate::game::Random;

const WINDOW: u64 = 8;

/// The input of the tick that is running.
#[derive(Resource, Default)]
pub struct Dice(pub usize);

pub fn app(setup: impl FnOnce(&mut App)) -> App {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::default()).init_resource::<Dice>();
    setup(&mut app);
    app.update();
    app
}

pub fn step(app: &mut App, tick: u64, dice: usize) {
    app.world_mut().resource_mut::<Dice>().0 = dice;
    app.world_mut().with_store(|store, world| run_simulation(store, world, Tick(tick)));
}

pub fn capture(app: &mut App) -> Snapshot {
    app.world_mut().with_store(|store, world| store.capture(world).unwrap())
}

pub fn hash(app: &mut App) -> StateHash {
    app.world_mut().with_store(|store, world| store.state_hash(world).unwrap())
}

#[track_caller]
pub fn restore(app: &mut App, snapshot: &Snapshot) {
    app.world_mut().with_store(|store, world| {
        store.restore(world, snapshot, TransientPolicy::Keep).unwrap();
    });
    assert_eq!(hash(app), snapshot.state_hash());
}

pub fn id(app: &App, entity: Entity) -> PersistentId {
    app.world().get::<Persistent>(entity).unwrap().id()
}

pub fn entity(app: &mut App, id: PersistentId) -> Entity {
    app.world_mut().with_store(|store, world| store.entity(world, id).unwrap())
}

/// Before most ticks, one app first runs a few with other dice, and frames of its own, and rolls them
/// back. The other is `model`, which gets the right dice. Returns what was seen last.
#[track_caller]
pub fn assert_rollbacks_leave_no_trace<T: PartialEq + Debug>(
    setup: impl Fn(&mut App),
    look: impl Fn(&mut World) -> T,
) -> T {
    let (mut model, mut app, mut random) = (app(&setup), app(&setup), Random(7));
    let mut arena = app.world_mut().with_store(|store, world| {
        Arena::new(WINDOW as usize + 1, store.size_bound(world))
            .with_overflow(OverflowPolicy::GrowTo(1 << 20))
    });
    for tick in 0..300 {
        for wrong in tick..tick + random.below(WINDOW as usize) as u64 {
            app.world_mut().with_store(|store, world| {
                arena.capture(Tick(wrong), store, world).unwrap();
            });
            step(&mut app, wrong, random.below(1 << 20));
            if random.below(3) == 0 {
                app.update();
            }
        }
        if let Ok(snapshot) = arena.get(Tick(tick)) {
            restore(&mut app, snapshot);
        }
        arena.clear();
        let dice = random.below(1 << 20);
        step(&mut model, tick, dice);
        step(&mut app, tick, dice);
        let (wanted, found) = (capture(&mut model), capture(&mut app));
        assert!(wanted.state_hash() == found.state_hash(), "tick {tick}: {}", wanted.diff(&found));
        assert_eq!(look(app.world_mut()), look(model.world_mut()), "tick {tick}");
    }
    look(app.world_mut())
}
