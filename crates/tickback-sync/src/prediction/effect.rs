//! Effects that travel from a server to its clients.

use tickback_core::{Persist, PersistentId};

use crate::rollback::Effect;

/// An [`Effect`] that a server tells its clients of. A game without effects uses `()`.
pub trait ServerEffect: Effect + Persist {
    /// The entity that it happens to, or `None` for news that every client may hear.
    ///
    /// A client hears of it only if its scope holds that entity, or held it until it was despawned.
    /// It plays the effect ahead of the server only if it predicts that entity, or there is none.
    fn subject(&self) -> Option<PersistentId>;
}

impl ServerEffect for () {
    fn subject(&self) -> Option<PersistentId> {
        None
    }
}
