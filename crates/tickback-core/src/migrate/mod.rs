//! Loading a snapshot under the schema of another build.

mod columns;
mod convert;
mod draft;
mod error;
mod fields;
mod former;
mod holder;
mod options;
mod pair;
mod redraft;
mod report;
mod route;
mod scalars;
mod tables;
mod typed;

pub use draft::Draft;
pub use error::MigrateError;
pub use former::{FormerType, ValueUpgrade};
pub use options::LoadOptions;
pub(crate) use redraft::state_migration;
pub use report::{LoadReport, Loaded};

use crate::persist::context::Detached;
use crate::{SchemaInfo, Snapshot};

impl Snapshot {
    /// This snapshot under `schema`. It touches no world, so a failure changes nothing.
    ///
    /// Types, fields and variants are matched by name or former name. A field that the snapshot
    /// lacks gets its `default`, and one that the schema lacks is dropped. A change of type that can
    /// lose nothing, such as `u32` to `Option<u64>`, needs no migration. The schema's migrations of
    /// the whole state run first, and a value of an older version goes through those of its type.
    ///
    /// # Errors
    /// For any other change, with the type and the field named, or if a migration fails.
    pub fn migrate(
        &self,
        schema: &SchemaInfo,
        options: LoadOptions,
    ) -> Result<Loaded, MigrateError> {
        let _context = Detached::enter(schema.constants());
        let (snapshot, report) = if self.schema().fingerprint() == schema.fingerprint() {
            (self.clone().rebound(schema), LoadReport::default())
        } else if redraft::is_due(self, schema) {
            redraft::load(self, schema, options)?
        } else {
            tables::load(self, schema, options)?
        };
        let snapshot = fields::complete(snapshot)?;
        snapshot.check(options.limits)?;
        Ok(Loaded { snapshot, report })
    }
}
