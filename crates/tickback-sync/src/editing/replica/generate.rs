//! Making regions from the seed, and giving them up.

use super::{Replica, Stage};
use crate::editing::wire::Output;
use crate::editing::{Generation, RegionError, Rules, Seed};

impl<R: Rules> Replica<R> {
    /// Generates those of `regions` that are absent, and returns them.
    pub fn generate(
        &mut self,
        stage: &mut Stage<'_, R>,
        seed: Seed,
        regions: &[R::Region],
    ) -> Result<Vec<R::Region>, RegionError> {
        let mut generated = Vec::new();
        for &region in regions {
            if self.regions.contains(region) {
                continue;
            }
            generated.push(region);
            if let Err(error) = self.generate_one(stage, seed, region) {
                self.discard(stage, &generated);
                return Err(error);
            }
        }
        Ok(generated)
    }

    fn generate_one(
        &mut self,
        stage: &mut Stage<'_, R>,
        seed: Seed,
        region: R::Region,
    ) -> Result<(), RegionError> {
        if !self.rules.has_region(region) {
            return Err(RegionError::OutsideWorld { region: format!("{region:?}") });
        }
        let mut generation = Generation {
            store: stage.store,
            world: stage.world,
            key: &Output(vec![b'r']).region(&region).0,
            next_index: 0,
            spawned: Vec::new(),
        };
        self.rules.generate(seed, region, &mut generation);
        self.regions.set_members(region, generation.spawned);
        let members = self.regions.members(region).iter().copied();
        if let Some(entity) = self.find_misplaced(stage, region, members) {
            return Err(RegionError::Misplaced { region: format!("{region:?}"), entity });
        }
        let digest = self.digest(stage, region)?;
        self.regions.set_pristine(region, digest);
        Ok(())
    }

    pub fn discard(&mut self, stage: &mut Stage<'_, R>, regions: &[R::Region]) {
        for id in regions.iter().flat_map(|region| self.regions.remove(*region)) {
            stage.store.despawn(stage.world, id);
        }
    }

    /// Discards a region if the seed can give it back, and says whether it is gone.
    pub fn release(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<bool, RegionError> {
        if let Some(pristine) = self.regions.pristine(region)
            && self.digest(stage, region)? == pristine
        {
            self.discard(stage, &[region]);
        }
        Ok(!self.regions.contains(region))
    }
}
