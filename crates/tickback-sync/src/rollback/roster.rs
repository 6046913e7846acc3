//! Who plays when, with the inputs that have arrived and guesses for the rest.

use tickback_core::Tick;

use super::inputs::Presence;
use super::{Inputs, PlayerId, RosterError};

/// Players who have left keep their seats for the input history, so there are more seats than players.
const SEATS_PER_PLAYER: usize = 4;

/// One stay of one player in the match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seat {
    /// The player.
    pub player: PlayerId,
    /// The first tick with the player.
    pub joins: Tick,
    /// The first tick without the player, once it is agreed.
    pub leaves: Option<Tick>,
}

impl Seat {
    pub(super) fn covers(&self, tick: Tick) -> bool {
        self.joins <= tick && self.leaves.is_none_or(|leaves| tick < leaves)
    }
}

/// What a rule for predicting a missing input has to go on.
#[derive(Debug)]
#[non_exhaustive]
pub struct Guess<'a, I> {
    /// Whose input is missing.
    pub player: PlayerId,
    /// The tick that it is missing for.
    pub tick: Tick,
    /// The player's latest earlier input. `None` if that was "no input", or there is none yet.
    pub last: Option<&'a I>,
    /// How many ticks before this one that input was, if there is one.
    pub age: Option<u64>,
}

pub(crate) type Predictor<I> = Box<dyn Fn(Guess<'_, I>) -> Option<I> + Send + Sync>;

type Received<I> = (Tick, Option<I>);

/// Whether a player's own inputs still count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Heard,
    /// The others are pooling what they have of its inputs.
    GivenUp,
    /// They have agreed on when it leaves.
    Dropped,
}

struct Player<I> {
    seat: Seat,
    standing: Standing,
    /// A ring by tick.
    received: Box<[Option<Received<I>>]>,
}

impl<I> Player<I> {
    fn position(&self, tick: Tick) -> usize {
        (tick.0 % self.received.len() as u64) as usize
    }

    fn get(&self, tick: Tick) -> Option<Option<&I>> {
        let (held, input) = self.received[self.position(tick)].as_ref()?;
        (*held == tick).then_some(input.as_ref())
    }
}

pub(super) struct Roster<I> {
    /// In the order of joining, for each player.
    players: Vec<Player<I>>,
    ring_len: usize,
    max_players: usize,
    pub predictor: Predictor<I>,
}

impl<I: Clone> Roster<I> {
    pub fn new(ring_len: usize, max_players: usize) -> Self {
        let predictor: Predictor<I> = Box::new(|guess| guess.last.cloned());
        Self { players: Vec::new(), ring_len, max_players, predictor }
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat> {
        self.players.iter().map(|player| player.seat)
    }

    pub fn join(&mut self, player: PlayerId, tick: Tick) -> Result<(), RosterError> {
        let stays_until = |seat: &Seat| seat.leaves.is_none_or(|leaves| tick <= leaves);
        if let Some(seat) = self.seats().find(|seat| seat.player == player && stays_until(seat)) {
            return Err(RosterError::AlreadyJoined { player, joins: seat.joins });
        }
        let staying = self.seats().filter(|seat| seat.leaves.is_none_or(|leaves| tick < leaves));
        if staying.count() >= self.max_players
            || self.players.len() >= self.max_players.saturating_mul(SEATS_PER_PLAYER)
        {
            return Err(RosterError::Full { limit: self.max_players });
        }
        self.players.push(Player {
            seat: Seat { player, joins: tick, leaves: None },
            standing: Standing::Heard,
            received: (0..self.ring_len).map(|_| None).collect(),
        });
        Ok(())
    }

    pub fn leave(&mut self, player: PlayerId, tick: Tick) -> Result<(), RosterError> {
        let mut seats = self.players.iter_mut().map(|player| &mut player.seat);
        let seat = (seats.rfind(|seat| seat.player == player && seat.joins < tick))
            .ok_or(RosterError::NotJoined { player, tick })?;
        if let Some(leaves) = seat.leaves {
            return Err(RosterError::AlreadyLeaving { player, leaves });
        }
        seat.leaves = Some(tick);
        Ok(())
    }

    /// In the order of their positions.
    pub fn standings(&self) -> impl Iterator<Item = (Seat, Standing)> {
        self.players.iter().map(|player| (player.seat, player.standing))
    }

    pub fn is_given_up(&self, seat: usize) -> bool {
        self.players[seat].standing != Standing::Heard
    }

    /// Says whether that leaves something new to agree on.
    pub fn give_up(&mut self, seat: usize, confirmed: Tick) -> bool {
        let player = &mut self.players[seat];
        if player.standing != Standing::Heard {
            return false;
        }
        let has_left = player.seat.leaves.is_some_and(|leaves| leaves <= confirmed);
        player.standing = if has_left { Standing::Dropped } else { Standing::GivenUp };
        !has_left
    }

    /// Makes each player who is given up leave with its first missing input from `confirmed` on.
    /// Returns the earliest such tick.
    pub fn drop_given_up(&mut self, confirmed: Tick) -> Option<Tick> {
        let given_up = self.players.iter_mut().filter(|it| it.standing == Standing::GivenUp);
        let drop = |player: &mut Player<I>| {
            let mut gap = confirmed.max(player.seat.joins);
            while player.get(gap).is_some() {
                gap = gap.next();
            }
            let leaves = player.seat.leaves.map_or(gap, |leaves| leaves.min(gap));
            (player.seat.leaves, player.standing) = (Some(leaves), Standing::Dropped);
            leaves
        };
        given_up.map(drop).min()
    }

    /// Makes a player who is given up leave at a tick that another peer has found, once the inputs
    /// from `confirmed` until then are held. Says whether it did.
    pub fn drop_at(&mut self, seat: usize, leaves: Tick, confirmed: Tick) -> bool {
        let player = &mut self.players[seat];
        let mut ticks = (confirmed.max(player.seat.joins).0..leaves.0).map(Tick);
        let drops = player.standing == Standing::GivenUp
            && leaves >= player.seat.joins
            && ticks.all(|tick| player.get(tick).is_some());
        if drops {
            (player.seat.leaves, player.standing) = (Some(leaves), Standing::Dropped);
        }
        drops
    }

    pub fn clear(&mut self) {
        self.players.clear();
    }

    pub fn forget_before(&mut self, tick: Tick) {
        self.players.retain(|player| player.seat.leaves.is_none_or(|leaves| leaves >= tick));
    }

    /// The position of the player's seat, if the player is in that tick.
    pub fn find(&self, player: PlayerId, tick: Tick) -> Option<usize> {
        self.seats().position(|seat| seat.player == player && seat.covers(tick))
    }

    pub fn received(&self, seat: usize, tick: Tick) -> Option<Option<&I>> {
        self.players[seat].get(tick)
    }

    pub fn receive(&mut self, seat: usize, tick: Tick, input: Option<I>) {
        let player = &mut self.players[seat];
        player.received[player.position(tick)] = Some((tick, input));
    }

    pub fn missing(&self, tick: Tick) -> impl Iterator<Item = PlayerId> {
        let players = self.players.iter().filter(move |player| player.seat.covers(tick));
        players.filter(move |player| player.get(tick).is_none()).map(|player| player.seat.player)
    }

    /// The first tick in `from..end` that lacks an input, or `end`.
    pub fn complete_until(&self, from: Tick, end: Tick) -> Tick {
        (from.0..end.0).map(Tick).find(|tick| self.missing(*tick).next().is_some()).unwrap_or(end)
    }

    /// Sets the inputs of `tick`. No earlier input is looked for before `floor`.
    pub fn fill(&self, tick: Tick, floor: Tick, inputs: &mut Inputs<I>) {
        for held in &self.players {
            let Seat { player, joins, leaves } = held.seat;
            // One who is dropped before any input has come was never there.
            if leaves == Some(tick) && joins < tick {
                inputs.set(player, Presence::Left, None);
            } else if held.seat.covers(tick) {
                let input = held.get(tick).map(|input| input.cloned()).unwrap_or_else(|| {
                    let mut earlier = (floor.0..tick.0).rev().map(Tick);
                    let last = earlier.find_map(|at| Some((tick.since(at), held.get(at)?)));
                    let (age, last) = last.unzip();
                    (self.predictor)(Guess { player, tick, last: last.flatten(), age })
                });
                let presence = if joins == tick { Presence::Joined } else { Presence::Playing };
                inputs.set(player, presence, input);
            }
        }
    }
}
