//! The steps from older saves to today's, as the game declared them.

use std::any::Any;
use std::sync::Arc;

use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{Coded, Label, Reader, decode_with};
use crate::{Persist, encode_value};

/// From a cell and its tail, to a cell and its tail appended.
type Run = Arc<dyn Fn(&[u8], &mut Vec<u8>) -> Coded<()> + Send + Sync>;

/// From one version of a type to a later one.
pub(crate) struct Migration {
    pub from: ShapeId,
    pub to: ShapeId,
    pub run: Run,
    describe: fn(&mut Describer) -> (ShapeId, ShapeId),
}

impl Migration {
    pub fn new<Old: Persist, New: Persist>(
        shapes: &mut Describer,
        migrate: impl Fn(Old) -> Coded<New> + Send + Sync + 'static,
    ) -> Self {
        let run = move |old: &[u8], out: &mut Vec<u8>| {
            encode_value(&migrate(decode_with(Reader::rewritten(old))?)?, out)
        };
        let describe = |shapes: &mut Describer| (shapes.shape::<Old>(), shapes.shape::<New>());
        let (from, to) = describe(shapes);
        Self { from, to, run: Arc::new(run), describe }
    }

    /// The same step within another table of shapes.
    pub fn described_by(&self, shapes: &mut Describer) -> Self {
        let (from, to) = (self.describe)(shapes);
        Self { from, to, run: self.run.clone(), describe: self.describe }
    }
}

/// A step for a whole state that has an old type.
pub(crate) struct StateMigration {
    pub old: Label,
    /// Erased, since what it works on belongs to a later layer.
    pub run: Box<dyn Any + Send + Sync>,
}

impl StateMigration {
    pub fn is_for(&self, name: &str, version: u32) -> bool {
        version <= self.old.version
            && (name == self.old.name || self.old.former_names.contains(&name))
    }
}
