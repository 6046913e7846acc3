//! A scope narrows capture, hash and restore, and leaves the rest alone.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use tickback::prelude::*;
use tickback::{Issuer, Scope, SnapshotBuffer};
use tickback_tests::game::{Rng, *};
use tickback_tests::oracle::{Op, decode};

fn capture(game: &mut Game, scope: &Scope) -> Snapshot {
    game.store.capture_scoped(&game.world, scope, &mut SnapshotBuffer::new()).unwrap().clone()
}

fn play(game: &mut Game, script: &[[u8; 3]]) -> BTreeMap<PersistentId, Seen> {
    for op in decode(script.as_flattened(), u8::MAX) {
        if let Op::Act(action) = op {
            game.act(action);
        }
    }
    game.seen().into_iter().map(|seen| (seen.id, seen)).collect()
}

proptest! {
    #![proptest_config(crate::properties::seeded(200))]

    #[test]
    fn listed_entities_go_back_and_all_others_stay(before in vec(any::<[u8; 3]>(), 0..60), after in vec(any::<[u8; 3]>(), 0..60), mask: u32, from_whole: bool) {
        let listed = |id: &PersistentId| id.to_bits() < 32 && mask >> id.to_bits() & 1 == 1;
        let scope = Scope::entities((1..32).map(PersistentId::from_bits).filter(listed));
        let mut game = Game::default();
        let mut expected = play(&mut game, &before);
        let (whole, part) = (game.capture(), capture(&mut game, &scope));
        assert_eq!(whole.narrowed(&scope).unwrap(), part);

        expected.retain(|id, _| listed(id));
        expected.extend(play(&mut game, &after).into_iter().filter(|(id, _)| !listed(id)));
        let resources = game.resources();
        game.store.restore_scoped(&mut game.world, if from_whole { &whole } else { &part }, &scope).unwrap();
        assert_eq!((play(&mut game, &[]), game.resources()), (expected, resources));
        assert_eq!(game.store.scoped_hash(&game.world, &scope).unwrap(), part.state_hash());
        assert!(game.handles().iter().all(|(id, entity)| game.entity(*id) == *entity));
        game.capture();
    }
}

#[test]
fn named_components_go_back_and_an_entitys_others_stay() {
    let (mut game, scope) = (Game::default(), Scope::all_entities().component::<Health>());
    let [hurt, healed, gone] = [1, 2, 3].map(|number| game.spawn((Health(number), Mood::Calm)));
    let snapshot = capture(&mut game, &scope);
    game.world.insert(game.entity(hurt), (Health(0), Mood::Fleeing(1))).unwrap();
    game.world.remove_one::<Health>(game.entity(healed)).unwrap();
    game.despawn(gone);
    let newcomer = game.spawn((Health(4), Mood::Fleeing(4)));
    game.spawn((Health(5), Sprite(1)));

    game.store.restore_scoped(&mut game.world, &snapshot, &scope).unwrap();
    let state: Vec<_> =
        play(&mut game, &[]).into_values().map(|seen| (seen.id, seen.health, seen.mood)).collect();
    let expected = [
        (hurt, Some(Health(1)), Some(Mood::Fleeing(1))),
        (healed, Some(Health(2)), Some(Mood::Calm)),
        (gone, Some(Health(3)), None),
        (newcomer, None, Some(Mood::Fleeing(4))),
    ];
    assert_eq!(state, expected);
}

#[test]
fn the_hashes_of_parts_combine_into_the_whole() {
    let mut game = tickback_tests::rich::game();
    let rest = Scope::entities([PersistentId::derived("region", 0)])
        .resource::<Rng>()
        .resource::<tickback_tests::rich::Weather>();
    let by_issuer =
        |issuer| Scope::all_entities().issued_by(Issuer(issuer)).counter(Issuer(issuer));
    let parts = [by_issuer(0), by_issuer(3), rest]
        .map(|scope| game.store.scoped_hash(&game.world, &scope).unwrap());
    assert_eq!(parts[0].combine(parts[1]).combine(parts[2]), game.hash());
}

#[test]
fn resources_and_counters_go_back_only_when_named() {
    let (mut game, scope) = (Game::default(), Scope::all_entities().holding::<Stunned>());
    game.spawn((Stunned,));
    let snapshot = game.capture();
    for (scope, rng, next) in
        [(scope.clone(), 2, "3"), (scope.resource::<Rng>().counter(Issuer::DEFAULT), 1, "2")]
    {
        game.spawn((Stunned,));
        game.store.insert_resource(Rng(2)).unwrap();
        let scope = Scope::from_bytes(&scope.to_bytes(game.store.schema()).unwrap()).unwrap();
        game.store.restore_scoped(&mut game.world, &snapshot, &scope).unwrap();
        assert_eq!(
            (game.world.len(), game.resources().0, &*game.store.reserve_id().to_string()),
            (1, Some(Rng(rng)), next)
        );
    }
}

#[test]
fn a_revived_id_is_never_handed_out_again() {
    let [mut source, mut target] = [Game::default(), Game::default()];
    let id = source.spawn((Health(1),));
    target
        .store
        .restore_scoped(&mut target.world, &source.capture(), &Scope::entities([id]))
        .unwrap();
    assert_ne!(target.spawn(()), id);
}

#[test]
fn a_scope_that_names_an_unregistered_type_is_refused() {
    let mut game = Game::default();
    let error = game
        .store
        .scoped_hash(&game.world, &Scope::all_entities().component::<Glow>())
        .unwrap_err()
        .to_string();
    assert!(error.ends_with("Glow`, which is not a component of the schema"), "{error}");
}

#[test]
fn an_entity_replaced_in_its_row_is_not_revived_beside_its_replacement() {
    let (mut game, id) = (Game::default(), PersistentId::derived("door", 0));
    let original = game.world.spawn((id, Health(1)));
    let snapshot = game.capture();
    game.world.despawn(original).unwrap();
    game.world.spawn((id, Health(2)));
    game.store.restore_scoped(&mut game.world, &snapshot, &Scope::all_entities()).unwrap();
    assert_eq!(game.capture(), snapshot);
}

#[test]
fn a_counter_that_moves_past_a_revived_id_hides_no_entity_from_look_ups() {
    let mut game = Game::default();
    let empty = game.capture();
    let [_, revived] = [1, 2].map(|number| game.spawn((Health(number),)));
    let later = game.capture();
    game.restore(&empty);
    game.capture();

    let id = game.store.reserve_id();
    let entity = game.world.spawn((id, Health(3)));
    game.store.restore_scoped(&mut game.world, &later, &Scope::entities([revived])).unwrap();
    assert_eq!(game.store.entity(&game.world, id), Some(entity));
}
