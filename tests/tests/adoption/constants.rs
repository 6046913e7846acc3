//! `&'static` and `Arc` references, saved as keys.

use std::sync::Arc;

use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{Constant, LoadOptions, Saved, SchemaBuilder, SchemaError, UntrustedSnapshot};
use tickback_allocations::count;

use crate::game;

struct Spell {
    name: &'static str,
}

impl Constant for Spell {}

static SPELLS: [Spell; 2] = [Spell { name: "spark" }, Spell { name: "frost" }];

trait Brain: Send + Sync {
    fn think(&self) -> u8;
}

impl Brain for u8 {
    fn think(&self) -> u8 {
        *self
    }
}

impl Constant for dyn Brain {}

#[derive(Persist)]
struct Wizard {
    title: &'static str,
    known: Vec<&'static Spell>,
    brain: Arc<dyn Brain>,
    #[persist(default = &SPELLS[1])]
    favourite: &'static Spell,
}

fn schema(spells: usize, brain: &Arc<dyn Brain>) -> SchemaBuilder<Hecs> {
    Schema::builder()
        .component::<Wizard>()
        .strings(["the Grey", "the White"])
        .constants(SPELLS[..spells].iter().map(|spell| (spell.name, spell)))
        .constants([("brain", brain.clone())])
}

fn wizard(brain: &Arc<dyn Brain>) -> Wizard {
    let known = vec![&SPELLS[1], &SPELLS[0]];
    Wizard { title: "the Grey", known, brain: brain.clone(), favourite: &SPELLS[0] }
}

#[test]
fn they_roll_back_without_allocating_and_load_into_another_builds_own() {
    let [ours, theirs] = [1u8, 2].map(|it| Arc::new(it) as Arc<dyn Brain>);
    let mut game = game(schema(2, &ours));
    let id = game.spawn((wizard(&ours),));
    let bound = game.store.size_bound(&game.world);
    game.store.warm_up(&mut game.world, bound);
    let mut arena = Arena::new(1, bound);
    let allocations = count(|| {
        arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap();
        let wizard = game.world.query_one_mut::<&mut Wizard>(game.entity(id)).unwrap();
        wizard.known.swap(0, 1);
        wizard.title = "the White";
        game.restore(arena.get(Tick(0)).unwrap());
    });
    assert_eq!(allocations, 0);

    let mut other = crate::game(schema(2, &theirs));
    let read = UntrustedSnapshot::new(&game.capture().to_bytes()).validate(other.store.schema());
    other.restore(&read.unwrap());
    for (game, thought) in [(game, 1), (other, 2)] {
        let wizard = game.world.get::<&Wizard>(game.entity(id)).unwrap();
        assert_eq!((wizard.title, wizard.brain.think()), ("the Grey", thought));
        assert!(std::ptr::eq(wizard.known[0], &SPELLS[1]));
    }
}

#[test]
fn an_unknown_key_is_named_and_the_world_is_untouched() {
    let brain: Arc<dyn Brain> = Arc::new(1u8);
    let (mut rich, mut poor) = (game(schema(2, &brain)), game(schema(1, &brain)));
    rich.spawn((wizard(&brain),));
    let snapshot = rich.capture();
    let errors = [
        poor.store
            .restore(&mut poor.world, &snapshot, TransientPolicy::Keep)
            .unwrap_err()
            .to_string(),
        snapshot.migrate(poor.store.schema(), LoadOptions::default()).unwrap_err().to_string(),
    ];
    assert!(errors.iter().all(|it| it.contains("Spell` with the key \"frost\"")), "{errors:?}");
    assert!(poor.world.is_empty());
}

#[test]
fn a_value_that_is_not_registered_fails_the_capture() {
    let brain: Arc<dyn Brain> = Arc::new(1u8);
    let strangers = [
        (Wizard { title: "the Brown", ..wizard(&brain) }, "\"the Brown\""),
        (wizard(&(Arc::new(1u8) as _)), "Brain>` is not among the schema's constants"),
    ];
    for (wizard, words) in strangers {
        let mut game = game(schema(2, &brain));
        game.spawn((wizard,));
        let error = game.store.capture(&game.world).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_copy_is_found_by_the_types_own_comparison() {
    let schema = Schema::builder().resource_as(Saved::<&'static [u8]>::named("route"));
    let mut game = game(schema.constants([("north", &[1u8, 2][..])]));
    game.store.insert_resource::<&'static [u8]>(vec![1, 2].leak()).unwrap();
    assert_eq!(game.capture().resource::<&'static [u8]>(), Some(&[1, 2][..]));
}

#[test]
fn a_save_with_strings_and_without_a_field_loads_into_constants() {
    #[derive(Persist)]
    #[persist(name = "Wizard")]
    struct Old {
        title: String,
        known: Vec<String>,
        brain: String,
    }
    let mut old = game(Schema::builder().component::<Old>());
    let id = old.spawn((Old { title: "the White".into(), known: vec![], brain: "brain".into() },));
    let mut new = game(schema(2, &(Arc::new(1u8) as _)));
    let loaded = old.capture().migrate(new.store.schema(), LoadOptions::default()).unwrap();
    new.restore(&loaded.snapshot);
    assert_eq!(new.world.get::<&Wizard>(new.entity(id)).unwrap().favourite.name, "frost");
}

#[test]
fn a_schema_without_its_constants_or_with_clashing_keys_is_refused() {
    let error = Schema::builder().component::<Wizard>().strings([]).build().unwrap_err();
    assert!(
        matches!(error, SchemaError::NoConstants { constant, .. } if constant.ends_with("Spell"))
    );
    for clash in [("spark", &SPELLS[1]), ("ember", &SPELLS[0])] {
        let error = schema(1, &(Arc::new(1u8) as _)).constants([clash]).build().unwrap_err();
        assert!(matches!(error, SchemaError::DuplicateConstant { .. }), "{error}");
    }
}

#[test]
fn values_without_a_size_share_an_address_and_are_told_apart_by_comparison() {
    trait Tactic: Sync + Send {
        fn name(&self) -> char;
    }
    struct Named<const NAME: char>;
    impl<const NAME: char> Tactic for Named<NAME> {
        fn name(&self) -> char {
            NAME
        }
    }
    impl Constant for dyn Tactic {
        fn is_same(&self, other: &Self) -> bool {
            self.name() == other.name()
        }
    }
    type Held = &'static dyn Tactic;

    let [a, b, c]: [Held; 3] = [&Named::<'a'>, &Named::<'b'>, &Named::<'c'>];
    let schema = Schema::builder().resource_as(Saved::<Held>::named("tactic"));
    let mut game = game(schema.constants([("a", a), ("b", b)]));
    let saved = [a, b, c].map(|tactic| {
        game.store.insert_resource(tactic).unwrap();
        Some(game.store.capture(&game.world).ok()?.resource::<Held>()?.name())
    });
    assert_eq!(saved, [Some('a'), Some('b'), None]);
}

#[test]
fn in_an_input_it_is_an_error_that_says_what_to_send() {
    let written = tickback::encode_value(&&SPELLS[0], &mut Vec::new()).unwrap_err();
    let read = tickback::decode_value::<&'static str>(&[0; 4]).unwrap_err();
    assert!([written, read].iter().all(|it| it.to_string().contains("put its key in an input")));
}
