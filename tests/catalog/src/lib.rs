//! Values of the standard and foreign types that Tickback saves. The property tests, a fuzz target
//! and the comparison with wasm32 all take them from here, so a type that is added here is in each.
#![allow(missing_docs)]

mod dice;
pub mod foreign;
pub mod generators;
pub mod maps;
pub mod remote;
pub mod standard;
pub mod web;

use hecs::World;
use tickback::prelude::*;

pub use dice::Dice;

pub trait Sample: Persist + Clone + Send + Sync {
    /// The same dice give the same value on every target.
    fn new(dice: &mut Dice) -> Self;

    /// What a game could find out about the value, without Tickback.
    fn observe(&self) -> String;
}

macro_rules! catalog {
    ($($sample:ty),*) => {
        pub fn schema() -> Schema {
            Schema::builder()$(.component::<$sample>())*.build().expect("the types are sound")
        }

        /// Gives each sample an entity of its own.
        pub fn populate(store: &mut Store, world: &mut World, dice: &mut Dice) {
            $(store.spawn(world, (<$sample>::new(dice),));)*
        }

        /// Gives every sample in the world a new value.
        pub fn reroll(world: &mut World, dice: &mut Dice) {
            $(world.query_mut::<&mut $sample>().into_iter().for_each(|it| *it = Sample::new(dice));)*
        }

        pub fn observe(world: &World) -> Vec<String> {
            let mut seen = Vec::new();
            $(seen.extend(world.query::<&$sample>().iter().map(Sample::observe));)*
            seen
        }
    };
}

catalog!(
    standard::Standard,
    maps::Maps,
    remote::Described,
    foreign::Numbers,
    foreign::Algebra,
    foreign::Glam24,
    foreign::Glam27,
    foreign::Glam32,
    generators::Rand8,
    generators::Rand9,
    generators::Rand10,
    generators::Fast
);
