//! This player's peer, the simulated link, and whoever is at its other end.

use std::time::Duration;

use hecs::World;

use super::lane::Lane;
use super::{Conditions, Peer, Udp};
use crate::Error;
use crate::bot::Bot;
use crate::rules::{Input, Side};

/// The bot's clock runs fast, so that pacing has something to do.
const BOT_CLOCK: f64 = 1.005;

enum Opponent {
    /// It has a peer of its own, and predicts as much as the player does.
    Bot(Box<Peer>, Bot),
    Remote(Udp),
}

/// A match as one player has it.
pub struct Session {
    /// This player's end.
    pub peer: Peer,
    /// Of the simulated link. Over UDP they add to the real ones.
    pub conditions: Conditions,
    outward: Lane,
    inward: Lane,
    opponent: Opponent,
}

impl Session {
    /// A match against a bot.
    ///
    /// # Errors
    /// If the world cannot be set up.
    pub fn with_bot(conditions: Conditions, seed: u64) -> Result<Self, Error> {
        let bot = Opponent::Bot(Box::new(Peer::new(Side::Right)?), Bot::new(Side::Right, seed));
        Self::new(Side::Left, bot, conditions, seed)
    }

    /// A match against another process.
    ///
    /// # Errors
    /// If the world cannot be set up.
    pub fn over_udp(udp: Udp, conditions: Conditions) -> Result<Self, Error> {
        let side = udp.side();
        Self::new(side, Opponent::Remote(udp), conditions, side.index() as u64)
    }

    fn new(
        side: Side,
        opponent: Opponent,
        conditions: Conditions,
        seed: u64,
    ) -> Result<Self, Error> {
        let (outward, inward) = (Lane::new(!seed), Lane::new(seed ^ 0x5555));
        Ok(Self { peer: Peer::new(side)?, conditions, outward, inward, opponent })
    }

    /// The bot's end, in a match against one.
    pub fn bot(&self) -> Option<&Peer> {
        match &self.opponent {
            Opponent::Bot(peer, _) => Some(peer),
            Opponent::Remote(_) => None,
        }
    }

    /// Plays one frame, and asks `controls` once for each new input of this player.
    ///
    /// # Errors
    /// If the peers' states have come to differ.
    pub fn frame(
        &mut self,
        elapsed: Duration,
        controls: impl FnMut(&World) -> Input,
    ) -> Result<(), Error> {
        let Self { peer, conditions, outward, inward, opponent } = self;
        outward.pass(elapsed);
        inward.pass(elapsed);
        if let Opponent::Remote(udp) = opponent {
            udp.receive(|packet| inward.send(packet, *conditions));
        }
        outward.send(peer.frame(elapsed, inward.arrivals(), controls)?, *conditions);
        match opponent {
            Opponent::Remote(udp) => outward.arrivals().for_each(|packet| udp.send(&packet)),
            Opponent::Bot(peer, bot) => {
                let (elapsed, controls) =
                    (elapsed.mul_f64(BOT_CLOCK), |world: &World| bot.input(world));
                inward.send(peer.frame(elapsed, outward.arrivals(), controls)?, *conditions);
            }
        }
        Ok(())
    }
}
