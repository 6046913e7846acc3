//! Every limit, and clients that ignore them. Forged messages follow `docs/editing-protocol.md`.

use tickback::editing::{EditLimits, ProtocolError, RegionError, Rejection, SubmitError};
use tickback_tests::editing::peers::{Event, Session, player};
use tickback_tests::editing::village::{EDGE, Edit};

const RAISE: Edit = Edit::Raise { x: 1, radius: 0, by: 1 };

fn sign(len: usize) -> Edit {
    Edit::Write { hut: None, x: 0, text: "x".repeat(len) }
}

/// Client 0 is told why it was dropped, client 1 goes on, and client 0 can come back.
fn assert_only_the_culprit_is_dropped(mut session: Session, reason: &str) {
    session.host.update();
    let is_drop = |event: &&_| matches!(event, Event::Dropped(..));
    let drops: Vec<_> = session.host.events.iter().filter(is_drop).collect();
    let [Event::Dropped(culprit, error)] = drops[..] else { panic!("{drops:?}") };
    assert!(*culprit == player(0) && error.to_string().contains(reason), "{error}");
    let why = error.to_string();
    let [farewell] = &session.intercept(0)[..] else { panic!("the queue is kept") };
    let told = session.clients[0].end.receive(farewell);
    assert!(matches!(told, Err(ProtocolError::Closed { reason, .. }) if reason == why));

    session.clients[1].submit(&RAISE).unwrap();
    session.settle();
    session.assert_agrees(1);
    session.host.end.connect(player(0)).unwrap();
    session.settle();
    session.assert_agrees(0);
}

#[test]
fn pending_edits_wait_at_the_limit() {
    let mut session = Session::new(1, EditLimits::default().with_pending_edits(2));
    (0..2).for_each(|_| _ = session.clients[0].submit(&RAISE).unwrap());
    let refused = session.clients[0].submit(&RAISE);
    assert!(matches!(refused, Err(SubmitError::TooManyPending { limit: 2, .. })));
    session.settle();
    session.clients[0].submit(&RAISE).unwrap();
}

#[test]
fn edits_and_regions_keep_to_their_sizes() {
    let mut session = Session::new(1, EditLimits::default().with_region_bytes(1024));
    let client = &mut session.clients[0];
    assert!(matches!(client.submit(&sign(2000)), Err(SubmitError::TooLarge { limit: 1024, .. })));
    assert_eq!(client.submit(&sign(900)), Err(SubmitError::Rejected(Rejection::RegionFull)));
    assert!(matches!(client.explore(EDGE), Err(RegionError::OutsideWorld { .. })));
    client.submit(&sign(10)).unwrap();

    let mut cramped = Session::new(0, EditLimits::default().with_region_bytes(10));
    assert!(matches!(cramped.host.explore(0), Err(RegionError::TooLarge { limit: 10, .. })));
    assert_eq!(cramped.host.world.len(), 0);
}

#[test]
fn the_host_makes_no_region_that_a_client_would_refuse() {
    let mut session = Session::new(0, EditLimits::default());
    // A region starts with four cells and a hut.
    session.host.store.set_limits(tickback::Limits::default().with_entities(5));
    session.host.explore(0).unwrap();
    let built = Vec::from_iter((0..4).map(|x| session.host.submit(&Edit::Build { x })));
    assert!(built.contains(&Err(SubmitError::Rejected(Rejection::RegionFull))), "{built:?}");
    session.host.store.set_limits(tickback::Limits::default().with_entities(4));
    assert!(matches!(session.host.explore(1), Err(RegionError::Unreadable { .. })));
    assert_eq!(session.host.world.len(), 5);
}

#[test]
fn unread_events_pause_the_work_and_lose_nothing() {
    let mut session = Session::new(1, EditLimits::default().with_unread_events(3));
    for _ in 0..10 {
        session.host.submit(&RAISE).unwrap();
        session.host.update();
    }
    session.down(0);
    assert_eq!(session.clients[0].events.len(), 3);
    (0..3).for_each(|_| session.clients[0].update());
    assert_eq!(session.clients[0].events.len(), 10);
    (0..2).for_each(|_| _ = session.host.submit(&RAISE).unwrap());
    assert!(matches!(session.host.submit(&RAISE), Err(SubmitError::UnreadEvents { limit: 3, .. })));
}

#[test]
fn a_game_that_explores_100_000_regions_at_once_is_made_to_wait() {
    let mut session = Session::new(1, EditLimits::default().with_waiting_regions(500));
    let refusals = (0..100_000).filter_map(|region| session.clients[0].explore(region).err());
    let is_full = |error: &_| matches!(error, RegionError::TooManyWaiting { limit: 500, .. });
    assert_eq!(refusals.filter(is_full).count(), 99_500);
    assert!(session.up(0).concat().len() < 64 * 4 + 10);
    assert_eq!(session.up(0).len(), 0, "it waits for the answer");
    session.settle();
    session.assert_agrees(0);
    session.clients[0].explore(99_999).unwrap();
}

#[test]
fn a_request_for_100_000_regions_is_refused() {
    let mut session = Session::new(2, EditLimits::default());
    let header = [0x24, 1, 1, 1, 0xa0, 0x8d, 0x06];
    let request: Vec<_> =
        header.into_iter().chain((0..100_000).flat_map(i32::to_le_bytes)).collect();
    session.host.end.receive(player(0), &request).unwrap_err();
    assert_only_the_culprit_is_dropped(session, "100000 regions in flight");
}

#[test]
fn requests_that_do_not_wait_for_answers_are_refused() {
    let mut session = Session::new(2, EditLimits::default());
    for sequence in 1..100 {
        let request = [0x24, 1, 1, sequence, 1, sequence, 0, 0, 0];
        session.host.end.receive(player(0), &request).unwrap();
        session.host.update();
    }
    assert_eq!(session.host.end.stats().snapshots, 64);
    assert_only_the_culprit_is_dropped(session, "65 regions in flight");
}

#[test]
fn edits_that_do_not_wait_for_decisions_are_refused() {
    let mut session = Session::new(2, EditLimits::default());
    for number in 0..100 {
        let mut message = vec![0x22, 1, 1, number + 1, number];
        tickback::encode_value(&RAISE, &mut message).unwrap();
        session.host.end.receive(player(0), &message).unwrap();
        session.host.update();
    }
    assert_only_the_culprit_is_dropped(session, "65 pending edits");
}

#[test]
fn a_stalled_client_is_dropped_while_the_others_go_on() {
    let limits = EditLimits::default().with_window_bytes(200).with_backlog_bytes(10_000);
    let mut session = Session::new(2, limits);
    let mut unheard = 0;
    while !matches!(session.host.events.last(), Some(Event::Dropped(..))) {
        unheard += session.intercept(0).concat().len();
        assert!(unheard < 300 && session.host.events.len() < 1000);
        session.clients[1].submit(&RAISE).unwrap();
        session.up(1);
        session.down(1);
    }
    assert_only_the_culprit_is_dropped(session, "more than 10000 bytes behind");
}

#[test]
fn malformed_bytes_end_only_their_senders_connection() {
    let mut edit = Vec::new();
    tickback::encode_value(&RAISE, &mut edit).unwrap();
    let cases: [(&[u8], _); 11] = [
        (&[], "ends too early"),
        (b"GET / HTTP/1.1", "kind is unknown"),
        (&[&[0x20][..], &[0xff; 10]].concat(), "63 bits"),
        (&[0x20, 9, 0], "connection is unknown"),
        (&[0x20, 1, 9], "what was not sent"),
        (&[0x20, 1, 1, 0], "bytes follow"),
        (&[0x21, 1, 1, 1, 1, 0, 0, 0, 0, 0], "one join"),
        (&[0x22, 1, 1, 1, 0, 0xee], "invalid value"),
        (&[&[0x22, 1, 1, 1, 5][..], &edit].concat(), "not the player's next"),
        (&[&[0x22, 1, 1, 0xff, 0x7f, 0][..], &edit].concat(), "unanswered messages"),
        (&[0x23, 1, 1, 1, 1, 0, 0, 0, 0x7f], "outside the world"),
    ];
    for (message, reason) in cases {
        let mut session = Session::new(2, EditLimits::default());
        _ = session.host.end.receive(player(0), message);
        assert_only_the_culprit_is_dropped(session, reason);
    }
}

#[test]
fn a_client_holds_no_more_than_the_window_for_a_host_that_ignores_it() {
    let limits = EditLimits::default().with_window_bytes(100).with_region_bytes(1024);
    let mut session = Session::new(1, limits);
    let region = |sequence| [&[0x14, 1, sequence, 0, 0, 0, 0, 0, 1][..], &[0; 1000]].concat();
    let client = &mut session.clients[0].end;
    let error = (2..10).find_map(|sequence| client.receive(&region(sequence)).err()).unwrap();
    assert!(error.to_string().contains("unacknowledged bytes"), "{error}");
}
