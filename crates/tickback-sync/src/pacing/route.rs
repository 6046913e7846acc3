//! What the notes of one peer tell about it and the way there.
//!
//! A note says exactly where its sender was. What is uncertain is how long ago that was. So the
//! difference between the two clocks, which hardly moves, is averaged over many notes, and the
//! position is taken from the newest few.

use std::collections::VecDeque;

use super::note::{Echo, PacingNote, Position};

/// In microseconds, like all times here. An older echo measures the clocks' drift, not the route.
const OLDEST_ECHO: u64 = 3_000_000;
/// A peer whose notes have made no sense for so long has probably started its clock anew.
const PATIENCE: u64 = 500_000;
const SAMPLE_LIFE: u64 = 1_000_000;
const MOST_SAMPLES: usize = 64;
/// The median of five ignores two damaged notes, and follows a real jump at the third.
const LEAD_SAMPLES: usize = 5;
/// In ticks. No window is longer.
const LONGEST_LEAD: f64 = 1024.0;

/// This peer, at the moment that a note is read.
#[derive(Clone, Copy)]
pub(super) struct Here {
    pub now: u64,
    pub position: Position,
    pub timestep: f64,
    /// The ticks that stretching has added so far.
    pub gained: f64,
}

/// What is known of a peer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    /// Its lead plus [`Here::gained`], so that closing the gap counts before the next note shows it.
    pub mark: f64,
    pub round_trip: f64,
    pub jitter: f64,
}

#[derive(Debug, Clone, Copy)]
struct Sample {
    at: u64,
    round_trip: f64,
    /// The peer's clock less this one, if both ways took as long.
    offset: f64,
    mark: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Route {
    samples: VecDeque<Sample>,
    /// The newest note's echo and time. The echo leads because it can be checked against this
    /// peer's clock: a damaged time cannot shut out the notes that follow.
    newest: Option<(u64, u64)>,
    /// With the time at which its note came.
    to_echo: Option<(Echo, u64)>,
}

impl Route {
    pub fn new() -> Self {
        Self { samples: VecDeque::with_capacity(MOST_SAMPLES), newest: None, to_echo: None }
    }

    pub fn echo(&self, now: u64) -> Option<Echo> {
        let (echo, came_at) = self.to_echo?;
        Some(Echo { held: (now - came_at).try_into().ok()?, ..echo })
    }

    /// Gives a new estimate, unless the note is overtaken or senseless, or one of the first.
    pub fn read(&mut self, note: &PacingNote, here: Here) -> Option<Estimate> {
        let now = here.now;
        let echo = note.echo.filter(|echo| {
            now.checked_sub(echo.sent_at).is_some_and(|age| age <= OLDEST_ECHO)
                && u64::from(echo.held) <= OLDEST_ECHO
                && Some((echo.sent_at, note.sent_at)) > self.newest
        });
        let reply = |travelled| Some((Echo { sent_at: note.sent_at, held: 0, travelled }, now));
        if self.samples.back().is_none_or(|last| now - last.at > PATIENCE) {
            self.to_echo = reply(None);
        }
        let echo = echo?;
        self.newest = Some((echo.sent_at, note.sent_at));

        let round_trip = (now - echo.sent_at).saturating_sub(echo.held.into()) as f64;
        let apart = note.sent_at as f64 - now as f64;
        self.make_room(now);
        let offset = apart + round_trip / 2.0;
        let usual = median(self.samples.iter().map(|it| it.offset).chain([offset]));
        // The bounds hold even while the average is wrong, as after a clock has jumped.
        let age = (usual - apart).clamp(0.0, round_trip);
        self.to_echo = reply(Some(age as u32));
        // A quick note stays the newest for longer and is echoed more, so each side takes the other to
        // be a little behind, and both would slow down. In the mean of both reckonings that cancels.
        let theirs = echo.travelled.map(|there| (round_trip - f64::from(there)).max(0.0));
        let age = theirs.map_or(age, |theirs| age.midpoint(theirs));
        let lead = note.position().ticks_after(here.position) + age / here.timestep;
        let mark = lead.clamp(-LONGEST_LEAD, LONGEST_LEAD) + here.gained;
        self.samples.push_back(Sample { at: now, round_trip, offset, mark });
        (self.samples.len() >= LEAD_SAMPLES).then(|| self.estimate())
    }

    fn make_room(&mut self, now: u64) {
        // Notes that piled up during a stall took no longer to come. Only the last says anything.
        self.samples.pop_back_if(|last| last.at == now);
        while self.samples.len() >= MOST_SAMPLES
            || self.samples.len() >= LEAD_SAMPLES && now - self.samples[0].at > SAMPLE_LIFE
        {
            self.samples.pop_front();
        }
    }

    fn estimate(&self) -> Estimate {
        let round_trips = || self.samples.iter().map(|it| it.round_trip);
        let round_trip = middle_mean(round_trips());
        Estimate {
            mark: median(self.samples.iter().rev().take(LEAD_SAMPLES).map(|it| it.mark)),
            round_trip,
            jitter: middle_mean(round_trips().map(|it| (it - round_trip).abs())),
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    trimmed_mean(values, |len| (len - 1) / 2)
}

/// Round trips come in whole frames, and their median would jump between two values.
fn middle_mean(values: impl Iterator<Item = f64>) -> f64 {
    trimmed_mean(values, |len| len / 4)
}

/// Of at least one value and at most [`MOST_SAMPLES`], without `trim` of them at each end.
fn trimmed_mean(values: impl Iterator<Item = f64>, trim: fn(usize) -> usize) -> f64 {
    let mut room = [0.0; MOST_SAMPLES];
    let len = room.iter_mut().zip(values).map(|(slot, value)| *slot = value).count();
    room[..len].sort_unstable_by(f64::total_cmp);
    let kept = &room[trim(len)..len - trim(len)];
    kept.iter().sum::<f64>() / kept.len() as f64
}
