//! A delta gives identical bytes, and its size follows what changed.

use std::panic::{RefUnwindSafe, UnwindSafe};

use tickback::DecodeError;
use tickback::delta::DeltaDecoder;
use tickback_tests::forge::edited;
use tickback_tests::game::*;
use tickback_tests::rich;

/// Programs may rely on these, and a private field can take them away.
const _: () = {
    const fn has_auto_traits<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    has_auto_traits::<DeltaDecoder>();
};

fn delta_len(edit: impl FnOnce(&mut Game)) -> usize {
    let mut game = Game::default();
    (0..2000).for_each(|number| _ = game.spawn((Health(number), Position { x: 1.0, y: 2.0 })));
    game.spawn((Log((0..30_000).collect()),));
    let base = game.capture();
    edit(&mut game);
    let target = game.capture();
    let delta = target.delta_from(&base).unwrap();
    assert_eq!(base.apply_delta(&delta).unwrap().to_bytes(), target.to_bytes());
    delta.len()
}

#[test]
fn a_small_change_to_a_large_world_is_a_small_delta() {
    let edits: [fn(&mut Game); 7] = [
        |_| {},
        |game| game.world.get::<&mut Health>(game.handles()[700].1).unwrap().0 += 1,
        |game| game.despawn(game.handles()[700].0),
        |game| _ = game.spawn((Health(1), Position { x: 1.0, y: 2.0 })),
        |game| game.world.insert_one(game.handles()[700].1, Stunned).unwrap(),
        |game| {
            game.world
                .query_mut::<&mut Log>()
                .into_iter()
                .for_each(|log| [5, 25_000].into_iter().for_each(|at| log.0[at] = 0))
        },
        |game| game.world.query_mut::<&mut Log>().into_iter().for_each(|log| log.0.insert(9000, 7)),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        assert!(delta_len(edit) < 90, "edit {index}");
    }
}

#[test]
fn a_damaged_or_misplaced_delta_is_refused() {
    let (empty, full) = (rich::empty_game().capture(), rich::game().capture());
    let delta = full.delta_from(&empty).unwrap();
    assert_eq!(empty.apply_delta(&delta).unwrap(), full);
    assert_eq!(full.apply_delta(&delta), Err(DecodeError::WrongBase));
    for position in 0..delta.len() - 24 {
        assert!(empty.apply_delta(&edited(&delta, |payload| payload[position] ^= 1)).is_err());
        assert!(empty.apply_delta(&edited(&delta, |payload| payload.truncate(position))).is_err());
    }
    assert!(full.delta_from(&Game::default().capture()).is_err());
}

#[test]
fn a_small_delta_that_adds_wide_rows_is_an_error_and_no_abort_when_memory_is_short() {
    use tickback::delta::DeltaDecoder;
    use tickback::prelude::*;
    use tickback::{DecodeError, Limits, SnapshotBuffer};
    use tickback_allocations::{capped, peak_bytes};

    #[derive(Persist)]
    struct Wide([u64; 4096]);
    #[derive(Persist)]
    struct WideWithTail([u64; 4096], String);

    let schema = Schema::builder().component::<Wide>().component::<WideWithTail>();
    let base =
        Store::new(schema.build().unwrap(), WorldId(1)).capture(&hecs::World::new()).unwrap();
    for ty in [0, 1] {
        // One new table of one type, and 3,456 new rows, each with the next id.
        let ends = &[0; 3][..2 + usize::from(ty)];
        let body = [&[4, 1, 0, 1, ty, 0, 2, 0x80, 27, 0][..], &[2; 3456], ends].concat();
        let apply = |limits| {
            let mut buffer = SnapshotBuffer::new();
            DeltaDecoder::with_limits(limits).apply_body(&base, &body, &mut buffer).map(drop)
        };
        for cap in [64 << 20, 200 << 20] {
            let applied = capped(cap, || apply(Limits::default()));
            assert!(matches!(applied, Err(DecodeError::OutOfMemory(_))), "{applied:?}");
        }
        assert!(capped(256 << 20, || apply(Limits::default())).is_err());
        let limited = || {
            let applied = apply(Limits::default().with_snapshot_bytes(64 << 20));
            assert!(matches!(applied, Err(DecodeError::OverLimit { .. })), "{applied:?}");
        };
        assert!(peak_bytes(limited) < 1 << 20);
    }
}

mod chains {
    use tickback::__private::Playhead;
    use tickback::prelude::*;
    use tickback::{DecodeError, Limits};
    use tickback_allocations::peak_bytes;

    #[derive(Persist)]
    struct Text(String);

    #[derive(Persist)]
    struct Wide([u64; 8192]);

    /// A chain from one entity in its first table, and `more` empty tables of the same type.
    fn chain<T: Persist + Send + Sync>(value: T, more: u8) -> Playhead {
        let schema = Schema::builder().component::<T>().build().unwrap();
        let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
        store.spawn(&mut world, (value,));
        let mut playhead = Playhead::with_limits(Limits::default().with_snapshot_bytes(1 << 20));
        playhead.start_at(&mut store.capture(&world).unwrap().into());
        let no_rows: &[u8] = if T::HAS_TAIL { &[2, 0, 0] } else { &[2, 0] };
        let tables = [[0, 1, 0].repeat(more.into()), vec![0, 0], no_rows.repeat(more.into())];
        playhead.apply(&[vec![4, more + 1, 2], tables.concat()].concat()).unwrap();
        playhead
    }

    #[test]
    fn a_row_that_passes_through_many_tables_leaves_no_memory_behind() {
        let mut playhead = chain(Wide([1; 8192]), 100);
        let peak = peak_bytes(|| {
            for from in 0..100 {
                let (before, after) = (vec![0; 1 + from as usize], vec![0; 99 - from as usize]);
                let tables = vec![2, 0, 2, 1, from + 1, 0, 0, 0];
                playhead.apply(&[before, tables, after].concat()).unwrap();
            }
        });
        assert!(peak < 2 << 20, "{peak}");
        assert_eq!(playhead.build().unwrap().entity_count(), 1);
    }

    #[test]
    fn rows_that_all_name_one_tail_cannot_outgrow_the_limit() {
        let mut playhead = chain(Text("x".repeat(100_000)), 100);
        // Each table takes the row of the next, which keeps it.
        let swap = [4, 101].into_iter().chain((2..103).rev()).chain([0]);
        let (unchanged, mut reversal) = ([0; 101], Vec::from_iter(swap));
        reversal.extend(unchanged);
        playhead.apply(&reversal).unwrap();
        for table in (0..100).rev() {
            let (before, after) = (vec![0; 1 + table as usize], vec![0; 100 - table as usize]);
            let taking = vec![2, 1, table + 2, 0, 0, 0, 0];
            playhead.apply(&[before, taking, after].concat()).unwrap();
        }
        // Each tail keeps its last 99,999 bytes.
        let shortening = [vec![0], [1, 0, 1, 0, 0x9f, 0x8d, 0x06, 0, 0, 0].repeat(101)].concat();
        let peak = peak_bytes(|| {
            let refusal = playhead.apply(&shortening).unwrap_err();
            assert!(matches!(refusal, DecodeError::OverLimit { .. }), "{refusal}");
        });
        assert!(peak < 4 << 20, "{peak}");
    }
}
