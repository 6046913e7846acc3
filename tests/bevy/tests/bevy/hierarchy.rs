use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use tickback::bevy_0_20::ParentLink;
use tickback::bevy_0_20::prelude::*;
use tickback::{RestoreError, RestoreMode, RestoredOrder, SaveFile, SaveOptions, Scope, hecs_0_11};

use crate::game::{Game, Health, Random, Sprite, Team};

/// Each entity's parent and persistent children, as Bevy has them.
fn families(game: &mut Game) -> BTreeMap<PersistentId, (Option<PersistentId>, Vec<PersistentId>)> {
    let mut query = game.world.query::<(&Persistent, Option<&ChildOf>, Option<&Children>)>();
    let id = |entity: Entity| game.world.entity(entity).get::<Persistent>().map(|found| found.id());
    let family = |(own, parent, children): (&Persistent, Option<&ChildOf>, Option<&Children>)| {
        let children = children.into_iter().flatten().filter_map(|child| id(*child));
        (own.id(), (parent.and_then(|parent| id(parent.parent())), children.collect()))
    };
    query.iter(&game.world).map(family).collect()
}

fn is_below(world: &World, entity: Entity, ancestor: Entity) -> bool {
    entity == ancestor
        || world.get::<ChildOf>(entity).is_some_and(|link| is_below(world, link.parent(), ancestor))
}

fn disturb(game: &mut Game, random: &mut Random) {
    let rows = game.rows::<()>();
    if rows.len() < 3 {
        game.spawn(Health(0));
        return;
    }
    let [a, b] = [(); 2].map(|()| game.entity(rows[random.below(rows.len())]));
    match random.below(12) {
        0 => _ = game.world.despawn(a),
        1 => _ = game.store.park(&mut game.world, rows[0]),
        2 => _ = game.world.entity_mut(a).remove::<ChildOf>(),
        3 => _ = game.world.entity_mut(a).insert(Team(random.below(2) as u8)),
        4 | 5 if !is_below(&game.world, a, b) => _ = game.world.entity_mut(a).insert_child(0, b),
        6 => {
            if let Some(mut children) = game.world.get_mut::<Children>(a) {
                let last = children.len() - 1;
                children.swap(random.below(last + 1), last);
            }
        }
        7 => _ = game.spawn(Health(1)),
        _ => _ = game.spawn((Health(2), ChildOf(a))),
    }
}

#[test]
fn random_forests_come_back_with_their_child_order_and_row_order() {
    type Leaves = (With<ChildOf>, Without<Children>, Without<Team>);
    type Branches = (With<ChildOf>, With<Children>, Without<Team>);
    for seed in 0..60 {
        let (mut game, mut random) = (Game::new(), Random(seed));
        for round in 0..4 {
            (0..25).for_each(|_| disturb(&mut game, &mut random));
            let (snapshot, expected) = (game.capture(), families(&mut game));
            let rows = (game.rows::<Leaves>(), game.rows::<Branches>());
            (0..random.below(20)).for_each(|_| disturb(&mut game, &mut random));
            let before: Vec<_> = game.store.in_id_order(&game.world).to_vec();
            if round == 2 {
                game = Game::new();
            }
            let mode = if round == 3 { RestoreMode::Spawn } else { RestoreMode::Reconcile };
            assert_eq!(
                game.restore_with(&snapshot, mode).order(),
                RestoredOrder::WithinArchetypes,
                "seed {seed}"
            );
            assert_eq!(families(&mut game), expected, "seed {seed}");
            assert_eq!((game.rows::<Leaves>(), game.rows::<Branches>()), rows, "seed {seed}");
            for (id, entity) in
                before.iter().filter(|(id, _)| round < 2 && expected.contains_key(id))
            {
                assert_eq!(game.entity(*id), *entity, "seed {seed}");
            }
        }
    }
}

#[test]
fn child_order_is_hashed_and_transient_children_are_not() {
    let mut game = Game::new();
    let parent = game.spawn(());
    let [first, second] = [(); 2].map(|()| game.spawn(ChildOf(parent)));
    let snapshot = game.capture();
    let sprite = game.world.spawn(Sprite(1)).id();
    game.world.entity_mut(parent).insert_child(1, sprite);
    assert_eq!(game.capture().state_hash(), snapshot.state_hash());
    game.world.get_mut::<Children>(parent).unwrap().swap(0, 2);
    assert_ne!(game.capture().state_hash(), snapshot.state_hash());
    game.restore(&snapshot);
    assert_eq!(**game.world.get::<Children>(parent).unwrap(), [first, sprite, second]);
}

#[test]
fn removing_a_parent_spares_surviving_children_and_takes_transient_ones() {
    let mut game = Game::new();
    let owner = game.spawn(());
    let sword = game.spawn((Sprite(1), ChildOf(owner)));
    let snapshot = game.capture();
    let thief = game.spawn(());
    game.world.entity_mut(thief).add_child(sword);
    let shadow = game.world.spawn(ChildOf(thief)).id();
    game.world.clear_trackers();
    assert_eq!(game.restore(&snapshot).revived(), []);
    assert_eq!(game.world.get(sword), Some(&ChildOf(owner)));
    assert_eq!(game.count::<Added<ChildOf>>(), 0);
    assert!(game.world.get_entity(shadow).is_err());
}

#[test]
fn an_unchanged_hierarchy_is_not_marked() {
    let mut game = Game::new();
    let parent = game.spawn(Health(1));
    game.spawn(ChildOf(parent));
    let snapshot = game.capture();
    game.spawn(Health(2));
    game.world.clear_trackers();
    game.restore(&snapshot);
    assert_eq!(game.count::<Or<(Changed<ChildOf>, Changed<Children>)>>(), 0);
}

#[test]
fn a_child_of_a_transient_keeps_it_or_gets_a_stand_in() {
    let mut game = Game::new();
    let level = game.world.spawn(Transient).id();
    let [stays, dies] = [(); 2].map(|()| game.spawn(ChildOf(level)));
    let (snapshot, dies_id) = (game.capture(), game.id(dies));
    game.world.despawn(dies);
    game.restore(&snapshot);
    assert_eq!(game.world.get(stays), Some(&ChildOf(level)));
    let stand_in = game.world.get::<ChildOf>(game.entity(dies_id)).unwrap().clone();

    assert_eq!(game.restore_with(&snapshot, TransientPolicy::Despawn).despawned_transients(), 1);
    assert_eq!(game.world.get(stays), Some(&stand_in));
}

#[test]
fn a_parked_family_returns_with_its_transient_children() {
    let mut game = Game::new();
    let parent = game.spawn(Health(1));
    let child = game.spawn((Sprite(1), ChildOf(parent)));
    game.world.spawn((Sprite(2), Transient, ChildOf(child)));
    let (snapshot, expected) = (game.capture(), families(&mut game));
    game.world.commands().entity(parent).park();
    game.world.flush();
    run_simulation(&mut game.store, &mut game.world, Tick(0));
    assert_eq!(
        (game.store.parked_count(), game.count::<Or<(With<Sprite>, With<Health>)>>()),
        (2, 0)
    );

    assert_eq!(game.restore_with(&snapshot, TransientPolicy::Despawn).unparked().len(), 2);
    assert_eq!((families(&mut game), game.count::<With<Sprite>>()), (expected, 2));
}

#[test]
fn a_parked_child_returns_to_its_transient_parent() {
    let mut game = Game::new();
    let level = game.world.spawn_empty().id();
    let child = game.spawn(ChildOf(level));
    let (snapshot, id) = (game.capture(), game.id(child));
    game.store.park(&mut game.world, id);
    assert!(game.world.get::<Children>(level).is_none());
    game.restore(&snapshot);
    assert_eq!(game.world.get(game.entity(id)), Some(&ChildOf(level)));
}

#[test]
fn a_scoped_restore_puts_a_child_back_between_its_siblings() {
    let mut game = Game::new();
    let parent = game.spawn(());
    let [_, middle, _] = [(); 3].map(|()| game.spawn(ChildOf(parent)));
    let (snapshot, expected) = (game.capture(), families(&mut game));
    let scope = Scope::entities([game.id(middle)]);
    game.world.despawn(middle);
    game.store.restore_scoped(&mut game.world, &snapshot, &scope).unwrap();
    assert_eq!(families(&mut game), expected);
}

/// A snapshot from hecs, in which child `n` has the parent and the previous sibling `links[n]`.
/// Entity 3 is a root, and entity 4 is absent.
fn linked(links: &[(usize, Option<usize>)]) -> Snapshot {
    let schema = hecs_0_11::Schema::builder().hierarchy().build().unwrap();
    let (mut world, mut store) = (hecs::World::new(), hecs_0_11::Store::new(schema, WorldId(1)));
    let ids = [(); 5].map(|()| store.reserve_id());
    for (id, (parent, previous)) in ids.iter().zip(links) {
        world.spawn((*id, ParentLink::new(ids[*parent], previous.map(|sibling| ids[sibling]))));
    }
    world.spawn((ids[3],));
    store.capture(&world).unwrap()
}

#[test]
fn links_that_are_no_forest_are_refused_and_nothing_changes() {
    let mut store = Store::new(Schema::builder().hierarchy().build().unwrap(), WorldId(1));
    let (mut world, sound) = (World::new(), linked(&[(3, Some(1)), (3, None), (0, None)]));
    let untyped = |snapshot: &Snapshot| {
        let bytes = SaveFile::encode(snapshot, &SaveOptions::default()).unwrap();
        SaveFile::parse(&bytes).unwrap().into_snapshot()
    };
    store.restore(&mut world, &untyped(&sound), TransientPolicy::Keep).unwrap();
    let entities = world.entities().count_spawned();

    let cases: [(&[_], _); 8] = [
        (&[(0, None)], "its own ancestor"),
        (&[(1, None), (2, None), (0, None)], "its own ancestor"),
        (&[(3, Some(1)), (3, Some(0))], "earlier sibling"),
        (&[(3, None), (4, None)], "parent that is absent"),
        (&[(3, Some(4))], "no place"),
        (&[(3, None), (3, None)], "no place"),
        (&[(3, None), (3, Some(0)), (3, Some(0))], "no place"),
        (&[(3, None), (0, Some(0))], "no place"),
    ];
    for (links, fault) in cases {
        for snapshot in [linked(links), untyped(&linked(links))] {
            let whole = store.restore(&mut world, &snapshot, RestoreMode::Spawn).unwrap_err();
            let scoped = store.restore_scoped(&mut world, &snapshot, &Scope::all_entities());
            assert_eq!(scoped.unwrap_err(), whole);
            assert!(matches!(whole, RestoreError::Invalid(_)), "{whole}");
            assert!(whole.to_string().contains(fault), "{links:?}: {whole}");
            assert_eq!(store.state_hash(&world).unwrap(), sound.state_hash());
            assert_eq!(world.entities().count_spawned(), entities);
        }
    }
}

#[test]
fn a_scoped_restore_gives_a_stand_in_where_the_parent_is_gone_or_has_become_a_descendant() {
    for is_gone in [true, false] {
        let mut game = Game::new();
        let parent = game.spawn(());
        let [_, child] = [(); 2].map(|()| game.spawn(ChildOf(parent)));
        let scope = Scope::entities([game.id(child)]);
        let snapshot = game.capture().narrowed(&scope).unwrap();
        game.world.entity_mut(child).remove::<ChildOf>();
        match is_gone {
            true => _ = game.world.despawn(parent),
            false => _ = game.world.entity_mut(parent).insert(ChildOf(child)),
        }
        game.store.restore_scoped(&mut game.world, &snapshot, &scope).unwrap();
        let up = |entity: &Entity| game.world.get(*entity).map(ChildOf::parent);
        let line: Vec<_> = std::iter::successors(Some(child), up).take(10).collect();
        assert!((2..=3).contains(&line.len()));
        assert!(game.world.get::<Persistent>(line[line.len() - 1]).is_none());
    }
}
