//! The core tests that `.ci/aarch64` runs under emulation, so that it need not build all the others.

#[path = "core/fixtures.rs"]
mod fixtures;
#[path = "core/hash.rs"]
mod hash;
#[path = "core/soak.rs"]
mod soak;
