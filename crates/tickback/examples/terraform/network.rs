//! renet over UDP on 127.0.0.1, with a delay on everything that is sent.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant, SystemTime};

use renet::{ConnectionConfig, DefaultChannel, RenetClient, RenetServer, ServerEvent};
use renet_netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig,
};
use tickback::editing::{Client, Host, PlayerId};

use crate::Outcome;
use crate::terrain::Terrain;

/// Each way, so the ping is twice this.
pub const DELAY: Duration = Duration::from_millis(150);
const PROTOCOL: u64 = 1;
const CHANNEL: DefaultChannel = DefaultChannel::ReliableOrdered;

struct DelayLine<T>(VecDeque<(Instant, T)>);

impl<T> DelayLine<T> {
    fn push(&mut self, item: T) {
        self.0.push_back((Instant::now() + DELAY, item));
    }

    fn pop(&mut self) -> Option<T> {
        self.0.pop_front_if(|(due, _)| *due <= Instant::now()).map(|(_, item)| item)
    }
}

/// On a port that the system picks.
fn bind() -> Outcome<(UdpSocket, Duration)> {
    Ok((UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?, SystemTime::UNIX_EPOCH.elapsed()?))
}

pub struct Server {
    pub address: SocketAddr,
    renet: RenetServer,
    transport: NetcodeServerTransport,
    delayed: DelayLine<(u64, Vec<u8>)>,
}

impl Server {
    pub fn listen(max_clients: usize) -> Outcome<Self> {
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
            delayed: DelayLine(VecDeque::new()),
        })
    }

    pub fn exchange(&mut self, elapsed: Duration, host: &mut Host<Terrain>) -> Outcome<()> {
        let player = |client_id| u32::try_from(client_id).map(PlayerId);
        self.renet.update(elapsed);
        self.transport.update(elapsed, &mut self.renet)?;
        while let Some(event) = self.renet.get_event() {
            match event {
                ServerEvent::ClientConnected { client_id } => host.connect(player(client_id)?)?,
                ServerEvent::ClientDisconnected { client_id, .. } => {
                    host.disconnect(player(client_id)?);
                }
            }
        }
        for client_id in self.renet.clients_id() {
            while let Some(message) = self.renet.receive_message(client_id, CHANNEL) {
                // An error also comes as `Event::Dropped`.
                _ = host.receive(player(client_id)?, &message);
            }
            while let Some(message) = host.next_message(player(client_id)?) {
                self.delayed.push((client_id, message));
            }
        }
        while let Some((client_id, message)) = self.delayed.pop() {
            self.renet.send_message(client_id, CHANNEL, message);
        }
        self.transport.send_packets(&mut self.renet);
        Ok(())
    }
}

pub struct Connection {
    renet: RenetClient,
    transport: NetcodeClientTransport,
    delayed: DelayLine<Vec<u8>>,
}

impl Connection {
    pub fn open(server_addr: SocketAddr, player: PlayerId) -> Outcome<Self> {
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
            delayed: DelayLine(VecDeque::new()),
        })
    }

    pub fn exchange(&mut self, elapsed: Duration, client: &mut Client<Terrain>) -> Outcome<()> {
        self.renet.update(elapsed);
        self.transport.update(elapsed, &mut self.renet)?;
        while let Some(message) = self.renet.receive_message(CHANNEL) {
            _ = client.receive(&message);
        }
        while let Some(message) = client.next_message() {
            self.delayed.push(message);
        }
        while let Some(message) = self.delayed.pop() {
            self.renet.send_message(CHANNEL, message);
        }
        Ok(self.transport.send_packets(&mut self.renet)?)
    }
}
