//! Seeded random scripts, checked after every operation against a map from ids to components.

use std::collections::BTreeMap;

use tickback_core::{
    PersistentId, QueryOrder, RestoreMode, RestoreOptions, RestoredOrder, Snapshot, TransientPolicy,
};

use crate::model::{Flag, Glow, Log, Parts, Position, Sprite, Target, Weather};
use crate::rig::Rig;
use crate::{EntityOf, Subject};

const SCRIPTS: u64 = 24;
const OPERATIONS: usize = 120;

pub fn random_scripts_match_a_model<S: Subject>() {
    (0..SCRIPTS).for_each(|seed| Script::<S>::new(seed, false, QueryOrder::Exact).play());
}

pub fn random_scripts_with_unsaved_components_match_a_model<S: Subject>() {
    (0..SCRIPTS).for_each(|seed| Script::<S>::new(seed, true, QueryOrder::Exact).play());
}

pub fn random_scripts_ordered_by_id_match_a_model<S: Subject>() {
    (0..SCRIPTS).for_each(|seed| Script::<S>::new(seed, true, QueryOrder::ById).play());
}

fn strength(order: RestoredOrder) -> u8 {
    match order {
        RestoredOrder::Exact => 2,
        RestoredOrder::WithinArchetypes => 1,
        _ => 0,
    }
}

type State = BTreeMap<PersistentId, Parts>;

struct Moment {
    snapshot: Snapshot,
    state: State,
    weather: Option<Weather>,
    order: Vec<PersistentId>,
}

struct Script<S: Subject> {
    seed: u64,
    random: u64,
    has_unsaved: bool,
    rig: Rig<S>,
    state: State,
    parked: State,
    transients: Vec<(EntityOf<S>, Parts)>,
    moments: Vec<Moment>,
}

impl<S: Subject> Script<S> {
    fn new(seed: u64, has_unsaved: bool, order: QueryOrder) -> Self {
        let (state, parked, transients, moments) = Default::default();
        Self {
            seed,
            random: seed,
            has_unsaved,
            rig: Rig::with_order(order),
            state,
            parked,
            transients,
            moments,
        }
    }

    fn below(&mut self, end: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % end
    }

    /// Even seeds keep to four archetypes, so that those have many rows.
    fn parts(&mut self) -> Parts {
        let number = self.below(4);
        let kinds =
            self.below(64) & if self.seed.is_multiple_of(2) { 0b10_0101 } else { 0b11_1111 };
        let has = |bit: u32| kinds >> bit & 1 == 1;
        Parts {
            position: has(0).then_some(Position([number as f32, -0.0])),
            target: has(1).then(|| Target(self.pick(), number > 1)),
            log: has(2).then(|| Log(vec![7; number])),
            flag: has(3).then_some(Flag),
            sprite: has(4).then_some(Sprite(1 + number as u32)),
            glow: (has(5) && self.has_unsaved).then_some(Glow(number as u32)),
        }
    }

    fn pick(&mut self) -> Option<PersistentId> {
        let position = self.below(self.state.len().max(1));
        self.state.keys().nth(position).copied()
    }

    fn play(mut self) {
        // Shown only if the test fails.
        println!("seed {}", self.seed);
        for _ in 0..OPERATIONS {
            self.operate();
            assert_eq!(self.rig.state(), self.state);
            assert!(self.transients.iter().all(|(entity, parts)| self.rig.get(*entity) == *parts));
        }
    }

    fn operate(&mut self) {
        let parts = self.parts();
        match (self.below(20), self.pick()) {
            (0..=4, Some(id)) => {
                self.rig.set(self.rig.entity(id), &parts);
                self.state.insert(id, parts);
            }
            (5 | 6, Some(id)) => {
                self.rig.despawn(id);
                self.state.remove(&id);
            }
            (7, Some(id)) => {
                assert!(self.rig.store.park(&mut self.rig.world, id));
                self.parked.extend(self.state.remove_entry(&id));
            }
            (8, _) => {
                let entity = S::spawn_transient(&mut self.rig.world);
                self.rig.set(entity, &parts);
                self.transients.push((entity, parts));
                let weather = self.below(3);
                self.rig.set_weather([None, Some("fog"), Some("hail")][weather]);
            }
            (9 | 10, _) => self.capture(),
            (11 | 12, _) if !self.moments.is_empty() => self.restore(),
            _ => {
                let id = self.rig.spawn(&parts);
                // After a restore, ids are handed out again. The store sees that at a look-up.
                self.rig.store.in_id_order(&self.rig.world);
                self.parked.remove(&id);
                self.state.insert(id, parts);
            }
        }
    }

    fn capture(&mut self) {
        let snapshot = self.rig.capture();
        assert_eq!(snapshot.state_hash(), self.rig.hash());
        let order = S::query(&mut self.rig.world).into_iter().map(|(id, _)| id).collect();
        self.moments.push(Moment {
            snapshot,
            state: self.state.clone(),
            weather: self.rig.weather(),
            order,
        });
    }

    fn restore(&mut self) {
        let choice = self.rig.store.order();
        if self.below(8) == 0 {
            self.rig = Rig::with_order(choice);
            (self.state, self.parked, self.transients) = Default::default();
        }
        let (respawns, despawns_transients) = (self.below(8) == 0, self.below(4) == 0);
        let options = RestoreOptions::default()
            .with_mode(if respawns { RestoreMode::Spawn } else { RestoreMode::Reconcile })
            .with_transients(if despawns_transients {
                TransientPolicy::Despawn
            } else {
                TransientPolicy::Keep
            });
        let position = self.below(self.moments.len());
        let (moment, Rig { world, store }) = (&self.moments[position], &mut self.rig);
        let before = BTreeMap::from_iter(S::query(world));
        let report = store
            .restore(world, &moment.snapshot, options)
            .expect("the snapshot is this world's")
            .clone();
        let order = S::query(world);
        let after = BTreeMap::from_iter(order.iter().copied());

        let survives =
            |id: &PersistentId| !respawns && before.contains_key(id) && after.contains_key(id);
        let others = |entities: &BTreeMap<_, _>| {
            entities
                .iter()
                .filter(|(id, _)| !survives(id))
                .map(|(id, entity)| (*id, *entity))
                .collect::<Vec<_>>()
        };
        let sorted = |list: &[(PersistentId, EntityOf<S>)]| {
            let mut list = list.to_vec();
            list.sort_by_key(|(id, _)| *id);
            list
        };
        assert_eq!(sorted(report.removed()), others(&before));
        assert_eq!(sorted(report.revived()), others(&after));
        assert!(report.removed().iter().all(|(_, entity)| !S::is_alive(world, *entity)));
        assert!(
            after.iter().all(|(id, entity)| !survives(id) || before[id] == *entity),
            "survivors keep their handles"
        );
        assert_eq!(store.in_id_order(world).to_vec(), sorted(&order));

        let despawned =
            if despawns_transients { std::mem::take(&mut self.transients) } else { Vec::new() };
        assert_eq!(report.despawned_transients(), despawned.len());
        assert!(despawned.iter().all(|(entity, _)| !S::is_alive(world, *entity)));

        let restored = moment.state.iter().map(|(id, parts)| {
            let parked = self.parked.remove(id);
            let live = self.state.get(id).or(parked.as_ref()).filter(|_| !respawns);
            (*id, parts.restored_over(live, choice))
        });
        self.state = restored.collect();
        assert_eq!(self.rig.weather(), moment.weather);
        assert_eq!(self.rig.hash(), moment.snapshot.state_hash());

        assert!(choice == QueryOrder::Exact || !report.ran_cold_path());
        assert!(self.has_unsaved || strength(report.order()) >= strength(S::ORDER), "{report:?}");
        let order: Vec<_> = order.into_iter().map(|(id, _)| id).collect();
        self.check_order(report.order(), moment, &order);
    }

    fn check_order(&self, promise: RestoredOrder, moment: &Moment, order: &[PersistentId]) {
        let by_archetype = |order: &[PersistentId]| {
            let mut order = order.to_vec();
            order.sort_by_key(|id| (moment.state[id].kinds(), moment.state[id].glow.is_some()));
            order
        };
        match promise {
            RestoredOrder::Exact => assert_eq!(order, moment.order),
            RestoredOrder::WithinArchetypes => {
                assert_eq!(by_archetype(order), by_archetype(&moment.order))
            }
            _ => {}
        }
    }
}
