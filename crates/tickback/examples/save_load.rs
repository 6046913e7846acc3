//! Saves a game, loads it under a later build's schema in a fresh world, and prints what changed.

use std::error::Error;
use std::process::ExitCode;

use hecs::World;
use tickback::prelude::*;
use tickback::{LoadOptions, SaveOptions, ValueError};

#[derive(Debug, PartialEq, Persist)]
#[persist(name = "name")]
struct Name(String);

#[derive(Debug, PartialEq, Persist)]
#[persist(name = "family")]
struct Family {
    parent: Option<PersistentId>,
    children: Vec<PersistentId>,
}

/// The types as the first build had them.
mod old {
    use tickback::Persist;

    #[derive(Persist)]
    #[persist(name = "bag")]
    pub struct Bag {
        pub items: Vec<Item>,
    }

    #[derive(Persist)]
    pub struct Item {
        pub kind: String,
        pub amount: u32,
        pub icon: u8,
    }

    #[derive(Persist)]
    #[persist(name = "health")]
    pub struct Health {
        pub percent: u8,
    }
}

#[derive(Debug, PartialEq, Persist)]
#[persist(name = "inventory", renamed_from = "bag")]
struct Inventory {
    items: Vec<Item>,
}

/// Its fields were reordered, and one each was renamed, added and removed.
#[derive(Debug, PartialEq, Persist)]
struct Item {
    #[persist(renamed_from = "amount")]
    count: u32,
    kind: String,
    #[persist(default = 1.0)]
    durability: f32,
}

/// Its meaning changed, which takes a new version and a migration.
#[derive(Debug, PartialEq, Persist)]
#[persist(name = "health", version = 2)]
struct Health {
    points: u32,
}

fn percent_to_points(old: old::Health) -> Result<Health, ValueError> {
    match old.percent {
        0..=100 => Ok(Health { points: u32::from(old.percent) * 5 }),
        _ => Err(ValueError::new("health is above 100 percent")),
    }
}

/// Returns the ids of the knight, the squire and the horse.
fn play_and_save(path: &std::path::Path) -> Result<[PersistentId; 3], Box<dyn Error>> {
    let schema = Schema::builder()
        .component::<Name>()
        .component::<Family>()
        .component::<old::Bag>()
        .component::<old::Health>()
        .build()?;
    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    let ids @ [knight, squire, horse] = [(); 3].map(|()| store.reserve_id());
    let items = [("sword", 1), ("bread", 3)].map(|(kind, amount)| old::Item {
        kind: kind.into(),
        amount,
        icon: 7,
    });
    let family = Family { parent: None, children: vec![squire, horse] };
    world.spawn((
        knight,
        Name("knight".into()),
        family,
        old::Bag { items: items.into() },
        old::Health { percent: 80 },
    ));
    for (id, name) in [(squire, "squire"), (horse, "horse")] {
        world.spawn((id, Name(name.into()), Family { parent: Some(knight), children: Vec::new() }));
    }
    let options = SaveOptions::default().with_compression(true).with_label("build 1");
    tickback::file::save(path, &store.capture(&world)?, &options)?;
    Ok(ids)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("castle.save");
    let [knight, squire, horse] = play_and_save(&path)?;

    let schema = Schema::builder()
        .component::<Name>()
        .component::<Family>()
        .component::<Inventory>()
        .component::<Health>()
        .migration(percent_to_points)
        .build()?;
    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    let file = tickback::file::open(&path)?;
    let loaded = file.load(store.schema(), LoadOptions::default())?;
    store.restore(&mut world, &loaded.snapshot, TransientPolicy::Keep)?;
    println!("loaded {} entities saved by {:?}", world.len(), file.label());
    println!(
        "migrated {:?}, defaulted {:?}, dropped {:?}",
        loaded.report.migrated_types, loaded.report.defaulted_fields, loaded.report.dropped_fields
    );

    let entity = |id| store.entity(&world, id).ok_or("an entity is missing");
    let item = |kind: &str, count| Item { count, kind: kind.into(), durability: 1.0 };
    let is_right = world.get::<&Inventory>(entity(knight)?)?.items
        == [item("sword", 1), item("bread", 3)]
        && *world.get::<&Health>(entity(knight)?)? == Health { points: 400 }
        && world.get::<&Family>(entity(knight)?)?.children == [squire, horse]
        && world.get::<&Family>(entity(horse)?)?.parent == Some(knight)
        && world.get::<&Name>(entity(squire)?)?.0 == "squire"
        && loaded.snapshot.dangling_references().is_empty();

    world.get::<&mut Inventory>(entity(knight)?)?.items[1].count -= 1;
    store.despawn(&mut world, horse);
    let later = store.capture(&world)?;
    print!("\nafter lunch, and losing the horse:\n{}", loaded.snapshot.diff(&later));
    later.dangling_references().iter().for_each(|reference| println!("dangling: {reference}"));

    println!("\n{}", if is_right { "the loaded world is the saved one" } else { "MISMATCH" });
    Ok(if is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
