//! Runs of values whose Rust type is erased: as slices, as bytes, and the codec between the two.

mod column;
mod ops;
mod values;

pub(crate) use column::{ColumnBytes, ColumnSink};
pub(crate) use ops::{Ops, ValueOps};
pub use values::{Values, ValuesMut};
