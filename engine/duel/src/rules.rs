//! The game, written as Bevy games are. Only `plugin` knows that it rolls back.

use avian2d::prelude::*;
use bevy::color::palettes::css;
use bevy::prelude::*;
use tickback::bevy_0_20::CurrentStep;
use tickback::bevy_0_20::prelude::*;
use tickback::rollback::PlayerId;
use tickback_avian::avian2d_0_8::{AvianPlugin, CollisionEvents};

/// The bit of an input that drives left.
pub const LEFT: u8 = 1;
/// The bit that drives right.
pub const RIGHT: u8 = 2;
/// The bit that fires.
pub const FIRE: u8 = 4;

/// Adds the whole game, apart from what runs a match.
pub fn plugin(app: &mut App) {
    app.add_plugins((TickbackPlugin::default().with_global_transforms(), AvianPlugin::default()))
        .save_with(|schema| schema.transform().hierarchy().reflected::<Visibility>())
        .save_component::<Tank>()
        .save_component::<Turret>()
        .save_component::<Shell>()
        .save_resource::<Wins>()
        .save_resource::<Break>()
        .save_message::<Hit>()
        .save_state(Round::Break)
        .init_resource::<Wins>()
        .add_systems(OnEnter(Round::Break), start_break)
        .add_systems(OnEnter(Round::Fight), set_the_stage)
        .add_systems(Simulation, wait.run_if(in_state(Round::Break)).before(PhysicsSystems::First))
        .add_systems(
            Simulation,
            (
                (take_hits, drive, fire).chain().before(PhysicsSystems::First),
                burst.after(PhysicsSystems::Last),
            )
                .run_if(in_state(Round::Fight)),
        );
}

#[derive(States, Persist, Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Round {
    Break,
    Fight,
}

/// The rounds that each player has won.
#[derive(Resource, Persist, Debug, Default)]
pub struct Wins(pub [u32; 2]);

#[derive(Resource, Persist)]
struct Break(Timer);

#[derive(Component, Persist)]
#[require(Persistent)]
struct Tank {
    player: PlayerId,
    armour: u8,
}

#[derive(Component, Persist)]
#[require(Persistent)]
struct Turret {
    aim: Dir2,
    reload: Timer,
}

#[derive(Component, Persist)]
#[require(Persistent)]
struct Shell;

#[derive(Message, Persist)]
struct Hit(Entity);

fn start_break(mut commands: Commands) {
    commands.insert_resource(Break(Timer::from_seconds(0.2, TimerMode::Once)));
}

fn wait(time: Res<Time>, mut rest: ResMut<Break>, mut round: ResMut<NextState<Round>>) {
    if rest.0.tick(time.delta()).just_finished() {
        round.set(Round::Fight);
    }
}

fn block(body: RigidBody, colour: Srgba, size: Vec2, at: Vec2) -> impl Bundle {
    let place = Transform::from_translation(at.extend(0.0));
    let lifetime = (Persistent::default(), DespawnOnExit(Round::Fight));
    (lifetime, body, Collider::rectangle(size.x, size.y), Sprite::from_color(colour, size), place)
}

fn set_the_stage(mut commands: Commands) {
    commands.spawn(block(RigidBody::Static, css::DARK_GREEN, vec2(40.0, 1.0), vec2(0.0, -0.5)));
    for level in 0..4 {
        let at = vec2(0.0, 0.25 + 0.5 * level as f32);
        commands.spawn(block(RigidBody::Dynamic, css::TAN, Vec2::splat(0.5), at));
    }
    for (player, colour, aim) in [(0, css::CRIMSON, Dir2::X), (1, css::ROYAL_BLUE, Dir2::NEG_X)] {
        let turret = Turret { aim, reload: Timer::from_seconds(0.25, TimerMode::Once) };
        let barrel = Sprite::from_color(colour, vec2(0.8, 0.15));
        commands.spawn((
            Name::new(format!("tank {player}")),
            Tank { player: PlayerId(player), armour: 3 },
            block(RigidBody::Dynamic, colour, vec2(2.0, 1.5), vec2(-4.0 * aim.x, 0.75)),
            LockedAxes::ROTATION_LOCKED,
            children![(
                turret,
                Transform::from_xyz(1.4 * aim.x, 0.4, 0.0),
                Visibility::Inherited,
                children![barrel]
            )],
        ));
    }
}

fn held(step: &CurrentStep<u8>, tank: &Tank, button: u8) -> bool {
    step.inputs().get(tank.player).is_some_and(|input| input & button != 0)
}

fn drive(step: Res<CurrentStep<u8>>, mut tanks: Query<(&Tank, &mut LinearVelocity)>) {
    for (tank, mut velocity) in &mut tanks {
        velocity.x =
            2.0 * (f32::from(held(&step, tank, RIGHT)) - f32::from(held(&step, tank, LEFT)));
    }
}

/// It goes by id, since who fires first decides the ids of the shells.
fn fire(
    (step, time): (Res<CurrentStep<u8>>, Res<Time>),
    mut turrets: QueryById<(&mut Turret, &mut Visibility, &GlobalTransform, &ChildOf)>,
    tanks: Query<&Tank>,
    mut commands: Commands,
) {
    for (mut turret, mut visibility, muzzle, tank) in turrets.iter_mut() {
        let is_loaded = turret.reload.tick(time.delta()).is_finished();
        visibility.set_if_neq(if is_loaded { Visibility::Inherited } else { Visibility::Hidden });
        if is_loaded && tanks.get(tank.parent()).is_ok_and(|tank| held(&step, tank, FIRE)) {
            turret.reload.reset();
            let shell =
                block(RigidBody::Dynamic, css::GOLD, Vec2::splat(0.2), muzzle.translation().xy());
            commands.spawn((
                Shell,
                shell,
                LinearVelocity(turret.aim * 20.0),
                CollisionEventsEnabled,
            ));
        }
    }
}

fn burst(
    (collisions, ids): (Res<CollisionEvents>, Ids),
    shells: Query<(), With<Shell>>,
    mut hits: MessageWriter<Hit>,
    mut commands: Commands,
) {
    for collision in collisions.iter().filter(|collision| collision.is_start()) {
        let [Some(a), Some(b)] = collision.colliders().map(|id| ids.entity(id)) else { continue };
        for (shell, target) in [(a, b), (b, a)].into_iter().filter(|pair| shells.contains(pair.0)) {
            commands.entity(shell).try_despawn();
            hits.write(Hit(target));
        }
    }
}

/// It runs before `burst`, so each message waits through the end of a tick.
fn take_hits(
    mut hits: MessageReader<Hit>,
    mut tanks: Query<&mut Tank>,
    mut wins: ResMut<Wins>,
    mut round: ResMut<NextState<Round>>,
) {
    for &Hit(target) in hits.read() {
        let Some(mut tank) = tanks.get_mut(target).ok().filter(|tank| tank.armour > 0) else {
            continue;
        };
        tank.armour -= 1;
        if tank.armour == 0 {
            wins.0[usize::from(tank.player == PlayerId(0))] += 1;
            round.set(Round::Break);
        }
    }
}

/// What a player who is not there presses.
pub fn bot(player: PlayerId, tick: Tick) -> u8 {
    let whim = (tick.0 / 5 + 1).wrapping_mul(0x9e37_79b9 + 977 * u64::from(player.0)) >> 13;
    whim as u8 & (LEFT | RIGHT) | if whim & 24 != 0 { FIRE } else { 0 }
}
