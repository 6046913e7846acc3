//! Records a world, seeks to any moment of the recording, and plays it into a live world as a ghost.
//!
//! A [`Recorder`] appends to a [`Log`], in memory or in a file. A [`Player`] takes a world to any
//! [`Target`] in it, and a [`Ghost`] plays it among live entities. A [`Reader`] reads it without
//! the game's types. [`Replay`] is a recorder and a player for one world, set up in one call.
//! [`Playback`] plays by the clock, for a viewer.
//!
//! `docs/replay.md` is the guide, and `docs/replay-format.md` has the bytes.
#![forbid(unsafe_code)]

mod checkpoints;
mod format;
mod log;
mod medium;
mod play;
mod playback;
mod position;
mod record;
mod replay;
mod rollback;

pub use checkpoints::Checkpoints;
pub use format::{DamageKind, Header};
pub use log::{Audit, Damage, Event, Log, ReadError, Reader, Record, RecordKind, Records, State};
pub use medium::Medium;
pub use play::{
    BuildMismatch, ColdCheck, Divergence, Ghost, GhostMode, GhostOptions, OutcomesOnly, PlayError,
    PlayOptions, Player, Replayer, ReplayerError, SeekError, Snap, Standing,
};
pub use playback::Playback;
pub use position::{Position, Target};
pub use record::{Keyed, RecordError, RecordOptions, Recorder, WhenBehind};
pub use replay::{Replay, ReplayError};
pub use rollback::StepReplayer;
