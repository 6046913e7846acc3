//! The messages. `docs/editing-protocol.md` gives their bytes.

use tickback_core::{decode_value, encode_value};

use super::transfer::Packed;
use super::wire::{Checksum, Input, Output};
use super::{
    EditLimits, PROTOCOL_VERSION, PlayerId, ProtocolError, Rejection, Rules, Seed, SessionId, Store,
};

// From the host.
pub(super) const WELCOME: u8 = 0x10;
pub(super) const CLOSED: u8 = 0x11;
const ORDERED: u8 = 0x12;
const SETTLED: u8 = 0x13;
const REGION: u8 = 0x14;
const ANSWER: u8 = 0x15;
const CAUGHT_UP: u8 = 0x16;

// From a client.
pub(super) const ACK: u8 = 0x20;
const JOIN: u8 = 0x21;
const EDIT: u8 = 0x22;
const CHECK: u8 = 0x23;
const REPAIR: u8 = 0x24;

pub(super) const REASON_BYTES: usize = 512;
/// What a [`Rejection`] of our own can take, beside the game's refusal.
const REJECTION_BYTES: usize = 16;
const UNKNOWN_KIND: ProtocolError = ProtocolError::Malformed("its kind is unknown");

/// A sequenced message without its header.
#[derive(Clone)]
pub(super) struct Body {
    kind: u8,
    fields: Output,
}

impl Body {
    pub fn ordered(author: PlayerId, number: u64, checksums: &[Checksum], edit: &[u8]) -> Self {
        let id = Output::default().number(author.0.into()).number(number);
        Self { kind: ORDERED, fields: id.checksums(checksums).bytes(edit) }
    }

    pub fn settled<R: Rules>(
        number: u64,
        rejection: Option<&Rejection<R::Refusal>>,
        limits: &EditLimits,
    ) -> Self {
        let mut reason = Vec::new();
        if let Some(rejection) = rejection
            && (encode_value(rejection, &mut reason).is_err()
                || reason.len() > limits.edit_bytes.saturating_add(REJECTION_BYTES)
                || decode_value::<Rejection<R::Refusal>>(&reason).is_err())
        {
            // An empty reason stands for `Unexplained`, whose own encoding is as wide as a refusal's.
            reason.clear();
        }
        let fields = Output::default().number(number).bytes(&[rejection.is_some().into()]);
        Self { kind: SETTLED, fields: fields.bytes(&reason) }
    }

    pub fn region<R: Rules>(region: R::Region, packed: &Packed) -> Self {
        let fields = Output::default().region(&region).bytes(&[packed.is_pristine.into()]);
        Self { kind: REGION, fields: fields.number(packed.len as u64).bytes(&packed.compressed) }
    }

    pub fn answer(checksums: &[Checksum]) -> Self {
        Self { kind: ANSWER, fields: Output::default().checksums(checksums) }
    }

    pub fn caught_up(revision: u64) -> Self {
        Self { kind: CAUGHT_UP, fields: Output::default().number(revision) }
    }

    pub fn join(since: Option<u64>, oldest_pending: u64) -> Self {
        let fields = Output::default().bytes(&PROTOCOL_VERSION.to_le_bytes());
        let since = since.map_or(0, |revision| revision + 1);
        Self { kind: JOIN, fields: fields.number(since).number(oldest_pending) }
    }

    pub fn edit(number: u64, edit: &[u8]) -> Self {
        Self { kind: EDIT, fields: Output::default().number(number).bytes(edit) }
    }

    pub fn request<R: Rules>(request: &Request<R::Region>) -> Self {
        let counted = Output::default().number(request.regions.len() as u64);
        let fields = request.regions.iter().fold(counted, Output::region);
        Self { kind: if request.is_repair { REPAIR } else { CHECK }, fields }
    }

    pub fn len(&self) -> usize {
        self.fields.0.len()
    }

    pub fn framed(&self, header: &[u64]) -> Vec<u8> {
        frame(self.kind, header).bytes(&self.fields.0).0
    }
}

pub(super) fn frame(kind: u8, header: &[u64]) -> Output {
    header.iter().copied().fold(Output(vec![kind]), Output::number)
}

pub(super) struct Request<K> {
    /// Asks for snapshots, and not for checksums.
    pub is_repair: bool,
    pub regions: Vec<K>,
}

pub(super) enum FromHost<R: Rules> {
    Ordered { author: PlayerId, number: u64, checksums: Vec<Checksum>, edit: R::Edit },
    Settled { number: u64, rejection: Option<Rejection<R::Refusal>> },
    Region(R::Region, Packed),
    Answer(Vec<Checksum>),
    CaughtUp(u64),
}

impl<R: Rules> FromHost<R> {
    pub fn read(
        kind: u8,
        mut input: Input<'_>,
        limits: &EditLimits,
    ) -> Result<Self, ProtocolError> {
        let message = match kind {
            ORDERED => Self::Ordered {
                author: PlayerId(input.count("as a player's number", u32::MAX as usize)? as u32),
                number: input.number()?,
                checksums: input.checksums(limits.regions_per_edit)?,
                edit: decode_value(input.rest("bytes in an edit", limits.edit_bytes)?)?,
            },
            SETTLED => {
                let (number, is_rejected) = (input.number()?, input.flag()?);
                let limit = limits.edit_bytes.saturating_add(REJECTION_BYTES);
                let rejection =
                    is_rejected.then(|| match input.rest("bytes in a refusal", limit)? {
                        [] => Ok::<_, ProtocolError>(Rejection::Unexplained),
                        reason => Ok(decode_value(reason)?),
                    });
                Self::Settled { number, rejection: rejection.transpose()? }
            }
            REGION => Self::Region(input.fixed()?, Packed::read(&mut input, limits)?),
            ANSWER => Self::Answer(input.checksums(limits.regions_in_flight)?),
            CAUGHT_UP => Self::CaughtUp(input.number()?),
            _ => return Err(UNKNOWN_KIND),
        };
        input.finish().map(|()| message)
    }
}

pub(super) enum FromClient<R: Rules> {
    /// `since` is `None` from a client that holds nothing of the host's.
    Join {
        since: Option<u64>,
        oldest_pending: u64,
    },
    Edit {
        number: u64,
        edit: R::Edit,
        encoded: Vec<u8>,
    },
    Request(Request<R::Region>),
}

impl<R: Rules> FromClient<R> {
    pub fn read(
        kind: u8,
        mut input: Input<'_>,
        limits: &EditLimits,
    ) -> Result<Self, ProtocolError> {
        let message = match kind {
            JOIN => {
                check_version(&mut input)?;
                let since = input.number()?.checked_sub(1);
                Self::Join { since, oldest_pending: input.number()? }
            }
            EDIT => {
                let number = input.number()?;
                let encoded = input.rest("bytes in an edit", limits.edit_bytes)?;
                Self::Edit { number, edit: decode_value(encoded)?, encoded: encoded.into() }
            }
            CHECK | REPAIR => {
                let count = input.count("regions in flight", limits.regions_in_flight)?;
                ProtocolError::require(count > 0, "it asks for no region")?;
                let regions = (0..count).map(|_| input.fixed()).collect::<Result<_, _>>()?;
                Self::Request(Request { is_repair: kind == REPAIR, regions })
            }
            _ => return Err(UNKNOWN_KIND),
        };
        input.finish().map(|()| message)
    }
}

/// Reads a message's kind and connection.
pub(super) fn read_start(
    input: &mut Input<'_>,
    is_from_host: bool,
) -> Result<(u8, u64), ProtocolError> {
    let kind = input.byte()?;
    let kinds = if is_from_host { WELCOME..=CAUGHT_UP } else { ACK..=REPAIR };
    if kinds.contains(&kind) { Ok((kind, input.number()?)) } else { Err(UNKNOWN_KIND) }
}

fn check_version(input: &mut Input<'_>) -> Result<(), ProtocolError> {
    ProtocolError::agree("protocol version", PROTOCOL_VERSION.into(), input.fixed::<u32>()?.into())
}

/// What both ends must share, beside their limits.
#[derive(Clone, Copy)]
pub(super) struct Build {
    rules: u32,
    schema: u64,
    world: u64,
}

impl Build {
    pub fn of<R: Rules>(store: &Store<R>) -> Self {
        let (schema, world) = (store.schema().fingerprint().0, store.world_id().0);
        Self { rules: R::VERSION, schema, world }
    }

    fn terms(self, limits: &EditLimits) -> [(&'static str, u64); 10] {
        [
            ("version of the rules", self.rules.into()),
            ("version of the state hash", tickback_core::StateHash::VERSION.into()),
            ("schema fingerprint", self.schema),
            ("world id", self.world),
            ("limit on pending edits", limits.pending_edits as u64),
            ("limit on an edit's bytes", limits.edit_bytes as u64),
            ("limit on regions per edit", limits.regions_per_edit as u64),
            ("limit on a region's bytes", limits.region_bytes as u64),
            ("limit on regions in flight", limits.regions_in_flight as u64),
            ("limit on the window's bytes", limits.window_bytes as u64),
        ]
    }
}

pub(super) struct Welcome {
    pub session: SessionId,
    pub seed: Seed,
    pub player: PlayerId,
    /// How many of the player's edits the host has decided on.
    pub decided: u64,
}

impl Welcome {
    pub fn framed(&self, connection: u64, build: Build, limits: &EditLimits) -> Vec<u8> {
        let start = frame(WELCOME, &[connection]).bytes(&PROTOCOL_VERSION.to_le_bytes());
        let words = build.terms(limits).map(|(_, value)| value);
        let words = words.into_iter().chain([self.session.0, self.seed.0]);
        let output = words.fold(start, |output, word| output.bytes(&word.to_le_bytes()));
        output.bytes(&self.player.0.to_le_bytes()).number(self.decided).0
    }

    pub fn read(
        mut input: Input<'_>,
        build: Build,
        limits: &EditLimits,
    ) -> Result<Self, ProtocolError> {
        check_version(&mut input)?;
        for (what, ours) in build.terms(limits) {
            ProtocolError::agree(what, ours, input.fixed()?)?;
        }
        let welcome = Self {
            session: input.fixed()?,
            seed: input.fixed()?,
            player: input.fixed()?,
            decided: input.number()?,
        };
        input.finish().map(|()| welcome)
    }
}
