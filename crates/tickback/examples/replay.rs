//! Records a game to a file as outcomes, then reopens the file, seeks about and checks the hashes.
//!
//! `cargo run --release --example replay -- FILE [TICKS]`

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{Write, stdout};
use std::path::Path;
use std::process::ExitCode;

use hecs::{Entity, World};
use tickback::StateHash;
use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder, Target};

const BUILD: &str = "fountain 1";
const FLUSH_TICKS: u64 = 60;
const SEEKS: u64 = 50;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Persist)]
#[persist(name = "position")]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Persist)]
#[persist(name = "velocity")]
struct Velocity {
    x: f32,
    y: f32,
}

#[derive(Persist)]
#[persist(name = "droplet")]
struct Droplet {
    ticks_left: u32,
    source: PersistentId,
}

#[derive(Persist)]
#[persist(name = "nozzle")]
struct Nozzle {
    name: String,
    sprayed: u64,
}

#[derive(Persist)]
#[persist(name = "rng")]
struct Rng(u64);

impl Rng {
    fn below(&mut self, end: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 24) % end
    }
}

/// Two nozzles spray droplets, which bounce until they dry up.
struct Fountain {
    store: Store,
    world: World,
}

impl Fountain {
    fn empty() -> Fallible<Self> {
        let schema = Schema::builder()
            .component::<Position>()
            .component::<Velocity>()
            .component::<Droplet>()
            .component::<Nozzle>()
            .resource::<Rng>();
        Ok(Self { store: Store::new(schema.build()?, WorldId(1)), world: World::new() })
    }

    fn new() -> Fallible<Self> {
        let Self { mut store, mut world } = Self::empty()?;
        store.insert_resource(Rng(7))?;
        for (name, x) in [("west", -4.0), ("east", 4.0)] {
            store.spawn(
                &mut world,
                (Position { x, y: 0.0 }, Nozzle { name: name.into(), sprayed: 0 }),
            );
        }
        Ok(Self { store, world })
    }

    fn step(&mut self) -> Fallible {
        let (mut dry, mut sprayed) = (Vec::new(), Vec::new());
        for (entity, position, velocity, droplet) in
            self.world.query_mut::<(Entity, &mut Position, &mut Velocity, &mut Droplet)>()
        {
            velocity.y =
                if position.y < 0.0 { velocity.y.abs() * 0.6 } else { velocity.y - 9.8 / 60.0 };
            position.x += velocity.x / 60.0;
            position.y += velocity.y / 60.0;
            droplet.ticks_left -= 1;
            dry.extend((droplet.ticks_left == 0).then_some(entity));
        }
        for (id, position, nozzle) in
            self.world.query_mut::<(&PersistentId, &Position, &mut Nozzle)>()
        {
            let mut rng = self.store.resource_mut::<Rng>()?;
            if rng.below(6) == 0 {
                nozzle.sprayed += 1;
                sprayed.push((
                    Position { x: position.x, y: position.y },
                    Velocity {
                        x: rng.below(400) as f32 / 100.0 - 2.0,
                        y: 5.0 + rng.below(300) as f32 / 100.0,
                    },
                    Droplet { ticks_left: 20 + rng.below(160) as u32, source: *id },
                ));
            }
        }
        dry.into_iter().try_for_each(|entity| self.world.despawn(entity))?;
        sprayed.into_iter().for_each(|droplet| _ = self.store.spawn(&mut self.world, droplet));
        Ok(())
    }

    fn hash(&mut self) -> Fallible<StateHash> {
        Ok(self.store.state_hash(&self.world)?)
    }
}

fn event_key(tick: Tick) -> Option<String> {
    tick.0.is_multiple_of(300).then(|| format!("second {}", tick.0 / 60))
}

/// Returns the hashes that the live game had at the `wanted` ticks.
fn record(path: &Path, ticks: u64, wanted: &[Tick]) -> Fallible<BTreeMap<Tick, StateHash>> {
    let (mut game, mut hashes) = (Fountain::new()?, BTreeMap::new());
    let mut recorder = Recorder::create(path, &game.store, RecordOptions::new(BUILD))?;
    for tick in (0..ticks).map(Tick) {
        match event_key(tick) {
            Some(key) => recorder.keyed(&key).record_outcome(tick, &mut game.store, &game.world)?,
            None => recorder.record_outcome(tick, &mut game.store, &game.world)?,
        };
        if wanted.contains(&tick) {
            hashes.insert(tick, game.hash()?);
        }
        let is_flush_due = tick.next().0.is_multiple_of(FLUSH_TICKS) || tick.next().0 == ticks;
        if is_flush_due && let Some(durable) = recorder.flush()? {
            writeln!(stdout(), "flushed {}", durable.tick())?;
        }
        game.step()?;
    }
    recorder.finish()?;
    Ok(hashes)
}

fn run(path: &Path, ticks: u64) -> Fallible {
    let mut rng = Rng(1);
    let random = (0..SEEKS - 2).map(|_| rng.below(ticks));
    let wanted: Vec<Tick> = [ticks - 1, 0].into_iter().chain(random).map(Tick).collect();
    let hashes = record(path, ticks, &wanted)?;

    let (log, mut viewer) = (Log::open(path)?, Fountain::empty()?);
    let mut player = Player::new(&log, &viewer.store, PlayOptions::new(BUILD))?;
    for tick in wanted {
        let key = event_key(tick);
        let target = key.as_ref().map_or(Target::Tick(tick), Target::event);
        player.seek(&mut viewer.store, &mut viewer.world, target, TransientPolicy::Keep)?;
        let (found, expected) = (viewer.hash()?, hashes[&tick]);
        if found != expected {
            return Err(format!("tick {tick} has hash {found}, but the game had {expected}").into());
        }
    }
    let audit = log.verify(|_, _| ())?;
    if !audit.is_sound() || audit.outcomes != ticks {
        return Err(format!("the file is not sound: {audit:?}").into());
    }
    let bytes = std::fs::metadata(path)?.len();
    Ok(writeln!(stdout(), "{ticks} ticks in {bytes} bytes; {SEEKS} seeks match the game's hashes")?)
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let parsed = match &arguments[..] {
        [path] => Some((path, 600)),
        [path, ticks] => ticks.to_str().and_then(|ticks| Some((path, ticks.parse().ok()?))),
        _ => None,
    };
    let Some((path, ticks @ 1..)) = parsed else {
        eprintln!("usage: replay FILE [TICKS], where TICKS is at least 1");
        return ExitCode::from(2);
    };
    match run(path.as_ref(), ticks) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", path.display());
            ExitCode::FAILURE
        }
    }
}
