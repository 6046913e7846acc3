//! The choices in loading.

use crate::Limits;

/// How a snapshot of another build is loaded.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::LoadOptions;
///
/// let saved = store.capture(&world)?;
///
/// // A later build has dropped the resource `Score`.
/// let later = Schema::builder().build()?;
/// assert!(saved.migrate(&later, LoadOptions::default()).is_err());
/// let loaded = saved.migrate(&later, LoadOptions::default().skip_unknown_types())?;
/// assert_eq!(loaded.report.skipped_types, [("Score".into(), 1)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
