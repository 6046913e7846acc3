//! A debug run names what was forgotten. Names need Bevy's feature `debug`.

use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{SyncTestPlugin, Unregistered};

use crate::Unit;

#[derive(Component)]
struct Fuel(u32);

#[derive(Component)]
struct Smoke(u32);

#[derive(Resource, Default)]
struct Wind(u32);

fn game() -> App {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::default()).save_component::<Unit>().init_resource::<Wind>();
    app
}

#[test]
fn a_forgotten_component_and_resource_are_named_and_nothing_else() {
    let mut app = game();
    let write = |tick: Res<SimulationTick>,
                 mut all: Query<(&mut Fuel, &mut Smoke)>,
                 mut wind: ResMut<Wind>,
                 mut commands: Commands| {
        commands.spawn((Unit(0), Sprite::default(), children![Name::new("shadow")]));
        if tick.get() >= Tick(2) {
            all.iter_mut().for_each(|(mut fuel, mut smoke)| (fuel.0, smoke.0) = (1, 1));
        }
        if tick.get() >= Tick(3) {
            wind.0 += 1;
        }
    };
    app.allow_unsaved(std::any::type_name::<Smoke>()).add_systems(Simulation, write);
    app.world_mut().spawn((Unit(1), Fuel(0), Smoke(0)));
    app.world_mut().with_store(|store, world| {
        (0..6).for_each(|tick| run_simulation(store, world, Tick(tick)))
    });
    let found: Vec<_> = app.world().resource::<Unregistered>().iter().collect();
    assert_eq!(found, [("engine::audit::Fuel", Tick(2)), ("engine::audit::Wind", Tick(3))]);
}

#[test]
#[should_panic = "`Unit` is written by `engine::audit::count`: no rollback resets a `Local` there"]
fn the_system_with_a_local_is_named() {
    let mut app = game();
    app.add_plugins(SyncTestPlugin::<u8>::default())
        .add_systems(Simulation, (count, |_: Query<&Unit>| {}));
    app.world_mut().spawn(Unit(1));
    (0..3).for_each(|_| app.world_mut().run_schedule(FixedUpdate));
}

fn count(mut runs: Local<u32>, mut unit: Single<&mut Unit>) {
    *runs += 1;
    unit.0 = *runs;
}
