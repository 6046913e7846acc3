//! What loading gives.

use crate::Snapshot;

/// A snapshot under this build's schema, and what loading it involved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Loaded {
    /// The snapshot, ready to restore.
    pub snapshot: Snapshot,
    /// What was changed or left out.
    pub report: LoadReport,
}

/// What loading changed or left out. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadReport {
    /// The unknown types that were dropped, each with the number of its values.
    pub skipped_types: Vec<(String, usize)>,
    /// The saved fields that their type no longer has, as `type.field`.
    pub dropped_fields: Vec<String>,
    /// The fields that got their default, as `type.field`.
    pub defaulted_fields: Vec<String>,
    /// The types whose migrations ran.
    pub migrated_types: Vec<String>,
    /// The saved names of the old types whose migrations of the whole state ran.
    pub state_migrations: Vec<String>,
    /// The resources that the saved schema did not have and no migration inserted. They are absent
    /// after a restore, so insert them afterwards.
    pub new_resources: Vec<String>,
}
