//! What a writer stores of a snapshot or a value, so that a reader accepts it.

use std::borrow::Cow;

use super::{Rewrite, Snapshot};
use crate::{DecodeError, Limits, Persist, decode_value};

/// The snapshot, without its empty tables if it has too many.
///
/// # Errors
/// What a reader with these limits would say of the result.
pub fn readable(snapshot: &Snapshot, limits: Limits) -> Result<Cow<'_, Snapshot>, DecodeError> {
    let has_too_many = limits.check_tables(snapshot.own_tables().len() as u64).is_err();
    let stored = match has_too_many && snapshot.tables().any(|table| table.is_empty()) {
        true => Cow::Owned(without_empty_tables(snapshot)?),
        false => Cow::Borrowed(snapshot),
    };
    stored.check_readable(limits).map(|()| stored)
}

fn without_empty_tables(snapshot: &Snapshot) -> Result<Snapshot, DecodeError> {
    Rewrite::of(snapshot).write(snapshot.counters(), |writer| {
        let mut occupied = snapshot.tables().filter(|table| !table.is_empty());
        occupied.try_for_each(|table| writer.copy_table(table))?;
        // It stands for archetypes that the snapshot cannot name, so a restore promises no order of them.
        writer.begin_table(&[], true)?;
        Ok(writer.copy_resources(snapshot.resources())?)
    })
}

/// Checks that `bytes`, which were encoded from a `T`, decode again.
///
/// # Errors
/// What a reader would say, with the type's name.
pub fn check_encoded<T: Persist>(bytes: &[u8]) -> Result<(), DecodeError> {
    decode_value::<T>(bytes).map(drop).map_err(|source| DecodeError::Value {
        type_name: std::any::type_name::<T>().into(),
        entity: None,
        source,
    })
}
