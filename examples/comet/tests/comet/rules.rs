//! The rules alone, under the sync test, which runs each tick again from a snapshot.

use comet::bot::Bot;
use comet::rules::{
    Body, Comet, Event, Input, Kind, Phase, Rewind, Score, Ship, Side, Tape, field, new_world,
};
use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{Inputs, RollbackOptions, SyncTest};

const WINDOW: u32 = 2;
const REWIND: Input = Input { x: 0, y: 0, dash: false, rewind: true };

struct Game {
    store: Store,
    world: World,
    tape: Tape,
    test: SyncTest<Input, Event>,
    bots: [Bot; 2],
}

impl Game {
    fn new(goals: [u8; 2]) -> Self {
        let (mut store, mut world) = new_world().unwrap();
        store.resource_mut::<Score>().unwrap().goals = goals;
        let options = RollbackOptions::default().with_window(WINDOW);
        let test = SyncTest::new(&mut store, &mut world, options).unwrap();
        let bots = Side::BOTH.map(|side| Bot::new(side, side.index() as u64));
        Self { tape: Tape::new(&store, &world, WINDOW), store, world, test, bots }
    }

    /// The bots play, but for what `left` says.
    fn tick(&mut self, left: Option<Input>) -> Vec<Kind> {
        assert!(self.test.tick() < Tick(3 * 3600), "no goal in three minutes");
        let [own, right] = self.bots.each_mut().map(|bot| bot.input(&self.world));
        let inputs = Inputs::new()
            .with_player(Side::Left.player(), left.or(Some(own)))
            .with_player(Side::Right.player(), Some(right));
        let events =
            self.test.advance(&mut self.store, &mut self.world, inputs, |store, world, step| {
                self.tape.step(store, world, step).unwrap()
            });
        events.unwrap().iter().map(|event| event.kind).collect()
    }

    fn bodies(&mut self) -> Vec<Body> {
        self.store.query_mut_by_id::<&Body>(&mut self.world).copied().collect()
    }

    fn resource<T: Copy + 'static>(&self) -> T {
        *self.store.resource().unwrap()
    }
}

#[test]
fn the_fifth_goal_wins_and_the_next_match_begins() {
    let (mut game, mut kinds) = (Game::new([4, 4]), Vec::new());
    while game.resource::<Score>().winner().is_none() {
        kinds.extend(game.tick(None));
        for (body, ship) in game.world.query_mut::<(&Body, Option<&Ship>)>() {
            let depth = ship.map_or(field::GOAL.x, |_| 0.0);
            let within = body.position.abs() - field::HALF;
            assert!(within.x <= depth && within.y <= 0.0, "{body:?}");
        }
    }
    let winner = game.resource::<Score>().winner().unwrap();
    assert_eq!(kinds.last(), Some(&Kind::Goal(winner)));
    assert!(kinds.iter().any(|kind| matches!(kind, Kind::Break(brick) if brick.side != winner)));
    while matches!(game.resource::<Score>().phase, Phase::Goal(..)) {
        game.tick(None);
    }
    assert_eq!(game.resource::<Score>().goals, [0; 2]);
    assert_eq!(game.world.query_mut::<&Comet>().into_iter().count(), 1);
    assert!(game.store.unsaved_components(&game.world).is_empty());
}

#[test]
fn rewinding_retraces_the_play_and_takes_back_a_goal_until_the_charge_is_spent() {
    let (mut game, mut past) = (Game::new([0, 0]), Vec::new());
    while game.resource::<Score>().goals == [0; 2] {
        past.push(game.bodies());
        game.tick(None);
    }
    for expected in past.iter().rev().skip(1).step_by(2).take(90) {
        game.tick(Some(REWIND));
        assert_eq!((&game.bodies(), game.resource::<Rewind>().by), (expected, Some(Side::Left)));
    }
    assert_eq!(game.resource::<Score>().goals, [0; 2]);
    for _ in 0..20 {
        game.tick(Some(REWIND));
        let rewind = game.resource::<Rewind>();
        assert_eq!((rewind.by, rewind.charge), (None, [0, Rewind::FULL]));
    }
}

#[test]
fn there_is_no_rewinding_past_the_start_and_no_input_is_too_large() {
    let mut game = Game::new([0, 0]);
    game.tick(Some(REWIND));
    assert_eq!(game.resource::<Rewind>().by, None);
    for _ in 0..200 {
        game.tick(Some(Input { x: i8::MIN, y: i8::MAX, dash: true, rewind: false }));
        assert!(game.bodies()[0].velocity.length() < 25.0);
    }
}
