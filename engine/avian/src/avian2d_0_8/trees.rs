//! Builds the trees of the broad phase and of spatial queries.
//!
//! A tree's layout decides the order of pairs and of hits, and who wins a tie. So a tree is never
//! mended: it is built from its colliders in id order, and kept only while they stay the same.

use avian2d::collider_tree::{
    ColliderTree, ColliderTreeProxy, ColliderTreeProxyKey, ColliderTreeType, ColliderTrees,
    MovedProxies, ProxyId,
};
use bevy::prelude::*;
use obvhs::aabb::Aabb;
use obvhs::ploc::{PlocSearchDistance, SortPrecision};

use super::bounds::{Survey, Surveyed};

pub(super) fn build_trees(
    survey: Res<Survey>,
    mut trees: ResMut<ColliderTrees>,
    mut moved: ResMut<MovedProxies>,
) {
    moved.clear();
    for kind in ColliderTreeType::ALL {
        let members: Vec<_> = survey.iter().filter(|it| it.kind == kind).collect();
        let tree = trees.tree_for_type_mut(kind);
        if !holds(tree, &members) {
            build(tree, &members);
        }
        // The broad phase looks for pairs around these.
        for (index, _) in (0..).zip(&members).filter(|(_, it)| it.is_active) {
            moved.insert(ColliderTreeProxyKey::new(ProxyId::new(index), kind));
        }
    }
}

fn holds(tree: &ColliderTree, members: &[&Surveyed]) -> bool {
    tree.proxies.len() == members.len()
        && (0..).map(ProxyId::new).zip(members).all(|(id, member)| {
            tree.get_proxy_aabb(id) == Some(member.bounds.into())
                && tree.get_proxy(id).is_some_and(|proxy| {
                    (proxy.collider, proxy.body, proxy.layers, proxy.flags)
                        == (member.entity, member.body, member.layers, member.flags)
                })
        })
}

fn build(tree: &mut ColliderTree, members: &[&Surveyed]) {
    tree.proxies.clear();
    for &&Surveyed { entity, body, layers, flags, .. } in members {
        tree.proxies.push(ColliderTreeProxy { collider: entity, body, layers, flags });
    }
    let boxes: Vec<Aabb> = members.iter().map(|it| it.bounds.into()).collect();
    tree.workspace.ploc_builder.build_with_bvh(
        &mut tree.bvh,
        PlocSearchDistance::Minimum,
        &boxes,
        (0..).take(boxes.len()).collect(),
        SortPrecision::U64,
        0,
    );
    tree.bvh.init_primitives_to_nodes_if_uninit();
}
