//! A step from one version of a type to a later one, as the game declared it.

use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{Coded, Reader, decode_with};
use crate::{Persist, encode_value};

/// From a cell and its tail, to a cell and its tail appended.
type Run = Box<dyn Fn(&[u8], &mut Vec<u8>) -> Coded<()> + Send + Sync>;

pub(crate) struct Migration {
    pub from: ShapeId,
    pub to: ShapeId,
    pub run: Run,
}

impl Migration {
    pub fn new<Old: Persist, New: Persist>(
        shapes: &mut Describer,
        migrate: impl Fn(Old) -> Coded<New> + Send + Sync + 'static,
    ) -> Self {
        let run = move |old: &[u8], out: &mut Vec<u8>| {
            encode_value(&migrate(decode_with(Reader::rewritten(old))?)?, out)
        };
        Self { from: shapes.shape::<Old>(), to: shapes.shape::<New>(), run: Box::new(run) }
    }
}
