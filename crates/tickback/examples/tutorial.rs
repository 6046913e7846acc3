//! The listings of `docs/tutorial.md`, in order. A test keeps the two equal.

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::PlayerId;

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

const ANN: PlayerId = PlayerId(0);
const BOB: PlayerId = PlayerId(1);
const TILES: u32 = 20;

#[derive(Persist)]
#[persist(name = "runner")]
struct Runner {
    player: PlayerId,
    tile: u32,
    coins: u32,
}

#[derive(Persist)]
#[persist(name = "coin")]
struct Coin {
    tile: u32,
}

#[derive(Persist)]
#[persist(name = "dice")]
struct Dice {
    seed: u32,
}

fn new_game() -> Fallible<(Store, World)> {
    let schema =
        Schema::builder().component::<Runner>().component::<Coin>().resource::<Dice>().build()?;
    let mut store = Store::new(schema, WorldId(1));
    let mut world = World::new();

    store.insert_resource(Dice { seed: 7 })?;
    store.spawn(&mut world, (Runner { player: ANN, tile: 0, coins: 0 },));
    store.spawn(&mut world, (Runner { player: BOB, tile: 10, coins: 0 },));
    store.spawn(&mut world, (Coin { tile: 3 },));
    Ok((store, world))
}

use tickback::rollback::{Effect, Step};

#[derive(Clone, Copy, Persist)]
enum Key {
    Left,
    Right,
}

#[derive(Clone)]
struct Chime(PlayerId);

impl Effect for Chime {
    // When a tick runs again, a chime for the same player is the same sound.
    type Key = PlayerId;

    fn key(&self) -> PlayerId {
        self.0
    }
}

fn run_tick(store: &mut Store, world: &mut World, step: &mut Step<Key, Chime>) {
    let mut taken = Vec::new();
    for runner in &mut world.query::<&mut Runner>() {
        match step.inputs().get(runner.player) {
            Some(Key::Left) => runner.tile = (runner.tile + TILES - 1) % TILES,
            Some(Key::Right) => runner.tile = (runner.tile + 1) % TILES,
            None => {}
        }
        for (id, coin) in &mut world.query::<(&PersistentId, &Coin)>() {
            if coin.tile == runner.tile && !taken.contains(id) {
                taken.push(*id);
                runner.coins += 1;
                step.emit(Chime(runner.player));
            }
        }
    }
    for id in taken {
        store.despawn(world, id);
        let tile = roll(&mut store.resource_mut().expect("`new_game` inserts the dice"));
        store.spawn(world, (Coin { tile },));
    }
}

fn roll(dice: &mut Dice) -> u32 {
    dice.seed = dice.seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    (dice.seed >> 16) % TILES
}

use tickback::rollback::Inputs;

fn pressed(player: PlayerId, tick: Tick) -> Option<Key> {
    match (player, tick.0 % 40) {
        (ANN, 0..30) | (BOB, 25..33) => Some(Key::Right),
        (BOB, 0..25) => Some(Key::Left),
        _ => None,
    }
}

fn both_inputs(tick: Tick) -> Inputs<Key> {
    Inputs::new().with_player(ANN, pressed(ANN, tick)).with_player(BOB, pressed(BOB, tick))
}

fn play(store: &mut Store, world: &mut World, ticks: std::ops::Range<u64>) {
    for tick in ticks.map(Tick) {
        run_tick(store, world, &mut Step::new(tick, both_inputs(tick)));
    }
}

fn undo() -> Fallible {
    let (mut store, mut world) = new_game()?;
    let start = store.capture(&world)?;

    play(&mut store, &mut world, 0..3);
    print!("{}", start.diff(&store.capture(&world)?));

    store.restore(&mut world, &start, TransientPolicy::Keep)?;
    assert_eq!(store.state_hash(&world)?, start.state_hash());
    Ok(())
}

use std::path::Path;
use tickback::{LoadOptions, SaveOptions};

fn save_and_load(path: &Path) -> Fallible {
    let (mut store, mut world) = new_game()?;
    play(&mut store, &mut world, 0..100);
    let options = SaveOptions::default().with_tick(Tick(100));
    tickback::file::save(path, &store.capture(&world)?, &options)?;

    // Another day, in another process.
    let (mut later_store, mut later_world) = new_game()?;
    let file = tickback::file::open(path)?;
    let loaded = file.load(later_store.schema(), LoadOptions::default())?;
    later_store.restore(&mut later_world, &loaded.snapshot, TransientPolicy::Despawn)?;
    let tick = file.tick().ok_or("the save has no tick")?;

    // It plays on exactly like the game that never stopped.
    play(&mut later_store, &mut later_world, tick.0..200);
    play(&mut store, &mut world, 100..200);
    assert_eq!(later_store.state_hash(&later_world)?, store.state_hash(&world)?);
    Ok(())
}

use std::collections::VecDeque;
use tickback::hecs_0_11::Hecs;
use tickback::rollback::{Driver, RollbackOptions};

struct Peer {
    player: PlayerId,
    store: Store,
    world: World,
    driver: Driver<Hecs, Key, Chime>,
    /// Stands in for the network: the other peer's inputs, on their way here.
    inbox: VecDeque<(PlayerId, Tick, Option<Key>)>,
}

impl Peer {
    fn new(player: PlayerId) -> Fallible<Self> {
        let (mut store, mut world) = new_game()?;
        let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default())?;
        driver.join(ANN, Tick(0))?;
        driver.join(BOB, Tick(0))?;
        Ok(Self { player, store, world, driver, inbox: VecDeque::new() })
    }

    fn frame(
        &mut self,
        other: &mut Self,
        step: impl FnMut(&mut Store, &mut World, &mut Step<Key, Chime>),
    ) -> Fallible {
        // A driver that had to wait is still at the same tick, which has its input already.
        let tick = self.driver.tick();
        if self.driver.input(self.player, tick).is_none() {
            let key = pressed(self.player, tick);
            self.driver.add_input(self.player, tick, key)?;
            other.inbox.push_back((self.player, tick, key));
        }
        // The newest three inputs are still on the wire.
        self.receive(self.inbox.len().saturating_sub(3))?;
        self.driver.advance(&mut self.store, &mut self.world, step)?;
        Ok(())
    }

    fn receive(&mut self, count: usize) -> Fallible {
        for (player, tick, key) in self.inbox.drain(..count) {
            self.driver.add_input(player, tick, key)?;
        }
        Ok(())
    }
}

fn online_match() -> Fallible {
    let (mut ann, mut bob) = (Peer::new(ANN)?, Peer::new(BOB)?);
    let (mut rollbacks, mut chimes) = (0, 0);
    for _ in 0..200 {
        ann.frame(&mut bob, run_tick)?;
        bob.frame(&mut ann, run_tick)?;

        let report = ann.driver.last_advance();
        rollbacks += usize::from(report.rolled_back_to().is_some());
        chimes += report.delivered().count();
        // A real game draws `ann.world` here.
    }
    println!("Ann's game rolled back {rollbacks} times, and played {chimes} chimes");

    // With the last inputs in, both have the state of a game with no network at all.
    let (mut store, mut world) = new_game()?;
    play(&mut store, &mut world, 0..200);
    for mut peer in [ann, bob] {
        peer.receive(peer.inbox.len())?;
        peer.driver.settle(&mut peer.store, &mut peer.world, run_tick)?;
        assert_eq!(peer.store.state_hash(&peer.world)?, store.state_hash(&world)?);
    }
    Ok(())
}

use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder, StepReplayer};

/// Change it whenever the step changes, since old inputs would then play out differently.
const BUILD: &str = "coins 1.0";

fn record_and_watch(path: &Path) -> Fallible {
    let (mut ann, mut bob) = (Peer::new(ANN)?, Peer::new(BOB)?);
    let options = RecordOptions::new(BUILD).with_inputs::<Inputs<Key>>();
    let mut recorder = Recorder::create(path, &ann.store, options)?;
    for _ in 0..200 {
        ann.frame(&mut bob, run_tick)?;
        bob.frame(&mut ann, run_tick)?;
        recorder.record_confirmed(&ann.driver.last_advance())?;
    }
    recorder.finish()?;

    let (mut store, mut world) = new_game()?;
    let (log, replayer) = (Log::open(path)?, StepReplayer::new(run_tick));
    let mut player = Player::with_replayer(&log, &store, PlayOptions::new(BUILD), replayer)?;
    for tick in [Tick(150), Tick(50)] {
        player.seek(&mut store, &mut world, tick, TransientPolicy::Keep)?;
        let coins: Vec<_> = world.query_mut::<&Runner>().into_iter().map(|r| r.coins).collect();
        println!("at tick {tick}, Ann and Bob have {coins:?} coins");
    }
    Ok(())
}

fn windy_step() -> impl FnMut(&mut Store, &mut World, &mut Step<Key, Chime>) {
    let mut ticks_run = 0; // The bug: no restore takes this back.
    move |store, world, step| {
        run_tick(store, world, step);
        ticks_run += 1;
        if ticks_run % 50 == 0 {
            blow(world);
        }
    }
}

fn blow(world: &mut World) {
    for runner in world.query_mut::<&mut Runner>() {
        runner.tile = (runner.tile + 1) % TILES;
    }
}

fn notice_the_desync() -> Fallible {
    let (mut ann, mut bob) = (Peer::new(ANN)?, Peer::new(BOB)?);
    let (mut anns_step, mut bobs_step) = (windy_step(), windy_step());
    for _ in 0..200 {
        ann.frame(&mut bob, &mut anns_step)?;
        bob.frame(&mut ann, &mut bobs_step)?;
        for report in bob.driver.last_advance().hash_reports() {
            ann.driver.add_hash(BOB, *report)?;
        }

        if let Some(desync) = ann.driver.last_advance().desyncs().first() {
            // In a real game, Bob sends his snapshot, or both save theirs to files.
            let anns = desync.snapshot().ok_or("Ann no longer has that tick")?;
            let bobs = bob.driver.retained_snapshot(desync.tick()).ok_or("nor has Bob")?;
            print!("the games differ at tick {}\n{}", desync.tick(), anns.diff(bobs));
            return Ok(());
        }
    }
    Err("the hashes never differed".into())
}

use tickback::rollback::{SyncTest, SyncTestError};

fn sync_test(mut step: impl FnMut(&mut Store, &mut World, &mut Step<Key, Chime>)) -> Fallible {
    let (mut store, mut world) = new_game()?;
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default())?;
    for tick in (0..200).map(Tick) {
        test.advance(&mut store, &mut world, both_inputs(tick), &mut step)?;
    }
    Ok(())
}

fn find_and_mend_the_bug() -> Fallible {
    let error = sync_test(windy_step()).expect_err("the test finds the bug");
    assert!(matches!(error.downcast_ref(), Some(SyncTestError::Diverged(_))));
    println!("{error}");

    // The step is told its tick, so it needs no count of its own.
    sync_test(|store, world, step| {
        run_tick(store, world, step);
        if step.tick().0 % 50 == 49 {
            blow(world);
        }
    })
}

fn main() -> Fallible {
    let folder = std::env::temp_dir().join(format!("coins-{}", std::process::id()));
    std::fs::create_dir_all(&folder)?;

    undo()?;
    save_and_load(&folder.join("coins.save"))?;
    online_match()?;
    record_and_watch(&folder.join("coins.replay"))?;
    notice_the_desync()?;
    find_and_mend_the_bug()?;

    // Leave this out to look at the files with the `tickback` command.
    Ok(std::fs::remove_dir_all(folder)?)
}
