//! A small game whose result depends on query order, and a run of it with no driver.

use std::collections::BTreeMap;

use hecs::{Entity, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::{
    Advance, Driver, Effect, EffectId, EffectStatus, Inputs, PlayerId, RollbackOptions, Step,
};
use tickback::{EntityChange, StateHash};
use tickback_tests::game::Rng;

pub const A: PlayerId = PlayerId(0);
pub const B: PlayerId = PlayerId(1);
pub const FIRE: u8 = 3;
const FUSE_TICKS: u8 = 3;

#[derive(Clone, Copy, Persist)]
#[persist(name = "fighter")]
pub struct Fighter {
    pub player: u32,
    pub wounds: u32,
}

#[derive(Clone, Copy, Persist)]
#[persist(name = "bomb")]
pub struct Bomb {
    owner: u32,
    fuse: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    Throw(u32),
    Blast(u32),
    Trophy(u32),
}

impl Effect for Cue {
    type Key = Self;

    fn key(&self) -> Self {
        *self
    }

    fn tolerance_ticks(&self) -> u32 {
        if matches!(self, Self::Blast(_)) { 2 } else { 0 }
    }

    fn waits_for_confirmation(&self) -> bool {
        matches!(self, Self::Trophy(_))
    }
}

pub fn new_world() -> (Store, World) {
    let schema = Schema::builder().component::<Fighter>().component::<Bomb>();
    let schema = schema.archetype::<(Fighter,)>().archetype::<(Bomb,)>().build().unwrap();
    (Store::new(schema, WorldId(1)), World::new())
}

pub fn step(store: &mut Store, world: &mut World, step: &mut Step<u8, Cue>) {
    let (inputs, mut emit) = step.inputs_and_emit();
    for PlayerId(player) in inputs.joined() {
        store.spawn(world, (Fighter { player, wounds: 0 },));
    }
    for PlayerId(player) in inputs.left() {
        let mut fighters = world.query_mut::<(Entity, &Fighter)>().into_iter();
        let (entity, _) = fighters.find(|(_, fighter)| fighter.player == player).unwrap();
        world.despawn(entity).unwrap();
    }
    world.query_mut::<&mut Bomb>().into_iter().for_each(|bomb| bomb.fuse -= 1);
    while let Some((entity, owner)) = (world.query_mut::<(Entity, &Bomb)>().into_iter())
        .find_map(|(entity, bomb)| (bomb.fuse == 0).then_some((entity, bomb.owner)))
    {
        world.despawn(entity).unwrap();
        emit(Cue::Blast(owner));
        for fighter in world.query_mut::<&mut Fighter>() {
            fighter.wounds = fighter.wounds.wrapping_mul(31).wrapping_add(owner + 1);
            if fighter.wounds.is_multiple_of(7) {
                emit(Cue::Trophy(fighter.player));
            }
        }
    }
    for (PlayerId(owner), _) in inputs.iter().filter(|(_, input)| *input == Some(&FIRE)) {
        store.spawn(world, (Bomb { owner, fuse: FUSE_TICKS.into() },));
        emit(Cue::Throw(owner));
    }
}

/// It changes every few ticks, so that repeating the last one is often right and often wrong.
pub fn script(player: PlayerId, tick: Tick) -> u8 {
    let mut random = Rng(u64::from(player.0) << 32 | (tick.0 / u64::from(2 + player.0)));
    random.below(6) as u8
}

/// All that is final: every tick's hash before its step and its inputs, and the effects in order.
#[derive(Debug, Default, PartialEq)]
pub struct History {
    pub ticks: BTreeMap<Tick, (StateHash, Inputs<u8>)>,
    pub effects: Vec<(Tick, Cue)>,
}

pub fn on_time(ticks: u64, inputs_of: impl Fn(Tick) -> Inputs<u8>) -> History {
    let ((mut store, mut world), mut history) = (new_world(), History::default());
    for tick in (0..ticks).map(Tick) {
        history.ticks.insert(tick, (store.state_hash(&world).unwrap(), inputs_of(tick)));
        let mut run = Step::new(tick, inputs_of(tick));
        step(&mut store, &mut world, &mut run);
        history.effects.extend(run.emitted().iter().map(|cue| (tick, *cue)));
    }
    history
}

/// The scripted inputs of players who are there from tick 0.
pub fn scripted(players: u32, tick: Tick) -> Inputs<u8> {
    let add = if tick == Tick(0) { Inputs::with_joined } else { Inputs::with_player };
    let players = (0..players).map(PlayerId);
    players.fold(Inputs::new(), |inputs, player| add(inputs, player, Some(script(player, tick))))
}

/// Knows only what the reports say, and checks that they never contradict each other.
#[derive(Default)]
pub struct Audience {
    pub history: History,
    pub playing: BTreeMap<EffectId, Cue>,
    pub entities: BTreeMap<PersistentId, Entity>,
    pub rollbacks: u64,
    pub cancelled: u64,
    pub new_handles: u64,
    pub confirmed_inputs: Vec<Inputs<u8>>,
    newest_effect: Option<EffectId>,
}

impl Audience {
    pub fn watch(&mut self, advance: &Advance<'_, Hecs, u8, Cue>, world: &World) {
        self.rollbacks += u64::from(advance.rolled_back_to().is_some());
        for confirmed in advance.confirmed() {
            self.confirmed_inputs.push(confirmed.inputs().clone());
            if let Some(hash) = confirmed.state_hash() {
                let entry = (hash, confirmed.inputs().clone());
                assert_eq!(self.history.ticks.insert(confirmed.tick(), entry), None);
            }
        }
        for event in advance.effects() {
            if event.status == EffectStatus::Delivered {
                assert!(self.newest_effect.replace(event.id) < Some(event.id));
                self.playing.insert(event.id, event.effect);
                continue;
            }
            assert_eq!(self.playing.remove(&event.id), Some(event.effect));
            if event.status == EffectStatus::Confirmed {
                self.history.effects.push((event.tick, event.effect));
            } else {
                assert!(!event.effect.waits_for_confirmation());
                let is_played_again = advance.effects().iter().any(|other| {
                    other.status == EffectStatus::Delivered
                        && (other.tick, other.effect) == (event.tick, event.effect)
                });
                assert!(!is_played_again);
                self.cancelled += 1;
            }
        }
        for change in advance.entities() {
            let (found, expected) = match *change {
                EntityChange::Appeared { id, entity } => (self.entities.insert(id, entity), None),
                EntityChange::Vanished { id, entity } => (self.entities.remove(&id), Some(entity)),
                EntityChange::NewHandle { id, old, new } => {
                    self.new_handles += 1;
                    (self.entities.insert(id, new), Some(old))
                }
                _ => unreachable!("{change:?}"),
            };
            assert_eq!(found, expected);
        }
        let mut live = world.query::<(&PersistentId, Entity)>();
        assert_eq!(live.iter().len(), self.entities.len());
        assert!(live.iter().all(|(id, entity)| self.entities[id] == entity));
    }
}

pub struct Peer {
    pub store: Store,
    pub world: World,
    pub driver: Driver<Hecs, u8, Cue>,
    pub audience: Audience,
}

impl Peer {
    pub fn new(players: u32, options: RollbackOptions) -> Self {
        let (mut store, mut world) = new_world();
        let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
        (0..players).for_each(|player| driver.join(PlayerId(player), Tick(0)).unwrap());
        Self { store, world, driver, audience: Audience::default() }
    }

    pub fn advance(&mut self) -> Advance<'_, Hecs, u8, Cue> {
        let advance = self.driver.advance(&mut self.store, &mut self.world, step).unwrap();
        self.audience.watch(&advance, &self.world);
        advance
    }

    pub fn settle(&mut self) -> Advance<'_, Hecs, u8, Cue> {
        let advance = self.driver.settle(&mut self.store, &mut self.world, step).unwrap();
        self.audience.watch(&advance, &self.world);
        advance
    }

    pub fn recover(&mut self, tick: Tick, snapshot: &Snapshot) {
        let advance = self.driver.recover(&mut self.store, &mut self.world, tick, snapshot, step);
        self.audience.watch(&advance.unwrap(), &self.world);
    }

    pub fn hear(&mut self, player: PlayerId, tick: Tick) {
        self.driver.add_input(player, tick, Some(script(player, tick))).unwrap();
    }

    /// Advances with both players' inputs on time.
    pub fn play(&mut self) -> Advance<'_, Hecs, u8, Cue> {
        [A, B].into_iter().for_each(|player| self.hear(player, self.driver.tick()));
        self.advance()
    }

    pub fn play_until(&mut self, tick: u64) {
        (self.driver.tick().0..tick).for_each(|_| _ = self.play());
    }

    pub fn hash(&mut self) -> StateHash {
        self.store.state_hash(&self.world).unwrap()
    }
}
