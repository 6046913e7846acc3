//! Shared editing, in a world of regions that each hold ten tiles of uneven ground.

use std::time::Duration;

use hecs::{Entity, World};
use tickback::editing::{Client, Generation, Host, PlayerId, Rules, Seed, SessionId, Site};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{SaveFile, SaveOptions, encode_value};
use tickback_benches::timing::{Lines, ratio, time};

const REGIONS: u32 = 1000;
const TILES: u64 = 10;
/// A number that takes as many bytes as any.
const PLAYER: PlayerId = PlayerId(u16::MAX as u32);

#[derive(Persist)]
struct Place(u32);

#[derive(Persist)]
struct Tile([u16; 64]);

#[derive(Persist)]
struct Flag;

/// Raises a region and replaces its flag, so that undoing it also despawns and revives.
#[derive(Persist)]
struct Claim(u32);

struct Ground;

impl Rules for Ground {
    type Backend = Hecs;
    type Region = u32;
    type Edit = Claim;
    type Effect = ();
    type Refusal = u8;

    fn generate(&self, seed: Seed, region: u32, generation: &mut Generation<'_, Self>) {
        for tile in 0..TILES {
            let key = (seed.0 + u64::from(region) * TILES + tile).to_le_bytes();
            let height = |cell| PersistentId::derived(key, cell as u64).to_bits() as u16 % 1024;
            generation.spawn((Place(region), Tile(std::array::from_fn(height))));
        }
    }

    fn region_of(&self, world: &World, entity: Entity) -> Option<u32> {
        world.get::<&Place>(entity).ok().map(|place| place.0)
    }

    fn touched(&self, claim: &Claim) -> impl Iterator<Item = u32> {
        std::iter::once(claim.0)
    }

    fn apply(&self, claim: &Claim, site: &mut Site<'_, Self>) -> Result<(), u8> {
        for &(id, entity) in site.entities() {
            match site.world_mut().query_one_mut::<&mut Tile>(entity) {
                Ok(tile) => tile.0.iter_mut().for_each(|height| *height = height.wrapping_add(1)),
                Err(_) => _ = site.despawn(id),
            }
        }
        site.spawn((Place(claim.0), Flag));
        Ok(())
    }
}

struct Pair {
    host: Host<Ground>,
    client: Client<Ground>,
    /// The host's and the client's.
    worlds: [(Store, World); 2],
    regions: u32,
}

impl Pair {
    /// The host holds every region, and the client has not connected.
    fn new(regions: u32) -> Self {
        let schema = Schema::builder().component::<Place>().component::<Tile>();
        let schema = schema.component::<Flag>().build().unwrap();
        let mut worlds = [(); 2].map(|()| (Store::new(schema.clone(), WorldId(1)), World::new()));
        let (store, world) = &mut worlds[0];
        let mut host = Host::new(Ground, store, Seed(1), SessionId(1));
        (0..regions).for_each(|region| host.explore(store, world, region).unwrap());
        Self { host, client: Client::new(Ground, &worlds[1].0), worlds, regions }
    }

    fn up(&mut self) {
        while let Some(message) = self.client.next_message() {
            self.host.receive(PLAYER, &message).unwrap();
        }
        let (store, world) = &mut self.worlds[0];
        self.host.update(store, world);
        while self.host.next_event().is_some() {}
    }

    /// Returns the client's time.
    fn down(&mut self) -> Duration {
        let messages: Vec<_> = std::iter::from_fn(|| self.host.next_message(PLAYER)).collect();
        let (store, world) = &mut self.worlds[1];
        time(|| {
            messages.iter().for_each(|message| self.client.receive(message).unwrap());
            self.client.update(store, world);
            while self.client.next_event().is_some() {}
        })
    }

    fn settle(&mut self) {
        while !self.client.is_settled() {
            self.up();
            self.down();
        }
        assert_eq!(self.client.stats().repairs, 0);
    }

    fn join(&mut self) {
        self.host.connect(PLAYER).unwrap();
        self.settle();
    }

    fn explore_everything(&mut self) {
        for region in 0..self.regions {
            let (store, world) = &mut self.worlds[1];
            self.client.explore(store, world, region).unwrap();
            if region % 1000 == 999 {
                self.settle();
            }
        }
    }

    fn claim_as_host(&mut self, region: u32) {
        let (store, world) = &mut self.worlds[0];
        self.host.submit(store, world, &Claim(region)).unwrap();
    }

    fn claim_as_client(&mut self, region: u32) {
        let (store, world) = &mut self.worlds[1];
        self.client.submit(store, world, &Claim(region)).unwrap();
    }

    /// The host puts an edit before four pending ones. It is a total over many, so that a rare pass
    /// over the whole world would count.
    fn reorder(&mut self) -> Duration {
        const TIMES: u32 = 2000;
        let before = self.client.stats().reorders;
        let once = |step| {
            let region = step * 7 % REGIONS;
            (0..4).for_each(|_| self.claim_as_client(region));
            self.claim_as_host(region);
            let taken = self.down();
            self.settle();
            taken
        };
        let total = (0..TIMES).map(once).sum();
        assert_eq!(self.client.stats().reorders - before, u64::from(TIMES));
        total
    }
}

/// The most in a session long enough for its counters to take three bytes.
fn edit_overhead() -> f64 {
    let (mut pair, mut payload) = (Pair::new(1), Vec::new());
    encode_value(&Claim(0), &mut payload).unwrap();
    pair.join();
    let overhead = |_| {
        let before = pair.host.stats().bytes_sent;
        pair.claim_as_client(0);
        pair.settle();
        pair.host.stats().bytes_sent - before - payload.len() as u64
    };
    (0..20_000).map(overhead).max().unwrap() as f64
}

/// Bytes in both directions, against the whole world as a snapshot or a compressed save, whichever
/// is smaller.
fn join_bytes(explores: bool) -> f64 {
    let mut pair = Pair::new(REGIONS);
    (0..REGIONS).step_by(100).for_each(|region| pair.claim_as_host(region));
    pair.join();
    if explores {
        pair.explore_everything();
    }
    let (store, world) = &mut pair.worlds[0];
    let whole = store.capture(world).unwrap();
    let save = SaveFile::encode(&whole, &SaveOptions::default().with_compression(true)).unwrap();
    let sent = pair.host.stats().bytes_sent + pair.client.stats().bytes_sent;
    sent as f64 / whole.byte_len().min(save.len()) as f64
}

pub fn print(lines: &Lines) {
    lines.print("edit_overhead_bytes", edit_overhead);
    lines.print("reorder_10x_world_vs_1x", || {
        let [mut large, mut small] = [10 * REGIONS, REGIONS].map(|regions| {
            let mut pair = Pair::new(regions);
            pair.join();
            pair.explore_everything();
            pair
        });
        ratio(5, 1, || large.reorder(), || small.reorder())
    });
    lines.print("join_bytes_vs_snapshot", || join_bytes(false));
    lines.print("join_and_explore_all_bytes_vs_snapshot", || join_bytes(true));
}
