//! The standard and foreign types: exact after any restore, and safe against forged bytes.

use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, BinaryHeap};
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::*;
use tickback::prelude::*;
use tickback::{
    LoadOptions, SaveFile, SaveOptions, Saved, SnapshotBuffer, UntrustedSnapshot, decode_value,
};
use tickback_allocations::count;
use tickback_catalog::generators::{Fast, Rand8, Rand9, Rand10};
use tickback_catalog::standard::{Turn, turns};
use tickback_catalog::{Dice, Sample, observe, reroll};
use tickback_tests::catalog::{check, empty_game, game, seeds};
use tickback_tests::game::Game;

use crate::properties::seeded;
use crate::types::{bytes, game_of, round_trip};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_type_comes_back_over_any_other_value_and_into_an_empty_world(saved: u64, later: u64) {
        let mut game = game(saved);
        let (seen, hash) = (observe(&game.world), game.hash());
        let bytes = game.capture().to_bytes();
        let snapshot = UntrustedSnapshot::new(&bytes).validate(game.store.schema()).unwrap();
        reroll(&mut game.world, &mut Dice(later));
        assert_eq!(game.hash() == hash, observe(&game.world) == seen);
        for mut game in [game, empty_game()] {
            game.restore(&snapshot);
            assert_eq!(observe(&game.world), seen);
            assert_eq!((game.hash(), game.capture().to_bytes()), (hash, bytes.clone()));
        }
    }
}

#[test]
fn a_change_to_any_byte_is_refused_or_restored_exactly() {
    let seed = seeds().swap_remove(1);
    let changed = |position: usize| {
        let mut input = seed.clone();
        input[position] ^= [1, 0x80, 0xff][position % 3];
        check(&input)
    };
    // A generator's state is long and all alike, and the other types come first.
    let positions = (0..seed.len()).filter(|position| *position < 1500 || position % 16 == 0);
    assert_eq!(positions.map(changed).collect::<BTreeSet<_>>(), [false, true].into());
}

pub fn holding<T: Persist + Send + Sync>(value: T) -> (Game, hecs::Entity) {
    let mut game = game_of::<T>();
    let id = game.spawn((value,));
    let entity = game.entity(id);
    (game, entity)
}

/// How often a capture, a hash and a restore allocate, with `change` before the restore.
pub fn allocations<T: Persist + Send + Sync>(value: T, change: impl FnOnce(&mut T)) -> u64 {
    let (mut game, entity) = holding(value);
    let bound = game.store.size_bound(&game.world).with_spare_heap_bytes(1024);
    game.store.warm_up(&mut game.world, bound);
    let (mut arena, hash) = (Arena::new(2, bound), game.hash());
    let capturing =
        count(|| _ = arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap());
    change(&mut game.world.get::<&mut T>(entity).unwrap());
    let restoring = count(|| {
        assert_ne!(game.hash(), hash);
        game.restore(arena.get(Tick(0)).unwrap());
        assert_eq!(game.hash(), hash);
    });
    capturing + restoring
}

/// Why `forged` is refused as a `T`, as a value and as a snapshot of another build.
pub fn refusal<T: Persist + Send + Sync>(valid: T, forged: impl Persist) -> String {
    let reason = decode_value::<T>(&bytes(&forged)).err().expect("it is refused").to_string();
    let old = bytes(&valid);
    let (mut game, _) = holding(valid);
    let snapshot = game.capture();
    // Cells and tails lie apart in a snapshot, and a list's length stays.
    let skipped = if T::HAS_TAIL { T::SIZE } else { 0 };
    let sealed = tickback_tests::forge::edited(&snapshot.to_bytes(), |payload| {
        tickback_tests::forge::replace(payload, &old[skipped..], &bytes(&forged)[skipped..]);
    });
    let untyped = tickback::SchemaInfo::from_bytes(game.store.schema().as_bytes()).unwrap();
    let unchecked = UntrustedSnapshot::new(&sealed).validate(&untyped).unwrap();
    let error = game.store.restore(&mut game.world, &unchecked, TransientPolicy::Keep).unwrap_err();
    assert!(error.to_string().contains(&reason), "{error}");
    assert_eq!(game.capture(), snapshot);
    reason
}

/// What a save of `old` holds for a build in which the type is `New`.
pub fn loaded_as<New: Persist + Clone + Send + Sync>(
    old: impl Persist + Send + Sync,
) -> Result<New, String> {
    let save = SaveFile::encode(&holding(old).0.capture(), &SaveOptions::default()).unwrap();
    let mut game = game_of::<New>();
    let loaded = SaveFile::parse(&save).unwrap().load(game.store.schema(), LoadOptions::default());
    game.restore(&loaded.map_err(|error| error.to_string())?.snapshot);
    Ok(game.world.query_mut::<&New>().into_iter().next().unwrap().clone())
}

#[test]
fn the_bytes_are_as_the_format_says() {
    assert_eq!(bytes(&(7usize, -2isize, Wrapping(1usize))), bytes(&(7u64, -2i64, 1u64)));
    assert_eq!(bytes(&Duration::new(3, 4)), bytes(&(3u64, 4u32)));
    assert_eq!(bytes(&(1u8..2, 3u8.., ..4u8, ..=5u8, .., 6u8..=7)), [1, 2, 3, 4, 5, 6, 7, 0]);
    assert_eq!(
        bytes(&[Bound::Included(7u8), Bound::Excluded(8), Bound::Unbounded]),
        [0, 7, 1, 8, 2, 0]
    );
    assert_eq!(bytes(&[Ok(7u8), Err(8u16)]), [0, 7, 0, 1, 8, 0]);
    assert_eq!(bytes(&[Ordering::Less, Ordering::Equal, Ordering::Greater]), [0, 1, 2]);
    assert_eq!(bytes(&(Reverse(1u8), Saturating(2u8))), [1, 2]);
    assert_eq!(bytes(&PathBuf::from("a").join("b")), bytes(&"a/b".to_owned()));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn indices_and_their_wrappers_are_copied_as_memory() {
    #[derive(Persist)]
    #[repr(C)]
    struct Slot(usize, Wrapping<isize>, Reverse<u64>, Saturating<usize>);
    assert!(Slot::PLAIN.holds());
    round_trip(&[(usize::MAX, isize::MIN), (0, isize::MAX)]);
}

#[test]
fn a_save_moves_between_types_that_hold_the_same() {
    assert_eq!(loaded_as::<usize>(7u32), Ok(7));
    assert_eq!(loaded_as::<Box<[u16]>>(vec![1u8, 2]), Ok([1, 2].into()));
    assert_eq!(loaded_as::<Cow<'static, str>>(Box::<str>::from("a")), Ok("a".into()));
    assert_eq!(loaded_as::<PathBuf>("a/b".to_owned()), Ok("a/b".into()));
    assert_eq!(loaded_as::<Reverse<u8>>(7u8), Ok(Reverse(7)));
    let heap = loaded_as::<BinaryHeap<u16>>(vec![1u8, 3, 2]).unwrap();
    assert_eq!(heap.peek(), Some(&3));
}

#[test]
fn an_exhausted_range_stays_exhausted_however_it_got_there() {
    fn all_ways<T: Persist + Clone + PartialEq + std::fmt::Debug + Send + Sync>(
        range: RangeInclusive<T>,
    ) where
        RangeInclusive<T>: DoubleEndedIterator,
    {
        let ways: [fn(&mut RangeInclusive<T>); 5] = [
            |_| (),
            |range| range.for_each(drop),
            |range| range.rev().for_each(drop),
            |range| _ = range.nth(9),
            |range| _ = range.nth_back(9),
        ];
        round_trip(&ways.map(|way| {
            let mut range = range.clone();
            way(&mut range);
            range
        }));
    }
    all_ways(254..=u8::MAX);
    all_ways(i128::MIN..=i128::MIN);
    all_ways(0..=2usize);
    all_ways('a'..='c');
}

#[test]
fn what_no_value_could_have_written_is_refused_before_the_world_is_touched() {
    assert!(refusal(Duration::new(77, 5), (77u64, 1_000_000_000u32)).contains("nanoseconds"));
    assert!(refusal(71..=79u32, (71u32, 79u32, true)).contains("exhausted"));
    assert!(refusal(0.5..=0.5f32, (0.5f32, 0.5f32, true)).contains("exhausted"));
    assert!(refusal(BinaryHeap::from([77u16, 66, 55]), vec![77u16, 66, 88]).contains("heap order"));

    let Rand10 { pcg32, mcg, i, chacha8, .. } = Rand10::new(&mut Dice(1));
    assert!(refusal(pcg32, (1u64, 2u64)).contains("PCG"));
    assert!(refusal(mcg, 0u128).contains("PCG"));
    assert!(refusal(i, [0u64; 4]).contains("zeros"));
    assert!(refusal(chacha8, ([1u8; 32], 0u64, 1u128 << 68)).contains("past the end"));
    let Rand8 { pcg64, a, .. } = Rand8::new(&mut Dice(1));
    assert!(refusal(pcg64, (1u128, 0u128)).contains("PCG"));
    assert!(refusal(a, [0u32; 2]).contains("zeros"));
}

#[test]
fn ties_pop_in_the_same_order_after_a_restore() {
    let drain = |mut heap: BinaryHeap<Turn>| -> Vec<u16> {
        heap.push(Turn { time: 1, actor: 999 });
        std::iter::from_fn(|| heap.pop()).map(|turn| turn.actor).collect()
    };
    for steps in 0..60 {
        let dice = &mut Dice(steps.into());
        let heap = turns(dice, steps);
        let (mut game, entity) = holding(heap.clone());
        let snapshot = game.capture();
        game.world.insert_one(entity, turns(dice, 30)).unwrap();
        game.restore(&snapshot);
        assert_eq!(drain(game.world.remove_one(entity).unwrap()), drain(heap));
    }
}

#[test]
fn a_heap_of_handles_survives_the_revival_of_their_entities() {
    /// The box keeps the handle out of the item's cell.
    type Turns<Key> = BinaryHeap<(Key, Box<hecs::Entity>)>;

    /// The keys and entities, as they pop after every entity has got a handle in the reverse order.
    fn revived<Key: Persist + Ord + Copy + Send + Sync>(
        keys: [Key; 6],
    ) -> (Vec<(Key, usize)>, bool) {
        let (mut game, holder) = holding(Turns::<Key>::new());
        let ids = [(); 6].map(|()| game.spawn(()));
        let old = ids.map(|id| game.entity(id));
        let turns: Turns<Key> = keys.into_iter().zip(old.map(Box::new)).collect();
        game.world.insert_one(holder, turns).unwrap();
        let sealed = game.capture().to_bytes();
        let snapshot = UntrustedSnapshot::new(&sealed).validate(game.store.schema()).unwrap();
        ids.into_iter().for_each(|id| game.despawn(id));
        game.restore(&snapshot);
        let (new, is_exact) = (ids.map(|id| game.entity(id)), game.hash() == snapshot.state_hash());
        assert!(old.is_sorted() && !new.is_sorted());
        let mut turns: Turns<Key> = game.world.remove_one(holder).unwrap();
        let popped: Vec<_> = std::iter::from_fn(|| turns.pop()).collect();
        assert!(popped.iter().rev().is_sorted());
        let place = |entity| new.iter().position(|other| *other == entity).unwrap();
        (popped.into_iter().map(|(key, entity)| (key, place(*entity))).collect(), is_exact)
    }

    let expected = vec![(9, 1), (7, 4), (5, 2), (4, 5), (3, 0), (1, 3)];
    assert_eq!(revived([3u8, 9, 5, 1, 7, 4]), (expected, true));
    // Ordered by the handles alone, it is still accepted, and is a heap of the same items.
    let mut places: Vec<_> = revived([(); 6]).0.into_iter().map(|((), place)| place).collect();
    places.sort();
    assert_eq!(places, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_heap_is_rebuilt_when_remapped_ids_change_its_order() {
    let ids = [1, 2, 3].map(|index| PersistentId::derived("turn", index));
    let (mut game, _) = holding(BinaryHeap::from(ids));
    let (low, high) = (*ids.iter().min().unwrap(), *ids.iter().max().unwrap());
    let swap = |id| [(low, high), (high, low)].iter().find(|it| it.0 == id).map_or(id, |it| it.1);
    let remapped = game.capture().remap_ids(swap).unwrap();
    game.restore(&remapped);
    assert_eq!(game.capture(), remapped);
    let heaps = game.world.query_mut::<&BinaryHeap<PersistentId>>();
    assert_eq!(heaps.into_iter().next().unwrap().peek(), Some(&high));
}

#[test]
#[cfg(unix)]
fn a_path_that_is_not_text_fails_a_capture_and_spoils_no_snapshot() {
    use std::os::unix::ffi::OsStrExt;
    let (mut game, entity) = holding(PathBuf::from("maps/cave"));
    let mut buffer = SnapshotBuffer::new();
    let snapshot = game.store.capture_into(&game.world, &mut buffer).unwrap().clone();
    let odd = PathBuf::from(std::ffi::OsStr::from_bytes(b"maps/cav\xff"));
    game.world.insert_one(entity, odd).unwrap();
    let error = game.store.capture_into(&game.world, &mut buffer).unwrap_err().to_string();
    assert!(error.contains(r#"the path "maps/cav\xFF" is not UTF-8"#), "{error}");
    assert!(game.store.state_hash(&game.world).is_err());
    assert_eq!(buffer.get(), Some(&snapshot));
    game.restore(&snapshot);
    assert_eq!(game.capture(), snapshot);
}

#[test]
fn heap_values_are_restored_in_place() {
    let dice = &mut Dice(1);
    assert_eq!(allocations(turns(dice, 50), BinaryHeap::clear), 0);
    assert_eq!(allocations(turns(dice, 50), |heap| heap.extend(turns(dice, 50))), 0);
    assert_eq!(allocations(Box::<[_]>::from(["a".to_owned()]), |items| items[0].push('b')), 0);
    assert_eq!(allocations(Box::<str>::from("abc"), |text| text.make_ascii_uppercase()), 0);
    assert_eq!(allocations(Cow::from("abc"), |text| text.to_mut().clear()), 0);
    assert_eq!(allocations(PathBuf::from("a/b"), |path| _ = path.pop()), 0);
    assert_eq!(allocations(Ok::<_, u8>(vec![1u8]), |it| it.as_mut().unwrap().clear()), 0);
    let unchanged = (Cow::from("abc"), "a".to_owned()..="b".to_owned());
    assert_eq!(allocations((unchanged, 1..=1u8), |(_, range)| _ = range.next()), 0);
}

#[test]
fn generators_never_allocate() {
    let dice = &mut Dice(1);
    assert_eq!(allocations(Rand8::new(dice), |all| all.advance(1)), 0);
    assert_eq!(allocations(Rand9::new(dice), |all| all.advance(1)), 0);
    assert_eq!(allocations(Rand10::new(dice), |all| all.advance(1)), 0);
    assert_eq!(allocations(Fast::new(dice), |Fast(generator)| _ = generator.bool()), 0);
}

#[test]
fn a_generator_goes_on_from_every_place_in_its_buffer() {
    fn from_every_place<T: Sample>(advance: fn(&mut T, u8)) {
        let mut all = T::new(&mut Dice(2));
        for _ in 0..65 {
            assert_eq!(decode_value::<T>(&bytes(&all)).unwrap().observe(), all.observe());
            advance(&mut all, 1);
        }
    }
    from_every_place(Rand8::advance);
    from_every_place(Rand9::advance);
    from_every_place(Rand10::advance);
}

#[test]
fn a_save_survives_an_upgrade_of_rand() {
    // The crates' `fill_bytes` differ between versions, so the measure is a twin of the same seed.
    let nine = Rand9::new(&mut Dice(3));
    let (eight, ten) = (Rand8::new(&mut Dice(3)), Rand10::new(&mut Dice(3)));
    assert_eq!(loaded_as::<Rand10>(nine).unwrap().observe(), ten.observe());
    let some = loaded_as((eight.pcg32, eight.mcg, eight.chacha20, eight.j));
    assert!(some == Ok((ten.pcg32, ten.mcg, ten.chacha20, ten.j)));
}

/// `values` must be in the order that deriving `Ord` on their saved form gives.
pub fn assert_key_order<T: Persist>(values: &[T]) {
    for (first, left) in values.iter().enumerate() {
        for (second, right) in values.iter().enumerate() {
            assert_eq!(count(|| assert_eq!(T::key_order(left, right), first.cmp(&second))), 0);
        }
    }
}

#[test]
fn keys_are_ordered_by_their_saved_form() {
    assert_key_order(&[-300isize, -1, 0, 256]);
    assert_key_order(&[Duration::new(0, 256), Duration::new(1, 1), Duration::new(256, 0)]);
    assert_key_order::<Range<u16>>(&[1..2, 1..256, 2..2]);
    assert_key_order(&[1..=2u16, 1..=256, 2..=2]);
    assert_key_order(&[Reverse(1u16), Reverse(256)]);
    assert_key_order(&[Ok(1u16), Ok(256), Err(0u8)]);
    assert_key_order(&["", "ab", "b"].map(Box::<str>::from));
    assert_key_order(&["", "ab", "b"].map(Cow::from));
    assert_key_order(&["a.b", "a/b", "b"].map(PathBuf::from));
    assert_key_order(&[vec![], vec![1u16], vec![1, 0], vec![256]].map(Vec::into_boxed_slice));
    assert_key_order(&[vec![], vec![1u16], vec![1, 0], vec![256]].map(BinaryHeap::from));
}

#[test]
fn a_named_type_is_registered_as_it_is() {
    let schema =
        Schema::builder().resource::<Duration>().resource_as(Saved::<usize>::named("turn"));
    assert!(schema.build().unwrap().find("Duration").is_some());
}
