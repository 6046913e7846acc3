//! Carries contacts from one step to the next by id, and rebuilds avian's graph from them.

use avian2d::collider_tree::{ColliderTreeProxyFlags as ProxyFlags, ColliderTreeType};
use avian2d::collision::contact_types::ContactEdgeFlags;
use avian2d::prelude::*;
use bevy::prelude::*;

use super::bounds::{Survey, Surveyed};
use super::saved::{Contact, Contacts};

/// What came of the saved contacts when the graph was last rebuilt.
#[derive(Resource, Default)]
pub(super) struct Upheaval {
    /// The places in `Contacts` of those that touched, and that the game has since done away with.
    pub broken: Vec<usize>,
    /// Bodies that may have lost their support.
    pub shaken: Vec<Entity>,
}

fn is_solid(flags: ProxyFlags) -> bool {
    !flags.intersects(ProxyFlags::SENSOR | ProxyFlags::BODY_DISABLED)
}

fn pushes([a, b]: [&Surveyed; 2]) -> bool {
    is_solid(a.flags | b.flags) && a.body.is_some() && b.body.is_some()
}

/// Whether the broad phase would still pair the two, and in the same way.
fn still_holds(contact: &Contact, [a, b]: [&Surveyed; 2], joints: &JointGraph) -> bool {
    let is_barred = |(a, b)| joints.joints_between(a, b).any(|joint| joint.collision_disabled);
    let are_static = [a.kind, b.kind] == [ColliderTreeType::Static; 2];
    contact.bodies == [a.body_id, b.body_id]
        && contact.pushes == pushes([a, b])
        && a.body != b.body
        && (!are_static || (a.flags | b.flags).contains(ProxyFlags::SENSOR))
        && !a.body.zip(b.body).is_some_and(is_barred)
}

fn add(graph: &mut ContactGraph, contact: &Contact, [a, b]: [&Surveyed; 2]) {
    let flags = a.flags | b.flags;
    let mut edge =
        ContactEdge { body1: a.body, body2: b.body, ..ContactEdge::new(a.entity, b.entity) };
    edge.flags.set(ContactEdgeFlags::TOUCHING, contact.touches());
    edge.flags.set(ContactEdgeFlags::CONTACT_EVENTS, flags.contains(ProxyFlags::CONTACT_EVENTS));
    graph.add_edge_with(edge, |pair| {
        (pair.body1, pair.body2) = (a.body, b.body);
        contact.fill(pair);
        if a.was_changed || b.was_changed {
            // It would let the narrow phase reuse the points of another shape.
            pair.recycling_cache = None;
        }
        for (flag, is_set) in [
            (ContactPairFlags::TOUCHING, contact.touches()),
            (ContactPairFlags::GENERATE_CONSTRAINTS, contact.pushes),
            (ContactPairFlags::STATIC1, a.kind == ColliderTreeType::Static),
            (ContactPairFlags::STATIC2, b.kind == ColliderTreeType::Static),
            (ContactPairFlags::MODIFY_CONTACTS, flags.contains(ProxyFlags::MODIFY_CONTACTS)),
        ] {
            pair.flags.set(flag, is_set);
        }
    });
}

pub(super) fn load_contacts(
    contacts: Res<Contacts>,
    survey: Res<Survey>,
    joints: Res<JointGraph>,
    mut graph: ResMut<ContactGraph>,
    mut upheaval: ResMut<Upheaval>,
) {
    graph.clear();
    upheaval.broken.clear();
    upheaval.shaken.clear();
    let (mut active, mut resting) = (Vec::new(), Vec::new());
    for (place, contact) in contacts.0.iter().enumerate() {
        let ends = contact.colliders.map(|id| survey.by_id(id));
        match ends {
            [Some(a), Some(b)] if still_holds(contact, [a, b], &joints) => {
                if !a.is_active && !b.is_active {
                    add(&mut graph, contact, [a, b]);
                    resting.push(a.entity);
                    continue;
                }
                active.push((contact, [a, b]));
            }
            _ => upheaval.broken.extend(contact.touches().then_some(place)),
        }
        if contact.pushes && contact.touches() {
            upheaval.shaken.extend(ends.into_iter().flatten().filter_map(|end| end.body));
        }
    }
    // avian puts all of a collider's pairs to sleep at once, so the active ones come afterwards.
    resting.dedup();
    for collider in resting {
        graph.sleep_entity_with(collider, |_, _| {}, |_| true);
    }
    for (contact, ends) in active {
        add(&mut graph, contact, ends);
    }
}

pub(super) fn list_colliding_entities(
    graph: Res<ContactGraph>,
    mut lists: Query<(Entity, &mut CollidingEntities)>,
) {
    for (entity, mut list) in &mut lists {
        let touching = graph.contact_pairs_with(entity).filter(|pair| pair.is_touching());
        let others = touching
            .map(|pair| if pair.collider1 == entity { pair.collider2 } else { pair.collider1 });
        list.set_if_neq(CollidingEntities(others.collect()));
    }
}

/// The broad phase finds again the pairs that do not touch, unless a sweep has left a note on them.
pub(super) fn save_contacts(
    graph: Res<ContactGraph>,
    survey: Res<Survey>,
    mut contacts: ResMut<Contacts>,
) {
    contacts.0.clear();
    for pair in graph.iter_active().chain(graph.iter_sleeping()) {
        if (pair.is_touching() || pair.speculative_distance > 0.0)
            && let Some(a) = survey.by_handle(pair.collider1)
            && let Some(b) = survey.by_handle(pair.collider2)
        {
            contacts.0.push(Contact {
                colliders: [a.id, b.id],
                bodies: [a.body_id, b.body_id],
                pushes: pushes([a, b]),
                has_events: (a.flags | b.flags).contains(ProxyFlags::CONTACT_EVENTS),
                manifolds: Contact::manifolds_of(pair),
                speculative_distance: pair.speculative_distance,
                recycling_cache: pair.recycling_cache.clone(),
            });
        }
    }
    contacts.0.sort_unstable_by_key(|contact| contact.colliders);
}
