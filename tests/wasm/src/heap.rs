//! A world of strings and collections, whose lengths are `usize`s, through every format.

use std::collections::BTreeMap;

use hecs::World;
use tickback::prelude::*;
use tickback::{Issuer, SaveFile, SaveOptions, UntrustedSnapshot};

use crate::{Outcome, Transcript};

#[derive(Persist)]
struct Position([f32; 3]);

#[derive(Persist)]
struct Owner {
    name: String,
    items: Vec<u32>,
    friend: Option<PersistentId>,
}

#[derive(Persist)]
enum Order {
    Wait(f64),
    Then(bool, Box<Order>),
}

#[derive(Persist)]
struct Ledger(BTreeMap<String, i64>);

fn new_store() -> Outcome<Store> {
    let schema =
        Schema::builder().component::<Position>().component::<Owner>().component::<Order>();
    Ok(Store::new(schema.resource::<Ledger>().build()?, WorldId(u64::MAX)))
}

/// Enough rows for the vector paths of the hash.
fn populate(store: &mut Store, world: &mut World, numbers: std::ops::Range<u32>) -> Outcome {
    let mut friend = None;
    for number in numbers {
        let id = match number % 7 {
            0 => PersistentId::derived("region", number.into()),
            1 => store.id_source().reserve_from(Issuer(3)),
            _ => store.reserve_id(),
        };
        let position = Position([number as f32, -0.0, f32::from_bits(0x7fc0_0000 | number)]);
        let entity = store.spawn_with_id(world, id, (position,))?;
        if number % 10 == 0 {
            let (name, items) = (format!("owner ➶ {number}"), (0..number % 13).collect());
            world.insert_one(entity, Owner { name, items, friend: friend.replace(id) })?;
        }
        if number % 25 == 0 {
            world.insert_one(entity, Order::Then(true, Box::new(Order::Wait(number.into()))))?;
        }
    }
    Ok(())
}

pub fn play(transcript: &mut Transcript) -> Outcome {
    let (mut world, mut store) = (World::new(), new_store()?);
    store.insert_resource(Ledger([("ale".into(), -5), ("tax".into(), i64::MAX)].into()))?;
    populate(&mut store, &mut world, 0..2000)?;
    let before = store.capture(&world)?;
    before.ids().step_by(37).for_each(|id| _ = store.despawn(&mut world, id));
    populate(&mut store, &mut world, 2000..2050)?;
    let after = store.capture(&world)?;
    transcript.note("heap_fingerprint", store.schema().fingerprint());
    transcript.note("heap_hash", store.state_hash(&world)?);
    transcript.note_bytes("heap_snapshot", &after.to_bytes());
    transcript.note_bytes("heap_delta", &after.delta_from(&before)?);

    store.restore(&mut world, &before, TransientPolicy::Keep)?;
    transcript.note_bytes("heap_restored_snapshot", &store.capture(&world)?.to_bytes());

    let save = SaveFile::encode(&after, &SaveOptions::default())?;
    transcript.note_bytes("heap_save", &save);
    // The compressor may match otherwise on 32 bits, so only what it holds is compared.
    let compressed = SaveFile::encode(&after, &SaveOptions::default().with_compression(true))?;
    let bytes = SaveFile::parse(&compressed)?.snapshot().to_bytes();
    let (mut world, mut store) = (World::new(), new_store()?);
    let loaded = UntrustedSnapshot::new(&bytes).validate(store.schema())?;
    store.restore(&mut world, &loaded, TransientPolicy::Keep)?;
    transcript.note("heap_loaded_hash", store.state_hash(&world)?);
    Ok(())
}
