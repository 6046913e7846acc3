//! The choices in autosaving.

use std::path::PathBuf;

use tickback_core::{Limits, LoadOptions, SaveOptions, SizeBound};

/// Where autosaves lie, how many are kept, and how they are written and loaded.
///
/// ```
/// use tickback::SaveOptions;
/// use tickback::autosave::AutosaveOptions;
///
/// let options = AutosaveOptions::new("saves")
///     .with_name("campaign")
///     .with_kept(5)
///     .with_save_options(SaveOptions::default().with_compression(true));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct AutosaveOptions {
    pub(super) folder: PathBuf,
    pub(super) name: String,
    pub(super) kept: usize,
    pub(super) save: SaveOptions,
    pub(super) load: LoadOptions,
    pub(super) limits: Limits,
    pub(super) bound: Option<SizeBound>,
}

impl AutosaveOptions {
    /// Three saves called `autosave`, in `folder`. The first save makes the folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            name: "autosave".into(),
            kept: 3,
            save: SaveOptions::default(),
            load: LoadOptions::default(),
            limits: Limits::default(),
            bound: None,
        }
    }

    /// Sets how the files' names start. Saves of different names leave each other alone, so give
    /// each playthrough its own.
    ///
    /// It has 1 to 100 bytes, no control character, none of `/\<>:"|?*`, and no dot in front.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets how many sound saves are kept, which is at least one.
    pub fn with_kept(self, saves: usize) -> Self {
        Self { kept: saves.max(1), ..self }
    }

    /// Sets the compression and the label. The limits are those of [`with_limits`](Self::with_limits).
    pub fn with_save_options(self, save: SaveOptions) -> Self {
        Self { save, ..self }
    }

    /// Sets how a save of another build is loaded. The limits are those of
    /// [`with_limits`](Self::with_limits).
    pub fn with_load_options(self, load: LoadOptions) -> Self {
        Self { load, ..self }
    }

    /// Sets the limits for writing, reading and loading alike, so that what is written can be loaded.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Reserves the memory for a world within `bound` at the start. Without that, or past it, a save
    /// allocates whenever the world is larger than its buffer.
    pub fn with_bound(self, bound: SizeBound) -> Self {
        Self { bound: Some(bound), ..self }
    }
}
