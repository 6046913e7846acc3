//! Columns as the kernels that take a whole table see them.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "no other kernel takes one"))]

use crate::schema::{TypeKeys, WordKeys};

/// A column whose cells are multiplied out, or have no bytes.
pub(super) struct ShortColumn<'a> {
    pub keys: &'a TypeKeys,
    pub size: usize,
    /// They go on past the last row.
    pub cells: &'a [u8],
}

/// The most words in a cell that a sweep takes.
pub(super) const SWEPT_WORDS: usize = 4;

/// A column that a sweep hashes and copies.
pub(super) struct SweptColumn<'a> {
    pub keys: &'a WordKeys,
    /// In a cell. At least one.
    pub words: usize,
    pub cells: &'a [u8],
    pub target: &'a mut [u8],
}
