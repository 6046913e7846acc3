//! Carries the editing messages over a reliable channel.

use std::time::Duration;

use renet::DefaultChannel;
use tickback::editing::{Client, Host, PlayerId};

use crate::terrain::Terrain;
use crate::udp::{Arrival, Connection, Listener, Route};
use crate::{CLIENTS, Outcome};

/// Each way, so the ping is twice this.
pub const DELAY: Duration = Duration::from_millis(150);

pub fn route() -> Route {
    let channel = DefaultChannel::ReliableOrdered.into();
    Route { channel, delay: DELAY, jitter: Duration::ZERO, loss: 0.0 }
}

pub fn serve(listener: &mut Listener, elapsed: Duration, host: &mut Host<Terrain>) -> Outcome<()> {
    for (player, arrival) in listener.receive(elapsed)? {
        match arrival {
            Arrival::Connected => host.connect(player)?,
            // An error also comes as `Event::Dropped`.
            Arrival::Message(message) => _ = host.receive(player, &message),
            Arrival::Disconnected => host.disconnect(player),
        }
    }
    for player in (1..=CLIENTS).map(PlayerId) {
        while let Some(message) = host.next_message(player) {
            listener.send(player, message);
        }
    }
    listener.flush();
    Ok(())
}

pub fn exchange(
    link: &mut Connection,
    elapsed: Duration,
    client: &mut Client<Terrain>,
) -> Outcome<()> {
    for message in link.receive(elapsed)? {
        _ = client.receive(&message);
    }
    while let Some(message) = client.next_message() {
        link.send(message);
    }
    link.flush()
}
