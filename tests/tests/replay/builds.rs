//! Logs from another build, schema or world.

use hecs::World;
use tickback::LoadOptions;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::{
    BuildMismatch, Log, PlayError, PlayOptions, Player, Position, Recorder, Replayer, ReplayerError,
};
use tickback_tests::game::{Game, Health, schema_builder};
use tickback_tests::replays::{BUILD, Level, Rules};

use crate::seeking::recorded;

#[derive(Debug, PartialEq, Persist)]
#[persist(name = "health", version = 2)]
struct Hearts(u64);

struct OtherRules;

impl Replayer<Hecs> for OtherRules {
    type Input = Hearts;

    fn apply(
        &mut self,
        _: &mut Store,
        _: &mut World,
        _: Position,
        _: Hearts,
    ) -> Result<(), ReplayerError> {
        Err("no input of this type was recorded".into())
    }

    fn step(&mut self, _: &mut Store, _: &mut World, _: Tick) -> Result<(), ReplayerError> {
        Ok(())
    }
}

#[test]
fn inputs_from_another_build_are_refused_by_fingerprint_unless_overridden() {
    #[derive(Persist)]
    struct Added;

    let (session, log) = recorded(Level::Inputs, 10, 20);
    let (mut same, grown) =
        (Game::default(), Game::with_schema(schema_builder().component::<Added>()));
    let refusals = [
        (
            "build",
            Player::with_replayer(&log, &same.store, PlayOptions::new("later"), Rules::default())
                .err(),
        ),
        (
            "schema",
            Player::with_replayer(&log, &grown.store, PlayOptions::new(BUILD), Rules::default())
                .err(),
        ),
        (
            "input",
            Player::with_replayer(&log, &same.store, PlayOptions::new(BUILD), OtherRules).err(),
        ),
    ];
    for (which, error) in refusals {
        let error = error.unwrap();
        assert!(
            matches!(&error, PlayError::WrongBuild { mismatches, .. } if mismatches.len() == 1)
        );
        assert!(error.to_string().contains(&format!("the {which} fingerprint differs")), "{error}");
    }

    let options = PlayOptions::new("later").allow_other_build();
    let mut player = Player::with_replayer(&log, &same.store, options, Rules::default()).unwrap();
    assert!(
        matches!(player.mismatches(), [BuildMismatch::Build { recorded, .. }] if recorded == BUILD)
    );
    let position =
        player.seek(&mut same.store, &mut same.world, Tick(19), TransientPolicy::Keep).unwrap();
    assert_eq!(same.capture(), session.truth[&position]);
}

fn rising_health() -> Log {
    let mut game = Game::default();
    let id = game.spawn((Health(0),));
    let mut recorder = Recorder::in_memory(&game.store, Level::Outcomes.options(4)).unwrap();
    for tick in 0..10 {
        game.world.get::<&mut Health>(game.entity(id)).unwrap().0 = tick;
        recorder.record_outcome(Tick(tick.into()), &mut game.store, &game.world).unwrap();
    }
    recorder.finish().unwrap()
}

#[test]
fn outcomes_follow_the_migrations_of_saves() {
    let log = rising_health();
    let options =
        PlayOptions::new("later").with_load_options(LoadOptions::default().skip_unknown_types());
    let unmigrated =
        Store::new(Schema::builder().component::<Hearts>().build().unwrap(), WorldId(1));
    let error = Player::new(&log, &unmigrated, options.clone()).unwrap_err();
    assert!(
        matches!(error, PlayError::WrongSchema { .. }) && error.to_string().contains("health"),
        "{error}"
    );

    let schema = Schema::builder()
        .component::<Hearts>()
        .migration(|old: Health| Ok(Hearts(u64::from(old.0) * 10)));
    let (mut store, mut world) = (Store::new(schema.build().unwrap(), WorldId(1)), World::new());
    let mut player = Player::new(&log, &store, options).unwrap();
    assert!(matches!(
        player.mismatches(),
        [BuildMismatch::Build { .. }, BuildMismatch::Schema { .. }]
    ));
    for tick in [7, 2, 8] {
        player.seek(&mut store, &mut world, Tick(tick), TransientPolicy::Keep).unwrap();
        player.advance(&mut store, &mut world).unwrap();
        assert!(world.query_mut::<&Hearts>().into_iter().eq([&Hearts(tick * 10 + 10)]));
    }
}

#[test]
fn another_worlds_log_is_played_only_on_purpose() {
    let (log, mut world) = (rising_health(), World::new());
    let mut store = Store::new(schema_builder().build().unwrap(), WorldId(2));
    assert!(matches!(
        Player::new(&log, &store, PlayOptions::new(BUILD)),
        Err(PlayError::WrongWorld { .. })
    ));
    let mut player =
        Player::new(&log, &store, PlayOptions::new(BUILD).allow_other_world()).unwrap();
    player.seek(&mut store, &mut world, Tick(6), TransientPolicy::Keep).unwrap();
    assert!(world.query_mut::<&Health>().into_iter().eq([&Health(6)]));
}
