//! With no driver.

use bevy_app::{FixedUpdate, PostUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_math::{Isometry2d, Quat, Rot2, Vec2, Vec3};
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{PresentPlugin, PresentSystems, Presented, Teleports};
use tickback::presentation::{Blend, PresentOptions};

use crate::game::*;

/// One tick has run, and the runner is drawn at 0 on its way to 4.
fn running(set_up: impl FnOnce(&mut bevy_app::App)) -> Game {
    let mut game = Game::new(|app| set_up(app.add_systems(FixedUpdate, tick)));
    assert_eq!(game.frames(), [0.0; 4]);
    game
}

#[test]
fn an_entity_and_its_descendants_are_drawn_between_ticks() {
    let mut game = running(|_| {});
    assert_eq!(game.frames(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(game.real(), 8.0);
}

#[test]
fn ticks_outside_the_fixed_loop_are_drawn_as_they_are() {
    let mut game = Game::new(|app| _ = app.add_systems(Update, tick));
    assert_eq!(game.frames(), [4.0, 8.0, 12.0, 16.0, 20.0]);
}

#[test]
fn the_renderers_systems_see_the_drawn_place_and_the_games_the_real_one() {
    #[derive(Resource, Default)]
    struct Sights(Vec<f32>);
    let look = |mut sights: ResMut<Sights>, runners: Query<&GlobalTransform, With<Runner>>| {
        sights.0.extend(runners.iter().map(|global| global.translation().x));
    };
    let mut game = running(|app| {
        app.init_resource::<Sights>()
            .add_systems(Update, look)
            .add_systems(PostUpdate, look.after(TransformSystems::Propagate));
    });
    game.world().resource_mut::<Sights>().0.clear();
    game.frames::<2>();
    assert_eq!(game.world().resource::<Sights>().0, [4.0, 1.0, 4.0, 2.0]);
}

#[test]
fn a_moving_child_of_a_moving_parent_blends_in_its_frame() {
    let mut game = running(|_| {});
    let runner = game.runner;
    let link = game.world().spawn((Transform::from_scale(Vec3::splat(2.0)), ChildOf(runner))).id();
    let rider = game.world().spawn((Runner, Seen::default(), ChildOf(link))).id();
    assert_eq!(game.frames(), [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(game.drawn(rider), 5.0 + 2.0 * 1.0);
}

#[test]
fn what_stands_still_is_not_marked_as_changed() {
    let mut game = running(|_| {});
    let turned = Transform::from_rotation(Quat::from_rotation_z(0.37));
    let wall = game.world().spawn((Persistent::default(), turned)).id();
    let changed = |game: &mut Game| {
        game.frames::<9>();
        game.world().entity(wall).get_ref::<GlobalTransform>().unwrap().last_changed()
    };
    assert_eq!(changed(&mut game), changed(&mut game));
}

#[test]
fn a_noted_teleport_is_not_drawn_as_motion() {
    let warp = |now: Res<SimulationTick>, mut runners: Query<&mut Teleports>| {
        runners.iter_mut().filter(|_| now.get() == Tick(1)).for_each(|mut it| it.note());
    };
    let mut game = running(|app| _ = app.add_systems(Simulation, warp));
    assert_eq!(game.frames(), [1.0, 2.0, 3.0, 8.0, 8.0, 8.0, 8.0, 8.0, 9.0]);
}

#[test]
fn a_move_outside_the_simulation_shows_at_once() {
    let mut game = running(|_| {});
    let runner = game.runner;
    game.world().get_mut::<Transform>(runner).unwrap().translation.x = 50.0;
    assert_eq!(game.frames(), [50.0, 50.0, 50.0, 50.0, 51.0]);
}

#[test]
fn any_component_is_presented_through_a_view() {
    #[derive(Resource, Default)]
    struct Gauge(f32);
    let read = |seen: Res<Presented<Seen, f32>>, mut gauge: ResMut<Gauge>| {
        gauge.0 = seen.iter().map(|(_, value)| value).sum();
    };
    let options = PresentOptions::default().with_teleport_distance(9.0);
    let mut game = running(|app| {
        app.add_plugins(PresentPlugin::new(|seen: &Seen| 2.0 * seen.0).with_options(options))
            .init_resource::<Gauge>()
            .add_systems(PostUpdate, read.after(PresentSystems));
    });
    game.frames::<5>();
    assert_eq!(game.world().resource::<Gauge>().0, 2.0);
}

#[test]
fn a_view_that_gives_a_transform_places_the_entity() {
    let mut game = Game::unpresented(|app| {
        app.add_plugins(PresentPlugin::new(|seen: &Seen| Transform::from_xyz(-seen.0, 0.0, 0.0)))
            .add_systems(FixedUpdate, tick);
    });
    assert_eq!(game.frames::<11>()[8..], [-1.0, -2.0, -3.0]);
}

#[test]
#[should_panic(expected = "is not a saved component")]
fn an_unsaved_component_is_a_mistake_in_the_setup() {
    #[derive(Component)]
    struct Glow(f32);
    Game::new(|app| _ = app.add_plugins(PresentPlugin::new(|glow: &Glow| glow.0)));
}

#[test]
fn bevys_rotations_take_the_short_way_even_over_half_a_turn() {
    let pose = |x, degrees| Isometry2d::new(Vec2::new(x, 0.0), Rot2::degrees(degrees));
    let between = pose(0.0, 170.0).blend(&pose(4.0, -170.0), 0.25);
    assert_eq!((between.translation.x, between.rotation.as_degrees().round()), (1.0, 175.0));
    assert_eq!(Rot2::IDENTITY.blend(&Rot2::PI, 0.5).as_degrees().abs().round(), 90.0);
    let shifted = pose(1.0, 10.0).shifted(&pose(2.0, 179.0), &pose(5.0, -179.0));
    assert_eq!((shifted.translation.x, shifted.rotation.as_degrees().round()), (4.0, 12.0));
}
