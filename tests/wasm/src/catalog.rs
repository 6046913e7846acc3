//! The standard and foreign types, and numbers that are too wide for a 32-bit `usize`.

use std::num::{NonZero, Wrapping};

use hecs::World;
use tickback::prelude::*;
use tickback::{LoadOptions, Paged, SaveFile, SaveOptions, Saved, UntrustedSnapshot};
use tickback_catalog::web::{check_script, random_script};
use tickback_catalog::{Dice, observe, populate, reroll, schema};

use crate::{Outcome, Transcript};

pub fn play(transcript: &mut Transcript) -> Outcome {
    let (mut world, mut store) = (World::new(), Store::new(schema(), WorldId(1)));
    let dice = &mut Dice(5);
    (0..8).for_each(|_| populate(&mut store, &mut world, dice));
    let (snapshot, seen) = (store.capture(&world)?, observe(&world));
    transcript.note("catalog_fingerprint", store.schema().fingerprint());
    transcript.note("catalog_hash", store.state_hash(&world)?);
    transcript.note_bytes("catalog_snapshot", &snapshot.to_bytes());
    reroll(&mut world, dice);
    transcript.note("catalog_later_hash", store.state_hash(&world)?);
    let snapshot = UntrustedSnapshot::new(&snapshot.to_bytes()).validate(store.schema())?;
    store.restore(&mut world, &snapshot, TransientPolicy::Keep)?;
    if observe(&world) != seen {
        return Err("the catalog came back changed".into());
    }

    for setup in 0..4 {
        let handles = check_script(setup, &random_script(dice, 200));
        transcript.note(&format!("handles_hash_{setup}"), handles.state_hash());
        transcript.note_bytes(&format!("handles_snapshot_{setup}"), &handles.to_bytes());
    }

    plain_indices(transcript)?;
    too_wide::<u64, usize>(u32::MAX.into(), 1 << 32)?;
    too_wide::<i64, isize>(i32::MIN.into(), i64::from(i32::MIN) - 1)?;
    too_wide::<i64, Wrapping<isize>>(i32::MAX.into(), 1 << 31)?;
    too_wide::<NonZero<u64>, NonZero<usize>>(NonZero::<u64>::MIN, NonZero::<u64>::MAX)?;
    too_wide::<Vec<Option<u64>>, Vec<Option<usize>>>(vec![Some(1)], vec![None, Some(1 << 40)])?;
    too_wide::<Paged<u64>, Paged<usize>>(vec![1; 999].into(), vec![1 << 32; 999].into())
}

/// These columns are copied and hashed as memory on a 64-bit target, and value by value here.
fn plain_indices(transcript: &mut Transcript) -> Outcome {
    #[derive(Persist)]
    #[repr(C)]
    struct Cell(usize, isize);

    let schema = Schema::builder().component::<Cell>().build()?;
    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    for index in 0..1500 {
        store.spawn(&mut world, (Cell(index * 1_000_003, 700 - index.cast_signed()),));
    }
    transcript.note("indices_hash", store.state_hash(&world)?);
    transcript.note_bytes("indices_snapshot", &store.capture(&world)?.to_bytes());
    Ok(())
}

fn store_of<T: Persist + Send + Sync>() -> Outcome<Store> {
    let schema = Schema::builder().component_as(Saved::<T>::named("value")).build()?;
    Ok(Store::new(schema, WorldId(1)))
}

/// `Wide` stands for what `Narrow` is on a 64-bit peer. By every way in, `beyond` must be refused on
/// a 32-bit target with the world untouched, and be taken on a 64-bit one.
fn too_wide<Wide, Narrow>(within: Wide, beyond: Wide) -> Outcome
where
    Wide: Persist + Send + Sync,
    Narrow: Persist + Send + Sync,
{
    let (mut peer_world, mut peer) = (World::new(), store_of::<Wide>()?);
    peer.spawn(&mut peer_world, (within,));
    let before = peer.capture(&peer_world)?;
    peer.spawn(&mut peer_world, (beyond,));
    let after = peer.capture(&peer_world)?;
    let (delta, save) =
        (after.delta_from(&before)?, SaveFile::encode(&after, &SaveOptions::default())?);

    let (mut world, mut store) = (World::new(), store_of::<Narrow>()?);
    let base = UntrustedSnapshot::new(&before.to_bytes()).validate(store.schema())?;
    let file = SaveFile::parse(&save)?;
    let ways: [Outcome<Snapshot>; 5] = [
        UntrustedSnapshot::new(&after.to_bytes()).validate(store.schema()).map_err(Into::into),
        base.apply_delta(&delta).map_err(Into::into),
        file.load(store.schema(), LoadOptions::default()).map(|it| it.snapshot).map_err(Into::into),
        // Neither of these has been checked against this store's types.
        Ok(file.snapshot().clone()),
        Ok(after.clone()),
    ];
    for (way, snapshot) in ways.into_iter().enumerate() {
        store.restore(&mut world, &base, TransientPolicy::Keep)?;
        let refusal = snapshot.and_then(|snapshot| {
            Ok(store.restore(&mut world, &snapshot, TransientPolicy::Keep).map(drop)?)
        });
        let (refusal, hash) = (refusal.err().map(|it| it.to_string()), store.state_hash(&world)?);
        let is_right = match &refusal {
            Some(reason) => reason.contains("does not fit") && hash == before.state_hash(),
            None => hash == after.state_hash(),
        };
        if !is_right || refusal.is_some() != (usize::BITS < 64) {
            return Err(
                format!("{} by way {way}: {refusal:?}", std::any::type_name::<Narrow>()).into()
            );
        }
    }
    Ok(())
}
