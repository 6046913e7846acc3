//! The shooter of the `netplay` example, as two Bevy apps under the ggrs plugin.

#[path = "../examples/netplay/network.rs"]
mod network;
#[path = "../examples/netplay/rules.rs"]
mod rules;

use std::collections::BTreeMap;
use std::time::Instant;

use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use network::Types;
use rules::Cue;
use tickback::bevy_0_20::ggrs_0_13::{
    DesyncMessage, EffectMessage, EntityMessage, GgrsMatch, GgrsPlugin, GgrsSystems, LocalInputs,
};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{CurrentStep, Timestep, run_step};
use tickback::rollback::{Desync, EffectStatus, Inputs, PlayerId, RollbackOptions, Step, SyncTest};
use tickback::{EntityChange, StateHash};

const TICKS: u64 = 300;
const PLAYERS: [PlayerId; 2] = [PlayerId(0), PlayerId(1)];

type Match = GgrsMatch<Types, Cue>;

#[derive(Component, Persist)]
struct Ship(rules::Ship);

#[derive(Component, Persist)]
struct Bullet(rules::Bullet);

fn steer(
    mut step: ResMut<CurrentStep<u8, Cue>>,
    mut ships: Query<&mut Ship>,
    mut commands: Commands,
) {
    for player in step.inputs().joined() {
        commands.spawn_persistent(Ship(rules::Ship::new(player)));
    }
    for ship in ships.iter_mut().map(|ship| &mut ship.into_inner().0) {
        if let Some(bullets) = step.inputs().get(ship.player).and_then(|held| ship.steer(*held)) {
            bullets.into_iter().for_each(|bullet| _ = commands.spawn_persistent(Bullet(bullet)));
            step.emit(Cue::Shot(ship.player));
        }
    }
}

fn fly(
    mut step: ResMut<CurrentStep<u8, Cue>>,
    mut bullets: Query<(Entity, &mut Bullet)>,
    mut ships: Query<&mut Ship>,
    mut commands: Commands,
) {
    for (entity, mut bullet) in &mut bullets {
        let ships = ships.iter_mut().map(|ship| &mut ship.into_inner().0);
        if !bullet.0.fly(ships, |cue| step.emit(cue)) {
            commands.entity(entity).despawn();
        }
    }
}

/// What an app has learnt from the plugin.
#[derive(Resource, Default)]
struct Seen {
    rollbacks: u32,
    hashes: Vec<StateHash>,
    confirmed: Vec<(Tick, Cue)>,
    entities: BTreeMap<PersistentId, Entity>,
    desyncs: Vec<Desync>,
}

fn take_notes(
    running: NonSend<Match>,
    mut effects: MessageReader<EffectMessage<Cue>>,
    mut changes: MessageReader<EntityMessage>,
    mut desyncs: MessageReader<DesyncMessage>,
    live: Query<(&Persistent, Entity)>,
    mut seen: ResMut<Seen>,
) {
    let advance = running.driver().last_advance();
    seen.rollbacks += u32::from(advance.rolled_back_to().is_some());
    seen.hashes.extend(advance.confirmed().map(|tick| tick.state_hash().unwrap()));
    for EffectMessage(event) in effects.read() {
        if event.status == EffectStatus::Confirmed && event.tick < Tick(TICKS) {
            seen.confirmed.push((event.tick, event.effect));
        }
    }
    for EntityMessage(change) in changes.read() {
        match *change {
            EntityChange::Appeared { id, entity: new }
            | EntityChange::NewHandle { id, new, .. } => seen.entities.insert(id, new),
            EntityChange::Vanished { id, .. } => seen.entities.remove(&id),
            _ => unreachable!("{change:?}"),
        };
    }
    assert_eq!(seen.entities, live.iter().map(|(it, entity)| (it.id(), entity)).collect());
    seen.desyncs.extend(desyncs.read().map(|DesyncMessage(desync)| desync.clone()));
}

fn new_app() -> App {
    let schema = Schema::builder().component::<Ship>().component::<Bullet>().build().unwrap();
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::new(schema, WorldId(1)));
    app.add_systems(Simulation, (steer, fly).chain());
    app
}

fn new_peers() -> [App; 2] {
    let mut players = PLAYERS.into_iter();
    network::connect().unwrap().map(|session| {
        let (mut app, player) = (new_app(), players.next().unwrap());
        let read_input = move |running: NonSend<Match>, mut inputs: ResMut<LocalInputs<u8>>| {
            inputs.set(player, rules::script(player, running.driver().tick()));
        };
        app.add_plugins(GgrsPlugin::<Types, Cue>::default().with_schedule(Update))
            .init_resource::<Seen>()
            .add_systems(Update, (read_input.before(GgrsSystems), take_notes.after(GgrsSystems)));
        let running = Match::new(app.world_mut(), session, RollbackOptions::default());
        app.world_mut().insert_non_send(running);
        app
    })
}

fn seen(app: &App) -> &Seen {
    app.world().resource()
}

fn play_until(apps: &mut [App; 2], is_done: impl Fn([&Seen; 2]) -> bool) {
    let started = Instant::now();
    while !is_done(apps.each_ref().map(seen)) {
        assert!(started.elapsed() < network::TIME_LIMIT, "the match did not end in time");
        apps.iter_mut().for_each(App::update);
        std::thread::sleep(network::FRAME);
    }
}

fn inputs_at(tick: Tick) -> Inputs<u8> {
    let add = if tick == Tick(0) { Inputs::with_joined } else { Inputs::with_player };
    let add = |inputs, player| add(inputs, player, Some(rules::script(player, tick)));
    PLAYERS.into_iter().fold(Inputs::new(), add)
}

fn assert_on_time(seen: &Seen, from: Tick) {
    let (mut hashes, mut effects) = (Vec::new(), Vec::new());
    new_app().world_mut().with_store(|store, world| {
        for tick in (0..TICKS).map(Tick) {
            hashes.push(store.state_hash(world).unwrap());
            let mut step = Step::<_, Cue>::new(tick, inputs_at(tick));
            run_step(store, world, &mut step);
            effects.extend(step.emitted().iter().map(|cue| (tick, *cue)));
        }
    });
    effects.retain(|(tick, _)| *tick >= from);
    assert!(effects.iter().any(|(_, cue)| matches!(cue, Cue::Destroyed(_))));
    assert!(seen.hashes.starts_with(&hashes[from.0 as usize..]));
    assert_eq!(seen.confirmed, effects);
    assert!(seen.desyncs.is_empty());
}

#[test]
fn two_bevy_apps_over_udp_end_as_if_every_input_was_on_time() {
    let mut apps = new_peers();
    play_until(&mut apps, |seen| seen.iter().all(|seen| seen.hashes.len() as u64 >= TICKS));
    apps.iter().for_each(|app| assert_on_time(seen(app), Tick(0)));
    assert!(apps.iter().any(|app| seen(app).rollbacks > 0));
}

#[test]
fn a_desync_is_named_and_a_restart_mends_it() {
    #[derive(Resource)]
    struct Faulty;
    let mut apps = new_peers();
    let fault = |tick: Res<SimulationTick>, mut ships: Query<&mut Ship>| {
        if tick.get() == Tick(30) {
            ships.iter_mut().take(1).for_each(|mut ship| _ = ship.0.steer(1));
        }
    };
    let fault = fault.after(fly).run_if(resource_exists::<Faulty>);
    apps[1].insert_resource(Faulty).add_systems(Simulation, fault);
    // Either side's hash may be lost on the way.
    let diff = |[left, right]: [&Seen; 2]| {
        left.desyncs.iter().find_map(|left| {
            let right = right.desyncs.iter().find(|right| right.tick() == left.tick())?;
            Some(left.snapshot()?.diff(right.snapshot()?))
        })
    };
    play_until(&mut apps, |seen| diff(seen).is_some());
    assert!(diff(apps.each_ref().map(seen)).unwrap().to_string().contains("Ship.0.x"));

    let (tick, snapshot) =
        apps[0].world().non_send::<Match>().driver().confirmed_snapshot().unwrap();
    let snapshot = snapshot.clone();
    for (app, session) in apps.iter_mut().zip(network::connect().unwrap()) {
        let world = app.world_mut();
        world.remove_resource::<Faulty>();
        world.with_store(|store, world| {
            _ = store.restore(world, &snapshot, TransientPolicy::Keep).unwrap()
        });
        let mut running = world.remove_non_send::<Match>().unwrap();
        running.restart(world, session, tick);
        world.insert_non_send(running);
        let entities = std::mem::take(&mut world.resource_mut::<Seen>().entities);
        world.insert_resource(Seen { entities, ..Seen::default() });
    }
    play_until(&mut apps, |seen| {
        seen.iter().all(|seen| tick.0 + seen.hashes.len() as u64 >= TICKS)
    });
    apps.iter().for_each(|app| assert_on_time(seen(app), tick));
}

#[test]
fn the_sync_test_runs_on_bevy() {
    new_app().world_mut().with_store(|store, world| {
        let mut test = SyncTest::<u8, Cue>::new(store, world, RollbackOptions::default()).unwrap();
        for tick in (0..100).map(Tick) {
            test.advance(store, world, inputs_at(tick), run_step).unwrap();
        }
        assert!(test.ticks_compared() > 700);
    });
}

#[test]
fn by_default_the_match_advances_in_fixed_update_at_the_timestep() {
    let mut app = new_app();
    app.add_plugins(GgrsPlugin::<Types, Cue>::default()).finish();
    let world = app.world_mut();
    assert_eq!(world.resource::<Time<Fixed>>().timestep(), world.resource::<Timestep>().get());
    let session = ggrs::SessionBuilder::new().start_synctest_session().unwrap();
    let running = Match::new(world, session, RollbackOptions::default());
    world.insert_non_send(running);
    (0..10).for_each(|_| world.run_schedule(FixedUpdate));
    assert_eq!(world.non_send::<Match>().driver().tick(), Tick(10));
}
