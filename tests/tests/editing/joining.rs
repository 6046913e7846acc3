//! Newcomers, explorers, those who come back, and saved worlds.

use tickback::editing::{
    Client, EditLimits, PlayerId, ProtocolError, RegionError, Rejection, SetupError,
};
use tickback::prelude::*;
use tickback_tests::editing::model::Model;
use tickback_tests::editing::peers::{ClientPeer, Event, HostPeer, Session, player};
use tickback_tests::editing::village::{self, CELLS, Edit, Ground, Refusal, Village};

fn raise(region: i32, by: i32) -> Edit {
    Edit::Raise { x: region * CELLS + 1, radius: 0, by }
}

#[test]
fn a_newcomer_is_sent_only_what_differs_from_the_seed() {
    let mut session = Session::new(0, EditLimits::default());
    (0..50).for_each(|region| session.host.explore(region).unwrap());
    for edit in [raise(3, 1), raise(70, 1), raise(5, 0), raise(7, 2), raise(7, -2)] {
        session.host.submit(&edit).unwrap();
    }
    session.add(Village::default());
    assert_eq!(session.clients[0].explore(0), Err(RegionError::NotJoined));
    session.settle();
    assert!(session.clients[0].end.regions().iter().eq([3, 70]));
    assert_eq!(session.clients[0].events, [Event::Joined(player(0))]);
    session.assert_agrees(0);
}

#[test]
fn exploring_sends_no_terrain_in_any_order_and_costs_the_host_no_memory() {
    let mut session = Session::new(2, EditLimits::default());
    for region in 0..300 {
        session.clients[0].explore(region).unwrap();
        session.clients[1].explore(region * 7 % 300).unwrap();
    }
    session.settle();
    assert_eq!((session.host.end.stats().snapshots, session.host.world.len()), (0, 0));
    for client in &session.clients {
        assert!(client.end.is_settled());
        assert_eq!(client.model(), Model::generate(0..300));
    }
}

#[test]
fn edits_go_on_during_a_slow_join_and_need_no_repair() {
    let mut session = Session::new(0, EditLimits::default().with_window_bytes(1000));
    (0..60).for_each(|region| _ = session.host.submit(&raise(region, 1)).unwrap());
    session.add(Village::default());
    let mut rounds = 0;
    while !session.clients[0].end.is_settled() {
        rounds += 1;
        session.host.submit(&Edit::Flatten { x: (60 - 2 * rounds) * CELLS, radius: 2 }).unwrap();
        assert!(session.down(0).concat().len() < 1600);
        session.up(0);
    }
    session.settle();
    session.assert_agrees(0);
    assert!(rounds > 5);
    assert_eq!((session.host.end.stats().snapshots, session.host.end.stats().repairs), (60, 0));
}

#[test]
fn one_who_comes_back_is_sent_only_what_changed_meanwhile() {
    let mut session = Session::new(1, EditLimits::default());
    (0..10).for_each(|region| _ = session.host.submit(&raise(region, 1)).unwrap());
    session.settle();
    session.host.end.disconnect(player(0));
    session.host.submit(&raise(2, 1)).unwrap();
    session.host.submit(&raise(4, -1)).unwrap();
    assert!(session.host.release(4), "it is as the seed gives it again");
    session.host.end.connect(player(0)).unwrap();
    session.settle();
    assert_eq!(session.clients[0].end.stats().snapshots, 2);
    session.assert_agrees(0);
}

#[test]
fn decisions_lost_with_a_connection_are_heard_later_and_no_edit_counts_twice() {
    let mut session = Session::new(1, EditLimits::default());
    let accepted = session.clients[0].submit(&raise(0, 5)).unwrap();
    let rejected = session.clients[0].submit(&Edit::Build { x: 2 }).unwrap();
    session.host.submit(&Edit::Build { x: 2 }).unwrap();
    session.up(0);
    session.host.end.disconnect(player(0));
    let offline = session.clients[0].submit(&raise(0, 10)).unwrap();
    let heights = session.clients[0].model().heights;

    session.host.end.connect(player(0)).unwrap();
    session.down(0);
    session.up(0);
    for message in session.intercept(0) {
        session.clients[0].end.receive(&message).unwrap();
        session.clients[0].update();
        assert_eq!(session.clients[0].model().heights, heights, "the ground flickers");
    }
    session.settle();
    session.assert_agrees(0);
    let occupied = Event::Rejected(rejected, Rejection::Refused(Refusal::Occupied));
    let decisions = [Event::Accepted(accepted), occupied, Event::Accepted(offline)];
    assert_eq!(session.clients[0].events[3..6], decisions);
}

#[test]
fn a_restarted_client_goes_on_with_fresh_ids() {
    let mut session = Session::new(1, EditLimits::default());
    let first = session.clients[0].submit(&Edit::Build { x: 1 }).unwrap();
    session.settle();
    session.clients[0] = ClientPeer::client(Village::default(), EditLimits::default());
    session.host.end.connect(player(0)).unwrap();
    session.settle();
    let second = session.clients[0].submit(&Edit::Build { x: 2 }).unwrap();
    session.settle();
    assert_eq!((first.number(), second.number(), session.host.model().huts.len()), (0, 1, 3));
    session.assert_agrees(0);
}

#[test]
fn only_regions_that_the_seed_gives_back_are_released() {
    let mut session = Session::new(1, EditLimits::default());
    session.host.submit(&raise(0, 1)).unwrap();
    session.settle();
    let client = &mut session.clients[0];
    client.submit(&raise(1, 0)).unwrap();
    client.explore(2).unwrap();
    assert_eq!([0, 1, 2].map(|region| client.release(region)), [false, false, true]);
    assert!(client.end.regions().iter().eq([0, 1]));
    assert_eq!((client.world.len(), session.host.release(0)), (10, false));
}

#[test]
fn a_saved_world_is_adopted_by_a_new_session() {
    let mut session = Session::new(1, EditLimits::default());
    session.host.explore(9).unwrap();
    session.host.submit(&Edit::Build { x: 1 }).unwrap();
    session.host.submit(&Edit::Move { hut: None, x: 4, to: 13 }).unwrap();
    let saved = session.host.store.capture(&session.host.world).unwrap();
    let edited: Vec<_> = session.host.end.edited_regions().collect();
    let expected = session.host.model().only(|region| region != 9);

    let mut host = HostPeer::host(Village::default(), EditLimits::default(), 2);
    host.store.restore(&mut host.world, &saved, TransientPolicy::Keep).unwrap();
    let stray = host.store.spawn(&mut host.world, (Ground { x: 0, height: 0 },));
    let adopt =
        |host: &mut HostPeer| host.end.adopt(&mut host.store, &mut host.world, edited.clone());
    assert_eq!(adopt(&mut host), Err(SetupError::CountedId(stray)));
    host.store.despawn(&mut host.world, stray);
    assert_eq!([adopt(&mut host), adopt(&mut host)], [Ok(()), Err(SetupError::AlreadyStarted)]);

    session.host = host;
    session.host.end.connect(player(0)).unwrap();
    let welcome = session.intercept(0).remove(0);
    let refused = session.clients[0].end.receive(&welcome);
    assert!(matches!(refused, Err(ProtocolError::WrongSession { .. })));
    let newcomer = session.add(Village::default());
    session.settle();
    assert_eq!(session.clients[newcomer].model(), expected);
    session.host.submit(&Edit::Build { x: 2 }).unwrap();
    session.settle();
    session.assert_agrees(newcomer);
}

#[test]
fn a_host_that_differs_is_refused_by_name() {
    let mut session = Session::new(0, EditLimits::default());
    assert_eq!(session.host.end.connect(PlayerId::HOST), Err(SetupError::HostAsClient));
    session.add(Village::default());
    let mut welcome = session.intercept(0).remove(0);
    let refusal = |store: Store, limits, welcome: &[u8]| {
        let mut client = Client::new(Village::default(), &store).with_limits(limits);
        client.receive(welcome).unwrap_err().to_string()
    };
    let (limits, other_schema) = (EditLimits::default(), tickback_tests::rich::schema());
    assert!(refusal(Store::new(other_schema, WorldId(1)), limits, &welcome).contains("schema"));
    assert_eq!(
        refusal(village::store(), limits.with_pending_edits(3), &welcome),
        "the peer's limit on pending edits is 64, but ours is 3"
    );
    welcome[2] = 2;
    let expected = "the peer's protocol version is 2, but ours is 1";
    assert_eq!(refusal(village::store(), limits, &welcome), expected);
}
