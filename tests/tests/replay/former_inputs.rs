//! Inputs of another type play as the commands that were recorded, or not at all.

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::{
    BuildMismatch, Ghost, GhostOptions, Log, PlayError, PlayOptions, Player, Position,
    RecordOptions, Recorder, Replayer, ReplayerError,
};
use tickback::rollback::{Inputs, PlayerId};
use tickback_tests::game::{Game, Health};

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "command")]
enum Old {
    Buy(u8),
    Sell(u8),
    Greet(PersistentId),
    Sing,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "command")]
enum New {
    Greet(Option<PersistentId>),
    Sell(u32),
    #[persist(renamed_from = "Buy")]
    Purchase(u32),
}

const HERO: PersistentId = PersistentId::from_bits(1);

fn record<I: Persist>(inputs: &[I]) -> Log {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let options = RecordOptions::new("1").with_inputs::<I>();
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    for (tick, input) in (0..).map(Tick).zip(inputs) {
        recorder.record_tick(tick, &mut game.store, &game.world).unwrap();
        recorder.record_input(tick, input).unwrap();
    }
    recorder.finish().unwrap()
}

struct Collector<I>(Vec<I>);

impl<I: Persist> Replayer<Hecs> for Collector<I> {
    type Input = I;

    fn apply(
        &mut self,
        _: &mut Store,
        _: &mut World,
        _: Position,
        input: I,
    ) -> Result<(), ReplayerError> {
        self.0.push(input);
        Ok(())
    }

    fn step(&mut self, _: &mut Store, _: &mut World, _: Tick) -> Result<(), ReplayerError> {
        Ok(())
    }
}

fn play<I: Persist>(log: &Log, options: PlayOptions) -> Result<Vec<I>, PlayError> {
    let mut game = Game::default();
    let mut player = Player::with_replayer(log, &game.store, options, Collector(Vec::new()))?;
    while player.advance(&mut game.store, &mut game.world).map_err(|error| error.cause)?.is_some() {
    }
    assert!(matches!(player.mismatches(), [.., BuildMismatch::Input { .. }]));
    Ok(std::mem::take(&mut player.replayer_mut().0))
}

fn later() -> PlayOptions {
    PlayOptions::new("2").allow_other_build()
}

#[test]
fn another_input_type_is_refused_until_the_recorded_one_is_named() {
    let (log, mut game) = (record(&[Old::Buy(1)]), Game::default());
    for options in [later(), later().with_former_input::<u8>()] {
        let ghost = GhostOptions::new(options.clone()).with_inputs::<New>();
        let ghost = Ghost::spawn(&log, &mut game.store, &mut game.world, ghost);
        for error in [play::<New>(&log, options).unwrap_err(), ghost.unwrap_err()] {
            assert!(matches!(error, PlayError::WrongBuild { .. }));
            assert!(error.to_string().contains("with_former_input"), "{error}");
        }
    }
    assert!(play::<New>(&log, PlayOptions::new("2").with_former_input::<Old>()).is_err());
    assert!(play::<New>(&log, PlayOptions::new("1").with_former_input::<Old>()).is_ok());
}

#[test]
fn recorded_commands_are_matched_by_name() {
    let options = || later().with_former_input::<u8>().with_former_input::<Old>();
    let old = [Old::Buy(1), Old::Sell(2), Old::Greet(HERO)];
    let new = [New::Purchase(1), New::Sell(2), New::Greet(Some(HERO))];
    assert_eq!(play::<New>(&record(&old), options()).unwrap(), new);

    fn of_match<I>(input: I) -> Inputs<I> {
        Inputs::new().with_joined(PlayerId(0), None).with_player(PlayerId(1), Some(input))
    }
    let log = record(&old.map(of_match));
    assert_eq!(play::<Inputs<New>>(&log, options()).unwrap(), new.map(of_match));

    let error = play::<New>(&record(&[Old::Sing]), options()).unwrap_err();
    assert!(matches!(error, PlayError::Input { .. }), "{error}");
    assert!(
        error.to_string().contains("`command.Sing`: this build has no such variant"),
        "{error}"
    );
}

#[test]
fn a_ghost_delivers_former_inputs_with_their_ids_remapped() {
    let (log, mut game) = (record(&[Old::Sell(2), Old::Greet(HERO)]), Game::default());
    let options = GhostOptions::new(later().with_former_input::<Old>()).with_inputs::<New>();
    let mut ghost = Ghost::spawn(&log, &mut game.store, &mut game.world, options).unwrap();
    let mut inputs = Vec::<New>::new();
    let Game { store, world } = &mut game;
    while ghost.advance_with(store, world, |_, _, input| inputs.push(input)).unwrap().is_some() {}
    assert_eq!(inputs, [New::Sell(2), New::Greet(ghost.live_id(HERO))]);
}
