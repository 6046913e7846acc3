//! Two apps whose clocks differ.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy_app::{App, FixedUpdate};
use bevy_ecs::prelude::*;
use ggrs::{Message, NonBlockingSocket, PlayerType, SessionBuilder, SessionState};
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin, GgrsSystems};
use tickback::bevy_0_20::{
    DriverPlugin, DriverSystems, LocalInputs, Pacing, PacingPlugin, PacingStatistics,
};
use tickback::pacing::{PacingNote, PacingOptions};
use tickback::prelude::Tick;
use tickback::rollback::RollbackOptions;

use crate::rig::*;

const CLOCKS: [f64; 2] = [1.005, 0.995];

/// Nothing for two steps, then a press of one step, numbered from 1.
fn press(mut steps: Local<u32>, mut inputs: ResMut<LocalInputs<u32>>) {
    *steps += 1;
    let input = if steps.is_multiple_of(3) { *steps / 3 } else { 0 };
    PLAYERS.into_iter().for_each(|player| inputs.set(player, input));
}

fn with_presses(mut app: App) -> App {
    app.add_systems(FixedUpdate, press.before(DriverSystems).before(GgrsSystems));
    app
}

/// Checks that no press was lost or doubled, and says by how many ticks the last was delayed.
fn delay_of_presses(app: &App, own: usize) -> u64 {
    let tally = &app.world().resource::<Presses>().0[own];
    assert!(tally.out_of_turn == 0 && tally.last > 50, "{tally:?}");
    tally.at.0 + 1 - u64::from(tally.last * 3)
}

type Packet = (Vec<(Tick, Option<u32>)>, Option<PacingNote>);

struct Driven {
    apps: [App; 2],
    frame: u64,
    in_flight: Vec<(u64, usize, Packet)>,
}

impl Driven {
    fn new(options: Option<PacingOptions>) -> Self {
        let apps = [0, 1].map(|own| {
            let mut app = with_presses(match options.clone() {
                Some(options) => app((DriverPlugin::<u32>::default(), PacingPlugin::new(options))),
                None => app(DriverPlugin::<u32>::default()),
            });
            start(&mut app, &[PLAYERS[own]], 24, 2);
            app
        });
        Self { apps, frame: 0, in_flight: Vec::new() }
    }

    fn run(&mut self, frames: u32, delay: u64) {
        for _ in 0..frames {
            self.frame += 1;
            for (own, app) in self.apps.iter_mut().enumerate() {
                let (me, other) = (PLAYERS[own], PLAYERS[1 - own]);
                frame(app, CLOCKS[own]);
                let due = self.in_flight.extract_if(.., |it| it.0 <= self.frame && it.1 == own);
                for (.., (inputs, note)) in due {
                    for (tick, input) in inputs {
                        running(app).driver_mut().add_input(other, tick, input).unwrap();
                    }
                    note.inspect(|it| app.world_mut().resource_mut::<Pacing>().add_note(other, it));
                }
                let note = app.world().get_resource::<Pacing>().map(|it| it.note_for(other));
                let running = running(app);
                let input = |tick| Some((tick, running.driver().input(me, tick)?.copied()));
                let ticks = (running.driver().tick().saturating_sub(8).0..).map(Tick);
                let packet = (ticks.map_while(input).collect(), note);
                self.in_flight.push((self.frame + delay, 1 - own, packet));
            }
        }
    }

    fn gap(&mut self) -> u64 {
        let [a, b] = self.apps.each_mut().map(|app| running(app).driver().tick().0);
        a.abs_diff(b)
    }
}

#[test]
fn the_plugin_keeps_driven_peers_at_one_tick() {
    let (mut unpaced, mut paced) = (Driven::new(None), Driven::new(Some(PacingOptions::default())));
    unpaced.run(600, 5);
    paced.run(600, 5);
    assert!(unpaced.gap() >= 5 && paced.gap() <= 1, "{} and {}", unpaced.gap(), paced.gap());
    assert_eq!(delay_of_presses(&paced.apps[0], 0), 2, "the match's own delay stays");

    let statistics = paced.apps[0].world().resource::<PacingStatistics>();
    let peer = statistics.peers()[0];
    assert!(peer.lead.abs() < 0.5 && (195..205).contains(&peer.round_trip.as_millis()), "{peer:?}");
    assert!(statistics.wrong_predictions() > 10 && statistics.speed() < 1.0);

    start(&mut paced.apps[0], &PLAYERS, 8, 0);
    frame(&mut paced.apps[0], 1.0);
    assert!(paced.apps[0].world().resource::<PacingStatistics>().peers().is_empty());
}

#[test]
fn a_driven_match_follows_the_round_trip_and_keeps_each_press() {
    let mut pair = Driven::new(Some(PacingOptions::default().with_input_delay(0..=6)));
    for (frames, expected) in [(1, 0), (10, 6), (1, 0)] {
        pair.run(300, frames);
        assert_eq!([0, 1].map(|own| delay_of_presses(&pair.apps[own], own)), [expected; 2]);
    }
}

type Inboxes = Arc<Mutex<[VecDeque<Message>; 2]>>;

struct Socket(usize, Inboxes);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        self.1.lock().unwrap()[*to].push_back(message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        self.1.lock().unwrap()[self.0].drain(..).map(|message| (1 - self.0, message)).collect()
    }
}

/// ggrs measures by the wall clock, so this takes real time.
#[test]
fn under_ggrs_a_gap_closes_with_no_notes_and_no_skipped_frames() {
    let inboxes = Inboxes::default();
    let mut sessions = [0, 1].map(|own| {
        SessionBuilder::<Types>::new()
            .with_max_prediction_window(24)
            .with_disconnect_timeout(Duration::from_secs(600))
            .add_player(PlayerType::Local, own)
            .and_then(|it| it.add_player(PlayerType::Remote(1 - own), 1 - own))
            .and_then(|it| it.start_p2p_session(Socket(own, inboxes.clone())))
            .unwrap()
    });
    for _ in 0..20 {
        sessions.iter_mut().for_each(|session| session.poll_remote_clients());
    }
    let mut apps = sessions.map(|session| {
        assert_eq!(session.current_state(), SessionState::Running);
        let pacing = PacingPlugin::new(PacingOptions::default().with_input_delay(3..=3));
        let mut app = with_presses(app((GgrsPlugin::<Types>::default(), pacing)));
        let running = GgrsMatch::<Types>::new(app.world_mut(), session, RollbackOptions::default());
        app.world_mut().insert_non_send(running);
        app
    });
    (0..10).for_each(|_| frame(&mut apps[0], 1.0));
    for _ in 0..500 {
        apps.iter_mut().zip(CLOCKS).for_each(|(app, clock)| frame(app, clock));
        std::thread::sleep(Duration::from_millis(8));
    }
    let [a, b] =
        apps.each_ref().map(|app| app.world().non_send::<GgrsMatch<Types>>().driver().tick());
    assert!(a.0.abs_diff(b.0) <= 2, "{a} and {b}");
    // A skipped frame would have lost a press, or shifted them.
    assert_eq!([0, 1].map(|own| delay_of_presses(&apps[own], own)), [3; 2]);
    assert_eq!(apps[0].world().resource::<PacingStatistics>().peers().len(), 1);
}
