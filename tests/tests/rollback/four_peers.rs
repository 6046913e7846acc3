use tickback::Tick;
use tickback::rollback::{HashReport, PlayerId, RollbackOptions};
use tickback_tests::game::Rng;

use crate::brawl::{Peer, on_time, scripted};

const PEERS: u32 = 4;
const TICKS: u64 = 10_000;

#[derive(Clone, Copy)]
enum Packet {
    Input(Tick),
    Hash(HashReport),
}

struct Network {
    random: Rng,
    /// The frame of arrival, the sender, the receiver and the packet.
    in_flight: Vec<(u64, PlayerId, usize, Packet)>,
}

impl Network {
    fn broadcast(&mut self, frame: u64, from: PlayerId, packet: Packet) {
        for to in (0..PEERS as usize).filter(|to| *to != from.0 as usize) {
            for _copy in 0..1 + usize::from(self.random.below(5) == 0) {
                let longest = if self.random.below(200) == 0 { 20 } else { 3 };
                self.in_flight.push((frame + self.random.below(longest) as u64, from, to, packet));
            }
        }
    }
}

#[test]
fn four_peers_under_delay_reordering_and_duplication_end_as_if_all_were_on_time() {
    let mut peers: Vec<_> =
        (0..PEERS).map(|_| Peer::new(PEERS, RollbackOptions::default())).collect();
    let mut network = Network { random: Rng(5), in_flight: Vec::new() };
    let mut waits = 0;
    for frame in 0..2 * TICKS {
        for (_, from, to, packet) in network.in_flight.extract_if(.., |sent| sent.0 <= frame) {
            match packet {
                Packet::Input(tick) => peers[to].hear(from, tick),
                Packet::Hash(report) => peers[to].driver.add_hash(from, report).unwrap(),
            }
        }
        for (player, peer) in (0..).map(PlayerId).zip(&mut peers) {
            let tick = peer.driver.tick();
            let advance = if tick < Tick(TICKS) {
                peer.hear(player, tick);
                network.broadcast(frame, player, Packet::Input(tick));
                peer.advance()
            } else {
                peer.settle()
            };
            waits += u32::from(advance.is_waiting());
            assert!(advance.desyncs().is_empty());
            for report in advance.hash_reports() {
                network.broadcast(frame, player, Packet::Hash(*report));
            }
        }
        if peers.iter().all(|peer| peer.driver.confirmed_tick() == Tick(TICKS)) {
            break;
        }
    }

    let expected = on_time(TICKS, |tick| scripted(PEERS, tick));
    assert!(waits > 0 && expected.effects.len() > 10_000);
    for Peer { audience, driver, .. } in &peers {
        assert!(audience.history.ticks == expected.ticks, "the final ticks differ");
        assert!(audience.history.effects == expected.effects, "the confirmed effects differ");
        assert!(audience.rollbacks > 1_000 && audience.cancelled > 100);
        assert!(audience.new_handles > 100 && driver.hashes_compared() > 900);
    }
}
