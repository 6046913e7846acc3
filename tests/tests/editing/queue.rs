//! Local edits, the host's order, rejection and effects.

use tickback::editing::{EditLimits, Rejection, SubmitError};
use tickback_tests::editing::peers::{Event, Session};
use tickback_tests::editing::village::{Edit, Refusal, SEED, first_height};
use tickback_tests::game::Rng;

fn session(clients: usize) -> Session {
    Session::new(clients, EditLimits::default())
}

#[test]
fn an_edit_shows_at_once_and_is_redone_after_one_that_the_host_put_first() {
    let mut session = session(1);
    let height = |session: &Session| session.clients[0].model().heights[&1];
    let own = session.clients[0].submit(&Edit::Raise { x: 1, radius: 0, by: 5 }).unwrap();
    assert_eq!(height(&session), first_height(SEED, 1) + 5);

    let hosts = session.host.submit(&Edit::Flatten { x: 2, radius: 1 }).unwrap();
    session.down(0);
    assert_eq!(height(&session), first_height(SEED, 2) + 5);
    session.settle();
    session.assert_agrees(0);
    let events = [Event::Effect(own, "thud"), Event::Effect(hosts, "thud"), Event::Accepted(own)];
    assert_eq!(session.clients[0].events, events);
    assert_eq!(session.clients[0].end.stats().reorders, 1);
}

#[test]
fn an_edit_finds_what_an_unconfirmed_edit_built_after_a_reorder_and_a_rejection() {
    let mut session = session(1);
    let client = &mut session.clients[0];
    let lost = client.submit(&Edit::Build { x: 1 }).unwrap();
    let hut = client.submit(&Edit::Build { x: 2 }).unwrap().spawned(0);
    client.submit(&Edit::Move { hut: Some(hut), x: 2, to: 9 }).unwrap();
    let write = |hut, x| Edit::Write { hut: Some(hut), x, text: "mine".into() };
    client.submit(&write(hut, 9)).unwrap();
    let orphan = client.submit(&write(lost.spawned(0), 1)).unwrap();
    let rival = session.host.submit(&Edit::Build { x: 1 }).unwrap().spawned(0);
    session.settle();

    session.assert_agrees(0);
    let huts = session.clients[0].model().huts;
    assert_eq!((&huts[&1], &huts[&9]), (&(rival, None), &(hut, Some("mine".into()))));
    for (id, refusal) in [(lost, Refusal::Occupied), (orphan, Refusal::NoSuchHut)] {
        let told = Event::Rejected(id, Rejection::Refused(refusal));
        assert!(session.clients[0].events.contains(&told));
    }
}

#[test]
fn a_forbidden_edit_is_undone_and_reaches_nobody_else() {
    for (reason, told) in [
        ("no".into(), Rejection::Refused(Refusal::Forbidden("no".into()))),
        ("no".repeat(1000), Rejection::Unexplained),
    ] {
        let mut session = session(2);
        let rules = session.host.end.rules_mut();
        (rules.censor, rules.censors_reason) = (Some((Rng(0), 1)), reason);
        let id = session.clients[0].submit(&Edit::Demolish { x: 0 }).unwrap();
        session.settle();
        assert_eq!(session.clients[0].events.last(), Some(&Event::Rejected(id, told)));
        assert!(session.clients[0].model().huts.contains_key(&0));
        assert_eq!((session.clients[1].events.len(), session.host.world.len()), (0, 0));
    }
}

#[test]
fn an_edit_that_fails_locally_changes_nothing_and_fires_nothing() {
    let mut session = session(1);
    let client = &mut session.clients[0];
    client.explore(0).unwrap();
    let before = client.model();
    for (edit, rejection) in [
        (Edit::Build { x: 0 }, Rejection::Refused(Refusal::Occupied)),
        (Edit::Build { x: 40 }, Rejection::Refused(Refusal::Occupied)),
        (Edit::Smuggle { x: 0, to: 50 }, Rejection::Escaped(before.huts[&0].0)),
        (Edit::Flatten { x: 0, radius: u16::MAX }, Rejection::TooManyRegions),
        (Edit::Build { x: i32::MAX }, Rejection::OutsideWorld),
    ] {
        assert_eq!(client.submit(&edit), Err(SubmitError::Rejected(rejection)));
        assert_eq!(client.model(), before);
    }
    assert_eq!((client.end.next_event(), client.end.pending().len()), (None, 0));
}

#[test]
fn repeated_messages_change_nothing() {
    let mut session = session(1);
    session.clients[0].submit(&Edit::Raise { x: 1, radius: 0, by: 5 }).unwrap();
    let (up, down) = (session.up(0), session.down(0));
    let player = session.clients[0].end.player().unwrap();
    up.iter().for_each(|message| session.host.end.receive(player, message).unwrap());
    down.iter().for_each(|message| session.clients[0].end.receive(message).unwrap());
    session.settle();
    session.assert_agrees(0);
    assert_eq!(session.host.model().heights[&1], first_height(SEED, 1) + 5);
    assert_eq!(session.clients[0].events.len(), 2);
}

#[test]
fn a_reorder_redoes_only_the_edits_that_it_reaches() {
    let mut session = session(1);
    let client = &mut session.clients[0];
    (0..100).for_each(|region| client.explore(region).unwrap());
    for x in [1, 41, 81] {
        client.submit(&Edit::Raise { x, radius: 0, by: 1 }).unwrap();
    }
    client.end.rules().entities_seen.set(0);
    while client.end.next_changed_region().is_some() {}
    let handles = client.store.in_id_order(&client.world).to_vec();

    session.host.submit(&Edit::Flatten { x: 42, radius: 1 }).unwrap();
    session.down(0);
    session.up(0);
    session.down(0);
    let client = &mut session.clients[0];
    assert_eq!(client.end.pending().len(), 0);
    assert_eq!(client.end.rules().entities_seen.get(), 2 * client.end.regions().members(10).len());
    assert!(std::iter::from_fn(|| client.end.next_changed_region()).eq([10]));
    assert_eq!(*client.store.in_id_order(&client.world), handles);
}

#[test]
fn an_ordered_edit_costs_at_most_24_bytes_beyond_its_payload() {
    let mut session = session(1);
    let (edit, mut payload) = (Edit::Raise { x: 1, radius: 0, by: 1 }, Vec::new());
    tickback::encode_value(&edit, &mut payload).unwrap();
    for _ in 0..200 {
        session.clients[0].submit(&edit).unwrap();
        session.up(0);
        assert!(session.down(0).concat().len() <= payload.len() + 24);
    }
}
