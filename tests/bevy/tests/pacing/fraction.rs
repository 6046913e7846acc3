//! `TickFraction`, and the fixed schedules, with and without the pacing plugin.

use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin};
use tickback::bevy_0_20::{
    DriverMatch, DriverPlugin, Pacing, PacingPlugin, SyncTestPlugin, TickFraction,
};
use tickback::prelude::Tick;
use tickback::rollback::RollbackOptions;

use crate::rig::*;

fn fractions<const N: usize>(app: &mut App, frames: [f64; N]) -> [f32; N] {
    frames.map(|ticks| {
        frame(app, ticks);
        (app.world().resource::<TickFraction>().get() * 100.0).round() / 100.0
    })
}

#[test]
fn it_moves_with_a_match_and_stands_while_that_waits() {
    let plugin = DriverPlugin::<u32>::default;
    for mut app in [app(plugin()), app((plugin(), PacingPlugin::default()))] {
        assert_eq!(fractions(&mut app, [0.5, 0.5]), [1.0, 1.0]);
        start(&mut app, &PLAYERS[..1], 2, 0);
        assert_eq!(fractions(&mut app, [1.25, 0.5, 0.5, 0.5]), [0.25, 0.75, 0.25, 0.75]);
        assert_eq!(fractions(&mut app, [0.5, 0.5, 0.5]), [1.0; 3]);
        running(&mut app).driver_mut().add_input(PLAYERS[1], Tick(0), None).unwrap();
        assert_eq!(fractions(&mut app, [0.5, 0.5]), [1.0, 0.25]);
        app.world_mut().remove_resource::<DriverMatch<u32>>();
        assert_eq!(fractions(&mut app, [1.0]), [1.0]);
    }
}

#[test]
fn ggrs_and_the_sync_test_keep_it_too() {
    let mut ggrs = app(GgrsPlugin::<Types>::default());
    let session = ggrs::SessionBuilder::<Types>::new().start_synctest_session().unwrap();
    let running = GgrsMatch::<Types>::new(ggrs.world_mut(), session, RollbackOptions::default());
    ggrs.world_mut().insert_non_send(running);
    for mut app in [ggrs, app(SyncTestPlugin::<u32>::default())] {
        assert_eq!(fractions(&mut app, [1.25, 0.5]), [0.25, 0.75]);
    }
}

#[test]
fn a_match_that_advances_in_every_frame_is_drawn_as_it_is() {
    let mut app = app(DriverPlugin::<u32>::default().with_schedule(Update));
    start(&mut app, &PLAYERS, 2, 0);
    assert_eq!(fractions(&mut app, [1.25, 0.5]), [1.0, 1.0]);
}

#[derive(Resource, Default)]
struct Steps(u32);

#[test]
fn steering_and_stalls_change_how_often_the_fixed_schedules_run_and_nothing_else() {
    let mut app = app((PacingPlugin::default(), DriverPlugin::<u32>::default()));
    let count = |time: Res<Time>, fixed: Res<Time<Fixed>>, mut steps: ResMut<Steps>| {
        steps.0 += 1;
        assert_eq!([time.delta(), fixed.timestep()], [TIMESTEP; 2]);
        assert_eq!(time.elapsed(), TIMESTEP * steps.0);
    };
    app.init_resource::<Steps>().add_systems(FixedUpdate, count);
    frame(&mut app, 12.0);
    assert_eq!(app.world().resource::<Steps>().0, 8);

    app.world_mut().resource_mut::<Pacing>().steer(2.5);
    (0..300).for_each(|_| frame(&mut app, 1.0));
    let (world, fixed) = (app.world(), app.world().resource::<Time<Fixed>>());
    assert_eq!((world.resource::<Steps>().0, fixed.timestep()), (305, TIMESTEP));
    assert!((fixed.overstep_fraction() - 0.5).abs() < 0.01);
    assert_eq!(world.resource::<Time>().elapsed(), TIMESTEP * 312);
}
