//! Tickback's workloads, and the timing that its benchmarks share. `docs/performance.md` has the method.
#![allow(missing_docs)]

pub mod live;
pub mod live_hecs;
pub mod timing;
pub mod workloads;
