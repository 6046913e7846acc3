//! Implementing `Persist` for a type of another crate through a type that says how it is saved.

/// Implements `Persist` through a type with `#[persist(remote = ...)]`. A wrapper can instead be
/// `described` as its one field, which has the same bytes, so that saves do not show it.
macro_rules! persist_remote {
    ([$($generics:tt)*] $ty:ty as $definition:ty) => {
        $crate::persist::forward::persist_remote!([$($generics)*] $ty as $definition, described: $definition);
    };
    ([$($generics:tt)*] $ty:ty as $definition:ty, described: $described:ty) => {
        const _: () = {
            use $crate::persist::shape::{Describer, Description};
            use $crate::persist::{Codec, Coded, Label, Persist, Plain, Reader, Writer};

            impl<$($generics)*> Persist for $ty {
                const LABEL: Label = <$described as Persist>::LABEL;
                const SIZE: usize = <$definition as Codec<Self>>::SIZE;
                const HAS_TAIL: bool = <$definition as Codec<Self>>::HAS_TAIL;
                const PLAIN: Plain<Self> = <$definition as Codec<Self>>::PLAIN;
                const REUSES: bool = <$definition as Codec<Self>>::REUSES;
                const HAS_HANDLE: bool = <$definition as Codec<Self>>::HAS_HANDLE;

                fn describe(shapes: &mut Describer) -> Description {
                    <$described>::describe(shapes)
                }

                #[inline]
                fn tail_len(&self) -> Coded<usize> {
                    <$definition as Codec<Self>>::tail_len(self)
                }

                #[inline]
                fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                    <$definition as Codec<Self>>::write(self, cell, tail)
                }

                #[inline]
                fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                    <$definition as Codec<Self>>::read(cell, tail)
                }

                #[inline]
                fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                    <$definition as Codec<Self>>::read_into(self, cell, tail)
                }

                #[inline]
                fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                    <$definition as Codec<Self>>::matches(self, cell, tail)
                }

                #[inline]
                fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
                    <$definition as Codec<Self>>::key_order(left, right)
                }
            }
        };
    };
}
pub(super) use persist_remote;

/// Implements `Persist` through a stand-in that is cheap to make.
///
/// Unlike an `Adapter` it runs none of the game's code, so a store needs no spare buffer for it.
///
/// - `load` must take all that `save` gives, since a restore does not expect it to fail.
/// - `refuses` says that it fails on some other stand-in. Values from outside are then tried first.
/// - `check` refuses, in bytes from outside only, what `load` can take but no game should get.
macro_rules! persist_stand_in {
    (
        [$($generics:tt)*] $ty:ty as $saved:ty,
        save: $save:expr,
        load: $load:expr
        $(, refuses: $refuses:expr)?
        $(, check: $check:expr)?
        $(, plain: $plain:expr)? $(,)?
    ) => {
        const _: () = {
            use $crate::persist::shape::{Describer, Description};
            use $crate::persist::{Coded, Label, Persist, Reader, Writer};

            impl<$($generics)*> Persist for $ty {
                const LABEL: Label = <$saved>::LABEL;
                const SIZE: usize = <$saved>::SIZE;
                const HAS_TAIL: bool = <$saved>::HAS_TAIL;
                const REUSES: bool = false;
                const HAS_HANDLE: bool = <$saved>::HAS_HANDLE;
                $(const PLAIN: $crate::persist::Plain<Self> = $plain;)?

                fn describe(shapes: &mut Describer) -> Description {
                    let checks: &[fn(&$saved) -> Coded<()>] = &[$($check)?];
                    if !checks.is_empty() $(|| $refuses)? {
                        shapes.note_typed_rule();
                    }
                    <$saved>::describe(shapes)
                }

                #[inline]
                fn tail_len(&self) -> Coded<usize> {
                    let save: fn(&Self) -> $saved = $save;
                    if Self::HAS_TAIL { save(self).tail_len() } else { Ok(0) }
                }

                #[inline]
                fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                    let save: fn(&Self) -> $saved = $save;
                    Persist::write(&save(self), cell, tail)
                }

                #[inline]
                fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                    let load: fn($saved) -> Coded<Self> = $load;
                    let saved = <$saved>::read(cell, tail)?;
                    $(if !tail.is_trusted() {
                        let check: fn(&$saved) -> Coded<()> = $check;
                        check(&saved)?;
                    })?
                    load(saved)
                }

                #[inline]
                fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                    let save: fn(&Self) -> $saved = $save;
                    Persist::matches(&save(self), cell, tail)
                }

                #[inline]
                fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
                    let save: fn(&Self) -> $saved = $save;
                    Persist::key_order(&save(left), &save(right))
                }
            }
        };
    };
}
pub(super) use persist_stand_in;
