//! Starts two processes of itself, which play a match over UDP, and compares the hash of every tick.

use std::error::Error;
use std::io::{BufRead, BufReader, Write, stdin};
use std::net::{Ipv4Addr, UdpSocket};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use bevy::prelude::*;
use duel::network::{self, Types};
use duel::rules::{self, Wins};
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin};
use tickback::bevy_0_20::{DesyncMessage, LocalInputs};
use tickback::rollback::{PlayerId, RollbackOptions};

const TICKS: usize = 600;
const FRAME: Duration = Duration::from_millis(16);

fn main() -> Result<(), Box<dyn Error>> {
    match env::args().nth(1).as_deref() {
        None => referee(),
        Some("0") => play(PlayerId(0)),
        Some("1") => play(PlayerId(1)),
        Some(other) => Err(format!("`{other}` is not understood: it takes no arguments").into()),
    }
}

/// A player says its address and is told the other's. It then says each hash and a summary, and goes
/// on serving the other until its input is closed.
fn referee() -> Result<(), Box<dyn Error>> {
    let start = |player| {
        let mut command = Command::new(env::current_exe()?);
        command.arg(player).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    };
    let mut players = [start("0")?, start("1")?];
    let mut lines =
        players.each_mut().map(|it| BufReader::new(it.stdout.take().expect("it is piped")).lines());
    let mut hear = |player: usize| {
        lines[player].next().unwrap_or(Err(std::io::Error::other("a player has stopped")))
    };
    for player in 0..2 {
        writeln!(players[1 - player].stdin.as_ref().expect("it is piped"), "{}", hear(player)?)?;
    }
    for tick in 0..TICKS {
        let hashes = [hear(0)?, hear(1)?];
        if hashes[0] != hashes[1] {
            return Err(format!("tick {tick} differs: {hashes:?}").into());
        }
    }
    println!("{TICKS} ticks with equal hashes\n{}\n{}", hear(0)?, hear(1)?);
    players.iter_mut().for_each(|player| player.stdin = None);
    for mut player in players {
        player.wait()?.success().then_some(()).ok_or("a player has failed")?;
    }
    Ok(())
}

fn play(player: PlayerId) -> Result<(), Box<dyn Error>> {
    let mut app = duel::renderer::app(|app| {
        app.add_plugins((rules::plugin, GgrsPlugin::<Types>::default().with_schedule(Update)));
    });
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("{}", socket.local_addr()?);
    let peer = stdin().lines().next().ok_or("no peer was named")??.parse()?;
    let session = network::connect(socket, player.0 as usize, peer)?;
    let running = GgrsMatch::<Types>::new(app.world_mut(), session, RollbackOptions::default());
    app.insert_non_send(running);

    let referee = thread::spawn(|| stdin().lines().count());
    let (started, mut said, mut rollbacks) = (Instant::now(), 0, 0);
    while !referee.is_finished() {
        let (frame, tick) =
            (Instant::now(), app.world().non_send::<GgrsMatch<Types>>().driver().tick());
        app.world_mut().resource_mut::<LocalInputs<u8>>().set(player, rules::bot(player, tick));
        app.update();

        let running = app.world().non_send::<GgrsMatch<Types>>();
        running.error().cloned().map_or(Ok(()), Err)?;
        if !app.world().resource::<Messages<DesyncMessage>>().is_empty() {
            return Err("ggrs has found a desync".into());
        }
        if started.elapsed() > network::PATIENCE {
            return Err("the match has not ended in time".into());
        }
        let advance = running.driver().last_advance();
        rollbacks += u32::from(advance.rolled_back_to().is_some());
        for confirmed in advance.confirmed().take(TICKS - said) {
            println!("{}", confirmed.state_hash().ok_or("a final tick has no hash")?);
            said += 1;
            if said == TICKS {
                let Wins(wins) = app.world().resource();
                if rollbacks == 0 || wins == &[0, 0] {
                    return Err("the match has had no rollback, or no round has ended".into());
                }
                println!("player {}: {rollbacks} rollbacks, rounds won {wins:?}", player.0);
            }
        }
        thread::sleep(FRAME.saturating_sub(frame.elapsed()));
    }
    Ok(())
}
