//! The examples in the manual's page on Bevy are compiled and run as tests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
