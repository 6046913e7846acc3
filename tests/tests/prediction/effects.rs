use std::collections::BTreeMap;

use tickback::Scope;
use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::prelude::*;
use tickback::rollback::EffectStatus::{self, Cancelled, Confirmed, Delivered};
use tickback_tests::prediction::network::{CALM, ROUGH, Rules, Seat};
use tickback_tests::prediction::rules::{self, Avatar, Fuse, Input, Place, Sound, Speed};

use crate::{ANN, BOB, FIRE, settled, settled_with};

fn history(seat: &Seat, sound: Sound) -> Vec<EffectStatus> {
    seat.effects.iter().filter(|(_, it)| it.effect == sound).map(|(_, it)| it.status).collect()
}

#[test]
fn on_a_rough_network_each_of_the_servers_effects_is_delivered_once_and_confirmed_once() {
    for budget in [200, 4400] {
        let server = ServerOptions::default().with_budget(budget);
        let mut network = settled_with(ROUGH, server, ClientOptions::default());
        for tick in 0..700 {
            for player in [ANN, BOB] {
                let fires = tick < 550 && network.rng.below(6) == 0;
                network.seat(player).input = Some(Input { stride: 1, fires });
            }
            // So that some predictions are wrong.
            if tick % 37 == 0 {
                let avatar = network.avatar(ANN);
                network.get::<Avatar>(avatar).reload += 6;
            }
            network.tick();
        }
        network.is_paused = true;
        network.run(60);
        let mut emitted = network.emitted.clone();
        emitted.sort_unstable();
        assert!(emitted.len() > 100);

        for seat in network.seats.values() {
            let (mut stories, mut confirmed) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
            for (_, event) in seat.effects.iter().filter(|(_, it)| (110..810).contains(&it.tick.0))
            {
                stories.entry(event.id).or_default().push(event.status);
                confirmed.extend((event.status == Confirmed).then_some((event.tick, event.effect)));
            }
            confirmed.sort_unstable();
            assert_eq!(confirmed, emitted);
            assert!(
                stories.values().all(|it| matches!(it[..], [Delivered, Confirmed | Cancelled]))
            );
        }
        assert!(network.seat(ANN).effects.iter().any(|(_, event)| event.status == Cancelled));
    }
}

#[test]
fn an_effect_that_the_server_moves_within_its_tolerance_plays_once_and_at_once() {
    for (late, expected) in
        [(2, &[Delivered, Confirmed][..]), (5, &[Delivered, Delivered, Cancelled, Confirmed])]
    {
        let mut network = settled(CALM);
        let avatar = network.avatar(ANN);
        network.seat(ANN).input = FIRE;
        network.tick();
        assert_eq!(history(network.seat(ANN), Sound::Shot(avatar)), [Delivered]);
        let lead = network.seat(ANN).client.tick().0 - network.server.tick().0;
        network.get::<Avatar>(avatar).reload = lead as u8 + late;
        network.run(7);
        network.seat(ANN).input = None;
        network.run(30);
        assert_eq!(history(network.seat(ANN), Sound::Shot(avatar)), expected);
        assert_eq!(history(network.seat(BOB), Sound::Shot(avatar)), [Delivered, Confirmed]);
    }
}

#[test]
fn the_effects_of_others_play_when_the_view_gets_there() {
    let mut network = settled(ROUGH);
    network.seat(ANN).input = FIRE;
    let mut count = 0;
    for _ in 0..300 {
        network.tick();
        let bob = network.seat(BOB);
        let shown = [0.0, 1.0].map(|fraction| bob.client.view(fraction).unwrap().tick());
        for (_, event) in bob.effects.drain(..).filter(|(_, it)| it.effect != Sound::Bell) {
            assert!((shown[0]..shown[1]).contains(&event.tick), "{event:?} at {shown:?}");
            count += 1;
        }
    }
    assert!(count > 80);
}

#[test]
fn an_effect_on_a_hidden_entity_is_not_sent() {
    let mut network = settled(CALM);
    let [seen, hidden, leaving] =
        [5, 5, 5].map(|fuse| network.spawn((Place(0.0), Speed(0.0), Fuse(fuse))));
    network.server.set_scope(ANN, [Scope::entities([seen, leaving])]).unwrap();
    network.run(2);
    network.server.set_scope(ANN, [Scope::entities([seen])]).unwrap();
    network.run(30);
    let heard = |seat: &Seat, id: PersistentId| !history(seat, Sound::Burst(id)).is_empty();
    assert_eq!(
        [seen, hidden, leaving].map(|id| heard(&network.seats[&ANN], id)),
        [true, false, false]
    );
    assert!([seen, hidden, leaving].iter().all(|id| heard(&network.seats[&BOB], *id)));
}

#[test]
fn an_effect_on_an_entity_that_left_the_scope_during_a_large_update_is_not_sent() {
    let mut network = settled(CALM);
    let (leaving, cargo) = (network.spawn((Place(0.0), Speed(0.0), Fuse(8))), network.load(6000));
    network.tick();
    network.server.set_scope(ANN, [Scope::entities([cargo])]).unwrap();
    network.run(60);
    let heard = [ANN, BOB].map(|player| history(network.seat(player), Sound::Burst(leaving)));
    assert_eq!(heard, [vec![], vec![Delivered, Confirmed]]);
}

#[test]
fn a_state_that_is_older_than_the_history_does_not_play_an_effect_again() {
    let options = ClientOptions::default().with_window(16);
    let mut network = settled_with(CALM, ServerOptions::default().with_budget(400), options);
    network.seat(ANN).input = FIRE;
    network.tick();
    network.seat(ANN).input = None;
    network.run(20);
    network.load(2500);
    network.run(130);
    let burst = network.emitted.iter().find(|(_, it)| matches!(it, Sound::Burst(_))).unwrap().1;
    assert_eq!(history(network.seat(ANN), burst), [Delivered, Confirmed]);
}

#[test]
fn an_effect_that_the_server_reports_before_the_client_emits_it_plays_once() {
    let ringing_at = |tick| -> Rules {
        Box::new(move |store, world, step| {
            rules::step(store, world, step);
            if step.tick() == Tick(tick) {
                step.emit(Sound::Bell);
            }
        })
    };
    let mut network = settled(CALM);
    network.run(20);
    network.seat(ANN).forget();
    (network.rules, network.seat(ANN).rules) = (ringing_at(135), ringing_at(153));
    network.run(55);
    assert_eq!(history(network.seat(ANN), Sound::Bell), [Delivered, Confirmed]);
}
