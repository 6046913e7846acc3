//! Types of other crates, each version behind a feature.
//!
//! A type is saved alike in every version of its crate, so that a save survives an upgrade. The names
//! of the stand-ins, and the order of their fields, are part of the file format.

#[cfg(feature = "bevy-0-20")]
mod bevy_math;
#[cfg(feature = "bevy-ecs-0-20")]
mod bevy_name;
#[cfg(feature = "bevy-0-20")]
mod bevy_time;
#[cfg(any(feature = "rand-chacha-0-3", feature = "rand-chacha-0-9", feature = "rand-chacha-0-10"))]
mod chacha;
#[cfg(feature = "fastrand-2")]
mod fastrand;
#[cfg(feature = "fixed-1")]
mod fixed;
mod flags;
#[cfg(feature = "nalgebra-0-35")]
mod nalgebra;
#[cfg(feature = "nalgebra-0-35")]
mod nalgebra_dynamic;
#[cfg(feature = "ordered-float-5")]
mod ordered_float;
#[cfg(any(feature = "rand-pcg-0-3", feature = "rand-pcg-0-9", feature = "rand-pcg-0-10"))]
mod pcg;
#[cfg(feature = "uuid-1")]
mod uuid;
#[cfg(any(
    feature = "rand-pcg-0-3",
    feature = "rand-pcg-0-9",
    feature = "rand-xoshiro-0-6",
    feature = "rand-xoshiro-0-7"
))]
mod words;
#[cfg(any(
    feature = "rand-xoshiro-0-6",
    feature = "rand-xoshiro-0-7",
    feature = "rand-xoshiro-0-8"
))]
mod xoshiro;

pub use flags::FlagBits;
