//! The pacing plugin, and the fraction to draw.
#![allow(missing_docs)]

mod fraction;
mod matches;
mod rig;
