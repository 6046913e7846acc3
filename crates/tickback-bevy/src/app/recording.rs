//! Handing a match's reports to the app, and to its recorder and autosaves if it has them.

use bevy_ecs::prelude::*;
use tickback_sync::rollback::Advance;

use super::autosave::Autosaving;
use super::news::announce;
use crate::Bevy;

type Record<I, E> = Box<dyn FnMut(&Advance<'_, Bevy, I, E>) -> Result + Send + Sync>;

pub(crate) struct Recording<I, E> {
    record: Option<Record<I, E>>,
    error: Option<BevyError>,
}

impl<I, E> Default for Recording<I, E> {
    fn default() -> Self {
        Self { record: None, error: None }
    }
}

impl<I, E: Clone + Send + Sync + 'static> Recording<I, E> {
    #[cfg(feature = "replay")]
    pub fn start(
        &mut self,
        world: &mut World,
        path: &std::path::Path,
        build: &str,
    ) -> Result<(), tickback_replay::RecordError>
    where
        I: tickback_core::Persist,
    {
        use tickback_replay::{RecordOptions, Recorder};

        use crate::StoreWorldExt;

        let options = RecordOptions::new(build).with_inputs::<tickback_sync::rollback::Inputs<I>>();
        let mut recorder = world.with_store(|store, _| Recorder::create(path, store, options))?;
        self.record = Some(Box::new(move |advance| {
            recorder.record_confirmed(advance).map_err(BevyError::error)
        }));
        Ok(())
    }

    /// The first failure ends the recording.
    pub fn announce(&mut self, advance: &Advance<'_, Bevy, I, E>, world: &mut World) {
        announce(advance, world);
        if let Some(mut autosaving) = world.get_resource_mut::<Autosaving>() {
            autosaving.confirm(advance);
        }
        if let Some(Err(error)) = self.record.as_mut().map(|record| record(advance)) {
            (self.record, self.error) = (None, Some(error));
        }
    }

    pub fn take_error(&mut self) -> Result {
        self.error.take().map_or(Ok(()), Err)
    }
}
