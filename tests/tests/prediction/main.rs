//! A server and clients that predict under it.

mod corrections;
mod effects;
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

/// Ann and Bob, with their clocks set and nothing noted yet.
fn settled_with(weather: Weather, server: ServerOptions, client: ClientOptions) -> Network {
    let mut network = Network::new(7, server);
    [ANN, BOB].into_iter().for_each(|player| network.join(player, weather, client.clone()));
    network.run(110);
    network.seats.values_mut().for_each(|seat| seat.forget());
    network.emitted.clear();
    network
}

fn settled(weather: Weather) -> Network {
    settled_with(weather, ServerOptions::default(), ClientOptions::default())
}
