//! A small building game, a model of it, and peers joined in memory.

pub mod messages;
pub mod model;
pub mod peers;
pub mod village;
