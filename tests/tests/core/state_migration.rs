//! A migration reads and writes the whole state, and either all of it happens or none.

use std::error::Error;

use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{
    DecodeError, Draft, Limits, LoadOptions, Loaded, MigrateError, Saved, SchemaBuilder,
    SchemaError, Scope,
};
use tickback_tests::game::{Game, Glow, Health, Position, Rng, Sprite, Stunned};
use tickback_tests::upgrading::{
    Bag, Follower, Mana, Marks, Treasury, Unit, new_schema, new_types, old, old_game,
};

fn load(state: &Snapshot, schema: SchemaBuilder<Hecs>) -> Result<Loaded, MigrateError> {
    state.migrate(&schema.build().unwrap(), LoadOptions::default())
}

/// Builds by hand, in a plain world, what the migrations are to give.
fn model(old: &Game) -> Game {
    let (mut new, mut gold) = (Game::with_schema(new_types()), 0);
    old.handles().iter().for_each(|_| _ = new.store.reserve_id());
    for (id, entity) in old.handles() {
        let (entity, mut parts) = (old.world.entity(entity).unwrap(), hecs::EntityBuilder::new());
        if entity.has::<old::Bag>() {
            continue;
        }
        if let Some(unit) = entity.get::<&old::Unit>() {
            parts.add(Unit { health: unit.health.into() });
            (unit.mana > 0).then(|| parts.add(Mana(unit.mana)));
            gold += u64::from(unit.gold);
        }
        if let Some(pet) = entity.get::<&old::Pet>() {
            let speeds = pet.0.into_iter().map(f64::from).collect();
            let pet = PersistentId::derived("pet", id.to_bits());
            new.world.spawn((pet, Follower { leader: id, speeds }));
        }
        if let Some(marks) = entity.get::<&old::Marks>() {
            parts.add(Marks(marks.0.iter().map(|mark| Some(i32::from(*mark))).collect()));
        }
        for bag in old.world.query::<&old::Bag>().iter().filter(|bag| bag.owner == id) {
            let item =
                |(key, (a, b)): (&char, &(u8, i8))| (key.to_string(), [(*a).into(), (*b).into()]);
            parts.add(Bag(bag.items.iter().map(item).collect()));
        }
        entity.get::<&Position>().map(|position| parts.add(*position));
        entity.has::<Sprite>().then(|| parts.add(Sprite(0)));
        new.world.spawn(parts.add(id).build());
    }
    new.store.insert_resource(Treasury(gold)).unwrap();
    new
}

#[test]
fn values_move_between_components_resources_and_entities_as_in_a_model() {
    for seed in 0..40 {
        let mut old = old_game(seed, seed as usize);
        let (saved, expected) = (old.capture(), model(&old).capture());
        let Loaded { snapshot, report, .. } = load(&saved, new_schema()).unwrap();
        let all = Scope::all_entities().resource::<Treasury>().resource::<Rng>();
        assert_eq!(snapshot.narrowed(&all), expected.narrowed(&all), "seed {seed}");
        assert_eq!(snapshot.state_hash(), expected.state_hash());
        assert_eq!(report.state_migrations, ["bag", "pet", "unit"]);
        assert!(report.new_resources.is_empty() && report.dropped_fields.is_empty());

        let is_untouched = |id: &PersistentId| {
            let has = |state: &Snapshot, name| {
                state.find(*id).is_none_or(|row| row.value(name).is_some())
            };
            ["unit", "pet", "bag"].iter().all(|name| !has(&saved, name) && !has(&snapshot, name))
        };
        assert!(saved.ids().filter(is_untouched).eq(snapshot.ids().filter(is_untouched)));

        let mut game = Game::with_schema(new_schema());
        game.restore(&snapshot);
        assert_eq!(game.capture(), snapshot);

        let scoped = load(&saved.narrowed(&Scope::all_entities()).unwrap(), new_schema()).unwrap();
        let scope = Scope::all_entities().resource::<Treasury>();
        assert_eq!(Ok(scoped.snapshot), expected.narrowed(&scope));
    }
}

fn base() -> SchemaBuilder<Hecs> {
    Schema::builder().resource::<Rng>().component::<Position>()
}

fn with_health() -> Snapshot {
    let mut game = Game::with_schema(base().component::<Health>());
    game.spawn((Health(7),));
    game.capture()
}

const FIRST: PersistentId = PersistentId::from_bits(1);

#[test]
fn a_step_runs_only_for_states_that_are_old_enough_and_is_no_part_of_the_fingerprint() {
    let fingerprint = |schema: SchemaBuilder<Hecs>| schema.build().unwrap().fingerprint();
    assert_eq!(fingerprint(new_schema()), fingerprint(new_types()));

    let today = load(&old_game(1, 9).capture(), new_schema()).unwrap().snapshot;
    let tomorrow = load(&today, new_schema().component::<Stunned>()).unwrap();
    assert!(
        tomorrow.report.state_migrations.is_empty() && tomorrow.snapshot.diff(&today).is_empty()
    );

    let error = new_types().state_migration::<Unit>(|_| Ok(())).build().unwrap_err();
    assert!(matches!(error, SchemaError::StateMigrationNotOld { name, .. } if name == "unit"));
    assert!(new_types().state_migration::<u32>(|_| Ok(())).build().is_err());
}

#[test]
fn steps_chain_with_one_another_and_with_the_migrations_of_types() {
    #[derive(Persist)]
    #[persist(name = "health", version = 2)]
    struct Doubled(u32);
    #[derive(Persist)]
    struct Interim(u32);
    #[derive(Persist)]
    #[persist(name = "score")]
    struct OldScore(u32);
    #[derive(Debug, PartialEq, Persist)]
    #[persist(name = "score", version = 2)]
    struct Score(u64);

    let schema = base()
        .resource::<Score>()
        .migration(|Health(health)| Ok(Doubled(health * 2)))
        .migration(|OldScore(score)| Ok(Score(u64::from(score) * 10)))
        .state_migration::<Doubled>(|draft| {
            let Doubled(health) = draft.take(FIRST)?.ok_or("no health")?;
            Ok(draft.insert_resource(Interim(health + 1))?)
        })
        .state_migration::<Interim>(|draft| {
            let Interim(value) = draft.take_resource()?.ok_or("no value")?;
            assert!(draft.resource::<Interim>()?.is_none() && !draft.is_scoped());
            Ok(draft.insert_resource(OldScore(value))?)
        });
    let Loaded { snapshot, report, .. } = load(&with_health(), schema).unwrap();
    assert_eq!((snapshot.resource(), snapshot.entity_count()), (Some(Score(150)), 1));
    assert_eq!(report.migrated_types, ["health", "score"]);
}

#[test]
fn registered_names_and_stand_ins_reach_every_saved_type() {
    #[derive(Persist)]
    #[persist(name = "sprite")]
    struct HasSprite;
    let schema = base()
        .component_as(Saved::<u64>::named("points"))
        .local("sprite", |_| Sprite(0))
        .state_migration::<Health>(|draft| {
        assert!(draft.remove::<Health>(FIRST)? && !draft.remove::<Health>(FIRST)?);
        draft.insert(FIRST, 5u64)?;
        Ok(draft.insert(FIRST, HasSprite)?)
    });
    let state = load(&with_health(), schema).unwrap().snapshot;
    let row = state.find(FIRST).unwrap();
    assert!(row.get() == Some(5u64) && row.table().has::<Sprite>());
}

#[test]
fn untouched_entities_keep_their_order_when_others_join_their_table() {
    let mut game = Game::with_schema(base().component::<Health>().component::<Stunned>());
    let place = Position { x: 0.0, y: 0.0 };
    let ids = [
        game.spawn((place, Health(1))),
        game.spawn((Stunned,)),
        game.spawn((place, Glow(1))),
        game.spawn((place,)),
    ];
    let schema = base().component::<Stunned>();
    let schema = schema.state_migration::<Health>(|draft| Ok(_ = draft.remove::<Health>(FIRST)?));
    let state = load(&game.capture(), schema).unwrap().snapshot;
    assert!(state.ids().eq([1, 2, 3, 0].map(|index| ids[index])));
}

#[test]
fn every_mistake_is_a_typed_error() {
    type Step = fn(&mut Draft<'_>) -> Result<(), Box<dyn Error + Send + Sync>>;
    #[derive(Persist)]
    #[persist(name = "health")]
    struct Narrow(u8);
    let fail = |step: Step| {
        let schema = base().state_migration::<Health>(step).build().unwrap();
        let limits = Limits::default().with_entities(3);
        with_health().migrate(&schema, LoadOptions::default().with_limits(limits)).unwrap_err()
    };
    let text = |step| fail(step).to_string();

    assert!(matches!(fail(|_| Ok(())), MigrateError::UnknownType { name, .. } if name == "health"));
    assert!(matches!(
        fail(|_| Err("too old".into())),
        MigrateError::StateMigration { name, reason, .. } if name == "health" && reason == "too old"
    ));
    assert!(matches!(
        fail(|draft| Ok(_ = [draft.spawn("a", 0)?, draft.spawn("a", 0)?])),
        MigrateError::Invalid(DecodeError::DuplicateId(_))
    ));
    assert!(matches!(
        fail(|draft| (0..9).try_for_each(|index| Ok(_ = draft.spawn("a", index)?))),
        MigrateError::Invalid(DecodeError::OverLimit { .. })
    ));
    assert!(
        text(|draft| Ok(_ = draft.take::<Narrow>(FIRST)?))
            .starts_with("cannot load `health.0` on entity 1")
    );
    assert!(text(|draft| Ok(draft.insert(FIRST, 1u8)?)).contains("no saved name"));
    assert!(
        text(|draft| {
            draft.despawn(FIRST);
            Ok(draft.insert(FIRST, Stunned)?)
        })
        .contains("no such entity")
    );
    assert!(
        text(|draft| {
            draft.remove::<Health>(FIRST)?;
            Ok(draft.insert(FIRST, Rng(1))?)
        })
        .contains("is now a resource")
    );
}
