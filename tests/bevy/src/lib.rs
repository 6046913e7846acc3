//! The examples in the manual's pages on Bevy are compiled and run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
#[doc = include_str!("../../../docs/bevy-restores.md")]
#[doc = include_str!("../../../docs/pacing.md")]
struct Manual;
