//! rand_chacha's generators, saved as a position in a stream. The buffered blocks follow from that.

use crate::Persist;
use crate::persist::ValueError;
use crate::persist::forward::persist_stand_in;

/// A stream has 2^64 blocks of 16 words.
const STREAM_WORDS: u128 = 1 << 68;

macro_rules! generator {
    ($chacha:ident::$name:ident) => {
        persist_stand_in!([] $chacha::$name as $name,
            save: |generator| $name {
                seed: generator.get_seed(),
                stream: generator.get_stream(),
                word_pos: generator.get_word_pos(),
            },
            load: |$name { seed, stream, word_pos }| {
                let mut generator = <Self as $chacha::rand_core::SeedableRng>::from_seed(seed);
                generator.set_stream(stream);
                generator.set_word_pos(word_pos);
                Ok(generator)
            },
            check: |saved| match saved.word_pos {
                ..STREAM_WORDS => Ok(()),
                _ => Err(ValueError::new("a ChaCha generator stands past the end of its stream")),
            },
        );
    };
}

macro_rules! generators {
    ($($name:ident)*) => {$(
        #[derive(Persist)]
        struct $name {
            seed: [u8; 32],
            stream: u64,
            word_pos: u128,
        }

        #[cfg(feature = "rand-chacha-0-3")]
        generator!(rand_chacha_0_3::$name);
        #[cfg(feature = "rand-chacha-0-9")]
        generator!(rand_chacha_0_9::$name);
        #[cfg(feature = "rand-chacha-0-10")]
        generator!(rand_chacha_0_10::$name);
    )*};
}

generators!(ChaCha8Rng ChaCha12Rng ChaCha20Rng);
