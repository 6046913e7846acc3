//! What the players do in one tick.
//!
//! Replays store these types, so their names, fields and variants are part of that format.

use tickback_core::Persist;

use super::PlayerId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "tickback.presence")]
pub(crate) enum Presence {
    Joined,
    Playing,
    Left,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core, name = "tickback.player_input")]
struct Entry<I> {
    player: PlayerId,
    presence: Presence,
    input: Option<I>,
}

/// The inputs of one tick, and who joins or leaves in it, in player order.
///
/// A player's input may be `None`. That is not a zero input: adding zero turns -0 into +0, so a step
/// should do nothing at all for it. Whether an input is predicted is not told, because a step that
/// depended on it would differ between peers.
///
/// ```
/// use tickback::rollback::{Inputs, PlayerId};
///
/// let [ann, bob, cat] = [0, 1, 2].map(PlayerId);
/// let inputs = Inputs::new().with_player(ann, Some('w')).with_joined(bob, None).with_left(cat);
///
/// assert!(inputs.iter().eq([(ann, Some(&'w')), (bob, None)]));
/// assert!(inputs.joined().eq([bob]) && inputs.left().eq([cat]));
/// ```
#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core, name = "tickback.inputs")]
pub struct Inputs<I> {
    entries: Vec<Entry<I>>,
}

impl<I> Default for Inputs<I> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

impl<I> Inputs<I> {
    /// A tick with no players.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a player who was there before this tick.
    #[must_use]
    pub fn with_player(mut self, player: PlayerId, input: Option<I>) -> Self {
        self.set(player, Presence::Playing, input);
        self
    }

    /// Adds a player whose first tick this is.
    #[must_use]
    pub fn with_joined(mut self, player: PlayerId, input: Option<I>) -> Self {
        self.set(player, Presence::Joined, input);
        self
    }

    /// Adds a player whose last tick was the one before.
    #[must_use]
    pub fn with_left(mut self, player: PlayerId) -> Self {
        self.set(player, Presence::Left, None);
        self
    }

    /// The player's input. `None` if there is none, or the player is not in this tick.
    pub fn get(&self, player: PlayerId) -> Option<&I> {
        self.entries.iter().find(|entry| entry.player == player)?.input.as_ref()
    }

    /// The players in this tick, with their inputs.
    pub fn iter(&self) -> impl Iterator<Item = (PlayerId, Option<&I>)> {
        let present = self.entries.iter().filter(|entry| entry.presence != Presence::Left);
        present.map(|entry| (entry.player, entry.input.as_ref()))
    }

    /// The players whose first tick this is. Spawn what they own.
    pub fn joined(&self) -> impl Iterator<Item = PlayerId> {
        self.having(Presence::Joined)
    }

    /// The players whose last tick was the one before. Despawn what they owned.
    pub fn left(&self) -> impl Iterator<Item = PlayerId> {
        self.having(Presence::Left)
    }

    fn having(&self, presence: Presence) -> impl Iterator<Item = PlayerId> {
        self.entries
            .iter()
            .filter(move |entry| entry.presence == presence)
            .map(|entry| entry.player)
    }

    pub(crate) fn set(&mut self, player: PlayerId, presence: Presence, input: Option<I>) {
        let entry = Entry { player, presence, input };
        match self.entries.binary_search_by_key(&player, |entry| entry.player) {
            Ok(index) => self.entries[index] = entry,
            Err(index) => self.entries.insert(index, entry),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
    }

    pub(crate) fn reserve_players(&mut self, players: usize) {
        self.entries.reserve(players.saturating_sub(self.entries.len()));
    }

    /// Like `clone_from`, which when derived does not keep capacity.
    pub(crate) fn copy_from(&mut self, other: &Self)
    where
        I: Clone,
    {
        self.entries.clone_from(&other.entries);
    }
}
