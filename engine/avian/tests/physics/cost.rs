//! What the plugin's rebuilding costs.

use std::time::{Duration, Instant};

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

use crate::behaviour::plain_avian;
use crate::peer::Peer;
use crate::pile;

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn count_asleep(world: &mut World) -> usize {
    world.query::<&Sleeping>().iter(world).count()
}

/// The two take turns, so that a busy machine slows both alike.
#[test]
#[ignore = "a measurement"]
fn a_step_against_plain_avian() {
    const BODIES: usize = 200;
    let (mut peer, mut plain) = (Peer::plain(), plain_avian());
    pile::fill(peer.world(), BODIES);
    pile::fill(plain.world_mut(), BODIES);
    let profile = if cfg!(debug_assertions) { "with" } else { "without" };
    println!("{BODIES} bodies, {profile} debug assertions; medians of 60 steps");

    for (phase, asleep, time_to_sleep) in [("awake", 0, f32::MAX), ("asleep", BODIES, 0.5)] {
        for world in [peer.world(), plain.world_mut()] {
            world.insert_resource(TimeToSleep(time_to_sleep));
        }
        let mut samples = Vec::new();
        for tick in 0..2000 {
            let is_settled =
                tick >= 60 && [peer.world(), plain.world_mut()].map(count_asleep) == [asleep; 2];
            let ours = time(|| peer.run(1));
            let theirs = time(|| plain.world_mut().run_schedule(Simulation));
            samples.extend(is_settled.then(|| [ours, theirs, time(|| drop(peer.capture()))]));
            if samples.len() == 60 {
                break;
            }
        }
        assert_eq!(samples.len(), 60, "the piles were not {phase} for long enough");
        let [ours, theirs, capture] = [0, 1, 2].map(|column| {
            samples.sort_by_key(|sample| sample[column]);
            samples[30][column]
        });
        let (ratio, bytes) = (ours.div_duration_f64(theirs), peer.capture().1.byte_len());
        println!(
            "{phase}: {ours:.2?} with the plugin, {theirs:.2?} without, {ratio:.2} times; \
             a capture takes {capture:.2?} and {bytes} bytes"
        );
    }
}
