//! rand_pcg's generators.

use crate::Persist;
use crate::persist::forward::persist_stand_in;
use crate::persist::{Coded, ValueError};

#[derive(Persist)]
struct Pcg32 {
    state: u64,
    increment: u64,
}

#[derive(Persist)]
struct Pcg64 {
    state: u128,
    increment: u128,
}

#[cfg(any(feature = "rand-pcg-0-9", feature = "rand-pcg-0-10"))]
#[derive(Persist)]
struct Pcg64Dxsm {
    state: u128,
    increment: u128,
}

#[derive(Persist)]
struct Pcg64Mcg {
    state: u128,
}

/// With an even one, a generator can give zeros for ever, and sampling by rejection never ends.
fn check_odd(word: u128) -> Coded<()> {
    match word % 2 {
        1 => Ok(()),
        _ => Err(ValueError::new("no seed leads to this state of a PCG generator")),
    }
}

/// `$save` gives a generator's fields as an array, and `$load` takes them.
macro_rules! generator {
    ($pcg:ident::$name:ident { $($field:ident),* } odd: $odd:ident, $save:expr, $load:expr) => {
        persist_stand_in!([] $pcg::$name as $name,
            save: |generator| {
                let [$($field),*] = $save(generator);
                $name { $($field),* }
            },
            load: |$name { $($field),* }| $load([$($field),*]),
            check: |saved| check_odd(saved.$odd.into()),
        );
    };
}

/// Before 0.10.2, only serde reaches the fields.
#[cfg(any(feature = "rand-pcg-0-3", feature = "rand-pcg-0-9"))]
mod through_serde {
    use serde::de::value::{Error, SeqDeserializer};
    use serde::de::{DeserializeOwned, IntoDeserializer};

    use super::super::words::words_of;
    use super::*;

    #[inline]
    fn from_words<G: DeserializeOwned, W: IntoDeserializer<'static, Error>, const N: usize>(
        words: [W; N],
    ) -> Coded<G> {
        G::deserialize(SeqDeserializer::new(words.into_iter()))
            .map_err(|error| ValueError::new(error.to_string()))
    }

    macro_rules! generators {
        ($pcg:ident: $($name:ident: $word:ty),*) => {
            $(generator!($pcg::$name { state, increment } odd: increment, words_of::<[$word; 2]>, from_words);)*
            generator!($pcg::Pcg64Mcg { state } odd: state, words_of::<[u128; 1]>, from_words);
        };
    }

    #[cfg(feature = "rand-pcg-0-3")]
    generators!(rand_pcg_0_3: Pcg32: u64, Pcg64: u128);
    #[cfg(feature = "rand-pcg-0-9")]
    generators!(rand_pcg_0_9: Pcg32: u64, Pcg64: u128, Pcg64Dxsm: u128);
}

#[cfg(feature = "rand-pcg-0-10")]
mod through_methods {
    use super::*;

    macro_rules! generators {
        ($($name:ident: $word:ty),*) => {$(
            generator!(rand_pcg_0_10::$name { state, increment } odd: increment,
                |generator: &Self| [generator.state(), generator.stream() << 1 | 1],
                |[state, increment]: [$word; 2]| Ok(Self::from_state(state, increment >> 1)));
        )*};
    }

    generators!(Pcg32: u64, Pcg64: u128, Pcg64Dxsm: u128);
    generator!(rand_pcg_0_10::Pcg64Mcg { state } odd: state,
        |generator: &Self| [generator.state()],
        |[state]: [u128; 1]| Ok(Self::new(state)));
}
