//! A socket to one other process.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use super::packet::Packet;
use crate::rules::Side;

/// A flood must not hold up the frame.
const READS_PER_FRAME: usize = 512;

/// One end of a match over UDP. It has no encryption, and trusts a packet's address.
#[derive(Debug)]
pub struct Udp {
    socket: UdpSocket,
    side: Side,
    other: Option<SocketAddr>,
}

impl Udp {
    /// Listens at `address`, and plays with the first who greets it.
    ///
    /// # Errors
    /// If the address is taken, or not this machine's.
    pub fn host(address: SocketAddr) -> io::Result<Self> {
        Self::bind(address, Side::Left, None)
    }

    /// Plays with the host at `host`.
    ///
    /// # Errors
    /// If no socket can be had.
    pub fn join(host: SocketAddr) -> io::Result<Self> {
        let own = match host.ip() {
            ip if ip.is_loopback() => ip,
            ip if ip.is_ipv4() => Ipv4Addr::UNSPECIFIED.into(),
            _ => Ipv6Addr::UNSPECIFIED.into(),
        };
        Self::bind(SocketAddr::new(own, 0), Side::Right, Some(host))
    }

    /// Where it listens.
    ///
    /// # Errors
    /// If the system will not say.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn bind(address: SocketAddr, side: Side, other: Option<SocketAddr>) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, side, other })
    }

    pub(super) fn side(&self) -> Side {
        self.side
    }

    pub(super) fn send(&self, packet: &Packet) {
        if let Some((other, bytes)) = self.other.zip(packet.encode()) {
            // A failure is one more lost packet. The peer notices when they all are.
            let _ = self.socket.send_to(&bytes, other);
        }
    }

    pub(super) fn receive(&mut self, mut deliver: impl FnMut(Packet)) {
        let mut buffer = [0; 1500];
        for _ in 0..READS_PER_FRAME {
            match self.socket.recv_from(&mut buffer) {
                Ok((len, from)) => {
                    let is_welcome =
                        |it: &Packet| self.other.map_or(it.is_greeting(), |other| other == from);
                    if let Some(packet) = Packet::decode(&buffer[..len]).filter(is_welcome) {
                        self.other = Some(from);
                        deliver(packet);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Windows reports here that an earlier packet found nobody listening.
                Err(_) => {}
            }
        }
    }
}
