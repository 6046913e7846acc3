//! The tests that every ECS adapter for Tickback must pass.
//!
//! Implement [`Subject`], which says how a game uses your ECS directly, and call
//! [`conformance_tests!`] in a test file. `docs/adapters.md` in the repository is the guide.

#[allow(missing_docs, reason = "each check is named for its promise")]
mod cases;
mod model;
mod rig;
#[allow(missing_docs, reason = "each check is named for its promise")]
mod scripts;
mod subject;

pub use subject::{EntityOf, Sample, Subject, WorldOf};

/// What the macro's code uses. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::cases::*;
    pub use crate::scripts::*;
}

/// Defines one `#[test]` for each promise, run against this [`Subject`].
///
/// To test several kinds of storage, call it once for each, in a module of its own.
#[macro_export]
macro_rules! conformance_tests {
    ($subject:ty) => {
        $crate::conformance_tests!(@each $subject:
            every_bit_of_a_value_comes_back
            a_reference_finds_the_revived_entity_and_never_its_slot
            the_same_ids_are_handed_out_again
            a_duplicate_id_is_named_and_nothing_changes
            a_fresh_world_gives_identical_bytes
            one_store_can_serve_another_world
            resources_come_and_go
            unsaved_components_are_reported
            a_parked_entity_returns_whole
            a_parked_entity_is_dropped_when_no_snapshot_holds_it
            a_scoped_restore_leaves_the_rest_alone
            a_restore_after_a_panic_is_whole
            warming_up_changes_nothing
            random_scripts_match_a_model
            random_scripts_with_unsaved_components_match_a_model
            random_scripts_ordered_by_id_match_a_model
        );
    };
    (@each $subject:ty: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            $crate::__private::$name::<$subject>();
        }
    )*};
}
