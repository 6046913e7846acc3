//! An update: a client's state against a baseline, and the effects that it has not acknowledged.

use std::sync::Arc;

use tickback_core::delta::{DeltaDecoder, DeltaEncoder};
use tickback_core::{
    Issuer, Limits, Persist, PersistentId, SchemaInfo, SnapshotBuffer, Tick, UntrustedSnapshot,
    WorldId, decode_value,
};

use super::PacketError;
use super::limits::{EFFECT_BYTES, EFFECTS, GIVEN, update_bytes};
use super::wire::{Reader, put, put_sized, require};
use crate::view::{Control, State};

/// LZ4 spends at least a byte on this many.
const BEST_RATIO: usize = 255;

#[derive(Default)]
pub(super) struct UpdateWriter {
    deltas: DeltaEncoder,
    delta: Vec<u8>,
    body: Vec<u8>,
}

impl UpdateWriter {
    /// The effects are numbered from `first_effect`.
    pub fn write<'e>(
        &mut self,
        state: &State,
        baseline: Option<&State>,
        first_effect: u64,
        effects: impl ExactSizeIterator<Item = (Tick, &'e [u8])>,
    ) -> Vec<u8> {
        let Self { deltas, delta, body } = self;
        delta.clear();
        // Never larger than the state itself, so that one limit bounds both.
        let baseline = baseline.filter(|it| {
            deltas.encode_body(&it.snapshot, &state.snapshot, delta).is_ok()
                && delta.len() <= state.snapshot.byte_len()
        });
        body.clear();
        put(body, &[state.tick.0, baseline.map_or(0, |it| state.serial - it.serial)]);
        let Control { issuer, given } = &state.control;
        if baseline.is_some_and(|it| it.control.given == *given) {
            put(body, &[0]);
        } else {
            put(body, &[given.len() as u64 + 1, issuer.0.into()]);
            body.extend(given.iter().flat_map(|id| id.to_bits().to_le_bytes()));
        }
        put(body, &[first_effect, effects.len() as u64]);
        for (tick, effect) in effects {
            put(body, &[state.tick.since(tick)]);
            put_sized(body, effect);
        }
        match baseline {
            Some(_) => body.extend_from_slice(delta),
            None => state.snapshot.write_bytes(body),
        }

        let packed = lz4_flex::block::compress(body);
        let (len, rest) =
            if packed.len() + 4 < body.len() { (body.len(), &packed) } else { (0, &*body) };
        let mut update = Vec::with_capacity(rest.len() + 9);
        put(&mut update, &[len as u64]);
        update.extend_from_slice(rest);
        update
    }
}

pub(super) struct Update<E> {
    pub state: State,
    /// 0 if it has none.
    pub baseline: u64,
    pub first_effect: u64,
    pub effects: Vec<(Tick, E)>,
}

pub(super) enum Reading<E> {
    Whole(Box<Update<E>>),
    LacksBaseline(u64),
}

pub(super) struct UpdateReader {
    schema: SchemaInfo,
    world: WorldId,
    limits: Limits,
    deltas: DeltaDecoder,
}

impl UpdateReader {
    pub fn new(schema: SchemaInfo, world: WorldId, limits: Limits) -> Self {
        Self { schema, world, limits, deltas: DeltaDecoder::with_limits(limits) }
    }

    pub fn most_bytes(&self) -> usize {
        update_bytes(self.limits.snapshot_bytes())
    }

    pub fn read<'s, E: Persist>(
        &mut self,
        serial: u64,
        bytes: &[u8],
        find: impl FnOnce(u64) -> Option<&'s Arc<State>>,
    ) -> Result<Reading<E>, PacketError> {
        let mut reader = Reader(bytes);
        let most = self.most_bytes().min(bytes.len().saturating_mul(BEST_RATIO));
        let mut unpacked = vec![0; reader.at_most(most, "bytes in an update")?];
        if !unpacked.is_empty() {
            let len = lz4_flex::block::decompress_into(reader.0, &mut unpacked).ok();
            require(len == Some(unpacked.len()), "its update does not decompress")?;
            reader = Reader(&unpacked);
        }

        let tick = Tick(reader.number()?);
        let baseline = match reader.before(serial)? {
            own if own == serial => None,
            wanted => match find(wanted) {
                None => return Ok(Reading::LacksBaseline(wanted)),
                found => found,
            },
        };
        let control = read_control(&mut reader)?.or_else(|| Some(baseline?.control.clone()));
        let control = control.ok_or(PacketError::Malformed("it does not say what is predicted"))?;
        let (first_effect, count) = (reader.number()?, reader.at_most(EFFECTS, "effects")?);
        let effects = (0..count).map(|_| {
            let tick = Tick(reader.before(tick.0)?);
            Ok((tick, decode_value(reader.sized(EFFECT_BYTES, "bytes in an effect")?)?))
        });
        let effects = effects.collect::<Result<_, PacketError>>()?;

        let mut buffer = SnapshotBuffer::new();
        match baseline {
            Some(it) => self.deltas.apply_body(&it.snapshot, reader.0, &mut buffer)?,
            None => (UntrustedSnapshot::new(reader.0).with_limits(self.limits))
                .validate_into(&self.schema, &mut buffer)?,
        };
        let snapshot = buffer.into_snapshot().expect("it was read");
        if snapshot.world_id() != self.world {
            return Err(PacketError::WrongWorld {
                expected: self.world,
                found: snapshot.world_id(),
            });
        }
        let (state, baseline) =
            (State::new(serial, tick, snapshot, control), baseline.map_or(0, |it| it.serial));
        Ok(Reading::Whole(Box::new(Update { state, baseline, first_effect, effects })))
    }
}

/// `None` if it is the baseline's.
fn read_control(reader: &mut Reader<'_>) -> Result<Option<Control>, PacketError> {
    let Some(count) = reader.at_most(GIVEN + 1, "given entities")?.checked_sub(1) else {
        return Ok(None);
    };
    let issuer = Issuer(reader.at_most(u16::MAX.into(), "issuers")? as u16);
    let ids = (0..count).map(|_| Ok(PersistentId::from_bits(u64::from_le_bytes(reader.array()?))));
    let given = ids.collect::<Result<Arc<[_]>, PacketError>>()?;
    require(given.is_sorted(), "its given entities are out of order")?;
    Ok(Some(Control { issuer, given }))
}
