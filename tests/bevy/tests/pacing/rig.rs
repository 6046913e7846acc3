//! An app whose frames last as long as a test says.

use std::time::Duration;

use bevy_app::{App, Plugins};
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{CurrentStep, DriverMatch};
use tickback::rollback::{PlayerId, RollbackOptions};

pub const TIMESTEP: Duration = Duration::from_millis(20);
pub const PLAYERS: [PlayerId; 2] = [PlayerId(0), PlayerId(1)];

/// The inputs of one player that were not 0. They should count up from 1.
#[derive(Debug, Persist, Default)]
pub struct Tally {
    pub last: u32,
    pub at: Tick,
    pub out_of_turn: u32,
}

#[derive(Resource, Persist, Default)]
pub struct Presses(pub [Tally; 2]);

fn note_presses(step: Res<CurrentStep<u32>>, mut presses: ResMut<Presses>) {
    for (player, input) in step.inputs().iter() {
        if let Some(&press @ 1..) = input {
            let tally = &mut presses.0[player.0 as usize];
            tally.out_of_turn += u32::from(press != tally.last + 1);
            (tally.last, tally.at) = (press, step.tick());
        }
    }
}

pub fn app<M>(plugins: impl Plugins<M>) -> App {
    let mut app = App::new();
    app.add_plugins(plugins)
        .add_plugins((TimePlugin, TickbackPlugin::default().with_timestep(TIMESTEP)))
        .init_resource::<Presses>()
        .save_resource::<Presses>()
        .add_systems(Simulation, note_presses);
    // Bevy's first frame has no length.
    app.update();
    app
}

pub fn frame(app: &mut App, ticks: f64) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(TIMESTEP.mul_f64(ticks)));
    app.update();
}

pub fn start(app: &mut App, local: &[PlayerId], window: u32, delay: u32) {
    let options = RollbackOptions::default().with_window(window);
    let running = DriverMatch::<u32>::new(app.world_mut(), options).unwrap();
    let mut running = running.with_local_players(local.iter().copied(), delay);
    PLAYERS.into_iter().for_each(|player| running.driver_mut().join(player, Tick(0)).unwrap());
    app.insert_resource(running);
}

pub fn running(app: &mut App) -> Mut<'_, DriverMatch<u32>> {
    app.world_mut().resource_mut()
}

pub struct Types;

impl ggrs::Config for Types {
    type Input = u32;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}
