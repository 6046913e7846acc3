//! `Duration`, and the standard library's small enums and wrappers.

use std::cmp::{Ordering, Reverse};
use std::num::Saturating;
use std::time::Duration;

use super::ValueError;
use super::forward::{persist_remote, persist_stand_in};
use crate::Persist;

// The names below, and the order of fields and variants, are part of the file format.

#[derive(Persist)]
#[persist(name = "Duration")]
struct SavedDuration {
    secs: u64,
    nanos: u32,
}

persist_stand_in!([] Duration as SavedDuration,
    save: |time| SavedDuration { secs: time.as_secs(), nanos: time.subsec_nanos() },
    load: |SavedDuration { secs, nanos }| match nanos {
        ..1_000_000_000 => Ok(Duration::new(secs, nanos)),
        _ => Err(ValueError::new("the nanoseconds of a duration make a second or more")),
    },
    refuses: true,
);

#[derive(Persist)]
#[persist(remote = Result<T, E>)]
enum ResultDef<T, E> {
    Ok(T),
    Err(E),
}

#[derive(Persist)]
#[persist(remote = Ordering)]
enum OrderingDef {
    Less,
    Equal,
    Greater,
}

#[derive(Persist)]
#[persist(remote = Reverse<T>)]
struct ReverseDef<T>(T);

#[derive(Persist)]
#[persist(remote = Saturating<T>)]
struct SaturatingDef<T>(T);

persist_remote!([T: Persist, E: Persist] Result<T, E> as ResultDef<T, E>);
persist_remote!([] Ordering as OrderingDef);
persist_remote!([T: Persist] Reverse<T> as ReverseDef<T>);
persist_remote!([T: Persist] Saturating<T> as SaturatingDef<T>, described: T);
