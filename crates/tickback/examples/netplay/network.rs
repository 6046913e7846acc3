//! Two ggrs sessions, joined by UDP on 127.0.0.1 through sockets that delay and lose packets.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use ggrs::{DesyncDetection, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder};

/// Frames are far shorter than a game's, so that a match takes seconds.
pub const FRAME: Duration = Duration::from_millis(2);
pub const TIME_LIMIT: Duration = Duration::from_secs(60);
const DELAY_FRAMES: std::ops::Range<u64> = 2..6;
const LOSS_PERCENT: u64 = 10;

pub struct Types;

impl ggrs::Config for Types {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = SocketAddr;
}

/// The session at each position has the player with that handle.
pub fn connect() -> Result<[P2PSession<Types>; 2], Box<dyn Error>> {
    let bind = || UdpSocket::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second) = (bind()?, bind()?);
    let addresses = [first.local_addr()?, second.local_addr()?];
    let start = |own: usize, socket: UdpSocket| -> Result<_, Box<dyn Error>> {
        let peer = addresses[1 - own];
        socket.connect(peer)?;
        socket.set_nonblocking(true)?;
        Ok(SessionBuilder::new()
            .with_desync_detection_mode(DesyncDetection::On { interval: 20 })
            .with_disconnect_timeout(TIME_LIMIT)
            .add_player(PlayerType::Local, own)?
            .add_player(PlayerType::Remote(peer), 1 - own)?
            .start_p2p_session(BadLine { socket, peer, random: own as u64, held: Vec::new() })?)
    };
    Ok([start(0, first)?, start(1, second)?])
}

struct BadLine {
    socket: UdpSocket,
    peer: SocketAddr,
    random: u64,
    held: Vec<(Instant, Vec<u8>)>,
}

impl BadLine {
    fn below(&mut self, end: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) % end
    }
}

impl NonBlockingSocket<SocketAddr> for BadLine {
    fn send_to(&mut self, message: &Message, _: &SocketAddr) {
        if self.below(100) >= LOSS_PERCENT {
            let frames = DELAY_FRAMES.start + self.below(DELAY_FRAMES.end - DELAY_FRAMES.start);
            let bytes = postcard::to_allocvec(message).expect("ggrs's messages serialise");
            self.held.push((Instant::now() + FRAME * frames as u32, bytes));
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let now = Instant::now();
        for (_, bytes) in self.held.extract_if(.., |(due, _)| *due <= now) {
            // A failed send is one more lost packet.
            let _ = self.socket.send(&bytes);
        }
        let (mut buffer, mut messages) = ([0; 4096], Vec::new());
        while let Ok(len) = self.socket.recv(&mut buffer) {
            messages.extend(postcard::from_bytes(&buffer[..len]).map(|it| (self.peer, it)));
        }
        messages
    }
}
