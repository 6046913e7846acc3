//! rand_xoshiro's generators, whose seed is their state.

use crate::Persist;
use crate::persist::forward::persist_stand_in;
use crate::persist::{Coded, ValueError};

/// Seeding replaces a state of zeros, which would give zeros for ever.
fn check_not_zero(state: &[u8]) -> Coded<()> {
    match state.iter().all(|byte| *byte == 0) {
        true => Err(ValueError::new("the state of a xoshiro generator is all zeros")),
        false => Ok(()),
    }
}

/// `$state` gives a generator's words.
macro_rules! generator {
    ($xoshiro:ident::$name:ident, $state:expr $(, $check:expr)?) => {
        persist_stand_in!([] $xoshiro::$name as $name,
            save: |generator| $name { state: $state(generator) },
            load: |saved| {
                use $xoshiro::rand_core::SeedableRng;
                let mut seed = <Self as SeedableRng>::Seed::default();
                seed.as_mut().copy_from_slice(bytemuck::bytes_of(&saved.state));
                Ok(Self::from_seed(seed))
            },
            $(check: |saved| $check(bytemuck::bytes_of(&saved.state)),)?
        );
    };
}

macro_rules! generators {
    ($state:ty $(, $check:expr)?; $name:ident $($others:ident)*) => {
        #[derive(Persist)]
        struct $name {
            state: $state,
        }

        #[cfg(feature = "rand-xoshiro-0-6")]
        generator!(rand_xoshiro_0_6::$name, super::words::words_of $(, $check)?);
        #[cfg(feature = "rand-xoshiro-0-7")]
        generator!(rand_xoshiro_0_7::$name, super::words::words_of $(, $check)?);
        #[cfg(feature = "rand-xoshiro-0-8")]
        generator!(rand_xoshiro_0_8::$name,
            |generator: &Self| bytemuck::pod_read_unaligned(generator.state().as_ref()) $(, $check)?);

        generators!($state $(, $check)?; $($others)*);
    };
    ($state:ty $(, $check:expr)?;) => {};
}

generators!(u64; SplitMix64);
generators!([u32; 2], check_not_zero; Xoroshiro64Star Xoroshiro64StarStar);
generators!([u64; 2], check_not_zero; Xoroshiro128Plus Xoroshiro128PlusPlus Xoroshiro128StarStar);
generators!([u32; 4], check_not_zero; Xoshiro128Plus Xoshiro128PlusPlus Xoshiro128StarStar);
generators!([u64; 4], check_not_zero; Xoshiro256Plus Xoshiro256PlusPlus Xoshiro256StarStar);
generators!([u64; 8], check_not_zero; Xoshiro512Plus Xoshiro512PlusPlus Xoshiro512StarStar);
