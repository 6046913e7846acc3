//! Schemas made of what modules register.

use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{LoadOptions, Saved, SchemaBuilder, SchemaError};

use crate::game;

#[derive(Persist)]
struct Position(i32);

#[derive(Persist)]
struct Health(u8);

#[derive(Persist)]
struct Log(String);

#[derive(Persist)]
struct Axe;

#[derive(Persist)]
struct Bow;

fn logging<Old: Persist>(line: &'static str) -> SchemaBuilder<Hecs> {
    Schema::builder().resource::<Log>().state_migration::<Old>(move |draft| {
        let Log(log) = draft.resource()?.unwrap_or(Log(String::new()));
        Ok(draft.insert_resource(Log(log + line))?)
    })
}

fn movement() -> SchemaBuilder<Hecs> {
    Schema::builder().component::<Position>().persistent::<&Position>().with(logging::<Bow>("b"))
}

fn combat() -> SchemaBuilder<Hecs> {
    let own = Schema::builder().component::<Health>().component::<Position>();
    own.persistent::<&Health>().with(logging::<Axe>("a")).with(movement())
}

#[test]
fn parts_in_any_order_and_with_shared_types_give_one_schema() {
    let mut old = game(Schema::builder().component::<Axe>().component::<Bow>());
    let flat = Schema::builder().component::<Health>().component::<Position>().resource::<Log>();
    let flat = flat.persistent::<()>().build().unwrap();
    for schema in
        [combat().with(movement()), movement().with(combat()), Schema::builder().with(combat())]
    {
        let mut game = game(schema);
        assert_eq!(game.store.schema().fingerprint(), flat.fingerprint());
        let loaded = old.capture().migrate(game.store.schema(), LoadOptions::default()).unwrap();
        assert_eq!(loaded.snapshot.resource::<Log>().unwrap().0, "ab");

        game.world.spawn((Position(0),));
        game.world.spawn((Health(0),));
        assert_eq!(game.store.adopt(&mut game.world), Ok(2));
    }
}

#[test]
fn parts_that_disagree_and_repeats_within_a_part_are_refused() {
    let part = || Schema::builder().component::<Position>();
    let unhashed = Schema::builder().component_as(Saved::<Position>::named("Position").no_hash());
    for schema in [part().with(unhashed), part().with(part().component::<Position>())] {
        assert!(matches!(schema.build(), Err(SchemaError::DuplicateType(_))));
    }
}
