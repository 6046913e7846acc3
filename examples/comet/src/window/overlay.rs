//! What the netcode is doing.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use comet::net::{Peer, WINDOW};
use comet::rules::{Body, Comet, Ship, field};
use macroquad::prelude::*;

use super::font::Font;
use super::palette::{self, BRIGHT, DIM, FLOOR, GOLD, LINE, faded};
use super::pen::{Pen, arc, rounded_box};

const BARS: usize = 60;
const BAR_SECONDS: f32 = 0.1;
const LABEL: Font = Font::new(9.0, 1.2);
const VALUE: Font = Font::new(13.0, 1.7);

/// In ticks.
#[derive(Clone, Copy, Default)]
struct Bar {
    predicted: u32,
    rolled_back: u32,
}

/// Keeps the last few seconds for a chart.
#[derive(Default)]
pub struct Overlay {
    bars: VecDeque<Bar>,
    filling: Bar,
    seconds: f32,
}

impl Overlay {
    pub fn update(&mut self, peer: &Peer, seconds: f32) {
        let Bar { predicted, rolled_back } = &mut self.filling;
        *predicted = peer.pacer().statistics().predicted_ticks().max(*predicted);
        *rolled_back = peer.rollback_depth().max(*rolled_back);
        self.seconds += seconds;
        if self.seconds >= BAR_SECONDS {
            self.seconds %= BAR_SECONDS;
            self.bars.push_front(std::mem::take(&mut self.filling));
            self.bars.truncate(BARS);
        }
    }

    /// It slides in as `opening` goes from 0 to 1.
    pub fn draw(&self, pen: &mut Pen, peer: &Peer, opening: f32) {
        let (middle, half) = (vec2(0.0, 260.0 + 40.0 * (1.0 - opening)), vec2(566.0, 48.0));
        let shown = |color| faded(color, 2.0 * opening - 1.0);
        let panel = rounded_box(middle, half, 10.0);
        pen.fill(&panel, shown(faded(FLOOR, 0.9)));
        pen.stroke(&panel, 1.0, shown(faded(LINE, 0.6)));

        let corner = middle - half + vec2(20.0, 16.0);
        LABEL.write(pen, "ticks predicted", corner, shown(DIM));
        LABEL.write(pen, "rolled back", corner + Vec2::X * 156.0, shown(GOLD));
        let tallest = self.bars.iter().map(|bar| bar.predicted).fold(WINDOW / 2, u32::max);
        for (age, bar) in self.bars.iter().enumerate() {
            let foot = corner + vec2((BARS - age) as f32 * 5.0 - 3.5, 68.0);
            for (ticks, color) in [(bar.predicted, faded(LINE, 0.6)), (bar.rolled_back, GOLD)] {
                let height = 54.0 * (ticks as f32 / tallest as f32).min(1.0);
                pen.stroke(&[foot, foot - Vec2::Y * height], 3.0, shown(color));
            }
        }
        for (index, (label, value)) in figures(peer).into_iter().enumerate() {
            let at = corner + vec2(346.0 + (index % 4) as f32 * 192.0, (index / 4) as f32 * 44.0);
            LABEL.write(pen, label, at, shown(DIM));
            VALUE.write(pen, &value, at + Vec2::Y * 18.5, shown(BRIGHT));
        }
    }
}

fn figures(peer: &Peer) -> [(&'static str, String); 8] {
    let statistics = peer.pacer().statistics();
    let rival = statistics.peers().first();
    let unknown = || "-".to_owned();
    [
        (
            "round trip",
            rival.map_or_else(unknown, |it| format!("{} ms", it.round_trip.as_millis())),
        ),
        ("wrong predictions", format!("{}/s", statistics.wrong_predictions())),
        ("rollback depth", format!("{:.1} ticks", statistics.rollback_depth())),
        ("waiting", format!("{:.0}%", 100.0 * statistics.waiting())),
        ("input delay", format!("{} ms", peer.pacer().input_delay() * 1000 / 60)),
        ("lead of rival", rival.map_or_else(unknown, |it| format!("{:+.1} ticks", it.lead))),
        ("speed of time", format!("{:.1}%", 100.0 * statistics.speed())),
        ("equal hashes", peer.driver().hashes_compared().to_string()),
    ]
}

/// Dashed rings where things are in the last final state. All beyond them is prediction.
pub fn draw_final_state(pen: &mut Pen, peer: &Peer) {
    let Some((_, state)) = peer.driver().confirmed_snapshot() else { return };
    for id in &mut peer.world().query::<&tickback::PersistentId>().with::<&Body>() {
        let Some(row) = state.find(*id) else { continue };
        let ship = row.get::<Ship>().map(|ship| (field::SHIP, palette::of(ship.side)));
        let look = ship.or(row.get::<Comet>().map(|_| (field::COMET, GOLD)));
        let Some((body, (radius, color))) = row.get::<Body>().zip(look) else { continue };
        for dash in 0..10u8 {
            let points = arc(body.position, radius, TAU * f32::from(dash) / 10.0, TAU / 18.0);
            pen.stroke(&points, 1.4, faded(color, 0.75));
        }
    }
}
