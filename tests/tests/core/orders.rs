//! Both orders, played with wrong predictions against a plain world that never rolls back.

use std::collections::BTreeMap;

use hecs::{Entity, Satisfies, World};
use proptest::prelude::*;
use tickback::prelude::*;
use tickback::{OverflowPolicy, RestoreMode, RestoredOrder};
use tickback_tests::game::{Glow, Health, Particle, Rng, Shadow, Sprite};
use tickback_tests::horde::{self, Creature, PlainKeeper, Rules, STATUS_KINDS};

use crate::properties::seeded;

const MAX_DEPTH: usize = 3;

#[derive(Debug, Clone, Copy)]
struct Setup {
    order: QueryOrder,
    rules: Rules,
    is_warm: bool,
    /// Whether some restores respawn everything, or go into a fresh world.
    starts_over: bool,
    seed: u64,
}

/// What a match has put to the test.
#[derive(Debug, Default)]
struct Coverage {
    cold_paths: usize,
    unparked: usize,
    most_revived: usize,
    most_removed: usize,
    longest_table: usize,
    most_tables: usize,
    most_entities: usize,
    most_free_handles: usize,
    handles: usize,
}

/// The world that knows every input in time. It has no store.
struct Straight {
    keeper: PlainKeeper,
    world: World,
    view: Rng,
    states: BTreeMap<Tick, Vec<Creature>>,
}

struct Match {
    setup: Setup,
    straight: Straight,
    store: Store,
    world: World,
    arena: Arena,
    rng: Rng,
    particles: Vec<Entity>,
    /// Handles that the last few restores have despawned.
    stale: Vec<Entity>,
    coverage: Coverage,
}

type Looks = (Entity, Option<Sprite>, Option<Glow>, bool);

fn new_side(setup: Setup) -> (Store, World) {
    let (mut store, mut world) = (horde::new_store(setup.order), World::new());
    if setup.is_warm {
        let bound = store.size_bound(&world).with_spare_entities(setup.rules.population / 4);
        store.warm_up(&mut world, bound.with_parked_entities(20));
    }
    (store, world)
}

fn play(setup: Setup, frames: u64) -> Coverage {
    let (store, world) = new_side(setup);
    let arena = Arena::new(2 * MAX_DEPTH + 1, store.size_bound(&world))
        .with_overflow(OverflowPolicy::GrowTo(1 << 24));
    let straight = Straight {
        keeper: PlainKeeper::new(setup.order),
        world: World::new(),
        view: Rng(!setup.seed),
        states: [(Tick(0), Vec::new())].into(),
    };
    let (particles, stale, coverage) = Default::default();
    let rng = Rng(setup.seed);
    let mut game = Match { setup, straight, store, world, arena, rng, particles, stale, coverage };
    game.capture(Tick(0));
    (0..frames).for_each(|tick| game.frame(Tick(tick)));
    game.coverage
}

impl Match {
    /// Runs ahead of `tick` on wrong inputs, goes back to it or further, and then one tick past it.
    fn frame(&mut self, tick: Tick) {
        self.advance_straight(tick);
        let captures_guesses = self.rng.below(2) == 0;
        for ahead in 1..=self.rng.below(MAX_DEPTH + 1) as u64 {
            let guess = self.rng.draw();
            self.step(guess);
            if captures_guesses {
                self.capture(Tick(tick.0 + ahead));
            }
        }
        let from = tick.saturating_sub(self.rng.below(MAX_DEPTH) as u64);
        self.restore(from);
        self.compare(from);
        for tick in (from.0..=tick.0).map(Tick) {
            self.step(self.setup.seed ^ tick.0);
            self.capture(tick.next());
        }
        self.compare(tick.next());
    }

    fn advance_straight(&mut self, tick: Tick) {
        let (Straight { keeper, world, view, states }, setup) = (&mut self.straight, self.setup);
        setup.rules.run(keeper, world, setup.seed ^ tick.0);
        if setup.order == QueryOrder::ById {
            horde::dress(world, view);
        }
        states.insert(tick.next(), horde::creatures(world, setup.order));
        states.retain(|kept, _| kept.0 + MAX_DEPTH as u64 > tick.0);
    }

    fn step(&mut self, input: u64) {
        self.setup.rules.run(&mut self.store, &mut self.world, input);
        if self.setup.order == QueryOrder::ById {
            horde::dress(&mut self.world, &mut self.rng);
        }
        if self.rng.below(8) == 0 {
            let number = self.particles.len() as u32;
            self.particles.push(horde::spawn_particle(&mut self.world, number));
        }
        self.coverage.most_entities = self.coverage.most_entities.max(self.world.len() as usize);
    }

    fn capture(&mut self, tick: Tick) {
        let Self { arena, store, world, .. } = self;
        if tick.0.is_multiple_of(3) {
            arena.capture(tick, store, world).unwrap();
        } else {
            let (_, hash) = arena.capture_and_hash_mut(tick, store, world).unwrap();
            assert_eq!(hash, store.state_hash(world).unwrap());
        }
        let (snapshot, seen) = (self.arena.get(tick).unwrap(), &mut self.coverage);
        let longest = snapshot.tables().map(|table| table.len()).max().unwrap_or(0);
        seen.longest_table = seen.longest_table.max(longest);
        seen.most_tables = seen.most_tables.max(snapshot.tables().count());
    }

    fn restore(&mut self, tick: Tick) {
        let mut mode = RestoreMode::Reconcile;
        match self.rng.below(16) {
            0 if self.setup.starts_over => mode = RestoreMode::Spawn,
            1 if self.setup.starts_over => {
                (self.store, self.world) = new_side(self.setup);
                (self.particles, self.stale, self.coverage.handles) = Default::default();
            }
            _ => {}
        }
        let (before, snapshot) = (self.looks(), self.arena.get(tick).unwrap());
        let report = self.store.restore(&mut self.world, snapshot, mode).unwrap().clone();
        assert_eq!(self.store.state_hash(&self.world).unwrap(), snapshot.state_hash());

        let is_exact = self.setup.order == QueryOrder::Exact;
        let promised = if is_exact { RestoredOrder::Exact } else { RestoredOrder::Unpromised };
        assert_eq!(report.order(), promised);
        assert!(is_exact || !report.ran_cold_path());

        let (mut kept_before, mut kept_after) = (before, self.looks());
        for (kept, changed) in
            [(&mut kept_before, report.removed()), (&mut kept_after, report.revived())]
        {
            for (id, entity) in changed {
                let at = kept.binary_search_by_key(id, |(id, _)| *id).unwrap();
                assert_eq!(kept.remove(at).1.0, *entity);
            }
        }
        if is_exact {
            // Here a restore gives and takes sprites.
            kept_before.iter_mut().chain(&mut kept_after).for_each(|(_, looks)| looks.1 = None);
        }
        assert_same(&kept_after, &kept_before, "the survivors' handles and looks");

        self.stale.drain(..self.stale.len().saturating_sub(200));
        self.stale.extend(report.removed().iter().map(|(_, entity)| *entity));
        let seen = &mut self.coverage;
        seen.cold_paths += usize::from(report.ran_cold_path());
        seen.unparked += report.unparked().len();
        seen.most_revived = seen.most_revived.max(report.revived().len());
        seen.most_removed = seen.most_removed.max(report.removed().len());
        self.check_handles();
    }

    /// Sorted by id.
    fn looks(&self) -> Vec<(PersistentId, Looks)> {
        type Extras<'a> = (Option<&'a Sprite>, Option<&'a Glow>, Satisfies<&'a Shadow>);
        let mut query = self.world.query::<(&PersistentId, Entity, Extras<'_>)>();
        let mut all = Vec::from_iter(query.iter().map(|(id, entity, (sprite, glow, shadow))| {
            (*id, (entity, sprite.copied(), glow.copied(), shadow))
        }));
        all.sort_by_key(|(id, _)| *id);
        all
    }

    /// Every handle that the world has made is in one row or free, and none that died is alive.
    fn check_handles(&mut self) {
        let (world, seen) = (&self.world, &mut self.coverage);
        let mut is_listed = vec![false; world.len() as usize + world.freelist().len()];
        let in_rows = world.archetypes().flat_map(|archetype| archetype.ids().iter().copied());
        for index in in_rows.chain(world.freelist().map(Entity::id)) {
            let was_listed =
                is_listed.get_mut(index as usize).map(|is| std::mem::replace(is, true));
            assert_eq!(was_listed, Some(false), "handle {index} is repeated, or another is lost");
        }
        assert!(!is_listed.contains(&false) && is_listed.len() >= seen.handles, "a handle is lost");
        assert!(self.stale.iter().all(|entity| !world.contains(*entity)));
        seen.handles = is_listed.len();
        seen.most_free_handles = seen.most_free_handles.max(world.freelist().len());
    }

    #[track_caller]
    fn compare(&mut self, tick: Tick) {
        let expected = &self.straight.states[&tick];
        let found = horde::creatures(&self.world, self.setup.order);
        assert_same(&found, expected, &format!("the creatures of tick {tick}"));
        assert_eq!(self.world.len() as usize, expected.len() + self.particles.len());
        for (entity, number) in self.particles.iter().zip(0..) {
            let parts = self.world.query_one_mut::<(&Particle, &Health)>(*entity).unwrap();
            assert_eq!(parts, (&Particle(number), &Health(number)));
        }
    }
}

/// Prints only the first difference.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T], what: &str) {
    for at in 0..found.len().max(expected.len()) {
        assert_eq!(found.get(at), expected.get(at), "{what}, at position {at}");
    }
}

fn small_setups(order: QueryOrder) -> impl Strategy<Value = Setup> {
    let rules = (3..60usize, 0..=STATUS_KINDS, 1..16usize)
        .prop_map(|(population, statuses, events)| Rules { population, statuses, events });
    (rules, any::<(bool, bool, u64)>()).prop_map(move |(rules, (is_warm, starts_over, seed))| {
        Setup { order, rules, is_warm, starts_over, seed }
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn in_exact_order_values_and_query_order_match_with_nothing_declared(setup in small_setups(QueryOrder::Exact)) {
        play(setup, 25);
    }

    #[test]
    fn by_id_values_match_although_each_side_is_dressed_at_other_ticks(setup in small_setups(QueryOrder::ById)) {
        play(setup, 25);
    }
}

fn play_large(order: QueryOrder) -> Coverage {
    let rules = Rules { population: 2100, statuses: 5, events: 40 };
    let seen = play(Setup { order, rules, is_warm: true, starts_over: false, seed: 1 }, 200);
    assert!(seen.longest_table > 1024 && seen.most_tables > 40 && seen.unparked > 0, "{seen:?}");
    assert!(seen.most_revived.min(seen.most_removed).min(seen.most_free_handles) > 500, "{seen:?}");
    assert!(seen.handles < seen.most_entities * 3 / 2, "free handles are not reused: {seen:?}");
    seen
}

#[test]
fn a_large_world_in_exact_order_matches_and_leaks_no_handle() {
    let seen = play_large(QueryOrder::Exact);
    assert!(seen.cold_paths > 20, "{seen:?}");
}

#[test]
fn a_large_world_by_id_matches_and_leaks_no_handle() {
    play_large(QueryOrder::ById);
}
