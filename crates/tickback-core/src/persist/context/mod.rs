//! What a value needs from outside itself to be saved: the ids of handles, and the keys of constants.
//!
//! It lies in a thread-local, not in the cursors, because measuring, comparing and ordering keys
//! need it too, and because types that need none then pay nothing for it.

mod constant_table;
mod handle_table;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub(crate) use constant_table::{ConstantTable, Pointer};
pub(crate) use handle_table::{
    DEAD_ID, HandleTable, Mode, NO_ENTITY_ID, RawHandle, Slot, is_reserved_id, usual_id,
};

pub(crate) struct Context {
    pub handles: HandleTable,
    pub constants: Option<Arc<ConstantTable>>,
}

thread_local! {
    /// Whoever enters a context also leaves it, so there is nothing to drop, and no check for that.
    static CURRENT: ManuallyDrop<RefCell<Option<Box<Context>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

impl Context {
    pub fn new(mode: Mode, constants: Option<&Arc<ConstantTable>>) -> Box<Self> {
        Box::new(Self { handles: HandleTable::new(mode), constants: constants.cloned() })
    }

    /// Makes `context` this thread's, and returns the one to put back.
    #[inline]
    pub fn replace(context: Option<Box<Self>>) -> Option<Box<Self>> {
        CURRENT.with(|current| current.replace(context))
    }

    /// It is `None` outside any context.
    #[inline(always)]
    pub fn read<R>(work: impl FnOnce(&Self) -> R) -> Option<R> {
        CURRENT.try_with(|current| current.borrow().as_deref().map(work)).ok()?
    }

    /// Like [`read`](Self::read), but exclusive.
    #[inline]
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> Option<R> {
        CURRENT.with(|current| current.borrow_mut().as_deref_mut().map(work))
    }
}

/// While it lives, values are coded with no world at hand: each id is read as a handle that finds
/// nothing, and that is written as the same id.
pub(crate) struct Detached(Option<Box<Context>>);

impl Detached {
    pub fn enter(constants: Option<&Arc<ConstantTable>>) -> Self {
        Self(Context::replace(Some(Context::new(Mode::Detached, constants))))
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        Context::replace(self.0.take());
    }
}
