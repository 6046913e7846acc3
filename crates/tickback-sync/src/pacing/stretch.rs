//! How fast time runs, given how far it is off.

/// A gap shrinks by a factor of e in this many seconds. Any quicker, and a gap that is known only
/// a slow round trip later would be overshot.
const SETTLING: f64 = 0.5;
/// A gap of more seconds than this is no drift or jitter but a stall, or a late start.
const FAR: f64 = 0.06;
/// Ticks must go on, since the next measurement may depend on them.
const SLOWEST: f64 = 0.5;

/// The seconds to add to a frame of `elapsed` seconds, for a peer that is `ahead` by so many.
pub(super) fn correction(ahead: f64, elapsed: f64, timestep: f64, max_stretch: f64) -> f64 {
    let gap = ahead.abs();
    let near = (gap / SETTLING).min(max_stretch);
    let far = (gap - FAR.max(2.0 * timestep)).max(0.0) / SETTLING;
    let closed = ((near + far) * elapsed).min(gap);
    if ahead > 0.0 { -closed.min(elapsed * (1.0 - SLOWEST)) } else { closed }
}
