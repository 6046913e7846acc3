//! A ship that the player steers, firing at rocks.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::Time;
use bevy_transform::prelude::*;
use tickback::backend::{Backend, Holds, HoldsResource};
use tickback::bevy_0_20::ParentLink;
use tickback::bevy_0_20::prelude::*;

pub const WORLD: WorldId = WorldId(1);

#[derive(Component, Persist)]
#[persist(name = "ship")]
pub struct Ship;

#[derive(Component, Persist)]
#[persist(name = "velocity")]
#[require(Transform)]
pub struct Velocity([f32; 2]);

#[derive(Component, Persist)]
#[persist(name = "rock")]
pub struct Rock;

#[derive(Component, Persist)]
#[persist(name = "bullet")]
pub struct Bullet {
    ticks_left: u32,
}

#[derive(Resource, Persist)]
#[persist(name = "rng")]
pub struct Rng(u64);

impl Rng {
    /// From -1 to 1.
    fn draw(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 40) as f32 / (1 << 23) as f32 - 1.0
    }
}

/// Not saved: it is set anew before every step.
#[derive(Resource, Debug, Clone, Copy, Default, PartialEq)]
pub struct Input {
    pub steer: f32,
    pub fires: bool,
}

/// One list of types serves both ECSs.
pub fn schema<B>() -> Result<tickback::Schema<B>, tickback::SchemaError>
where
    B: Backend + Holds<Ship> + Holds<Velocity> + Holds<Rock> + Holds<Bullet>,
    B: Holds<Transform> + Holds<ParentLink> + HoldsResource<Rng>,
{
    tickback::Schema::<B>::builder()
        .component::<Ship>()
        .component::<Velocity>()
        .component::<Rock>()
        .component::<Bullet>()
        .resource::<Rng>()
        .transform()
        .hierarchy()
        .build()
}

/// An app with the game's systems and no entities.
pub fn empty_app() -> Result<App, tickback::SchemaError> {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::new(schema()?, WORLD))
        .add_systems(Simulation, (steer_and_fire, drop_rocks, fly, collide, expire).chain());
    Ok(app)
}

pub fn new_game() -> Result<App, tickback::SchemaError> {
    let mut app = empty_app()?;
    app.insert_resource(Rng(7));
    app.world_mut().commands().spawn_persistent((Ship, Velocity([0.0, 0.0])));
    app.world_mut().flush();
    Ok(app)
}

fn steer_and_fire(
    input: Res<Input>,
    ship: Single<(&Transform, &mut Velocity), With<Ship>>,
    mut commands: Commands,
) {
    let (transform, mut velocity) = ship.into_inner();
    velocity.0[0] = input.steer - transform.translation.x;
    if input.fires {
        commands.spawn_persistent((Bullet { ticks_left: 30 }, Velocity([0.0, 20.0]), *transform));
    }
}

fn drop_rocks(tick: Res<SimulationTick>, mut rng: ResMut<Rng>, mut commands: Commands) {
    if tick.get().0.is_multiple_of(6) {
        let start = Transform::from_xyz(3.0 * rng.draw(), 8.0, 0.0);
        let rock = commands.spawn_persistent((Rock, Velocity([rng.draw(), -4.0]), start)).id();
        // Pebbles, which go when their rock does.
        for _ in 0..2 {
            commands.spawn_persistent((Velocity([rng.draw(), rng.draw()]), ChildOf(rock)));
        }
    }
}

/// No entity depends on another here, so any order will do.
fn fly(time: Res<Time>, mut movers: Query<(&mut Transform, &Velocity)>) {
    for (mut transform, Velocity([x, y])) in &mut movers {
        transform.translation.x += x * time.delta_secs();
        transform.translation.y += y * time.delta_secs();
    }
}

/// Which bullet hits which rock depends on the order, so this goes by id.
fn collide(
    ids: Ids,
    bullets: Query<(Entity, &Transform), With<Bullet>>,
    rocks: Query<(Entity, &Transform), With<Rock>>,
    mut commands: Commands,
) {
    for (bullet, at) in ids.in_order().filter_map(|entity| bullets.get(entity).ok()) {
        let mut rocks = ids.in_order().filter_map(|entity| rocks.get(entity).ok());
        if let Some((rock, _)) =
            rocks.find(|(_, rock)| rock.translation.distance_squared(at.translation) < 0.5)
        {
            commands.entity(bullet).despawn();
            commands.entity(rock).try_despawn();
        }
    }
}

fn expire(
    mut bullets: Query<(Entity, &mut Bullet)>,
    rocks: Query<(Entity, &Transform), With<Rock>>,
    mut commands: Commands,
) {
    for (entity, mut bullet) in &mut bullets {
        bullet.ticks_left -= 1;
        if bullet.ticks_left == 0 {
            commands.entity(entity).despawn();
        }
    }
    for (entity, _) in rocks.iter().filter(|(_, rock)| rock.translation.y < 0.0) {
        commands.entity(entity).despawn();
    }
}
