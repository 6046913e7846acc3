//! How round things bounce.

use glam::Vec2;

use super::Body;

impl Body {
    pub(super) fn at(position: Vec2) -> Self {
        Self { position, velocity: Vec2::ZERO }
    }

    /// Turns it away from a surface that faces `normal`. Returns how fast it was closing in.
    pub(super) fn rebound(&mut self, normal: Vec2, bounce: f32) -> f32 {
        let closing = (-self.velocity.dot(normal)).max(0.0);
        self.velocity += normal * closing * (1.0 + bounce);
        closing
    }

    /// The same for a wall that it must move out of by `push`.
    pub(super) fn leave_wall(&mut self, push: Vec2, bounce: f32) -> f32 {
        self.position += push;
        self.rebound(push.normalize_or_zero(), bounce)
    }
}

/// Parts two bodies that are closer than `reach`. `yields` is the second's share of the recoil.
/// Returns how fast they were closing in.
pub(super) fn collide(a: &mut Body, b: &mut Body, reach: f32, yields: f32) -> f32 {
    let apart = b.position - a.position;
    let overlap = reach - apart.length();
    if overlap <= 0.0 {
        return 0.0;
    }
    let normal = apart.normalize_or(Vec2::Y);
    let closing = (a.velocity - b.velocity).dot(normal).max(0.0);
    for (body, share) in [(a, yields - 1.0), (b, yields)] {
        body.position += normal * overlap * share;
        body.velocity += normal * closing * 1.9 * share;
    }
    closing
}
