//! A desync inside rapier's world names the body and the field.

use hecs::World;
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Vector};
use tickback::prelude::*;
use tickback::rollback::{Inputs, RollbackOptions, Step, SyncTest, SyncTestError};
use tickback::{SaveFile, SaveOptions, Serde};

#[derive(Persist)]
#[persist(name = "physics")]
struct Physics {
    #[persist(with = Serde)]
    world: PhysicsWorld,
}

const SPINNING: &str = "physics.world.bodies.bodies.items[4].Occupied.value.vels.angvel";

/// Six boxes that rest apart on a floor, and the body at index 4.
fn new_game() -> (Store, RigidBodyHandle) {
    let mut world = PhysicsWorld::new();
    let floor = RigidBodyBuilder::fixed().translation(Vector::new(0.0, -1.0));
    world.insert(floor, ColliderBuilder::cuboid(100.0, 1.0));
    let boxes = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|place| {
        let body = RigidBodyBuilder::dynamic().translation(Vector::new(3.0 * place, 0.5));
        world.insert(body, ColliderBuilder::cuboid(0.5, 0.5)).0
    });
    (0..5).for_each(|_| world.step());
    assert_eq!(boxes[3].into_raw_parts().0, 4);
    let schema = Schema::builder().resource::<Physics>().build().unwrap();
    let mut store = Store::new(schema, WorldId(1));
    store.insert_resource(Physics { world }).unwrap();
    (store, boxes[3])
}

fn spin(store: &mut Store, body: RigidBodyHandle) {
    store.resource_mut::<Physics>().unwrap().world.bodies[body].set_angvel(0.25, false);
}

#[test]
fn the_sync_test_names_the_one_body_that_a_resimulation_has_pushed() {
    let ((mut store, body), mut world) = (new_game(), World::new());
    let step = |store: &mut Store, _: &mut World, step: &mut Step<u8>| {
        if step.is_resimulation() && step.tick() == Tick(2) {
            spin(store, body);
        }
        store.resource_mut::<Physics>().unwrap().world.step();
    };
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let mut advance = |_| test.advance(&mut store, &mut world, Inputs::new(), step).err();
    let Some(SyncTestError::Diverged(divergence)) = (0..3).find_map(&mut advance) else {
        panic!("the push went unnoticed");
    };
    assert_eq!(divergence.tick, Tick(2));
    assert!(divergence.to_string().contains(SPINNING), "{divergence}");
    let paths = divergence.diff.changes().iter().filter_map(|change| change.path());
    let mut in_bodies = paths.filter_map(|it| it.strip_prefix("physics.world.bodies.bodies.items"));
    assert!(in_bodies.all(|path| path.starts_with("[4].")), "{divergence}");
}

#[test]
fn a_peers_dump_is_diffed_by_field() {
    let [(mut here, _), (mut there, body)] = [new_game(), new_game()];
    spin(&mut there, body);
    let [ours, theirs] = [&mut here, &mut there].map(|store| store.capture(&World::new()).unwrap());
    let dump = SaveFile::encode(&theirs, &SaveOptions::default()).unwrap();
    let diff = ours.diff(SaveFile::parse(&dump).unwrap().snapshot());
    let change = diff.changes().iter().find(|change| change.path() == Some(SPINNING));
    assert!(change.is_some_and(|change| change.to_string().ends_with("-> 0.25")), "{diff}");
}
