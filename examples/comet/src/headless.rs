//! A match with no window, in which a bot plays for this peer.

use std::time::{Duration, Instant};

use comet::Error;
use comet::bot::Bot;
use comet::net::{Session, Status};
use comet::rules::TIMESTEP;
use tickback::Tick;

/// For how long no tick may become final.
const PATIENCE: Duration = Duration::from_secs(30);

/// Plays until `seconds` of the match are final, and prints the hash there.
pub fn run(mut session: Session, seconds: u32) -> Result<(), Error> {
    let end = Tick(u64::from(seconds) * 60);
    let mut bot = Bot::new(session.peer.side(), 7);
    let (mut hash, mut stuck, mut last_frame) = (None, Duration::ZERO, Instant::now());
    // The other peer may still need inputs, unless it has all or has gone.
    while hash.is_none()
        || session.peer.other_needs() < end && session.peer.status() == Status::Playing
    {
        let mut elapsed = TIMESTEP;
        if session.bot().is_none() {
            std::thread::sleep(TIMESTEP / 2);
            let now = Instant::now();
            elapsed = now - std::mem::replace(&mut last_frame, now);
        }
        let before = session.peer.driver().confirmed_tick();
        session.frame(elapsed, |world| bot.input(world))?;
        let peer = &session.peer;
        hash = hash.or(peer.hashes().iter().find(|it| it.tick == end).map(|it| it.hash));
        stuck =
            if peer.driver().confirmed_tick() > before { Duration::ZERO } else { stuck + elapsed };
        if stuck > PATIENCE {
            return Err(format!("no input from the other player for {PATIENCE:?}").into());
        }
    }
    hash.inspect(|hash| println!("tick {end}: hash {hash}"));
    Ok(())
}
