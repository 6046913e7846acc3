//! Plays a script with rollbacks, and compares it with a world that never rolled back.

use std::collections::BTreeMap;

use hecs::Entity;
use tickback::prelude::*;
use tickback::{OverflowPolicy, RestoreMode, RestoreOptions, RestoredOrder};

use crate::game::{
    Action, Game, Glow, Gravity, Health, Particle, Position, Rng, Seen, Sprite, kind,
    schema_builder,
};

#[derive(Debug, Clone, Copy)]
pub enum Op {
    Act(Action),
    Transient(u8),
    Capture,
    Restore {
        age: u8,
        despawns_transients: bool,
        respawns: bool,
    },
    /// Carries on in a fresh world from the newest snapshot.
    Transplant,
    CheckIds,
}

#[derive(Debug, Clone, Copy)]
pub struct Setup {
    /// The component kinds that the script may use.
    pub kinds: u8,
    pub is_warm: bool,
}

/// Three bytes make one operation, so that any bytes are a script.
pub fn decode(bytes: &[u8], kinds: u8) -> Vec<Op> {
    let op = |&[code, a, b]: &[u8; 3]| match code % 32 {
        0..=5 => Op::Act(Action::Spawn { kinds: a & kinds }),
        6 => Op::Act(Action::SpawnDeferred { kinds: a & kinds }),
        7 => Op::Act(Action::SpawnDerived { kinds: a & kinds, key: b % 4 }),
        8 | 9 => Op::Act(Action::Despawn { pick: a }),
        10 => Op::Act(Action::Park { pick: a }),
        11..=14 => Op::Act(Action::Insert { pick: a, kinds: b & kinds }),
        15..=18 => Op::Act(Action::Remove { pick: a, kinds: b & kinds }),
        19 if a < 64 => Op::Act(Action::ToggleGravity),
        19..=21 => Op::Act(Action::Step),
        22 => Op::Transient(a),
        23..=25 => Op::Capture,
        26..=28 => Op::Restore { age: a, despawns_transients: b % 4 == 0, respawns: b >= 224 },
        29 if a < 64 => Op::Transplant,
        _ => Op::CheckIds,
    };
    bytes.as_chunks().0.iter().map(op).collect()
}

fn new_game(setup: Setup) -> Game {
    let mut game = Game::with_schema(
        schema_builder().archetype::<(Position, Health)>().archetype::<(Health,)>(),
    );
    if setup.is_warm {
        let bound =
            game.store.size_bound(&game.world).with_spare_entities(4).with_parked_entities(3);
        game.store.warm_up(&mut game.world, bound);
    }
    game
}

/// What was true at a capture.
struct Moment {
    history: Vec<Action>,
    seen: Vec<Seen>,
    resources: (Option<Rng>, Option<Gravity>),
}

struct Run {
    setup: Setup,
    game: Game,
    arena: Arena,
    moments: BTreeMap<Tick, Moment>,
    history: Vec<Action>,
    next_tick: Tick,
    transients: Vec<(Entity, u8)>,
    ids_ever: Vec<PersistentId>,
}

/// Panics if Tickback breaks a promise.
pub fn check_script(setup: Setup, ops: &[Op]) {
    let game = new_game(setup);
    let arena = Arena::new(4, game.store.size_bound(&game.world))
        .with_overflow(OverflowPolicy::GrowTo(1 << 20));
    let (moments, history, transients, ids_ever) = Default::default();
    let mut run =
        Run { setup, game, arena, moments, history, next_tick: Tick(0), transients, ids_ever };
    for op in ops {
        run.apply(*op);
    }
    run.check_ids();
    run.compare_with_straight_world();
}

impl Run {
    fn promises_order(&self) -> bool {
        self.setup.kinds & !kind::KNOWN == 0
    }

    fn apply(&mut self, op: Op) {
        match op {
            Op::Act(action) => {
                self.history.push(action);
                self.game.act(action);
            }
            Op::Transient(value) => {
                let entity = self.game.world.spawn((Particle(value.into()),));
                if value % 2 == 0 {
                    self.game.world.insert_one(entity, Position { x: 1.0, y: 2.0 }).unwrap();
                }
                self.transients.push((entity, value));
            }
            Op::Capture => self.capture(),
            Op::Restore { age, despawns_transients, respawns } => {
                let held: Vec<Tick> = self.arena.iter().map(|(tick, _)| tick).collect();
                if let Some(tick) = held.get(usize::from(age) % held.len().max(1)) {
                    self.restore(*tick, despawns_transients, respawns);
                }
            }
            Op::Transplant => {
                if let Some(tick) = self.arena.newest_tick() {
                    self.game = new_game(self.setup);
                    self.transients.clear();
                    self.restore(tick, false, false);
                }
            }
            Op::CheckIds => self.check_ids(),
        }
    }

    fn capture(&mut self) {
        let (tick, Game { world, store }) = (self.next_tick, &mut self.game);
        let fused_hash = match self.history.len() % 4 {
            0 => self.arena.capture(tick, store, world).map(|_| None),
            1 => self.arena.capture_mut(tick, store, world).map(|_| None),
            2 => self.arena.capture_and_hash(tick, store, world).map(|(_, hash)| Some(hash)),
            _ => self.arena.capture_and_hash_mut(tick, store, world).map(|(_, hash)| Some(hash)),
        };
        let (snapshot, hash) = (self.arena.get(tick).unwrap(), self.game.hash());
        assert_eq!([snapshot.state_hash(), fused_hash.unwrap().unwrap_or(hash)], [hash; 2]);
        assert_eq!(snapshot, &self.game.capture(), "a used slot holds what a new one would");
        if let Some((_, base)) = self.arena.iter().next() {
            assert_eq!(&base.apply_delta(&snapshot.delta_from(base).unwrap()).unwrap(), snapshot);
        }
        let moment = Moment {
            history: self.history.clone(),
            seen: self.game.seen(),
            resources: self.game.resources(),
        };
        self.ids_ever.extend(moment.seen.iter().map(|seen| seen.id));
        self.moments.insert(tick, moment);
        self.next_tick = tick.next();
    }

    fn restore(&mut self, tick: Tick, despawns_transients: bool, respawns: bool) {
        let before: BTreeMap<_, _> = self
            .game
            .handles()
            .into_iter()
            .map(|(id, entity)| (id, (entity, self.extras(entity))))
            .collect();
        let options = RestoreOptions::default()
            .with_transients(if despawns_transients {
                TransientPolicy::Despawn
            } else {
                TransientPolicy::Keep
            })
            .with_mode(if respawns { RestoreMode::Spawn } else { RestoreMode::Reconcile });
        let snapshot = self.arena.get(tick).unwrap();
        let report =
            self.game.store.restore(&mut self.game.world, snapshot, options).unwrap().clone();

        let moment = &self.moments[&tick];
        let (mut seen, mut expected) = (self.game.seen(), moment.seen.clone());
        if report.order() != RestoredOrder::Exact {
            assert!(!self.promises_order(), "{report:?}");
            seen.sort_by_key(|seen| seen.id);
            expected.sort_by_key(|seen| seen.id);
        }
        assert_eq!(seen, expected);
        assert_eq!(self.game.resources(), moment.resources);
        assert_eq!(self.game.hash(), snapshot.state_hash());

        let after: BTreeMap<_, _> = self.game.handles().into_iter().collect();
        let survives =
            |id: &PersistentId| !respawns && before.contains_key(id) && after.contains_key(id);
        let sorted =
            |list: &[(PersistentId, Entity)]| list.iter().copied().collect::<BTreeMap<_, _>>();
        let removed =
            before.iter().filter(|(id, _)| !survives(id)).map(|(id, (entity, _))| (*id, *entity));
        assert_eq!(sorted(report.removed()), removed.collect());
        assert_eq!(
            sorted(report.revived()),
            after
                .iter()
                .filter(|(id, _)| !survives(id))
                .map(|(id, entity)| (*id, *entity))
                .collect()
        );
        assert!(report.removed().iter().all(|(_, entity)| !self.game.world.contains(*entity)));
        for (id, (entity, (sprite, glow))) in before.iter().filter(|(id, _)| survives(id)) {
            assert_eq!(after[id], *entity, "a survivor keeps its handle");
            let (sprite_now, glow_now) = self.extras(*entity);
            assert_eq!(glow_now, *glow, "a survivor keeps its unsaved components");
            assert_eq!(
                sprite_now,
                sprite_now.map(|_| sprite.unwrap_or(Sprite(0))),
                "a local is kept, or comes from the factory"
            );
        }

        if despawns_transients {
            assert_eq!(report.despawned_transients(), self.transients.len());
            self.transients.clear();
        }
        assert_eq!(self.game.world.len() as usize, after.len() + self.transients.len());
        for (entity, value) in &self.transients {
            assert_eq!(
                *self.game.world.get::<&Particle>(*entity).unwrap(),
                Particle((*value).into())
            );
        }
        self.history = moment.history.clone();
        self.next_tick = tick.next();
    }

    fn extras(&self, entity: Entity) -> (Option<Sprite>, Option<Glow>) {
        let entity = self.game.world.entity(entity).unwrap();
        (entity.get::<&Sprite>().map(|sprite| *sprite), entity.get::<&Glow>().map(|glow| *glow))
    }

    fn check_ids(&self) {
        let Game { world, store } = &self.game;
        let alive: BTreeMap<_, _> = self.game.handles().into_iter().collect();
        for id in alive.keys().chain(&self.ids_ever) {
            assert_eq!(store.entity(world, *id), alive.get(id).copied(), "{id:?}");
        }
        assert!(alive.iter().all(|(id, entity)| store.id(world, *entity) == Some(*id)));
        assert_eq!(store.in_id_order(world).to_vec(), Vec::from_iter(alive));
    }

    fn compare_with_straight_world(&mut self) {
        if !self.promises_order() {
            return;
        }
        let mut straight = new_game(self.setup);
        for action in &self.history {
            straight.act(*action);
        }
        assert_eq!(self.game.seen(), straight.seen());
        assert_eq!(self.game.resources(), straight.resources());
        assert_eq!(self.game.capture(), straight.capture());
    }
}
