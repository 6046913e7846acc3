//! A small shooter, played by two ggrs peers over UDP on 127.0.0.1 with delay and loss. Both must
//! end with the same hash and the same confirmed effects.

mod network;
mod rules;

use std::error::Error;
use std::time::Instant;

use ggrs::P2PSession;
use hecs::{CommandBuffer, Entity, World};
use network::Types;
use rules::{Bullet, Cue, Ship};
use tickback::StateHash;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::ggrs_0_13::GgrsDriver;
use tickback::rollback::{EffectStatus, PlayerId, RollbackOptions, Step};

const LAST_TICK: Tick = Tick(600);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn step(store: &mut Store, world: &mut World, step: &mut Step<u8, Cue>) {
    for player in step.inputs().joined() {
        store.spawn(world, (Ship::new(player),));
    }
    let mut commands = CommandBuffer::new();
    for ship in world.query_mut::<&mut Ship>() {
        if let Some(bullets) = step.inputs().get(ship.player).and_then(|held| ship.steer(*held)) {
            bullets.into_iter().for_each(|bullet| commands.spawn((store.reserve_id(), bullet)));
            step.emit(Cue::Shot(ship.player));
        }
    }
    for (entity, bullet) in &mut world.query::<(Entity, &mut Bullet)>() {
        if !bullet.fly(world.query::<&mut Ship>().iter(), |cue| step.emit(cue)) {
            commands.despawn(entity);
        }
    }
    commands.run_on(world);
}

#[derive(Default)]
struct Tally {
    rollbacks: u64,
    resimulated_ticks: u64,
    played: u64,
    cancelled: u64,
    confirmed: Vec<(Tick, Cue)>,
    final_hash: Option<StateHash>,
}

struct Peer {
    player: PlayerId,
    session: P2PSession<Types>,
    store: Store,
    world: World,
    driver: GgrsDriver<Hecs, u8, Cue>,
    tally: Tally,
}

impl Peer {
    fn new(player: PlayerId, session: P2PSession<Types>) -> Result<Self> {
        let schema = Schema::builder()
            .component::<Ship>()
            .component::<Bullet>()
            .archetype::<(Ship,)>()
            .archetype::<(Bullet,)>()
            .build()?;
        let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
        let driver = GgrsDriver::new(&session, &mut store, &mut world, RollbackOptions::default());
        Ok(Self { player, session, store, world, driver, tally: Tally::default() })
    }

    fn frame(&mut self) -> Result<()> {
        let Self { player, session, store, world, driver, tally } = self;
        session.add_local_input(player.0 as usize, rules::script(*player, driver.tick()))?;
        let advance = driver.advance(session, store, world, step)?;

        tally.rollbacks += u64::from(advance.rolled_back_to().is_some());
        tally.resimulated_ticks += advance.resimulated_ticks();
        for event in advance.effects().iter().filter(|event| event.tick < LAST_TICK) {
            match event.status {
                EffectStatus::Delivered => tally.played += 1,
                EffectStatus::Cancelled => tally.cancelled += 1,
                EffectStatus::Confirmed => tally.confirmed.push((event.tick, event.effect)),
                _ => {}
            }
        }
        if let Some(last) = advance.confirmed().find(|confirmed| confirmed.tick() == LAST_TICK) {
            tally.final_hash = last.state_hash();
        }
        let events: Vec<_> = session.events().collect();
        match events.iter().find_map(|event| driver.desync(session, event)) {
            Some(desync) => Err(desync.to_string().into()),
            None => Ok(()),
        }
    }
}

fn main() -> Result<()> {
    let [first, second] = network::connect()?;
    let mut peers = [Peer::new(PlayerId(0), first)?, Peer::new(PlayerId(1), second)?];
    let started = Instant::now();
    while peers.iter().any(|peer| peer.tally.final_hash.is_none()) {
        if started.elapsed() > network::TIME_LIMIT {
            return Err(format!("the peers did not confirm tick {LAST_TICK} in time").into());
        }
        peers.iter_mut().try_for_each(Peer::frame)?;
        std::thread::sleep(network::FRAME);
    }

    for Peer { player, tally, .. } in &peers {
        let Tally { rollbacks, resimulated_ticks, played, cancelled, confirmed, final_hash } =
            tally;
        println!("peer {player}");
        println!("  rollbacks   {rollbacks}, over {resimulated_ticks} ticks");
        println!(
            "  effects     {played} played, {cancelled} cancelled, {} confirmed",
            confirmed.len()
        );
        println!("  final hash  {} at tick {LAST_TICK}", final_hash.unwrap_or_default());
    }
    match peers.map(|peer| peer.tally) {
        [a, b] if a.final_hash != b.final_hash => Err("the final hashes differ".into()),
        [a, b] if a.confirmed != b.confirmed => Err("the confirmed effects differ".into()),
        [a, b] if a.rollbacks + b.rollbacks == 0 => Err("no rollback happened".into()),
        _ => Ok(()),
    }
}
