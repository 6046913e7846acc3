//! Motion with no rollback in it.

use std::collections::BTreeMap;

use tickback::prelude::*;
use tickback::presentation::{PresentOptions, Presenter};

use crate::rig::*;

#[test]
fn motion_does_not_lag_at_any_frame_rate() {
    for frames_per_tick in [0.3, 1.0, 2.4, 17.0] {
        let (mut rig, mut reached) = (Rig::moving(PresentOptions::default()), 5);
        for frame in 0..100 {
            let time = 5.0 + frame as f32 / frames_per_tick;
            while reached as f32 <= time {
                reached += 1;
                rig.reach(reached, &[(0, 10.0 * reached as f32)]);
            }
            let drawn = rig.draw(time.fract(), TICK).unwrap();
            assert!((drawn - 10.0 * time).abs() < 1e-3, "{drawn} at {time}");
        }
    }
}

#[test]
fn an_entity_appears_in_place_and_is_gone_at_once() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.reach(6, &[(1, 7.0)]);
    assert_eq!((rig.draw(0.25, TICK), rig.drawn(1)), (None, Some(7.0)));
    // The same id again does not slide from where it vanished.
    rig.reach(7, &[(0, -30.0), (1, 11.0)]);
    assert_eq!((rig.draw(0.25, TICK), rig.drawn(1)), (Some(-30.0), Some(8.0)));
}

#[test]
fn a_teleport_is_told_by_its_distance_or_by_the_game() {
    let mut rig = Rig::moving(PresentOptions::default().with_teleport_distance(20.0));
    rig.reach(6, &[(0, 70.0)]);
    assert_eq!(rig.draw(0.5, TICK), Some(60.0));
    rig.reach(7, &[(0, 91.0)]);
    assert_eq!(rig.draw(0.5, TICK), Some(91.0));
    rig.set_warps(0, 1);
    rig.reach(8, &[(0, 92.0)]);
    assert_eq!(rig.draw(0.5, TICK), Some(92.0));
    rig.reach(9, &[(0, 93.0)]);
    assert_eq!(rig.draw(0.5, TICK), Some(92.5));
}

#[test]
fn the_picture_holds_while_no_tick_runs() {
    let mut rig = Rig::moving(PresentOptions::default());
    let drawn = [0.75, 0.0, 0.25, 1.0, 0.5].map(|fraction| rig.draw(fraction, TICK).unwrap());
    assert_eq!(drawn, [47.5, 47.5, 47.5, 50.0, 50.0]);
}

#[test]
fn entities_keep_their_own_values_through_churn() {
    let (mut rig, mut random) = (Rig::new(PresentOptions::default()), Random(1));
    let mut before = BTreeMap::new();
    for tick in 0..300 {
        let mut now = BTreeMap::new();
        for number in 0..40 {
            if random.below(10) < if before.contains_key(&number) { 9 } else { 2 } {
                now.insert(number, random.below(1_000) as f32);
            }
        }
        let things = Vec::from_iter(now.clone());
        rig.set(&things);
        // Into another archetype, with a count that says nothing.
        things.iter().filter(|_| random.below(20) == 0).for_each(|it| rig.set_warps(it.0, 0));
        rig.reach(tick, &things);
        rig.draw(0.5, TICK);
        let halfway = |(number, to)| (id(number), (before.get(&number).unwrap_or(&to) + to) / 2.0);
        let wanted: BTreeMap<_, _> = things.into_iter().map(halfway).collect();
        assert_eq!(rig.presenter.iter().len(), wanted.len());
        assert_eq!(BTreeMap::from_iter(rig.presenter.iter().map(|(id, at)| (id, *at))), wanted);
        assert!(wanted.iter().all(|(id, at)| rig.presenter.get(*id) == Some(at)));
        before = now;
    }
}

#[test]
fn bad_numbers_do_no_lasting_harm() {
    let options = PresentOptions::default().with_teleport_distance(f32::NAN);
    for (fraction, drawn) in [(f32::NAN, 60.0), (f32::INFINITY, 60.0), (-3.0, 50.0)] {
        let mut rig = Rig::moving(options);
        rig.reach(6, &[(0, 60.0)]);
        assert_eq!(rig.draw(fraction, std::time::Duration::MAX), Some(drawn));
    }
    let mut rig = Rig::moving(options);
    rig.reach(6, &[(0, f32::NAN)]);
    rig.draw(0.5, TICK);
    rig.reach(6, &[(0, 60.0)]);
    assert_eq!(rig.draw(0.5, TICK), Some(60.0));
    rig.presenter.after_step(&rig.store, &rig.world, Tick(u64::MAX));
    rig.presenter.after_step(&rig.store, &rig.world, Tick(u64::MAX));
    assert_eq!(rig.draw(0.5, TICK), Some(60.0));
}

#[test]
fn an_id_that_is_there_twice_is_drawn_once() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.world.spawn_batch([0, 1, 1].map(|number| (id(number), Place(50.0)))).for_each(drop);
    for tick in [105, 106, 105, 106] {
        rig.presenter.after_step(&rig.store, &rig.world, Tick(tick));
        assert_eq!((rig.draw(0.5, TICK), rig.presenter.iter().len()), (Some(50.0), 2));
    }
}

#[test]
fn a_type_that_is_not_saved_is_refused() {
    struct Sprite;
    let error = Presenter::new(&new_store(), |_: &Sprite| 0.0_f32, PresentOptions::default());
    assert!(error.unwrap_err().to_string().contains("Sprite` is not a saved component"));
}
