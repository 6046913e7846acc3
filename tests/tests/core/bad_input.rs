//! Bad input gives an error that names the cause, and leaves the world untouched.

use serde::{Deserialize, Serialize};
use tickback::prelude::*;
use tickback::{
    CaptureError, DecodeError, Limits, RestoreError, RestoreMode, SaveFile, SaveOptions, Saved,
    SchemaError, SchemaInfo, Scope, Serde, UntrustedSnapshot,
};
use tickback_tests::forge::{edited, replace, seal};
use tickback_tests::game::*;
use tickback_tests::rich;

/// Also checks that the refusal changed nothing, transients included.
fn refusal(game: &mut Game, snapshot: &Snapshot) -> RestoreError {
    game.world.spawn((Particle(1),));
    let state = |game: &mut Game| (game.hash(), game.seen(), game.handles(), game.world.len());
    let before = state(game);
    let error =
        game.store.restore(&mut game.world, snapshot, TransientPolicy::Despawn).unwrap_err();
    assert_eq!(state(game), before);
    error
}

#[test]
fn another_worlds_or_schemas_or_a_scoped_snapshot_is_refused() {
    let mut game = Game::default();
    let empty = game.capture();
    game.spawn((Health(1),));
    assert_eq!(
        refusal(&mut game, &empty.with_world_id(WorldId(2))).to_string(),
        "the snapshot is of world 2, not of world 1"
    );
    assert!(
        refusal(&mut game, &rich::game().capture())
            .to_string()
            .ends_with("only one of them has `gravity`")
    );
    assert_eq!(
        refusal(&mut game, &empty.narrowed(&Scope::all_entities()).unwrap()),
        RestoreError::ScopedSnapshot
    );
}

#[test]
fn an_entity_cloned_with_its_id_is_named_and_never_merged() {
    for derived in [false, true] {
        let mut game = Game::default();
        let id = if derived { PersistentId::derived("a", 0) } else { game.store.reserve_id() };
        game.world.spawn((id, Health(1)));
        let snapshot = game.capture();
        let clone = game.world.spawn((id, Health(2)));
        assert_eq!(refusal(&mut game, &snapshot), RestoreError::DuplicateId(id));
        for _ in 0..2 {
            assert_eq!(game.store.capture(&game.world), Err(CaptureError::DuplicateId(id)));
        }
        game.world.despawn(clone).unwrap();
        assert_eq!(game.capture(), snapshot);

        game.world.spawn((id, Stunned));
        game.store.restore(&mut game.world, &snapshot, RestoreMode::Spawn).unwrap();
        assert_eq!(game.capture(), snapshot);
    }
}

#[test]
fn two_new_entities_with_one_id_are_named_too() {
    let mut game = Game::default();
    let (snapshot, id) = (game.capture(), game.spawn((Health(1),)));
    game.world.spawn((id, Stunned));
    assert_eq!(refusal(&mut game, &snapshot), RestoreError::DuplicateId(id));
}

#[test]
fn an_id_from_another_store_is_named() {
    let (mut game, id) = (Game::default(), Game::default().spawn(()));
    let entity = game.world.spawn((id,));
    assert_eq!(game.store.capture(&game.world), Err(CaptureError::UnissuedId(id)));
    game.world.despawn(entity).unwrap();
    game.capture();
}

#[test]
fn mistakes_in_a_schema_are_named() {
    let error = |builder: tickback::SchemaBuilder<_>| builder.build().unwrap_err();
    let clash = error(schema_builder().component_as(Saved::<u32>::named("health"))).to_string();
    assert!(
        clash.contains("Health") && clash.contains("u32") && clash.contains("`health`"),
        "{clash}"
    );
    assert!(matches!(
        error(schema_builder().component_as(Saved::<u32>::named("x").renamed_from("log"))),
        SchemaError::DuplicateName { .. }
    ));
    assert!(
        matches!(error(schema_builder().component::<Health>()), SchemaError::DuplicateType(name) if name.ends_with("Health"))
    );
    assert_eq!(error(schema_builder().component::<u32>()), SchemaError::Unnamed("u32"));
    assert!(
        matches!(error(schema_builder().archetype::<(Health, Glow)>()), SchemaError::NotAComponent(name) if name.ends_with("Glow"))
    );
    assert!(matches!(
        error(schema_builder().local("a\x1b[2J", |_| Shadow)),
        SchemaError::Unsupported(_)
    ));
    assert!(matches!(
        error(schema_builder().migration(|Health(points)| Ok(Rng(points.into())))),
        SchemaError::MigrationOrder { .. }
    ));
}

#[test]
fn snapshot_bytes_are_accepted_at_any_alignment_and_refused_when_damaged() {
    let (snapshot, schema) = (rich::game().capture(), rich::schema());
    let validate = |bytes: &[u8]| UntrustedSnapshot::new(bytes).validate(&schema);
    let bytes = snapshot.to_bytes();
    for offset in 0..16 {
        assert_eq!(validate(&[&vec![0; offset], &bytes[..]].concat()[offset..]).unwrap(), snapshot);
    }
    for position in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[position] ^= 0x10;
        assert!(validate(&damaged).is_err() && validate(&bytes[..position]).is_err());
    }
    assert_eq!(validate(b"GIF89a"), Err(DecodeError::Foreign("snapshot")));
    assert!(matches!(
        validate(&seal(b"TICKSNAP", 2, &[])),
        Err(DecodeError::Version { found: 2, .. })
    ));
    assert!(matches!(
        validate(&Game::default().capture().to_bytes()),
        Err(DecodeError::Schema { .. })
    ));
    for limits in [
        Limits::default().with_entities(4),
        Limits::default().with_tables(2),
        Limits::default().with_snapshot_bytes(100),
    ] {
        assert!(matches!(
            UntrustedSnapshot::new(&bytes).with_limits(limits).validate(&schema),
            Err(DecodeError::OverLimit { .. })
        ));
    }
}

#[test]
fn forged_ids_and_values_behind_a_good_checksum_are_named() {
    let bytes = rich::game().capture().to_bytes();
    let forged = |old: &[u8], new: &[u8]| {
        UntrustedSnapshot::new(&edited(&bytes, |payload| replace(payload, old, new)))
            .validate(&rich::schema())
            .unwrap_err()
            .to_string()
    };
    let derived = PersistentId::derived("region", 0).to_bits().to_le_bytes();
    assert_eq!(forged(&derived, &2u64.to_le_bytes()), "two entities have the id 2");
    assert_eq!(
        forged(&derived, &4u64.to_le_bytes()),
        "the id 4 was never handed out by its issuer"
    );
    assert_eq!(forged(b"sword", b"\xff"), "invalid `inventory` on entity 2: a string is not UTF-8");
    assert_eq!(
        forged(b"ale", b"zzz"),
        "invalid `relations` on entity 3: keys are repeated or out of order"
    );
    assert!(forged(b"\x04rain", b"\x7f").starts_with("invalid `weather`: serde failed"));
}

#[test]
fn a_snapshot_checked_without_the_games_types_is_checked_again_by_a_restore() {
    let mut game = rich::game();
    let untyped = SchemaInfo::from_bytes(game.store.schema().as_bytes()).unwrap();
    let bytes = edited(&game.capture().to_bytes(), |payload| replace(payload, b"ale", b"zzz"));
    let snapshot = UntrustedSnapshot::new(&bytes).validate(&untyped).unwrap();
    game.spawn((Health(1),));
    assert!(refusal(&mut game, &snapshot).to_string().contains("out of order"));
}

#[test]
fn a_serde_type_that_cannot_read_its_own_bytes_is_refused_before_anything_changes() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    let mut game = Game::with_schema(
        schema_builder().resource_as(Saved::<Untagged>::with::<Serde>("untagged")),
    );
    game.store.insert_resource(Untagged::Number(1)).unwrap();
    let snapshot = game.capture();
    game.spawn((Health(1),));
    assert!(refusal(&mut game, &snapshot).to_string().starts_with("invalid `untagged`"));
    assert!(SaveFile::encode(&snapshot, &SaveOptions::default()).is_err());
}

#[test]
fn a_repeated_id_is_named_wherever_it_stands_among_counted_ones() {
    let mut game = Game::default();
    let ids: Vec<_> = (0..300).map(|health| game.spawn((Health(health),))).collect();
    let snapshot = game.capture();
    for (kept, replaced) in [(0, 1), (7, 8), (130, 3), (0, 299)].map(|(a, b)| (ids[a], ids[b])) {
        let merged = snapshot.remap_ids(|id| if id == replaced { kept } else { id });
        assert_eq!(merged, Err(DecodeError::DuplicateId(kept)));
    }
}
