//! ordered-float's wrappers, saved as the bare float. Values that they call equal, such as two NaNs or
//! the two zeros, keep their own bits.

use ordered_float::{NotNan, OrderedFloat};

use crate::Persist;
use crate::persist::ValueError;
use crate::persist::forward::{persist_remote, persist_stand_in};

#[derive(Persist)]
#[persist(remote = OrderedFloat<T>)]
struct OrderedFloatDef<T>(T);

persist_remote!([T: Persist] OrderedFloat<T> as OrderedFloatDef<T>, described: T);
persist_stand_in!([T: Persist + ordered_float::FloatCore] NotNan<T> as T,
    save: |number| number.into_inner(),
    load: |float| Self::new(float).map_err(|_| ValueError::new("a `NotNan` is NaN")),
    refuses: true,
);
