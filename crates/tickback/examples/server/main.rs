//! A server and three clients over renet on real UDP, with delay and loss.
//!
//! Hunters walk through a fog, drop flares and shoot at hares. Each sees only what is near, and one
//! joins late. The run fails if a client is ever sent more or less than it may know, or if its
//! world does not end as the server's.

mod audit;
mod player;
mod rules;
#[path = "../shared/udp.rs"]
mod udp;

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, Instant};

use hecs::World;
use renet::DefaultChannel;
use tickback::pacing::{Pacer, PacingOptions};
use tickback::prediction::{Server, ServerOptions};
use tickback::prelude::*;
use tickback::rollback::PlayerId;

use audit::Knowledge;
use player::{Counts, Player};
use rules::{Bang, Input, Tally};
use udp::{Arrival, Listener, Route};

type Outcome<T> = Result<T, Box<dyn Error>>;

const TIMESTEP: Duration = Duration::from_micros(16_667);
const TOLERANCE: f32 = 0.02;
const HARES: u16 = 500;
/// For each client and tick.
const BUDGET: usize = 1000;
const JOINS: [(PlayerId, Tick); 3] =
    [(PlayerId(1), Tick(0)), (PlayerId(2), Tick(0)), (PlayerId(3), Tick(120))];
/// Then all stands still, for the clients to arrive at the server's state.
const END_OF_PLAY: Tick = Tick(480);
const END: Tick = Tick(660);

fn route() -> Route {
    let (delay, jitter) = (Duration::from_millis(50), Duration::from_millis(20));
    Route { channel: DefaultChannel::Unreliable.into(), delay, jitter, loss: 0.1 }
}

struct Host {
    server: Server<Input, Bang>,
    store: Store,
    world: World,
    pacer: Pacer,
    listener: Listener,
    allowed: BTreeMap<(PlayerId, Tick), Knowledge>,
}

impl Host {
    fn open() -> Outcome<Self> {
        let (mut store, mut world) = (rules::new_store()?, World::new());
        store.insert_resource(Tally { hits: 0, misses: 0 })?;
        rules::release_hares(&mut store, &mut world, HARES);
        // A hunter whose input is late walks on, but does not shoot again.
        let server = Server::<Input, Bang>::new(ServerOptions::default().with_budget(BUDGET))
            .with_prediction(|guess| {
                guess.last.map(|it| Input { aim: None, drops_flare: false, ..*it })
            });
        let pacer = Pacer::new(TIMESTEP, PacingOptions::default());
        let listener = Listener::open(JOINS.len(), route())?;
        Ok(Self { server, store, world, pacer, listener, allowed: BTreeMap::new() })
    }

    fn frame(&mut self, elapsed: Duration) -> Outcome<()> {
        let Self { server, store, world, listener, .. } = self;
        for (player, arrival) in listener.receive(elapsed)? {
            match arrival {
                Arrival::Connected => server.connect(player)?,
                // A real server would log this error, and perhaps drop the client.
                Arrival::Message(packet) => server.receive(player, &packet)?,
                Arrival::Disconnected => _ = server.disconnect(player),
            }
        }
        for _ in 0..self.pacer.update(elapsed) {
            server.advance(store, world, |store, world, step| {
                if step.tick() < END_OF_PLAY + 90 {
                    rules::step(store, world, step);
                    rules::blow(world, step.tick());
                }
            });
            for player in Vec::from_iter(server.players()) {
                server.set_scope(player, rules::scopes(world, player))?;
                self.allowed.insert((player, server.tick()), audit::allowed(world, player));
            }
            server.send(store, world, |player, packet| listener.send(player, packet.into()))?;
        }
        listener.flush();
        Ok(())
    }

    fn check(&self, player: PlayerId, tick: Tick, state: &Snapshot, tolerance: f32) -> Outcome<()> {
        let allowed =
            self.allowed.get(&(player, tick)).ok_or("a state of a tick that never was")?;
        audit::check(state, allowed, tolerance)
            .map_err(|error| format!("the state of player {player} at tick {tick}: {error}").into())
    }
}

fn main() -> Outcome<()> {
    let mut host = Host::open()?;
    let Route { delay, jitter, loss, .. } = route();
    let (address, most, percent) = (host.listener.address, delay + jitter, loss * 100.0);
    println!(
        "serving {HARES} hares on {address}, with {delay:?} to {most:?} and {percent}% loss each way"
    );

    let (mut players, mut last_frame) = (Vec::<(Player, Vec<Tick>)>::new(), Instant::now());
    while host.server.tick() < END {
        std::thread::sleep(Duration::from_millis(3));
        let elapsed = last_frame.elapsed();
        last_frame += elapsed;
        if let Some(&(id, _)) = JOINS.get(players.len()).filter(|it| it.1 <= host.server.tick()) {
            players.push((Player::join(address, id)?, Vec::new()));
        }
        host.frame(elapsed)?;
        for (player, checked) in &mut players {
            player.frame(elapsed, player.client.tick() < END_OF_PLAY)?;
            let newest = player.client.server_state();
            if let Some((tick, state)) = newest.filter(|(tick, _)| checked.last() != Some(tick)) {
                host.check(player.client.player(), tick, state, 0.0)?;
                checked.push(tick);
            }
        }
    }

    println!("player  entities  states  bytes/s down  bytes/s up  ticks  corrections  shots heard");
    for (Player { client, store, world, counts, .. }, checked) in &mut players {
        let (id, state, states) = (client.player(), store.capture(world)?, checked.len());
        host.check(id, host.server.tick(), &state, TOLERANCE)?;
        let Counts { bytes_down, bytes_up, time, ticks, corrections, bangs } = *counts;
        let [down, up] = [bytes_down, bytes_up].map(|bytes| bytes as f64 / time.as_secs_f64());
        let (id, entities) = (id.0, state.entity_count());
        println!(
            "{id:6}{entities:10}{states:8}{down:14.0}{up:12.0}{ticks:7}{corrections:13}{bangs:13}"
        );
    }
    let Tally { hits, misses } = *host.store.resource::<Tally>()?;
    println!("judged by what the hunters saw, {hits} shots hit and {misses} missed");
    println!(
        "every state held its player's scope and no more, and every world ended as the server's"
    );
    Ok(())
}
