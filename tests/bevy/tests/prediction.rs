//! A server app and a client app, with packets passed between them a few frames late.

use std::collections::VecDeque;
use std::time::Duration;

use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::prelude::*;
use tickback::Scope;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{
    ClientMatch, ClientPlugin, CurrentStep, DriverSystems, EffectMessage, LocalInputs,
    MismatchMessage, PacingPlugin, PacingStatistics, PresentPlugin, ServerMatch, ServerPlugin,
    Teleports,
};
use tickback::prediction::{ClientOptions, Server, ServerEffect, ServerOptions};
use tickback::rollback::{Effect, EffectStatus, PlayerId};

const TICK: Duration = Duration::from_millis(16);
const FRAME: Duration = Duration::from_millis(4);
const DELAY_IN_FRAMES: usize = 12;
const ANN: PlayerId = PlayerId(1);

#[derive(Component, Persist)]
#[require(Persistent, Transform)]
struct Runner(PlayerId);

#[derive(Component, Persist)]
#[require(Persistent, Transform, Teleports)]
struct Drone;

/// The server never sends what has it.
#[derive(Component, Persist)]
#[require(Persistent, Transform)]
struct Spy;

/// The server sends this alone.
#[derive(Component, Persist)]
#[require(Persistent, Transform)]
struct Ghost;

#[derive(Clone, Persist)]
struct Leap(PersistentId);

impl Effect for Leap {
    type Key = PersistentId;

    fn key(&self) -> PersistentId {
        self.0
    }
}

impl ServerEffect for Leap {
    fn subject(&self) -> Option<PersistentId> {
        Some(self.0)
    }
}

/// It is read in the tick after the one that writes it.
#[derive(Message, Persist)]
struct Recoil(i8);

#[derive(States, Persist, Debug, Clone, PartialEq, Eq, Hash)]
enum Round {
    Lobby,
    Playing,
}

type Step = CurrentStep<i8, Leap>;

fn join(step: Res<Step>, mut ids: IdsMut, mut commands: Commands) {
    for player in step.inputs().joined() {
        commands.spawn((Persistent::new(ids.reserve_from(player.issuer())), Runner(player)));
    }
}

fn run(mut step: ResMut<Step>, mut runners: Query<(&Persistent, &Runner, &mut Transform)>) {
    for (id, runner, mut transform) in &mut runners {
        let stride = step.inputs().get(runner.0).copied().unwrap_or(0);
        transform.translation.x += f32::from(stride);
        if stride > 1 {
            step.emit(Leap(id.id()));
        }
    }
}

fn recoil(mut recoils: MessageReader<Recoil>, mut runner: Single<&mut Transform, With<Runner>>) {
    runner.translation.y += recoils.read().map(|it| f32::from(it.0)).sum::<f32>();
}

fn back_off(step: Res<Step>, mut recoils: MessageWriter<Recoil>) {
    recoils.write_batch(step.inputs().get(ANN).copied().filter(|it| *it < 0).map(Recoil));
}

fn fly(step: Res<Step>, mut drones: Query<(&Persistent, &mut Transform), With<Drone>>) {
    for (_, mut transform) in drones.iter_mut().filter(|(id, _)| step.simulates(id.id())) {
        transform.translation.x += 4.0;
    }
}

fn show(
    mut server: ResMut<ServerMatch<i8, Leap>>,
    seen: Query<&Persistent, (Without<Spy>, Without<Ghost>)>,
) -> Result {
    let seen = Scope::entities(seen.iter().map(|it| it.id())).resource::<State<Round>>();
    Ok(server.set_scope(ANN, [seen, Scope::all_entities().component::<Ghost>()])?)
}

#[derive(Resource, Default)]
struct Heard {
    mismatches: Vec<String>,
    effects: Vec<EffectStatus>,
}

fn listen(
    mut heard: ResMut<Heard>,
    mut mismatches: MessageReader<MismatchMessage>,
    mut effects: MessageReader<EffectMessage<Leap>>,
) {
    heard.mismatches.extend(mismatches.read().filter_map(|it| it.0.component.clone()));
    heard.effects.extend(effects.read().map(|it| it.0.status));
}

fn app(frame: Duration) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, TransformPlugin, TickbackPlugin::default().with_timestep(TICK)))
        .insert_resource(TimeUpdateStrategy::ManualDuration(frame))
        .save_with(|schema| schema.transform().hierarchy())
        .save_component::<Runner>()
        .save_component::<Drone>()
        .save_component::<Spy>()
        .save_component::<Teleports>()
        .save_component::<Ghost>()
        .save_message::<Recoil>()
        .save_state(Round::Lobby)
        .add_systems(Simulation, (join, recoil, run, back_off, fly).chain());
    app
}

struct Pair {
    server: App,
    client: App,
    down: VecDeque<Vec<Vec<u8>>>,
    up: VecDeque<Option<Vec<u8>>>,
}

impl Pair {
    /// The client's clock runs `pace` times as fast as the server's.
    fn new(pace: f64) -> Self {
        let (mut server, mut client) = (app(FRAME), app(FRAME.mul_f64(pace)));
        let mut authority = Server::new(ServerOptions::default());
        authority.connect(ANN).unwrap();
        server
            .add_plugins(ServerPlugin::<i8, Leap>::default())
            .insert_resource(ServerMatch::<i8, Leap>::new(authority))
            .add_systems(FixedUpdate, show.after(DriverSystems));
        client
            .add_plugins((ClientPlugin::<i8, Leap>::default(), PacingPlugin::default()))
            .add_plugins(PresentPlugin::<Transform>::default())
            .init_resource::<Heard>()
            .add_systems(Update, listen);
        let running =
            ClientMatch::<i8, Leap>::new(client.world_mut(), ANN, ClientOptions::default());
        client.insert_resource(running.unwrap());
        let (down, up) =
            (vec![Vec::new(); DELAY_IN_FRAMES].into(), vec![None; DELAY_IN_FRAMES].into());
        let mut pair = Self { server, client, down, up };
        pair.frames(400);
        pair
    }

    fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.server.update();
            self.client.update();
            let mut server = self.server.world_mut().resource_mut::<ServerMatch<i8, Leap>>();
            let mut client = self.client.world_mut().resource_mut::<ClientMatch<i8, Leap>>();
            self.down.push_back(server.take_packets().map(|(_, packet)| packet).collect());
            self.up.push_back(client.packet().map(Vec::from));
            self.down.pop_front().unwrap().iter().for_each(|it| client.receive(it).unwrap());
            self.up.pop_front().unwrap().inspect(|it| server.receive(ANN, it).unwrap());
        }
    }

    fn press(&mut self, stride: i8) {
        self.client.world_mut().resource_mut::<LocalInputs<i8>>().set(ANN, stride);
    }

    /// Where the client draws its one `C` in each of the next frames, while it has one.
    fn drawn<C: Component>(&mut self, frames: usize) -> Vec<f32> {
        let frame = |_| {
            self.frames(1);
            one::<C, GlobalTransform>(&mut self.client).map(|it| it.translation().x)
        };
        (0..frames).filter_map(frame).collect()
    }
}

fn one<C: Component, T: Component<Mutability = bevy_ecs::component::Mutable>>(
    app: &mut App,
) -> Option<Mut<'_, T>> {
    let world = app.world_mut();
    let entity = world.query_filtered::<Entity, With<C>>().single(world).ok()?;
    world.get_mut(entity)
}

fn strides(drawn: &[f32]) -> impl Iterator<Item = f32> {
    drawn.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn a_client_predicts_its_runner_hears_its_effects_once_and_never_gets_a_spy() {
    let mut pair = Pair::new(1.0);
    pair.server.world_mut().spawn(Spy);
    pair.press(2);
    pair.frames(8);
    pair.press(0);
    let x = |app: &mut App| one::<Runner, Transform>(app).unwrap().translation.x;
    assert_eq!((x(&mut pair.client), x(&mut pair.server)), (4.0, 0.0));
    pair.frames(100);
    assert_eq!((x(&mut pair.client), x(&mut pair.server)), (4.0, 4.0));
    assert!(one::<Spy, Transform>(&mut pair.client).is_none());
    let Heard { mismatches, effects } = pair.client.world().resource();
    use EffectStatus::{Confirmed, Delivered};
    assert_eq!(
        (mismatches.len(), &effects[..]),
        (0, &[Delivered, Delivered, Confirmed, Confirmed][..])
    );
}

#[test]
fn a_correction_is_reported_and_eased() {
    let mut pair = Pair::new(1.0);
    one::<Runner, Transform>(&mut pair.server).unwrap().translation.x = 50.0;
    let drawn = pair.drawn::<Runner>(500);
    assert!(strides(&drawn).all(|stride| (0.0..8.0).contains(&stride)), "{drawn:?}");
    assert!((drawn[499] - 50.0).abs() < 0.01);
    assert_eq!(pair.client.world().resource::<Heard>().mismatches.len(), 1);
}

#[test]
fn a_rollback_takes_back_the_messages_that_wait_between_ticks() {
    let mut pair = Pair::new(1.0);
    for tick in 1..100 {
        if tick == 30 {
            one::<Runner, Transform>(&mut pair.server).unwrap().translation.x += 50.0;
        }
        pair.press(-tick);
        pair.frames(4);
    }
    assert_eq!(pair.client.world().resource::<Heard>().mismatches.len(), 1);
}

#[test]
fn others_are_drawn_evenly_from_where_they_start_and_jump_only_when_teleported() {
    let mut pair = Pair::new(1.0);
    pair.server.world_mut().spawn(Drone);
    let drawn = pair.drawn::<Drone>(200);
    assert!(
        drawn[0] == 4.0 && strides(&drawn).all(|stride| (0.0..1.3).contains(&stride)),
        "{drawn:?}"
    );
    assert!(strides(&drawn[30..]).all(|stride| stride > 0.7), "{drawn:?}");

    one::<Drone, Transform>(&mut pair.server).unwrap().translation.x += 100.0;
    one::<Drone, Teleports>(&mut pair.server).unwrap().note();
    let drawn = pair.drawn::<Drone>(60);
    let jumps = Vec::from_iter(strides(&drawn).filter(|stride| *stride > 1.3));
    assert!(jumps.len() == 1 && jumps[0] > 100.0, "{drawn:?}");
}

#[test]
fn a_hierarchy_arrives_and_changes_with_the_servers() {
    let mut pair = Pair::new(1.0);
    let world = pair.server.world_mut();
    let runner = world.query_filtered::<Entity, With<Runner>>().single(world).unwrap();
    let drone = world.spawn((Drone, ChildOf(runner))).id();
    let parent_and_runner = |pair: &mut Pair| {
        pair.frames(40);
        let world = pair.client.world_mut();
        let parent =
            world.query_filtered::<&ChildOf, With<Drone>>().single(world).ok().map(ChildOf::parent);
        (parent, world.query_filtered::<Entity, With<Runner>>().single(world).unwrap())
    };
    let (parent, runner) = parent_and_runner(&mut pair);
    assert_eq!(parent, Some(runner));
    pair.server.world_mut().entity_mut(drone).remove::<ChildOf>();
    assert_eq!(parent_and_runner(&mut pair), (None, runner));
}

#[test]
fn a_state_arrives_without_a_transition() {
    fn refuse() {
        panic!("it was entered");
    }

    let mut pair = Pair::new(1.0);
    pair.client.add_systems(OnEnter(Round::Playing), refuse);
    pair.server.world_mut().resource_mut::<NextState<Round>>().set(Round::Playing);
    pair.frames(40);
    assert_eq!(*pair.client.world().resource::<State<Round>>(), Round::Playing);
}

#[test]
fn a_component_arrives_without_what_it_requires_if_that_is_hidden() {
    let mut pair = Pair::new(1.0);
    pair.server.world_mut().spawn((Ghost, Transform::from_xyz(7.0, 0.0, 0.0)));
    pair.frames(40);
    let world = pair.client.world_mut();
    let mut ghosts = world.query_filtered::<Has<Transform>, With<Ghost>>();
    assert_eq!(Vec::from_iter(ghosts.iter(world)), [false]);
}

#[test]
fn with_pacing_a_client_whose_clock_is_off_neither_waits_nor_jumps() {
    for pace in [0.99, 1.01] {
        let mut pair = Pair::new(pace);
        pair.press(1);
        pair.frames(20);
        let drawn = pair.drawn::<Runner>(3200);
        assert!(strides(&drawn).all(|stride| (0.22..0.28).contains(&stride)), "at {pace}");
        assert!(pair.client.world().resource::<Heard>().mismatches.is_empty());
        let predicted = pair.client.world().resource::<PacingStatistics>().predicted_ticks();
        assert!((6..14).contains(&predicted), "{predicted} ticks at {pace}");
    }
}
