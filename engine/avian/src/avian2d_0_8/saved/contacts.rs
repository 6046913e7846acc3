//! Contacts, with the impulses that start the next solve.

use avian2d::collision::contact_types::{ContactRecyclingCache, PackedFeatureId};
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::{Persist, PersistentId};

use super::Rot2Def;

/// The contacts after the latest step, sorted by their colliders.
#[derive(Resource, Persist, Default)]
#[persist(name = "avian.contacts")]
pub(crate) struct Contacts(pub Vec<Contact>);

#[derive(Persist)]
pub(crate) struct Contact {
    pub colliders: [PersistentId; 2],
    pub bodies: [Option<PersistentId>; 2],
    /// False for a sensor, a disabled body, and a collider without a body.
    pub pushes: bool,
    pub has_events: bool,
    pub manifolds: Vec<Manifold>,
    pub speculative_distance: f32,
    #[persist(with = Option<RecyclingDef>)]
    pub recycling_cache: Option<ContactRecyclingCache>,
}

impl Contact {
    pub fn touches(&self) -> bool {
        !self.manifolds.is_empty()
    }

    pub fn manifolds_of(pair: &ContactPair) -> Vec<Manifold> {
        let save = |manifold: &ContactManifold| {
            Some(Manifold {
                first: *manifold.points.first()?,
                second: manifold.points.get(1).copied(),
                normal: manifold.normal,
                friction: manifold.friction,
                restitution: manifold.restitution,
                tangent_speed: manifold.tangent_speed,
            })
        };
        pair.manifolds.iter().filter_map(save).collect()
    }

    pub fn fill(&self, pair: &mut ContactPair) {
        pair.speculative_distance = self.speculative_distance;
        pair.recycling_cache.clone_from(&self.recycling_cache);
        pair.manifolds.extend(self.manifolds.iter().map(|saved| ContactManifold {
            points: std::iter::once(saved.first).chain(saved.second).collect(),
            normal: saved.normal,
            friction: saved.friction,
            restitution: saved.restitution,
            tangent_speed: saved.tangent_speed,
        }));
    }
}

/// The solver takes one point or two, so no other number can be written down.
#[derive(Persist)]
pub(crate) struct Manifold {
    #[persist(with = PointDef)]
    first: ContactPoint,
    #[persist(with = Option<PointDef>)]
    second: Option<ContactPoint>,
    normal: Vec2,
    friction: f32,
    restitution: f32,
    tangent_speed: f32,
}

#[derive(Persist)]
#[persist(remote = ContactPoint)]
struct PointDef {
    anchor1: Vec2,
    anchor2: Vec2,
    point: Vec2,
    penetration: f32,
    base_penetration: f32,
    normal_impulse: f32,
    normal_speed: f32,
    warm_start_normal_impulse: f32,
    warm_start_tangent_impulse: f32,
    #[persist(with = FeatureDef)]
    feature_id1: PackedFeatureId,
    #[persist(with = FeatureDef)]
    feature_id2: PackedFeatureId,
}

#[derive(Persist)]
#[persist(remote = PackedFeatureId)]
struct FeatureDef(u32);

#[derive(Persist)]
#[persist(remote = ContactRecyclingCache)]
struct RecyclingDef {
    #[persist(with = Rot2Def)]
    rotation1: Rot2,
    #[persist(with = Rot2Def)]
    rotation2: Rot2,
    relative_translation: Vec2,
    #[persist(with = Rot2Def)]
    relative_rotation: Rot2,
}
