//! A world with a value of every kind that is saved as something else: pages, handles, hash maps and constants.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hecs::{Entity, World};
use tickback::prelude::*;
use tickback::replay::{RecordOptions, Recorder};
use tickback::{Constant, Paged, SaveOptions};

use crate::hunt::Result;

pub const TILES: usize = 3000;

struct Climate;

impl Constant for Climate {}

#[derive(Persist)]
#[persist(name = "villager")]
struct Villager {
    friend: Entity,
    bag: HashMap<String, i32>,
    trade: &'static str,
    home: [f32; 2],
}

#[derive(Persist)]
#[persist(name = "spark")]
struct Spark {
    heat: i64,
}

#[derive(Persist)]
#[persist(name = "land")]
struct Land {
    tiles: Paged<u8>,
    climate: Arc<Climate>,
    rain: u64,
}

/// Writes `town.replay`, its last ticks as `rolling.replay`, and its last state as `town.save`.
///
/// The villagers are 1 and 2. The spark, 3, lives for five ticks from `last / 2 + 1` on. Tick 40
/// has two events, and a third entry after them.
pub fn record(folder: &Path, last: u64) -> Result<()> {
    let climate = Arc::new(Climate);
    let schema = Schema::builder()
        .component::<Villager>()
        .component::<Spark>()
        .resource::<Land>()
        .constants([("wet", climate.clone())])
        .strings(["smith", "baker"]);
    let (mut store, mut world) = (Store::new(schema.build()?, WorldId(1)), World::new());
    store.insert_resource(Land { tiles: vec![0; TILES].into(), climate, rain: 0 })?;
    let mut friend = Entity::DANGLING;
    for (trade, home) in [("smith", [0.1, 2.0]), ("baker", [f32::NAN, -3.0])] {
        let bag = [("gold".into(), -5), ("old rope".into(), 1)].into();
        let id = store.spawn(&mut world, (Villager { friend, bag, trade, home },));
        friend = store.entity(&world, id).ok_or("it was just spawned")?;
    }

    let options = RecordOptions::new("town 1.0").with_checkpoint_interval(20);
    let mut whole = Recorder::create(folder.join("town.replay"), &store, options.clone())?;
    let mut rolling = Recorder::in_memory(&store, options.with_rolling_window(30, 1 << 20))?;
    let mut spark = None;
    for tick in 0..=last {
        if tick == last / 2 + 1 {
            spark = Some(store.spawn(&mut world, (Spark { heat: 0 },)));
        }
        if let Some(id) = spark.filter(|_| tick == last / 2 + 6) {
            store.despawn(&mut world, id);
        }
        world.query_mut::<&mut Spark>().into_iter().for_each(|spark| spark.heat -= 10);
        store.resource_mut::<Land>()?.tiles[TILES - 1] = tick as u8;
        let keys: &[_] = match tick {
            40 => &[Some("dawn"), Some("noon"), None],
            2000 => &[Some("bell")],
            2012 => &[Some("echo")],
            _ => &[None],
        };
        for (entry, key) in (1..).zip(keys) {
            store.resource_mut::<Land>()?.rain = tick * 10 + entry;
            for recorder in [&mut whole, &mut rolling] {
                match key {
                    Some(key) => recorder.keyed(key).record_outcome(Tick(tick), &mut store, &world),
                    None => recorder.record_outcome(Tick(tick), &mut store, &world),
                }?;
            }
        }
    }
    whole.finish()?;
    rolling.save(folder.join("rolling.replay"))?;
    let options = SaveOptions::default().with_tick(Tick(last));
    Ok(tickback::file::save(folder.join("town.save"), &store.capture(&world)?, &options)?)
}
