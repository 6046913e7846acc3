//! Which player each of a session's handles stands for, and when each comes and goes.

use ggrs::{InputStatus, PlayerHandle};
use tickback_core::Tick;

use crate::rollback::inputs::Presence;
use crate::rollback::{Inputs, PlayerId};

#[derive(Default)]
pub(super) struct Seats {
    /// By handle.
    players: Vec<PlayerId>,
    /// By handle, the first tick without the player.
    leaves: Vec<Option<Tick>>,
    /// The session's first tick, and those who were in the tick before it.
    start: Tick,
    earlier: Vec<PlayerId>,
}

impl Seats {
    pub fn new(start: Tick, earlier: Vec<PlayerId>, players: Vec<PlayerId>) -> Self {
        Self { leaves: vec![None; players.len()], players, start, earlier }
    }

    /// Each handle is its own number. All join at tick 0, or were there before.
    pub fn numbered(start: Tick, count: usize) -> Self {
        let players = Vec::from_iter((0..count as u32).map(PlayerId));
        Self::new(start, if start == Tick(0) { Vec::new() } else { players.clone() }, players)
    }

    pub fn start(&self) -> Tick {
        self.start
    }

    pub fn players(&self) -> &[PlayerId] {
        &self.players
    }

    /// The most entries that a tick's inputs have.
    pub fn most_entries(&self) -> usize {
        self.players.len() + self.earlier.len()
    }

    /// Those who were in the tick before `tick`, which is one of the session's.
    pub fn before(&self, tick: Tick) -> Vec<PlayerId> {
        if tick <= self.start {
            return self.earlier.clone();
        }
        let stayed = self.players.iter().zip(&self.leaves);
        stayed.filter(|(_, at)| at.is_none_or(|at| at >= tick)).map(|(player, _)| *player).collect()
    }

    pub fn has_left(&self, handle: PlayerHandle) -> bool {
        self.leaves.get(handle).is_some_and(Option::is_some)
    }

    pub fn leave(&mut self, handle: PlayerHandle, tick: Tick) {
        if let Some(leaves) = self.leaves.get_mut(handle) {
            *leaves = Some(leaves.map_or(tick, |known| known.min(tick)));
        }
    }

    /// Turns ggrs's inputs of `tick` into the step's.
    pub fn fill<I>(&mut self, tick: Tick, inputs: Vec<(I, InputStatus)>, out: &mut Inputs<I>) {
        for (handle, (input, status)) in inputs.into_iter().enumerate().take(self.players.len()) {
            if status == InputStatus::Disconnected {
                self.leave(handle, tick);
            }
            let player = self.players[handle];
            let is_new = tick == self.start && !self.earlier.contains(&player);
            match self.leaves[handle] {
                Some(leaves) if leaves == tick && !is_new => out.set(player, Presence::Left, None),
                Some(leaves) if leaves <= tick => {}
                _ if is_new => out.set(player, Presence::Joined, Some(input)),
                _ => out.set(player, Presence::Playing, Some(input)),
            }
        }
        if tick == self.start {
            let gone = self.earlier.iter().filter(|player| !self.players.contains(player));
            gone.for_each(|player| out.set(*player, Presence::Left, None));
        }
    }
}
