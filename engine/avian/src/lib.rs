//! Makes the avian physics engine roll back bit for bit under Tickback.
//!
//! Each version of avian has a feature and a module. `docs/physics.md` is the manual.

#[cfg(feature = "avian2d-0-8")]
pub mod avian2d_0_8;

#[cfg(all(doctest, feature = "avian2d-0-8"))]
#[doc = include_str!("../../../docs/physics.md")]
struct Manual;
