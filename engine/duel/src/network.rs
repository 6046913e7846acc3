//! A ggrs session over a UDP socket that delays and loses what it sends.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use ggrs::{DesyncDetection, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder};

/// How long a match may take, and a peer may be silent.
pub const PATIENCE: Duration = Duration::from_secs(600);
const DELAY_MS: std::ops::Range<u64> = 40..120;
const LOSS_PERCENT: u64 = 10;

/// The game's types, for ggrs.
#[derive(Debug)]
pub struct Types;

impl ggrs::Config for Types {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = SocketAddr;
}

/// Starts the session of the player `own`, who is 0 or 1.
pub fn connect(
    socket: UdpSocket,
    own: usize,
    peer: SocketAddr,
) -> Result<P2PSession<Types>, Box<dyn Error>> {
    socket.connect(peer)?;
    socket.set_nonblocking(true)?;
    let session = SessionBuilder::new()
        .with_desync_detection_mode(DesyncDetection::On { interval: 10 })
        .with_disconnect_timeout(PATIENCE)
        .add_player(PlayerType::Local, own)?
        .add_player(PlayerType::Remote(peer), 1 - own)?;
    Ok(session.start_p2p_session(Link {
        socket,
        peer,
        noise: DefaultHasher::new(),
        queue: Vec::new(),
    })?)
}

struct Link {
    socket: UdpSocket,
    peer: SocketAddr,
    noise: DefaultHasher,
    queue: Vec<(Instant, Vec<u8>)>,
}

impl NonBlockingSocket<SocketAddr> for Link {
    fn send_to(&mut self, message: &Message, _: &SocketAddr) {
        let packet = bincode::serialize(message).expect("ggrs's messages serialise");
        self.noise.write(&packet);
        let noise = self.noise.finish();
        if noise % 100 >= LOSS_PERCENT {
            let delay = DELAY_MS.start + noise / 100 % (DELAY_MS.end - DELAY_MS.start);
            self.queue.push((Instant::now() + Duration::from_millis(delay), packet));
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        // A packet that cannot be sent is lost like any other.
        let due = self.queue.extract_if(.., |(due, _)| *due <= Instant::now());
        due.for_each(|(_, packet)| _ = self.socket.send(&packet));
        let mut packet = [0; 4096];
        let mut receive =
            || self.socket.recv(&mut packet).ok().map(|len| bincode::deserialize(&packet[..len]));
        std::iter::from_fn(&mut receive).flatten().map(|message| (self.peer, message)).collect()
    }
}
