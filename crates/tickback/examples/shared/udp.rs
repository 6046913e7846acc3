//! renet over UDP on 127.0.0.1, with delay and loss on everything that is sent.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant, SystemTime};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use renet::{ConnectionConfig, RenetClient, RenetServer, ServerEvent};
use renet_netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig,
};
use tickback::rollback::PlayerId;

type Outcome<T> = Result<T, Box<dyn Error>>;

const PROTOCOL: u64 = 1;

/// What happens to a message, each way, before renet gets it.
#[derive(Clone, Copy)]
pub struct Route {
    /// One of renet's default channels.
    pub channel: u8,
    pub delay: Duration,
    /// The most that is added to the delay, which reorders messages.
    pub jitter: Duration,
    pub loss: f64,
}

struct DelayLine<T> {
    route: Route,
    dice: Pcg32,
    held: Vec<(Instant, T)>,
}

impl<T> DelayLine<T> {
    fn new(route: Route, seed: u64) -> Self {
        Self { route, dice: Pcg32::seed_from_u64(seed), held: Vec::new() }
    }

    fn push(&mut self, item: T) {
        let delay = self.route.delay + self.route.jitter.mul_f32(self.dice.random());
        if !self.dice.random_bool(self.route.loss) {
            self.held.push((Instant::now() + delay, item));
        }
    }

    fn due(&mut self) -> impl Iterator<Item = T> {
        let now = Instant::now();
        self.held.extract_if(.., move |(due, _)| *due <= now).map(|(_, item)| item)
    }
}

/// On a port that the system picks.
fn bind() -> Outcome<(UdpSocket, Duration)> {
    Ok((UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?, SystemTime::UNIX_EPOCH.elapsed()?))
}

pub enum Arrival {
    Connected,
    Message(Vec<u8>),
    Disconnected,
}

pub struct Listener {
    pub address: SocketAddr,
    renet: RenetServer,
    transport: NetcodeServerTransport,
    line: DelayLine<(PlayerId, Vec<u8>)>,
}

impl Listener {
    pub fn open(max_clients: usize, route: Route) -> Outcome<Self> {
        let (socket, current_time) = bind()?;
        let address = socket.local_addr()?;
        // A real game authenticates its players, and maps their accounts to player numbers.
        let config = ServerConfig {
            current_time,
            max_clients,
            protocol_id: PROTOCOL,
            public_addresses: vec![address],
            authentication: ServerAuthentication::Unsecure,
        };
        Ok(Self {
            address,
            renet: RenetServer::new(ConnectionConfig::default()),
            transport: NetcodeServerTransport::new(config, socket)?,
            line: DelayLine::new(route, u64::MAX),
        })
    }

    pub fn receive(&mut self, elapsed: Duration) -> Outcome<Vec<(PlayerId, Arrival)>> {
        self.renet.update(elapsed);
        self.transport.update(elapsed, &mut self.renet)?;
        let mut arrivals = Vec::new();
        while let Some(event) = self.renet.get_event() {
            arrivals.push(match event {
                ServerEvent::ClientConnected { client_id } => (client_id, Arrival::Connected),
                ServerEvent::ClientDisconnected { client_id, .. } => {
                    (client_id, Arrival::Disconnected)
                }
            });
        }
        for client in self.renet.clients_id() {
            while let Some(message) = self.renet.receive_message(client, self.line.route.channel) {
                arrivals.push((client, Arrival::Message(message.into())));
            }
        }
        arrivals.into_iter().map(|(client, it)| Ok((PlayerId(client.try_into()?), it))).collect()
    }

    pub fn send(&mut self, player: PlayerId, message: Vec<u8>) {
        self.line.push((player, message));
    }

    pub fn flush(&mut self) {
        let channel = self.line.route.channel;
        for (player, message) in self.line.due() {
            self.renet.send_message(player.0.into(), channel, message);
        }
        self.transport.send_packets(&mut self.renet);
    }
}

pub struct Connection {
    renet: RenetClient,
    transport: NetcodeClientTransport,
    line: DelayLine<Vec<u8>>,
}

impl Connection {
    pub fn open(server_addr: SocketAddr, player: PlayerId, route: Route) -> Outcome<Self> {
        let (socket, now) = bind()?;
        let authentication = ClientAuthentication::Unsecure {
            server_addr,
            client_id: player.0.into(),
            user_data: None,
            protocol_id: PROTOCOL,
        };
        Ok(Self {
            renet: RenetClient::new(ConnectionConfig::default()),
            transport: NetcodeClientTransport::new(now, authentication, socket)?,
            line: DelayLine::new(route, player.0.into()),
        })
    }

    pub fn receive(&mut self, elapsed: Duration) -> Outcome<Vec<Vec<u8>>> {
        self.renet.update(elapsed);
        self.transport.update(elapsed, &mut self.renet)?;
        let next = || self.renet.receive_message(self.line.route.channel).map(Vec::from);
        Ok(std::iter::from_fn(next).collect())
    }

    pub fn send(&mut self, message: Vec<u8>) {
        self.line.push(message);
    }

    pub fn flush(&mut self) -> Outcome<()> {
        let channel = self.line.route.channel;
        self.line.due().for_each(|message| self.renet.send_message(channel, message));
        Ok(self.transport.send_packets(&mut self.renet)?)
    }
}
