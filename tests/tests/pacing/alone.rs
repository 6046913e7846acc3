//! A pacer with no peers: counting, bounds, and steering.

use std::collections::VecDeque;
use std::time::Duration;

use tickback::pacing::{Pacer, PacingOptions};
use tickback_tests::game::Rng;

use crate::network::TIMESTEP;

fn pacer() -> Pacer {
    Pacer::new(TIMESTEP, PacingOptions::default())
}

#[test]
fn no_time_is_lost_at_any_frame_rate() {
    let (mut pacer, mut rng) = (pacer(), Rng(1));
    let (mut total, mut ticks) = (Duration::ZERO, 0);
    for _ in 0..100_000 {
        let elapsed = Duration::from_nanos(rng.below(100_000_000) as u64);
        (total, ticks) = (total + elapsed, ticks + pacer.update(elapsed));
        assert_eq!(pacer.fraction(), (total - TIMESTEP * ticks).div_duration_f32(TIMESTEP));
    }
}

#[test]
fn a_stall_is_not_paid_back_later() {
    let mut pacer = pacer();
    assert_eq!([Duration::from_secs(5), TIMESTEP, TIMESTEP].map(|it| pacer.update(it)), [8, 1, 1]);
}

#[test]
fn one_steer_is_worked_off_once() {
    for ahead in [-300.0, -20.0, -2.5, 0.25, 3.0, 40.0] {
        let mut pacer = pacer();
        pacer.steer(9.0);
        pacer.steer(ahead);
        let frames = Vec::from_iter((0..600).map(|_| pacer.update(TIMESTEP)));
        let gained = frames.iter().sum::<u32>() as f32 + pacer.fraction() - 600.0;
        assert!((gained + ahead).abs() < 0.01, "{ahead}: {gained}");
        assert!(frames.iter().all(|ticks| *ticks <= 8));
        assert!(frames.windows(3).all(|three| three != [0; 3]));
    }
}

/// As for a client, which hears from its server a round trip later how early its inputs came.
#[test]
fn steering_by_late_and_noisy_measurements_settles() {
    for (start, late_frames) in [(-120.0, 6), (-120.0, 18), (60.0, 12), (5.0, 30)] {
        let (mut pacer, mut rng) = (pacer(), Rng(2));
        let (mut ticks, mut reports) = (0, VecDeque::new());
        for frame in 1..=900 {
            ticks += pacer.update(TIMESTEP.mul_f64(1.005));
            let ahead = start + ticks as f32 + pacer.fraction() - frame as f32;
            assert!(frame < 360 || ahead.abs() < 0.6, "from {start}, frame {frame}: {ahead}");
            reports.push_back(ahead + rng.below(200) as f32 / 100.0 - 1.0);
            if reports.len() > late_frames {
                pacer.steer(reports.pop_front().unwrap());
            }
        }
    }
}

#[test]
fn no_argument_makes_it_panic_or_pass_its_bounds() {
    let times = [Duration::ZERO, Duration::from_nanos(1), TIMESTEP, Duration::MAX];
    let floats = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, -1.0, 0.0];
    for (timestep, float) in times.into_iter().flat_map(|time| floats.map(|float| (time, float))) {
        for count in [0, 3, u32::MAX] {
            let options = PacingOptions::default()
                .with_max_stretch(float)
                .with_max_ticks_per_frame(count)
                .with_input_delay(count..=1)
                .with_allowed_prediction(count);
            let mut pacer = Pacer::new(timestep, options);
            for elapsed in times.repeat(3) {
                pacer.steer(float);
                assert!(pacer.update(elapsed) <= count.clamp(1, 1024));
                assert!((0.0..=1.0).contains(&pacer.fraction()));
                assert!(pacer.statistics().speed().is_finite());
                assert_eq!(pacer.input_delay(), count.min(64));
            }
        }
    }
}
