//! The score, the news in the middle of the field, and the keys.

use comet::net::{Peer, Session, Status};
use comet::rules::{Phase, Rewind, Score, Side};
use macroquad::prelude::*;

use super::font::Font;
use super::keys::Keys;
use super::palette::{self, BRIGHT, DIM, GOLD, LINE, VIOLET, faded};
use super::pen::{Pen, rounded_box};

const SMALL: Font = Font::new(9.0, 1.3);

pub fn draw_score(pen: &mut Pen, peer: &Peer) {
    let Some((score, rewind)) = peer.resource::<Score>().zip(peer.resource::<Rewind>()) else {
        return;
    };
    let y = -308.0;
    pen.stroke(&[vec2(0.0, y - 20.0), vec2(0.0, y + 20.0)], 1.5, LINE);
    for side in Side::BOTH {
        let (color, at) = (palette::of(side), |x: f32, dy: f32| vec2(x * side.sign(), y + dy));
        let digits = Font { anchor: 0.5, shines: true, ..Font::new(40.0, 3.6) };
        digits.write(pen, &score.goals[side.index()].to_string(), at(46.0, 0.0), color);

        let anchor = if side == Side::Left { 1.0 } else { 0.0 };
        let name = if side == peer.side() { "you" } else { "rival" };
        Font { anchor, ..Font::new(14.0, 1.8) }.write(pen, name, at(96.0, -11.0), BRIGHT);
        let charge = rewind.charge[side.index()] as f32 / Rewind::FULL as f32;
        pen.stroke(&[at(96.0, 14.0), at(256.0, 14.0)], 4.0, faded(LINE, 0.35));
        pen.stroke(&[at(96.0, 14.0), at(96.0 + 160.0 * charge, 14.0)], 4.0, VIOLET);
        Font { anchor, ..SMALL }.write(pen, "rewind", at(268.0, 14.0), DIM);
    }
}

pub fn draw_banner(pen: &mut Pen, peer: &Peer) {
    let Some((score, rewind)) = peer.resource::<Score>().zip(peer.resource::<Rewind>()) else {
        return;
    };
    let (text, color) = match (peer.status(), score.phase) {
        (Status::Waiting, _) => ("waiting for a rival", BRIGHT),
        (Status::Silent, _) => ("the rival is silent", BRIGHT),
        _ if rewind.by.is_some() => ("rewind", VIOLET),
        (_, Phase::Kickoff(_)) if score.goals == [0; 2] => ("first to five", GOLD),
        (_, Phase::Kickoff(_)) => ("ready", GOLD),
        (_, Phase::Goal(side, _)) if score.winner().is_none() => ("goal", palette::of(side)),
        (_, Phase::Goal(side, _)) if side == peer.side() => ("you win", palette::of(side)),
        (_, Phase::Goal(side, _)) => ("the rival wins", palette::of(side)),
        (_, Phase::Play) => return,
    };
    Font { anchor: 0.5, shines: true, ..Font::new(36.0, 3.0) }.write(
        pen,
        text,
        vec2(0.0, -158.0),
        color,
    );
}

pub fn draw_keys(pen: &mut Pen, session: &Session, keys: &Keys) {
    const GAP: f32 = 24.0;
    const PADDING: f32 = 7.0;
    let switch = |is_on| if is_on { "on" } else { "off" }.to_owned();
    let entries = [
        ("wasd", "fly", String::new()),
        ("space", "dash", String::new()),
        ("r", "rewind", String::new()),
        ("1/2", "delay", format!("{} ms", session.conditions.delay_ms)),
        ("3/4", "loss", format!("{}%", session.conditions.loss_percent)),
        ("m", "smoothing", switch(session.peer.is_smoothing())),
        ("b", "autopilot", switch(keys.has_autopilot())),
        ("tab", "overlay", String::new()),
    ];
    let entries = entries.map(|(key, label, value)| {
        let words = SMALL.width(format!("{label} {value}").trim_end());
        (SMALL.width(key) + 3.0 * PADDING + words + GAP, key, label, value)
    });
    let mut at =
        vec2((GAP - entries.iter().map(|entry| entry.0).sum::<f32>()) / 2.0, 334.0).round();
    for (width, key, label, value) in entries {
        let half = vec2(SMALL.width(key) / 2.0 + PADDING, 11.0);
        let cap = rounded_box(at + Vec2::X * half.x, half, 4.0);
        pen.fill(&cap, faded(LINE, 0.2));
        pen.stroke(&cap, 1.0, LINE);
        SMALL.write(pen, key, at + Vec2::X * PADDING, BRIGHT);
        SMALL.write(pen, label, at + Vec2::X * (2.0 * half.x + PADDING), DIM);
        Font { anchor: 1.0, ..SMALL }.write(pen, &value, at + Vec2::X * (width - GAP), GOLD);
        at.x += width;
    }
}
