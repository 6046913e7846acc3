//! One of three ggrs peers goes silent.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ggrs::{DesyncDetection, P2PSession, PlayerType, SessionBuilder};
use tickback::prelude::*;
use tickback::rollback::PlayerId;

use crate::brawl::{on_time, scripted};
use crate::ggrs_sessions::{Network, Node, Player, Socket, Types};

const LEAVER: usize = 2;

/// `owners` has the peer that plays each player.
fn session(network: &Network, own: usize, owners: [usize; 3]) -> P2PSession<Types> {
    let mut builder = SessionBuilder::new()
        .with_desync_detection_mode(DesyncDetection::On { interval: 10 })
        .with_disconnect_timeout(Duration::from_secs(600))
        .with_num_players(3)
        .unwrap();
    for (handle, owner) in owners.into_iter().enumerate() {
        let kind = if owner == own { PlayerType::Local } else { PlayerType::Remote(owner) };
        builder = builder.add_player(kind, handle).unwrap();
    }
    builder.start_p2p_session(Socket(own, network.clone())).unwrap()
}

fn play(peers: &mut [Player], frames: u64) {
    (0..frames).for_each(|_| peers.iter_mut().for_each(|peer| _ = peer.play()));
}

/// The two that stay, once they have stalled. The second misses the leaver's last `lost` inputs.
fn stalled(lost: u64) -> [Player; 2] {
    let network = Network::default();
    let mut peers = [0, 1, 2].map(|own| Node::new(session(&network, own, [0, 1, 2])));
    play(&mut peers, 80);
    network.borrow_mut()[1].deaf_to = Some(LEAVER);
    play(&mut peers, lost);
    let [first, second, _] = peers;
    let mut peers = [first, second];
    play(&mut peers, 20);
    let [ahead, behind] = peers.each_ref().map(|peer| peer.driver.confirmed_tick());
    assert!(behind > Tick(20) && ahead.since(behind) == lost, "{ahead} {behind}");
    peers
}

fn disconnect_leaver(peers: &mut [Player; 2]) {
    peers.iter_mut().for_each(|peer| peer.session.disconnect_player(LEAVER).unwrap());
}

#[test]
fn peers_that_have_the_same_inputs_of_the_leaver_go_on_alike() {
    let mut peers = stalled(0);
    let leaves = peers[0].driver.confirmed_tick();
    disconnect_leaver(&mut peers);
    play(&mut peers, 60);
    let expected = on_time(leaves.0 + 40, |tick| match tick {
        _ if tick < leaves => scripted(3, tick),
        _ if tick == leaves => scripted(2, tick).with_left(PlayerId(LEAVER as u32)),
        _ => scripted(2, tick),
    });
    for peer in &peers {
        assert!(peer.audience.history.ticks.range(..leaves + 40).eq(&expected.ticks));
        assert!(peer.desyncs.is_empty());
    }
}

/// The manual warns of this. If a release of ggrs mends it, change the manual.
#[test]
fn ggrs_panics_on_the_peer_that_has_more_inputs_and_corrects_no_confirmed_tick_first() {
    for lost in [1, 4] {
        let mut peers = stalled(lost);
        disconnect_leaver(&mut peers);
        let panic = (0..60).find_map(|_| {
            peers[1].play();
            let confirmed = peers[0].driver.confirmed_tick();
            let played = catch_unwind(AssertUnwindSafe(|| peers[0].play().rolled_back_to()));
            played.map(|to| assert!(to.is_none_or(|to| to >= confirmed))).err()
        });
        let message = panic.unwrap().downcast::<String>().unwrap();
        assert!(message.starts_with("cannot load frame outside of prediction window"), "{message}");
    }
}

#[test]
fn a_new_session_in_which_the_authority_plays_the_leaver_avoids_that() {
    let (mut peers, network) = (stalled(4), Network::default());
    let (tick, snapshot) = peers[0].driver.confirmed_snapshot().unwrap();
    let snapshot = snapshot.clone();
    for (own, peer) in peers.iter_mut().enumerate() {
        let Node { session: running, store, world, driver, audience, .. } = peer;
        *running = session(&network, own, [0, 1, 0]);
        store.restore(world, &snapshot, TransientPolicy::Keep).unwrap();
        audience.watch(&driver.restart(running, store, world, tick), world);
    }
    play(&mut peers, 100);
    let expected = on_time(tick.0 + 40, |tick| scripted(3, tick));
    for peer in &peers {
        assert!(
            peer.audience.history.ticks.range(tick..tick + 40).eq(expected.ticks.range(tick..))
        );
        assert!(peer.desyncs.is_empty());
    }
}
