//! Playing a log by the clock. In every log, entity 0 is at twice the tick.

use std::time::Duration;

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::presentation::{Cue, PresentOptions};
use tickback::replay::{
    Log, OutcomesOnly, PlayOptions, Playback, Player, RecordOptions, Recorder, Replay, Replayer,
    StepReplayer,
};
use tickback::rollback::{Driver, Inputs, PlayerId, RollbackOptions, Step};

use crate::rig::*;

const FIRST: u64 = 10;
const LAST: u64 = 200;

fn outcomes() -> Log {
    let mut rig = Rig::new(PresentOptions::default());
    let mut recorder = Recorder::in_memory(&rig.store, RecordOptions::new("test")).unwrap();
    for tick in FIRST..=LAST {
        rig.set(&[(0, 2.0 * tick as f32)]);
        recorder.record_outcome(Tick(tick), &mut rig.store, &rig.world).unwrap();
    }
    recorder.finish().unwrap()
}

fn inputs() -> Log {
    let (mut store, mut world) = (new_store(), World::new());
    let options = RecordOptions::new("test").with_inputs::<Inputs<i8>>();
    let mut recorder = Recorder::in_memory(&store, options.with_checkpoint_interval(25)).unwrap();
    let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    driver.join(PlayerId(0), Tick(0)).unwrap();
    for tick in 0..LAST {
        driver.add_input(PlayerId(0), Tick(tick), Some(2)).unwrap();
        recorder.record_confirmed(&driver.advance(&mut store, &mut world, race).unwrap()).unwrap();
    }
    recorder.finish().unwrap()
}

struct Viewer<R> {
    rig: Rig,
    player: Player<R>,
    playback: Playback,
    jumps: u32,
}

impl<R: Replayer<Hecs>> Viewer<R> {
    fn new(log: &Log, replayer: R) -> Self {
        let rig = Rig::new(PresentOptions::default());
        let player = Player::with_replayer(log, &rig.store, PlayOptions::new("test"), replayer);
        Self { rig, player: player.unwrap(), playback: Playback::new(TICK), jumps: 0 }
    }

    fn try_frame(&mut self, elapsed: Duration) -> Result<Option<f32>, tickback::replay::SeekError> {
        let Rig { store, world, presenter } = &mut self.rig;
        self.playback.update(&mut self.player, store, world, elapsed, |store, world, cue| {
            self.jumps += u32::from(cue == Cue::Jumped);
            presenter.follow(store, world, cue);
        })?;
        Ok(self.rig.drawn(0))
    }

    fn frame(&mut self, elapsed: Duration) -> f32 {
        self.try_frame(elapsed).unwrap().unwrap()
    }

    fn check_every_speed(mut self) {
        let (mut random, mut moment) = (Random(3), 100.0);
        self.playback.seek(Tick(100));
        assert_eq!(self.frame(TICK / 2), 200.0);
        for _ in 0..60 {
            let speed = [0.125, 0.0, 1.0, 3.5, -0.125, -1.0, -3.5][random.below(7) as usize];
            self.playback.set_speed(speed);
            let jumps = self.jumps;
            for _ in 0..=random.below(12) {
                moment += speed / 2.0;
                assert_eq!(self.frame(TICK / 2), 2.0 * moment, "at the speed {speed}");
            }
            assert!(speed < 0.0 || self.jumps == jumps, "playing on needs no seek");
        }
        self.playback.set_speed(1.0);
        for tick in [30, 31, 180] {
            self.playback.seek(Tick(tick));
            assert_eq!(self.frame(TICK / 2), 2.0 * tick as f32);
            assert_eq!(self.frame(TICK / 2), 2.0 * tick as f32 + 1.0);
        }
        assert_eq!(self.frame(TICK * 100), 2.0 * LAST as f32);
        assert_eq!(self.frame(TICK / 2), 2.0 * LAST as f32);
    }
}

#[test]
fn a_log_of_outcomes_is_smooth_at_every_speed_and_a_seek_snaps() {
    Viewer::new(&outcomes(), OutcomesOnly).check_every_speed();
}

#[test]
fn a_log_of_inputs_is_smooth_at_every_speed_and_a_seek_snaps() {
    let replayer = StepReplayer::new(race as fn(&mut Store, &mut World, &mut Step<i8>));
    Viewer::new(&inputs(), replayer).check_every_speed();
}

#[test]
fn odd_speeds_and_timesteps_stay_within_the_log() {
    let mut viewer = Viewer::new(&outcomes(), OutcomesOnly);
    let [first, last] = [FIRST, LAST].map(|tick| 2.0 * tick as f32);
    for timestep in [TICK, Duration::ZERO] {
        viewer.playback = Playback::new(timestep);
        assert_eq!(viewer.frame(TICK), first);
        for (speed, drawn) in [(f32::INFINITY, last), (f32::NAN, last), (f32::MIN, first)] {
            viewer.playback.set_speed(speed);
            assert_eq!([viewer.frame(Duration::MAX), viewer.frame(NO_TIME)], [drawn; 2]);
        }
    }
}

#[test]
fn it_notices_that_the_player_was_moved() {
    let mut viewer = Viewer::new(&outcomes(), OutcomesOnly);
    viewer.frame(TICK);
    let Rig { store, world, .. } = &mut viewer.rig;
    viewer.player.seek(store, world, Tick(90), TransientPolicy::Keep).unwrap();
    assert_eq!(viewer.frame(TICK / 2), 21.0);
}

#[test]
fn a_failure_is_reported_once_and_pauses() {
    // Without a replayer, only the checkpoints can be reached.
    let mut viewer = Viewer::new(&inputs(), OutcomesOnly);
    viewer.playback.seek(Tick(30));
    assert!(viewer.try_frame(TICK).is_err());
    assert!(viewer.try_frame(TICK).is_ok());
    assert_eq!(viewer.playback.speed(), 0.0);
    viewer.playback.seek(Tick(50));
    assert_eq!(viewer.frame(TICK), 100.0);
}

#[test]
fn a_world_rewinds_its_own_history_and_goes_on_from_there() {
    let mut rig = Rig::new(PresentOptions::default());
    let mut replay = Replay::in_memory(&rig.store, RecordOptions::new(""), OutcomesOnly).unwrap();
    for tick in 0..=20 {
        rig.set(&[(0, 2.0 * tick as f32)]);
        replay.recorder_mut().record_outcome(Tick(tick), &mut rig.store, &rig.world).unwrap();
    }
    let mut playback = Playback::new(TICK);
    playback.seek(Tick(u64::MAX));
    playback.set_speed(-0.5);
    for drawn in [40.0, 39.0, 38.0, 37.0, 36.0, 35.0] {
        let Rig { store, world, presenter } = &mut rig;
        let follow = |store: &_, world: &mut _, cue| presenter.follow(store, &*world, cue);
        replay.play(&mut playback, store, world, TICK, follow).unwrap();
        assert_eq!(rig.drawn(0), Some(drawn));
    }
    assert_eq!(replay.resume().unwrap().map(|at| at.tick()), Some(Tick(18)));
}
