//! Messages between the systems of the simulation.
//!
//! A reader's cursor cannot be reached from outside. So no cursor may matter: a message is dropped
//! when the schedule comes round to the *place* at which it was written, and until then is offered
//! anew on every tick. Between two ticks, messages wait in a saved resource.

use bevy_ecs::component::ComponentId;
use bevy_ecs::message::MessageRegistry;
use bevy_ecs::prelude::*;
use tickback_core::{Persist, Saved, SchemaBuilder, Scope};

use super::message_places::{MarkPlaces, Place};
use crate::excused::excuse;
use crate::ids::FreshStart;
use crate::tick_hooks::{self, Stage};
use crate::{Bevy, Simulation};

/// The place before the first system.
const START: u32 = 0;

#[derive(Resource, Persist)]
#[persist(crate = tickback_core, name = "bevy.messages")]
struct Waiting<M: Message> {
    messages: Vec<M>,
    /// It differs between builds that have other systems.
    #[persist(no_hash)]
    places: Vec<u32>,
}

/// For each message that is on offer, its place and whether it is of the last tick.
#[derive(Resource)]
struct Offered<M> {
    tags: Vec<(u32, bool)>,
    /// The id of the first.
    first: usize,
    /// Where the schedule is.
    place: u32,
    kept: Vec<M>,
}

#[derive(Clone, Copy)]
struct Kind {
    messages: ComponentId,
    begin: fn(&mut World),
    reach: fn(&mut World, Place),
    end: fn(&mut World),
    cover: fn(Scope) -> Scope,
}

#[derive(Resource, Default)]
struct Kinds(Vec<Kind>);

pub(super) fn register<M: Message + Persist>(schema: SchemaBuilder<Bevy>) -> SchemaBuilder<Bevy> {
    let name = |name| format!("Messages<{name}>");
    let saved = Saved::<Waiting<M>>::named(name(M::LABEL.name));
    schema.resource_as(
        M::LABEL.former_names.iter().copied().map(name).fold(saved, Saved::renamed_from),
    )
}

pub(super) fn add<M: Message>(world: &mut World) {
    if world.contains_resource::<Offered<M>>() {
        return;
    }
    // With the resource there, a later `add_message` does not have it age by frames either.
    MessageRegistry::deregister_messages::<M>(world);
    let messages = world.init_resource::<Messages<M>>();
    world.insert_resource(Waiting::<M> { messages: Vec::new(), places: Vec::new() });
    world.insert_resource(Offered::<M> {
        tags: Vec::new(),
        first: 0,
        place: START,
        kept: Vec::new(),
    });
    excuse::<Messages<M>>(world);
    excuse::<Offered<M>>(world);
    world.add_observer(|_: On<FreshStart>, mut waiting: If<ResMut<Waiting<M>>>| {
        waiting.messages.clear();
        waiting.places.clear();
    });

    let mut kinds = world.get_resource_or_init::<Kinds>();
    kinds.0.push(Kind {
        messages,
        begin: begin::<M>,
        reach: reach::<M>,
        end: end::<M>,
        cover: Scope::resource::<Waiting<M>>,
    });
    let components = kinds.0.iter().map(|kind| kind.messages).collect();
    let pass = MarkPlaces::new(components, |world, place| {
        for_each(world, |it, world| (it.reach)(world, place))
    });
    world.get_resource_or_init::<Schedules>().entry(Simulation).add_build_pass(pass);
    tick_hooks::add(
        world,
        Stage::Messages,
        |world| for_each(world, |kind, world| (kind.begin)(world)),
        |world| for_each(world, |kind, world| (kind.end)(world)),
    );
}

/// The messages that wait between two ticks, if any kind is saved.
pub(super) fn waiting(world: &World) -> Option<Scope> {
    let kinds = world.get_resource::<Kinds>()?;
    Some(kinds.0.iter().fold(Scope::entities([]), |scope, kind| (kind.cover)(scope)))
}

fn for_each(world: &mut World, mut visit: impl FnMut(Kind, &mut World)) {
    for position in 0..world.resource::<Kinds>().0.len() {
        visit(world.resource::<Kinds>().0[position], world);
    }
}

/// Lends both resources without moving them out of the world, which would run its hooks.
fn with_offer<M: Message>(
    world: &mut World,
    work: impl FnOnce(&mut Offered<M>, &mut Messages<M>, &mut World),
) {
    let empty = Offered::<M> { tags: Vec::new(), first: 0, place: START, kept: Vec::new() };
    let mut offered = std::mem::replace(&mut *world.resource_mut::<Offered<M>>(), empty);
    let mut messages =
        std::mem::take(world.resource_mut::<Messages<M>>().bypass_change_detection());
    // The game may have written some since the last place, and may have cleared others.
    let cleared = messages.oldest_message_count().saturating_sub(offered.first);
    offered.tags.drain(..cleared.min(offered.tags.len()));
    offered.tags.resize(messages.len(), (offered.place, false));
    work(&mut offered, &mut messages, world);
    offered.first = messages.oldest_message_count();
    *world.resource_mut::<Messages<M>>().bypass_change_detection() = messages;
    *world.resource_mut::<Offered<M>>() = offered;
}

/// What was written outside the simulation is not state, and is dropped.
fn begin<M: Message>(world: &mut World) {
    with_offer::<M>(world, |offered, messages, world| {
        messages.clear();
        offered.tags.clear();
        offered.place = START;
        if let Some(waiting) = world.get_resource_mut::<Waiting<M>>().map(Mut::into_inner) {
            messages.extend(waiting.messages.drain(..));
            offered.tags.extend(waiting.places.drain(..).map(|place| (place, true)));
            offered.tags.resize(messages.len(), (START, true));
        }
    });
}

fn reach<M: Message>(world: &mut World, Place { number: place, follows_writer }: Place) {
    if follows_writer {
        world.resource_mut::<Offered<M>>().place = place;
    }
    with_offer::<M>(world, |Offered { tags, place: current, kept, .. }, messages, _| {
        *current = place;
        let stays = |&(written, is_old): &(u32, bool)| !is_old || written > place;
        if !tags.iter().all(stays) {
            kept.extend(messages.drain().zip(&*tags).filter(|(_, tag)| stays(tag)).map(|it| it.0));
            tags.retain(stays);
            messages.extend(kept.drain(..));
        }
    });
}

fn end<M: Message>(world: &mut World) {
    with_offer::<M>(world, |offered, messages, world| {
        let empty = || Waiting::<M> { messages: Vec::new(), places: Vec::new() };
        let waiting = world.get_resource_or_insert_with(empty).into_inner();
        for (message, (place, is_old)) in messages.drain().zip(offered.tags.drain(..)) {
            if !is_old && place != START {
                waiting.messages.push(message);
                waiting.places.push(place);
            }
        }
    });
}
