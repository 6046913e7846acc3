//! A server and clients that predict under it.

mod corrections;
mod effects;
mod format;
mod refusals;
mod scopes;
mod timing;
mod transfer;
mod types;
mod views;

use tickback::prediction::{ClientOptions, ServerOptions};
use tickback::rollback::PlayerId;
use tickback_tests::prediction::network::{Network, Weather};
use tickback_tests::prediction::rules::Input;

const ANN: PlayerId = PlayerId(1);
const BOB: PlayerId = PlayerId(2);

const WALK: Option<Input> = Some(Input { stride: 1, fires: false });
const FIRE: Option<Input> = Some(Input { stride: 0, fires: true });

/// With the players' clocks set and nothing noted yet.
fn settle(
    players: &[PlayerId],
    weather: Weather,
    server: ServerOptions,
    client: ClientOptions,
) -> Network {
    let mut network = Network::new(7, server);
    players.iter().for_each(|player| network.join(*player, weather, client.clone()));
    network.run(110);
    network.seats.values_mut().for_each(|seat| seat.forget());
    network.emitted.clear();
    network
}

fn settled_with(weather: Weather, server: ServerOptions, client: ClientOptions) -> Network {
    settle(&[ANN, BOB], weather, server, client)
}

fn alone(weather: Weather) -> Network {
    settle(&[ANN], weather, ServerOptions::default(), ClientOptions::default())
}

fn settled(weather: Weather) -> Network {
    settled_with(weather, ServerOptions::default(), ClientOptions::default())
}
