//! Single corrections, with the exact values that they must give.

use tickback::presentation::PresentOptions;

use crate::rig::*;

/// Entity 0 turns out to have been 16 further on since tick 3.
fn correct(rig: &mut Rig) {
    (3..=5).for_each(|tick| rig.reach(tick, &[(0, 10.0 * tick as f32 + 16.0)]));
}

fn corrected(options: PresentOptions) -> Rig {
    let mut rig = Rig::moving(options);
    correct(&mut rig);
    rig
}

#[test]
fn an_error_halves_with_each_half_life_while_motion_goes_on() {
    let mut rig = corrected(PresentOptions::default());
    assert_eq!(rig.draw(0.5, NO_TIME), Some(45.0));
    assert_eq!(rig.draw(1.0, HALF_LIFE), Some(66.0 - 8.0));
    rig.reach(6, &[(0, 76.0)]);
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(71.0 - 4.0));
    assert_eq!(rig.draw(1.0, HALF_LIFE * 9), Some(76.0));
}

#[test]
fn the_frame_rate_does_not_change_the_easing() {
    let mut rig = corrected(PresentOptions::default());
    (0..50).for_each(|_| _ = rig.draw(0.5, HALF_LIFE / 50));
    assert!((rig.drawn(0).unwrap() - 53.0).abs() < 1e-3);
}

#[test]
fn a_second_correction_starts_from_what_was_shown() {
    let mut rig = corrected(PresentOptions::default());
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(53.0));
    (4..=5).for_each(|tick| rig.reach(tick, &[(0, 1.0)]));
    assert_eq!(rig.draw(0.5, NO_TIME), Some(53.0));
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(27.0));
}

#[test]
fn a_rollback_that_changes_nothing_causes_no_lag() {
    let mut rig = Rig::moving(PresentOptions::default());
    (2..=6).for_each(|tick| rig.reach(tick, &[(0, 10.0 * tick as f32)]));
    assert_eq!(rig.draw(0.5, NO_TIME), Some(55.0));
}

#[test]
fn a_rollback_of_one_tick_keeps_the_tick_before() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.reach(5, &[(0, 40.0)]);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(45.0));
    assert_eq!(rig.draw(0.5, HALF_LIFE * 11), Some(40.0));
}

#[test]
fn it_snaps_past_the_distance() {
    let options = PresentOptions::default();
    assert_eq!(corrected(options.with_snap_distance(16.0)).draw(0.5, NO_TIME), Some(45.0));
    assert_eq!(corrected(options.with_snap_distance(15.0)).draw(0.5, NO_TIME), Some(61.0));
    assert_eq!(corrected(options.with_teleport_distance(15.0)).draw(0.5, NO_TIME), Some(61.0));
    assert_eq!(corrected(options.with_half_life(NO_TIME)).draw(0.5, NO_TIME), Some(61.0));
}

#[test]
fn it_is_switched_at_run_time() {
    let mut rig = corrected(PresentOptions::default());
    rig.presenter.set_smoothing(false);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(61.0));
    (4..=5).for_each(|tick| rig.reach(tick, &[(0, 1.0)]));
    assert_eq!(rig.draw(0.5, NO_TIME), Some(1.0));
    rig.presenter.set_smoothing(true);
    correct(&mut rig);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(1.0));
}

#[test]
fn it_follows_an_id_across_a_new_handle() {
    let mut rig = Rig::moving(PresentOptions::default());
    let handle = rig.store.entity(&rig.world, id(0));
    // Its spawn turns out to have been later.
    rig.reach(4, &[(1, 0.0)]);
    rig.reach(5, &[(1, 0.0), (0, 5.0)]);
    assert_ne!(rig.store.entity(&rig.world, id(0)), handle);
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(25.0));
}

#[test]
fn a_revived_entity_is_where_it_should_be_and_moves_at_once() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.reach(6, &[]);
    assert_eq!(rig.draw(0.5, TICK), None);
    rig.reach(5, &[(0, 0.0)]);
    rig.reach(6, &[(0, 2.0)]);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(1.0));
}

#[test]
fn a_teleport_that_a_rollback_finds_or_undoes_snaps() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.set_warps(0, 1);
    correct(&mut rig);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(61.0));
    // The same teleport again does not spoil the easing of another error.
    (3..=5).for_each(|tick| rig.reach(tick, &[(0, 65.0)]));
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(63.0));
    rig.set_warps(0, 0);
    (3..=5).for_each(|tick| rig.reach(tick, &[(0, 10.0 * tick as f32)]));
    assert_eq!(rig.draw(0.5, NO_TIME), Some(45.0));
}

#[test]
fn an_authoritys_state_is_eased_to_at_any_depth() {
    for from in 1..=5 {
        let mut rig = Rig::moving(PresentOptions::default());
        rig.restore(from, &[(0, 10.0 * from as f32 + 16.0)]);
        (from + 1..=5).for_each(|tick| rig.reach(tick, &[(0, 10.0 * tick as f32 + 16.0)]));
        assert_eq!(rig.draw(1.0, NO_TIME), Some(50.0), "from tick {from}");
        assert_eq!(rig.draw(1.0, HALF_LIFE), Some(58.0), "from tick {from}");
    }
}

#[test]
fn a_jump_in_time_is_eased_in_either_direction() {
    let mut rig = Rig::moving(PresentOptions::default());
    rig.restore(50, &[(0, 5.0)]);
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(25.0));
    // A loop that goes back and stays there is not waited for.
    rig.reach(1, &[(0, 1.0)]);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(25.0));
    rig.reach(2, &[(0, 1.0)]);
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(13.0));
    rig.reach(3, &[(0, 3.0)]);
    assert_eq!(rig.draw(0.5, HALF_LIFE), Some(2.0 + 6.0));
}

#[test]
fn a_snap_forgets_everything() {
    let mut rig = corrected(PresentOptions::default());
    rig.set(&[(0, 4.0)]);
    rig.presenter.snap(&rig.store, &rig.world);
    assert_eq!((rig.drawn(0), rig.draw(0.5, NO_TIME)), (Some(4.0), Some(4.0)));
    rig.reach(0, &[(0, 6.0)]);
    assert_eq!(rig.draw(0.5, NO_TIME), Some(5.0));
}
