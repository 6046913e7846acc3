//! What to draw between ticks, and after a rollback.

#[doc(inline)]
pub use tickback_core::__private::{Angle, Blend};
