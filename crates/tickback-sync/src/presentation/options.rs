//! How a presenter eases, and when it does not.

use std::time::Duration;

/// Settings for a [`Presenter`](super::Presenter). Distances are those of
/// [`Blend::distance_to`](super::Blend::distance_to), and one that is NaN sets no limit.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct PresentOptions {
    half_life: Duration,
    teleport_distance: f32,
    snap_distance: Option<f32>,
    capacity: usize,
}

impl Default for PresentOptions {
    fn default() -> Self {
        Self {
            half_life: Duration::from_millis(100),
            teleport_distance: f32::MAX,
            snap_distance: None,
            capacity: 0,
        }
    }
}

impl PresentOptions {
    /// Sets the time in which half of a correction is made up: 100 ms by default. After ten of them
    /// the true value is drawn. With zero, every correction shows at once.
    pub fn with_half_life(self, half_life: Duration) -> Self {
        Self { half_life, ..self }
    }

    /// Takes a move of more than `distance` in one tick for a teleport, which is not drawn as
    /// motion. By default no move is too far.
    pub fn with_teleport_distance(self, distance: f32) -> Self {
        Self { teleport_distance: limit(distance), ..self }
    }

    /// Shows a correction of more than `distance` at once. By default it is the teleport distance.
    pub fn with_snap_distance(self, distance: f32) -> Self {
        Self { snap_distance: Some(limit(distance)), ..self }
    }

    /// Makes room for so many entities, so that nothing allocates up to that number. Past it, and by
    /// default, the room grows with the world.
    pub fn with_capacity(self, entities: usize) -> Self {
        Self { capacity: entities, ..self }
    }

    #[doc(hidden)]
    pub fn teleport_distance(&self) -> f32 {
        self.teleport_distance
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    pub(super) fn is_motion(&self, distance: f32) -> bool {
        distance <= self.teleport_distance
    }

    #[inline]
    pub(super) fn eases(&self, distance: f32) -> bool {
        distance <= self.snap_distance.unwrap_or(self.teleport_distance)
    }

    /// The share of an error that is left after `elapsed`.
    pub(super) fn decay(&self, elapsed: Duration) -> f32 {
        if self.half_life.is_zero() {
            return 0.0;
        }
        (-elapsed.div_duration_f32(self.half_life)).exp2()
    }
}

/// Finite, so that an infinite distance is always too far.
fn limit(distance: f32) -> f32 {
    if distance.is_nan() { f32::MAX } else { distance.clamp(0.0, f32::MAX) }
}
