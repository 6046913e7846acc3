//! The peers that have been heard lately.

use std::time::Duration;

use super::PeerStatistics;
use super::note::{Echo, PacingNote};
use super::route::{Estimate, Here, Route};
use crate::player::PlayerId;

const MOST_PEERS: usize = 256;
/// In microseconds. One who has left must not hold the others to an old tick.
const FORGOTTEN_AFTER: u64 = 3_000_000;

#[derive(Debug, Clone)]
struct Peer {
    player: PlayerId,
    heard_at: u64,
    route: Route,
    /// From its notes, and when it was made.
    noted: Option<(u64, Estimate)>,
    /// The same from the transport, which is coarser.
    reported: Option<(u64, Estimate)>,
}

impl Peer {
    fn estimate(&self) -> Option<Estimate> {
        self.noted.or(self.reported).map(|(_, estimate)| estimate)
    }
}

/// In player order.
#[derive(Debug, Clone, Default)]
pub(super) struct Peers(Vec<Peer>);

impl Peers {
    pub fn read(&mut self, player: PlayerId, note: &PacingNote, here: Here) {
        if let Some(peer) = self.hear(player, here.now)
            && let Some(estimate) = peer.route.read(note, here)
        {
            peer.noted = Some((here.now, estimate));
        }
    }

    /// Takes a lead in ticks and a round trip in microseconds that the transport has measured.
    #[cfg(feature = "ggrs-0-13")]
    pub fn report(&mut self, player: PlayerId, lead: f64, round_trip: f64, here: Here) {
        /// ggrs measures five times a second, in whole ticks.
        const AVERAGED_OVER: f64 = 500_000.0;

        let Some(peer) = self.hear(player, here.now) else { return };
        let new = Estimate { mark: lead + here.gained, round_trip, jitter: 0.0 };
        let (at, old) = peer.reported.unwrap_or((here.now, new));
        let weight = ((here.now - at) as f64 / AVERAGED_OVER).min(1.0);
        let blend = |old: f64, new: f64| old + (new - old) * weight;
        let estimate = Estimate {
            mark: blend(old.mark, new.mark),
            round_trip: blend(old.round_trip, round_trip),
            jitter: blend(old.jitter, (round_trip - old.round_trip).abs()),
        };
        peer.reported = Some((here.now, estimate));
    }

    pub fn echo(&self, player: PlayerId, now: u64) -> Option<Echo> {
        self.0[self.find(player).ok()?].route.echo(now)
    }

    pub fn forget_silent(&mut self, now: u64) {
        self.0.retain_mut(|peer| {
            for estimate in [&mut peer.noted, &mut peer.reported] {
                estimate.take_if(|(at, _)| now - *at > FORGOTTEN_AFTER);
            }
            now - peer.heard_at <= FORGOTTEN_AFTER
        });
    }

    /// By how many ticks this peer is ahead of the mean of all, itself included. As everyone makes
    /// for the mean, the corrections add up to nothing, and the match keeps its speed.
    pub fn ahead_of_mean(&self, gained: f64) -> f64 {
        let ahead = self.estimates().map(|it| gained - it.mark);
        ahead.sum::<f64>() / (self.estimates().count() + 1) as f64
    }

    /// In how many microseconds most inputs reach the farthest peer.
    pub fn longest_journey(&self) -> Option<f64> {
        self.estimates().map(|it| it.round_trip / 2.0 + 2.0 * it.jitter).reduce(f64::max)
    }

    pub fn statistics(&self, gained: f64) -> impl Iterator<Item = PeerStatistics> {
        self.0.iter().filter_map(move |peer| {
            let estimate = peer.estimate()?;
            Some(PeerStatistics {
                player: peer.player,
                lead: (estimate.mark - gained) as f32,
                round_trip: Duration::from_micros(estimate.round_trip as u64),
                jitter: Duration::from_micros(estimate.jitter as u64),
            })
        })
    }

    fn estimates(&self) -> impl Iterator<Item = Estimate> {
        self.0.iter().filter_map(Peer::estimate)
    }

    fn find(&self, player: PlayerId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&player, |peer| peer.player)
    }

    fn hear(&mut self, player: PlayerId, now: u64) -> Option<&mut Peer> {
        let index = match self.find(player) {
            Ok(index) => index,
            Err(_) if self.0.len() >= MOST_PEERS => return None,
            Err(index) => {
                let route = Route::new();
                self.0.insert(
                    index,
                    Peer { player, heard_at: now, route, noted: None, reported: None },
                );
                index
            }
        };
        let peer = &mut self.0[index];
        peer.heard_at = now;
        Some(peer)
    }
}
