//! Sprites that come and go under rollback, as the renderer sees them.

use bevy::core_pipeline::core_2d::Transparent2d;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::render_phase::ViewSortedRenderPhases;
use bevy::render::sync_world::{MainEntity, RenderEntity};
use bevy::render::view::ExtractedView;
use tickback::bevy_0_20::prelude::*;

use crate::{Unit, capture, restore};

fn sprite() -> Sprite {
    Sprite::from_color(Color::WHITE.with_alpha(0.5), Vec2::splat(10.0))
}

fn game(order: QueryOrder) -> App {
    duel::renderer::app(|app| {
        app.add_plugins(TickbackPlugin::default().with_order(order)).save_component::<Unit>();
    })
}

/// Runs a few frames, and says whether the entity is in view and has one twin in the render world.
fn is_drawn(app: &mut App, entity: Entity) -> bool {
    (0..3).for_each(|_| app.update());
    let found = app.world().entity(entity);
    let is_seen =
        found.contains::<Sprite>() && found.get::<ViewVisibility>().is_some_and(|it| it.get());
    let twin = found.get::<RenderEntity>().map(RenderEntity::id);
    let render = app.sub_app_mut(RenderApp).world_mut();
    let mut twins = render.query::<(Entity, &MainEntity)>();
    let twins = twins.iter(render).filter(|(_, main)| main.id() == entity).map(|(twin, _)| twin);
    is_seen && twin.is_some() && twins.eq(twin)
}

#[test]
fn undoing_the_insert_of_a_local_sprite_leaves_the_renderer_whole() {
    for order in [QueryOrder::Exact, QueryOrder::ById] {
        let mut app = duel::renderer::app(|app| {
            app.add_plugins(TickbackPlugin::default().with_order(order)).save_component::<Unit>();
            app.save_with(|schema| schema.local("sprite", |_| sprite()));
        });
        let unit = app.world_mut().spawn((Unit(1), Transform::IDENTITY, Visibility::Visible)).id();
        let bare = capture(&mut app);
        for _ in 0..2 {
            app.world_mut().entity_mut(unit).insert(sprite());
            assert!(is_drawn(&mut app, unit));
            restore(&mut app, &bare);
            assert_eq!(is_drawn(&mut app, unit), order == QueryOrder::ById);
            assert_eq!(app.world().get(unit), Some(&Visibility::Visible));
        }
    }
}

#[test]
fn a_revived_entity_is_drawn_with_its_name_its_observer_and_its_child() {
    #[derive(EntityEvent)]
    struct Poke(Entity);

    for (order, frames_dead) in
        [(QueryOrder::Exact, 0), (QueryOrder::ById, 0), (QueryOrder::ById, 3)]
    {
        let mut app = game(order);
        let parts = (Unit(1), sprite(), Name::new("hero"), Transform::from_xyz(5.0, 0.0, 0.0));
        let mut hero = app.world_mut().spawn((parts, children![sprite()]));
        let mut hero = hero
            .observe(|poke: On<Poke>, mut all: Query<&mut Unit>| {
                all.get_mut(poke.0).unwrap().0 += 1
            })
            .id();
        let saved = capture(&mut app);
        for _ in 0..2 {
            assert!(is_drawn(&mut app, hero));
            app.world_mut().despawn(hero);
            (0..frames_dead).for_each(|_| app.update());
            hero = restore(&mut app, &saved);

            let child = app.world().get::<Children>(hero).unwrap()[0];
            assert!(is_drawn(&mut app, hero) && is_drawn(&mut app, child));
            assert_eq!(app.world().get::<GlobalTransform>(child).unwrap().translation().x, 5.0);
            assert_eq!(app.world().get::<Name>(hero).unwrap().as_str(), "hero");
            app.world_mut().trigger(Poke(hero));
            assert_eq!(app.world().get::<Unit>(hero).unwrap().0, 2);
        }
    }
}

#[test]
fn the_sprites_of_a_despawned_or_parked_entity_are_not_drawn_meanwhile() {
    for parks in [false, true] {
        let mut app = game(QueryOrder::ById);
        let hero = app.world_mut().spawn((Unit(1), sprite(), children![sprite()])).id();
        let saved = capture(&mut app);
        let extracted = |app: &mut App| {
            (0..3).for_each(|_| app.update());
            let mut views = app.sub_app_mut(RenderApp).world_mut().query::<&ExtractedView>();
            let render = app.sub_app(RenderApp).world();
            let phases = render.resource::<ViewSortedRenderPhases<Transparent2d>>();
            let phases =
                views.iter(render).filter_map(|view| phases.get(&view.retained_view_entity));
            phases.map(|phase| phase.items.len()).sum::<usize>()
        };
        assert_eq!(extracted(&mut app), 2);
        let mut commands = app.world_mut().commands();
        if parks {
            commands.entity(hero).park()
        } else {
            commands.entity(hero).despawn()
        }
        app.world_mut().flush();
        assert_eq!(extracted(&mut app), 0);
        restore(&mut app, &saved);
        assert_eq!(extracted(&mut app), 2);
    }
}
