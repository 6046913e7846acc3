//! What Tickback's tests and fuzz targets share.
#![allow(missing_docs)]

pub mod catalog;
pub mod editing;
pub mod fixtures;
pub mod forge;
pub mod fuzzing;
pub mod game;
pub mod handles;
pub mod horde;
pub mod oracle;
pub mod prediction;
pub mod replays;
pub mod rich;
pub mod scenery;
pub mod terrain;
pub mod upgrading;
pub mod writing;

/// The examples in the README and the manual are compiled and run as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    /// The tutorial's listings are one program, which a test keeps equal to this example.
    /// ```
    #[doc = include_str!("../../crates/tickback/examples/tutorial.rs")]
    /// ```
    struct Tutorial;
    #[doc = include_str!("../../docs/getting-started.md")]
    struct GettingStarted;
    #[doc = include_str!("../../docs/adoption.md")]
    struct Adoption;
    #[doc = include_str!("../../docs/handles.md")]
    struct Handles;
    #[doc = include_str!("../../docs/types.md")]
    struct Types;
    #[doc = include_str!("../../docs/snapshots.md")]
    struct Snapshots;
    #[doc = include_str!("../../docs/large-worlds.md")]
    struct LargeWorlds;
    #[doc = include_str!("../../docs/saves.md")]
    struct Saves;
    #[doc = include_str!("../../docs/autosave.md")]
    struct Autosave;
    #[doc = include_str!("../../docs/replay.md")]
    struct Replays;
    #[doc = include_str!("../../docs/replay-storage.md")]
    struct ReplayStorage;
    #[doc = include_str!("../../docs/ghosts.md")]
    struct Ghosts;
    #[doc = include_str!("../../docs/replay-format.md")]
    struct ReplayFormat;
    #[doc = include_str!("../../docs/adapters.md")]
    struct Adapters;
    #[doc = include_str!("../../docs/rollback.md")]
    struct Rollback;
    #[doc = include_str!("../../docs/ggrs.md")]
    struct Ggrs;
    #[doc = include_str!("../../docs/presentation.md")]
    struct Presentation;
    #[doc = include_str!("../../docs/prediction.md")]
    struct Prediction;
    #[doc = include_str!("../../docs/desyncs.md")]
    struct Desyncs;
    #[doc = include_str!("../../docs/editing.md")]
    struct Editing;
}
