//! The command line.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;

use comet::net::Conditions;

pub const USAGE: &str = "\
Usage: comet [OPTIONS]

With no options, you play against a bot behind a simulated link.

  --host [ADDRESS:]PORT  wait for another player
  --join ADDRESS:PORT    play with that host
  --delay MILLISECONDS   simulated delay each way (80 against the bot, else 0)
  --loss PERCENT         simulated loss each way (5 against the bot, else 0)
  --headless SECONDS     open no window: let a bot play for you, then print the hash
  --help                 print this";

const AGAINST_BOT: Conditions = Conditions { delay_ms: 80, loss_percent: 5 };

#[derive(Debug, Clone, Copy)]
pub enum Role {
    Host(SocketAddr),
    Guest(SocketAddr),
}

#[derive(Debug)]
pub struct Arguments {
    /// Against the bot there is none.
    pub role: Option<Role>,
    pub conditions: Conditions,
    pub headless_seconds: Option<u32>,
}

impl Arguments {
    /// Gives `None` for `--help`.
    pub fn parse(mut words: impl Iterator<Item = String>) -> Result<Option<Self>, String> {
        let (mut role, mut delay, mut loss, mut headless_seconds) = (None, None, None, None);
        while let Some(option) = words.next() {
            let mut value = || words.next().ok_or(format!("{option} needs a value"));
            let mut number = |range| number(&option, &value()?, range).map(Some);
            match option.as_str() {
                "--help" | "-h" => return Ok(None),
                "--delay" => delay = number(0..=Conditions::WORST.delay_ms)?,
                "--loss" => loss = number(0..=Conditions::WORST.loss_percent)?,
                "--headless" => headless_seconds = number(1..=86_400)?,
                "--host" | "--join" if role.is_some() => {
                    return Err("give only one --host or --join".into());
                }
                "--host" => role = Some(Role::Host(own_address(&value()?)?)),
                "--join" => role = Some(Role::Guest(host_address(&value()?)?)),
                _ => return Err(format!("there is no option '{option}'")),
            }
        }
        let usual = if role.is_none() { AGAINST_BOT } else { Conditions::default() };
        let conditions = Conditions {
            delay_ms: delay.unwrap_or(usual.delay_ms),
            loss_percent: loss.unwrap_or(usual.loss_percent),
        };
        Ok(Some(Self { role, conditions, headless_seconds }))
    }
}

fn number(option: &str, text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let (least, most) = (range.start(), range.end());
    let complaint =
        || format!("{option} takes a whole number from {least} to {most}, not '{text}'");
    text.parse().ok().filter(|number| range.contains(number)).ok_or_else(complaint)
}

fn own_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.parse().map(|port: u16| SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)));
    port.or_else(|_| text.parse()).map_err(|_| {
        format!("--host takes a port, or an address such as 127.0.0.1:7777, not '{text}'")
    })
}

fn host_address(text: &str) -> Result<SocketAddr, String> {
    let complaint = format!("--join takes an address such as 127.0.0.1:7777, not '{text}'");
    let found = text.to_socket_addrs().map_err(|error| format!("{complaint}: {error}"))?;
    // A host that was given only a port listens on IPv4.
    let reachable = found.filter(|address| address.port() != 0 && !address.ip().is_unspecified());
    reachable.min_by_key(SocketAddr::is_ipv6).ok_or(complaint)
}
