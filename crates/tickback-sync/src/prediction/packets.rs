//! The two packets: one from the server in every round, and one from the client.
//!
//! A *round* is a call of the server's `send`, counted from 1 in each session. An update is named
//! by the round that made it. Where a round or a serial is 0, there is none.

use tickback_core::Tick;
use twox_hash::XxHash3_64;

use super::PacketError;
use super::limits::{INPUT_BYTES, INPUTS_IN_A_PACKET, RECEIPT_BYTES, SMALLEST_FRAGMENT};
use super::wire::{Reader, put, put_sized, require};

// The first byte says who sends, and in its low half which version of the protocol.
const FROM_SERVER: u8 = 0xd1;
const FROM_CLIENT: u8 = 0xc1;

const CHECKSUM_BYTES: usize = 4;

/// One damaged number would have a client wait for a session or a round that never comes.
fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (XxHash3_64::oneshot(bytes) as u32).to_le_bytes()
}

fn seal(out: &mut Vec<u8>) {
    out.extend(checksum(out));
}

fn begin(packet: &[u8], expected: u8) -> Result<Reader<'_>, PacketError> {
    let [tag] = Reader(packet).array()?;
    require(tag >> 4 == expected >> 4, "it is not from the other end of this protocol")?;
    require(tag == expected, "it is of another version of the protocol")?;
    match packet.split_last_chunk() {
        Some((bytes @ [_, rest @ ..], sum)) if checksum(bytes) == *sum => Ok(Reader(rest)),
        _ => Err(PacketError::Malformed("it is damaged or cut short")),
    }
}

/// What every packet of a server says.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub session: u64,
    pub round: u64,
    pub tick: Tick,
    /// The serial of the client's newest packet.
    pub echo: u32,
    /// The client's tick in that packet, less the server's now. Below 0, inputs are late.
    pub slack: i8,
}

/// A part of an update.
#[derive(Clone, Copy)]
pub(super) struct Fragment<'a> {
    pub serial: u64,
    /// The server repeats an anchor's lost fragments until it, or a newer update, is acknowledged.
    pub is_anchor: bool,
    /// Of the update.
    pub len: usize,
    /// Of every fragment but the last.
    pub size: usize,
    pub index: usize,
    pub bytes: &'a [u8],
}

const NO_FRAGMENT: u8 = 0;
const WHOLE: u8 = 1;
const PART: u8 = 2;
const ANCHOR_PART: u8 = 3;

impl Header {
    pub fn write(self, fragment: Option<Fragment<'_>>, out: &mut Vec<u8>) {
        out.clear();
        out.push(FROM_SERVER);
        put(out, &[self.session, self.round, self.tick.0, self.echo.into()]);
        out.push(self.slack.cast_unsigned());
        let Some(Fragment { serial, is_anchor, len, size, index, bytes }) = fragment else {
            out.push(NO_FRAGMENT);
            return seal(out);
        };
        if bytes.len() == len {
            out.push(WHOLE);
        } else {
            out.push(if is_anchor { ANCHOR_PART } else { PART });
            put(out, &[len, size, index].map(|number| number as u64));
        }
        put(out, &[self.round - serial]);
        out.extend_from_slice(bytes);
        seal(out);
    }

    pub fn read(bytes: &[u8], most: usize) -> Result<(Self, Option<Fragment<'_>>), PacketError> {
        let mut reader = begin(bytes, FROM_SERVER)?;
        let (session, round, tick) = (reader.number()?, reader.number()?, Tick(reader.number()?));
        require(session > 0, "it has no session")?;
        let echo = reader.at_most(u32::MAX as usize, "packets")? as u32;
        let [slack, kind] = reader.array()?;
        let header = Self { session, round, tick, echo, slack: slack.cast_signed() };
        const UNIT: &str = "bytes in an update";
        let part = match kind {
            NO_FRAGMENT => {
                return require(reader.0.is_empty(), "bytes follow its end")
                    .map(|()| (header, None));
            }
            WHOLE => None,
            PART | ANCHOR_PART => Some([
                reader.at_most(most, UNIT)?,
                reader.at_most(most, UNIT)?,
                reader.at_most(most, "fragments")?,
            ]),
            _ => return Err(PacketError::Malformed("its kind is unknown")),
        };
        let (serial, bytes) = (reader.before(round)?, reader.0);
        let [len, size, index] = part.unwrap_or([bytes.len(), bytes.len(), 0]);
        let left = len.saturating_sub(index.saturating_mul(size));
        let fits = bytes.len() == left.min(size) && size >= SMALLEST_FRAGMENT.min(len);
        require(serial > 0 && left > 0 && len <= most && fits, "its fragment fits no update")?;
        let is_anchor = kind == ANCHOR_PART;
        Ok((header, Some(Fragment { serial, is_anchor, len, size, index, bytes })))
    }
}

/// What a client has received.
#[derive(Default, Clone)]
pub(super) struct Receipt {
    /// The newest round that it has heard of.
    pub round: u64,
    /// Its newest whole update.
    pub update: u64,
    /// A baseline that an update needed and that it lacks.
    pub lacks: u64,
    /// The anchor that it has parts of.
    pub anchor: u64,
    pub first_missing: usize,
    /// A bit for each of the anchor's fragments from `first_missing` on.
    pub held: Vec<u8>,
}

impl Receipt {
    /// A fragment past the bitmap's reach is not known to be missing.
    pub fn misses(&self, anchor: u64, index: usize) -> bool {
        let is_missing =
            |bit: usize| self.held.get(bit / 8).is_none_or(|it| it >> (bit % 8) & 1 == 0);
        let bit = index.checked_sub(self.first_missing).filter(|bit| *bit < RECEIPT_BYTES * 8);
        anchor != self.anchor || bit.is_some_and(is_missing)
    }
}

/// What a client drew: a moment between two updates.
#[derive(Clone, Copy)]
pub(super) struct Sight {
    pub from: u64,
    pub to: u64,
    pub offset: u64,
}

/// One tick of a client.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub input: Option<&'a [u8]>,
    pub sight: Option<Sight>,
}

const HAS_INPUT: u8 = 1;
const REPEATS_INPUT: u8 = 2;
const HAS_SIGHT: u8 = 4;

pub(super) struct ClientPacket<'a> {
    pub session: u64,
    pub serial: u32,
    pub receipt: Receipt,
    /// The next to run.
    pub tick: Tick,
    /// Those before `tick`, newest first.
    pub turns: Vec<Turn<'a>>,
}

impl<'a> ClientPacket<'a> {
    /// It leaves out the oldest turns, if they would take it past `most` bytes.
    pub fn write(&self, most: usize, out: &mut Vec<u8>) {
        let Receipt { round, update, lacks, anchor, first_missing, ref held } = self.receipt;
        out.clear();
        out.push(FROM_CLIENT);
        put(out, &[self.session, self.serial.into(), self.tick.0, round, round - update]);
        put(out, &[lacks, anchor, first_missing as u64]);
        put_sized(out, held);
        let mut newer = None;
        for &Turn { input, sight } in &self.turns {
            let start = out.len();
            let input_flag =
                input.map_or(0, |_| if input == newer { REPEATS_INPUT } else { HAS_INPUT });
            out.push(input_flag | sight.map_or(0, |_| HAS_SIGHT));
            if let Some(input) = input.filter(|_| input_flag == HAS_INPUT) {
                put_sized(out, input);
            }
            if let Some(Sight { from, to, offset }) = sight {
                put(out, &[update - to, to - from, offset]);
            }
            if out.len() + CHECKSUM_BYTES > most {
                out.truncate(start);
                break;
            }
            newer = input;
        }
        seal(out);
    }

    pub fn read(bytes: &'a [u8]) -> Result<Self, PacketError> {
        let mut reader = begin(bytes, FROM_CLIENT)?;
        let session = reader.number()?;
        let serial = reader.at_most(u32::MAX as usize, "packets")? as u32;
        let (tick, round) = (Tick(reader.number()?), reader.number()?);
        let receipt = Receipt {
            round,
            update: reader.before(round)?,
            lacks: reader.number()?,
            anchor: reader.number()?,
            first_missing: reader.at_most(u32::MAX as usize, "fragments")?,
            held: reader.sized(RECEIPT_BYTES, "bytes in a receipt")?.into(),
        };
        let mut turns = Vec::<Turn<'_>>::new();
        while !reader.0.is_empty() {
            let most = tick.0.min(INPUTS_IN_A_PACKET as u64);
            require((turns.len() as u64) < most, "it holds too many inputs")?;
            let [flags] = reader.array()?;
            let newer = turns.last().and_then(|turn| turn.input);
            let input = match flags & !HAS_SIGHT {
                0 => None,
                HAS_INPUT => Some(reader.sized(INPUT_BYTES, "bytes in an input")?),
                REPEATS_INPUT if newer.is_some() => newer,
                _ => return Err(PacketError::Malformed("an input has unknown flags")),
            };
            let mut sight = None;
            if flags & HAS_SIGHT != 0 {
                let to = reader.before(receipt.update)?;
                sight = Some(Sight { to, from: reader.before(to)?, offset: reader.number()? });
            }
            turns.push(Turn { input, sight });
        }
        Ok(Self { session, serial, receipt, tick, turns })
    }
}
