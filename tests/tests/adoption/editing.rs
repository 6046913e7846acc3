//! Host-ordered edits to a world whose regions hold one another's handles.

use hecs::{Entity, World};
use tickback::editing::{
    Client, EditId, Event, Generation, Host, PlayerId, Rules, Seed, SessionId, Site,
};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback_tests::game::Game;

/// One to a region.
#[derive(Persist)]
struct Post {
    region: i32,
    wire: Option<Entity>,
    paint: u8,
}

#[derive(Persist)]
struct Lamp(i32, Entity);

#[derive(Persist)]
enum Edit {
    Wire(i32, i32),
    Paint(i32),
    Fell(i32),
}

/// The host lets no one fell the post of this region.
struct Fence(i32);

impl Rules for Fence {
    type Backend = Hecs;
    type Region = i32;
    type Edit = Edit;
    type Effect = ();
    type Refusal = ();

    fn generate(&self, _: Seed, region: i32, generation: &mut Generation<'_, Self>) {
        let post = generation.spawn((Post { region, wire: None, paint: 0 },));
        generation.spawn((Lamp(region, generation.entity(post).unwrap()),));
    }

    fn region_of(&self, world: &World, entity: Entity) -> Option<i32> {
        let post = world.get::<&Post>(entity).map(|post| post.region);
        post.or(world.get::<&Lamp>(entity).map(|lamp| lamp.0)).ok()
    }

    fn touched(&self, edit: &Edit) -> impl Iterator<Item = i32> {
        match *edit {
            Edit::Wire(from, to) => [from, to],
            Edit::Paint(region) | Edit::Fell(region) => [region; 2],
        }
        .into_iter()
    }

    fn apply(&self, edit: &Edit, site: &mut Site<'_, Self>) -> Result<(), ()> {
        let world = site.world_mut();
        let (Edit::Wire(region, _) | Edit::Paint(region) | Edit::Fell(region)) = *edit;
        let own = post(world, region).ok_or(())?;
        match *edit {
            Edit::Wire(_, to) => world.get::<&mut Post>(own).unwrap().wire = post(world, to),
            Edit::Paint(_) => world.get::<&mut Post>(own).unwrap().paint += 1,
            Edit::Fell(_) => world.despawn(own).unwrap(),
        }
        Ok(())
    }

    fn permit(&mut self, _: &World, _: EditId, edit: &Edit) -> Result<(), ()> {
        if matches!(edit, Edit::Fell(region) if *region == self.0) { Err(()) } else { Ok(()) }
    }
}

fn post(world: &World, region: i32) -> Option<Entity> {
    let mut posts = world.query::<(Entity, &Post)>();
    posts.iter().find(|(_, post)| post.region == region).map(|(entity, _)| entity)
}

fn wired_to(world: &World, region: i32) -> Option<i32> {
    let wire = world.get::<&Post>(post(world, region)?).unwrap().wire?;
    Some(world.get::<&Post>(wire).ok()?.region)
}

#[test]
fn wires_between_regions_survive_joining_prediction_and_rejection_without_a_desync() {
    let new = || crate::game(Schema::builder().component::<Post>().component::<Lamp>());
    let (mut there, mut here, ann) = (new(), new(), PlayerId(1));
    let mut host = Host::new(Fence(1), &there.store, Seed(7), SessionId(1));
    let mut client = Client::new(Fence(1), &here.store);
    for edit in [Edit::Wire(0, 1), Edit::Wire(1, 0), Edit::Wire(2, 3), Edit::Paint(3)] {
        host.submit(&mut there.store, &mut there.world, &edit).unwrap();
    }
    host.connect(ann).unwrap();
    let settle =
        |host: &mut Host<Fence>, there: &mut Game, client: &mut Client<Fence>, here: &mut Game| {
            for _ in 0..6 {
                while let Some(message) = client.next_message() {
                    host.receive(ann, &message).unwrap();
                }
                host.update(&mut there.store, &mut there.world);
                while let Some(message) = host.next_message(ann) {
                    client.receive(&message).unwrap();
                }
                client.update(&mut here.store, &mut here.world);
            }
            assert!(
                std::iter::from_fn(|| client.next_event())
                    .all(|it| !matches!(it, Event::Desync { .. }))
            );
            assert_eq!(here.hash(), there.hash());
            [0, 1, 2].map(|region| wired_to(&here.world, region))
        };
    assert_eq!(settle(&mut host, &mut there, &mut client, &mut here), [Some(1), Some(0), Some(3)]);

    // The host paints the holders while the client predicts that their targets are gone.
    for (holder, target) in [(0, 1), (2, 3)] {
        client.submit(&mut here.store, &mut here.world, &Edit::Fell(target)).unwrap();
        assert_eq!(wired_to(&here.world, holder), None);
        host.submit(&mut there.store, &mut there.world, &Edit::Paint(holder)).unwrap();
    }
    assert_eq!(settle(&mut host, &mut there, &mut client, &mut here), [Some(1), Some(0), None]);
}
