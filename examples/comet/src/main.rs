//! Comet: break the other player's wall, and put the comet behind it.

mod arguments;
mod headless;
mod window;

use std::process::ExitCode;

use arguments::{Arguments, Role, USAGE};
use comet::Error;
use comet::net::{Session, Udp};

fn main() -> ExitCode {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    match Arguments::parse(words).map(|arguments| arguments.map(play)) {
        Ok(Some(Ok(()))) => {}
        Ok(None) => println!("{USAGE}"),
        Ok(Some(Err(error))) => {
            eprintln!("comet: {error}");
            return ExitCode::FAILURE;
        }
        Err(complaint) => {
            eprintln!("comet: {complaint}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn play(Arguments { role, conditions, headless_seconds }: Arguments) -> Result<(), Error> {
    let session = match role {
        None => Session::with_bot(conditions, 1)?,
        Some(Role::Host(address)) => {
            let udp =
                Udp::host(address).map_err(|error| format!("cannot host at {address}: {error}"))?;
            println!("waiting for a player at {}", udp.address()?);
            Session::over_udp(udp, conditions)?
        }
        Some(Role::Guest(address)) => {
            let udp =
                Udp::join(address).map_err(|error| format!("cannot join {address}: {error}"))?;
            Session::over_udp(udp, conditions)?
        }
    };
    match headless_seconds {
        Some(seconds) => headless::run(session, seconds),
        None => window::run(session),
    }
}
