//! The keys that a type's name gives the state hash. They are worked out once, with the schema.

use twox_hash::XxHash3_64;

/// Cells of up to this many 32-bit words are multiplied out; longer ones go through XXH3.
pub(crate) const MAX_WORDS: usize = 16;

pub(crate) type WordKeys = [u32; MAX_WORDS];

/// What binds a value to its type's name.
pub(crate) struct TypeKeys {
    pub seed: u64,
    pub words: WordKeys,
}

impl TypeKeys {
    pub fn new(name: &str) -> Self {
        let seed = XxHash3_64::oneshot(name.as_bytes());
        // The top bit keeps a key from being zero or small.
        let key = |index| XxHash3_64::oneshot_with_seed(seed, &[index as u8]) as u32 | 1 << 31;
        Self { seed, words: std::array::from_fn(key) }
    }
}
