use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;

use crate::game::{Game, Health, Score, Sprite};

#[test]
fn by_default_only_marked_transients_are_despawned() {
    let mut game = Game::new();
    let snapshot = game.capture();
    let window = game.world.spawn(Sprite(0)).id();
    let sparks = [game.world.spawn(Transient).id(), game.world.spawn((Transient, Disabled)).id()];
    assert_eq!(game.restore(&snapshot).despawned_transients(), 0);
    assert_eq!(game.restore_with(&snapshot, TransientPolicy::Despawn).despawned_transients(), 2);
    assert!(sparks.iter().all(|spark| game.world.get_entity(*spark).is_err()));
    assert!(game.world.get_entity(window).is_ok());
}

#[test]
fn no_filter_reaches_persistent_entities_or_the_engines() {
    let mut game = Game::new();
    game.store
        .backend_mut()
        .set_transient_filter::<(Or<(With<Sprite>, With<Health>)>, Without<Transient>)>();
    game.world.insert_resource(Score(1));
    let kept = [
        game.spawn(Health(1)),
        game.world.spawn(Transient).id(),
        game.world.resource_entity::<Score>().unwrap(),
        game.world.add_observer(|_: On<Add<Health>>| {}).id(),
        game.world.register_system(|| {}).entity(),
    ];
    let spark = game.world.spawn(Sprite(1)).id();
    kept.iter().for_each(|entity| _ = game.world.entity_mut(*entity).insert(Sprite(0)));
    game.world.entity_mut(spark).add_children(&kept[2..]);
    let snapshot = game.capture();
    assert_eq!(game.restore_with(&snapshot, TransientPolicy::Despawn).despawned_transients(), 1);
    assert!(kept.iter().all(|entity| game.world.get_entity(*entity).is_ok()));
}
