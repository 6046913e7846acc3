//! The two threads: a writer that is slow or panics, and the wait at exit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tickback::autosave::{AutosaveError, AutosaveOptions, load_newest};
use tickback::prelude::*;
use tickback::{Adapter, CaptureError, Saved, ValueError};

use crate::game::*;

/// One for each test that holds the writer up. The writer meets the test there twice.
static GATES: [Barrier; 3] = [const { Barrier::new(2) }; 3];
static HAS_STALLED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];
const PLAIN: u8 = 10;
const FAILS_CHECK: u8 = 11;
const PANICS_IN_CHECK: u8 = 12;
const PANICS_IN_CAPTURE: u8 = 13;

/// What saving it does, or the gate at which the first check of it stalls.
struct Quirk(u8);

impl Adapter for Quirk {
    type Value = Self;
    type Saved = u8;

    fn save(value: &Self) -> u8 {
        assert_ne!(value.0, PANICS_IN_CAPTURE);
        value.0
    }

    fn load(saved: u8) -> Self {
        Self(saved)
    }

    fn check(&saved: &u8) -> Result<(), ValueError> {
        match saved {
            PLAIN => {}
            FAILS_CHECK => return Err(ValueError::new("it is cursed")),
            PANICS_IN_CHECK => panic!("quirk {saved}"),
            gate if !HAS_STALLED[usize::from(gate)].swap(true, Ordering::Relaxed) => {
                (0..2).for_each(|_| _ = GATES[usize::from(gate)].wait());
            }
            _ => {}
        }
        Ok(())
    }
}

fn quirky(options: &AutosaveOptions, quirk: u8) -> Game {
    let schema = Schema::builder().component::<Gold>();
    let schema = schema.component_as(Saved::<Quirk>::with::<Quirk>("quirk")).build().unwrap();
    let mut game = Game::with(options, schema, Quirk(quirk));
    game.store.spawn(&mut game.world, (Gold { coins: 0 },));
    game
}

fn set_quirk(game: &mut Game, quirk: u8) {
    game.world.query_mut::<&mut Quirk>().into_iter().for_each(|it| it.0 = quirk);
}

fn saved_coins(options: &AutosaveOptions, game: &Game) -> u32 {
    let found = load_newest(options, game.store.schema()).unwrap();
    found.newest().unwrap().snapshot().rows().find_map(|row| row.get::<Gold>()).unwrap().coins
}

#[test]
fn a_slow_writer_holds_nothing_up_and_gets_the_newest() {
    let (folder, options) = folder();
    let mut game = quirky(&options, 0);
    game.start_save(1);
    GATES[0].wait();
    (2..=1000).for_each(|tick| game.start_save(tick));
    let is_done = game.autosaver.wait(Duration::from_millis(20));
    let was_quiet = game.autosaver.next_report().is_none() && files(&folder).is_empty();
    GATES[0].wait();
    assert!(!is_done && was_quiet);
    let reports: Vec<_> = game.reports().iter().map(|it| (it.tick(), it.replaced())).collect();
    assert_eq!(reports, [(Some(Tick(1)), 0), (Some(Tick(1000)), 998)]);
    assert_eq!((saved_coins(&options, &game), files(&folder).len()), (1000, 2));
    assert!(game.autosaver.wait(Duration::ZERO) && game.autosaver.wait(Duration::MAX));
}

#[test]
fn a_capture_that_fails_or_panics_leaves_the_waiting_save() {
    let (_folder, options) = folder();
    let mut game = quirky(&options, 1);
    game.start_save(1);
    GATES[1].wait();
    game.start_save(2);
    set_quirk(&mut game, PANICS_IN_CAPTURE);
    let has_panicked = catch_unwind(AssertUnwindSafe(|| game.start_save(3))).is_err();
    set_quirk(&mut game, PLAIN);
    let taken = *game.world.query_mut::<&PersistentId>().into_iter().next().unwrap();
    game.world.spawn((taken,));
    game.start_save(4);
    GATES[1].wait();

    let [failed, first, second] = game.reports().try_into().unwrap();
    let error = failed.result().unwrap_err();
    assert!(matches!(error, AutosaveError::Capture(CaptureError::DuplicateId { .. })), "{error}");
    assert!(has_panicked && first.result().is_ok() && second.result().is_ok());
    assert_eq!((failed.tick(), saved_coins(&options, &game)), (Some(Tick(4)), 2));
}

#[test]
fn an_abandoned_writer_is_not_waited_for() {
    let (folder, options) = folder();
    let mut game = quirky(&options, 2);
    game.start_save(1);
    GATES[2].wait();
    game.autosaver.abandon();
    GATES[2].wait();
    let is_written = || {
        std::thread::sleep(Duration::from_millis(10));
        load_newest(&options, game.store.schema()).unwrap().newest().is_some()
    };
    assert!((0..6000).any(|_| is_written()), "{:?}", files(&folder));
}

#[test]
fn a_value_that_could_not_be_read_back_or_a_panic_is_reported_and_saving_goes_on() {
    let (folder, options) = folder();
    let mut game = quirky(&options, FAILS_CHECK);
    assert!(game.try_save(1).result().unwrap_err().to_string().contains("it is cursed"));
    set_quirk(&mut game, PANICS_IN_CHECK);
    let report = game.try_save(2);
    assert!(matches!(report.result(), Err(AutosaveError::Panicked(said)) if said == "quirk 12"));
    set_quirk(&mut game, PLAIN);
    assert_eq!([game.save(3)], *files(&folder));
}

#[test]
fn dropping_waits_for_the_last_save() {
    let (_folder, options) = folder();
    for round in 1..20 {
        let mut game = Game::new(&options);
        (0..round).for_each(|tick| game.start_save(100 * round + tick));
        drop(game);
        assert_eq!(newest_tick(&options), Some(101 * round - 1));
    }
}

#[test]
fn unread_reports_are_bounded_and_keep_the_failure() {
    let (_folder, options) = folder();
    let mut game = quirky(&options, FAILS_CHECK);
    for tick in 0..80 {
        game.start_save(tick);
        assert!(game.autosaver.wait(LONG));
        set_quirk(&mut game, PLAIN);
    }
    let ticks: Vec<_> = game.reports().iter().map(|report| report.tick().unwrap().0).collect();
    assert_eq!(ticks, [0].into_iter().chain(17..80).collect::<Vec<_>>());
}
