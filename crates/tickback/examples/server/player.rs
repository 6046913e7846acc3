//! A client, with a bot for its player.

use std::net::SocketAddr;
use std::time::Duration;

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::pacing::{Pacer, PacingOptions};
use tickback::prediction::{Client, ClientOptions};
use tickback::prelude::*;
use tickback::presentation::Blend;
use tickback::rollback::PlayerId;

use crate::rules::{self, Bang, Input, Position};
use crate::udp::Connection;
use crate::{Outcome, TIMESTEP, TOLERANCE, route};

#[derive(Default)]
pub struct Counts {
    pub bytes_down: usize,
    pub bytes_up: usize,
    pub time: Duration,
    pub ticks: u64,
    pub corrections: u32,
    pub bangs: usize,
}

pub struct Player {
    pub client: Client<Hecs, Input, Bang>,
    pub store: Store,
    pub world: World,
    pub counts: Counts,
    pacer: Pacer,
    connection: Connection,
    /// Where something was drawn in the last frame.
    target: Option<[f32; 2]>,
}

impl Player {
    pub fn join(server: SocketAddr, id: PlayerId) -> Outcome<Self> {
        let store = rules::new_store()?;
        let is_close = |own: &Position, servers: &Position| own.distance_to(servers) <= TOLERANCE;
        Ok(Self {
            client: Client::new(&store, id, ClientOptions::default().with_tolerance(is_close))?,
            store,
            world: World::new(),
            counts: Counts::default(),
            pacer: Pacer::new(TIMESTEP, PacingOptions::default()),
            connection: Connection::open(server, id, route())?,
            target: None,
        })
    }

    fn input(&mut self) -> Input {
        let beat = self.client.tick().0 + u64::from(self.client.player().0) * 17;
        let walk = [[1, 0], [0, 1], [-1, 0], [0, -1]][(beat / 40 % 4) as usize];
        let aim = self.target.take_if(|_| beat.is_multiple_of(10));
        Input { walk, aim, drops_flare: beat.is_multiple_of(50) }
    }

    pub fn frame(&mut self, elapsed: Duration, is_playing: bool) -> Outcome<()> {
        self.counts.time += elapsed;
        for packet in self.connection.receive(elapsed)? {
            self.counts.bytes_down += packet.len();
            self.client.receive(&packet)?;
        }
        let ticks = self.pacer.update(elapsed);
        for _ in 0..ticks {
            let input = is_playing.then(|| self.input());
            let advance =
                self.client.advance(&mut self.store, &mut self.world, input, rules::step)?;
            self.pacer.observe_client(&advance);
            self.counts.ticks += advance.new_ticks();
            self.counts.corrections += u32::from(advance.mismatch().is_some());
            self.counts.bangs += advance.delivered().count();
        }
        if let Some(packet) = (ticks > 0).then(|| self.client.packet()).flatten() {
            self.counts.bytes_up += packet.len();
            self.connection.send(packet.into());
        }

        // Here a game would draw: its own entities from the world, and the others from the view.
        if let Some(view) = self.client.view(self.pacer.fraction()) {
            let mut others = view.iter::<Position>().filter(|(id, _)| !self.client.predicts(*id));
            self.target = others.next().map(|(_, position)| position.0);
        }
        self.connection.flush()
    }
}
