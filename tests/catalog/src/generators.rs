//! Every seedable generator, for each generation of rand.

use tickback::Persist;

use crate::{Dice, Sample};

macro_rules! generation {
    ($name:ident: $pcg:ident $chacha:ident $xoshiro:ident, $draws:ident $(, $dxsm:ident)?) => {
        generation!(@all $name, $xoshiro::rand_core::{$draws},
            $pcg: [pcg32 Pcg32, pcg64 Pcg64, mcg Pcg64Mcg $(, dxsm $dxsm)?],
            $chacha: [chacha8 ChaCha8Rng, chacha12 ChaCha12Rng, chacha20 ChaCha20Rng],
            $xoshiro: [split SplitMix64, a Xoroshiro64Star, b Xoroshiro64StarStar,
                c Xoroshiro128Plus, d Xoroshiro128PlusPlus, e Xoroshiro128StarStar,
                f Xoshiro128Plus, g Xoshiro128PlusPlus, h Xoshiro128StarStar,
                i Xoshiro256Plus, j Xoshiro256PlusPlus, k Xoshiro256StarStar,
                l Xoshiro512Plus, m Xoshiro512PlusPlus, n Xoshiro512StarStar]);
    };
    (@all $name:ident, $host:ident::rand_core::{$draws:ident}, $($crate_name:ident: [$($field:ident $ty:ident),*]),*) => {
        #[derive(Clone, Persist)]
        pub struct $name {
            $($(pub $field: $crate_name::$ty,)*)*
        }

        const _: () = {
            use $host::rand_core::{SeedableRng, $draws};

            /// Draws in every width, so that some draws straddle the end of a buffer.
            fn draw(generator: &mut dyn $draws, rounds: u8) -> u64 {
                (0..rounds).fold(0, |sum: u64, round| {
                    let mut bytes = [0; 8];
                    generator.fill_bytes(&mut bytes[..usize::from(round % 8)]);
                    let drawn = generator.next_u64() ^ u64::from(generator.next_u32());
                    sum.wrapping_mul(31).wrapping_add(drawn ^ u64::from_le_bytes(bytes))
                })
            }

            impl $name {
                /// Takes `words` from each generator.
                pub fn advance(&mut self, words: u8) {
                    (0..words).for_each(|_| { $($(self.$field.next_u32();)*)* });
                }
            }

            impl Sample for $name {
                fn new(dice: &mut Dice) -> Self {
                    let seed = dice.wide();
                    let mut all = Self { $($($field: SeedableRng::seed_from_u64(seed ^ u64::from(stringify!($field).as_bytes()[0])),)*)* };
                    all.chacha8.set_stream(dice.wide());
                    all.chacha12.set_word_pos(u128::from(dice.wide()) << 4);
                    all.advance(dice.below(140));
                    all
                }

                fn observe(&self) -> String {
                    format!("{:?}", [$($(draw(&mut self.$field.clone(), 20)),*),*])
                }
            }
        };
    };
}

generation!(Rand8: rand_pcg_0_3 rand_chacha_0_3 rand_xoshiro_0_6, RngCore);
generation!(Rand9: rand_pcg_0_9 rand_chacha_0_9 rand_xoshiro_0_7, RngCore, Pcg64Dxsm);
generation!(Rand10: rand_pcg_0_10 rand_chacha_0_10 rand_xoshiro_0_8, Rng, Pcg64Dxsm);

#[derive(Clone, Persist)]
pub struct Fast(pub fastrand::Rng);

impl Sample for Fast {
    fn new(dice: &mut Dice) -> Self {
        let mut generator = fastrand::Rng::with_seed(dice.wide());
        (0..dice.below(3)).for_each(|_| _ = generator.bool());
        Self(generator)
    }

    fn observe(&self) -> String {
        self.0.clone().u128(..).to_string()
    }
}
