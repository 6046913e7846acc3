//! Two peers, over the simulated link and over UDP on loopback.

use std::net::UdpSocket;
use std::time::Duration;

use comet::bot::Bot;
use comet::dice::Dice;
use comet::net::{Conditions, Peer, Session, Status, Udp};
use comet::rules::{Input, Rewind, Score, Ship, Side, TIMESTEP};
use tickback::PersistentId;
use tickback::rollback::HashReport;

const ROUGH: Conditions = Conditions { delay_ms: 120, loss_percent: 15 };

/// A bot that also rewinds now and then.
struct Player {
    session: Session,
    bot: Bot,
    inputs: u32,
    hashes: Vec<HashReport>,
    rollbacks: u32,
    rewinds: u32,
}

impl Player {
    fn new(session: Session) -> Self {
        let bot = Bot::new(session.peer.side(), 9);
        Self { session, bot, inputs: 0, hashes: Vec::new(), rollbacks: 0, rewinds: 0 }
    }

    fn frame(&mut self, elapsed: Duration) -> &Peer {
        let controls = |world: &_| {
            self.inputs += 1;
            Input { rewind: self.inputs % 400 > 370, ..self.bot.input(world) }
        };
        self.session.frame(elapsed, controls).unwrap();
        let peer = &self.session.peer;
        self.hashes.extend(peer.hashes());
        self.rollbacks += u32::from(peer.rollback_depth() > 0);
        self.rewinds += u32::from(peer.resource::<Rewind>().unwrap().by.is_some());
        peer
    }
}

fn assert_equal(a: &[HashReport], b: &[HashReport], at_least: usize) {
    let both = a.len().min(b.len());
    assert!(both >= at_least, "only {both} hashes");
    assert_eq!(a[..both], b[..both]);
}

#[test]
fn a_whole_match_has_the_same_hashes_and_winner_on_both_peers() {
    let mut session = Session::with_bot(Conditions { delay_ms: 20, loss_percent: 5 }, 1).unwrap();
    let (mut bot, mut own, mut bots) = (Bot::new(Side::Left, 2), Vec::new(), Vec::new());
    let winner = |peer: &Peer| peer.driver().confirmed_snapshot()?.1.resource::<Score>()?.winner();
    while winner(&session.peer).and(winner(session.bot().unwrap())).is_none() {
        session.frame(TIMESTEP, |world| bot.input(world)).unwrap();
        own.extend(session.peer.hashes());
        bots.extend(session.bot().unwrap().hashes());
        assert!(session.peer.driver().tick().0 < 10 * 3600, "no winner in ten minutes");
    }
    assert_eq!(winner(&session.peer), winner(session.bot().unwrap()));
    assert_equal(&own, &bots, 60);
}

#[test]
fn a_match_against_the_bot_stays_equal_and_even_while_the_link_changes() {
    let (mut player, mut bots) = (Player::new(Session::with_bot(ROUGH, 1).unwrap()), Vec::new());
    for conditions in [ROUGH, Conditions::WORST, Conditions::default(), ROUGH] {
        player.session.conditions = conditions;
        for _ in 0..900 {
            player.frame(TIMESTEP);
            bots.extend(player.session.bot().unwrap().hashes());
        }
    }
    assert_equal(&player.hashes, &bots, 85);
    assert!(player.rollbacks > 100 && player.rewinds > 100);
    let peer = &player.session.peer;
    assert!(peer.driver().hashes_compared() > 80);
    assert!(peer.pacer().statistics().peers()[0].lead.abs() < 1.0);
}

#[test]
fn smoothing_softens_what_is_drawn_and_changes_no_hash() {
    let play = |is_smoothing| {
        let mut player = Player::new(Session::with_bot(ROUGH, 2).unwrap());
        player.session.peer.set_smoothing(is_smoothing);
        let (mut path, mut jolts) = (Vec::new(), 0.0);
        for _ in 0..1200 {
            let peer = player.frame(TIMESTEP / 2);
            let mut ships = peer.world().query::<(&PersistentId, &Ship)>();
            let (id, _) = ships.iter().find(|(_, ship)| ship.side == Side::Right).unwrap();
            path.push((*id, peer.position(*id).unwrap()));
            if let [.., a, b, c] = path[..]
                && a.0 == c.0
            {
                jolts += (c.1 - b.1).distance_squared(b.1 - a.1);
            }
        }
        (jolts, player.hashes)
    };
    let ((smooth, hashes), (raw, raw_hashes)) = (play(true), play(false));
    assert!(smooth < raw / 10.0, "{smooth} against {raw}");
    assert_equal(&hashes, &raw_hashes, 15);
}

#[test]
fn two_peers_stay_equal_over_udp_and_ignore_a_third() {
    let udp = Udp::host("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = udp.address().unwrap();
    let join = |conditions| {
        Player::new(Session::over_udp(Udp::join(address).unwrap(), conditions).unwrap())
    };
    let mut host = Player::new(Session::over_udp(udp, ROUGH).unwrap());

    let (stray, mut dice) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Dice(1));
    for len in 0..100 {
        let noise = (0..len * 10).map(|_| dice.between(0.0, 256.0) as u8);
        stray.send_to(&Vec::from_iter(b"comet1".iter().copied().chain(noise)), address).unwrap();
        assert_eq!(host.frame(TIMESTEP).status(), Status::Waiting);
    }

    let (mut guest, mut third) = (join(Conditions::default()), join(Conditions::default()));
    for frame in 0..1200 {
        host.frame(TIMESTEP);
        guest.frame(TIMESTEP.mul_f64(1.005));
        assert!(frame < 100 || third.frame(TIMESTEP).status() == Status::Waiting);
    }
    assert_equal(&host.hashes, &guest.hashes, 30);
    assert!([&host, &guest].iter().all(|it| it.rollbacks > 20 && it.rewinds > 20));

    (0..180).for_each(|_| _ = host.frame(TIMESTEP));
    assert_eq!(host.session.peer.status(), Status::Silent);
}
