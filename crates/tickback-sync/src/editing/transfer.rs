//! A region as bytes: packing it on the host, and validating and installing it on a client.

use tickback_core::__private::readable;
use tickback_core::{DecodeError, RestoreError, Snapshot, UntrustedSnapshot};
use twox_hash::XxHash3_64;

use super::replica::{Replica, Stage};
use super::wire::Input;
use super::{EditLimits, ProtocolError, RegionError, Rules};

/// What `Snapshot::to_bytes` adds to the archive.
const ENVELOPE_BYTES: usize = 24;

pub(super) struct Packed {
    /// Whether it is what the host's generator gives.
    pub is_pristine: bool,
    /// Before compression.
    pub len: usize,
    pub compressed: Vec<u8>,
}

impl Packed {
    fn max_len(limits: &EditLimits) -> usize {
        limits.region_bytes.saturating_add(ENVELOPE_BYTES)
    }

    /// LZ4 adds at most a byte in 255, and a few more.
    pub fn max_compressed_len(limits: &EditLimits) -> usize {
        let len = Self::max_len(limits);
        len.saturating_add(len / 128 + 64)
    }

    pub fn read(input: &mut Input<'_>, limits: &EditLimits) -> Result<Self, ProtocolError> {
        const UNIT: &str = "bytes in a region";
        Ok(Self {
            is_pristine: input.flag()?,
            len: input.count(UNIT, Self::max_len(limits))?,
            compressed: input.rest(UNIT, Self::max_compressed_len(limits))?.into(),
        })
    }
}

impl<R: Rules> Replica<R> {
    fn bytes_of(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<Vec<u8>, RegionError> {
        let (limit, limits) = (self.limits.region_bytes, self.transfer_limits(stage));
        let snapshot = self.capture(stage, region)?;
        let bytes = snapshot.byte_len();
        if bytes > limit {
            return Err(RegionError::TooLarge { region: format!("{region:?}"), bytes, limit });
        }
        let readable = readable(snapshot, limits);
        Ok(readable.map_err(|source| RegionError::unreadable(region, source))?.to_bytes())
    }

    /// Unlike a checksum, it also covers what the state hash leaves out.
    pub(super) fn digest(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<u64, RegionError> {
        self.bytes_of(stage, region).map(|bytes| XxHash3_64::oneshot(&bytes))
    }

    pub(super) fn pack(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<Packed, RegionError> {
        let bytes = self.bytes_of(stage, region)?;
        Ok(Packed {
            is_pristine: self.regions.pristine(region) == Some(XxHash3_64::oneshot(&bytes)),
            len: bytes.len(),
            compressed: lz4_flex::block::compress(&bytes),
        })
    }

    pub(super) fn unpack(
        &self,
        stage: &Stage<'_, R>,
        region: R::Region,
        packed: &Packed,
    ) -> Result<Snapshot, ProtocolError> {
        ProtocolError::require(self.rules.has_region(region), "its region is outside the world")?;
        let mut bytes = vec![0; packed.len];
        let found = lz4_flex::block::decompress_into(&packed.compressed, &mut bytes);
        ProtocolError::require(found.ok() == Some(packed.len), "its region does not decompress")?;
        UntrustedSnapshot::new(&bytes)
            .with_limits(self.transfer_limits(stage))
            .validate(stage.store.schema())
            .map_err(|source| invalid(region, source))
    }

    /// Replaces a region, unless the snapshot reaches beyond it. The world is then as it was.
    pub(super) fn install(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
        snapshot: &Snapshot,
        is_pristine: bool,
    ) -> Result<(), ProtocolError> {
        let foreign =
            |entity| ProtocolError::ForeignEntity { region: format!("{region:?}"), entity };
        let is_the_games_own =
            |id| self.regions.home(id).is_none() && stage.store.entity(stage.world, id).is_some();
        if let Some(id) = snapshot.ids().find(|id| id.issuer().is_some() || is_the_games_own(*id)) {
            return Err(foreign(id));
        }

        let present = || self.regions.members(region).iter().copied();
        let before = stage.save(snapshot.ids().chain(present()))?;
        stage.restore(snapshot, present()).map_err(|error| match error {
            RegionError::Restore(RestoreError::Invalid(source)) => invalid(region, source),
            other => other.into(),
        })?;
        if let Some(id) = self.find_misplaced(stage, region, snapshot.ids()) {
            stage.restore(&before, snapshot.ids())?;
            return Err(foreign(id));
        }
        self.regions.set_members(region, snapshot.ids().collect());
        if is_pristine {
            let digest = self.digest(stage, region)?;
            self.regions.set_pristine(region, digest);
        }
        Ok(())
    }
}

fn invalid(region: impl std::fmt::Debug, source: DecodeError) -> ProtocolError {
    ProtocolError::InvalidRegion { region: format!("{region:?}"), source }
}
