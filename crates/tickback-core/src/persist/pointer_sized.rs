//! `usize` and `isize`, saved as 64 bits on every target.

use std::fmt::Display;
use std::num::{NonZero, Wrapping};

use super::forward::persist_stand_in;
use super::{Plain, ValueError};

/// Only on a narrower target can a saved value fail to fit, and does memory differ from the bytes.
const IS_NARROW: bool = usize::BITS < 64;

const fn plain_if_wide<T: bytemuck::Pod>() -> Plain<T> {
    if IS_NARROW { Plain::NO } else { Plain::of_pod() }
}

#[cold]
fn too_wide(value: impl Display, name: &str) -> ValueError {
    ValueError::new(format!("{value} does not fit this target's {}-bit `{name}`", usize::BITS))
}

macro_rules! pointer_sized {
    ($($ty:ident as $wide:ty),*) => {$(
        persist_stand_in!([] $ty as $wide,
            save: |value| *value as $wide,
            load: |wide| wide.try_into().map_err(|_| too_wide(wide, stringify!($ty))),
            refuses: IS_NARROW,
            plain: plain_if_wide(),
        );
        persist_stand_in!([] Wrapping<$ty> as $wide,
            save: |value| value.0 as $wide,
            load: |wide| wide.try_into().map(Wrapping).map_err(|_| too_wide(wide, stringify!($ty))),
            refuses: IS_NARROW,
            plain: plain_if_wide(),
        );
        persist_stand_in!([] NonZero<$ty> as NonZero<$wide>,
            save: |value| (*value).try_into().expect("no target is wider than 64 bits"),
            load: |wide| wide.try_into().map_err(|_| too_wide(wide, stringify!($ty))),
            refuses: IS_NARROW,
        );
    )*};
}

pointer_sized!(usize as u64, isize as i64);
