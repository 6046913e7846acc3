//! The choices in loading.

use crate::Limits;

/// How a snapshot of another build is loaded.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct LoadOptions {
    pub(super) skips_unknown: bool,
    pub(super) limits: Limits,
}

impl LoadOptions {
    /// Drops components and resources that the schema does not know, and reports them. By default
    /// they are an error.
    pub fn skip_unknown_types(self) -> Self {
        Self { skips_unknown: true, ..self }
    }

    /// Replaces the default limits on the result.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}
