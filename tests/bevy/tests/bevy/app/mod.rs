//! Games that register their state on the `App`.

mod cloned;
mod harness;
mod matches;
mod messages;
mod registration;
mod relationships;
mod revivals;
mod states;
