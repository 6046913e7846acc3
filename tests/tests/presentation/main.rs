//! Blending between ticks, easing corrections, and playing replays by the clock.

mod allocations;
mod blends;
mod corrections;
mod interpolation;
mod replays;
mod rig;
mod rollbacks;
