//! The window. It reads a session and draws it, and changes nothing but through inputs.

mod backdrop;
mod font;
mod hud;
mod keys;
mod overlay;
mod palette;
mod pen;
mod pieces;
mod sparks;

use std::time::Instant;

use comet::Error;
use comet::net::Session;
use comet::rules::Rewind;
use macroquad::prelude::*;

use keys::Keys;
use overlay::Overlay;
use pen::Pen;
use pieces::Trails;
use sparks::Sparks;

/// What is always in view, around the origin.
const STAGE: Vec2 = vec2(1280.0, 720.0);

pub fn run(session: Session) -> Result<(), Error> {
    if cfg!(target_os = "linux") && std::env::var_os("DISPLAY").is_none_or(|it| it.is_empty()) {
        return Err(
            "there is no display to open a window on: set DISPLAY, or use --headless".into()
        );
    }
    let (window_width, window_height) = STAGE.as_ivec2().into();
    let conf = Conf {
        window_title: "Comet".into(),
        window_width,
        window_height,
        high_dpi: true,
        ..Conf::default()
    };
    macroquad::Window::from_config(conf, async move {
        // On some systems the call around this never returns.
        if let Err(error) = play(session).await {
            eprintln!("comet: {error}");
            std::process::exit(1);
        }
    });
    Ok(())
}

async fn play(mut session: Session) -> Result<(), Error> {
    let mut keys = Keys::new(session.peer.side());
    let (mut sparks, mut trails, mut overlay) =
        (Sparks::new(), Trails::default(), Overlay::default());
    let (mut pen, mut last_frame) = (Pen::new(), Instant::now());
    // Each eases between 0 and 1.
    let (mut opening, mut rewinding) = (1.0, 0.0);
    while !is_key_pressed(KeyCode::Escape) {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut last_frame, now);
        keys.read(&mut session);
        session.frame(elapsed, |world| keys.input(world))?;

        let (peer, seconds) = (&session.peer, elapsed.as_secs_f32());
        let ease = |from: f32, is_on: bool| {
            f32::from(is_on) + (from - f32::from(is_on)) * (-12.0 * seconds).exp()
        };
        opening = ease(opening, keys.shows_overlay());
        rewinding = ease(rewinding, peer.resource::<Rewind>().is_some_and(|it| it.by.is_some()));
        sparks.update(peer.events(), seconds);
        trails.update(peer, seconds);
        overlay.update(peer, seconds);

        clear_background(palette::NIGHT);
        pen.look(STAGE, vec2(0.0, 40.0 * opening - 10.0) + sparks.shake(), 1.08 - 0.1 * opening);
        backdrop::draw(&mut pen, rewinding);
        if keys.shows_overlay() {
            overlay::draw_final_state(&mut pen, peer);
        }
        trails.draw(&mut pen);
        sparks.draw(&mut pen);
        pieces::draw(&mut pen, peer);
        hud::draw_banner(&mut pen, peer);

        pen.look(STAGE, Vec2::ZERO, 1.0);
        hud::draw_score(&mut pen, peer);
        overlay.draw(&mut pen, peer, opening);
        hud::draw_keys(&mut pen, &session, &keys);
        next_frame().await;
    }
    Ok(())
}
