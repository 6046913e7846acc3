//! Entities that hold one another's handles, played beside a model that knows only ids.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use hecs::{Entity, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{
    Constant, OverflowPolicy, Paged, RestoreMode, RestoreOptions, SchemaBuilder, UntrustedSnapshot,
};

use crate::Dice;

pub struct Breed(pub &'static str);

impl Constant for Breed {}

pub static BREEDS: [Breed; 2] = [Breed("wolf"), Breed("hound")];
pub const CRIES: [&str; 2] = ["howl", ""];

#[derive(Persist)]
pub struct Beast {
    pub breed: &'static Breed,
    pub cry: &'static str,
    pub lore: Arc<Breed>,
}

#[derive(Persist)]
pub enum Aim {
    Idle,
    At(Entity),
}

#[derive(Persist, Default)]
pub struct Bonds {
    pub pack: Vec<Option<Box<Entity>>>,
    pub grudges: HashMap<Entity, u8>,
    pub seen: HashSet<Entity>,
    pub ranks: BTreeMap<Entity, u8>,
    pub named: HashMap<String, Entity>,
}

#[derive(Persist)]
pub struct Stone;

#[derive(Persist)]
pub struct Dens(pub Paged<Option<Entity>>);

/// Enough for three pages.
const DENS: usize = 1000;

pub fn schema_builder(lore: &Arc<Breed>) -> SchemaBuilder<Hecs> {
    Schema::builder()
        .component::<Beast>()
        .component::<Aim>()
        .component::<Bonds>()
        .component::<Stone>()
        .resource::<Dens>()
        .constants(BREEDS.iter().map(|breed| (breed.0, breed)))
        .constants([("lore", lore.clone())])
        .strings(CRIES)
}

/// What a handle finds.
type Found = Option<PersistentId>;

#[derive(Debug, Clone, Default, PartialEq)]
struct Modelled {
    aim: Option<Found>,
    pack: Vec<Found>,
    /// Sorted, as is the next.
    grudges: Vec<(Found, u8)>,
    seen: Vec<Found>,
    ranks: Vec<(Found, u8)>,
    named: BTreeMap<String, Found>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Model {
    entities: BTreeMap<PersistentId, Modelled>,
    dens: BTreeMap<usize, Found>,
}

impl Model {
    fn remove(&mut self, id: PersistentId) {
        self.entities.remove(&id);
        let forget = |found: &mut Found| _ = found.take_if(|other| *other == id);
        self.dens.values_mut().for_each(forget);
        for it in self.entities.values_mut() {
            let keys = it.grudges.iter_mut().chain(&mut it.ranks).map(|(key, _)| key);
            let lists = it.aim.iter_mut().chain(&mut it.pack).chain(&mut it.seen);
            lists.chain(keys).chain(it.named.values_mut()).for_each(forget);
        }
    }

    fn sorted(mut self) -> Self {
        for it in self.entities.values_mut() {
            it.grudges.sort();
            it.ranks.sort();
            it.seen.sort();
        }
        self
    }
}

pub struct Web {
    pub store: Store,
    pub world: World,
    lore: Arc<Breed>,
    model: Model,
}

impl Web {
    /// With bit 0 of `setup` it orders by id, and with bit 1 the entities with a `Stone` are
    /// declared to change seldom.
    pub fn new(setup: u8) -> Self {
        let lore = Arc::new(Breed("old"));
        let mut schema = schema_builder(&lore);
        if setup & 2 != 0 {
            schema = schema.seldom_changed_entities::<Stone>();
        }
        let order = if setup & 1 != 0 { QueryOrder::ById } else { QueryOrder::Exact };
        let mut store = Store::new(schema.build().unwrap(), WorldId(1)).with_order(order);
        store.insert_resource(Dens(vec![None; DENS].into())).unwrap();
        Self { store, world: World::new(), lore, model: Model::default() }
    }

    fn pick(&self, pick: u8) -> Option<(PersistentId, Entity)> {
        let ids = &self.model.entities;
        let id = *ids.keys().nth(usize::from(pick) % ids.len().max(1))?;
        Some((id, self.store.entity(&self.world, id).unwrap()))
    }

    fn spawn(&mut self, kind: u8) {
        let side = usize::from(kind & 1);
        let beast = Beast { breed: &BREEDS[side], cry: CRIES[side], lore: self.lore.clone() };
        let id = match kind % 3 {
            0 => self.store.spawn(&mut self.world, (Aim::Idle, Bonds::default(), Stone)),
            _ => self.store.spawn(&mut self.world, (Aim::Idle, Bonds::default(), beast)),
        };
        self.model.entities.insert(id, Modelled::default());
    }

    /// One of the game's own doings.
    pub fn act(&mut self, [what, first, second]: [u8; 3]) {
        let (Some((id, holder)), Some((target_id, target)), 3..) =
            (self.pick(first), self.pick(second), what % 14)
        else {
            return self.spawn(first);
        };
        match what % 14 {
            3 | 4 => {
                self.store.note_change(id);
                self.world.despawn(holder).unwrap();
                return self.model.remove(id);
            }
            5 => {
                self.store.park(&mut self.world, id);
                return self.model.remove(id);
            }
            6 => {
                self.store.note_change(id);
                let _ = self.world.remove_one::<Beast>(holder);
                return;
            }
            _ => self.store.note_change(id),
        }
        let (it, found) = (self.model.entities.get_mut(&id).unwrap(), Some(target_id));
        let (aim, bonds) = self.world.query_one_mut::<(&mut Aim, &mut Bonds)>(holder).unwrap();
        let set = |entries: &mut Vec<(Found, u8)>| {
            entries.retain(|(key, _)| *key != found);
            entries.push((found, first));
        };
        match what % 14 {
            7 => (*aim, it.aim) = (Aim::At(target), Some(found)),
            8 => {
                bonds.pack.push(Some(Box::new(target)));
                it.pack.push(found);
            }
            9 => {
                bonds.grudges.insert(target, first);
                set(&mut it.grudges);
            }
            10 => {
                bonds.ranks.insert(target, first);
                set(&mut it.ranks);
            }
            11 => it.seen.extend(bonds.seen.insert(target).then_some(found)),
            12 => {
                bonds.named.insert((second % 5).to_string(), target);
                it.named.insert((second % 5).to_string(), found);
            }
            _ => {
                let den = usize::from(first) * 37 % DENS;
                self.store.resource_mut::<Dens>().unwrap().0[den] = Some(target);
                self.model.dens.insert(den, found);
            }
        }
    }

    /// Follows every handle as the game would, through hecs alone.
    fn observe(&self) -> Model {
        let find = |entity: &Entity| {
            let found = self.world.get::<&PersistentId>(*entity).ok().map(|id| *id);
            assert_eq!(self.world.contains(*entity), found.is_some());
            found
        };
        let mut query = self.world.query::<(&PersistentId, &Aim, &Bonds)>();
        let entities = query.iter().map(|(id, aim, bonds)| {
            let seen = Modelled {
                aim: if let Aim::At(target) = aim { Some(find(target)) } else { None },
                pack: bonds.pack.iter().flatten().map(|it| find(it)).collect(),
                grudges: bonds.grudges.iter().map(|(key, it)| (find(key), *it)).collect(),
                seen: bonds.seen.iter().map(find).collect(),
                ranks: bonds.ranks.iter().map(|(key, it)| (find(key), *it)).collect(),
                named: bonds.named.iter().map(|(key, it)| (key.clone(), find(it))).collect(),
            };
            (*id, seen)
        });
        let dens = &self.store.resource::<Dens>().unwrap().0;
        let dens = dens.iter().enumerate().filter_map(|(at, it)| Some((at, find(it.as_ref()?))));
        Model { entities: entities.collect(), dens: dens.collect() }.sorted()
    }

    fn assert_is_as_modelled(&self) {
        assert_eq!(self.observe(), self.model.clone().sorted());
    }
}

/// Plays `script` with captures and rollbacks, and returns the last state.
pub fn check_script(setup: u8, script: &[[u8; 3]]) -> Snapshot {
    let mut web = Web::new(setup);
    let bound = web.store.size_bound(&web.world);
    let mut arena = Arena::new(4, bound).with_overflow(OverflowPolicy::GrowTo(1 << 24));
    let (mut models, mut tick) = (BTreeMap::new(), Tick(0));
    for &[what, first, second] in script {
        match what % 20 {
            0..3 => {
                tick += 1;
                let hash = web.store.state_hash(&web.world).unwrap();
                arena.capture_mut(tick, &mut web.store, &mut web.world).unwrap();
                assert_eq!(arena.get(tick).unwrap().state_hash(), hash);
                models.insert(tick, web.model.clone());
            }
            3 | 4 => {
                let Some((to, snapshot)) = arena.iter().nth(usize::from(first % 4)) else {
                    continue;
                };
                let mode = if second < 32 { RestoreMode::Spawn } else { RestoreMode::Reconcile };
                let options = RestoreOptions::from(TransientPolicy::Keep).with_mode(mode);
                web.store.restore(&mut web.world, snapshot, options).unwrap();
                (web.model, tick) = (Model::clone(&models[&to]), to);
                web.assert_is_as_modelled();
                assert_eq!(web.store.state_hash(&web.world).unwrap(), snapshot.state_hash());
            }
            _ => web.act([what / 20 + what % 20, first, second]),
        }
    }
    web.assert_is_as_modelled();
    let last = web.store.capture(&web.world).unwrap();
    let dead: BTreeSet<_> = last.dangling_references().iter().map(|it| it.target).collect();
    assert!(dead.iter().all(|id| id.to_bits() == 0));

    // Another process, in which the same handles mean other entities.
    let mut other = Web::new(setup);
    (0..5).for_each(|kind| other.spawn(kind));
    let read = UntrustedSnapshot::new(&last.to_bytes()).validate(other.store.schema()).unwrap();
    other.store.restore(&mut other.world, &read, TransientPolicy::Keep).unwrap();
    other.model = web.model;
    other.assert_is_as_modelled();
    assert_eq!(other.store.capture(&other.world).unwrap().state_hash(), last.state_hash());
    last
}

/// The same dice give the same script on every target.
pub fn random_script(dice: &mut Dice, steps: usize) -> Vec<[u8; 3]> {
    (0..steps).map(|_| [(); 3].map(|()| dice.draw() as u8)).collect()
}
