//! Finding inputs that ggrs cannot send together, since it splits a packet's bytes evenly.

use ggrs::Config;
use tickback_core::Tick;
use tickback_core::backend::Backend;

use super::{GgrsDriver, ServeError};
use crate::rollback::Effect;

impl<B: Backend, I: Clone, E: Effect> GgrsDriver<B, I, E> {
    /// Peers get the local inputs in one packet, and spectators all that are final.
    pub(super) fn check_sizes<T: Config<Input = I>>(
        &self,
        first_new: Tick,
        confirmed: Tick,
    ) -> Result<(), ServeError> {
        let Self { timeline, guard, .. } = self;
        if guard.local.len() > 1 && !guard.remote.is_empty() {
            (first_new.0..timeline.now.0).try_for_each(|tick| {
                self.check_tick::<T>(Tick(tick), guard.local.iter().copied())
            })?;
        }
        if guard.spectators > 0 {
            (timeline.confirmed.0..confirmed.min(timeline.now).0)
                .try_for_each(|tick| self.check_tick::<T>(Tick(tick), 0..self.players().len()))?;
        }
        Ok(())
    }

    fn check_tick<T: Config<Input = I>>(
        &self,
        tick: Tick,
        handles: impl Iterator<Item = usize>,
    ) -> Result<(), ServeError> {
        let inputs = self.timeline.used_inputs(tick);
        let size = |handle: usize| encoded_size::<T>(inputs.get(*self.players().get(handle)?));
        let widen = |(smallest, largest): (u64, u64), size| (smallest.min(size), largest.max(size));
        let (smallest, largest) = handles.filter_map(size).fold((u64::MAX, 0), widen);
        if smallest < largest {
            Err(ServeError::UnevenInputs { tick, smallest, largest })
        } else {
            Ok(())
        }
    }
}

fn encoded_size<T: Config>(input: Option<&T::Input>) -> Option<u64> {
    bincode::serialized_size(&input.copied().unwrap_or_default()).ok()
}
