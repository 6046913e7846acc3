//! A host and three clients reshape one terrain over renet, at a ping of 300 ms.
//!
//! One client joins late, and one has a chunk corrupted. At the end all four must have the terrain
//! that the host's order gives from scratch. The argument is where to write the picture of them.

mod network;
mod picture;
mod terrain;
#[path = "../shared/udp.rs"]
mod udp;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hecs::{Entity, World};
use tickback::editing::{
    Client, Event, Host, PlayerId, Regions, Seed, SessionId, Stats, SubmitError,
};
use tickback::prelude::*;

use network::{DELAY, route};
use terrain::{Brush, Chunk, Heights, Protected, Terrain, Tool, random};
use udp::{Connection, Listener};

type Outcome<T> = Result<T, Box<dyn Error>>;

const SEED: Seed = Seed(2024);
const FRAME: Duration = Duration::from_millis(16);
const TIME_LIMIT: Duration = Duration::from_secs(60);
const CLIENTS: u32 = 3;
/// The frames at which things happen.
const LATE_JOIN: u64 = 110;
const CORRUPTION: u64 = 140;
const LAST_EDIT: u64 = 260;
/// Away from the clients' own edits, whose undoing would mend it by chance.
const CORRUPTED: Chunk = Chunk { x: 1, y: 10 };

struct Peer<End> {
    end: End,
    store: Store,
    world: World,
    effects: usize,
    rejections: usize,
}

impl<End> Peer<End> {
    fn new(make: impl FnOnce(&Store) -> End) -> Outcome<Self> {
        let schema = Schema::builder().component::<Chunk>().component::<Heights>().build()?;
        let store = Store::new(schema, WorldId(1));
        Ok(Self { end: make(&store), store, world: World::new(), effects: 0, rejections: 0 })
    }

    fn note(&mut self, name: &str, event: Event<Chunk, Tool, Protected>) -> Outcome<()> {
        match event {
            Event::Effect { .. } => self.effects += 1,
            Event::Rejected { .. } => self.rejections += 1,
            Event::Desync { region, .. } => println!("{name}: {region:?} differs from the host's"),
            Event::Repaired { region, .. } => println!("{name}: {region:?} is repaired"),
            Event::Dropped { player, error, .. } => {
                return Err(format!("player {player}: {error}").into());
            }
            _ => {}
        }
        Ok(())
    }

    fn print_row(&self, name: &str, stats: Stats) {
        let Stats { reorders, repairs, snapshots, bytes_sent, .. } = stats;
        let Self { effects, rejections, .. } = self;
        println!(
            "{name:8} {effects:>8} {rejections:>9} {reorders:>9} {repairs:>8} {snapshots:>10} {bytes_sent:>11}"
        );
    }
}

fn new_host() -> Outcome<Peer<Host<Terrain>>> {
    let mut host = Peer::new(|store| Host::new(Terrain::default(), store, SEED, SessionId(1)))?;
    Chunk::all().try_for_each(|chunk| host.end.explore(&mut host.store, &mut host.world, chunk))?;
    Ok(host)
}

/// Everyone works near one spot, which drifts across the map, so that their edits overlap.
fn brush(player: PlayerId, frame: u64) -> Option<Brush> {
    let draw = |what: u8, end| random([player.0 as u8, what], frame, end);
    let spot = [90 + frame as i32 * 200 / LAST_EDIT as i32, 60 + frame as i32];
    (frame <= LAST_EDIT && draw(0, 4) == 0).then(|| Brush {
        tool: [Tool::Raise, Tool::Raise, Tool::Lower, Tool::Lower, Tool::Flatten]
            [draw(1, 5) as usize],
        centre: [spot[0] + draw(2, 110) - 55, spot[1] + draw(3, 90) - 45].map(|cell| cell as i16),
        radius: 8 + draw(4, 16) as u8,
    })
}

struct Player {
    id: PlayerId,
    name: String,
    peer: Peer<Client<Terrain>>,
    connection: Connection,
}

impl Player {
    fn play(&mut self, frame: u64, elapsed: Duration) -> Outcome<()> {
        let Peer { end: client, store, world, .. } = &mut self.peer;
        network::exchange(&mut self.connection, elapsed, client)?;
        client.update(store, world);
        if client.seed().is_some() {
            // A few chunks a frame, each player in another order.
            let mut unseen: Vec<_> =
                Chunk::all().filter(|chunk| !client.regions().contains(*chunk)).collect();
            unseen
                .sort_by_key(|chunk| random([chunk.x as u8, chunk.y as u8], self.id.0.into(), 999));
            unseen.iter().take(4).try_for_each(|chunk| client.explore(store, world, *chunk))?;
            match brush(self.id, frame).map(|brush| client.submit(store, world, &brush)) {
                None | Some(Ok(_) | Err(SubmitError::TooManyPending { .. })) => {}
                Some(Err(error)) => return Err(error.into()),
            }
        }
        while let Some(event) = self.peer.end.next_event() {
            self.peer.note(&self.name, event)?;
        }
        Ok(())
    }

    fn has_seen_everything(&self) -> bool {
        self.peer.end.is_settled() && self.peer.end.regions().iter().len() == Chunk::all().count()
    }

    /// Says whether the chunk was there to corrupt.
    fn corrupt(&mut self) -> bool {
        let mut chunks = self.peer.world.query_mut::<(&Chunk, &mut Heights)>().into_iter();
        let found = chunks.find(|(chunk, _)| **chunk == CORRUPTED);
        found.map(|(_, heights)| heights.0[100..600].fill(2000)).is_some()
    }
}

fn play(host: &mut Peer<Host<Terrain>>) -> Outcome<Vec<Player>> {
    let mut server = Listener::open(CLIENTS as usize, route())?;
    println!("hosting on {}, with {} ms added each way", server.address, DELAY.as_millis());
    let (mut players, mut is_corrupted) = (Vec::<Player>::new(), false);
    let (start, mut last_frame) = (Instant::now(), Instant::now());
    let mut frame = 0;
    while start.elapsed() < TIME_LIMIT {
        std::thread::sleep(FRAME.saturating_sub(last_frame.elapsed()));
        let elapsed = std::mem::replace(&mut last_frame, Instant::now()).elapsed();
        frame += 1;

        let id = PlayerId(players.len() as u32 + 1);
        if id.0 < CLIENTS || frame == LATE_JOIN {
            println!("client {id} connects after {} edits", host.end.rules().log.len());
            let peer = Peer::new(|store| Client::new(Terrain::default(), store))?;
            let connection = Connection::open(server.address, id, route())?;
            players.push(Player { id, name: format!("client {id}"), peer, connection });
        }
        let mut own_edit = brush(PlayerId::HOST, frame);
        if frame >= CORRUPTION && !is_corrupted && players[0].corrupt() {
            println!("client 1: {CORRUPTED:?} is corrupted on purpose");
            is_corrupted = true;
            own_edit = Some(Brush { tool: Tool::Flatten, centre: [48, 336], radius: 12 });
        }
        if let Some(brush) = own_edit {
            host.end.submit(&mut host.store, &mut host.world, &brush)?;
        }

        network::serve(&mut server, elapsed, &mut host.end)?;
        host.end.update(&mut host.store, &mut host.world);
        while let Some(event) = host.end.next_event() {
            host.note("host", event)?;
        }
        players.iter_mut().try_for_each(|player| player.play(frame, elapsed))?;

        let is_quiet = players.iter().all(Player::has_seen_everything)
            && players.iter().all(|player| player.peer.end.revision() == Some(host.end.revision()));
        if frame > LAST_EDIT && is_corrupted && is_quiet {
            return Ok(players);
        }
    }
    Err(format!("the session did not settle within {TIME_LIMIT:?}").into())
}

fn run() -> Outcome<()> {
    let path = std::env::args_os().nth(1).map(PathBuf::from);
    let path = path.unwrap_or_else(|| std::env::temp_dir().join("terraform.png"));
    let mut host = new_host()?;
    let mut players = play(&mut host)?;

    println!("\n          effects  rejected  reorders  repairs  snapshots  bytes sent");
    host.print_row("host", host.end.stats());
    players.iter().for_each(|Player { name, peer, .. }| peer.print_row(name, peer.end.stats()));
    println!("\nthe whole terrain takes {} bytes", host.store.capture(&host.world)?.byte_len());
    let clients = players.iter().map(|player| &player.peer.world);
    picture::write(&path, &[&host.world].into_iter().chain(clients).collect::<Vec<_>>())
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}: the host and client 1 above, clients 2 and 3 below", path.display());

    // The oracle paints straight onto the whole world, with no regions, queue or messages.
    let mut oracle = new_host()?;
    let chunks: Vec<Entity> = oracle.world.iter().map(|chunk| chunk.entity()).collect();
    let log = &host.end.rules().log;
    log.iter().for_each(|brush| brush.paint(&oracle.world, chunks.iter().copied()));
    let mut compare = |name: &str, regions: &Regions<Terrain>, store: &mut Store, world: &World| {
        for chunk in Chunk::all() {
            let expected =
                oracle.end.regions().state_hash(&mut oracle.store, &oracle.world, chunk)?;
            let found = regions.state_hash(store, world, chunk)?;
            if found != expected {
                return Err(
                    format!("{name}: {chunk:?} has checksum {found}, not {expected}").into()
                );
            }
        }
        Outcome::Ok(())
    };
    compare("host", host.end.regions(), &mut host.store, &host.world)?;
    for Player { name, peer, .. } in &mut players {
        compare(name, peer.end.regions(), &mut peer.store, &peer.world)?;
    }
    println!("all {} chunks, on all four, equal {} edits from scratch", chunks.len(), log.len());
    Ok(())
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
